"""The Chrome traces that PyTorch's profiler writes, on CUDA and ROCm, since PyTorch 1.8."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from statistics import median_low
from sys import intern

from msgspec.structs import replace

from gpulore.bench.analysis.traces.events import (
    Activity,
    ActivityKind,
    Events,
    Span,
    Thread,
    call_kind,
    host_cause,
    region_name,
)
from gpulore.bench.analysis.traces.json_stream import GPU_CATEGORIES, Args, Event
from gpulore.bench.analysis.traces.operator_log import OperatorLogs
from gpulore.bench.analysis.traces.stacks import frame_of
from gpulore.support.errors import GpuloreError

SLOW_OPERATOR_US = 500
_CALLS = ("cuda_runtime", "hip_runtime", "Runtime", "cuda_driver")  # a runtime call outranks its driver call
_NOT_READ = {
    "cuda_profiler_range": "It has counters in place of times. Record it without `profiler_metrics`.",
    "mtia_ccp_events": "It is of an MTIA accelerator, whose events are not read.",
}
# Older ROCm builds file these under the category of kernels.
_ROCM_KINDS: dict[str, ActivityKind | None] = {
    "CopyHostToDevice": "copy",
    "CopyDeviceToHost": "copy",
    "CopyDeviceToDevice": "copy",
    "FillBuffer": "memset",
    "Marker": None,
}
_Role = tuple[str, list[Span] | None, bool]
"""A call's name, the list that keeps such calls, and whether it copies."""


class _Threads(dict[Thread, Thread]):
    """One object for each thread. Old versions write one id as 7 and as "7"."""

    def __missing__(self, ids: Thread) -> Thread:
        thread = self[ids] = intern(str(ids[0])), intern(str(ids[1]))
        return thread


