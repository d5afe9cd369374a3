-- The operations of a transaction. Each returns nothing, or the reason why it failed.
-- A transaction has its draft, its results, and what is left of its limits; one that passes a limit gets a refusal.
local verbs = {}

local function value_of(member, entry)
  return entry.value or redis.call('HGET', VALUES, member)
end

local function report(txn, member, entry, with_value)
  txn.last_index = entry.modified
  if not txn.results then
    return
  end
  local size = with_value and entry.size or '0'
  txn.rows_left, txn.bytes_left = txn.rows_left - 1, txn.bytes_left - size
  if txn.rows_left < 0 or txn.bytes_left < 0 then
    txn.refusal = 'ANSWER_TOO_LARGE'
    return
  end
  local results, at = txn.results, #txn.results.members + 1
  results.owners[at], results.members[at], results.metas[at] = txn.step, member, format_meta(entry, size)
  results.values[at] = size ~= '0' and value_of(member, entry) or ''
end

local function write(txn, op, entry, session, locks)
  local draft, size = txn.draft, digits(#op.value)
  local same = entry and entry.flags == op.flags and entry.session == session and entry.size == size
    and value_of(op.member, entry) == op.value
  if not same then
    entry = {
      created = entry and entry.created or draft.index,
      modified = draft.index,
      locks = locks or entry and entry.locks or '0',
      flags = op.flags,
      size = size,
      session = session,
      value = op.value,
    }
    stage(draft, op.member, entry)
  end
  report(txn, op.member, entry)
end

-- The members under a prefix as the draft has left them, in no order; or nil if the store has more than `limit`.
local function tree(txn, prefix, limit)
  local stored = redis.call('ZLEXCOUNT', ORDER, '[' .. prefix, beyond(prefix))
  -- Keys that the draft has deleted cost as much to pass, however often it is asked for them.
  txn.scans_left = txn.scans_left - stored
  if stored > limit or txn.scans_left < 0 then
    return nil
  end
  local draft, members = txn.draft, {}
  for _, member in ipairs(redis.call('ZRANGEBYLEX', ORDER, '[' .. prefix, beyond(prefix))) do
    if draft.staged[member] == nil then
      members[#members + 1] = member
    end
  end
  for _, member in ipairs(draft.members) do
    if draft.staged[member] and starts_with(member, prefix) then
      members[#members + 1] = member
    end
  end
  return members
end

function verbs.set(txn, op, entry)
  write(txn, op, entry, entry and entry.session or '')
end

function verbs.cas(txn, op, entry)
  if op.index ~= (entry and entry.modified or '0') then
    return 'INDEX_STALE'
  end
  verbs.set(txn, op, entry)
end

function verbs.lock(txn, op, entry)
  if (tonumber(redis.call('ZSCORE', DELAYS, op.member)) or 0) > now_ms then
    return 'LOCK_DELAYED'
  elseif op.session == '' then
    return 'SESSION_MISSING'
  elseif redis.call('HEXISTS', SESSIONS, scope_of(op.member) .. op.session) == 0 then
    return 'INVALID_SESSION'
  elseif not entry or entry.session == '' then
    write(txn, op, entry, op.session, digits((entry and entry.locks or 0) + 1))
  elseif entry.session == op.session then
    write(txn, op, entry, op.session)
  else
    return 'LOCK_HELD'
  end
end

function verbs.unlock(txn, op, entry)
  if op.session == '' then
    return 'SESSION_MISSING'
  elseif not entry or entry.session ~= op.session then
    return 'NOT_HOLDER'
  end
  write(txn, op, entry, '')
end

function verbs.get(txn, op, entry)
  if not entry then
    return 'KEY_ABSENT'
  end
  report(txn, op.member, entry, true)
end

verbs['get-or-empty'] = function(txn, op, entry)
  report(txn, op.member, entry or parse_meta('0 0 0 0 0 '), true)
end

verbs['get-tree'] = function(txn, op)
  local members = tree(txn, op.member, txn.rows_left)
  if not members then
    txn.refusal = 'ANSWER_TOO_LARGE'
    return
  end
  for _, member in ipairs(members) do
    report(txn, member, find(txn.draft, member), true)
  end
end

verbs['check-index'] = function(txn, op, entry)
  if not entry then
    return 'KEY_ABSENT'
  elseif entry.modified ~= op.index then
    return 'INDEX_STALE'
  end
  report(txn, op.member, entry)
end

verbs['check-session'] = function(txn, op, entry)
  if not entry then
    return 'KEY_ABSENT'
  elseif entry.session ~= op.session then
    return 'NOT_HOLDER'
  end
  report(txn, op.member, entry)
end

verbs['check-not-exists'] = function(_, _, entry)
  return entry and 'KEY_EXISTS' or nil
end

function verbs.delete(txn, op, entry)
  if entry then
    stage(txn.draft, op.member, false)
  end
end

verbs['delete-cas'] = function(txn, op, entry)
  if entry and entry.modified ~= op.index then
    return 'INDEX_STALE'
  end
  verbs.delete(txn, op, entry)
end

verbs['delete-tree'] = function(txn, op)
  local members = tree(txn, op.member, txn.deletes_left)
  if not members then
    txn.refusal = 'TOO_MANY_KEYS'
    return
  end
  txn.deletes_left = txn.deletes_left - #members
  for _, member in ipairs(members) do
    stage(txn.draft, member, false)
  end
end

-- A read whose results the caller may not see.
function verbs.skip() end

function verbs.unknown()
  return 'UNKNOWN_VERB'
end
