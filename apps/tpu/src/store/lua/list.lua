-- ARGV: the bounds of a range of names, the most records and bytes in a page, and the most bytes to return.
-- Returns a PackedPage of page-cache.ts, or only the page's size in a response if that is too large.
local VIEW_BYTES = 500 -- about what a record gains in a response
local RECORDS_AT_ONCE = 20
local limit, page_bytes, max_bytes = tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6])
local fields = redis.call('ZRANGEBYLEX', key.names, ARGV[2], ARGV[3], 'LIMIT', 0, limit + 1)
local last, records, bytes = math.min(#fields, limit), {}, 0
while #records < last and bytes <= page_bytes do
  local first = #records + 1
  for i, record in ipairs(redis.call('HMGET', key.records, unpack(fields, first, math.min(first + RECORDS_AT_ONCE - 1, last)))) do
    if bytes > page_bytes then
      break
    end
    records[first + i - 1], bytes = record, bytes + #record
  end
end
local size = bytes + #records * VIEW_BYTES
if size > max_bytes then
  return size
end
local state = redis.call('HMGET', key.meta, 'format', 'revision')
return { state, size, #records < #fields and 1 or 0, table.concat(records, '\n') }
