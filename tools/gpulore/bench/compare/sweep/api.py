"""``gpulore.sweep`` and its result."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gpulore.bench.compare import naming
from gpulore.bench.compare.api import words
from gpulore.bench.compare.jobs import Job, run_job
from gpulore.bench.compare.options import Options
from gpulore.bench.compare.progress import ProgressLines
from gpulore.bench.compare.sides.group import is_first_rank
from gpulore.bench.compare.sides.programs import Given
from gpulore.bench.compare.sweep.record import SweepRecord, join_sweeps
from gpulore.bench.compare.sweep.report import sweep_report, to_json
from gpulore.bench.compare.sweep.running import Sweeper, require_obsolete
from gpulore.bench.measure.user_code import function_name
from gpulore.support import render
from gpulore.support.errors import GpuloreError
from gpulore.support.records import Json, write_record
from gpulore.support.redaction import redact

_Function = Callable[..., Any]
_OPTIONS = (
    "budget",
    "margin",
    "alpha",
    "clock",
    "cache",
    "regime",
    "tolerance",
    "timeout",
    "seed",
    "min_quality",
    "max_quality",
)


@dataclass(frozen=True, repr=False)
class Sweep:
    """What ``gpulore.sweep`` found. ``print`` shows it as a table."""

    _measured: SweepRecord

    @cached_property
    def record(self) -> Json:
        """Everything, as JSON data."""
        return redact(to_json(self._measured))

    @property
    def cells(self) -> list[Json]:
        """Each has a ``point``, a ``candidate``, a ``verdict``, a ``speedup`` and an ``interval``."""
        return list(self.record["cells"])

    @property
    def best(self) -> list[Json]:
        """For each ``point``, the ``names`` of the best, and the ``winner``, which is None in a tie."""
        return list(self.record["best"])

    def to_markdown(self) -> str:
        """The table as Markdown."""
        return render.to_markdown(sweep_report(self._measured))

    def to_html(self) -> str:
        """One self-contained page with the plot."""
        return render.to_html(sweep_report(self._measured))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the record, for ``Sweep.load`` or ``gpulore sweep --from``."""
        require_obsolete(Path(path), self._measured)
        write_record(Path(path), self.record)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *more: str | os.PathLike[str]) -> Sweep:
        """Read a saved sweep, or join its shards. It needs neither a GPU nor torch."""
        return cls(join_sweeps([Path(each) for each in (path, *more)]))

    def __str__(self) -> str:
        return render.to_text(sweep_report(self._measured)).rstrip("\n")

    def __repr__(self) -> str:
        return f"<Sweep of {len(self._measured.cells)} cells against {self._measured.plan.baseline}>"


def sweep(
    baseline: _Function,
    candidates: _Function | Iterable[_Function] | Mapping[str, _Function],
    inputs: Any = None,
    grid: Mapping[str, Iterable[Any]] | None = None,
    *,
    base: str | None = None,
    device: str = "cuda",
    out: str | os.PathLike[str] | None = None,
    shard: tuple[int, int] = (1, 1),
    allow: str | Sequence[str] = (),
    fixed: str | Sequence[str] = (),
    quality: str | Callable[[Any, Any], float] | None = None,
    **options: Any,
) -> Sweep:
    """Which function is fastest at each point of a grid?

    A cell that raises or runs out of memory is marked, and the rest go on. Under ``torchrun``, call it on
    every rank.

    Args:
        baseline: The function that you have.
        candidates: The functions that might replace it. A dict gives them names.
        inputs: A function that draws new arguments. It gets a point's values by name.
        grid: The values for each name, as in ``{"n": [256, 1024]}``. Every combination is a point.
        base: A git revision for the baseline to run on, as for ``compare``.
        device: ``cuda``, ``cuda:N`` or ``cpu``.
        out: Where to keep the record while measuring. An unfinished sweep in that file is resumed.
        shard: ``(i, n)`` measures the i-th of n parts of the grid, counting from 1.
        allow: As for ``compare``.
        fixed: As for ``compare``.
        quality: As for ``compare``.
        options: ``budget``, ``margin``, ``clock``, ``cache``, ``regime``, ``tolerance``, ``min_quality``,
            ``max_quality``, ``timeout`` and ``seed`` apply to each cell, as in ``compare``. ``alpha`` is the
            error rate of the whole table.

    Raises:
        GpuloreError: For a bad argument or no such device.
    """
    if unknown := options.keys() - _OPTIONS:
        raise GpuloreError(f"a sweep has no option {min(unknown)!r}", hint=f"It has {', '.join(_OPTIONS)}.")
    measure, own_metric = naming.metric(quality)
    chosen = Options(allow=words(allow), fixed=words(fixed), quality=measure, **options)
    names, functions = zip((function_name(baseline), baseline), *_named(candidates), strict=True)
    for name, function in zip(names, functions, strict=True):
        if not callable(function):
            raise GpuloreError(f"{name} cannot be called", hint="Pass a function, not its result.")
    made = None if inputs is None else Given(inputs)
    job = Job(list(map(Given, functions)), names, made, chosen, str(device), metric=own_metric)
    path, step = None if out is None else Path(out).absolute(), ProgressLines()
    with naming.Where(base=base).placed(job, step) as placed:
        sweeper = Sweeper(placed, _listed(grid or {}), lambda each: run_job(each, lambda _: None), step)
        result = Sweep(sweeper.measure((shard[0], shard[1]), path))
    try:
        if path and is_first_rank():
            write_record(path, result.record)
    except GpuloreError as error:  # a full disk must not cost the measurement
        warnings.warn(str(error), stacklevel=2)
    return result


def _named(candidates: Any) -> list[tuple[str, _Function]]:
    if isinstance(candidates, Mapping):
        return [(str(name), function) for name, function in candidates.items()]
    is_many = isinstance(candidates, Iterable) and not callable(candidates)
    return [(function_name(function), function) for function in (candidates if is_many else [candidates])]


def _listed(grid: Any) -> dict[str, list[Any]]:
    if isinstance(grid, Mapping) and all(
        isinstance(values, Iterable) and not isinstance(values, str) for values in grid.values()
    ):
        return {str(name): list(values) for name, values in grid.items()}
    raise GpuloreError("the grid must give a list of values for each name", hint='Try {"n": [256, 1024]}.')
