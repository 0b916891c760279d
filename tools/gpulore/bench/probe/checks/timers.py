"""Five timers on a kernel that spins for a known time."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from statistics import median
from time import perf_counter_ns
from typing import TYPE_CHECKING

from gpulore.bench.measure.device import Unsupported
from gpulore.bench.probe.check import BaseSamples, Check, Judgement, NonEmpty, Times
from gpulore.bench.probe.verdict import INCONCLUSIVE, all_of, by_size
from gpulore.support.guide import GuideClaim
from gpulore.support.report import Axis, Chart, Plot, Series
from gpulore.support.units import duration

if TYPE_CHECKING:
    from gpulore.bench.measure.timers import Timer
    from gpulore.bench.measure.tracing import Call
    from gpulore.bench.probe.rig import Rig

LENGTHS_US = (2, 10, 100, 1000)
LEAST_MISSED = 0.5
LEAST_EVENT_EXCESS_US = 1.0
MOST_CONTROL_ERROR = 0.1

_NAMES = {
    "host_unsynchronised": "host clock without a wait",
    "host": "host clock",
    "events_idle": "events on an idle GPU",
    "events_blocked": "events behind a blocking kernel",
    "cupti": "CUPTI",
}


class Samples(BaseSamples, frozen=True, kw_only=True):
    lengths_us: Times
    times_us: Mapping[str, NonEmpty[Times]]
    """For each timer that the device has, its readings at each length."""


def measure(rig: Rig) -> Samples:
    def unsynchronised(call: Call) -> float:
        rig.device.synchronize()
        start = perf_counter_ns()
        call()
        return (perf_counter_ns() - start) / 1000

    timers: dict[str, Timer] = {
        "host_unsynchronised": lambda calls: [unsynchronised(call) for call in calls],
        "host": rig.host,
        "events_idle": lambda calls: [rig.events([call])[0] for call in calls],
        "events_blocked": lambda calls: rig.events(calls, block_us=500),
        "cupti": rig.traced,
    }
    kernels = [rig.spin(length) for length in LENGTHS_US]
    times = {}
    for name, timer in timers.items():
        with suppress(Unsupported):
            timer(kernels * 3)
            times[name] = [timer([kernel] * 21) for kernel in kernels]
    return Samples(lengths_us=LENGTHS_US, times_us=times)


def _readings(samples: Samples) -> dict[str, dict[float, float]]:
    """For each timer, what it read for each true length."""
    return {
        name: dict(zip(samples.lengths_us, map(median, samples.times_us[name]), strict=True))
        for name in _NAMES
        if name in samples.times_us
    }


def judge(samples: Samples) -> Judgement:
    readings = _readings(samples)
    short, long = samples.lengths_us[1], samples.lengths_us[-1]
    naive = readings.pop("host_unsynchronised")[long]
    verdict = by_size(1 - naive / long, LEAST_MISSED)
    # The spin overruns by up to a tick of the GPU's clock, and CUPTI sees by how much.
    true_length = max(short, readings["cupti"][short]) if "cupti" in readings else short
    for name in readings.keys() & {"events_idle", "events_blocked"}:
        verdict = all_of(verdict, by_size(readings[name][short] - true_length, LEAST_EVENT_EXCESS_US))
    if min(abs(read[long] / long - 1) for read in readings.values()) > MOST_CONTROL_ERROR:
        verdict = INCONCLUSIVE  # no timer saw the known length, so the kernel itself is in doubt
    others = ", ".join(f"{duration(read[short])} by {_NAMES[name]}" for name, read in readings.items())
    summary = (
        f"Without a wait, the host clock reads {duration(naive)} for {duration(long)} of work. "
        f"{duration(short)} reads {others}."
    )
    errors = {f"{name}_error_us": read[short] - short for name, read in readings.items()}
    return Judgement(verdict, summary, {"unsynchronised_share": naive / long, **errors})


def charts(samples: Samples) -> list[Chart]:
    series = [
        Series(_NAMES[name], list(read.items()), "line+dots") for name, read in _readings(samples).items()
    ]
    truth = Series("the true length", [(length, length) for length in samples.lengths_us], "dashed")
    x, y = Axis("true length (µs)", log=True), Axis("median reading (µs)", log=True)
    return [Plot("What each timer reads for a kernel of known length", x, y, [*series, truth])]


CHECK = Check(
    question="How far from a kernel of known length are the host clock, events and CUPTI?",
    claim="A host clock without synchronisation misses half or more of a 1 ms kernel that another timer "
    "reads to within 10%, and events add 1 µs or more to a kernel of 10 µs, even behind queued work.",
    advice="Synchronise before reading a host clock. For kernels under 100 µs, use traced device time.",
    basis=GuideClaim.HOST_CLOCK,
    samples_type=Samples,
    measure=measure,
    judge=judge,
    charts=charts,
    on_cpu=True,
)
