-- wrk script: sends the NUL-separated requests of a file in turn, and prints totals as JSON.
-- Arguments: the file, and optionally a text that every reply must contain.

local requests, sent, threads = {}, 0, {}

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  local file = assert(io.open(args[1], "rb"))
  for text in file:read("*a"):gmatch("%Z+") do
    table.insert(requests, text)
  end
  file:close()
  unmarked = 0
  -- wrk keeps bodies only when `response` exists, and that slows it down.
  if args[2] then
    response = function(_, _, body)
      if not body:find(args[2], 1, true) then
        unmarked = unmarked + 1
      end
    end
  end
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + threads[1]:get("unmarked")
  print(string.format('{"requests":%d,"bytes":%d,"failed":%d,"p99":%d}',
    summary.requests, summary.bytes, failed, latency:percentile(99)))
end
