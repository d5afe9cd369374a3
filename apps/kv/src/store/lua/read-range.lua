-- Reads the next entries under a prefix.
-- ARGV: the prefix, the lower bound, the most rows, and the most bytes of values (0 for no values).
-- Returns the head, the rows, and how many entries come after them.
local prefix, from, max_bytes = ARGV[1], ARGV[2], tonumber(ARGV[4])
local members = redis.call('ZRANGEBYLEX', ORDER, from, beyond(prefix), 'LIMIT', 0, ARGV[3])
if #members == 0 then
  return { head(), pack_rows({}, {}, {}), 0 }
end

local metas, values = redis.call('HMGET', METAS, unpack(members)), {}
if max_bytes > 0 then
  local count, bytes = 0, 0
  while count < #members and bytes < max_bytes do
    count = count + 1
    bytes = bytes + size_in(metas[count])
  end
  members, metas = { unpack(members, 1, count) }, { unpack(metas, 1, count) }
  values = redis.call('HMGET', VALUES, unpack(members))
end
local remaining = redis.call('ZLEXCOUNT', ORDER, '(' .. members[#members], beyond(prefix))
return { head(), pack_rows(members, metas, values), remaining }
