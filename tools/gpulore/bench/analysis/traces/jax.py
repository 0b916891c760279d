"""The Chrome traces that ``jax.profiler.trace`` and other users of XLA's profiler write.

Their events have no category. Each GPU is a process whose threads are its streams, and the host's event for
a launch has the name and the ``correlation_id`` of what it launched.
"""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Sequence
from sys import intern

from gpulore.bench.analysis.traces.events import Activity, ActivityKind, Events, Span, Thread, host_cause
from gpulore.bench.analysis.traces.json_stream import Event

_WAITS = re.compile(
    r"BlockUntilReady|block_until_ready|^np\.asarray\(jax\.Array\)|(Stream|Ctx|Event)Synchronize"
)
# XLA marks its own functions in the same way as the user's regions. These are left out, with all inside them.
_RUNTIME = re.compile(r"::|^(Pjit|PJRT|shard_args|DevicePut|[DH]2[DH] |<UNKNOWN>|cu[A-Z]|np\.asarray)")
_RUNS_NOTHING = re.compile(r"(cu|hip)(?!\w*(Launch|Memcpy|Memset))[A-Z]|Memory[A-Z]|Host(Un)?[Rr]egister")
"""Calls that have a correlation id like a launch, and no work on the GPU."""
_NO_STREAM = (
    "XLA's profiler recorded no GPU stream. Check that `jax.devices()` lists a GPU; TPUs are not read."
)
_EVENT_CAPS = (1_000_000, 5_000_000)
"""XLA writes only the earliest events, up to a cap that depends on its version, and leaves no mark."""
_CUT = (
    "stops at the most events that JAX writes, so the rest of the run is missing. "
    "Record fewer steps, or raise `TF_PROFILER_TRACE_VIEWER_MAX_EVENTS`."
)
_COPY = re.compile(r"kind_src:(\w+) kind_dst:(\w+) size:(\d{1,20})")


def is_jax(first: Sequence[Event]) -> bool:
    return any(e.name == "process_name" and re.search("/(device|host):", str(e.args.name)) for e in first)


class JaxCollector:
    def __init__(self) -> None:
        self.events = Events("JAX profiler", instead_of_work=_NO_STREAM)
        self._gpus: set[Hashable] = set()
        self._streams: set[Thread] = set()
        self._correlations: list[Hashable] = []
        self._launches: dict[Hashable, Span] = {}
        self._marks: list[Span] = []
        self._count, self._latest = 0, -math.inf

    def add(self, batch: Sequence[Event]) -> None:
        for event in batch:
            if event.name == "process_name" and "/device:GPU" in str(event.args.name):
                self._gpus.add(event.pid)
            elif event.name == "thread_name" and str(event.args.name).startswith("Stream"):
                self._streams.add((event.pid, event.tid))
        for event in batch:
            if event.ph != "X":
                continue
            self._count += 1
            if event.ts is not None and event.ts > self._latest:
                self._latest = event.ts
            if event.pid not in self._gpus:
                self._add_host(event)
            elif (event.pid, event.tid) in self._streams:  # a GPU's other lines repeat the streams' work
                self._add_activity(event)

    def finish(self) -> Events:
        events = self.events
        for activity, correlation in zip(events.activities, self._correlations, strict=True):
            activity.launch = self._launches.get(correlation) if correlation not in (0, "0") else None
            activity.unnumbered = correlation in (None, 0, "0")
        if any(math.isclose(self._count, cap, rel_tol=1e-3) for cap in _EVENT_CAPS):
            events.cut_at = self._latest
            events.instead_of_work = f"It {_CUT}"
            events.notes.append(_CUT)
        # XLA's own threads call no jitted function and mark no step.
        users = {s.thread for s in self._marks if s.name.startswith("Pjit") or s.name == events.step_name}
        runtime_until: dict[Thread, float] = {}
        for span in sorted(self._marks, key=lambda span: (span.start, -span.end)):
            if span.start < runtime_until.get(span.thread, -math.inf):
                continue
            if _RUNTIME.search(span.name) or (users and span.thread not in users):
                runtime_until[span.thread] = span.end
                events.functions.append(span)
            else:
                events.spans.append(span)
        launchers = {launch.thread for launch in self._launches.values()}
        events.helper_threads = launchers - {span.thread for span in events.spans}
        return events

    def _add_activity(self, event: Event) -> None:
        kind: ActivityKind = "copy" if event.name.startswith("Memcpy") else "kernel"
        kind = "memset" if event.name.startswith("Memset") else kind
        name, size = event.name, None
        if kind == "copy":
            name = re.sub(r"Memcpy(\w)2(\w)", r"Memcpy \1to\2", name)
            if details := _COPY.search(event.args.memcpy_details):
                name, size = f"{name} ({details[1].title()} -> {details[2].title()})", int(details[3])
        start = math.nan if event.ts is None or not (event.ts or event.dur) else event.ts
        # An operation's name, as in `jit(f)/mlp/tanh`, holds the named scopes around it.
        scopes = tuple(map(intern, str(event.args.name or "").split("/")[:-1]))
        end = start + (math.nan if event.dur is None else event.dur)
        self.events.activities.append(
            Activity(kind, intern(name), start, end, event.pid, event.tid, size, None, scopes)
        )
        self._correlations.append(event.args.correlation_id)

    def _add_host(self, event: Event) -> None:
        if event.ts is None or event.dur is None or not 0 <= event.dur < math.inf:
            self.events.skipped += 1
            return
        name, place = intern(event.name), (event.ts, event.ts + event.dur, (event.pid, event.tid))
        if event.args.correlation_id is not None and not _RUNS_NOTHING.match(name):
            is_work = not name.startswith(("Memcpy", "Memset"))
            call = "cuGraphLaunch" if "GraphLaunch" in name else "cuLaunchKernel" if is_work else name
            self._launches[event.args.correlation_id] = launch = Span(call, *place)
            self.events.calls += [launch] * is_work
        elif _WAITS.search(name):
            self.events.calls += [Span("cuStreamSynchronize", *place)] * (not name.startswith("$"))
        elif event.args.step_num is not None:
            self.events.step_name = name
            self._marks.append(Span(name, *place))
        else:
            if host_cause(name):
                self.events.functions.append(Span(name, *place))
            if not name.startswith("$"):  # a Python function
                self._marks.append(Span(name, *place))
