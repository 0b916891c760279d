"""One side's function in a worker: loaded once, then called and timed on request."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

from gpulore.bench.measure import settings, values
from gpulore.bench.measure.cuda_driver import open_any_device
from gpulore.bench.measure.device import Device, require_torch
from gpulore.bench.measure.flush import cache_flush
from gpulore.bench.measure.hosting.mirror import Mirror, checksum
from gpulore.bench.measure.hosting.start import Seeds
from gpulore.bench.measure.observers import Subject
from gpulore.bench.measure.target import load_target
from gpulore.bench.measure.timers import repeated, time_device, time_host, time_least_interrupted
from gpulore.bench.measure.tracing import Call
from gpulore.bench.measure.user_code import checked_call, make_arguments, user_error
from gpulore.bench.measure.warmup import warm_up
from gpulore.support.errors import GpuloreError

_hosts: list[Host] = []  # holds the one of this process


class Work(NamedTuple):
    """What a worker is to load."""

    side: str
    target: str
    inputs: str | None
    inputs_are_foreign: bool
    """Whether the inputs' file lies beside the other side's, so that its modules must not stay loaded."""
    root: str | None
    """A folder to import from before any other."""
    device: str
    seed: int


class Turn(NamedTuple):
    """How a side is timed each time that its turn comes."""

    by_device: bool
    is_cold: bool
    block: int
    """The calls in a sample."""
    lead_in: int
    """The calls that come first and do not count, since those just after a switch of process are slow."""
    samples: int


class Host:
    def __init__(self, work: Work) -> None:
        self.side = work.side
        seeds = Seeds(work.seed)
        sys.path[:0] = [work.root] if work.root else []
        self.device: Device = open_any_device(work.device)
        seeds.reset()
        foreign = _load_and_forget(work.inputs) if work.inputs and work.inputs_are_foreign else None
        seeds.reset()
        self.function = load_target(work.target)
        self.make = foreign or (load_target(work.inputs) if work.inputs else None)
        seeds.reset()
        self.args, self.kwargs = make_arguments(self.make)
        self.is_awaited = False
        self._flush: Call | None = None

    def call(self) -> Call:
        call = checked_call(Subject(self.side, self.function, self.args, self.kwargs, self.device.name))
        return (lambda: values.wait(call())) if self.is_awaited else call

    def checksum(self) -> int:
        """Equal in two workers whose arguments are equal."""
        return checksum(Mirror().pack((self.args, self.kwargs)))

    def set_arguments(self, packed: Any) -> None:
        self.args, self.kwargs = Mirror().unpack(packed, (self.args, self.kwargs))

    def prepare(self, turn: Turn, is_awaited: bool) -> None:
        """Do what is slow only once: the first call, which may compile, and the profiler's start."""
        self.is_awaited, self._flush = is_awaited, cache_flush(self.device) if turn.is_cold else None
        time_host(self.device, [self.call()])
        if turn.by_device:
            self.start_profiler()

    def start_profiler(self) -> None:
        time_device(self.device, [])

    def warm(self, most_s: float) -> tuple[int, bool, float]:
        """Call it until its time is steady. Returns the number of calls, whether it is, and that time."""
        times, steady = warm_up(partial(time_host, self.device), self.call(), least_s=0.02, most_s=most_s)
        return len(times), steady, median(times[-5:])

    def time_block(self, block: int) -> tuple[float, float]:
        """The microseconds of one call in a block: until its work is done, and until it returns."""
        calls = repeated(self.call(), block)
        start = perf_counter()
        calls()
        returned = perf_counter()
        self.device.synchronize()
        return (perf_counter() - start) * 1e6 / block, (returned - start) * 1e6 / block

    def take_turn(self, turn: Turn) -> list[float]:
        """Microseconds a call, for each sample that counts."""
        call, timer = self.call(), time_device if turn.by_device else time_least_interrupted
        repeated(call, turn.lead_in)()
        times = timer(self.device, [repeated(call, turn.block)] * turn.samples, self._flush)
        return [time / turn.block for time in times]

    def settings(self) -> settings.Settings:
        """In a form that can be compared with those of another version of torch."""
        found = settings.read().items()
        return {name: each if isinstance(each, int | None) else str(each) for name, each in found}


def _load_and_forget(target: str) -> Callable[..., Any]:
    """Load a function, and leave the names of its neighbours free for other modules."""
    search_path = sys.path[:]
    function = load_target(target)
    roots = [Path(entry).resolve() for entry in sys.path if entry not in search_path]
    sys.path[:] = search_path
    for name, module in list(sys.modules.items()):
        file, top = Path(getattr(module, "__file__", None) or ""), name.partition(".")[0]
        if any(file.is_relative_to(root / top) or file.parent == root for root in roots):
            del sys.modules[name]
    return function


def import_ahead(device: str) -> None:
    """Do the slow import while the worker waits for its turn. It takes no memory on the GPU."""
    if device != "cpu":
        with suppress(GpuloreError):
            require_torch()


def load(kind: type[Host], work: Work) -> None:
    _hosts.append(kind(work))


def ask(method: Callable[..., Any], *args: Any) -> Any:
    """Call a method of this process's host."""
    try:
        return method(_hosts[0], *args)
    except (RuntimeError, MemoryError) as error:  # a GPU reports a kernel's fault at some later wait
        raise user_error(f"the {_hosts[0].side}", error) from error
