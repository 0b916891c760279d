"""GPU time by the code that launched it: by operator and shape, by the user's function, and by CUDA graph."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import chain, dropwhile
from typing import Annotated, Literal

from msgspec import Meta, Struct

from gpulore.bench.analysis.operators import ITEM_BYTES, Cost, Operand, operator_cost
from gpulore.bench.analysis.peaks import Peaks, peaks_of
from gpulore.bench.analysis.traces.events import Activity, Operator, Source, calls_of
from gpulore.bench.analysis.traces.operator_log import arguments
from gpulore.bench.analysis.traces.parts import Gpu, main_source
from gpulore.bench.analysis.traces.read import Trace

NO_OPERATOR, IN_GRAPHS = "(no operator)", "(CUDA graphs)"
_PRODUCTS = ("aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm", "aten::_addmm_activation")
_TF32_KERNEL = re.compile(r"[tx]f32|tensorop|nvjet", re.I)
_HOST_COPY = re.compile(r"Memcpy (HtoD|DtoH|PtoP)|Copy\w*Host")
_FLOAT32_RIDGE = 20
"""The FLOPs a byte above which float32 work counts as compute-bound on a card of unknown peaks: an H100's."""
_LATENCY_BOUND = 0.1
"""Below this share of the peak, an operator is too small for faster arithmetic to help."""
_ALIGNMENT_BYTES = 16
_FAST_ENOUGH = 0.5
"""A product that reaches this share of its limit has little to gain from padding."""


class Advice(StrEnum):
    MIXED_PRECISION = "mixed_precision"
    PADDING = "padding"


class KernelRow(Struct, frozen=True):
    name: str
    count: Annotated[int, Meta(gt=0)]
    sum_us: float


class OperatorRow(Struct, frozen=True, kw_only=True):
    """The calls of one operator on tensors of the same shapes and types. None where the trace cannot tell."""

    name: str
    shapes: list[list[int]] | None = None
    dtypes: list[str] | None = None
    count: int
    sum_us: float
    kernels: list[str] = []
    flops_per_second: float | None = None
    bytes_per_second: float | None = None
    share_of_limit: float | None = None
    limit: Literal["compute", "memory"] | None = None
    advice: Advice | None = None
    source: str | None = None
    source_share: float | None = None
    library: str | None = None


class SourceRow(Struct, frozen=True):
    """What one of the user's functions does in an average step, without its other functions that it calls."""

    source: str
    gpu_us: float
    idle_us: float
    kernels: float
    synchronisations: float


class GraphRow(Struct, frozen=True):
    """The replays of CUDA graphs that run the same kernels."""

    name: str
    launches: int
    sum_us: float
    source: str | None
    by_kernel: list[KernelRow]


def sum_us(work: Iterable[Activity]) -> float:
    return round(sum([item.end - item.start for item in work], 0.0), 3)


def kernel_rows(work: Iterable[Activity]) -> list[KernelRow]:
    """A row for each name, the longest first."""
    totals: dict[str, list[float]] = defaultdict(lambda: [0, 0.0])
    for item in work:
        total = totals[item.name]
        total[0] += item.count
        total[1] += item.end - item.start
    rows = [KernelRow(name, int(count), round(us, 3)) for name, (count, us) in totals.items()]
    return sorted(rows, key=lambda row: (-row.sum_us, row.name))


def by_graph(trace: Trace) -> list[GraphRow]:
    """Few traces number their graphs, so a graph is known by the kernels that one launch runs."""
    replays: dict[int, list[Activity]] = {
        id(call): [] for call in calls_of(trace.whole.calls, "graph_launch")
    }
    for item in trace.whole.work if replays else ():
        replays.get(id(item.launch), []).append(item)
    graphs: dict[Hashable, list[list[Activity]]] = defaultdict(list)
    for replay in filter(None, replays.values()):
        graphs[frozenset(Counter(item.name for item in replay).items())].append(replay)
    works = [(len(each), [item for replay in each for item in replay]) for each in graphs.values()]
    rows = []
    for number, (launches, work) in enumerate(sorted(works, key=lambda each: -sum_us(each[1])), 1):
        main = _main_source(work)
        rows.append(
            GraphRow(f"graph {number}", launches, sum_us(work), main and main[0].function, kernel_rows(work))
        )
    return rows


def by_source(trace: Trace, gpus: Sequence[Gpu]) -> list[SourceRow]:
    if not trace.events.frames:
        return []
    window, steps = trace.stepped.cover(), trace.steps or 1
    totals: dict[str, list[float]] = defaultdict(lambda: [0.0] * 4)
    for item in trace.stepped.work:
        if item.source:
            totals[item.source.function][0] += (item.end - item.start) / len(gpus)
            totals[item.source.function][2] += item.kind == "kernel"
    for gpu in () if trace.stepped.doubtful else gpus:
        for (_, source), cover in gpu.idle.items():
            if source and (us := sum(cover.length(*period) for period in window)):
                totals[source.function][1] += us / len(gpus)
    for call in calls_of(trace.stepped.calls, "synchronisation"):
        if source := trace.stacks.at(call):
            totals[source.function][3] += 1
    rows = [SourceRow(name, *(round(total / steps, 3) for total in each)) for name, each in totals.items()]
    return sorted(rows, key=lambda row: (-row.gpu_us - row.idle_us, row.source))


