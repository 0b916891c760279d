"""What a check measures with: the device, its timers and a seeded source of coin flips."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from importlib import import_module
from random import Random
from statistics import median
from typing import Literal, TypeVar

from gpulore.bench.measure.device import Device, open_device
from gpulore.bench.measure.flush import cache_flush
from gpulore.bench.measure.kernels import spin
from gpulore.bench.measure.nvml import open_nvml
from gpulore.bench.measure.pairing import time_pairs
from gpulore.bench.measure.timers import Timer, repeated, time_device, time_events, time_host
from gpulore.bench.measure.tracing import Call, full_trace
from gpulore.bench.measure.warmup import warm_up
from gpulore.bench.probe.replay import replay, run_marked
from gpulore.support.process import python_command

_T = TypeVar("_T")


class Rig:
    """Times calls on a device, in µs. Checks measure only through it, so tests can stand in for a GPU."""

    repeated = staticmethod(repeated)  # here, so that a check need not import the timers to be judged

    def __init__(self, device: Device, seed: int = 0, *, quick: bool = False) -> None:
        self.device = device
        self.quick = quick
        self.coin = Random(seed)

    def effort(self, full: _T, quick: _T) -> _T:
        """The first value in a full run, and the second under ``--quick``."""
        return quick if self.quick else full

    def host(self, calls: Sequence[Call]) -> list[float]:
        return time_host(self.device, calls)

    def events(self, calls: Sequence[Call], block_us: float = 0) -> list[float]:
        return time_events(self.device, calls, block_us=block_us)

    def traced(self, calls: Sequence[Call], before: Call | None = None) -> list[float]:
        return time_device(self.device, calls, before)

    def back_to_back(self, calls: Sequence[Call]) -> list[float]:
        """Time the calls with no pause between them, as under a sustained load."""
        return self.events(calls) if self.device.is_gpu else self.host(calls)

    def pairs(self, timer: Timer, a: Call, b: Call, count: int) -> tuple[list[float], list[float]]:
        """The times of ``a`` and of ``b``, from pairs in coin-flip order."""
        timed = time_pairs(timer, a, b, count, self.coin)
        return timed.a, timed.b

    def shuffled(self, timer: Timer, calls: Sequence[Call], rounds: int) -> list[list[float]]:
        """The times of each call, from rounds in which all run in random order."""
        order = [index for _ in range(rounds) for index in self.coin.sample(range(len(calls)), len(calls))]
        times: list[list[float]] = [[] for _ in calls]
        for index, taken in zip(order, timer([calls[index] for index in order]), strict=True):
            times[index].append(taken)
        return times

    def warm(self, call: Call) -> float:
        """Warm the call up, and say roughly how long it takes."""
        return median(warm_up(self.host, call, most_s=0.3).times_us[1:][-5:])

    def calls_in(self, call: Call, milliseconds: float) -> int:
        """How many calls in a row last about this long. It warms the call up."""
        self.warm(call)
        each = self.host([repeated(call, 4)])[0] / 4
        return max(1, round(milliseconds * 1000 / each))

    def rest(self, seconds: float) -> None:
        self.device.synchronize()
        time.sleep(seconds)

    def spin(self, microseconds: float) -> Call:
        return spin(self.device, microseconds)

    def flush(self, by: Literal["reading", "writing"]) -> Call:
        return cache_flush(self.device, by)

    def profiling(self) -> AbstractContextManager[object]:
        return full_trace(self.device)

    def neighbours(self) -> int | None:
        nvml = open_nvml(self.device)
        return None if nvml is None else nvml.neighbours()

    def replayed(
        self, workload: Callable[[Rig], Sequence[Call]], counters: Sequence[str]
    ) -> list[list[dict[str, float]]]:
        """For each call that ``workload`` returns, the counters of each of its kernels, read by ``ncu``.

        ``workload`` must be a module-level function, because a second process imports it.
        """
        command = python_command(_run_workload, self.device.name, workload.__module__, workload.__name__)
        return replay(command, counters)


def _run_workload(device_name: str, module: str, workload: str) -> None:
    device = open_device(device_name)
    run_marked(device, getattr(import_module(module), workload)(Rig(device)))
