"""One server that stalls once, seen by an open loop and by a closed loop. In the control it never stalls.

An open loop sends on a schedule, so requests queue behind the stall. A closed loop waits for each answer.
"""

from __future__ import annotations

from functools import partial
from statistics import quantiles
from time import perf_counter
from typing import TYPE_CHECKING

from gpulore.bench.probe.check import Check
from gpulore.bench.probe.contrast import Contrast, Reading, Samples, sample
from gpulore.support.guide import GuideClaim

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig

REQUESTS = 60
SERVICE_US = 1000
EVERY_US = 2000
STALL_US = 30_000


def measure(rig: Rig) -> Samples:
    serve, stall = rig.spin(SERVICE_US), rig.spin(STALL_US)

    def tail_latency(*, open_loop: bool, stalls: bool) -> float:
        latencies = []
        sent = perf_counter()
        for request in range(REQUESTS):
            while perf_counter() < sent:  # sleeping would add its own delay
                pass
            rig.host([stall if stalls and request == REQUESTS // 4 else serve])
            answered = perf_counter()
            latencies.append((answered - sent) * 1e6)
            sent = sent + EVERY_US / 1e6 if open_loop else answered + (EVERY_US - SERVICE_US) / 1e6
        return quantiles(latencies, n=10)[-1]

    def both_loops(*, stalls: bool) -> tuple[Reading, Reading]:
        latency = partial(tail_latency, stalls=stalls)
        return partial(latency, open_loop=True), partial(latency, open_loop=False)

    return sample(rig, both_loops(stalls=True), both_loops(stalls=False), 8)


_CONTRAST = Contrast(
    "The 90th percentile of latency, with one stall of 30 ms",
    effect=("in an open loop", "in a closed loop"),
    control=("no stall, open loop", "closed loop"),
    least_effect=1.0,
)
CHECK = Check(
    question="Does a closed loop hide a stall of the server?",
    claim="With one stall, an open loop reads at least twice the 90th percentile that a closed loop reads.",
    advice="Send requests on a schedule, and count each latency from the time when it was due.",
    basis=GuideClaim.SERVE_CLOSED_LOOP,
    samples_type=Samples,
    measure=measure,
    judge=_CONTRAST.judge,
    charts=_CONTRAST.charts,
    on_cpu=True,
)
