-- KEYS: the lock. ARGV: the token, the milliseconds from now (0 releases). Returns 1 if the token held the lock.
if not holds_lease(KEYS[1], ARGV[1]) then
  return 0
end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])
