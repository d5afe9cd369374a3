-- Looks at the next tombstones under a prefix. ARGV: the prefix and the lower bound.
-- Returns the head, the highest of their indexes, and the member to go on after, or '' at the end.
local members = redis.call('ZRANGEBYLEX', TOMBSTONES, ARGV[2], beyond(ARGV[1]), 'LIMIT', 0, CHUNK)
local highest = 0
if #members > 0 then
  for _, index in ipairs(redis.call('ZMSCORE', DELETED_AT, unpack(members))) do
    highest = math.max(highest, tonumber(index))
  end
end
return { head(), highest, members[CHUNK] or '' }
