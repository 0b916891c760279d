"""What each part of a step is called, what to try against it, and where the guide covers it."""

from __future__ import annotations

from typing import NamedTuple

from gpulore.bench.analysis.traces.code_tables import Advice
from gpulore.bench.analysis.traces.events import Cause
from gpulore.bench.analysis.traces.parts import Part
from gpulore.support.guide import GuideClaim
from gpulore.support.report import code_span
from gpulore.support.rules import Rule


class Words(NamedTuple):
    noun: str
    advice: str
    claim: GuideClaim


WORDS = {
    Cause.COMPUTE: Words(
        "compute", "Look at the longest kernels with `gpulore ncu`.", GuideClaim.BOUND_FLOOR
    ),
    Cause.COMMUNICATION: Words(
        "communication",
        "It includes the wait for other ranks: give the folder of all ranks to find a straggler. "
        "If there is none, overlap the collectives with compute, or send less.",
        GuideClaim.RANKS_LATE,
    ),
    Cause.PAGEABLE_COPY: Words(
        "pageable copies",
        "Keep the data on the GPU, or pin it and copy with `non_blocking=True`.",
        GuideClaim.DATA_PAGEABLE_COST,
    ),
    Cause.PINNED_COPY: Words(
        "pinned copies",
        "Copy less, or copy on a second stream while the GPU computes.",
        GuideClaim.DATA_PAGEABLE_COST,
    ),
    Cause.OTHER_COPY: Words(
        "other copies and memsets", "Look for needless clones and fills.", GuideClaim.WORK_COUNTS
    ),
    Cause.LOADER: Words(
        "the data loader",
        "Give it more workers, prefetch, or prepare the data beforehand.",
        GuideClaim.DATA_STARVED,
    ),
    Cause.SYNCHRONISATION: Words(
        "synchronisation",
        "Keep values on the GPU: `.item()`, `.cpu()`, and printing or branching on a tensor all wait.",
        GuideClaim.HOST_ITEM,
    ),
    Cause.LAUNCHES: Words(
        "launches",
        "Launch less: fuse kernels, replay a CUDA graph, or use a larger batch.",
        GuideClaim.HOST_LAUNCHES,
    ),
    Cause.ALLOCATION: Words(
        "allocation",
        "Reuse buffers, keep shapes steady, and do not empty the allocator's cache.",
        GuideClaim.HOST_ALLOCATION_COST,
    ),
    Cause.COMPILATION: Words(
        "compilation",
        "Warm up every shape. If it recurs, `TORCH_LOGS=recompiles` or `JAX_LOG_COMPILES=1` says why.",
        GuideClaim.HOST_LAZY_LATENCY,
    ),
    Cause.GARBAGE_COLLECTION: Words(
        "garbage collection",
        "Call `gc.freeze()` after start-up, or collect less often.",
        GuideClaim.HOST_GC_PAUSE,
    ),
    Cause.PROFILER: Words(
        "the profiler", "It is absent from a run without the profiler.", GuideClaim.TRACING_OVERHEAD
    ),
    Cause.REGION: Words(
        "host regions",
        "Shorten that host work, or do it while the GPU has work queued.",
        GuideClaim.PROFILE_BUSY_FIRST,
    ),
    Cause.QUEUED: Words(
        "queued work that did not start",
        "The host had launched it in time. Look for a wait on another stream or GPU, another process on this "
        "GPU, or work that the profiler did not record.",
        GuideClaim.NEIGHBOUR,
    ),
    Cause.UNKNOWN: Words(
        "unknown",
        "Mark the host's work with `record_function` or NVTX ranges, and record again.",
        GuideClaim.PROFILE_LABELS,
    ),
}
ADVICE = {
    Advice.MIXED_PRECISION: Words(
        "compute-bound float32 operators",
        "Try mixed precision: run them under `torch.autocast`, where tensor cores are several times faster, "
        "and check the results.",
        GuideClaim.BOUND_PEAKS,
    ),
    Advice.PADDING: Words(
        "products with misaligned rows",
        "Try padding: make each side, such as a vocabulary or a hidden size, a multiple of 8.",
        GuideClaim.BOUND_ODD_SIDES,
    ),
}
RULES = {
    name.value: Rule(
        name.value,
        "explain",
        "note",
        f"A part of a step's time: {words.noun}.\n\n{words.advice}",
        words.claim,
    )
    for name, words in (*WORDS.items(), *ADVICE.items())
}


def part_name(part: Part) -> str:
    if part.name:
        return f"host work in {code_span(part.name[:80])}"
    return "idle time of unknown cause" if part.cause is Cause.UNKNOWN else WORDS[part.cause].noun
