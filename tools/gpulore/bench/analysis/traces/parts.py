"""Splitting wall time into parts that add up: compute, what no compute hides, and idle time by cause."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, replace

from gpulore.bench.analysis.intervals import Cover
from gpulore.bench.analysis.traces.events import Activity, Cause, Source, work_cause
from gpulore.bench.analysis.traces.idle import Label, idle_by_cause
from gpulore.bench.analysis.traces.read import Trace

COPIES = (Cause.PAGEABLE_COPY, Cause.PINNED_COPY, Cause.OTHER_COPY)
_LEAST_USE = 0.01
"""A GPU with less than this share of the busiest one's work was only touched, and is left out."""
WORTH_REMOVING = 0.05
"""A part with a smaller share of a step is not worth a diagnosis."""
_TRACER_SLOWDOWN = 2.5
"""How many times slower the host may launch while stacks are recorded. A loop of small operators took twice
as long with stacks and shapes on a CPU, and tracing the GPU adds the probe's 1.23× to that."""


class Part(Struct, frozen=True):
    cause: Cause
    us: float
    name: str | None = None
    """The region or function, where that is the cause."""
    source: str | None = None
    """The user's function with most of this time, where the trace has stacks."""
    source_share: float | None = None
    library: str | None = None
    """The library's function in which most of that function's time went, if it went to one."""


class Split(Struct, frozen=True, kw_only=True):
    """Where wall time goes. None where the file has no timeline, or was saved without these figures."""

    compute_us: float | None = None
    communication_us: float | None = None
    exposed_communication_us: float | None = None
    exposed_copy_us: float | None = None
    idle: list[Part] | None = None
    parts: list[Part] | None = None
    """Work and idle time together. A pageable copy's part includes the idle time that it causes."""


class Gpu(NamedTuple):
    """One GPU's time. Each moment of the trace is in exactly one cover of ``busy`` or ``idle``."""

    device: Hashable
    busy: dict[Cause, Cover]
    idle: dict[tuple[Label, Source | None], Cover]
    communication: Cover
    """All of it, hidden by compute or not."""
    launched: dict[tuple[Label, Source], Cover]
    """The work from each place in the code, hidden or not."""


def in_number_order(text: str) -> str:
    """A key for sorting that puts 2 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text)


def gpus_of(trace: Trace) -> list[Gpu]:
    devices: dict[Hashable, list[Activity]] = defaultdict(list)
    for item in trace.whole.work:
        devices[item.device].append(item)
    if len(devices) > 1:
        use = {device: sum(item.end - item.start for item in work) for device, work in devices.items()}
        used = (
            device
            for device in sorted(devices, key=lambda name: in_number_order(str(name)))
            if use[device] >= _LEAST_USE * max(use.values())
        )
        devices = {device: devices[device] for device in used}
    return [_gpu(trace, device, work) for device, work in devices.items()]


def _gpu(trace: Trace, device: Hashable, work: Sequence[Activity]) -> Gpu:
    groups: dict[Cause, list[Activity]] = defaultdict(list)
    for item in work:
        groups[work_cause(item.kind, item.name)].append(item)
    order = (Cause.COMPUTE, Cause.COMMUNICATION, *COPIES)
    covers = {cause: Cover((item.start, item.end) for item in groups[cause]) for cause in order}
    busy: dict[Cause, Cover] = {}
    for cause, cover in covers.items():
        busy[cause] = reduce(Cover.without, (earlier for earlier in busy.values() if earlier.starts), cover)
    places = defaultdict(list)
    for cause, group in groups.items() if trace.events.frames else ():
        for item in group:
            if item.source:
                places[(cause, None), item.source].append((item.start, item.end))
    launched: dict[tuple[Label, Source], Cover] = {key: Cover(times) for key, times in places.items()}
    return Gpu(device, busy, idle_by_cause(trace, work), covers[Cause.COMMUNICATION], launched)


_Places = dict[Label, dict[Source | None, float]]


def split(gpus: Sequence[Gpu], window: Cover, steps: int = 1, *, doubtful: bool = False) -> Split:
    """The parts of a window of time, for the average GPU and step.

    In a ``doubtful`` one, some of what looks idle was work, so no cause of it is given.
    """

    def time(cover: Cover) -> float:
        return sum(cover.length(start, end) for start, end in window) / steps / len(gpus)

    def listed(times: Mapping[Label, float], places: _Places) -> list[Part]:
        parts = (_part(label, us, places[label]) for label, us in times.items())
        return sorted((part for part in parts if part.us > 0), key=lambda part: -part.us)

    busy: dict[Label, float] = defaultdict(float)
    idle: dict[Label, float] = defaultdict(float)
    idle_places: _Places = defaultdict(lambda: defaultdict(float))
    all_places: _Places = defaultdict(lambda: defaultdict(float))
    for gpu in gpus:
        for cause, cover in gpu.busy.items():
            busy[cause, None] += time(cover)
        for (label, source), cover in gpu.launched.items():
            all_places[label][source] += time(cover)
        for key, cover in gpu.idle.items():
            (label, place), us = ((Cause.UNKNOWN, None), None) if doubtful else key, time(cover)
            idle[label] += us
            idle_places[label][place] += us
            all_places[label][place] += us
    return Split(
        compute_us=round(busy[Cause.COMPUTE, None], 3),
        communication_us=round(sum(time(gpu.communication) for gpu in gpus), 3),
        exposed_communication_us=round(busy[Cause.COMMUNICATION, None], 3),
        exposed_copy_us=round(sum(busy[cause, None] for cause in COPIES), 3),
        idle=listed(idle, idle_places),
        parts=listed({label: busy.get(label, 0) + idle.get(label, 0) for label in busy | idle}, all_places),
    )


def _part(label: Label, us: float, places: Mapping[Source | None, float]) -> Part:
    if not (main := main_source(places)):
        return Part(label[0], round(us, 3), label[1])
    source, share = main
    return Part(label[0], round(us, 3), label[1], source.function, share, source.library)


def main_source(times: Mapping[Source | None, float]) -> tuple[Source, float] | None:
    """The user's function with most time, and its share. A library is named if it has most of that."""
    functions: dict[str, float] = defaultdict(float)
    for source, us in times.items():
        if source and us > 0:
            functions[source.function] += us
    if not functions:
        return None
    function = max(functions, key=functions.__getitem__)
    inside = max((each for each in times if each and each.function == function), key=times.__getitem__)
    library = inside.library if times[inside] > functions[function] / 2 else None
    return Source(function, library), round(functions[function] / sum(times.values()), 3)


