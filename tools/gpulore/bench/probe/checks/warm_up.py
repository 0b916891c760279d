"""The first calls of a small layer, in a process that has not used its kernels yet."""

from __future__ import annotations

from statistics import median
from typing import TYPE_CHECKING

from gpulore.bench.analysis.statistics import spread
from gpulore.bench.probe.check import BaseSamples, Check, Judgement, Times
from gpulore.bench.probe.verdict import INCONCLUSIVE, REPRODUCED, by_size
from gpulore.bench.probe.workloads import normal
from gpulore.support.guide import GuideClaim
from gpulore.support.report import Axis, Chart, Plot, Series
from gpulore.support.units import duration, number

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig

LEAST_EXCESS = 1.0
STEADY_WITHIN = 0.1
MOST_SPREAD = 0.25
_WINDOW = 5


class Samples(BaseSamples, frozen=True, kw_only=True):
    times_us: Times


def measure(rig: Rig) -> Samples:
    from torch.nn import functional

    width = 2048 if rig.device.is_gpu else 256
    inputs, weight = normal(rig, width, width), normal(rig, width, width)

    def layer() -> object:
        return functional.gelu(functional.layer_norm(inputs, [width]) @ weight).softmax(-1)

    return Samples(times_us=rig.host([layer] * 60))


def _tail(times: Times) -> Times:
    return times[-len(times) // 3 :]


def judge(samples: Samples) -> Judgement:
    times = samples.times_us
    steady = median(_tail(times))
    ratio = times[0] / steady
    figures = {"first_call_us": times[0], "steady_us": steady, "first_call_ratio": ratio}
    summary = f"The first call takes {duration(times[0])}, {number(ratio)}× the steady {duration(steady)}."
    # A call is steady if it and the median of the next few are. The median ignores a stall of the host.
    levels = (max(time, median(times[n : n + _WINDOW])) for n, time in enumerate(times[:-_WINDOW]))
    calls = next((n for n, level in enumerate(levels) if level <= steady * (1 + STEADY_WITHIN)), None)
    if calls is None or spread(_tail(times)) > MOST_SPREAD:
        # Noise can make a first call a few times slower, but not ten.
        verdict = REPRODUCED if times[0] > 10 * max(_tail(times)) else INCONCLUSIVE
        return Judgement(verdict, f"{summary} The time did not settle in {len(times)} calls.", figures)
    summary += f" It is steady from call {calls + 1}."
    return Judgement(by_size(ratio - 1, LEAST_EXCESS), summary, {**figures, "calls_to_steady": calls})


def charts(samples: Samples) -> list[Chart]:
    times = samples.times_us
    series = [Series("wall time", list(enumerate(times, 1)), "line+dots")]
    marks = [("steady", median(_tail(times)))]
    return [Plot("The first calls of a layer", Axis("call"), Axis("µs", log=True), series, y_marks=marks)]


CHECK = Check(
    question="What do the first calls cost, and when is it steady?",
    claim="The first call takes at least twice as long as a steady one.",
    advice="Discard calls until the time stops falling, and report the first call apart.",
    basis=GuideClaim.FIRST_CALLS,
    samples_type=Samples,
    measure=measure,
    judge=judge,
    charts=charts,
    on_cpu=True,
)
