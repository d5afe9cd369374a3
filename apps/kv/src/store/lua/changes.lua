-- What every script that changes entries has in common.

-- The stream is trimmed by age as well.
local MAX_CHANGE_RECORDS = '100000'

-- Those of a meta: created, modified, locks, flags, size and session.
local META_FIELDS = '^(%d+) (%d+) (%d+) (%d+) (%d+) (.*)$'

-- For a key that was absent.
local function add_to_order(member)
  redis.call('ZADD', ORDER, 0, member)
  if redis.call('ZREM', TOMBSTONES, member) == 1 then
    redis.call('ZREM', DELETED_AT, member)
  end
end

local function record_change(index, previous, kind, members)
  redis.call('XADD', CHANGES, 'MAXLEN', '~', MAX_CHANGE_RECORDS, index .. '-0', 'previous', previous, kind, members)
end
