"""GPU benchmarking guidance that proves itself.

The names in ``__all__`` are the public API. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from gpulore.support.errors import GpuloreError
from gpulore.support.version import __version__

__all__ = [
    "Comparison",
    "Counters",
    "Generation",
    "GpuloreError",
    "Observer",
    "ObserverUnavailable",
    "Subject",
    "Sweep",
    "Timing",
    "__version__",
    "collect_counters",
    "compare",
    "sweep",
    "time",
    "time_generation",
]

if TYPE_CHECKING:
    from gpulore.bench.compare.api import compare
    from gpulore.bench.compare.result import Comparison
    from gpulore.bench.compare.sweep.api import Sweep, sweep
    from gpulore.bench.compare.timing import Timing, time
    from gpulore.bench.inference.generation import Generation, time_generation
    from gpulore.bench.measure.counters.collect import collect_counters
    from gpulore.bench.measure.counters.observer import Counters
    from gpulore.bench.measure.observers import Observer, ObserverUnavailable, Subject
else:
    _ON_DEMAND = {
        "compare": "compare.api",
        "Comparison": "compare.result",
        "time": "compare.timing",
        "Timing": "compare.timing",
        "sweep": "compare.sweep.api",
        "Sweep": "compare.sweep.api",
        "collect_counters": "measure.counters.collect",
        "Counters": "measure.counters.observer",
        "Generation": "inference.generation",
        "time_generation": "inference.generation",
        "Observer": "measure.observers",
        "ObserverUnavailable": "measure.observers",
        "Subject": "measure.observers",
    }

    def __getattr__(name: str) -> object:
        if name not in _ON_DEMAND:
            raise AttributeError(f"module 'gpulore' has no attribute {name!r}")
        return getattr(import_module(f"gpulore.bench.{_ON_DEMAND[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
