"""Lets the checks treat functions in workers as they treat functions here.

This process holds copies of each side's arguments and parameters. The checks write to those and read them
as usual, and around each call a mirror carries the changes to the worker and back.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any, cast

from gpulore.bench.compare.apart.worker import SideWorker
from gpulore.bench.compare.held import Held
from gpulore.bench.compare.inputs import Draw
from gpulore.bench.compare.own_settings import OwnSettings
from gpulore.bench.compare.sides import Sides
from gpulore.bench.measure import values
from gpulore.bench.measure.device import Device
from gpulore.bench.measure.holdings import Holdings, Slot
from gpulore.bench.measure.hosting.checked import CheckedHost, Loaded
from gpulore.bench.measure.hosting.mirror import Mirror, unpack_copy
from gpulore.bench.measure.meter import Meter
from gpulore.bench.measure.observers import Subject
from gpulore.bench.measure.outcome import Outcome, Through
from gpulore.bench.measure.settings import Settings
from gpulore.bench.measure.timers import time_events, time_host
from gpulore.bench.measure.tracing import Activity, Call, trace_calls
from gpulore.bench.measure.values import Leaves


class StandIn:
    """A function in a worker, with copies of what it holds."""

    def __init__(self, worker: SideWorker, loaded: Loaded, other: StandIn | None = None) -> None:
        """An array that ``other`` holds under the same name with equal values counts as shared with it."""
        self.worker, self.left_out, self._mirror = worker, loaded.left_out, Mirror()
        self.args, self.kwargs, self._held = self._mirror.unpack(loaded.state)
        self.holdings, self._ids = Holdings({}), loaded.ids
        theirs = other.holdings.slots if other else {}
        for path, array in self._held.items():
            if path in theirs and values.same(theirs[path].array, array):
                self._held[path] = theirs[path].array
            self.holdings.slots[path] = Slot(self._held[path], self._held, path, path in loaded.registered)
        self._has_drawn = False

    def draw(self) -> Any:
        """The arguments that the worker made first, and then new ones each time."""
        args, kwargs = self.args, self.kwargs
        if self._has_drawn:
            args, kwargs = Mirror().unpack(self.worker.ask(CheckedHost.draw, self._pack(args, kwargs)))
        self._has_drawn = True
        return kwargs or args

    def ids_of_copies(self, ids: set[int]) -> set[int]:
        """The ids here of the held arrays that have these ids in the worker."""
        return {id(self.holdings.slots[path].array) for path, each in self._ids.items() if each in ids}

    def ask(self, method: Callable[..., Any], draw: Draw, *args: Any) -> Any:
        return self.worker.ask(method, self._pack(draw.args, draw.kwargs), *args)

    def check(self, draw: Draw, touched: list[str], seed: int, spoils: bool, through: Through) -> Outcome:
        is_watched = isinstance(through, partial)
        if is_watched and not self.worker.ask(CheckedHost.status).torch:
            through, is_watched = operator.call, False
        outcome, state, used = self.ask(CheckedHost.check, draw, touched, seed, spoils, through)
        self._mirror.unpack(state, (draw.args, draw.kwargs, self._held))
        for name, watcher in cast("partial[Any]", through).keywords.items() if is_watched else ():
            vars(watcher).update(vars(used.keywords[name]))
        returned = {path: unpack_copy(each) for path, each in outcome.returned.items()}
        return cast("Outcome", outcome._replace(returned=returned))

    def _pack(self, args: Any, kwargs: Any) -> Any:
        return self._mirror.pack((args, kwargs, self._held))


class _RemoteCall:
    """A call in a worker. It returns a token that is the same object whenever the output was."""

    def __init__(self, stand_in: StandIn, draw: Draw) -> None:
        self._stand_in, self._draw = stand_in, draw
        self._tokens: dict[tuple[int, ...], object] = {(): None}

    def __call__(self) -> object:
        return self._tokens.setdefault(self.ask(CheckedHost.addresses), object())

    def ask(self, method: Callable[..., Any], *args: Any) -> Any:
        return self._stand_in.ask(method, self._draw, *args)


class _WorkersDevice(Device):
    def synchronize(self) -> None:
        """The workers wait for their own work, and this process may have no access to the GPU."""


class WorkersMeter(Meter):
    """Takes each reading in the worker that makes the call."""

    def __init__(self, device: Device) -> None:
        super().__init__(_WorkersDevice(**asdict(device)))

    def wall(self, calls: Sequence[Call], before: Call | None = None) -> list[float]:
        return _read(calls, time_host)

    def on_stream(self, calls: Sequence[Call]) -> list[float]:
        return _read(calls, time_events)

    def trace(self, calls: Sequence[Call], before: Call | None = None) -> list[list[Activity]]:
        return _read(calls, trace_calls)


def _read(calls: Sequence[Call], reader: Callable[..., Any]) -> list[Any]:
    return [cast("_RemoteCall", call).ask(CheckedHost.read, reader) for call in calls]


class WorkersSettings(OwnSettings):
    """Each side has its whole process, so nothing is switched, and all of its settings are its own."""

    def __init__(self, workers: Sequence[SideWorker]) -> None:
        super().__init__()
        self._workers = {worker.side: worker for worker in workers}

    def of(self, side: str | None) -> Settings:
        return self.own.get(side or "", {})

    def enter(self, side: str | None) -> None:
        return

    def changed_unseen(self) -> Settings:
        return {}

    def read(self, side: str) -> None:
        self.own[side] = self._workers[side].ask(CheckedHost.settings)


class _MirroredHeld(Held):
    def _walk(self, side: str) -> Holdings:
        return _stand_in(self._subjects[side]).holdings

    def note_use(self, by_baseline: set[int], by_candidate: set[int]) -> None:
        old, new = map(_stand_in, self._subjects.values())
        super().note_use(old.ids_of_copies(by_baseline), new.ids_of_copies(by_candidate))

    def candidate_has_more(self) -> bool:
        worker = _stand_in(self._subjects["candidate"]).worker
        return super().candidate_has_more() or worker.ask(CheckedHost.has_more)


@dataclass(frozen=True)
class SidesInWorkers(Sides):
    """The ``function`` of each subject is a ``StandIn``."""

    @cached_property
    def held(self) -> Held:
        held = _MirroredHeld((self.baseline, self.candidate), self.inputs.timed, self.free_bytes() // 4)
        held.left_out += _stand_in(self.baseline).left_out
        return held

    def bind(self, subject: Subject, draw: Draw) -> Call:
        return _RemoteCall(_stand_in(subject), draw)

    def call_once(
        self, subject: Subject, draw: Draw, seed: int, spoil_like: Leaves | None, through: Through
    ) -> Outcome:
        side, pairs = subject.side, self.held.pairs.values()
        touched = [pair.slots[side].key for pair in pairs if pair.is_touched and side in pair.slots]
        outcome = _stand_in(subject).check(draw, touched, seed, spoil_like is not None, through)
        cast("WorkersSettings", self.settings).read(side)
        return outcome

    def patched_timers(self) -> list[str]:
        workers = (_stand_in(subject).worker for subject in (self.baseline, self.candidate))
        return [name for worker in workers for name in worker.ask(CheckedHost.status).patched_timers]


def _stand_in(subject: Subject) -> StandIn:
    return cast("StandIn", subject.function)
