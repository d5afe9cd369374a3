-- Removes some keys or sessions of the deleted scopes that start with ARGV[1]. Returns 0 once there are none.
local scopes = ARGV[1]

-- Another replica may have finished, and the name may be in use again.
if redis.call('HEXISTS', DOOMED, scopes) == 0 then
  return 0
end

local members = redis.call('ZRANGEBYLEX', ORDER, '[' .. scopes, beyond(scopes), 'LIMIT', 0, CHUNK)
if #members > 0 then
  local draft = new_draft()
  for _, member in ipairs(members) do
    stage(draft, member, false)
  end
  commit(draft)
  return 1
end

local ended = 0
for _, name in ipairs(redis.call('HKEYS', SESSIONS)) do
  if ended < CHUNK and starts_with(name, scopes) then
    end_session(name, load_session(name))
    ended = ended + 1
  end
end
return ended
