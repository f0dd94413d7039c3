-- A script for one wrk thread. Arguments: a file of paths, then `once`, `repeat`, or a rate to repeat them at.

local ffi = require("ffi")
ffi.cdef([[
  struct timespec { long seconds; long nanoseconds; };
  int clock_gettime(int clock, struct timespec *time);
  int getpid(void);
  int kill(int pid, int signal);
]])
local CLOCK_MONOTONIC, SIGINT = 1, 2

local requests, asked, limit = {}, 0, math.huge
local time = ffi.new("struct timespec")

local function now_ms()
  ffi.C.clock_gettime(CLOCK_MONOTONIC, time)
  return tonumber(time.seconds) * 1e3 + tonumber(time.nanoseconds) / 1e6
end

local function stop_after_one_pass()
  -- wrk asks for one request that it only checks, and never sends.
  limit = #requests + 1
  local answered = 0
  function response()
    answered = answered + 1
    if answered == #requests then
      wrk.thread:stop()
      ffi.C.kill(ffi.C.getpid(), SIGINT) -- or wrk would sleep out its duration
    end
  end
end

local function keep_rate(per_second)
  local due
  function delay()
    local now = now_ms()
    due = (due or now) + 1e3 / per_second
    return math.max(0, math.floor(due - now + 0.5))
  end
end

function init(arguments)
  for path in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("GET", path)
  end
  if arguments[2] == "once" then
    stop_after_one_pass()
  elseif arguments[2] ~= "repeat" then
    keep_rate(tonumber(arguments[2]))
  end
end

function request()
  asked = asked + 1
  return asked <= limit and requests[asked % #requests + 1] or ""
end

function done(summary, latency)
  local errors = summary.errors
  local failures = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(summary.requests, failures, summary.duration, latency:percentile(50), latency:percentile(99))
end
