-- KEYS: a bucket. ARGV: pairs of a field and the ids to take from it. A field with none left is deleted.
for i = 1, #ARGV, 2 do
  local unwanted = id_set(ARGV[i + 1])
  local kept = string.gsub(redis.call('HGET', KEYS[1], ARGV[i]) or '', ID, function(id)
    return unwanted[id] and '' or id
  end)
  if kept == '' then
    redis.call('HDEL', KEYS[1], ARGV[i])
  else
    redis.call('HSET', KEYS[1], ARGV[i], kept)
  end
end
