"""A matrix product timed against itself in two orders, with as many samples and the same test for each."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

from gpulore.bench.analysis.statistics import SpeedVerdict, estimate_speedup
from gpulore.bench.probe.check import BaseSamples, Check, Judgement, NonEmpty, PairedTimes
from gpulore.bench.probe.verdict import INCONCLUSIVE, REPRODUCED, by_size
from gpulore.bench.probe.workloads import matmul, matmul_side
from gpulore.support.guide import GuideClaim
from gpulore.support.report import Axis, Chart, Plot, Series
from gpulore.support.units import percent

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig

LEAST_FALSE_WINS = 0.25
MOST_PAIRED_FALSE_WINS = 0.2
_SAMPLE_MS = 3
Order = Literal["sequential", "paired"]
_ARMS: dict[Order, str] = {"sequential": "one run after the other", "paired": "pairs in coin-flip order"}


class Samples(BaseSamples, frozen=True, kw_only=True):
    trials_us: Mapping[Order, NonEmpty[PairedTimes]]


def measure(rig: Rig) -> Samples:
    call = matmul(rig, matmul_side(rig))
    sample = rig.repeated(call, rig.calls_in(call, _SAMPLE_MS))
    count = rig.effort(24, 16)

    def sequential() -> PairedTimes:
        times = rig.back_to_back([sample] * (2 * count))
        return times[:count], times[count:]

    def paired() -> PairedTimes:
        return rig.pairs(rig.back_to_back, sample, sample, count)

    arms = {"sequential": sequential, "paired": paired}
    trials: dict[Order, list[PairedTimes]] = {arm: [] for arm in _ARMS}
    for _ in range(rig.effort(20, 10)):
        # Rest for a random time, as a GPU does while a benchmark script sets things up.
        pause = rig.coin.uniform(0, 0.1)
        for arm in rig.coin.sample(list(_ARMS), len(_ARMS)):
            rig.rest(pause)
            trials[arm].append(arms[arm]())
    return Samples(trials_us=trials)


def judge(samples: Samples) -> Judgement:
    figures: dict[str, float] = {"trials": len(samples.trials_us["paired"])}
    shares, parts = {}, []
    for arm, name in _ARMS.items():
        ratios = [estimate_speedup(*trial) for trial in samples.trials_us[arm]]
        wins = sum(ratio.outcome(margin=0) in (SpeedVerdict.FASTER, SpeedVerdict.SLOWER) for ratio in ratios)
        worst = max(abs(ratio.speedup - 1) for ratio in ratios)
        shares[arm] = wins / len(ratios)
        figures |= {f"{arm}_false_wins": wins, f"{arm}_worst_error": worst}
        parts.append(f"{wins} of {len(ratios)} trials timed as {name} (by up to {percent(worst)})")
    verdict = by_size(shares["sequential"], LEAST_FALSE_WINS)
    if verdict == REPRODUCED and shares["paired"] > MOST_PAIRED_FALSE_WINS:
        verdict = INCONCLUSIVE  # the remedy failed too, so order is not shown to be the cause
    return Judgement(verdict, f"A matmul differs from itself in {parts[0]}, and in {parts[1]}.", figures)


def charts(samples: Samples) -> list[Chart]:
    series = []
    for arm, name in _ARMS.items():
        errors = [100 * (estimate_speedup(*trial).speedup - 1) for trial in samples.trials_us[arm]]
        series.append(Series(name, list(enumerate(errors, 1)), "dots"))
    x, y = Axis("trial"), Axis("measured speed-up (%); the truth is 0", zero=True)
    return [Plot("A matmul timed against itself", x, y, series)]


CHECK = Check(
    question="How often does a function beat itself, run after run and in coin-flip pairs?",
    claim="Timed one run after the other, a function differs significantly from itself in a quarter or "
    "more of trials; in coin-flip pairs, in a fifth at most.",
    advice="Time baseline and candidate in pairs, in random order, as `gpulore compare` does.",
    basis=GuideClaim.RUN_ORDER,
    samples_type=Samples,
    measure=measure,
    judge=judge,
    charts=charts,
    on_cpu=True,
)
