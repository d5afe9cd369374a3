-- KEYS: meta, keys by id, ids by digest. ARGV: the format, then digests. Returns a key or nil for each digest.
require_format(KEYS[1], tonumber(ARGV[1]))
local found = {}
for i = 2, #ARGV do
  local id = redis.call('HGET', KEYS[3], ARGV[i])
  found[i - 1] = id and redis.call('HGET', KEYS[2], id)
end
return found