def by_operator(trace: Trace) -> list[OperatorRow]:
    """A kernel counts for the innermost operator that launched it, so no time is counted twice.

    What the host had queued before the recording began is left out: it would shrink every operator's share.
    """
    calls: dict[Operator | None, list[Activity]] = defaultdict(list)
    for item in dropwhile(lambda item: not (item.launch or item.unnumbered), trace.whole.work):
        calls[item.operator].append(item)
    unowned = calls.pop(None, [])
    if not calls:
        return []
    replays, in_graphs, in_none = (
        set(map(id, calls_of(trace.whole.calls, "graph_launch"))),
        Operator(IN_GRAPHS),
        Operator(NO_OPERATOR),
    )
    for item in unowned:
        calls[in_graphs if id(item.launch) in replays else in_none].append(item)
    groups: dict[tuple[str, Hashable], list[tuple[list[object], list[Activity]]]] = defaultdict(list)
    for operator, work in calls.items():
        if operator:
            args = arguments(operator.inputs)
            groups[operator.name, tuple(tensor[:2] for tensor in _tensors(args))].append((args, work))
    gpus = trace.events.gpus
    peaks = peaks_of(gpus[0]) if len(gpus) == 1 else None
    rows = [
        _operator_row(name, variants, peaks, has_stacks=bool(trace.events.frames))
        for (name, _), variants in groups.items()
    ]
    return sorted(rows, key=lambda row: (-row.sum_us, row.name))


def _operator_row(
    name: str,
    variants: Sequence[tuple[list[object], list[Activity]]],
    peaks: Peaks | None,
    *,
    has_stacks: bool,
) -> OperatorRow:
    """``variants`` are the calls with each set of arguments. They differ in strides or scalars."""
    work = list(chain.from_iterable(each for _, each in variants))
    counts = [len({item.operator_call for item in each}) for _, each in variants]
    tensors, us, kernels = _tensors(variants[0][0]), sum_us(work), sorted({item.name for item in work})
    leaves_the_gpu = any(map(_HOST_COPY.match, kernels))
    costs = [Cost() if leaves_the_gpu else operator_cost(name, args) for args, _ in variants]

    def rate(amounts: Sequence[int | None]) -> float | None:
        total = sum((amount or 0) * count for amount, count in zip(amounts, counts, strict=True))
        return total / us * 1e6 if all(amounts) and us else None

    flops, moved = rate([cost.flops for cost in costs]), rate([cost.bytes for cost in costs])
    dtype = costs[0].dtype or ""
    precision = (
        "tf32" if dtype == "float32" and any(map(_TF32_KERNEL.search, kernels)) else dtype.split("_")[0]
    )
    share, limit = _share_of_limit(flops, moved, precision, peaks)
    advice = None
    if flops and moved and dtype == "float32":
        if limit == "compute" and (share or 0) > _LATENCY_BOUND if limit else flops / moved > _FLOAT32_RIDGE:
            advice = Advice.MIXED_PRECISION
    elif name in _PRODUCTS and flops and (share or 0) < _FAST_ENOUGH and any(_misaligned(tensors)):
        advice = Advice.PADDING
    source, source_share = (_main_source(work) if has_stacks else None) or (None, None)
    return OperatorRow(
        name=name,
        shapes=[list(tensor.shape) for tensor in tensors] or None,
        dtypes=[tensor.dtype for tensor in tensors] or None,
        count=len(work) if name in (NO_OPERATOR, IN_GRAPHS) else sum(counts),
        sum_us=us,
        kernels=kernels,
        flops_per_second=flops,
        bytes_per_second=moved,
        share_of_limit=share if share and share <= 1 else None,
        limit=limit,
        advice=advice,
        source=source and source.function,
        source_share=source_share,
        library=source and source.library,
    )


def _share_of_limit(
    flops: float | None, moved: float | None, precision: str, peaks: Peaks | None
) -> tuple[float | None, Literal["compute", "memory"] | None]:
    """The rate as a share of the peak that it comes closer to. Data in the cache takes it above 1."""
    if not (peaks and moved) or (flops and precision not in peaks.flops_per_second):
        return None, None
    memory, compute = (
        moved / peaks.bytes_per_second,
        flops / peaks.flops_per_second[precision] if flops else 0,
    )
    return (round(compute, 4), "compute") if compute > memory else (round(memory, 4), "memory")


def _misaligned(tensors: Sequence[Operand]) -> Iterator[bool]:
    """Whether the rows of a product's factors, and of its result, start off the tensor cores' alignment."""
    *_, a, b = tensors
    if ITEM_BYTES[a.dtype] <= 2 and min(*a.shape[-2:], b.shape[-1]) > 1:
        rows = [max(each.strides[-2:]) if each.strides else each.shape[-1] for each in (a, b)]
        yield from (length * ITEM_BYTES[a.dtype] % _ALIGNMENT_BYTES != 0 for length in (*rows, b.shape[-1]))


def _tensors(args: Sequence[object]) -> list[Operand]:
    return [each for each in args if isinstance(each, Operand)]


def _main_source(work: Sequence[Activity]) -> tuple[Source, float] | None:
    times: dict[Source | None, float] = defaultdict(float)
    for item in work:
        times[item.source] += item.end - item.start
    return main_source(times)
