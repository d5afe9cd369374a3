-- ARGV: fields. Returns each one's JSON, or nil.
local values = {}
for i = 2, #ARGV do
  values[i - 1] = redis.call('HGET', key.records, ARGV[i])
end
return values
