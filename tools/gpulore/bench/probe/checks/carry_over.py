"""Two real gains, one from drawing less power and one from doing less work, in blocks of several lengths."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

from gpulore.bench.analysis.statistics import Estimate, estimate_speedup
from gpulore.bench.probe.check import BaseSamples, Check, Judgement, NonEmpty, PairedTimes
from gpulore.bench.probe.verdict import INCONCLUSIVE, REPRODUCED, by_ratio, by_size
from gpulore.bench.probe.workloads import matmul, matmul_side
from gpulore.support.guide import GuideClaim
from gpulore.support.report import Axis, Chart, Plot, Series
from gpulore.support.units import percent

if TYPE_CHECKING:
    from gpulore.bench.measure.tracing import Call
    from gpulore.bench.probe.rig import Rig

LEAST_GAIN = 0.02
LEAST_HIDDEN = 0.5
Gain = Literal["less_power", "less_work"]
_GAINS: dict[Gain, str] = {
    "less_power": "less power (zeros)",
    "less_work": "less work (an eighth fewer rows)",
}


class Samples(BaseSamples, frozen=True, kw_only=True):
    calls_a_block: NonEmpty[int]
    pairs_us: Mapping[Gain, NonEmpty[PairedTimes]]
    """For each gain, the baseline's and the candidate's times at each length of block."""


def measure(rig: Rig) -> Samples:
    side = matmul_side(rig)
    baseline = matmul(rig, side)
    candidates: dict[Gain, Call] = {
        "less_power": matmul(rig, side, zeros=True),
        "less_work": matmul(rig, side, rows=side * 7 // 8),
    }
    longest = rig.calls_in(baseline, rig.effort(300, 130))
    lengths = sorted({1, *rig.effort([max(1, longest // 12)], []), longest})
    pairs = {}
    for gain, candidate in candidates.items():
        rig.warm(candidate)
        rig.host([rig.repeated(baseline, longest)])
        pairs[gain] = [
            rig.pairs(
                rig.back_to_back,
                rig.repeated(baseline, calls),
                rig.repeated(candidate, calls),
                30 if calls == 1 else 8,
            )
            # Less work is the control and is judged only call by call, so a quick run skips its blocks.
            for calls in (lengths[:1] if rig.quick and gain == "less_work" else lengths)
        ]
    return Samples(calls_a_block=lengths, pairs_us=pairs)


def _ratios(samples: Samples, gain: Gain) -> list[Estimate]:
    return [estimate_speedup(*pairs) for pairs in samples.pairs_us[gain]]


def judge(samples: Samples) -> Judgement:
    power, work = _ratios(samples, "less_power"), _ratios(samples, "less_work")
    interleaved, sustained, control = power[0].speedup - 1, power[-1].speedup - 1, work[0].speedup - 1
    verdict = by_ratio(power[-1], LEAST_GAIN)
    if verdict == REPRODUCED:
        verdict = by_size(1 - interleaved / sustained, LEAST_HIDDEN)
    if by_ratio(work[0], LEAST_GAIN) != REPRODUCED:
        verdict = INCONCLUSIVE  # the control failed: these pairs miss even a gain from less work
    summary = (
        f"A gain from drawing less power reads {percent(sustained)} in sustained blocks and "
        f"{percent(interleaved)} call by call. A gain from doing less work reads {percent(control)} "
        "call by call."
    )
    figures = {"sustained_gain": sustained, "interleaved_gain": interleaved, "interleaved_work_gain": control}
    return Judgement(verdict, summary, figures)


def charts(samples: Samples) -> list[Chart]:
    series = []
    for gain, name in _GAINS.items():
        gains = [100 * (ratio.speedup - 1) for ratio in _ratios(samples, gain)]
        series.append(Series(name, list(zip(samples.calls_a_block, gains, strict=False)), "line+dots"))
    x, y = Axis("calls before switching sides", log=True), Axis("measured speed-up (%)", zero=True)
    return [Plot("Which gains survive interleaving", x, y, series)]


CHECK = Check(
    question="Which gains does interleaving hide?",
    claim="Interleaving call by call hides half or more of a sustained gain of at least 2% that comes from "
    "drawing less power, and keeps a gain that comes from doing less work.",
    advice="Under a power cap, also time in sustained blocks and report both figures, as `gpulore compare` "
    "does.",
    basis=GuideClaim.CARRY_OVER,
    samples_type=Samples,
    measure=measure,
    judge=judge,
    charts=charts,
)
