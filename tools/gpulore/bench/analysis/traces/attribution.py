"""Finding the regions and the step that each piece of GPU work belongs to.

The host runs ahead of the GPU, so when a kernel ran says nothing about the region that it belongs to.
What counts is the thread and the moment of its launch.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain
from operator import attrgetter

from msgspec.structs import replace

from gpulore.bench.analysis.traces.events import Activity, Events, Span, Thread

_NUMBERED_STEP = re.compile(r"(?<=^ProfilerStep)#\d+$")
_COUNTED = re.compile(r"(.*[^\s#_:=-])[\s#_:=-]+\d+")
_Timeline = tuple[Sequence[float], Sequence[tuple[str, ...]]]
_EMPTY: _Timeline = ((), [()])


class Regions:
    """The names of the regions that are open when a call begins, outermost first."""

    def __init__(self, events: Events) -> None:
        self._own = {thread: _timeline(spans) for thread, spans in by_thread(events.spans).items()}
        self._helpers = events.helper_threads

    def mark(self, work: Iterable[Activity]) -> None:
        """Give each activity the regions of its launch, before any that it has."""
        thread, (times, paths), timeline_of = None, _EMPTY, cache(self._of)
        for item in work:
            if launch := item.launch:
                if launch.thread is not thread:
                    thread = launch.thread
                    times, paths = timeline_of(thread)
                around = paths[bisect_right(times, launch.start)]
                item.regions = tuple(dict.fromkeys(around + item.regions)) if item.regions else around

    def _of(self, thread: Thread) -> _Timeline:
        """The caller of ``backward()`` waits in its region while an autograd thread launches the kernels."""
        own = self._own.get(thread, _EMPTY)
        if thread not in self._helpers:
            return own
        callers = [
            line for each, line in self._own.items() if each[0] == thread[0] and each not in self._helpers
        ]
        times = sorted({time for line in (own, *callers) for time in line[0]})
        paths: list[tuple[str, ...]] = [()]
        for time in times:
            names, *others = (line[1][bisect_right(line[0], time)] for line in (own, *callers))
            around = [each for each in others if each]
            paths.append(tuple(dict.fromkeys(around[0] + names)) if len(around) == 1 else names)
        return times, paths


class Steps:
    """The regions called ``name``, with or without a number after it."""

    def __init__(self, spans: Sequence[Span], name: str) -> None:
        pattern = re.compile(rf"{re.escape(name)}(?:[\s#_:-]*\d+)?", re.IGNORECASE)
        self.names = {text for text in {span.name for span in spans} if pattern.fullmatch(text.strip())}
        matching = by_thread(span for span in spans if span.name in self.names)
        self._spans = {thread: _outermost(found) for thread, found in matching.items()}
        self._starts = {thread: [span.start for span in found] for thread, found in self._spans.items()}

    def of(self, calls: Iterable[Span | None]) -> list[Span | None]:
        """The step in which each call begins."""
        found: list[Span | None] = []
        step, thread = None, None  # most calls are in the same step as the one before
        for call in calls:
            if call is None:
                step = None
            elif not (step and step.start <= call.start < step.end and thread is call.thread):
                step, thread = self._at(call), call.thread
            found.append(step)
        return found

    def open_at(self, time: float | None) -> list[Span]:
        spans = chain.from_iterable(self._spans.values())
        return [] if time is None else [span for span in spans if span.start <= time < span.end]

    def _at(self, call: Span) -> Span | None:
        """A thread that marks no steps uses those of its process."""
        for thread in (call.thread,) if call.thread in self._spans else self._spans:
            index = bisect_right(self._starts[thread], call.start)
            if index and thread[0] == call.thread[0] and call.start < self._spans[thread][index - 1].end:
                return self._spans[thread][index - 1]
        return None


def by_thread(spans: Iterable[Span]) -> dict[Thread, list[Span]]:
    """Group spans by thread, in the order that they opened, an outer one before its inner ones."""
    threads = defaultdict(list)
    for span in sorted(sorted(spans, key=attrgetter("end"), reverse=True), key=attrgetter("start")):
        if span.end > span.start:
            threads[span.thread].append(span)
    return threads


def unnumbered(name: str) -> str:
    return _NUMBERED_STEP.sub("", name) if "#" in name else name


def without_counters(spans: list[Span]) -> list[Span]:
    """Give `IO 10`, `IO 20` and so on one name, if each is used once: the number then counts the rounds."""
    uses = Counter(map(attrgetter("name"), spans))
    stems = {
        name: found[1] for name, n in uses.items() if n == 1 and (found := _COUNTED.fullmatch(name[:300]))
    }
    rounds = Counter(stems.values())
    names = {name: stem for name, stem in stems.items() if rounds[stem] > 1}
    return [replace(span, name=names.get(span.name, span.name)) for span in spans] if names else spans


def _outermost(spans: Sequence[Span]) -> list[Span]:
    kept: list[Span] = []
    for span in spans:
        if not kept or span.end > kept[-1].end:
            kept.append(span)
    return kept


def _timeline(spans: Sequence[Span]) -> _Timeline:
    """Each moment when a region opens or closes, and the open names before, between and after them."""
    times = [time for span in spans for time in (span.start, span.end)]
    order = sorted(range(len(times)), key=times.__getitem__)
    opened: dict[int, str] = {}
    paths: dict[tuple[str, ...], tuple[str, ...]] = {}  # each is worked out and stored once
    names: list[tuple[str, ...]] = [()]
    for edge in order:
        if opened.pop(index := edge >> 1, None) is None:
            opened[index] = unnumbered(spans[index].name)
        if (path := paths.get(nested := tuple(opened.values()))) is None:
            path = paths[nested] = tuple(dict.fromkeys(nested))
        names.append(path)
    return [times[edge] for edge in order], names
