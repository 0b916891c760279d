"""Filling a new buffer with and without emptying torch's cache of memory first.

The control sets a cached allocation against none at all.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpulore.bench.probe.check import Check
from gpulore.bench.probe.contrast import Contrast, Samples, sample, timed
from gpulore.bench.probe.workloads import beyond_cache
from gpulore.support.guide import GuideClaim

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig


def measure(rig: Rig) -> Samples:
    import torch

    size = 4 * beyond_cache(rig)

    def fill_new() -> object:
        return torch.ones(size, dtype=torch.uint8, device=rig.device.name)

    def fill_after_emptying() -> None:
        torch.cuda.empty_cache()
        fill_new()

    kept = torch.empty(size, dtype=torch.uint8, device=rig.device.name)
    cached = timed(rig, fill_new)
    effect = timed(rig, fill_after_emptying), cached
    return sample(rig, effect, (cached, timed(rig, lambda: kept.fill_(1))), rig.effort(30, 12))


_CONTRAST = Contrast(
    "Allocating and filling a large buffer",
    effect=("after `empty_cache()`", "from the cache"),
    control=("from the cache", "a buffer that is kept"),
    least_effect=0.5,
)
CHECK = Check(
    question="What does emptying the memory cache cost?",
    claim="Allocating and filling a buffer takes at least 1.5× as long when `empty_cache()` comes first.",
    advice="Warm up with the real shapes, and do not call `empty_cache()` inside a timed loop.",
    basis=GuideClaim.HOST_ALLOCATION_COST,
    samples_type=Samples,
    measure=measure,
    judge=_CONTRAST.judge,
    charts=_CONTRAST.charts,
)
