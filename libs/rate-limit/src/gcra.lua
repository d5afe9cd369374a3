-- The generic cell rate algorithm, for several subjects at once. Each key holds the time, in microseconds, at which
-- its subject will have its whole burst again. The keys expire by then, so they carry no format version.
-- ARGV, for each key: microseconds per request, the burst, the requests wanted.
-- Returns, for each key: the requests granted, and the microseconds until one more would be.
local now = now_micros()
local replies = {}
for i, key in ipairs(KEYS) do
  local interval, burst, wanted = tonumber(ARGV[3 * i - 2]), tonumber(ARGV[3 * i - 1]), tonumber(ARGV[3 * i])
  local rested = math.max(tonumber(redis.call('GET', key) or 0), now)
  local room = math.floor((now + burst * interval - rested) / interval)
  local granted = math.max(0, math.min(wanted, room))
  if granted > 0 then
    rested = rested + granted * interval
    redis.call('SET', key, digits(rested), 'PX', math.ceil((rested - now) / 1000) + 1)
  end
  replies[i] = { granted, rested - (burst - 1) * interval - now }
end
return replies
