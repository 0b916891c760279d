"""A typical step as a chart: the host's regions above, and what the GPU did below."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from gpulore.bench.analysis.intervals import Cover, Interval
from gpulore.bench.analysis.traces.attribution import by_thread, unnumbered
from gpulore.bench.analysis.traces.causes import WORDS
from gpulore.bench.analysis.traces.events import Cause
from gpulore.bench.analysis.traces.parts import COPIES, gpus_of
from gpulore.bench.analysis.traces.read import Trace
from gpulore.support.report import Lane, Stretch, Timeline

_HOST_DEPTH = 3
_MOST_GPUS = 4
_SLOTS = 600
"""A lane has at most this many boxes of one kind, however many operations a step has."""


def step_timeline(trace: Trace) -> Timeline | None:
    """The step of median length, or the whole trace if it marks none."""
    if trace.events.sums_only:
        return None
    periods = sorted(
        (each for each in trace.stepped.periods if each[1] > each[0]),
        key=lambda period: period[1] - period[0],
    )
    start, end = periods[len(periods) // 2]

    def drawn(intervals: Iterable[Interval], kind: str) -> list[Stretch]:
        slots: dict[int, Interval] = {}
        for a, b in intervals:  # those of one slot join, and keep their total length
            slot = int((a - start) / (end - start) * _SLOTS)
            first, length = slots.get(slot, (a, 0.0))
            slots[slot] = first, length + b - a
        return [Stretch(a - start, a - start + length, kind) for a, length in slots.values()]

    lanes = [
        Lane(
            "" if depth else "host",
            [Stretch(a - start, b - start, None, name) for a, b, name in row],
        )
        for depth, row in enumerate(_host_rows(trace, start, end))
    ]
    gpus = gpus_of(trace)[:_MOST_GPUS]
    for gpu in gpus:
        idle: dict[Cause, list[Interval]] = defaultdict(list)
        for ((cause, _), _), cover in gpu.idle.items():
            idle[Cause.UNKNOWN if trace.stepped.doubtful else cause] += cover.within(start, end)
        rows = {
            "compute": [(Cause.COMPUTE, gpu.busy[Cause.COMPUTE])],
            "collectives": [(Cause.COMMUNICATION, gpu.communication)],
            "copies": [(cause, gpu.busy[cause]) for cause in COPIES],
            "idle": [(cause, Cover(sorted(times))) for cause, times in idle.items()],
        }
        for name, covers in rows.items():
            boxes = [
                box for cause, cover in covers for box in drawn(cover.within(start, end), WORDS[cause].noun)
            ]
            if boxes:
                lanes.append(Lane(f"GPU {gpu.device} {name}" if len(gpus) > 1 else f"GPU {name}", boxes))
    title = "A step of median length, with the gap before it" if trace.step_names else "The whole trace"
    return Timeline(title, "µs", end - start, lanes, [words.noun for words in WORDS.values()])


def on_one_scale(timelines: Sequence[Timeline]) -> list[Timeline]:
    """Give timelines in µs the length of the longest, in a unit that suits it."""
    length = max((timeline.length for timeline in timelines), default=0)
    unit, size = ("ms", 1e3) if length > 2e3 else ("µs", 1.0)

    def scaled(lane: Lane) -> Lane:
        return Lane(
            lane.name, [replace(box, start=box.start / size, end=box.end / size) for box in lane.stretches]
        )

    return [
        replace(timeline, unit=unit, length=length / size, lanes=list(map(scaled, timeline.lanes)))
        for timeline in timelines
    ]


def _host_rows(trace: Trace, start: float, end: float) -> Iterator[list[tuple[float, float, str]]]:
    """The regions of the thread that has most, a row for each depth. Those too short to see are left out."""
    least = (end - start) / _SLOTS
    seen = (span for span in trace.events.spans if min(span.end, end) - max(span.start, start) > least)
    rows: list[list[tuple[float, float, str]]] = [[] for _ in range(_HOST_DEPTH)]
    for span in max(by_thread(seen).values(), key=len, default=[]):
        box = max(span.start, start), min(span.end, end), unnumbered(span.name)
        next((row for row in rows if not row or row[-1][1] <= box[0]), []).append(box)
    return filter(None, rows)
