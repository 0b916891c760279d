"""Measures a sweep cell by cell, and keeps its record on disk so that it can be resumed."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from dataclasses import replace as changed
from hashlib import sha256
from pathlib import Path
from random import Random
from time import perf_counter
from typing import Any

from msgspec.structs import replace

from gpulore.bench.compare.jobs import Job, Result
from gpulore.bench.compare.options import Options
from gpulore.bench.compare.sides.group import is_first_rank
from gpulore.bench.compare.sweep.grid import SweepPlan, describe, make_plan, points
from gpulore.bench.compare.sweep.ranking import standing
from gpulore.bench.compare.sweep.record import KIND, Cell, Error, SweepRecord, difference, read_sweep
from gpulore.bench.compare.sweep.report import to_json
from gpulore.support.errors import GpuloreError
from gpulore.support.git import ask_git
from gpulore.support.outputs import require_replaceable
from gpulore.support.records import write_record

_LEAST_SAVE_GAP_S = 1.0
_SAVING_SHARE = 0.05  # of the time, since a large record is slow to write

Run = Callable[[Job], Result]


@dataclass(frozen=True)
class Sweeper:
    job: Job
    """It holds the baseline and every candidate. Each cell is this job with two of them, at one point."""
    grid: Mapping[str, Sequence[Any]]
    run: Run
    on_step: Callable[[str], object] = lambda _: None
    on_cell: Callable[[Cell, SweepRecord], object] = lambda *_: None

    def plan(self) -> SweepPlan:
        trees = [place.tree for place in self.job.places if place.tree]
        edits = ask_git(trees[0].repository, "diff", "HEAD") if trees else b""
        built = [
            (getattr(each, "sizes", {}), getattr(each, "precision", "")) for each in self.job.programs[:1]
        ]
        setting = repr(([tree.commit for tree in trees], edits, built, self.job.figure))
        return make_plan(self.job.names, self.grid, self.job.options, self.job.files, setting)

    def measure(self, shard: tuple[int, int], out: Path | None) -> SweepRecord:
        """Measure what ``out`` lacks of this shard. It is saved as the run goes, and however the run ends."""
        record = self._starting_record(SweepRecord(plan := self.plan(), shard), out)
        own, next_save = plan.shard(*shard), perf_counter()
        try:
            for place, index in enumerate(own, start=1):
                while names := standing(record, index).pending:
                    self.on_step(
                        f"point {place} of {len(own)} ({describe(points(plan.grid)[index])}): {names[1]}"
                    )
                    record = self._with_cell(record, index, names)
                    if out and (start := perf_counter()) >= next_save:
                        _keep(record, out)
                        next_save = start + max((perf_counter() - start) / _SAVING_SHARE, _LEAST_SAVE_GAP_S)
        finally:
            if out and (record.cells or not own):
                _keep(record, out)
        return record

    def _starting_record(self, empty: SweepRecord, out: Path | None) -> SweepRecord:
        if (saved := _saved(out)) is None or is_finished(saved):
            require_obsolete(out, empty)
            return empty
        edited = [
            name
            for name, digest in saved.sources.items()
            if _digest(self._folder / name) not in (digest, None)
        ]
        if (
            differing := difference(empty.plan, saved.plan)
            or (saved.shard != empty.shard and "shard")
            or min(edited, default="")
        ):
            hint = "Repeat its arguments and code to resume it, or delete the file to start again."
            raise GpuloreError(
                f"it holds an unfinished sweep that differs in its {differing}", path=out, hint=hint
            )
        self.on_step(f"resuming {out}")
        failed = {cell.index for cell in saved.cells if cell.error}  # they may have been mended since
        cells = tuple(cell for cell in saved.cells if not cell.error)
        return replace(
            saved, cells=cells, duels=tuple(duel for duel in saved.duels if duel.index not in failed)
        )

    def _with_cell(self, record: SweepRecord, index: int, names: tuple[str, str]) -> SweepRecord:
        plan = record.plan
        is_duel = len(record.cells_at(index)) == len(plan.candidates)
        options = plan.duel_options() if is_duel else plan.cell_options()
        if options.seed is not None:  # each comparison gets coins of its own, even under a seed
            options = replace(
                options, seed=Random(repr((options.seed, index, names, is_duel))).getrandbits(32)
            )
        which = [(plan.baseline, *plan.candidates).index(name) for name in names]
        cell, files = self.cell(which, names, index, options, is_duel=is_duel)
        sources = self._sources(files)
        if edited := [name for name, digest in sources.items() if record.sources.get(name, digest) != digest]:
            raise GpuloreError(
                "it was edited during the sweep", path=edited[0], hint="Start the sweep again."
            )
        if is_duel:
            return replace(record, duels=(*record.duels, cell))
        self.on_cell(cell, record)
        return replace(record, cells=(*record.cells, cell), sources=record.sources | sources)

    def cell(
        self,
        which: Sequence[int],
        names: Sequence[str],
        index: int,
        options: Options,
        *,
        is_duel: bool = False,
    ) -> tuple[Cell, Sequence[Path]]:
        """Compare two of the job's programs at a point.

        A failure spoils only its cell, unless all would share it.
        """
        whole = self.job
        job = changed(
            whole,
            programs=[whole.programs[each] for each in which],
            names=names,
            places=[whole.places[each > 0] for each in which] if whole.places else (),
            point=points(self.grid)[index],
            options=options,
            shared=whole.programs[0] if is_duel else None,
        )
        try:
            result = self.run(job)
        except GpuloreError as error:
            if error.kind == "usage" or (error.side is None and error.kind in ("input", "syntax")):
                raise
            failure = Error(error.kind, error.side, str(error), error.traceback)
            return Cell(index, names[0], names[1], error=str(error), failure=failure), ()
        return Cell(index, names[0], names[1], comparison=result.record), result.sources

    @property
    def _folder(self) -> Path:
        return next((file.parent for file in self.job.files), Path.cwd())

    def _sources(self, files: Iterable[Path]) -> dict[str, str]:
        """Without what a compiler or a checkout has put among the temporary files."""
        temporary, own = (
            Path(tempfile.gettempdir()).resolve(),
            [Path.cwd(), *(file.parent for file in self.job.files)],
        )
        kept = {
            file
            for file in map(Path.resolve, files)
            if not file.is_relative_to(temporary) or any(map(file.is_relative_to, own))
        }
        return {
            os.path.relpath(file, self._folder): digest for file in sorted(kept) if (digest := _digest(file))
        }


def _digest(file: Path) -> str | None:
    with suppress(OSError):
        return sha256(b"\n".join(file.read_bytes().splitlines())).hexdigest()[:16]
    return None


def _keep(record: SweepRecord, out: Path) -> None:
    """A full disk must not stop the sweep. Whoever saves the result at the end reports it."""
    if is_first_rank():
        with suppress(GpuloreError):
            write_record(out, to_json(record))


def is_finished(record: SweepRecord) -> bool:
    return not any(standing(record, index).pending for index in record.plan.shard(*record.shard))


def _saved(path: Path | None) -> SweepRecord | None:
    if path is None:
        return None
    require_replaceable(path, KIND)
    return read_sweep(path) if path.is_file() and path.stat().st_size else None


def require_obsolete(path: Path | None, new: SweepRecord) -> None:
    """Refuse to replace a sweep, unless the new one holds all its cells, or is a new run of the same part."""
    if (old := _saved(path)) is None:
        return
    dated = [
        {(cell.index, cell.candidate, cell.comparison and cell.comparison.date) for cell in each.cells}
        for each in (old, new)
    ]
    is_held = not difference(old.plan, new.plan) and dated[0] <= dated[1]
    if not (is_held or (is_finished(old) and old.shard == new.shard)):
        what = "shard {} of {}".format(*old.shard) if old.shard != new.shard else "an unfinished sweep"
        what = "a whole sweep" if old.shard == (1, 1) != new.shard else what
        raise GpuloreError(
            f"it holds {what}, which would be lost",
            path=path,
            hint="Choose another path, or delete the file.",
        )
