-- Lua has no rollback, so a change is drafted over the store, and written only when all of it is known to be good.
local now = now_micros()

-- An index is never below the clock, so none is used twice, even after a failover or a restore has lost writes.
local function new_draft()
  return { index = digits(math.max(position + 1, now)), members = {}, staged = {}, stored = {} }
end

-- An entry's numbers stay text: flags have 64 bits.
local function parse_meta(meta)
  local created, modified, locks, flags, size, session = meta:match(META_FIELDS)
  return { created = created, modified = modified, locks = locks, flags = flags, size = size, session = session }
end

local function format_meta(entry, size)
  return table.concat({ entry.created, entry.modified, entry.locks, entry.flags, size, entry.session }, ' ')
end

local function stored_entry(draft, member)
  if draft.stored[member] == nil then
    local meta = redis.call('HGET', METAS, member)
    draft.stored[member] = meta and parse_meta(meta)
  end
  return draft.stored[member]
end

-- The entry as the draft has left it so far, or false.
local function find(draft, member)
  local staged = draft.staged[member]
  if staged ~= nil then
    return staged
  end
  return stored_entry(draft, member)
end

-- False deletes. An entry without a value keeps the stored one.
local function stage(draft, member, entry)
  if draft.staged[member] == nil then
    draft.members[#draft.members + 1] = member
  end
  draft.staged[member] = entry
end

local function bury(members, index)
  for i, meta in ipairs(redis.call('HMGET', METAS, unpack(members))) do
    local session = meta and meta:sub(-1) ~= ' ' and meta:match('%S+$')
    if session then
      redis.call('ZREM', HELD, session .. '\0' .. members[i])
    end
  end
  redis.call('HDEL', METAS, unpack(members))
  redis.call('HDEL', VALUES, unpack(members))
  redis.call('ZREM', ORDER, unpack(members))
  local scored = {}
  for set, score in pairs({ [TOMBSTONES] = '0', [DELETED_AT] = index }) do
    for i, member in ipairs(members) do
      scored[2 * i - 1], scored[2 * i] = score, member
    end
    redis.call('ZADD', set, unpack(scored))
  end
end

local function store(member, entry, before)
  redis.call('HSET', METAS, member, format_meta(entry, entry.size))
  if entry.value then
    redis.call('HSET', VALUES, member, entry.value)
  end
  if not before then
    add_to_order(member)
  end
  local holder = before and before.session or ''
  if holder ~= entry.session and holder ~= '' then
    redis.call('ZREM', HELD, holder .. '\0' .. member)
  end
  if holder ~= entry.session and entry.session ~= '' then
    redis.call('ZADD', HELD, 0, entry.session .. '\0' .. member)
  end
end

local function common_prefix(members)
  local prefix = members[1]
  for _, member in ipairs(members) do
    while not starts_with(member, prefix) do
      prefix = prefix:sub(1, -2)
    end
  end
  return prefix
end

-- Writes the draft and its one change record. A full Redis refuses only a script's first write, and never a
-- deletion, so nothing is left half done and keys can still be deleted.
local function commit(draft, sessions_changed)
  local deleted = {}
  for _, member in ipairs(draft.members) do
    local entry = draft.staged[member]
    if entry then
      store(member, entry, stored_entry(draft, member))
    else
      deleted[#deleted + 1] = member
      if #deleted == CHUNK then
        bury(deleted, draft.index)
        deleted = {}
      end
    end
  end
  if #deleted > 0 then
    bury(deleted, draft.index)
  end
  -- Every watch and remembered listing reads every record, so a large one says only where its members are.
  local under = #draft.members > CHUNK and common_prefix(draft.members)
  if sessions_changed then
    redis.call('HSET', STATE, 'sessions', draft.index)
    draft.members[#draft.members + 1] = 'sessions'
  end
  record_change(draft.index, digits(position), under and 'under' or 'members', under or table.concat(draft.members, '\n'))
  redis.call('HSET', STATE, 'position', draft.index, 'format', FORMAT)
  position = tonumber(draft.index)
end
