"""Compares two shell commands, by wall time or by a figure that they print."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from gpulore.bench.analysis.machine import Readings
from gpulore.bench.compare.apart.figure import Figure
from gpulore.bench.compare.apart.places import Place
from gpulore.bench.compare.apart.recording import Recording
from gpulore.bench.compare.apart.revisions import check_command
from gpulore.bench.compare.apart.shell import build, run_shell
from gpulore.bench.compare.options import SIDES, Options
from gpulore.bench.compare.reasons import ReasonCode
from gpulore.bench.compare.record import ComparisonRecord, InputSummary, OutputSummary, Side
from gpulore.bench.measure.child import notify
from gpulore.bench.measure.device import open_device
from gpulore.bench.measure.environment import read_host_environment
from gpulore.bench.measure.observers import Observer
from gpulore.bench.measure.pairing import time_pairs
from gpulore.bench.measure.watchdog import Watchdog

_UNCHECKED = "Outputs were not checked: a command that does less work, or other work, can seem faster."


@dataclass(frozen=True)
class Commands:
    """A job for ``run_isolated``."""

    commands: Sequence[str]
    places: Sequence[Place]
    figure: str | None = None
    higher_is_better: bool = False

    def load(self, device: str) -> None:
        return

    def compare(self, device: str, options: Options, observers: Sequence[Observer]) -> ComparisonRecord:
        recording, figure = Recording(options), self.figure and Figure(self.figure)
        recording.findings.add(ReasonCode.UNCHECKED, _UNCHECKED)
        check_command(self.commands[0], self.places[0], recording.findings)
        with Watchdog(options.timeout, notify) as watchdog:

            def run(index: int) -> float:
                who, place = f"the {SIDES[index]} command", self.places[index]
                watchdog.step(f"running {who}")
                took_us, output = run_shell(who, self.commands[index], place, place.folder)
                return figure.read(who, output) if figure else took_us

            build(self.places, watchdog.step)
            runs = partial(run, 0), partial(run, 1)
            _each(runs)  # the first runs fill caches, and do not count
            recording.start_budget()
            recording.sample(
                partial(time_pairs, _each, *runs, 1, recording.coin),
                "figure" if figure else "wall",
                watchdog.step,
                higher_is_better=self.higher_is_better,
            )
        baseline, candidate = (
            Side(place.label(command), warm_up_calls=1, steady=True, origin=place.origin())
            for command, place in zip(self.commands, self.places, strict=True)
        )
        return recording.judged(
            environment=read_host_environment(open_device("cpu"), recording.options.seed, Path()),
            baseline=baseline,
            candidate=candidate,
            inputs=InputSummary((), 0),
            outputs=OutputSummary(),
            telemetry=Readings(),
            unit="commands",
            figure=self.figure,
        )


def _each(runs: Sequence[Callable[[], Any]]) -> list[float]:
    return [run() for run in runs]
