"""Compares a sweep's functions at a point: in this process, or in a child that may crash."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from gpulore.bench.compare.checking import Checks
from gpulore.bench.compare.outputs.calling import run
from gpulore.bench.compare.pilot import Sketch
from gpulore.bench.compare.protocol import run_comparison
from gpulore.bench.compare.record import ComparisonRecord
from gpulore.bench.compare.sweeps.plan import Point, points
from gpulore.bench.compare.sweeps.running import Match
from gpulore.bench.compare.timing.observing import ObserverWarning
from gpulore.bench.measure.child import ChildError, Worker, notify
from gpulore.bench.measure.cuda_driver import open_any_device
from gpulore.bench.measure.meter import Meter
from gpulore.bench.measure.target import Clash, load_target, require_own_imports, split_target
from gpulore.bench.measure.watchdog import GRACE_S, IMPORTS_S, hang_error
from gpulore.support.errors import GpuloreError


class Workload:
    """The functions by their names in the plan, and the function that makes their inputs at a point."""

    def __init__(
        self,
        functions: Mapping[str, Callable[..., Any]],
        inputs: Callable[..., Any],
        grid: Mapping[str, Sequence[Any]],
        meter: Meter,
    ) -> None:
        for name, function in {**functions, "inputs": inputs}.items():
            if not callable(function):
                raise GpuloreError(f"{name} cannot be called", hint="Pass a function, not its result.")
        self._functions, self._inputs, self._points, self.meter = functions, inputs, points(grid), meter
        _require_parameters(inputs, self._points[0])

    def measure(self, match: Match, on_step: Callable[[str], object] = lambda _: None) -> ComparisonRecord:
        return run_comparison(
            [self._functions[name] for name in match.names],
            partial(self._inputs, **self._points[match.point]),
            self.meter,
            match.options,
            names=match.names,
            on_step=on_step,
            make_checks=_AlreadyChecked if match.is_duel else Checks,
            is_brief=True,
        )


def _require_parameters(inputs: Callable[..., Any], point: Point) -> None:
    try:
        with suppress(ValueError):  # a built-in function may have no signature
            inspect.signature(inputs).bind(**point)
    except TypeError as error:
        hint = f"Give the grid and its parameters the same names. The grid has {', '.join(point)}."
        raise GpuloreError(f"the inputs function does not fit the grid: {error}", hint=hint) from None


class _AlreadyChecked(Checks):
    """For a duel. Both sides have matched the baseline at this point, so they need not match each other."""

    def before_timing(self) -> None:
        run(self._sides, self._sides.candidate, self._sides.inputs.timed)
        self._sides.held.restore()

    def after_trace(self, baseline: Sketch, candidate: Sketch) -> None:
        pass

    def after_timing(self, baseline: Sketch) -> None:
        pass


@dataclass(frozen=True)
class Targets:
    """A workload in files, as absolute ``FILE:FUNC``."""

    functions: Mapping[str, str]
    inputs: str
    grid: Mapping[str, Sequence[Any]]
    device: str

    def load(self, names: Iterable[str]) -> Workload:
        """Only the functions that are needed, so that a file which fails to load spoils only its cells."""
        meter = Meter(open_any_device(self.device))  # first, so that the files make their tensors there
        functions = {name: load_target(self.functions[name]) for name in names}
        return Workload(functions, load_target(self.inputs), self.grid, meter)

    def check(self) -> None:
        """Raise if the baseline's file does not load, or a kernel's fault has left the device unusable."""
        files = {name: split_target(target)[0] for name, target in self.functions.items()}
        baselines = next(iter(files.values()))
        self.load(name for name, file in files.items() if file == baselines).meter.device.synchronize()

    def measure(self, match: Match) -> ComparisonRecord:
        warnings.simplefilter("ignore", ObserverWarning)  # the report has them
        try:
            return self.load(match.names).measure(match, notify)
        finally:  # a function may import when it is called, and fail on another side's module
            require_own_imports(list(self.functions.values()))


class Isolated:
    """Measures in one child process, and in a new one after a crash, a hang, a kernel's fault or a clash."""

    def __init__(self, targets: Targets, worker: Worker, timeout: float) -> None:
        self._targets, self._worker, self._timeout = targets, worker, timeout
        self._check()

    def _check(self) -> None:
        self._worker.call(self._targets.check, limit_s=self._timeout + IMPORTS_S)

    def measure(self, match: Match) -> ComparisonRecord:
        with suppress(Clash):  # perhaps with the modules of a function in an earlier cell
            return self._measure(match)
        self._worker.close()
        return self._measure(match)

    def _measure(self, match: Match) -> ComparisonRecord:
        try:
            self._check()
        except ChildError:  # the worker has been ended
            self._check()
        steps = ["starting"]
        try:
            limit_s = self._timeout + GRACE_S
            return self._worker.call(self._targets.measure, match, limit_s=limit_s, on_notice=steps.append)
        except ChildError as error:
            if error.how == "hung":
                raise hang_error(steps[-1], self._timeout) from None
            raise GpuloreError(f"{error.cause} while {steps[-1]}") from None
