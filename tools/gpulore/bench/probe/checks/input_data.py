"""The same matrix product on zeros and on normally distributed data, in sustained blocks."""

from __future__ import annotations

from statistics import median
from typing import TYPE_CHECKING

from gpulore.bench.analysis.statistics import estimate_speedup
from gpulore.bench.probe.check import BaseSamples, Check, Judgement, PairedTimes
from gpulore.bench.probe.verdict import by_ratio
from gpulore.bench.probe.workloads import matmul, matmul_side
from gpulore.support.guide import GuideClaim
from gpulore.support.report import Axis, Chart, Plot, Series
from gpulore.support.units import duration, number

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig

LEAST_GAIN = 0.02


class Samples(BaseSamples, frozen=True, kw_only=True):
    side: int | None = None
    calls_a_block: int | None = None
    pairs_us: PairedTimes
    """The time of one call on random data, and on zeros."""


def measure(rig: Rig) -> Samples:
    side = matmul_side(rig)
    random, zeros = matmul(rig, side), matmul(rig, side, zeros=True)
    calls = rig.calls_in(random, rig.effort(300, 130))
    rig.host([rig.repeated(random, calls)])
    blocks = rig.pairs(rig.back_to_back, rig.repeated(random, calls), rig.repeated(zeros, calls), 8)
    on_random, on_zeros = ([block / calls for block in times] for times in blocks)
    return Samples(side=side, calls_a_block=calls, pairs_us=(on_random, on_zeros))


def judge(samples: Samples) -> Judgement:
    ratio = estimate_speedup(*samples.pairs_us)
    random, zeros = map(median, samples.pairs_us)
    summary = (
        f"Under sustained load, a matmul takes {duration(zeros)} on zeros and {duration(random)} on random "
        f"data: zeros run {number(ratio.speedup)}× as fast."
    )
    figures = {"random_us": random, "zeros_us": zeros, "speedup": ratio.speedup}
    return Judgement(by_ratio(ratio, LEAST_GAIN), summary, figures)


def charts(samples: Samples) -> list[Chart]:
    series = [
        Series(name, list(enumerate(times, 1)), "line+dots")
        for name, times in zip(("random data", "zeros"), samples.pairs_us, strict=True)
    ]
    return [Plot("One matmul on two kinds of data", Axis("pair of blocks"), Axis("µs a call"), series)]


CHECK = Check(
    question="Do zeros run faster than realistic data?",
    claim="Under sustained load, a matmul is at least 2% faster on zeros than on random data.",
    advice="Benchmark on data like production's, and give both sides the same. Never time zeros or "
    "uninitialised memory.",
    basis=GuideClaim.ZEROS_FASTER,
    samples_type=Samples,
    measure=measure,
    judge=judge,
    charts=charts,
)
