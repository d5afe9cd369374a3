-- Runs transactions one after another, each under an index of its own.
-- ARGV: the most keys that one may delete by prefix, and the most rows and bytes that one may read. Then, for each: the
-- ACL epoch at which it was authorised (0 for any), whether it wants results, the number of its operations, and for
-- each of those its verb, member, value, flags, index and session.
-- Returns, for each: a refusal; or { failures }, as pairs of step and reason; or { {}, index, owners, rows }.
local ARGUMENTS_PER_OPERATION = 6
local READS = { get = true, ['get-or-empty'] = true, ['get-tree'] = true }
local epoch = acl_epoch()
local sessions_are_current = false

local function read_operations(at, count)
  local operations = {}
  for step = 1, count do
    local verb, member, value, flags, index, session = unpack(ARGV, at, at + ARGUMENTS_PER_OPERATION - 1)
    operations[step] = { verb = verb, member = member, value = value, flags = flags, index = index, session = session }
    at = at + ARGUMENTS_PER_OPERATION
  end
  return operations
end

local function transact(authorised_at, wants_results, operations)
  if authorised_at ~= 0 and authorised_at ~= epoch then
    return 'ACL_CHANGED'
  end
  for _, op in ipairs(operations) do
    if not READS[op.verb] and not scope_exists(scope_of(op.member)) then
      return 'SCOPE_UNKNOWN'
    end
    if op.session ~= '' and not sessions_are_current then
      expire_sessions()
      sessions_are_current = true
    end
  end

  local txn = {
    draft = new_draft(),
    results = wants_results and { owners = {}, members = {}, metas = {}, values = {} },
    deletes_left = tonumber(ARGV[1]),
    rows_left = tonumber(ARGV[2]),
    bytes_left = tonumber(ARGV[3]),
    scans_left = ARGV[1] + ARGV[2],
  }
  local failures = {}
  for step, op in ipairs(operations) do
    txn.step = step - 1
    local reason = verbs[op.verb](txn, op, find(txn.draft, op.member))
    if txn.refusal then
      return txn.refusal
    elseif reason then
      failures[#failures + 1] = { txn.step, reason }
    end
  end
  if #failures > 0 then
    return { failures }
  end

  local changed = #txn.draft.members > 0
  if changed then
    commit(txn.draft)
  end
  local results = txn.results
  if results then
    return { {}, changed and position or 0, results.owners, pack_rows(results.members, results.metas, results.values) }
  end
  -- A lone write that changed nothing still tells the index that its key has.
  return { {}, changed and position or tonumber(txn.last_index) or 0 }
end

local replies, at = {}, 4
while at <= #ARGV do
  local count = tonumber(ARGV[at + 2])
  replies[#replies + 1] = transact(tonumber(ARGV[at]), ARGV[at + 1] == '1', read_operations(at + 3, count))
  at = at + 3 + count * ARGUMENTS_PER_OPERATION
end
return replies
