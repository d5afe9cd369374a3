-- KEYS: meta, keys by id. ARGV: the format, and an id unless all keys are wanted. Returns a list of keys.
require_format(KEYS[1], tonumber(ARGV[1]))
if ARGV[2] then
  return { redis.call('HGET', KEYS[2], ARGV[2]) or nil }
end
return redis.call('HVALS', KEYS[2])
