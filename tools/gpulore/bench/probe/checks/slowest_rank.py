"""An all-reduce between two ranks, timed on the first while the second comes late.

In the control a barrier stands before the timer. The ranks are two threads that talk through gloo on this
machine, so the check says nothing about NCCL or a network.
"""

from __future__ import annotations

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING
from unittest.mock import patch

from gpulore.bench.measure.device import Unsupported
from gpulore.bench.probe.check import Check
from gpulore.bench.probe.contrast import Contrast, Reading, Samples, sample
from gpulore.support.guide import GuideClaim

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig

LATE_S = 0.02
ELEMENTS = 2 * 10**6
_LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"


def measure(rig: Rig) -> Samples:
    import torch
    from torch import distributed

    if not (distributed.is_available() and distributed.is_gloo_available()):
        raise Unsupported("this torch was built without gloo")
    store = distributed.HashStore()
    values = torch.zeros(2, ELEMENTS)

    with ThreadPoolExecutor(2) as ranks:
        with patch.dict(os.environ, GLOO_SOCKET_IFNAME=_LOOPBACK):
            join = partial(distributed.ProcessGroupGloo, store)
            groups = list(ranks.map(lambda rank: join(rank, 2, timedelta(seconds=20)), range(2)))

        def all_reduce(rank: int, *, late: bool, barrier: bool) -> float:
            if late and rank == 1:
                time.sleep(LATE_S)
            if barrier:
                groups[rank].barrier().wait()
            start = time.perf_counter()
            groups[rank].allreduce([values[rank]]).wait()
            return (time.perf_counter() - start) * 1e6

        def on_first_rank(*, late: bool, barrier: bool) -> float:
            first, _ = ranks.map(partial(all_reduce, late=late, barrier=barrier), range(2))
            return first

        def late_and_on_time(*, barrier: bool) -> tuple[Reading, Reading]:
            reading = partial(on_first_rank, barrier=barrier)
            return partial(reading, late=True), partial(reading, late=False)

        return sample(
            rig, late_and_on_time(barrier=False), late_and_on_time(barrier=True), rig.effort(20, 10)
        )


_CONTRAST = Contrast(
    "An all-reduce of 8 MB",
    effect=("when the other rank is 20 ms late", "when it is on time"),
    control=("late, after a barrier", "on time, after a barrier"),
    least_effect=1.0,
    control_within=0.25,
)
CHECK = Check(
    question="Is a late rank's delay charged to the collective?",
    claim="An all-reduce reads at least twice as long beside a late rank, unless a barrier comes first.",
    advice="Put a barrier before a timed collective, and time a step by its slowest rank.",
    basis=GuideClaim.RANKS_LATE,
    samples_type=Samples,
    measure=measure,
    judge=_CONTRAST.judge,
    charts=_CONTRAST.charts,
    on_cpu=True,
)
