-- Whether the lease with this fencing token still holds the lock.
local function holds_lease(lock_key, token)
  return redis.call('GET', lock_key) == token
end
