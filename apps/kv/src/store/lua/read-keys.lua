-- Reads the members in ARGV. In place of its meta, an absent one has the index of its deletion, or 0.
local metas = redis.call('HMGET', METAS, unpack(ARGV))
local values = redis.call('HMGET', VALUES, unpack(ARGV))
for i, member in ipairs(ARGV) do
  if not metas[i] then
    metas[i], values[i] = digits(tonumber(redis.call('ZSCORE', DELETED_AT, member)) or 0), ''
  end
end
return { head(), pack_rows(ARGV, metas, values) }
