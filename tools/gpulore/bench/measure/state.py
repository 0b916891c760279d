"""State of the process that the code under test shares with the measurement: clocks, settings, seeds."""

from __future__ import annotations

import os
import random
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from operator import attrgetter
from pathlib import Path
from types import BuiltinFunctionType
from typing import Any

from gpulore.bench.measure import settings
from gpulore.bench.measure.device import Device

_CLOCKS = ("perf_counter", "perf_counter_ns", "monotonic", "monotonic_ns", "time", "time_ns")
_TORCH_TIMERS = ("cuda.synchronize", "cuda.Event.record", "cuda.Event.elapsed_time", "cuda.Event.synchronize")
_CONFIGURATIONS = ("torch._inductor.config", "torch._dynamo.config")


def patched_timers() -> list[str]:
    """The clocks and waits that are not what Python and torch define."""
    found = [
        f"time.{name}"
        for name in _CLOCKS
        if not isinstance(clock := getattr(time, name), BuiltinFunctionType) or clock.__name__ != name
    ]
    if torch := sys.modules.get("torch"):
        home = str(Path(torch.__path__[0]))
        for name in _TORCH_TIMERS:
            code = getattr(attrgetter(name)(torch), "__code__", None)
            if code is None or not code.co_filename.startswith(home):
                found.append(f"torch.{name}")
    return found


def compiler_options() -> list[str]:
    """Those of torch's that have been set. ``restoring_state`` does not put them back."""
    texts = (module.codegen_config() for name in _CONFIGURATIONS if (module := sys.modules.get(name)))
    return [
        line for text in texts for line in text.splitlines() if not line.endswith(".deterministic = False")
    ]


@contextmanager
def restoring_state() -> Iterator[None]:
    """Undo changes to the timers, settings, variables and random state, so that none reaches the
    caller's code.
    """
    owners = [(time, name) for name in _CLOCKS]
    if torch := sys.modules.get("torch"):
        owners += [(torch, name) for name in _TORCH_TIMERS]
    with ExitStack() as stack:
        for owner, name in owners:
            timer = settings.attribute(owner, name)
            stack.callback(timer.set, timer.get())
        stack.callback(_set_environment, dict(os.environ))
        stack.callback(settings.write, settings.read())
        has_gpu = torch is not None and torch.cuda.is_initialized()
        for get_state, set_state, _ in _generators(slice(None if has_gpu else 0)):
            stack.callback(_put_back, set_state, get_state())
        yield


@contextmanager
def seeded(device: Device, seed: int) -> Iterator[None]:
    """Seed the default generators of Python, NumPy and torch, and put their states back afterwards."""
    with ExitStack() as stack:
        for get_state, set_state, set_seed in _generators(slice(device.index, device.index + device.is_gpu)):
            stack.callback(_put_back, set_state, get_state())
            set_seed(seed)
        yield


def _set_environment(variables: dict[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables.items() - os.environ.items())


def _put_back(set_state: Any, state: Any) -> None:
    with suppress(RuntimeError):  # after a kernel's fault this fails too, and would hide the cause
        set_state(state)


def _generators(gpus: slice) -> list[tuple[Any, Any, Any]]:
    """For each default generator, the functions that get its state, set its state and seed it."""
    generators: list[tuple[Any, Any, Any]] = [(random.getstate, random.setstate, random.seed)]
    if numpy := sys.modules.get("numpy"):
        generators.append((numpy.random.get_state, numpy.random.set_state, numpy.random.seed))
    if torch := sys.modules.get("torch"):
        ours = (torch.default_generator, *torch.cuda.default_generators[gpus])
        generators += [(each.get_state, each.set_state, each.manual_seed) for each in ours]
    return generators
