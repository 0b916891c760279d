"""Copies of one weight matrix at different addresses. The control times a single copy just as often."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from statistics import median
from typing import TYPE_CHECKING, Literal

from gpulore.bench.analysis.statistics import MARGIN, estimate_speedup
from gpulore.bench.probe.check import BaseSamples, Check, Judgement, NonEmpty, Times
from gpulore.bench.probe.verdict import INCONCLUSIVE, REPRODUCED, by_ratio
from gpulore.bench.probe.workloads import cache_bytes, normal, weights
from gpulore.support.guide import GuideClaim
from gpulore.support.report import Axis, Chart, Plot, Series
from gpulore.support.units import percent

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig

COPIES = 8
TIMES_THE_CONTROL = 2
Arm = Literal["copies", "control"]
_ARMS: dict[Arm, str] = {"copies": "separate allocations", "control": "one allocation, timed as often"}


class Samples(BaseSamples, frozen=True, kw_only=True):
    bytes: int | None = None
    times_us: Mapping[Arm, NonEmpty[Times]]


def measure(rig: Rig) -> Samples:
    import torch

    # Large enough, on a card with a small cache, for 0.5% to exceed a tick of the timer.
    original = weights(rig, max(cache_bytes(rig), min(2**25, rig.device.memory_bytes // 128)))
    vector, out = normal(rig, original.shape[1]), normal(rig, len(original))
    copies = [partial(torch.mv, original.clone(), vector, out=out) for _ in range(COPIES)]
    flush = rig.flush("reading")  # without it, only the control would find its weights in the cache
    calls = [*copies, *[copies[0]] * COPIES]
    rig.host(calls)
    times = rig.shuffled(lambda order: rig.traced(order, before=flush), calls, 48)
    return Samples(bytes=original.nbytes, times_us={"copies": times[:COPIES], "control": times[COPIES:]})


def _spread(times: NonEmpty[Times]) -> float:
    medians = [median(row) for row in times]
    return max(medians) / min(medians) - 1


def judge(samples: Samples) -> Judgement:
    copies = samples.times_us["copies"]
    # Noise alone makes some copy the slowest, so pick on a third of the rounds and test on the others.
    split = len(copies[0]) // 3
    fastest, *_, slowest = sorted(copies, key=lambda row: median(row[:split]))
    verdict = by_ratio(estimate_speedup(slowest[split:], fastest[split:]), MARGIN)
    spread, control = _spread(copies), _spread(samples.times_us["control"])
    stands_out = spread >= max(MARGIN, TIMES_THE_CONTROL * control)
    if stands_out != (verdict == REPRODUCED):
        verdict = INCONCLUSIVE
    summary = (
        f"{len(copies)} copies of the same weights differ in time by up to {percent(spread)}. "
        f"One copy, timed as often, differs from itself by {percent(control)}."
    )
    return Judgement(verdict, summary, {"spread": spread, "control_spread": control})


def charts(samples: Samples) -> list[Chart]:
    series = [
        Series(name, list(enumerate(map(median, samples.times_us[arm]), 1)), "dots")
        for arm, name in _ARMS.items()
    ]
    return [Plot("The same weights at different addresses", Axis("copy"), Axis("median µs"), series)]


CHECK = Check(
    question="What does reallocating the same weights change?",
    claim="The slowest of eight copies of one matrix is at least 0.5% slower to read than the fastest, "
    "and the copies differ twice as much as one copy does from itself.",
    advice="Give both sides the same tensors, or repeat the comparison over several allocations.",
    basis=GuideClaim.PLACEMENT,
    samples_type=Samples,
    measure=measure,
    judge=judge,
    charts=charts,
)
