"""What a trace records, whichever profiler wrote it. Times are in µs.

A trace holds millions of these objects, so they are Structs, which are the quickest to make.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from gpulore.support.errors import GpuloreError

MOST_BYTES = 4 * 10**9
"""The largest trace that is read, unpacked."""
MOST_OPERATIONS = 5_000_000
LAUNCH_US = 250
"""A launch, with the framework's work before it, takes less than this. A longer gap has another cause."""

Thread = tuple[Hashable, Hashable]
"""Process and thread id."""
ActivityKind = Literal["kernel", "copy", "memset", "graph"]
"""A ``graph`` is a CUDA graph that was traced as one block, without its kernels."""
CallKind = Literal["launch", "graph_launch", "synchronisation", "capture"]
Inputs = tuple[bytes, bytes, bytes, bytes]
"""The shapes, types, strides and values of an operator's arguments, each still as JSON."""


class Cause(StrEnum):
    """What a stretch of time went to: work on the GPU, or the reason why it was idle."""

    COMPUTE = "compute"
    COMMUNICATION = "communication"
    PAGEABLE_COPY = "pageable_copy"
    PINNED_COPY = "pinned_copy"
    OTHER_COPY = "other_copy"
    LOADER = "loader"
    SYNCHRONISATION = "synchronisation"
    LAUNCHES = "launches"
    ALLOCATION = "allocation"
    COMPILATION = "compilation"
    GARBAGE_COLLECTION = "garbage_collection"
    PROFILER = "profiler"
    REGION = "region"
    QUEUED = "queued"
    UNKNOWN = "unknown"


_CALL_KINDS: tuple[tuple[CallKind | None, str], ...] = (
    ("graph_launch", r"GraphLaunch"),
    ("capture", r"Stream(Begin|End)Capture"),
    (None, r"Graph|Node|Config|Attribute"),  # these describe work, and neither start it nor wait for it
    ("launch", r"Launch(?!Host)"),
    ("synchronisation", r"Synchronize"),
    ("synchronisation", r"Memcpy(?!.*Async)"),  # a copy that is not asynchronous also makes the host wait
)
_HOST_CAUSES = {
    Cause.GARBAGE_COLLECTION: r"^(python )?gc\b|garbage.?collect|^<built-in function collect>|gc[._]collect",
    Cause.COMPILATION: r"\(dynamo_timed\)|compile_inner|(frame|backend|client|inductor|jit)_compile"
    r"|^(re)?compil(e|ation|ing)$|compile(r|_fx)\.py\S* compile|(Module|Function) Loading$"
    r"|^(cu|cuda|hip)(ModuleLoad|LibraryLoad|GraphInstantiate)",
    Cause.LOADER: r"^enumerate\(Data(Loader|Pipe)\)|dataloader\.py\S* __(next|iter)__|^[^/:]*(data.?load"
    r"|(load|next|get|fetch).?(batch|data\b))|^(data|loader)$",
    Cause.ALLOCATION: r"^(cu|cuda|hip)(Malloc|Free|Host(Alloc|Malloc|Free|Register|Unregister)"
    r"|Mem(Alloc|Free|HostAlloc|Create|Release|Map|Unmap|SetAccess|Address))",
    Cause.PROFILER: r"^(Activity )?Buffer (Request|Flush)$",
}
_COMMUNICATION = re.compile(
    # libraries of collectives, and the collectives' own names
    r"(?<![a-z])[nrmu]s?ccl|(nv|roc)shmem|userbuffers|symmetric_memory::|multimem_|cross_device_reduce"
    r"|quick_?reduce|(?<!sm)all_?(reduce|gather|to_?all|2all)|reduce_?scatter"
    # the dispatch and combine of expert parallelism: DeepEP, MoRI, Mooncake, pplx and TensorRT-LLM
    r"|(inter|intra)node(_ll)?::|_ep::|moe_?a2a|\b(dispatch|combine)Kernel"
    r"|(?<![a-z])((deep)?ep|a2a|mooncake)(_|::)?(dispatch|combine)",
    re.I,
)
_BESIDE_COMMUNICATION = re.compile(
    r"^triton_(poi|red|per|tem|for)_|dispatch_layout|copy_in|(warp|block)_?all", re.I
)
"""Compute that is named after the collective that it prepares, or after a reduction within one GPU."""
_EMIT_NVTX_SUFFIX = re.compile(r", (?:stashed seq|seq|op_id|sizes|input_op_ids) = .*", re.DOTALL)


@lru_cache(maxsize=1 << 16)
def call_kind(name: str) -> CallKind | None:
    """Classify a CUDA or HIP call by its name. None for a call that is not counted."""
    return next((kind for kind, pattern in _CALL_KINDS if re.search(pattern, name)), None)


