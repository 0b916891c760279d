"""Setting aside what a trace records but cannot be true."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from enum import StrEnum
from operator import attrgetter
from statistics import median_low

from gpulore.bench.analysis.traces.events import Activity, Events, Span

_DAY_US = 86_400e6
_CLOCK_SKEW_US = 1e6
"""The host's clock and the GPU's disagree by less than this."""
_ROUNDING_US = 5
_EARLY_START_US = 100
"""A dependent launch may start a kernel before the last has ended: by this, or up to half its time."""
# Bytes a µs, each well above what the fastest hardware of its kind moves.
_PCIE_RATE, _HOST_LINK_RATE, _MEMORY_RATE = 200e3, 1000e3, 30_000e3
_PCIE_GPU = re.compile(r"\b([AHBVP][1-8]00|A[134]0G?|T4|L4|L40S?|H20|RTX|GTX)\b")


class Flaw(StrEnum):
    NO_TIME = "no_time"
    NEGATIVE = "negative_duration"
    OFF_THE_CLOCK = "off_the_clock"
    OVERRUN = "overrun"
    DUPLICATE = "duplicate"
    TOO_FAST = "too_fast"


def set_aside(events: Events) -> list[tuple[Flaw, Activity]]:
    """Take the impossible out of ``events``, and leave the GPU operations in order of their start."""
    times = [item.start for item in events.activities[:: len(events.activities) // 1000 + 1]]
    times += [
        span.start for spans in (events.calls, events.spans) for span in spans[:: len(spans) // 1000 + 1]
    ]
    middle = median_low([time for time in times if math.isfinite(time)] or [0.0])
    early, late = middle - _DAY_US, middle + _DAY_US
    for spans in (events.calls, events.spans, events.functions, events.frames):
        sound_spans = [span for span in spans if early < span.start <= span.end < late]
        events.skipped += len(spans) - len(sound_spans)
        spans[:] = sound_spans
    flawed, sound = [], []
    for item in events.activities:
        if item.launch and not early < item.launch.start < late:
            item.launch = None
        if early < item.start <= item.end < late and (
            not item.launch or item.start > item.launch.start - _CLOCK_SKEW_US
        ):
            sound.append(item)
        elif math.isnan(item.end):
            flawed.append((Flaw.NO_TIME, item))
        else:
            flawed.append((Flaw.NEGATIVE if item.end < item.start else Flaw.OFF_THE_CLOCK, item))
    sound.sort(key=attrgetter("start"))
    found = {
        id(item): (flaw, item)
        for flaw, item in (*_too_fast(sound, events.gpus), *_overruns(sound, events.calls))
    }
    events.activities = [item for item in sound if id(item) not in found] if found else sound
    return [*flawed, *found.values()]


def _too_fast(activities: Sequence[Activity], gpus: Sequence[str]) -> Iterator[tuple[Flaw, Activity]]:
    host_rate = _PCIE_RATE if gpus and all(map(_PCIE_GPU.search, gpus)) else _HOST_LINK_RATE
    for item in activities:
        if item.size:
            rate = host_rate if re.search("HtoD|DtoH|Host", item.name) else _MEMORY_RATE
            if item.size > rate * (item.end - item.start + _ROUNDING_US):
                yield Flaw.TOO_FAST, item


def _overruns(activities: Sequence[Activity], calls: Sequence[Span]) -> Iterator[tuple[Flaw, Activity]]:
    """A stream runs one operation after another, and all have ended once the host's wait for them has."""
    streams: dict[Hashable, dict[Hashable, Activity]] = defaultdict(dict)
    for item in activities:
        latest = streams[item.device]
        last, latest[item.stream] = latest.get(item.stream), item
        if last is None or last.end <= item.start or item.stream is None:
            continue
        if (last.name, last.start, last.end, last.launch) == (item.name, item.start, item.end, item.launch):
            yield Flaw.DUPLICATE, last
        elif not _may_overlap(last, item):
            yield Flaw.OVERRUN, last
    if len(streams) == 1:  # with several GPUs, a trace does not say which one a wait was for
        waits = [call for call in calls if "DeviceSynchronize" in call.name]
        for last in next(iter(streams.values())).values():
            if last.launch and any(
                last.launch.end < wait.start and wait.end + _CLOCK_SKEW_US / 10 < last.end for wait in waits
            ):
                yield Flaw.OVERRUN, last


def _may_overlap(first: Activity, second: Activity) -> bool:
    overlap, length = first.end - second.start, first.end - first.start
    if overlap <= _EARLY_START_US:
        return True
    # A graph's branches run side by side, and may be recorded on the one stream that launched the graph.
    if first.launch and first.launch is second.launch and "Graph" in first.launch.name:
        return length < _CLOCK_SKEW_US
    return first.end <= second.end + _ROUNDING_US and overlap < length / 2
