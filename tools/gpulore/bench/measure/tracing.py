"""What the GPU did for each call, from CUPTI's activity records."""

from __future__ import annotations

import ctypes
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from gpulore.bench.measure.device import Device, Unsupported
from gpulore.bench.measure.kernels import MARK, marker

Call = Callable[[], object]

# The profiler drops records whose GPU timestamps fall outside its window, and the two clocks can
# disagree. A trace that lost a marker is taken again with wider margins.
_MARGINS_S = (0.0005, 0.02, 0.2)


class Activity(NamedTuple):
    """A kernel, copy or memset. Times count from the start of the trace."""

    name: str
    stream: int
    start_us: float
    end_us: float


def trace_calls(device: Device, calls: Sequence[Call], before: Call | None = None) -> list[list[Activity]]:
    """For each call, its activity on every stream. The device is idle when a call starts.

    ``before`` runs ahead of each call and is left out. If records are lost, the calls run again.
    """
    if not device.is_gpu:
        raise Unsupported("there is no GPU activity to trace on the CPU")
    steps = list(calls) if before is None else [step for call in calls for step in (before, call)]
    for margin_s in _MARGINS_S:
        groups = split_at_marks(_record(device, steps, margin_s))
        if len(groups) == len(steps):
            return groups if before is None else groups[1::2]
    raise Unsupported(
        "the profiler's trace lacks GPU activity", hint="Stop any other profiler, and check that CUPTI loads."
    )


def _record(device: Device, steps: Sequence[Call], margin_s: float) -> list[tuple[int, Activity]]:
    try:
        import torch
    except ImportError:
        raise Unsupported("tracing the GPU needs torch") from None

    if torch.autograd.ProfilerActivity.CUDA not in torch.autograd._supported_activities():
        raise Unsupported("this build of torch cannot trace GPU activity")
    if torch.autograd._profiler_enabled():
        raise Unsupported("another profiler is running", hint="Measure outside it.")
    mark = marker(device)
    device.synchronize()
    # torch.profiler wraps this class, but builds an object for every event and imports the compiler.
    with torch.autograd.profiler.profile(use_device="cuda", use_cpu=False, use_kineto=True) as profile:
        time.sleep(margin_s)
        for step in steps:
            mark()
            step()
            device.synchronize()
        mark()
        device.synchronize()
        time.sleep(margin_s)
    return _on_the_gpu(profile.kineto_results, torch.autograd.DeviceType.CUDA)


def detach() -> bool:
    """Detach CUPTI, which otherwise goes on slowing every launch: by 2 µs on an H200. False where it is
    unsafe.

    Before CUDA 12.6, a graph can crash a later trace. A process group has threads that call CUDA meanwhile.
    """
    torch, dist = sys.modules["torch"], sys.modules.get("torch.distributed")
    version = tuple(map(int, (torch.version.cuda or "0").split(".")))
    if version < (12, 6) or (dist and dist.is_available() and dist.is_initialized()):
        return False
    try:
        cupti = ctypes.CDLL(f"libcupti.so.{version[0]}", mode=os.RTLD_NOLOAD)
    except OSError:
        return False
    torch.cuda.synchronize()
    return not torch.autograd._profiler_enabled() and cupti.cuptiFinalize() == 0


def _on_the_gpu(results: Any, gpu: Any) -> list[tuple[int, Activity]]:
    origin = results.trace_start_ns()
    found = []
    for event in results.events():
        if event.device_type() == gpu and not event.is_user_annotation():
            start = (event.start_ns() - origin) / 1000
            end = start + event.duration_ns() / 1000
            found.append(
                (event.correlation_id(), Activity(event.name(), event.device_resource_id(), start, end))
            )
    return found


def split_at_marks(launched: Iterable[tuple[int, Activity]]) -> list[list[Activity]]:
    """Group the activities that were launched between each marker and the next.

    They are ordered by CUPTI's launch numbers, which span all threads, and not by timestamps.
    """
    groups: list[list[Activity]] = []
    for _, activity in sorted(launched, key=lambda item: (item[0], item[1].start_us)):
        if activity.name == MARK:
            groups.append([])
        elif groups:
            groups[-1].append(activity)
    return groups[:-1]


def full_trace(device: Device) -> AbstractContextManager[object]:
    """Trace operators and GPU activity as ``torch.profiler`` does, at the same cost to the host."""
    import torch

    trace: AbstractContextManager[object] = torch.autograd.profiler.profile(
        use_device="cuda" if device.is_gpu else None, use_kineto=True
    )
    return trace
