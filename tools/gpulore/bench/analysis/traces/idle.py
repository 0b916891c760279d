"""Why the GPU was idle: what the host was doing during each gap between GPU operations.

A gap ends when an operation starts, so the thread that launched this operation is the one that was late.
Each moment of the gap goes to the first cause in ``_PRECEDENCE`` that this thread was busy with.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from gpulore.bench.analysis.intervals import Cover, Labels
from gpulore.bench.analysis.traces.attribution import without_counters
from gpulore.bench.analysis.traces.events import (
    LAUNCH_US,
    Activity,
    Cause,
    Source,
    Span,
    Thread,
    calls_of,
    host_cause,
    work_cause,
)
from gpulore.bench.analysis.traces.read import Trace
from gpulore.bench.analysis.traces.stacks import frame_of

Label = tuple[Cause, str | None]
"""A cause, and the region's name where the cause is a region."""
_Piece = tuple[float, float, Label, Span | None]
"""A part of a gap, with the call to blame for it. Without one, the blame goes to where the host then was."""

REFILL_LAUNCHES = 4
"""After a wait has emptied the GPU's queue, the gaps before this many launches are still the wait's doing."""
SMALL_COPY_BYTES = 1 << 16
"""A copy to the host of at most this size fetches a result, as ``.item()`` does. Its cost is the wait."""
_WAKING_US = 50
"""What a wait costs even if the GPU has already finished."""
_SHORTEST_REGION_US = 50
_PRECEDENCE = (
    Cause.PROFILER,
    Cause.GARBAGE_COLLECTION,
    Cause.COMPILATION,
    Cause.LOADER,
    Cause.ALLOCATION,
    Cause.PAGEABLE_COPY,
    Cause.SYNCHRONISATION,
    Cause.LAUNCHES,
    Cause.REGION,
)
_LAUNCHES: Label = (Cause.LAUNCHES, None)
_QUEUED: Label = (Cause.QUEUED, None)
_UNKNOWN: Label = (Cause.UNKNOWN, None)


def _labels(spans: Iterable[tuple[Span, Label]]) -> Labels[Label]:
    return Labels([(span.start, span.end, label) for span, label in spans])


@dataclass
class _Credit:
    """Time that the host spent blocked. Without the wait it would have run that far ahead of the GPU."""

    cause: Cause
    us: float
    wait: Span


class _Lane:
    """What one host thread did, together with the threads that work on its behalf."""

    def __init__(self, trace: Trace, threads: set[Thread], work: Sequence[Activity]) -> None:
        def own(spans: Iterable[Span]) -> list[Span]:
            return [span for span in spans if span.thread in threads]

        events = trace.events
        self._launches = sorted((item.launch for item in work if item.launch), key=attrgetter("start"))
        self._starts = [launch.start for launch in self._launches]
        self._regions = without_counters([s for s in own(events.spans) if s.name not in trace.step_names])
        self._frames = [
            Span(frame.name, span.start, span.end, span.thread)
            for span in own(events.frames)
            if span.end - span.start > LAUNCH_US and (frame := frame_of(span.name))
        ]
        self._functions, calls = own(events.functions), own(events.calls)
        known = [
            (span, cause) for span in (*self._regions, *self._functions) if (cause := host_cause(span.name))
        ]
        waits = [(call, Cause.SYNCHRONISATION) for call in calls_of(calls, "synchronisation")]
        waits += [
            (item.launch, cause)
            for item in work
            if item.kind == "copy" and item.launch and (cause := _copy_cause(item))
        ]
        slow = [call for call in calls if call.end - call.start > LAUNCH_US]
        self._functions += slow
        graphs = [(call, Cause.LAUNCHES) for call in calls_of(slow, "graph_launch")]
        marks: list[tuple[Span, Label]] = [(span, (cause, None)) for span, cause in (*known, *waits, *graphs)]
        marks += [(span, (Cause.REGION, span.name)) for span in self._regions_without_launches()]
        self.marks = _labels(sorted(marks, key=lambda mark: _PRECEDENCE.index(mark[1][0])))
        frees = [(span, cause) for span, cause in known if cause is Cause.ALLOCATION and "Free" in span.name]
        self.credits = self._credits([*waits, *frees])

    @cached_property
    def surroundings(self) -> Labels[Label]:
        """The innermost region at each moment; else the outermost slow operator or innermost function."""
        regions = sorted((span for span in self._regions if _length(span) > LAUNCH_US), key=_length)
        spans = [
            *regions,
            *sorted(self._functions, key=_length, reverse=True),
            *sorted(self._frames, key=_length),
        ]
        return _labels((span, (Cause.REGION, span.name)) for span in spans)

    def _regions_without_launches(self) -> list[Span]:
        starts = self._starts
        found = [
            span
            for span in (*self._regions, *self._frames)
            if span.end - span.start > _SHORTEST_REGION_US
            and bisect_left(starts, span.start) == bisect_left(starts, span.end)
        ]
        return sorted(found, key=lambda span: span.start - span.end)

    def _credits(self, waits: Iterable[tuple[Span, Cause]]) -> dict[int, _Credit]:
        """The credit of each launch that closely follows a wait, by the launch's ``id``."""
        before: dict[int, _Credit] = {}
        for call, cause in waits:
            credit = before.setdefault(
                bisect_right(self._starts, call.start), _Credit(cause, _WAKING_US, call)
            )
            if _PRECEDENCE.index(cause) < _PRECEDENCE.index(credit.cause):
                credit.cause, credit.wait = cause, call
            credit.us += call.end - call.start
        return {
            id(launch): before[index]
            for index in sorted(before)
            for launch in self._launches[index : index + REFILL_LAUNCHES]
        }

    def only_launches(self, since: float, item: Activity) -> bool:
        """Whether nothing of note happened between a moment and the start of ``item``."""
        index = bisect_right(self.marks.times, since)
        unmarked = self.marks.labels[index - 1] is None and self.marks.times[index] >= item.start
        return unmarked and id(item.launch) not in self.credits

    def explain(self, start: float, end: float, item: Activity | None) -> Iterator[_Piece]:
        """Split the gap before ``item`` by cause. After the last operation, ``item`` is None."""
        launch = item.launch if item else None
        copying = _copy_cause(item) if item and item.kind == "copy" else None
        usual = (copying, None) if copying else _LAUNCHES if item else _UNKNOWN
        queued = min(max(launch.end, start), end) if launch else end
        pieces = list(self.marks.cut(start, queued))
        is_long = sum(stop - at for at, stop, label in pieces if label is None) > LAUNCH_US
        credit = self.credits.get(id(launch))
        for at, stop, label in pieces:
            if label:
                yield at, stop, label, None
                continue
            paid = at
            if credit and credit.us > 0:
                paid = min(at + credit.us, stop)
                credit.us -= paid - at
                yield at, paid, (credit.cause, None), credit.wait
            if is_long:
                yield from (
                    (a, b, name or _UNKNOWN, None) for a, b, name in self.surroundings.cut(paid, stop)
                )
            else:
                yield paid, stop, usual, launch if copying else None
        # Once the launch has returned, the host is no longer what the GPU waits for.
        is_usual = end - queued <= LAUNCH_US or copying is Cause.PAGEABLE_COPY
        yield queued, end, usual if is_usual else _QUEUED, launch


