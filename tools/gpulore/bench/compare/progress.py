"""Says on stderr what a long comparison is doing."""

from __future__ import annotations

import sys
from time import perf_counter

_EVERY_S = 5


class ProgressLines:
    """Takes each step as it is announced. It prints a line every few seconds, so a quick run prints none."""

    def __init__(self) -> None:
        self._start = self._last = perf_counter()

    def __call__(self, doing: str) -> None:
        now = perf_counter()
        if now - self._last >= _EVERY_S:
            self._last = now
            print(f"gpulore: {doing} ({now - self._start:.0f} s so far)", file=sys.stderr, flush=True)
