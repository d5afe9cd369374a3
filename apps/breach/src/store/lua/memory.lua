-- KEYS: any key, which only chooses the node of a cluster.
-- Returns that node's bytes in use and its limit, or nil where INFO is not allowed.
local info = redis.pcall('INFO', 'memory')
if type(info) ~= 'string' then
  return false
end
local function field(name)
  return tonumber(string.match(info, '\n' .. name .. ':(%d+)')) or 0
end
local limit = field('maxmemory')
return { field('used_memory') - field('mem_not_counted_for_evict'), limit > 0 and limit or field('total_system_memory') }
