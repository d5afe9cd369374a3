-- KEYS: a bucket. ARGV: ids whose holders are left as they are, then pairs of a field and one id to give it.
-- Returns how many fields gained their id.
local enough = id_set(ARGV[1])
local gained = 0
for i = 2, #ARGV, 2 do
  local field, new = ARGV[i], ARGV[i + 1]
  local packed = redis.call('HGET', KEYS[1], field) or ''
  local has = false
  for id in string.gmatch(packed, ID) do
    has = has or id == new or enough[id]
  end
  if not has then
    redis.call('HSET', KEYS[1], field, packed .. new)
    gained = gained + 1
  end
end
return gained
