"""A half-precision matrix product whose sides are a power of two, and one whose sides are one shorter.

The control has one row fewer of the same length, so each row still starts at an aligned address.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpulore.bench.probe.check import Check
from gpulore.bench.probe.contrast import Contrast, Samples, sample, timed
from gpulore.bench.probe.workloads import matmul, matmul_side
from gpulore.support.guide import GuideClaim

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig


def measure(rig: Rig) -> Samples:
    side = matmul_side(rig) // 2
    aligned, odd = timed(rig, matmul(rig, side)), timed(rig, matmul(rig, side - 1))
    one_row_fewer = timed(rig, matmul(rig, side, rows=side - 1))
    return sample(rig, (odd, aligned), (one_row_fewer, aligned), rig.effort(30, 12))


_CONTRAST = Contrast(
    "A square matmul",
    effect=("with sides one short of a power of two", "with the full sides"),
    control=("one row fewer", "the full sides"),
    least_effect=0.25,
)
CHECK = Check(
    question="What does an odd matrix size cost?",
    claim="A matmul takes at least 1.25× as long with sides one short of a power of two, despite less work.",
    advice="Benchmark the shapes that production has, and pad rows to a multiple of 16 bytes.",
    basis=GuideClaim.BOUND_ODD_SIDES,
    samples_type=Samples,
    measure=measure,
    judge=_CONTRAST.judge,
    charts=_CONTRAST.charts,
)
