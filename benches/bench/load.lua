-- For wrk: sends the requests in a file in a circle, then prints the figures as one line of JSON.
-- The arguments are the file, in which a NUL ends each request's start, and the end that all share.

local text, ending, at
local ready, turn = {}, 0

local function cut()
  local stop = text:find("\0", at, true)
  local start = text:sub(at, stop - 1)
  at = stop % #text + 1
  return start .. ending
end

-- Requests are put together beforehand if they fit in memory, because collecting garbage would show as latency.
function init(args)
  text, ending, at = assert(io.open(args[1], "rb")):read("*a"), args[2] or "", 1
  local _, count = text:gsub("%z", "")
  if count <= 500000 then
    for place = 1, count do ready[place] = cut() end
    text = nil
  end
  collectgarbage()
end

function request()
  if text then return cut() end
  turn = turn % #ready + 1
  return ready[turn]
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format(
    '{"requests":%d,"seconds":%f,"median_ms":%f,"p99_ms":%f,"refused":%d,"lost":%d}',
    summary.requests, summary.duration / 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    errors.status, errors.connect + errors.read + errors.write + errors.timeout))
end
