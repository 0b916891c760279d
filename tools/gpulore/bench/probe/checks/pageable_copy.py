"""A copy to the GPU from pageable and from pinned memory. The control compares two pinned buffers."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from gpulore.bench.probe.check import Check
from gpulore.bench.probe.contrast import Contrast, Reading, Samples, sample, timed
from gpulore.support.guide import GuideClaim

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig

SIZE_BYTES = 64 * 10**6


def measure(rig: Rig) -> Samples:
    import torch

    target = torch.empty(SIZE_BYTES, dtype=torch.uint8, device=rig.device.name)

    def copy(*, pinned: bool) -> Reading:
        source = torch.ones(SIZE_BYTES, dtype=torch.uint8, pin_memory=pinned and rig.device.is_gpu)
        return timed(rig, partial(target.copy_, source, non_blocking=True))

    pinned = copy(pinned=True)
    return sample(rig, (copy(pinned=False), pinned), (copy(pinned=True), pinned), rig.effort(20, 10))


_CONTRAST = Contrast(
    "A copy of 64 MB to the GPU",
    effect=("from pageable memory", "from pinned memory"),
    control=("a second pinned buffer", "the first"),
    least_effect=0.5,
    control_within=0.2,
)
CHECK = Check(
    question="How much slower is a copy from pageable memory?",
    claim="A copy to the GPU takes at least 1.5× as long from pageable memory as from pinned memory.",
    advice="Pin host buffers once and reuse them, and say which kind of memory a figure is for.",
    basis=GuideClaim.DATA_PAGEABLE_COST,
    samples_type=Samples,
    measure=measure,
    judge=_CONTRAST.judge,
    charts=_CONTRAST.charts,
)
