"""What each part of a step is called, what to try against it, and where the guide covers it."""

from __future__ import annotations

from typing import NamedTuple

from gpulore.bench.analysis.traces.events import Cause
from gpulore.bench.analysis.traces.parts import Part
from gpulore.support.guide import Section
from gpulore.support.report import code_span


class Words(NamedTuple):
    noun: str
    advice: str
    section: Section


WORDS = {
    Cause.COMPUTE: Words("compute", "Look at the longest kernels with `gpulore ncu`.", Section.PEAKS),
    Cause.COMMUNICATION: Words(
        "communication",
        "It includes the wait for other ranks: give the folder of all ranks to find a straggler. "
        "If there is none, overlap the collectives with compute, or send less.",
        Section.SLOWEST_RANK,
    ),
    Cause.PAGEABLE_COPY: Words(
        "pageable copies",
        "Keep the data on the GPU, or pin it and copy with `non_blocking=True`.",
        Section.COPIES,
    ),
    Cause.PINNED_COPY: Words(
        "pinned copies", "Copy less, or copy on a second stream while the GPU computes.", Section.COPIES
    ),
    Cause.OTHER_COPY: Words(
        "other copies and memsets", "Look for needless clones and fills.", Section.WORK_COUNTS
    ),
    Cause.LOADER: Words(
        "the data loader", "Give it more workers, prefetch, or prepare the data beforehand.", Section.LOADER
    ),
    Cause.SYNCHRONISATION: Words(
        "synchronisation",
        "Keep values on the GPU: `.item()`, `.cpu()`, and printing or branching on a tensor all wait.",
        Section.SYNCHRONISATION,
    ),
    Cause.LAUNCHES: Words(
        "launches",
        "Launch less: fuse kernels, replay a CUDA graph, or use a larger batch.",
        Section.LAUNCHES,
    ),
    Cause.ALLOCATION: Words(
        "allocation",
        "Reuse buffers, keep shapes steady, and do not empty the allocator's cache.",
        Section.ALLOCATOR,
    ),
    Cause.COMPILATION: Words(
        "compilation",
        "Warm up every shape. If it recurs, `TORCH_LOGS=recompiles` or `JAX_LOG_COMPILES=1` says why.",
        Section.LOADING,
    ),
    Cause.GARBAGE_COLLECTION: Words(
        "garbage collection", "Call `gc.freeze()` after start-up, or collect less often.", Section.GARBAGE
    ),
    Cause.PROFILER: Words("the profiler", "It is absent from a run without the profiler.", Section.PROFILER),
    Cause.REGION: Words(
        "host regions", "Shorten that host work, or do it while the GPU has work queued.", Section.HOST
    ),
    Cause.QUEUED: Words(
        "queued work that did not start",
        "The host had launched it in time. Look for a wait on another stream or GPU, another process on this "
        "GPU, or work that the profiler did not record.",
        Section.RECORD,
    ),
    Cause.UNKNOWN: Words(
        "unknown",
        "Mark the host's work with `record_function` or NVTX ranges, and record again.",
        Section.HOST,
    ),
}


def part_name(part: Part) -> str:
    if part.name:
        return f"host region {code_span(part.name[:80])}"
    return "idle time of unknown cause" if part.cause is Cause.UNKNOWN else WORDS[part.cause].noun
