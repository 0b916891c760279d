"""A loop that reads a value from the GPU after each kernel. The control reads only the shape."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from gpulore.bench.probe.check import Check
from gpulore.bench.probe.contrast import Contrast, Reading, Samples, sample, timed
from gpulore.bench.probe.workloads import normal
from gpulore.support.guide import GuideClaim

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig


def measure(rig: Rig) -> Samples:
    total = normal(rig, 1)

    def loop(read: Callable[[], object]) -> Reading:
        def step() -> None:
            total.add_(1)
            read()

        return timed(rig, rig.repeated(step, 200))

    unread = loop(lambda: None)
    return sample(rig, (loop(total.item), unread), (loop(total.size), unread), rig.effort(40, 15))


_CONTRAST = Contrast(
    "200 tiny kernels",
    effect=("with `.item()` after each", "without"),
    control=("with `.size()` after each", "without"),
    least_effect=0.5,
    control_within=0.15,
)
CHECK = Check(
    question="What does reading a value from the GPU cost a loop?",
    claim="A loop of tiny kernels takes at least 1.5× as long with `.item()` after each.",
    advice="Keep running values on the GPU, and read them once after the loop.",
    basis=GuideClaim.HOST_ITEM,
    samples_type=Samples,
    measure=measure,
    judge=_CONTRAST.judge,
    charts=_CONTRAST.charts,
)
