"""Runs the user's observers and the full trace. What is unavailable gives a warning, and the run goes on."""

from __future__ import annotations

import json
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gpulore.bench.analysis.traces.explain import Explanation, explain_traces
from gpulore.bench.analysis.traces.read import read_trace
from gpulore.bench.compare import codes
from gpulore.bench.compare.record import Samples
from gpulore.bench.compare.sides.side import Side
from gpulore.bench.measure.device import Unsupported
from gpulore.bench.measure.observers import Observer, ObserverUnavailable
from gpulore.bench.measure.user_code import users_code
from gpulore.support.errors import GpuloreError
from gpulore.support.findings import Finding

# The sides are traced one after the other, so the traces are short: the clocks have little time to move.
_TRACE_US = 10_000
_MOST_STEPS = 20


class ObserverWarning(UserWarning):
    """Something could not be observed. Python shows each such message only once in a process."""


class Observations:
    def __init__(self, observers: Sequence[Observer]) -> None:
        for observer in observers:
            if not isinstance(observer, Observer):
                raise GpuloreError(
                    f"{observer!r} is not an observer", hint="Pass instances of gpulore.Observer."
                )
        self._observers = {observer.name: (index, observer) for index, observer in enumerate(observers)}
        if len(self._observers) < len(observers):
            raise GpuloreError("two observers have the same name", hint="Give each its own `name`.")
        self.seen: dict[str, dict[str, Any]] = {}
        self.findings: list[Finding] = []

    def inspect(self, side: Side, step: Callable[[str], object]) -> None:
        for name, (index, _) in list(self._observers.items()):
            step(f"observing with {name}")
            self._ask(name, side.role, partial(side.observe, index))

    @contextmanager
    def watching(self) -> Iterator[None]:
        with ExitStack() as stack:
            for name, (_, observer) in list(self._observers.items()):
                self._ask(name, None, observer.start)
                if name in self._observers:
                    stack.callback(self._ask, name, "timing", observer.stop)
            yield

    def _ask(self, name: str, key: str | None, method: Callable[[], Any]) -> None:
        try:
            with users_code(f"the observer {name}"):
                answer = method()
        except (ObserverUnavailable, Unsupported) as error:
            del self._observers[name]
            self.unavailable(name, error)
            return
        if key is not None and answer is not None:
            try:
                self.seen.setdefault(name, {})[key] = json.loads(json.dumps(answer, allow_nan=False))
            except (TypeError, ValueError) as error:
                cause = f"the observer {name} returned what JSON cannot hold ({error})"
                raise GpuloreError(cause, hint="Return dicts, lists, strings and finite numbers.") from None

    def unavailable(self, name: str, error: GpuloreError) -> None:
        message = f"Going on without {name}: {str(error).rstrip('.')}."
        self.findings.append(codes.UNAVAILABLE.finding(message))
        warnings.warn(message, ObserverWarning, stacklevel=1)


def explain(sides: Sequence[Side], timed: Samples, claims: Sequence[str]) -> Explanation:
    """Take a full trace of each side, and set what changed in them against the timed gain."""
    steps = min(max(round(_TRACE_US / (max(timed.typical) or 1)), 2), _MOST_STEPS)
    traces = []
    with tempfile.TemporaryDirectory() as folder:
        for side in sides:
            (path := Path(folder, f"{side.role}.json")).write_bytes(side.export_trace(steps))
            traces.append(replace(read_trace(path), path=Path(side.role)))
    return explain_traces(traces, claims, timed_us=timed.typical)
