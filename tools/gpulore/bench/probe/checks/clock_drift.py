"""One matrix product, repeated without a pause on a GPU that has just rested."""

from __future__ import annotations

from itertools import accumulate
from statistics import median
from typing import TYPE_CHECKING

from gpulore.bench.analysis.machine import known
from gpulore.bench.probe.check import BaseSamples, Check, Judgement, Times
from gpulore.bench.probe.verdict import by_size
from gpulore.bench.probe.workloads import matmul, matmul_side
from gpulore.support.guide import GuideClaim
from gpulore.support.report import Axis, Chart, Plot, Series
from gpulore.support.units import duration, percent

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig

LEAST_DRIFT = 0.02
_BLOCK_MS = 15
_RESTED_BLOCKS = 3


class Samples(BaseSamples, frozen=True, kw_only=True):
    side: int | None = None
    calls_a_block: int
    times_us: Times


def measure(rig: Rig) -> Samples:
    side = matmul_side(rig)
    call = matmul(rig, side)
    calls = rig.calls_in(call, _BLOCK_MS)
    rig.rest(rig.effort(1.0, 0.4))
    blocks = rig.back_to_back([rig.repeated(call, calls)] * rig.effort(200, 70))
    return Samples(side=side, calls_a_block=calls, times_us=[block / calls for block in blocks])


def judge(samples: Samples) -> Judgement:
    times, telemetry = samples.times_us, samples.telemetry
    rested, sustained = median(times[:_RESTED_BLOCKS]), median(times[len(times) // 2 :])
    drift = sustained / rested - 1
    seconds = sum(times) * samples.calls_a_block / 1e6
    figures = {"rested_us": rested, "sustained_us": sustained, "drift": drift}
    summary = (
        f"Over {seconds:.1f} s of load, a matmul goes from {duration(rested)} to {duration(sustained)} "
        f"({percent(drift, signed=True)})."
    )
    if clocks := known(telemetry.sm_mhz):
        figures |= {"highest_sm_mhz": max(clocks), "sustained_sm_mhz": median(clocks[-5:])}
        summary += f" The SM clock ends at {median(clocks[-5:]):.0f} MHz, from a high of {max(clocks)}."
    if power := known(telemetry.power_w):
        figures["peak_power_w"] = max(power)
        summary += f" Power peaks at {max(power)} W."
    if reasons := telemetry.throttle_shares():
        summary += f" Throttled by: {', '.join(reasons)}."
    return Judgement(by_size(abs(drift), LEAST_DRIFT), summary, figures)


def charts(samples: Samples) -> list[Chart]:
    times, telemetry = samples.times_us, samples.telemetry
    seconds = accumulate(time * samples.calls_a_block / 1e6 for time in times)
    series = [Series("time a call", list(zip(seconds, times, strict=True)))]
    plots: list[Chart] = [Plot("The same matmul under sustained load", Axis("s of load"), Axis("µs"), series)]
    for column, name, unit in ((telemetry.sm_mhz, "SM clock", "MHz"), (telemetry.power_w, "Power", "W")):
        if column:
            readings = zip(telemetry.time_s, column, strict=True)
            series = [Series(name, [(at, value) for at, value in readings if value is not None], "line+dots")]
            plots.append(Plot(f"{name} at rest, then under load", Axis("s"), Axis(unit, zero=True), series))
    return plots


CHECK = Check(
    question="What do time, clocks, power and throttle reasons do under sustained load?",
    claim="Under sustained load, a matmul's time moves by 2% or more from its time on a rested GPU.",
    advice="Record clocks, power and throttle reasons with every timing, and say whether a figure is for "
    "a burst or for sustained load.",
    basis=GuideClaim.POWER_CAP,
    samples_type=Samples,
    measure=measure,
    judge=judge,
    charts=charts,
)
