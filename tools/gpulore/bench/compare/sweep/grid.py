"""What a sweep is to measure, and how it shares its error rate among the comparisons."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from itertools import product
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from gpulore.bench.compare.options import Options
from gpulore.support.errors import GpuloreError

MOST_CELLS = 10_000

Point = dict[str, Any]
"""One value for each name of the grid."""


class SweepPlan(Struct, frozen=True):
    """All shards of a sweep have the same plan."""

    baseline: str
    candidates: tuple[str, ...]
    grid: dict[str, tuple[Any, ...]]
    """The values as JSON can hold them. The last name varies fastest."""
    options: Options
    """Its ``alpha`` holds for the whole table."""
    code: str = ""
    """A digest of the files that define the functions, so that cells of two versions are never mixed."""

    def __post_init__(self) -> None:
        if not self.candidates or len({self.baseline, *self.candidates}) <= len(self.candidates):
            hint = "Name at least one after the baseline."
            raise GpuloreError("a sweep needs candidates, each under a name of its own", hint=hint)
        if self.size * len(self.candidates) > MOST_CELLS:
            raise GpuloreError(f"the sweep has more than {MOST_CELLS:,} cells", hint="Use a smaller grid.")
        for name, values in self.grid.items():
            if not values or len(set(map(repr, values))) < len(values):
                fault = "a value twice" if values else "no values"
                raise GpuloreError(f"the grid gives {name} {fault}", hint="List each value once.")

    @property
    def size(self) -> int:
        """The number of points."""
        return math.prod(map(len, self.grid.values()))

    def shard(self, index: int, count: int) -> range:
        """The numbers of the points in one shard. They are dealt in turn, so each gets small and large."""
        if not 1 <= index <= count:
            hint = "Shards count from 1, as in 1/4 to 4/4."
            raise GpuloreError(f"there is no shard {index}/{count}", hint=hint)
        return range(index - 1, self.size, count)

    def cell_options(self) -> Options:
        """Half of the error rate is shared among the cells."""
        return replace(self.options, alpha=self.options.alpha / 2 / self.size / len(self.candidates))

    def duel_options(self) -> Options:
        """The other half is shared among the points.

        A false winner must win the duel that it should have lost, so more duels need no smaller share.
        """
        return replace(self.options, alpha=self.options.alpha / 2 / self.size)


def make_plan(
    names: Sequence[str],
    grid: Mapping[str, Sequence[Any]],
    options: Options,
    files: Iterable[Path] = (),
    setting: str = "",
) -> SweepPlan:
    """``names`` begins with the baseline's. One that repeats is given a number.

    ``setting`` stands for whatever else decides what is measured, such as a commit.
    """
    baseline, *candidates = _numbered(names)
    stored = {name: _stored(values) for name, values in grid.items()}
    contents = {b"\n".join(file.read_bytes().splitlines()) for file in files if file.is_file()}
    return SweepPlan(
        baseline,
        tuple(candidates),
        stored,
        options,
        sha256(b"".join(sorted(contents)) + setting.encode()).hexdigest(),
    )


def points(grid: Mapping[str, Sequence[Any]]) -> list[Point]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def describe(point: Point) -> str:
    return ", ".join(f"{name}={value}" for name, value in point.items())


def _numbered(names: Iterable[str]) -> Iterable[str]:
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} #{seen[name]}"


def _stored(values: Sequence[Any]) -> tuple[Any, ...]:
    """Objects that come to share a name, as lambdas do, are told apart by a number."""
    stored = list(map(_as_json, values))
    named = [
        index for index, each in enumerate(stored) if isinstance(each, str) and each is not values[index]
    ]
    for index, name in zip(named, _numbered([stored[index] for index in named]), strict=True):
        stored[index] = name
    return tuple(stored)


def _as_json(value: Any) -> Any:
    """A value that JSON cannot hold, such as a dtype or a function, is stored by its name."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and math.isfinite(value):
        return float(value)
    if isinstance(value, tuple | list):
        return list(map(_as_json, value))
    name = str(getattr(value, "__name__", value))
    return type(value).__name__ if " at 0x" in name else name  # an address would differ in the next run