def idle_by_cause(trace: Trace, work: Sequence[Activity]) -> dict[tuple[Label, Source | None], Cover]:
    """The time in which none of ``work``, all of one GPU, runs, by its cause and its place in the code."""
    lanes, stacks, has_stacks = _lanes(trace, work), trace.stacks, bool(trace.events.frames)
    found: dict[tuple[Label, Source | None], Cover] = defaultdict(Cover)

    def add(pieces: Iterable[_Piece], thread: Thread | None) -> None:
        for start, end, label, call in pieces:
            if end <= start:
                continue
            if has_stacks and thread and not call:
                places: Iterable[tuple[float, float, Source | None]] = stacks[thread].cut(start, end)
            else:
                places = [(start, end, stacks.at(call) if has_stacks and call else None)]
            for a, b, source in places:
                cover = found[label, source]
                cover.starts.append(a)
                cover.ends.append(b)

    (reached, last), lane, launches = trace.whole.periods[0], lanes[None], found[_LAUNCHES, None]
    thread = None
    for item in work:
        if item.start > reached:
            launch = item.launch
            thread = launch.thread if launch else None
            lane = lanes[thread]
            is_short = item.start - reached <= LAUNCH_US and item.kind != "copy"
            if is_short and ((launch and launch.end <= reached) or lane.only_launches(reached, item)):
                cover = found[_LAUNCHES, item.source] if has_stacks else launches
                cover.starts.append(reached)  # most gaps are of this kind, so they take a short cut
                cover.ends.append(item.start)
            else:
                add(lane.explain(reached, item.start, item), thread)
        if item.end > reached:
            reached = item.end
    add(lane.explain(reached, last, None), thread)
    return found


def _length(span: Span) -> float:
    return span.end - span.start


def _lanes(trace: Trace, work: Sequence[Activity]) -> dict[Thread | None, _Lane]:
    """The lane of each launching thread. Under None is the busiest, for work whose launch is not recorded."""
    events = trace.events
    launched: dict[Thread, list[Activity]] = defaultdict(list)
    for item in work:
        if item.launch:
            launched[item.launch.thread].append(item)
    weights = Counter(span.thread for span in events.spans)
    weights.update({thread: len(items) for thread, items in launched.items()})
    callers = [thread for thread, _ in weights.most_common() if thread not in events.helper_threads]
    teams: dict[Thread, set[Thread]] = defaultdict(set)
    for thread in launched or callers[:1]:
        leaders = (caller for caller in callers if caller[0] == thread[0] and thread in events.helper_threads)
        leader = next(leaders, thread)
        teams[leader] |= {leader, thread}
    lanes: dict[Thread | None, _Lane] = {}
    for leader in sorted(teams, key=weights.__getitem__):
        lane = _Lane(trace, teams[leader], [item for thread in teams[leader] for item in launched[thread]])
        lanes |= dict.fromkeys([None, *teams[leader]], lane)
    return lanes or {None: _Lane(trace, set(), [])}


def _copy_cause(copy: Activity) -> Cause | None:
    """Why the host waits for this copy. None if it need not."""
    is_small = copy.size is not None and copy.size <= SMALL_COPY_BYTES
    if is_small and "DtoH" in copy.name:
        return Cause.SYNCHRONISATION
    return Cause.PAGEABLE_COPY if work_cause(copy.kind, copy.name) is Cause.PAGEABLE_COPY else None
