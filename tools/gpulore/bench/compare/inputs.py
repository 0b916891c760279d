"""The arguments of both sides. They share one set of buffers, so placement in memory favours neither."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from random import Random
from typing import Any

from gpulore.bench.compare.record import InputSummary
from gpulore.bench.measure import values, variation
from gpulore.bench.measure.arithmetic import is_float
from gpulore.bench.measure.arrays import is_array, library_of, memory_of
from gpulore.bench.measure.arrays.torch_tensors import is_tensor
from gpulore.bench.measure.observers import Subject
from gpulore.bench.measure.tracing import Call
from gpulore.bench.measure.user_code import checked_call, make_arguments, named_arguments
from gpulore.bench.measure.values import Leaves


@dataclass(frozen=True)
class Draw:
    """One set of argument values: the arguments, and a copy of what they should contain."""

    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]
    contents: Leaves
    held: Leaves = field(default_factory=dict)
    """Other values for some of the arrays that the sides hold."""

    @classmethod
    def of(cls, source: Any) -> Draw:
        empty = cls(*make_arguments(source), {})
        return replace(empty, contents=values.snapshot(empty.parts()))

    def named(self) -> dict[str, Any]:
        return named_arguments(self.args, self.kwargs)

    def parts(self) -> Leaves:
        return values.named_leaves(self.named())

    def holding(self, contents: Leaves) -> Draw:
        """A draw with other contents for some parts. Only arrays that cannot be written are made anew."""
        parts, made = self.parts(), {}
        for path, content in contents.items():
            library = library_of(part := parts.get(path))
            if library and not library.is_writable(part) and content is not self.contents[path]:
                made[id(part)] = library.vary(part, content)
        draw = self.with_arrays(lambda array: made.get(id(array), array)) if made else self
        by_array = {id(parts.get(path)): content for path, content in contents.items()}
        contents = {path: by_array.get(id(parts.get(path)), old) for path, old in self.contents.items()}
        return replace(draw, contents=contents)._consistent()

    def _consistent(self) -> Draw:
        """Arguments that overlap, as ``t[:-1]`` and ``t[1:]`` do, get contents that they can hold at once."""
        arrays = {id(part): part for part in self.parts().values()}
        spans = sorted(memory.span for memory in map(memory_of, arrays.values()) if memory)
        if all(end <= start for (_, end), (start, _) in pairwise(spans)):
            return self
        self.load()
        return replace(self, contents=self.contents | values.snapshot(self.changed()))

    def with_arrays(self, change: Callable[[Any], Any]) -> Draw:
        args, kwargs = values.replaced((self.args, self.kwargs), change)
        return replace(self, args=args, kwargs=kwargs)

    def variable(self) -> Leaves:
        """The contents that ``holding`` can replace. An array that is passed twice is given once."""
        parts = {id(part): (path, part) for path, part in reversed(self.parts().items()) if is_array(part)}
        paths = {path for path, part in parts.values() if values.is_buffer(part) or not is_tensor(part)}
        return {path: content for path, content in self.contents.items() if path in paths}

    def bind(self, subject: Subject) -> Call:
        return checked_call(replace(subject, args=self.args, kwargs=self.kwargs))

    def load(self) -> None:
        """Write the contents back into every buffer that has changed."""
        for path, part in self.changed().items():
            if values.is_buffer(part) and self._fits(path, part):
                values.write(part, self.contents[path])

    def changed(self) -> Leaves:
        """The parts that no longer hold their contents. One that was removed is None."""
        parts = self.parts()
        removed = dict.fromkeys(path for path in self.contents if path not in parts)
        return {path: part for path, part in parts.items() if not self._holds(path, part)} | removed

    def _holds(self, path: str, part: Any) -> bool:
        return path in self.contents and values.holds(part, self.contents[path])

    def _fits(self, path: str, part: Any) -> bool:
        if isinstance(part, list):
            return isinstance(self.contents.get(path), list)
        return values.describe(part) == values.describe(self.contents.get(path))

    def can_hold(self, other: Draw) -> bool:
        """Whether the two differ in nothing but what their buffers contain."""
        parts = self.parts()
        return parts.keys() == other.contents.keys() and all(
            other._fits(path, part) if values.is_buffer(part) else other._holds(path, part)
            for path, part in parts.items()
        )

    def differs_from(self, other: Draw) -> bool:
        return self.contents.keys() != other.contents.keys() or not all(
            values.same(content, other.contents[path]) for path, content in self.contents.items()
        )


class Inputs:
    """The timed arguments, and new values for them. ``source`` is ``inputs`` of ``gpulore.compare``."""

    def __init__(self, source: Any, coin: Random) -> None:
        self._make = source if callable(source) else None
        self._coin = coin
        self.timed = Draw.of(source)
        self.may_jitter = True
        self.redrawn: set[str] = set()
        """The paths of the parts that the user's function has given new values."""

    def remade(self) -> Draw | None:
        """New values from the user's function, in the timed buffers where they fit. None if it has none."""
        if self._make is None:
            return None
        self.timed.load()  # it may hand out the very same tensors again
        draw = Draw.of(self._make)
        if not draw.differs_from(self.timed):
            return None
        self.redrawn |= {
            path for path, old in self.timed.contents.items() if not values.same(old, draw.contents.get(path))
        }
        return replace(self.timed, contents=draw.contents) if self.timed.can_hold(draw) else draw

    def jittered(self) -> Draw | None:
        """The timed values with noise on every float. None if there is no float, or noise breaks them."""
        if not self.may_jitter:
            return None
        seed, floats = (
            self._coin.getrandbits(31),
            {path: each for path, each in self.timed.variable().items() if is_float(each)},
        )
        # Constants get a trial of their own, which says more.
        floats = {path: each for path, each in floats.items() if not variation.is_constant(each)} or floats
        draw = self.timed.holding(
            {path: variation.jittered(each, seed + n) for n, (path, each) in enumerate(floats.items())}
        )
        return draw if draw.differs_from(self.timed) else None

    def summary(self) -> InputSummary:
        contents = self.timed.contents.values()
        size = sum(content.nbytes for content in contents if is_array(content))
        return InputSummary(tuple(map(values.describe, contents)), size)