@lru_cache(maxsize=1 << 16)
def host_cause(name: str) -> Cause | None:
    """The cause of waiting that a region, function or call of this name stands for, if any."""
    found = (cause for cause, pattern in _HOST_CAUSES.items() if re.search(pattern, name[:300], re.I))
    return next(found, None)


@lru_cache(maxsize=1 << 16)
def work_cause(kind: ActivityKind, name: str) -> Cause:
    """Whether a GPU operation is compute, communication or a kind of copy."""
    if kind in ("kernel", "graph"):
        sends = _COMMUNICATION.search(name) and not _BESIDE_COMMUNICATION.search(name)
        return Cause.COMMUNICATION if sends else Cause.COMPUTE
    if kind == "copy" and "Pageable" in name:
        return Cause.PAGEABLE_COPY
    return Cause.PINNED_COPY if kind == "copy" and "Pinned" in name else Cause.OTHER_COPY


def region_name(text: str) -> str:
    """Drop what ``emit_nvtx`` adds to a name, which would make each call a region of its own."""
    return _EMIT_NVTX_SUFFIX.sub("", text) if " = " in text else text


class Span(Struct, frozen=True, gc=False):
    """A named stretch of a host thread: a region, a function, or a call to CUDA."""

    name: str
    start: float
    end: float
    thread: Thread


def calls_of(calls: Sequence[Span], kind: CallKind) -> list[Span]:
    names = {name for name in {call.name for call in calls} if call_kind(name) == kind}
    return [call for call in calls if call.name in names] if names else []


@dataclass(frozen=True, eq=False)
class Operator:
    """A PyTorch operator with one set of arguments. All such calls share one object."""

    name: str
    inputs: Inputs | None = None


class Source(NamedTuple):
    """A place in the code, as in ``train.py:14 in log_norms``."""

    function: str
    """The user's innermost frame. Where the stack has none, a library's."""
    library: str | None = None
    """The innermost frame of a library that it called."""


class Activity(Struct, gc=False):
    """Something that ran on a GPU. What it says of the host is filled in once all events are read."""

    kind: ActivityKind
    name: str
    start: float
    end: float
    device: Hashable
    stream: Hashable = None
    size: int | None = None
    """The bytes of a copy, if the trace has them."""
    launch: Span | None = None
    regions: tuple[str, ...] = ()
    """The regions that were open at the launch, outermost first."""
    count: int = 1
    """More than 1 where the file holds only the sum of several operations."""
    operator: Operator | None = None
    operator_call: int = 0
    """Tells the calls of ``operator`` apart."""
    source: Source | None = None
    unnumbered: bool = False
    """It has no correlation id, so its launch may be in the trace and yet cannot be found."""


@dataclass
class Events:
    profiler: str
    gpus: list[str] = field(default_factory=list)
    rank: int | None = None
    step_name: str | None = None
    """The region that marks a step, where the trace itself says so."""
    instead_of_work: str | None = None
    """What the trace records in place of GPU work, and how to get that."""
    activities: list[Activity] = field(default_factory=list)
    calls: list[Span] = field(default_factory=list)
    """The calls to CUDA that ``call_kind`` counts."""
    spans: list[Span] = field(default_factory=list)
    """The user's regions."""
    functions: list[Span] = field(default_factory=list)
    """Other host work that may keep the GPU waiting: slow operators, and whatever has a ``host_cause``."""
    frames: list[Span] = field(default_factory=list)
    """The calls of Python functions that have a ``frame_of``."""
    backward: list[tuple[Span, Span]] = field(default_factory=list)
    """Each backward operator, and the start of its forward one. Only kept where there are frames."""
    helper_threads: set[Thread] = field(default_factory=set)
    """Threads that launch work on behalf of another, as autograd's do for the caller of ``backward()``."""
    mended: int = 0
    """Events that were not valid JSON, but whose fields could be read."""
    skipped: int = 0
    """Host events that could not be read."""
    cut_at: float | None = None
    """When the profiler stopped writing events, if it did so by itself."""
    notes: list[str] = field(default_factory=list)
    """What only the reader of this format can tell. Each completes a sentence that begins "The trace"."""
    sums_only: bool = False
    """The file has a total for each name and no timeline, so the activities are laid end to end."""

    def start(self) -> float:
        """When the recording begins, once the activities are in order."""
        first: float = min(map(attrgetter("start"), chain(self.activities[:1], self.spans, self.calls)))
        return first


class NotATrace(GpuloreError):
    """The file is of another kind, or of a process without a GPU, as opposed to a damaged trace."""


def too_large(path: Path) -> GpuloreError:
    return GpuloreError(
        f"the trace is too large: the limits are {MOST_BYTES // 10**9} GB unpacked and "
        f"{MOST_OPERATIONS:,} GPU operations, within this machine's memory",
        path=path,
        hint="Record fewer steps.",
    )