class KinetoCollector:
    """Keeps what is needed of each event, and links kernels to launches last: they come in any order."""

    def __init__(self, path: Path) -> None:
        self.events = Events("PyTorch profiler")
        self._path = path
        self._origin = 0.0
        self._threads = _Threads()
        # For each activity: its correlation id, its operator's id, and the "process" that stands for its GPU.
        self._correlations: list[int | None] = []
        self._operator_ids: list[int | None] = []
        self._gpus: list[Hashable] = []
        # By process, since each numbers its own: calls and copies' sizes by correlation id, and operators.
        self._launches: dict[Hashable, dict[int | None, Span]] = defaultdict(dict)
        self._sizes: dict[tuple[Hashable, int | None], int] = {}
        self._operators: dict[Hashable, dict[int | None, Span]] = defaultdict(dict)
        self._logs = OperatorLogs(self._threads)
        self._flows: dict[str, dict[Hashable, Span]] = {"s": {}, "f": {}}
        self._call_roles: dict[str, _Role] = {}
        self._possible_spans: list[Span] = []
        self._spans_are_operators = False

    def add(self, batch: Sequence[Event]) -> None:
        groups: dict[str, list[Event]] = defaultdict(list)
        for event in batch:
            if event.ph == "X" or event.cat == "fwdbwd":
                groups[event.cat].append(event)
        if not self._origin:  # count from here: a float of µs since 1970 is too coarse for nanoseconds
            times = [e.ts for group in groups.values() for e in group if e.ts and math.isfinite(e.ts)]
            self._origin = median_low(times or [0.0])
        for category, kind in GPU_CATEGORIES.items():
            self._add_activities(kind, groups[category])
        for category in _CALLS:
            self._add_calls(groups[category])
        self._add_operators(groups["cpu_op"] + groups["Operator"])
        self._add_flows(groups["fwdbwd"])
        self.events.spans += self._spans(groups["user_annotation"])
        functions = groups["python_function"] + groups["overhead"]
        self.events.functions += self._spans([event for event in functions if host_cause(event.name)])
        self.events.frames += self._spans([event for event in functions if frame_of(event.name)])
        for category in _NOT_READ.keys() & groups.keys():
            self.events.instead_of_work = _NOT_READ[category]
        self._spans_are_operators |= bool(groups["Runtime"])

    def finish(self) -> Events:
        events = self.events
        self._link_operators(self._link_launches())
        if events.frames:
            self._link_backward()
        if self._spans_are_operators and not events.spans:
            events.spans, regions = self._possible_spans, set(self._possible_spans)
            events.functions = [span for span in events.functions if span not in regions]
        # Backward operators on CPU tensors run on the main thread, which is still no autograd worker.
        events.helper_threads -= {
            thread for thread in self._threads.values() if str(thread[0]).rpartition(" ")[2] == thread[1]
        }
        return events

    def _link_launches(self) -> dict[Thread, list[Activity]]:
        """Returns the work that each thread launched."""
        owners = self._owners()
        is_merged = len(set(owners.values())) > 1
        launches = {gpu: self._launches[process] for gpu, process in owners.items()}
        launched: dict[Thread, list[Activity]] = defaultdict(list)
        links = zip(self.events.activities, self._correlations, self._operator_ids, self._gpus, strict=True)
        for activity, correlation, operator, gpu in links:
            if not correlation or not (launch := launches[gpu].get(correlation)):
                # Some versions record no driver calls, so Triton's kernels link only to their operator.
                launch = self._operators[owners[gpu]].get(operator) if operator else None
                activity.unnumbered = not correlation
            if launch:
                activity.launch = launch
                launched[launch.thread].append(activity)
            if activity.kind == "copy" and activity.size is None:
                activity.size = self._sizes.get((owners[gpu], correlation))
            if is_merged:  # each process may call its own GPU 0
                activity.device = gpu
        return launched

    def _owners(self) -> dict[Hashable, Hashable]:
        """The process that uses each GPU. Only a file that was merged from several has more than one."""
        processes, gpus = list(self._launches or self._operators), set(self._gpus)
        if len(processes) <= 1:
            return dict.fromkeys(gpus, processes[0] if processes else None)
        # It is the one with the GPU's label, as in "[TP01] 0", and with most of its launches in time.
        fits: dict[Hashable, Counter[Hashable]] = {
            gpu: Counter({each: 0 for each in processes if _label(each) == _label(gpu)}) for gpu in gpus
        }
        for activity, correlation, gpu in zip(
            self.events.activities, self._correlations, self._gpus, strict=True
        ):
            for process in fits[gpu]:
                call = self._launches[process].get(correlation)
                fits[gpu][process] += call is not None and call.start <= activity.start
        best = {gpu: {each for each, n in fit.items() if n == max(fit.values())} for gpu, fit in fits.items()}
        owners: dict[Hashable, Hashable] = {}
        for gpu in sorted(gpus, key=lambda gpu: len(best[gpu])):
            if len(left := best[gpu] - set(owners.values()) or best[gpu]) > 1:
                cause = "it merges several processes, and does not say which of them used which GPU"
                raise GpuloreError(cause, path=self._path, hint="Give a folder with each rank's own trace.")
            owners[gpu] = left.pop() if left else None
        return owners

    def _link_operators(self, launched: Mapping[Thread, list[Activity]]) -> None:
        """By thread and time, since many versions' ids do not lead from a kernel to its operator."""
        origin, earlier = self._origin, 0
        for thread, work in launched.items():
            log = self._logs[thread]
            work.sort(key=attrgetter("launch.start"))
            # The middle of a call is inside its operator even where times are rounded to microseconds.
            times = [(call.start + call.end) / 2 + origin for item in work if (call := item.launch)]
            for activity, at in zip(work, log.running_at(times), strict=True):
                if at >= 0:
                    activity.operator, activity.operator_call = log.operators[at], earlier + at
            earlier += len(log.operators)

    def _link_backward(self) -> None:
        forward, backward = self._flows["s"], self._flows["f"]
        pairs: dict[Thread, list[tuple[Span, Span]]] = defaultdict(list)
        for key in sorted(forward.keys() & backward.keys(), key=lambda key: backward[key].start):
            pairs[backward[key].thread].append((backward[key], forward[key]))
        for thread, found in pairs.items():
            log = self._logs[thread]
            running = log.running_at([mark.start + self._origin for mark, _ in found])
            self.events.backward += [
                (replace(mark, end=log.starts[at] - self._origin + log.lengths[at]), first)
                for (mark, first), at in zip(found, running, strict=True)
                if at >= 0
            ]

    def _add_flows(self, group: Sequence[Event]) -> None:
        """The arrows from each forward operator to its backward one."""
        for event in group:
            if event.ph in self._flows and event.ts is not None:
                time, thread = event.ts - self._origin, self._threads[event.pid, event.tid]
                self._flows[event.ph][thread[0], str(event.id)] = Span("", time, time, thread)

    def _spans(self, group: Sequence[Event]) -> list[Span]:
        origin, threads = self._origin, self._threads
        spans = [
            Span(intern(region_name(e.name)), e.ts - origin, e.ts - origin + e.dur, threads[e.pid, e.tid])
            for e in group
            if e.ts is not None and e.dur is not None and 0 <= e.dur < math.inf
        ]
        self.events.skipped += len(group) - len(spans)
        return spans

    def _add_activities(self, category: ActivityKind, group: Sequence[Event]) -> None:
        origin, activities = self._origin, self.events.activities
        correlations, operators, gpus = self._correlations, self._operator_ids, self._gpus
        for event in group:
            name, args, time, length = intern(event.name), event.args, event.ts, event.dur
            if (kind := _ROCM_KINDS.get(name, category)) is None:
                continue
            if time is None or length is None or not (time or length):
                time = length = math.nan  # no time was recorded
            start = time - origin
            device = event.pid if args.device is None else args.device
            size = _size(args) if kind == "copy" else None
            activities.append(Activity(kind, name, start, start + length, device, args.stream, size))
            correlations.append(args.correlation)
            operators.append(args.operator or args.old_operator)
            gpus.append(event.pid)

    def _add_calls(self, group: Sequence[Event]) -> None:
        for ids, calls in groupby(group, attrgetter("pid", "tid")):
            self._add_calls_of(self._threads[ids], calls)

    def _add_calls_of(self, thread: Thread, calls: Iterable[Event]) -> None:
        origin, launches, roles = self._origin, self._launches[thread[0]], self._call_roles
        for event in calls:
            time, length, correlation = event.ts, event.dur, event.args.correlation
            if time is None:
                self.events.skipped += 1
            elif not correlation or correlation not in launches:  # else a driver call in a runtime call
                name, kept_in, is_copy = roles.get(event.name) or self._role(event.name)
                start = time - origin
                end = start + length if length and length > 0 else start
                call = launches[correlation] = Span(name, start, end, thread)
                if kept_in is not None:
                    kept_in.append(call)
                if is_copy and (size := _size(event.args)) is not None:  # ROCm records it on the call
                    self._sizes[thread[0], correlation] = size

    def _role(self, name: str) -> _Role:
        kept_in = (
            self.events.calls if call_kind(name) else self.events.functions if host_cause(name) else None
        )
        return self._call_roles.setdefault(name, (name, kept_in, "Memcpy" in name))

    def _add_operators(self, group: Sequence[Event]) -> None:
        """Most operators are quick ones of ATen, whose kernels have a recorded call. Just log those."""
        self._logs.add(group)
        origin, threads, events = self._origin, self._threads, self.events
        for event in group:
            name, length = event.name, event.dur
            if name.startswith("aten::") and 0 <= (length or 0) < SLOW_OPERATOR_US:
                continue
            if event.ts is None or length is None or not 0 <= length < math.inf:
                events.skipped += 1
                continue
            name, is_backward, has_cause = _operator_traits(name)
            start, thread = event.ts - origin, threads[event.pid, event.tid]
            span = Span(name, start, start + length, thread)
            self._operators[thread[0]][event.args.operator or event.args.old_operator] = span
            if is_backward:
                events.helper_threads.add(thread)
            elif "::" not in name:  # old versions record a region as an operator without a namespace
                self._possible_spans.append(span)
                self._spans_are_operators |= name.startswith("ProfilerStep#")
            if length >= SLOW_OPERATOR_US or has_cause:
                events.functions.append(span)


@lru_cache(maxsize=4096)
def _operator_traits(name: str) -> tuple[str, bool, bool]:
    """Its plain name, whether it is of the backward pass, and whether it is a cause of waiting."""
    is_backward = re.search(r"^autograd::engine::|^\w+Backward(s|\d*)$", name) is not None
    return region_name(name), is_backward, host_cause(name) is not None


def _label(pid: Hashable) -> str:
    return str(pid).rpartition("]")[0]


def _size(args: Args) -> int | None:
    size = str(args.size if args.bytes is None else args.bytes).removesuffix(".0")
    return int(size) if size.isdecimal() and len(size) < 30 else None
