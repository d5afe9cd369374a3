-- ARGV: the format, the fencing token, a table, its bucket bits. Returns a new layout, or nil without the lease.
-- None is used twice, so a holder that wakes from a pause, or a late sweep, cannot touch a later one's buckets.
if not holds_lease(LOCK, ARGV[2]) then
  return false
end
local layout = ARGV[4] .. '.' .. digits(redis.call('HINCRBY', META, 'last-layout', 1))
redis.call('SADD', PENDING, 'layout:' .. ARGV[3] .. ':' .. layout)
return layout
