"""What a program does, in order, as far as timing goes. The interpreter writes it and the rules read it."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import cached_property
from math import prod
from typing import NamedTuple

from gpulore.bench.review.sources import Source

HOST = "cpu"
SOME_DEVICE = "?"
"""A device that the source does not name, such as a function's ``device`` argument. It may be the CPU."""
SOME_GPU = f"cuda:{SOME_DEVICE}"


class Kind(StrEnum):
    FILL = auto()
    """A launch that only makes an array."""
    OPERATION = auto()
    MODEL = auto()
    BACKWARD = auto()
    UPDATE = auto()
    """An optimizer's step."""
    GENERATE = auto()
    WAIT = auto()
    """A call whose only purpose is to wait."""
    TRANSFER = auto()
    """A value crosses between host and device, which waits too."""
    UNSEEN = auto()
    """A call into code that could not be read. It may launch work, or wait."""
    LOAD = auto()
    """Loading or saving, which no benchmark of a GPU has inside its timer."""
    HOST_CLOCK = auto()
    EVENT = auto()
    HARNESS = auto()
    """A clock read by a library that warms up, repeats and waits by itself."""


WORK = frozenset({Kind.OPERATION, Kind.MODEL, Kind.BACKWARD, Kind.UPDATE, Kind.GENERATE})
WAITS = frozenset({Kind.WAIT, Kind.TRANSFER})
_LARGE_FILL = 10**7  # elements; a smaller fill is over in about the time that it takes to launch


class Place(NamedTuple):
    source: Source
    statement: ast.stmt
    line: int


class Over(StrEnum):
    """What a loop runs over."""

    REPEATS = auto()
    CASES = auto()
    DATA = auto()
    AUTORANGE = auto()
    """As many repeats as ``%timeit`` chooses, after trial runs."""


@dataclass(eq=False)
class Loop:
    over: Over
    count: int | None = None


@dataclass(eq=False)
class Step:
    kind: Kind
    index: int
    stack: tuple[Place, ...]
    """Where it happens, outermost call first."""
    arms: Mapping[Hashable, bool]
    """The undecided conditions under which it happens."""
    loops: tuple[Loop, ...]
    device: str = SOME_DEVICE
    library: str = "torch"
    what: Hashable = None
    """The operation or the model. An earlier launch of the same one warms it up."""
    operands: tuple[object, ...] = ()
    size: int = 0
    compiles: bool = False
    gradients: bool = False
    profiled: bool = False

    @property
    def place(self) -> Place:
        return self.stack[-1]

    @property
    def is_work(self) -> bool:
        return self.kind in WORK or self.size >= _LARGE_FILL

    @property
    def may_be_work(self) -> bool:
        """Whether it hands data on a GPU to code that could not be read."""
        return self.kind is Kind.UNSEEN and bool(self.operands)

    def excludes(self, other: Step) -> bool:
        """Whether the two lie in opposite arms of one condition, so that no run has both."""
        return any(other.arms.get(test, arm) != arm for test, arm in self.arms.items())

    def waits_for(self, launch: Step) -> bool:
        return self.kind in WAITS and not self.excludes(launch) and self.may_share_device(launch)

    def may_share_device(self, launch: Step) -> bool:
        ours, _, our_index = self.device.partition(":")
        theirs, _, their_index = launch.device.partition(":")
        if SOME_DEVICE in (ours, theirs) or "jax" in (ours, theirs):
            return True
        return ours == theirs and (our_index == their_index or SOME_DEVICE in (our_index, their_index))


@dataclass(eq=False)
class Region:
    """Two readings of a clock that the program subtracts, and what it does with the difference."""

    timeline: Timeline
    start: Step
    stop: Step
    labels: list[str] = field(default_factory=list)
    """The names that the figure is given, and the text printed before it."""
    shown: bool = False
    """It is printed, or handed to code that may print it."""
    logged: bool = False
    """It is printed in a loop, beside a loss or the number of a step."""
    compared: bool = False
    """It is tested against a limit, as a deadline is."""
    averaged: bool = False
    trimmed: bool = False
    """Some readings are dropped, or a median or minimum is taken."""

    @cached_property
    def steps(self) -> list[Step]:
        return self._possible(self.timeline.steps[self.start.index + 1 : self.stop.index])

    @cached_property
    def earlier(self) -> list[Step]:
        return self._possible(self.timeline.steps[: self.start.index])

    @cached_property
    def work(self) -> list[Step]:
        return [step for step in self.steps if step.is_work]

    @property
    def repeats(self) -> set[Loop]:
        """The loops that take this reading several times. One over different cases does not count."""
        return {loop for loop in self.stop.loops if loop.over is not Over.CASES and loop.count != 1}

    def _possible(self, steps: list[Step]) -> list[Step]:
        return [step for step in steps if not (step.excludes(self.start) or step.excludes(self.stop))]

    def has(self, *kinds: Kind) -> bool:
        return any(step.kind in kinds for step in self.steps)

    def inner_loops(self, step: Step) -> list[Loop]:
        return [loop for loop in step.loops if loop not in self.stop.loops]

    def calls(self, step: Step) -> int | None:
        """How often ``step`` happens in one reading, if the source says."""
        counts = [loop.count for loop in self.inner_loops(step)]
        return None if None in counts else prod(filter(None, counts))


def unfinished(steps: list[Step]) -> Iterator[Step]:
    """The work among ``steps`` that no later one waits for or may wait for, latest first."""
    later: list[Step] = []
    for step in reversed(steps):
        if step.kind in WAITS or step.kind is Kind.UNSEEN:
            if not step.arms and step.device == SOME_DEVICE:
                return
            later.append(step)
        elif step.is_work and not any(_may_end(each, step) for each in later):
            yield step


def _may_end(step: Step, launch: Step) -> bool:
    return step.waits_for(launch) or (step.kind is Kind.UNSEEN and not step.excludes(launch))


class Mark(StrEnum):
    """What is known of where a value came from."""

    PROMPT = auto()
    """It holds, or counts, generated tokens together with their prompt."""
    BATCH = auto()
    """Its first dimension counts sequences, not tokens."""
    LIMIT = auto()
    """It is the most tokens that a generation was allowed."""
    SCALED = auto()
    """It was multiplied or divided by a power of a thousand."""
    PINNED = auto()
    JOINED = auto()
    """It is the result of a concatenation."""


class Reading(NamedTuple):
    """A time or a rate that the program derived from regions."""

    regions: tuple[Region, ...]
    unit: float | None
    """A time's unit in seconds, or what a rate a second was multiplied by. None if it is lost."""
    is_rate: bool = False


class Label(NamedTuple):
    """A reading is given a name, or printed between two texts."""

    place: Place
    reading: Reading
    name: str = ""
    before: str = ""
    after: str = ""


class Rate(NamedTuple):
    """A number with these marks is divided by a time."""

    place: Place
    marks: frozenset[Mark]
    time: Reading


class Pair(NamedTuple):
    """Two readings meet in a sum, a difference or a ratio."""

    place: Place
    left: Reading
    right: Reading
    is_ratio: bool


@dataclass(eq=False)
class Timeline:
    source: Source
    whole: bool
    """It starts at the top of the file, and not in a function whose callers are unknown."""
    warm: frozenset[Hashable] = frozenset()
    """What the top of the file has run before it."""
    steps: list[Step] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    rates: list[Rate] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)

    def has(self, step: Step) -> bool:
        """False for a step of another timeline, which a module's variable may still hold."""
        return self.steps[step.index : step.index + 1] == [step]
