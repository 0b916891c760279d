"""Ways to time calls. Each returns microseconds, in the order of the calls.

``before`` runs ahead of every call and is not timed: a cache flush, for example.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from time import perf_counter_ns  # bound now, so that code under test cannot patch it

from gpulore.bench.analysis.intervals import union_length
from gpulore.bench.measure.device import Device, Unsupported
from gpulore.bench.measure.kernels import spin
from gpulore.bench.measure.tracing import Activity, Call, trace_calls

Timer = Callable[[Sequence[Call]], list[float]]
"""One of the timers below with its device and options bound."""


def time_host(device: Device, calls: Sequence[Call], before: Call | None = None) -> list[float]:
    """Wall time from an idle device to an idle device: launches and waiting included."""
    times = []
    device.synchronize()
    for call in calls:
        if before is not None:
            before()
            device.synchronize()
        start = perf_counter_ns()
        call()
        device.synchronize()
        times.append((perf_counter_ns() - start) / 1000)
    return times


def time_events(
    device: Device, calls: Sequence[Call], before: Call | None = None, *, block_us: float = 0
) -> list[float]:
    """The time between two events on the current stream, which misses work on any other.

    Nothing waits between the calls. With ``block_us``, the GPU spins that long before each call, so that the
    host has queued all of it when the GPU begins. The spin ends by itself, so a call may synchronise.
    """
    if not device.is_gpu:
        raise Unsupported("there are no CUDA events on the CPU")
    import torch

    block = spin(device, block_us) if block_us else None
    events = [(torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)) for _ in calls]
    device.synchronize()
    for call, (start, end) in zip(calls, events, strict=True):
        if block is not None:
            block()
        if before is not None:
            before()
        start.record()
        call()
        end.record()
    device.synchronize()
    return [start.elapsed_time(end) * 1000 for start, end in events]


def time_device(device: Device, calls: Sequence[Call], before: Call | None = None) -> list[float]:
    """How long the GPU was busy for each call, on any stream. Launches and gaps are left out."""
    return [busy_us(activities) for activities in trace_calls(device, calls, before)]


def busy_us(activities: Sequence[Activity]) -> float:
    return union_length((activity.start_us, activity.end_us) for activity in activities)


def repeated(call: Call, times: int) -> Call:
    """A block of back-to-back calls as one call."""

    def block() -> None:
        for _ in range(times):
            call()

    return block
