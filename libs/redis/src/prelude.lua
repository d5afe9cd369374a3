-- Helpers that every script starts with.

-- Fails the script if the store whose hash is at `key` was written by a later release.
local function require_format(key, known)
  local stored = tonumber(redis.call('HGET', key, 'format'))
  if stored and stored > known then
    error(redis.error_reply('FORMAT_TOO_NEW ' .. stored))
  end
end

-- Redis's clock in microseconds, which a Lua number holds exactly.
local function now_micros()
  local time = redis.call('TIME')
  return time[1] * 1000000 + time[2]
end

-- tostring and `..` would round to 14 digits.
local function digits(number)
  return string.format('%d', number)
end
