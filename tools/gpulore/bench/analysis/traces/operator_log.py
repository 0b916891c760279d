"""The operators in a PyTorch trace: which one was running at each launch, and what its arguments were."""

from __future__ import annotations

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby, islice, zip_longest
from operator import attrgetter, le
from typing import Annotated, Any

import msgspec

from gpulore.bench.analysis.operators import Operand
from gpulore.bench.analysis.traces.events import Inputs, Operator, Thread
from gpulore.bench.analysis.traces.json_stream import Event

_DTYPES = {
    "float": "float32",
    "double": "float64",
    "half": "float16",
    "long int": "int64",
    "long": "int64",
    "__int64": "int64",
    "int": "int32",
    "short int": "int16",
    "signed char": "int8",
    "unsigned char": "uint8",
}
_Size = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]
_NOT_TENSORS = ("Scalar", "ScalarList", "TensorList", "GenericList", "Int", "Double", "Bool", "Device")


class OperatorLog:
    """One thread's operators, in columns: there are millions, and most launch nothing."""

    def __init__(self) -> None:
        self.starts, self.lengths = array("d"), array("d")
        self.operators: list[Operator] = []

    def running_at(self, times: Iterable[float]) -> Iterator[int]:
        """The index of the innermost operator at each of these ascending times, or -1."""
        self._sort()
        starts, lengths, upcoming = self.starts, self.lengths, iter(self.starts)
        opened, index, start = [-1], 0, next(upcoming, math.inf)
        for time in times:
            while start <= time:
                if start + lengths[index] >= time:
                    opened.append(index)
                index, start = index + 1, next(upcoming, math.inf)
            while (at := opened[-1]) >= 0 and starts[at] + lengths[at] < time:
                opened.pop()
            yield at

    def _sort(self) -> None:
        if not all(map(le, self.starts, islice(self.starts, 1, None))):
            order = sorted(range(len(self.starts)), key=self.lengths.__getitem__, reverse=True)
            order.sort(key=self.starts.__getitem__)
            self.starts = array("d", map(self.starts.__getitem__, order))
            self.lengths = array("d", map(self.lengths.__getitem__, order))
            self.operators = [self.operators[at] for at in order]


class _Shared(dict[str | tuple[str, Inputs], Operator]):
    def __missing__(self, key: str | tuple[str, Inputs]) -> Operator:
        operator = self[key] = Operator(key) if isinstance(key, str) else Operator(*key)
        return operator


class OperatorLogs(defaultdict[Thread, OperatorLog]):
    """Their times are as the file has them."""

    def __init__(self, threads: Mapping[Thread, Thread]) -> None:
        super().__init__(OperatorLog)
        self._threads, self._shared = threads, _Shared()

    def add(self, events: Sequence[Event]) -> None:
        shared = self._shared
        for ids, same_thread in groupby(events, attrgetter("pid", "tid")):
            group, log = list(same_thread), self[self._threads[ids]]
            log.starts.fromlist([event.ts or 0.0 for event in group])
            log.lengths.fromlist([event.dur or 0.0 for event in group])
            log.operators += [
                shared[(e.name, (bytes(a.dims), bytes(a.types), bytes(a.strides), bytes(a.values)))]
                if (a := e.args).dims
                else shared[e.name]
                for e in group
            ]


def arguments(inputs: Inputs | None) -> list[object]:
    """An operator's arguments as ``operator_cost`` takes them. Empty if they were not recorded."""
    with suppress(ValueError, TypeError, RecursionError):
        columns = [msgspec.json.decode(text, type=list[Any]) if text else [] for text in inputs or ()]
        return [_argument(*column) for column in zip_longest(*columns)]
    return []


def _argument(shape: Any, kind: Any, strides: Any, value: Any) -> object:
    if kind in _NOT_TENSORS:
        with suppress(ValueError):
            return msgspec.json.decode(str(value or "").lower().removesuffix("."))
        return ...
    if not kind:
        return None
    name = str(kind).removeprefix("c10::").lower()
    sizes, steps = (msgspec.convert(each or (), tuple[_Size, ...]) for each in (shape, strides))
    return Operand(sizes, _DTYPES.get(name, name), steps if len(steps) == len(sizes) else None)
