"""Compares the user's files in a child process, so that a crash or a stuck kernel becomes an error."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from gpulore.bench.compare.options import Options
from gpulore.bench.compare.ranks import compare_on_ranks
from gpulore.bench.compare.record import ComparisonRecord
from gpulore.bench.compare.solutions import compare_solution
from gpulore.bench.compare.timing.observing import ObserverWarning
from gpulore.bench.measure.child import ChildError, Worker, notify
from gpulore.bench.measure.cuda_driver import open_any_device
from gpulore.bench.measure.device import parse_device, require_torch
from gpulore.bench.measure.meter import Meter
from gpulore.bench.measure.observers import Observer
from gpulore.bench.measure.target import Clash, load_target, require_own_imports, short_names, split_target
from gpulore.bench.measure.watchdog import GRACE_S, IMPORTS_S, hang_error
from gpulore.support.errors import GpuloreError


class Job(Protocol):
    """What the child is to compare. Its paths are absolute, since the user's code may change directory."""

    def load(self, device: str) -> None:
        """Do the slow imports."""

    def compare(self, device: str, options: Options, observers: Sequence[Observer]) -> ComparisonRecord: ...


@dataclass(frozen=True)
class Functions:
    """Targets of the form ``FILE:FUNC``."""

    baseline: str
    candidate: str
    inputs: str | None = None

    def load(self, device: str) -> None:
        notify(f"opening {device}")
        open_any_device(device)  # first, so that the user's file makes its tensors on that device
        targets = [self.baseline, self.candidate]
        for target in filter(None, (*targets, self.inputs)):
            notify(f"loading {target}")
            try:
                load_target(target)
            except GpuloreError as error:
                if target != self.baseline and len({split_target(each)[0].parent for each in targets}) > 1:
                    raise Clash(str(error)) from None  # it may have found the other side's modules
                raise
        require_own_imports(targets)

    def compare(self, device: str, options: Options, observers: Sequence[Observer]) -> ComparisonRecord:
        targets = [self.baseline, self.candidate]
        functions, make = list(map(load_target, targets)), self.inputs and load_target(self.inputs)
        meter = Meter(open_any_device(device))
        record = compare_on_ranks(
            functions, make, meter, options, observers, names=short_names(targets), on_step=notify
        )
        require_own_imports(targets)  # a function may import when it is called
        return record


@dataclass(frozen=True)
class Solution:
    """A KernelBench problem and its solution."""

    files: tuple[Path, Path]
    sizes: Mapping[str, Any]
    grad: bool

    def load(self, device: str) -> None:
        notify(f"opening {device}")
        require_torch()
        open_any_device(device)

    def compare(self, device: str, options: Options, observers: Sequence[Observer]) -> ComparisonRecord:
        return compare_solution(
            self.files, self.sizes, device, options, observers, grad=self.grad, on_step=notify
        )


def run_isolated(
    job: Job, device: str, options: Options, observers: Sequence[Observer], on_step: Callable[[str], object]
) -> ComparisonRecord:
    """Run the job in a new process. What the user's code prints goes to stderr."""
    parse_device(device)
    doing = "starting"

    def notice(step: str) -> None:
        nonlocal doing
        doing = step
        on_step(step)

    timeout = options.timeout
    with Worker() as worker:
        try:
            worker.call(job.load, device, limit_s=timeout + IMPORTS_S, on_notice=notice)
            return worker.call(
                _compare, job, device, options, observers, limit_s=timeout + GRACE_S, on_notice=notice
            )
        except ChildError as error:
            if error.how == "hung":
                raise hang_error(doing, timeout) from None
            hint = "A crash in native code or a lack of memory ends a process so. Try the function by itself."
            raise GpuloreError(
                f"{error.cause} while {doing}", hint=hint if error.how == "died" else None
            ) from None


def _compare(job: Job, device: str, options: Options, observers: Sequence[Observer]) -> ComparisonRecord:
    warnings.simplefilter("ignore", ObserverWarning)  # the report has them
    return job.compare(device, options, observers)
