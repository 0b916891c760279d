"""Tiny kernels launched one by one, and as a CUDA graph. In the control, long kernels hide their launches."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from gpulore.bench.probe.check import Check
from gpulore.bench.probe.contrast import Contrast, Reading, Samples, sample, timed
from gpulore.bench.probe.workloads import normal
from gpulore.support.guide import GuideClaim

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig


def measure(rig: Rig) -> Samples:
    import torch

    def eager_and_graph(launches: Callable[[], object]) -> tuple[Reading, Reading]:
        rig.host([launches])  # loading a kernel is not allowed during a capture
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            launches()
        return timed(rig, launches), timed(rig, graph.replay)

    tiny = rig.repeated(partial(normal(rig, 256).add_, 1), 200)
    long = rig.repeated(rig.spin(200), 10)
    return sample(rig, eager_and_graph(tiny), eager_and_graph(long), rig.effort(40, 15))


_CONTRAST = Contrast(
    "200 tiny kernels",
    effect=("launched one by one", "as a CUDA graph"),
    control=("10 long kernels one by one", "as a CUDA graph"),
    least_effect=1.0,
)
CHECK = Check(
    question="How much of the time of tiny kernels is launching them?",
    claim="Tiny kernels take at least twice as long one by one as in a CUDA graph. Long kernels do not.",
    advice="Where the host sets the pace, fuse kernels or replay a CUDA graph.",
    basis=GuideClaim.HOST_LAUNCHES,
    samples_type=Samples,
    measure=measure,
    judge=_CONTRAST.judge,
    charts=_CONTRAST.charts,
)
