"""Time covered by intervals that may overlap."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import sub
from typing import Generic, TypeVar

Interval = tuple[float, float]
_T = TypeVar("_T")


def union_length(intervals: Iterable[Interval]) -> float:
    """How long at least one ``(start, end)`` interval is open: overlapping kernels count once."""
    return Cover(sorted(intervals)).length()


class Cover:
    """The time that intervals cover, as stretches that do not touch. Intervals come in order of start."""

    def __init__(self, intervals: Iterable[Interval] = ()) -> None:
        self.starts: list[float] = []
        self.ends: list[float] = []
        starts, ends, reached = self.starts, self.ends, -math.inf
        for start, end in intervals:
            if end <= reached or end <= start:
                continue
            if start > reached:
                starts.append(start)
                ends.append(end)
            else:
                ends[-1] = end
            reached = end

    def __iter__(self) -> Iterator[Interval]:
        return zip(self.starts, self.ends, strict=True)

    def within(self, start: float, end: float) -> list[Interval]:
        """The stretches between two moments, cut to fit."""
        at = slice(bisect_right(self.ends, start), bisect_left(self.starts, end))
        return [(max(a, start), min(b, end)) for a, b in zip(self.starts[at], self.ends[at], strict=True)]

    def length(self, start: float = -math.inf, end: float = math.inf) -> float:
        """How much of the time between two moments is covered."""
        at = slice(bisect_right(self.ends, start), bisect_left(self.starts, end))
        starts, ends = self.starts[at], self.ends[at]
        if not starts:
            return 0.0
        starts[0], ends[-1] = max(starts[0], start), min(ends[-1], end)
        return float(sum(map(sub, ends, starts)))

    def without(self, other: Cover) -> Cover:
        def pieces() -> Iterator[Interval]:
            for start, end in self:
                if bisect_right(other.ends, start) == bisect_left(other.starts, end):  # mostly, none overlaps
                    yield start, end
                    continue
                edges = [start, *chain.from_iterable(other.within(start, end)), end]
                yield from zip(edges[::2], edges[1::2], strict=True)

        return Cover(pieces())


class Labels(Generic[_T]):
    """Which label holds at each moment. Of stretches that overlap, the one given first wins."""

    def __init__(self, stretches: Sequence[tuple[float, float, _T]]) -> None:
        self.times: list[float] = [-math.inf]
        self.labels: list[_T | None] = [None]
        opened: set[int] = set()
        edges = ((time, index) for index, (a, b, _) in enumerate(stretches) if b > a for time in (a, b))
        for time, index in sorted(edges):
            opened ^= {index}
            if (label := stretches[min(opened)][2] if opened else None) != self.labels[-1]:
                self.times.append(time)
                self.labels.append(label)
        self.times.append(math.inf)

    def at(self, time: float) -> _T | None:
        return self.labels[bisect_right(self.times, time) - 1]

    def cut(self, start: float, end: float) -> Iterator[tuple[float, float, _T | None]]:
        index = bisect_right(self.times, start) - 1
        while start < end:
            stop = min(self.times[index + 1], end)
            if stop > start:
                yield start, stop, self.labels[index]
            start, index = stop, index + 1
