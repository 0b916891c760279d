"""One run in figures: where its wall time goes, time by kernel and by region, and the work counts."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import inf
from operator import attrgetter
from typing import Any

from msgspec import Struct, field
from msgspec.structs import asdict

from gpulore.bench.analysis.traces.code_tables import (
    GraphRow,
    KernelRow,
    OperatorRow,
    SourceRow,
    by_graph,
    by_operator,
    by_source,
    kernel_rows,
    sum_us,
)
from gpulore.bench.analysis.traces.events import Activity, Span, call_kind
from gpulore.bench.analysis.traces.impossible import Flaw
from gpulore.bench.analysis.traces.parts import Largest, Split, gpus_of, largest, launches_in_doubt, split
from gpulore.bench.analysis.traces.read import Trace, without_cycle_collection

NO_REGION = "(no region)"
Number = int | float
"""Unlike ``float``, it reads a saved whole number back as a whole number."""
_COUNT = attrgetter("count")
_NEEDS_A_TIMELINE = ("wall_us", "gpu_busy_us", "kernel_union_us")


class Totals(Split, frozen=True, kw_only=True):
    """Times and counts for a whole trace, or for its average step. None where the trace does not say."""

    wall_us: float | None
    gpu_busy_us: float | None
    kernels: Number
    kernel_sum_us: float
    kernel_union_us: float | None
    launches: Number | None
    graph_launches: Number | None
    synchronisations: Number | None
    memsets: Number
    copies: Number
    copy_bytes: Number | None
    copy_bytes_to_device: Number | None
    copy_bytes_to_host: Number | None
    copy_bytes_between_devices: Number | None


class RegionRow(Struct, frozen=True):
    name: str
    kernels: int
    kernel_sum_us: float
    gpu_busy_us: float


class CopyRow(Struct, frozen=True):
    """The copies of one direction and kind of memory."""

    name: str
    count: int
    sum_us: float
    bytes: int | None
    bytes_per_second: float | None


class GpuRow(Split, frozen=True, kw_only=True):
    """The average step of one GPU."""

    gpu: str


class _NamedTotals(Totals, frozen=True):
    """A class of their own puts these fields first in the JSON: msgspec writes keyword-only ones last."""

    path: str
    profiler: str
    gpus: list[str]


class RunSummary(_NamedTotals, frozen=True, kw_only=True):
    """The totals and tables of a whole trace. ``per_step``, ``largest`` and ``by_gpu`` are of its steps."""

    rank: int | None = None
    steps: int | None
    steps_left_out: int = 0
    """How many of the steps have lost work, and so are not in ``per_step``."""
    per_step: Totals
    largest: Largest | None = None
    set_aside: dict[Flaw, int] = field(default_factory=dict)
    launches_without_work: int = 0
    damaged_events: int = 0
    by_gpu: list[GpuRow] = field(default_factory=list)
    by_region: list[RegionRow]
    by_kernel: list[KernelRow]
    by_copy: list[CopyRow] = field(default_factory=list)
    by_operator: list[OperatorRow] = field(default_factory=list)
    by_source: list[SourceRow] = field(default_factory=list)
    by_graph: list[GraphRow] = field(default_factory=list)

    @property
    def lost_work(self) -> bool:
        return bool(self.set_aside or self.launches_without_work or self.steps_left_out)

    def __post_init__(self) -> None:
        if any(time is not None and time <= 0 for time in (self.wall_us, self.gpu_busy_us)):
            raise ValueError("a run must take some time")


@without_cycle_collection()
def summarise(trace: Trace, untraced_us: float | None = None) -> RunSummary:
    """``untraced_us`` is the time of a step without a profiler, if the user knows it."""
    events, work, steps = trace.events, trace.whole.work, trace.steps or 1
    whole, kernels = _work_totals(work)
    stepped = dict(whole) if len(trace.stepped.work) == len(work) else _work_totals(trace.stepped.work)[0]
    gpus, in_steps = [] if events.sums_only else gpus_of(trace), trace.stepped.cover()
    for totals, window in ((whole, trace.whole), (stepped, trace.stepped)):
        totals.update(_call_totals(window.calls), wall_us=round(window.cover().length(), 3))
        if events.sums_only:
            totals.update(dict.fromkeys(_NEEDS_A_TIMELINE))
    doubtful = bool(trace.stepped.doubtful)
    step = split(gpus, in_steps, steps, doubtful=doubtful) if gpus else Split()
    in_doubt_us = launches_in_doubt(gpus, in_steps, steps) if events.frames else 0
    per_step: dict[str, Any] = {
        key: value if value is None else value / steps for key, value in stepped.items()
    }
    return RunSummary(
        path=str(trace.path),
        profiler=events.profiler,
        gpus=events.gpus,
        **whole,
        **asdict(split(gpus, trace.whole.cover(), doubtful=bool(trace.whole.doubtful)) if gpus else Split()),
        rank=events.rank,
        steps=trace.steps and trace.steps + trace.spoilt_steps,
        steps_left_out=trace.spoilt_steps,
        per_step=Totals(**per_step, **asdict(step)),
        largest=None if doubtful else largest(step, untraced_us, in_doubt_us),
        set_aside=dict(Counter(flaw for flaw, _ in trace.flawed)),
        launches_without_work=len(trace.missing.dropped) + len(trace.missing.after_the_end),
        damaged_events=events.mended + events.skipped,
        by_gpu=[
            GpuRow(gpu=str(gpu.device), **asdict(split([gpu], in_steps, steps, doubtful=doubtful)))
            for gpu in gpus
            if len(gpus) > 1
        ],
        by_region=[] if events.sums_only else by_region(work),
        by_kernel=kernels,
        by_copy=_by_copy(work),
        by_operator=by_operator(trace),
        by_source=by_source(trace, gpus),
        by_graph=by_graph(trace),
    )


def busy_us(work: Iterable[Activity]) -> float:
    """The time in which at least one of the activities runs. They come in order of their start."""
    total, reached = 0.0, -inf  # a ``Cover`` would take three times as long, to keep what is not needed
    for item in work:
        if (end := item.end) > reached:
            total += end - (item.start if item.start > reached else reached)
            reached = end
    return round(total, 3)


def by_kernel(work: Iterable[Activity]) -> list[KernelRow]:
    """A row for each kernel name, the longest first."""
    return kernel_rows([item for item in work if item.kind == "kernel"])


def by_region(work: Iterable[Activity]) -> list[RegionRow]:
    """A row for each region, the longest first. It includes the regions inside it, so rows do not add up."""
    groups = defaultdict(list)
    for item in work:
        for name in item.regions or (NO_REGION,):
            groups[name].append(item)
    rows = []
    for name, group in groups.items():
        kernels = [item for item in group if item.kind == "kernel"]
        rows.append(RegionRow(name, len(kernels), sum_us(kernels), busy_us(group)))
    return sorted(rows, key=lambda row: (-row.gpu_busy_us, row.name))


def _by_copy(work: Iterable[Activity]) -> list[CopyRow]:
    groups = defaultdict(list)
    for item in work:
        if item.kind == "copy":
            groups[item.name].append(item)
    rows = []
    for name, group in groups.items():
        size, time = _bytes(group), sum_us(group)
        rows.append(CopyRow(name, _count(group), time, size, size / time * 1e6 if size and time else None))
    return sorted(rows, key=lambda row: (-row.sum_us, row.name))


def _call_totals(calls: Sequence[Span]) -> dict[str, int | None]:
    """None for each count if the profiler recorded no calls."""
    kinds: Counter[str | None] = Counter()
    for name, number in Counter([call.name for call in calls]).items():
        kinds[call_kind(name)] += number
    keys = {"launches": "launch", "graph_launches": "graph_launch", "synchronisations": "synchronisation"}
    return {key: kinds[kind] if calls else None for key, kind in keys.items()}


def _work_totals(work: Sequence[Activity]) -> tuple[dict[str, Any], list[KernelRow]]:
    kernels = [item for item in work if item.kind == "kernel"]
    others = [item for item in work if item.kind != "kernel"]
    copies = [item for item in others if item.kind == "copy"]
    busy, rows = busy_us(work), kernel_rows(kernels)
    return {
        "gpu_busy_us": busy,
        "kernels": sum(row.count for row in rows),
        "kernel_sum_us": round(sum((row.sum_us for row in rows), 0.0), 3),
        "kernel_union_us": busy_us(kernels) if others else busy,
        "memsets": _count(item for item in others if item.kind == "memset"),
        "copies": _count(copies),
        "copy_bytes": _bytes(copies),
        "copy_bytes_to_device": _bytes(copies, "HtoD|HostToDevice"),
        "copy_bytes_to_host": _bytes(copies, "DtoH|DeviceToHost"),
        "copy_bytes_between_devices": _bytes(copies, "DtoD|PtoP|DeviceToDevice"),
    }, rows


def _count(work: Iterable[Activity]) -> int:
    return sum(map(_COUNT, work))


def _bytes(copies: Sequence[Activity], direction: str = "") -> int | None:
    """The total size of the copies whose names match ``direction``. None if any of them has no size."""
    sizes = [item.size for item in copies if re.search(direction, item.name)]
    return None if None in sizes else sum(filter(None, sizes))
