-- Does what transact.lua does for transactions of one `set`, with a few commands for all of them together.
-- ARGV: a line for each, with the ACL epoch at which it was authorised (0 for any), its flags, the size of its value
-- and its member; and the values, end to end.
-- Returns, for each: a refusal, or the index that its key then has.
local epoch = digits(acl_epoch())
local replies, records, scope_is_known = {}, {}, {}
local changed, metas, values, created_members = {}, {}, {}, {}
local index = math.max(position, now_micros() - 1)

local function put(member, flags, size, value)
  local meta = metas[member] or redis.call('HGET', METAS, member)
  local created, modified, locks, old_flags, old_size, session
  if meta then
    created, modified, locks, old_flags, old_size, session = meta:match(META_FIELDS)
    if old_flags == flags and old_size == size and (values[member] or redis.call('HGET', VALUES, member)) == value then
      return tonumber(modified)
    end
  else
    created_members[#created_members + 1] = member
  end
  if not metas[member] then
    changed[#changed + 1] = member
  end
  index = index + 1
  modified = digits(index)
  metas[member] = (created or modified) .. ' ' .. modified .. ' ' .. (locks or '0') .. ' ' .. flags .. ' ' .. size .. ' '
    .. (session or '')
  values[member] = value
  records[#records + 1] = { modified, member }
  return index
end

local offset = 0
for authorised_at, flags, size, scope, key in ARGV[1]:gmatch('(%d+) (%d+) (%d+) (%Z*%z%Z*%z)([^\n]*)') do
  local from = offset + 1
  offset = offset + size
  scope_is_known[scope] = scope_is_known[scope] or scope_exists(scope)
  if authorised_at ~= '0' and authorised_at ~= epoch then
    replies[#replies + 1] = 'ACL_CHANGED'
  elseif not scope_is_known[scope] then
    replies[#replies + 1] = 'SCOPE_UNKNOWN'
  else
    replies[#replies + 1] = put(scope .. key, flags, size, ARGV[2]:sub(from, offset))
  end
end
if #changed == 0 then
  return replies
end

-- A full Redis refuses only a script's first write, so nothing is left half done.
local function set_changed(hash, contents)
  local fields = {}
  for i, member in ipairs(changed) do
    fields[2 * i - 1], fields[2 * i] = member, contents[member]
  end
  redis.call('HSET', hash, unpack(fields))
end
set_changed(METAS, metas)
set_changed(VALUES, values)
for _, member in ipairs(created_members) do
  add_to_order(member)
end
local previous = digits(position)
for _, record in ipairs(records) do
  record_change(record[1], previous, 'members', record[2])
  previous = record[1]
end
redis.call('HSET', STATE, 'position', previous, 'format', FORMAT)
return replies
