"""A step of three regions. The candidate halves a large one and a tiny one, and leaves the third alone.

Two stories explain the step's gain. The true one credits the large region. The false one credits the tiny
region, which is twice as fast too, but far too small to matter.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from statistics import median
from typing import TYPE_CHECKING, Literal

from gpulore.bench.analysis.amdahl import Amdahl, AmdahlVerdict, Times, amdahl
from gpulore.bench.analysis.statistics import estimate_speedup
from gpulore.bench.probe.check import BaseSamples, Check, Judgement, PairedTimes
from gpulore.bench.probe.verdict import INCONCLUSIVE, NOT_REPRODUCED, REPRODUCED
from gpulore.bench.probe.workloads import beyond_cache, weights
from gpulore.support.guide import GuideClaim
from gpulore.support.report import Bars, Chart
from gpulore.support.units import number

if TYPE_CHECKING:
    from gpulore.bench.measure.tracing import Call
    from gpulore.bench.probe.rig import Rig

Part = Literal["large", "tiny", "untouched", "whole"]


class Samples(BaseSamples, frozen=True, kw_only=True):
    pairs_us: Mapping[Part, PairedTimes]


def measure(rig: Rig) -> Samples:
    size = beyond_cache(rig)
    large, tiny, other = (weights(rig, share * size) for share in (1, 1 / 16, 1))
    untouched = rig.repeated(other.abs_, 3)
    regions: dict[Part, tuple[Call, Call]] = {
        "large": (rig.repeated(large.neg_, 4), rig.repeated(large.neg_, 2)),
        "tiny": (rig.repeated(tiny.neg_, 2), tiny.neg_),
        "untouched": (untouched, untouched),
    }

    def step(side: int) -> None:
        for region in regions.values():
            region[side]()

    steps: tuple[Call, Call] = partial(step, 0), partial(step, 1)
    rig.warm(steps[0])
    region_timer = rig.traced if rig.device.is_gpu else rig.host
    pairs = {name: rig.pairs(region_timer, *sides, 20) for name, sides in regions.items()}
    return Samples(pairs_us={**pairs, "whole": rig.pairs(rig.host, *steps, 20)})


def _story(samples: Samples, region: Part) -> Amdahl:
    def times(name: Part) -> Times:
        before = median(samples.pairs_us[name][0])
        return Times(before, before / estimate_speedup(*samples.pairs_us[name]).speedup)

    return amdahl(times("whole"), times(region), [times("untouched")])


def judge(samples: Samples) -> Judgement:
    true, false = _story(samples, "large"), _story(samples, "tiny")
    verdict = INCONCLUSIVE
    if (true.verdict, false.verdict) == (AmdahlVerdict.EXPLAINED, AmdahlVerdict.UNEXPLAINED):
        verdict = REPRODUCED
    elif true.verdict is AmdahlVerdict.UNEXPLAINED or false.verdict is AmdahlVerdict.EXPLAINED:
        verdict = NOT_REPRODUCED
    predicted = [story.predicted_speedup for story in (true, false)]
    said = ["more than the whole" if speedup is None else f"{number(speedup)}×" for speedup in predicted]
    summary = (
        f"A step is {number(true.observed_speedup)}× as fast. The region with the planted gain predicts "
        f"{said[0]} ({true.verdict.replace('_', ' ')}); a false story predicts {said[1]} "
        f"({false.verdict.replace('_', ' ')})."
    )
    figures = {"speedup": true.observed_speedup, "predicted": predicted[0], "falsely_predicted": predicted[1]}
    return Judgement(verdict, summary, figures)


def charts(samples: Samples) -> list[Chart]:
    true, false = _story(samples, "large"), _story(samples, "tiny")
    labels = ["observed end to end", "predicted by the true story", "predicted by the false story"]
    gains = [true.observed_gain_us, true.predicted_gain_us, false.predicted_gain_us]
    return [Bars("Time saved a step, observed and predicted", "µs", labels, [("saved", gains)])]


CHECK = Check(
    question="Does a planted gain in one region predict the end-to-end gain, and is a false story caught?",
    claim="The gain in the right region predicts the end-to-end gain to within 20%, and the gain in a wrong "
    "one accounts for under a quarter of it.",
    advice="Before crediting a change, check that its region's saving matches the whole's: "
    "`gpulore explain BEFORE AFTER --claim REGION`.",
    basis=GuideClaim.AMDAHL,
    samples_type=Samples,
    measure=measure,
    judge=judge,
    charts=charts,
    on_cpu=True,
)
