"""The built-in checks that are experiments of our guides. Their files, in the skills, do the measuring.

Earlier releases measured each beside a control. The judges here are for the records that those saved.
"""

from __future__ import annotations

from gpulore.bench.probe.check import Check
from gpulore.bench.probe.contrast import Contrast, Samples
from gpulore.support.expectation import Expectation
from gpulore.support.guide import GuideClaim

CHECKS: dict[str, Check[Samples]] = {}
EXPECTED: dict[str, Expectation] = {}


def _add(name: str, contrast: Contrast, *, question: str, claim: str, advice: str, basis: GuideClaim) -> None:
    CHECKS[name] = Check(question, claim, advice, basis, Samples, None, contrast.judge, contrast.charts)
    EXPECTED[name] = Expectation("slower", 1 + contrast.least_effect)


_add(
    "launches",
    Contrast(
        "200 tiny kernels",
        effect=("launched one by one", "as a CUDA graph"),
        control=("10 long kernels one by one", "as a CUDA graph"),
        least_effect=1.0,
    ),
    question="How much of the time of tiny kernels is launching them?",
    claim="Tiny kernels take at least twice as long one by one as in a CUDA graph.",
    advice="Where the host sets the pace, fuse kernels or replay a CUDA graph.",
    basis=GuideClaim.HOST_LAUNCHES,
)
_add(
    "hidden-sync",
    Contrast(
        "200 tiny kernels",
        effect=("with `.item()` after each", "without"),
        control=("with `.size()` after each", "without"),
        least_effect=0.5,
        control_within=0.15,
    ),
    question="What does reading a value from the GPU cost a loop?",
    claim="A loop of tiny kernels takes at least 1.5× as long with `.item()` after each.",
    advice="Keep running values on the GPU, and read them once after the loop.",
    basis=GuideClaim.HOST_ITEM,
)
_add(
    "allocator",
    Contrast(
        "Allocating and filling a large buffer",
        effect=("after `empty_cache()`", "from the cache"),
        control=("from the cache", "a buffer that is kept"),
        least_effect=0.5,
    ),
    question="What does emptying the memory cache cost?",
    claim="Allocating and filling a buffer takes at least 1.5× as long when `empty_cache()` comes first.",
    advice="Warm up with the real shapes, and do not call `empty_cache()` inside a timed loop.",
    basis=GuideClaim.HOST_ALLOCATION_COST,
)
_add(
    "alignment",
    Contrast(
        "A square matmul",
        effect=("with sides one short of a power of two", "with the full sides"),
        control=("one row fewer", "the full sides"),
        least_effect=0.25,
    ),
    question="What does an odd matrix size cost?",
    claim="A matmul takes at least 1.25× as long with sides one short of a power of two, despite less work.",
    advice="Benchmark the shapes that production has, and pad rows to a multiple of 16 bytes.",
    basis=GuideClaim.BOUND_ODD_SIDES,
)
_add(
    "pageable-copy",
    Contrast(
        "A copy of 64 MB to the GPU",
        effect=("from pageable memory", "from pinned memory"),
        control=("a second pinned buffer", "the first"),
        least_effect=0.5,
        control_within=0.2,
    ),
    question="How much slower is a copy from pageable memory?",
    claim="A copy to the GPU takes at least 1.5× as long from pageable memory as from pinned memory.",
    advice="Pin host buffers once and reuse them, and say which kind of memory a figure is for.",
    basis=GuideClaim.DATA_PAGEABLE_COST,
)
