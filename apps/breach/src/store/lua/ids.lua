-- One id of a packed list; see ids.ts.
local ID = '[^\64-\127]*[\64-\127]'

local function id_set(packed)
  local set = {}
  for id in string.gmatch(packed, ID) do
    set[id] = true
  end
  return set
end
