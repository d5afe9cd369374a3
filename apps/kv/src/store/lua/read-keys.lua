-- Reads keys. ARGV: their members, one a line; more members, which the caller has already; and the position and the
-- reaped index at which it read those. They are read again only if the store has moved on.
-- In place of its meta, an absent key has the index of its deletion, or 0.
local moment, lines = head(), ARGV[1]
if moment[1] ~= tonumber(ARGV[3]) or moment[2] ~= tonumber(ARGV[4]) then
  lines = lines .. '\n' .. ARGV[2]
end
local members = {}
for member in lines:gmatch('[^\n]+') do
  members[#members + 1] = member
end
if #members == 0 then
  return { moment }
end

local metas = redis.call('HMGET', METAS, unpack(members))
local values = redis.call('HMGET', VALUES, unpack(members))
for i, member in ipairs(members) do
  if not metas[i] then
    metas[i], values[i] = digits(tonumber(redis.call('ZSCORE', DELETED_AT, member)) or 0), ''
  end
end
return { moment, pack_rows(members, metas, values) }
