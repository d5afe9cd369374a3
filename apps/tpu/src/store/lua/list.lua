-- ARGV: the bounds of a range of names, the most records, the most bytes. Returns 1 if more follow, and the records.
local limit = tonumber(ARGV[4])
local fields = redis.call('ZRANGEBYLEX', key.names, ARGV[2], ARGV[3], 'LIMIT', 0, limit + 1)
local records, bytes = {}, 0
for i, field in ipairs(fields) do
  if i > limit or bytes > tonumber(ARGV[5]) then
    return { 1, records }
  end
  records[i] = redis.call('HGET', key.records, field)
  bytes = bytes + #records[i]
end
return { 0, records }
