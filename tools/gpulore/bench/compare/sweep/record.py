"""The record of a sweep: its plan, and the comparisons made so far."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from gpulore.bench.compare.judge import judge
from gpulore.bench.compare.record import ComparisonRecord, Count
from gpulore.bench.compare.sweep.grid import SweepPlan
from gpulore.support.errors import GpuloreError
from gpulore.support.records import load_record
from gpulore.support.redaction import redact

KIND = "sweep"
FORMAT = 2


class Failure(StrEnum):
    """The verdict of a cell that could not be measured."""

    ERROR = "error"
    OUT_OF_MEMORY = "out_of_memory"


class Error(Struct, frozen=True):
    """A failure, as every command reports one in JSON."""

    kind: str
    side: str | None
    message: str
    traceback: str | None


class Cell(Struct, frozen=True):
    """One comparison at one point, or why there is none."""

    index: Count
    """The point's number in the grid, from 0."""
    baseline: str
    candidate: str
    comparison: ComparisonRecord | None = None
    error: str | None = None
    failure: Error | None = None
    """The same as ``error``, for programs."""

    def __post_init__(self) -> None:
        if (self.comparison is None) == (self.error is None):
            raise ValueError("Expected either `comparison` or `error`")

    @property
    def verdict(self) -> str:
        if self.comparison:
            return self.comparison.verdict
        return Failure.OUT_OF_MEMORY if "ran out of memory" in str(self.error) else Failure.ERROR

    @property
    def timed(self) -> ComparisonRecord | None:
        """The comparison, unless it failed or is invalid."""
        return self.comparison if self.comparison and self.comparison.speedup else None


class SweepRecord(Struct, frozen=True):
    """The best at each point is a pure function of it."""

    plan: SweepPlan
    shard: tuple[int, int] = (1, 1)
    """Which of how many parts of the grid it is to hold."""
    cells: tuple[Cell, ...] = ()
    """Each candidate against the baseline."""
    duels: tuple[Cell, ...] = ()
    """A point's leader against a rival, on fresh samples. The leader is the candidate."""
    sources: dict[str, str] = {}
    """A digest of each of the user's files that a cell has loaded, by its path from the baseline's folder."""
    format: int = FORMAT

    def __post_init__(self) -> None:
        self.plan.shard(*self.shard)  # checks it
        names = {self.plan.baseline, *self.plan.candidates}
        for cell in (*self.cells, *self.duels):
            if cell.index >= self.plan.size or not names >= {cell.baseline, cell.candidate}:
                raise ValueError("Expected only the points and functions of `plan`")

    def cells_at(self, index: int) -> dict[str, Cell]:
        """By candidate."""
        return {cell.candidate: cell for cell in self.cells if cell.index == index}

    def duels_at(self, index: int) -> dict[str, Cell]:
        """By rival."""
        return {duel.baseline: duel for duel in self.duels if duel.index == index}


def read_sweep(path: Path) -> SweepRecord:
    """Read a saved sweep, and judge its samples again."""
    try:
        saved = load_record(path, SweepRecord, KIND, FORMAT)
    except GpuloreError as error:
        error.path = str(path)  # a fault in the plan does not know its file
        raise
    return replace(saved, cells=tuple(map(_judged, saved.cells)), duels=tuple(map(_judged, saved.duels)))


def _judged(cell: Cell) -> Cell:
    if cell.comparison is None:
        return cell
    return replace(cell, comparison=judge(cell.comparison))


def join_sweeps(paths: Sequence[Path]) -> SweepRecord:
    """The shards of one sweep as one record."""
    records = list(map(read_sweep, paths))
    owners: dict[int, Path] = {}
    sources: dict[str, str] = {}
    for path, record in zip(paths, records, strict=True):
        if differing := difference(records[0].plan, record.plan):
            hint = "Join only shards of one sweep."
            raise GpuloreError(f"it differs from {paths[0]} in its {differing}", path=path, hint=hint)
        if edited := [
            name for name, digest in record.sources.items() if sources.setdefault(name, digest) != digest
        ]:
            raise GpuloreError(
                f"it was measured with another {edited[0]}", path=path, hint="Measure the older shard again."
            )
        held = {cell.index: path for cell in record.cells}
        if shared := held.keys() & owners.keys():
            cause = f"it holds a point that {owners[min(shared)]} holds too"
            raise GpuloreError(cause, path=path, hint="Name each shard once.")
        owners |= held
    cells = sorted((cell for record in records for cell in record.cells), key=lambda cell: cell.index)
    duels = sorted((duel for record in records for duel in record.duels), key=lambda duel: duel.index)
    return SweepRecord(records[0].plan, (1, 1), tuple(cells), tuple(duels), sources, records[0].format)


def difference(ours: SweepPlan, theirs: SweepPlan) -> str | None:
    """The first part in which two plans differ. The order of the grid's names counts."""
    parts = SweepPlan.__struct_fields__
    saved = [redact([getattr(plan, part) for part in parts]) for plan in (ours, theirs)]
    return next((part for part, a, b in zip(parts, *saved, strict=True) if repr(a) != repr(b)), None)
