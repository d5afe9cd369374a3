-- Makes an import visible. ARGV: the format, the fencing token, a new revision, the changes as JSON.
-- Returns how many pastes were replaced, or nil without the lease.
if not holds_lease(LOCK, ARGV[2]) then
  return false
end
local changes = cjson.decode(ARGV[4])
stamp(ARGV[3])
redis.call('DEL', PENDING)

for _, breach in ipairs(changes.breaches) do
  redis.call('HSET', BREACHES, breach.name, breach.json)
end
for _, load in ipairs(changes.replacedLoads) do
  redis.call('SADD', DEAD, 'load:' .. digits(load))
end
for _, domain in ipairs(changes.domains) do
  redis.call('HSET', DOMAINS, domain.name, digits(domain.bits))
end

local replaced = 0
for _, paste in ipairs(changes.pastes) do
  local old = redis.call('HGET', PASTE_IDS, paste.name)
  if old then
    redis.call('HDEL', PASTES, old)
    redis.call('SADD', DEAD, 'paste:' .. old)
    replaced = replaced + 1
  end
  redis.call('HSET', PASTE_IDS, paste.name, digits(paste.id))
  redis.call('HSET', PASTES, digits(paste.id), paste.json)
end
return replaced
