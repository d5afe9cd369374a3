-- Replaces a key if it is still as the caller read it. An empty string stands for no key.
-- KEYS: meta, keys by id, ids by digest. ARGV: the format, the id, the key as read, the new key. Returns 1 or 0.
local id, before, after = ARGV[2], ARGV[3], ARGV[4]
require_format(KEYS[1], tonumber(ARGV[1]))
if (redis.call('HGET', KEYS[2], id) or '') ~= before then
  return 0
end

local function digests(json)
  if json == '' then
    return {}
  end
  local key = cjson.decode(json)
  return { key.digest, key.oldSecret and key.oldSecret.digest }
end

redis.call('HSETNX', KEYS[1], 'format', ARGV[1])
for _, digest in ipairs(digests(before)) do
  redis.call('HDEL', KEYS[3], digest)
end
for _, digest in ipairs(digests(after)) do
  redis.call('HSET', KEYS[3], digest, id)
end
if after == '' then
  redis.call('HDEL', KEYS[2], id)
else
  redis.call('HSET', KEYS[2], id, after)
end
return 1
