"""A pair of functions for each code that `compare` can give.

Only rows that need torch import it, so workers start soon.
"""

import math
import threading
import time
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from gpulore.bench.compare.sides.programs import Loaded, Program
from gpulore.bench.measure.observers import Observer, ObserverUnavailable
from tests.clock import CLOCK

ROWS = {}
KEEP_SAMPLING = tuple(1.5 + step / 1000 for step in range(1000))
"""Some of these always lie in the interval."""


@dataclass(frozen=True)
class Row:
    build: object
    verdict: str
    machine: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)


def row(verdict="invalid", machine=None, **options):
    """The function's name is the code that is expected.

    It returns both sides, and the inputs unless they are `make`.
    """

    def register(build):
        ROWS[build.__name__] = Row(build, verdict, machine or {}, options)

    return register


@dataclass(frozen=True)
class SideOf(Program):
    code: str
    index: int

    def load(self, device, point):
        CLOCK.reset(**ROWS[self.code].machine)
        *sides, inputs = (*ROWS[self.code].build(), make)[:3]
        return Loaded(sides[self.index], inputs)


class Absent(Observer):
    def start(self):
        raise ObserverUnavailable("no rights")


def job(code, **where):
    from gpulore.bench.compare.jobs import Job
    from gpulore.bench.compare.options import Options

    options = Options(**{"seed": 1, "budget": 0.5} | ROWS[code].options)
    observers = [Absent()] * (code == "unavailable")
    return Job(
        [SideOf(code, 0), SideOf(code, 1)], ["old", "new"], None, options, observers=observers, **where
    )


def make():
    return np.random.rand(64).astype("float32")


def taking(us, function=np.abs, **how):
    def call(*arguments):
        CLOCK.launch(us() if callable(us) else us, **how)
        return function(*arguments)

    return call


def pair(candidate, baseline=np.abs):
    return taking(1000, baseline), taking(500, candidate)


@row()
def mismatch():
    """Wrong on one call in fifty."""
    calls = count(1)
    return pair(lambda x: np.abs(x) + (next(calls) % 50 == 0))


@row()
def precision():
    return pair(lambda x: np.abs(x).astype("float16").astype("float32"))


@row()
def domain():
    return pair(np.copy)


@row()
def parameters():
    gain = np.ones(64, "float32")
    return pair(np.abs, lambda x: np.abs(x) * gain)


@row()
def state():
    def counting(step):
        total = np.zeros(64, "float32")
        return lambda x: (np.add(total, step * x, out=total), np.abs(x))[1]

    return pair(counting(2), counting(1))


@row()
def cached():
    kept = {}
    return pair(lambda x: kept.setdefault(id(x), np.abs(x).tolist()), lambda x: np.abs(x).tolist())


@row()
def mutation():
    return pair(lambda x: (np.abs(x), x.fill(0))[0])


@row()
def overrun():
    import ctypes

    import torch

    def spilling(x):
        out = torch.empty(80)[:64] if torch._C._len_torch_dispatch_stack() == 0 else torch.empty(64)
        ctypes.memset(out.data_ptr(), 0, 4 * 80)  # a whole block, as a kernel without a mask writes
        return torch.abs(x, out=out)

    return *pair(spilling, torch.abs), lambda: torch.rand(64)


@row()
def alias():
    return pair(lambda x: x[:], np.copy)


@row()
def overwritten():
    out = np.empty(64, "float32")
    return pair(lambda x: np.abs(x, out=out))


@row()
def unfinished():
    def leaving(x):
        (timer := threading.Timer(1, int)).daemon = True
        timer.start()
        return np.abs(x)

    return pair(leaving)


@row()
def subclass():
    return pair(lambda x: np.abs(x).view(type("Lazy", (np.ndarray,), {})))


@row()
def patched():
    def patching(x, real=time.monotonic_ns):
        time.monotonic_ns = lambda: real()  # noqa: PLW0108
        return np.abs(x)

    return pair(patching)


@row(quality="cosine", min_quality=0.999)
def quality():
    return pair(lambda x: np.abs(x).round(0))


@row()
def insensitive():
    return pair(np.ones_like, lambda x: x * 0 + 1)


@row("faster")
def unchecked():
    return pair(lambda x: None, lambda x: None)


@row("faster")
def fixed_inputs():
    return *pair(lambda: 1.5, lambda: 1.5), tuple


@row("faster")
def unrepeatable():
    def noisy(x):
        return x + np.random.default_rng(time.time_ns()).standard_normal((200, 64))

    return pair(noisy, noisy)


@row("faster")
def modes():
    import torch

    weight = torch.full([64], 2.0, requires_grad=True)
    return *pair(torch.no_grad()(lambda x: x * weight), lambda x: x * weight), lambda: torch.rand(64)


@row("faster")
def settings():
    import gc

    return pair(lambda x: (gc.disable(), np.abs(x))[1])


@row("faster")
def layout():
    return pair(lambda x: np.repeat(np.abs(x), 2)[::2])


@row("faster")
def in_place():
    return pair(*[lambda x: np.negative(x, out=x)] * 2)


@row("faster")
def tolerance():
    """The baseline rounds its values away, and the candidate does not."""
    return pair(np.copy, lambda x: x + 4000 - 4000)


@row("slower")
def slow_calls():
    calls = count(1)
    return taking(1000), taking(lambda: 25_000 if next(calls) % 8 == 0 else 500)


@row("faster", {"noise": 0.05}, budget=2, thresholds=KEEP_SAMPLING)
def drift():
    return [taking(lambda us=us: us * (1 + 0.15 * math.log1p(CLOCK.host / 1e5))) for us in (1000, 500)]


@row("faster")
def unsteady():
    calls = count()
    return taking(1000), taking(lambda: 500 / (1 + next(calls) / 300))


@row("inconclusive")
def budget():
    return [taking(lambda each=each: 1000 + 600 * ((CLOCK.host // 250_000 + each) % 2)) for each in (0, 1)]


@row("faster", {"noise": 0.05}, budget=2, thresholds=KEEP_SAMPLING)
def busy_host():
    def disturbed(us):
        calls = count()
        return taking(lambda: us * (1 + 3 * (next(calls) * us // 300_000 % 2)))

    return disturbed(1000), disturbed(500)


@row("faster", {"throttle": 0x20})
def throttled():
    return pair(np.abs)


@row("faster", {"neighbours": 3})
def neighbours():
    return pair(np.abs)


@row("slower")
def clocks_disagree():
    return taking(100), taking(50, host_us=200)


@row("slower", regime="sustained")
def regimes_disagree():
    return taking(4000), taking(lambda: 9000 if CLOCK.queue - CLOCK.host > 50_000 else 2000)


@row("faster", {"watts": (750, 400)})
def sustained_skipped():
    return taking(1000), taking(900, name="frugal")


@row("faster")
def no_gpu_work():
    return [lambda x, us=us: (CLOCK.spend(us), np.abs(x))[1] for us in (1000, 500)]


@row("faster", {"traced": True})
def traced_before():
    return taking(1, launches=100, host_us=2), taking(150)


@row("faster")
def unavailable():
    return pair(np.abs)


@row("faster")
def fits_in_cache():
    return pair(np.abs)


@row("faster")
def interval():
    return pair(np.abs)
