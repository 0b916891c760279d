"""A clock that no other program can disturb, for tests whose outcome rests on which side is faster.

It moves by one tick at each reading, and by what a function says that it spends. A benchmark file that runs
in another process gets a copy of this file beside it, and calls `install()`.
"""

import sys
from types import SimpleNamespace

from gpulore.bench.measure import timers

TICK_US = 1000
_now = SimpleNamespace(us=0)


def spend(seconds):
    _now.us += round(seconds * 1e6)


def _read_us():
    _now.us += TICK_US
    return _now.us


def install(patch=setattr):
    """Make the modules that take samples read this clock. Timeouts stay on the real one."""
    patch(timers, "perf_counter_ns", lambda: _read_us() * 1000)
    for name in ("measure.meter", "measure.warmup", "measure.hosting.host", "compare.ranks.meter"):
        if module := sys.modules.get(f"gpulore.bench.{name}"):
            patch(module, "perf_counter", lambda: _read_us() / 1e6)
