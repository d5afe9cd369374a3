-- ARGV: the fencing token, [field, SHA-1 of what was read] pairs as JSON, writes as JSON, the format as it is to be
-- stored, and a revision that was never used before.
-- It writes all or nothing, and returns 'done', 'conflict' or 'fenced'.
if key.lock and not holds_lease(key.lock, ARGV[2]) then
  return 'fenced'
end
for _, read in ipairs(cjson.decode(ARGV[3])) do
  if redis.sha1hex(redis.call('HGET', key.records, read[1]) or '') ~= read[2] then
    return 'conflict'
  end
end

local writes = cjson.decode(ARGV[4])
if #writes == 0 then
  return 'done'
end
-- A full Redis refuses only a script's first write, and only if that one can take memory.
redis.call('HSET', key.meta, 'format', ARGV[5], 'revision', ARGV[6])
for _, write in ipairs(writes) do
  redis.call(write[1], key[write[2]], unpack(write, 3))
end
if not key.lock and redis.call('LLEN', key.wake) == 0 then
  redis.call('RPUSH', key.wake, '')
end
return 'done'
