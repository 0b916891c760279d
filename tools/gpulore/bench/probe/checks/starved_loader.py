"""Steps fed by a slow `DataLoader`, with and without worker processes.

In the control the batches cost nothing to load, so workers have nothing to hide.
"""

from __future__ import annotations

import time
from functools import partial
from typing import TYPE_CHECKING

from gpulore.bench.probe.check import Check
from gpulore.bench.probe.contrast import Contrast, Reading, Samples, sample
from gpulore.support.guide import GuideClaim

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig

STEP_US = 4000
LOAD_S = 0.008
WORKERS = 3
STEPS = 8


def _load(seconds: float, batch: object) -> object:
    """Stands for reading a batch from slow storage."""
    time.sleep(seconds)
    return batch


def measure(rig: Rig) -> Samples:
    from torch.utils.data import DataLoader

    work = rig.spin(STEP_US)

    def steps(load_s: float, workers: int) -> Reading:
        loader = DataLoader(range(10**6), None, num_workers=workers, collate_fn=partial(_load, load_s))
        batches = iter(loader)

        def step() -> None:
            next(batches)
            work()
            rig.device.synchronize()  # as a loop does when it logs its loss

        return lambda: rig.host([rig.repeated(step, STEPS)])[0] / STEPS

    effect = steps(LOAD_S, 0), steps(LOAD_S, WORKERS)
    return sample(rig, effect, (steps(0, 0), steps(0, WORKERS)), rig.effort(10, 8))


_CONTRAST = Contrast(
    "A step of 4 ms whose batch takes 8 ms to load",
    effect=("with no workers", "with three"),
    control=("instant batches, no workers", "three workers"),
    least_effect=0.5,
    control_within=0.2,
)
CHECK = Check(
    question="How much of a step can be waiting for its batch?",
    claim="A step with a slow loader takes at least 1.5× as long without workers as with them.",
    advice="Time the wait for each batch, and add workers until that wait is gone.",
    basis=GuideClaim.DATA_STARVED,
    samples_type=Samples,
    measure=measure,
    judge=_CONTRAST.judge,
    charts=_CONTRAST.charts,
    on_cpu=True,
)
