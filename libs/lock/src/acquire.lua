-- KEYS: the lock, its last token. ARGV: the lease's milliseconds. Returns the new token, or nil if the lock is held.
if redis.call('EXISTS', KEYS[1]) == 1 then
  return false
end
-- Never below the clock, so that tokens go on rising after Redis has lost its data.
local token = digits(math.max(tonumber(redis.call('GET', KEYS[2]) or 0) + 1, now_micros()))
redis.call('SET', KEYS[2], token)
redis.call('SET', KEYS[1], token, 'PX', ARGV[1])
return token
