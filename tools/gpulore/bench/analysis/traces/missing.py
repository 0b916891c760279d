"""Finding the GPU work that is missing from a trace."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from gpulore.bench.analysis.intervals import Cover, Interval
from gpulore.bench.analysis.traces.attribution import by_thread
from gpulore.bench.analysis.traces.events import LAUNCH_US, Activity, Events, Span, call_kind

_OPENING = 20
"""How many operations on other streams may overtake the work from before the recording."""
_NEXT_TO_NOTHING = 0.001


class Missing(NamedTuple):
    dropped: Sequence[Span] = ()
    """Launches whose work ran within the recorded time, which therefore looks more idle than it was."""
    after_the_end: Sequence[Span] = ()
    """Launches whose work would have come after all that is recorded."""
    backlog_until: float = -math.inf
    """Until then, the GPU ran work that was launched before the recording began."""


def missing_work(events: Events, work: Sequence[Activity]) -> Missing:
    """``work`` is all that the trace records, sound or not."""
    answered = {id(item.launch) for item in work}
    kinds = ("launch", "graph_launch")
    calls = [call for call in events.calls if id(call) not in answered and call_kind(call.name) in kinds]
    calls = _beyond_unnumbered(list(_expecting_work(calls, events, work)), work) if calls else []
    if not calls:
        return Missing(backlog_until=_backlog_until(events))
    # Streams run out of step, so the recording may end on each at another launch.
    last: dict[tuple[Hashable, Hashable, Hashable], Activity] = {
        (item.launch.thread[0], item.device, item.stream): item for item in events.activities if item.launch
    }
    ends: dict[Hashable, float] = {}
    for (process, *_), item in sorted(last.items(), key=lambda each: each[1].end):
        ends[process] = item.launch.start if item.launch else math.inf
    return Missing(
        [call for call in calls if call.start <= ends.get(call.thread[0], math.inf)],
        [call for call in calls if call.start > ends.get(call.thread[0], math.inf)],
        _backlog_until(events),
    )


def _backlog_until(events: Events) -> float:
    """The host runs ahead, so a trace may open with a launch that waits while next to nothing runs."""
    busy_us, call = 0.0, next(filter(None, map(attrgetter("launch"), events.activities)), None)
    for item in events.activities[:_OPENING]:
        call = item.launch or call  # work from before the trace was launched no later than its first launch
        if call and (waited := item.start - call.end) > max(LAUNCH_US, busy_us / _NEXT_TO_NOTHING):
            return item.start if waited > call.end - events.start() else -math.inf
        busy_us, call = busy_us + item.end - item.start, None
    return -math.inf


def _expecting_work(calls: Sequence[Span], events: Events, work: Sequence[Activity]) -> Iterator[Span]:
    """A launch runs nothing while a graph is captured, or if it only wraps another launch."""
    launches = by_thread(item.launch for item in work if item.launch)
    for thread in {call.thread for call in calls}:
        covered = [(span.start, span.end) for span in launches.get(thread, ())]
        quiet = Cover(sorted([*covered, *_captures(events.calls, thread[0])]))
        for call in calls:
            if call.thread == thread and not quiet.within(call.start, call.end):
                yield call


def _captures(calls: Sequence[Span], process: Hashable) -> Iterator[Interval]:
    """A capture may have begun before the trace, or end after it."""
    start, is_open = -math.inf, False
    marks = (call for call in calls if call.thread[0] == process and call_kind(call.name) == "capture")
    for call in sorted(marks, key=attrgetter("start")):
        if "Begin" not in call.name:
            yield start, call.end
            start, is_open = call.end, False
        elif not is_open:
            start, is_open = call.start, True
    if is_open:
        yield start, math.inf


def _beyond_unnumbered(calls: list[Span], work: Sequence[Activity]) -> list[Span]:
    """Each kernel without a correlation id accounts for one launch before it."""
    starts = sorted(item.start for item in work if item.unnumbered and item.kind == "kernel")
    left, used = [], 0
    for call in sorted(calls, key=attrgetter("start")):
        used = bisect_left(starts, call.start, min(used, len(starts))) + 1
        if used > len(starts):
            left.append(call)
    return left