def launches_in_doubt(gpus: Sequence[Gpu], window: Cover, steps: int) -> float:
    """How much of a step's time for launches the recording of stacks may have caused.

    A function's launches are beyond doubt only as far as the GPU would still wait for a faster host.
    """
    gaps: dict[str | None, float] = defaultdict(float)
    work: dict[str | None, float] = defaultdict(float)
    for gpu in gpus:
        idle = {key: cover for key, cover in gpu.idle.items() if key[0][0] is Cause.LAUNCHES}
        for totals, covers in ((gaps, idle.items()), (work, gpu.launched.items())):
            for (_, source), cover in covers:
                totals[source.function if source else None] += sum(cover.length(*each) for each in window)
    doubt = sum(min(us, (us + work[name]) * (1 - 1 / _TRACER_SLOWDOWN)) for name, us in gaps.items())
    return doubt / steps / len(gpus)


class Largest(Part, frozen=True, kw_only=True):
    """The largest part of a step besides compute, and the most that removing it could gain."""

    share: float
    speedup: float | None
    """None when nothing else is left of the step."""
    untraced: bool
    """Whether the figures are corrected by the step's time without a profiler."""
    launches_in_doubt_us: float = 0
    """How much of the time for launches the recording of stacks may have caused."""

    @property
    def certain_share(self) -> float:
        in_doubt = self.launches_in_doubt_us if self.cause is Cause.LAUNCHES else 0
        return self.share * (1 - in_doubt / self.us)


def largest(step: Split, untraced_us: float | None = None, in_doubt_us: float = 0) -> Largest | None:
    """``in_doubt_us`` of the time for launches may be the profiler's doing, and is not ranked.

    With the step's time without a profiler, idle time is first cut so that the parts add up to that.
    """
    parts = {(part.cause, part.name): part for part in step.parts or ()}
    times = defaultdict(float, {label: part.us for label, part in parts.items()})
    launches: Label = (Cause.LAUNCHES, None)
    if untraced_us and step.idle:
        idle = defaultdict(float, {(part.cause, part.name): part.us for part in step.idle})
        cut = min(in_doubt_us, max(sum(times.values()) - untraced_us, 0))
        times[launches], idle[launches], in_doubt_us = times[launches] - cut, idle[launches] - cut, 0
        scale = max(untraced_us - (sum(times.values()) - sum(idle.values())), 0) / (sum(idle.values()) or 1)
        for label, us in idle.items():
            times[label] += us * (scale - 1)
    wall_us = sum(times.values())
    rest = [
        label for label in parts if label[0] not in (Cause.COMPUTE, Cause.PROFILER) and times[label] > 1e-3
    ]
    if not rest:
        return None
    sure = {label: times[label] - in_doubt_us * (label == launches) for label in rest}
    label = max(rest, key=(sure if max(sure.values()) >= WORTH_REMOVING * wall_us else times).__getitem__)
    us = times[label]
    return Largest(
        **asdict(replace(parts[label], us=round(us, 3))),
        share=us / wall_us,
        speedup=wall_us / (wall_us - us) if us < wall_us else None,
        untraced=bool(untraced_us),
        launches_in_doubt_us=round(in_doubt_us, 3),
    )
