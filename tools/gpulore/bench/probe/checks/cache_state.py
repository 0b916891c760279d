"""A matrix-vector product with a warm cache and after two kinds of flush, at sizes around the L2's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

from gpulore.bench.analysis.statistics import Estimate, estimate_speedup
from gpulore.bench.probe.check import BaseSamples, Check, Judgement, NonEmpty, Times
from gpulore.bench.probe.verdict import all_of, any_of, by_ratio
from gpulore.bench.probe.workloads import cache_bytes, matvec, weights
from gpulore.support.guide import GuideClaim
from gpulore.support.report import Axis, Chart, Plot, Series
from gpulore.support.units import number

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig

LEAST_COST = 0.05
_SHARES_OF_L2 = (1 / 16, 1 / 4, 1 / 2, 1, 2, 4, 16)
_MIB = 2**20
Cache = Literal["warm", "read", "written"]
_FLUSHED: dict[Cache, str] = {"written": "flushed by writing", "read": "flushed by reading"}


class Samples(BaseSamples, frozen=True, kw_only=True):
    l2_bytes: int
    bytes: NonEmpty[int]
    times_us: Mapping[Cache, NonEmpty[Times]]
    """For each state of the cache, the times at each size in ``bytes``."""


def measure(rig: Rig) -> Samples:
    flushes = {"read": rig.flush("reading"), "written": rig.flush("writing")}
    sizes = [share * cache_bytes(rig) for share in _SHARES_OF_L2]
    matrices = [weights(rig, size) for size in sizes if size <= rig.device.memory_bytes / 8]
    times: dict[Cache, list[list[float]]] = {"warm": [], "read": [], "written": []}
    for matrix in matrices:
        call = matvec(rig, matrix)
        rig.warm(call)
        treatments = {"warm": call, **flushes}
        for state in times:
            times[state].append([])
        for _ in range(3):
            for state in rig.coin.sample(list(times), len(times)):
                times[state][-1] += rig.traced([call] * 5, before=treatments[state])
    return Samples(l2_bytes=cache_bytes(rig), bytes=[matrix.nbytes for matrix in matrices], times_us=times)


def _ratios(samples: Samples, slow: Cache, fast: Cache) -> dict[int, Estimate]:
    times = samples.times_us
    rows = zip(samples.bytes, times[slow], times[fast], strict=True)
    return {size: estimate_speedup(slower, faster) for size, slower, faster in rows}


def _over_warm(samples: Samples, state: Cache) -> dict[int, float]:
    """The time after a flush over the time with a warm cache, by size. The plot shows the same."""
    return {size: ratio.speedup for size, ratio in _ratios(samples, state, "warm").items()}


def judge(samples: Samples) -> Judgement:
    verdicts, peaks = [], []
    for ratios in (_ratios(samples, "read", "warm"), _ratios(samples, "written", "read")):
        verdicts.append(any_of(*(by_ratio(ratio, LEAST_COST) for ratio in ratios.values())))
        peaks.append(max((ratio.speedup, size) for size, ratio in ratios.items()))
    (cold, cold_at), (dirty, dirty_at) = peaks
    worst, worst_at, state = max(
        (ratio, size, state) for state in _FLUSHED for size, ratio in _over_warm(samples, state).items()
    )
    summary = (
        f"A cold cache takes up to {number(worst)}× the time of a warm one "
        f"({_FLUSHED[state]}, at {worst_at / _MIB:.3g} MiB). "
        f"Flushed by reading, it takes up to {number(cold)}× (at {cold_at / _MIB:.3g} MiB). "
        f"A flush by writing takes up to {number(dirty)}× the time of a flush by reading "
        f"(at {dirty_at / _MIB:.3g} MiB)."
    )
    figures = {
        "worst_ratio": worst,
        "worst_at_bytes": worst_at,
        "cold_ratio": cold,
        "cold_at_bytes": cold_at,
        "written_ratio": dirty,
        "written_at_bytes": dirty_at,
    }
    return Judgement(all_of(*verdicts), summary, figures)


def charts(samples: Samples) -> list[Chart]:
    series = []
    for state, name in _FLUSHED.items():
        points = [(size / _MIB, ratio) for size, ratio in _over_warm(samples, state).items()]
        series.append(Series(name, points, "line+dots"))
    x, y = Axis("working set (MiB)", log=True), Axis("time ÷ time with a warm cache")
    l2 = [("L2", samples.l2_bytes / _MIB)]
    return [Plot("What the cache's state costs a matrix-vector product", x, y, series, l2, [("warm", 1)])]


CHECK = Check(
    question="What do a warm cache, a flush by writing and a flush by reading do, around the L2's size?",
    claim="At some working set a cold cache costs 5% or more over a warm one, and at some a flush by "
    "writing costs 5% or more over a flush by reading.",
    advice="Choose the cache state that production has, and record it. To flush, read a buffer: writing "
    "one leaves dirty lines for the timed kernel to write back.",
    basis=GuideClaim.FLUSH_KIND,
    samples_type=Samples,
    measure=measure,
    judge=judge,
    charts=charts,
    judge_version=2,
)
