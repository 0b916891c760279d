"""Measures a sweep cell by cell, and keeps its record on disk so that it can be resumed."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from random import Random
from time import perf_counter
from typing import NamedTuple

from msgspec.structs import replace

from gpulore.bench.compare.options import Options
from gpulore.bench.compare.record import ComparisonRecord
from gpulore.bench.compare.sweeps.plan import Plan, describe, points
from gpulore.bench.compare.sweeps.ranking import standing
from gpulore.bench.compare.sweeps.record import Cell, SweepRecord, difference, read_sweep
from gpulore.bench.compare.sweeps.report import to_json
from gpulore.support.errors import GpuloreError
from gpulore.support.records import write_record

_LEAST_SAVE_GAP_S = 1.0
_SAVING_SHARE = 0.05  # of the time, since a large record is slow to write


class Match(NamedTuple):
    """One comparison to make."""

    point: int
    names: tuple[str, str]
    options: Options
    is_duel: bool


Measure = Callable[[Match], ComparisonRecord]
"""Makes the comparison, or raises a ``GpuloreError``."""


def starting_record(plan: Plan, shard: tuple[int, int], out: Path | None) -> SweepRecord:
    """What ``out`` holds of this sweep, if that is unfinished. A finished record is measured anew."""
    empty = SweepRecord(plan, shard)
    if out is None or not out.is_file() or not out.stat().st_size:
        return empty
    saved = read_sweep(out)
    if not any(standing(saved, index).pending for index in saved.plan.shard(*saved.shard)):
        return empty
    if differing := difference(plan, saved.plan) or (saved.shard != shard and "shard"):
        hint = "Repeat its arguments and code to resume it, or delete the file to start again."
        raise GpuloreError(
            f"it holds an unfinished sweep that differs in its {differing}", path=out, hint=hint
        )
    return saved


def run_sweep(
    record: SweepRecord,
    measure: Measure,
    out: Path | None = None,
    on_step: Callable[[str], object] = lambda _: None,
) -> SweepRecord:
    """Measure what the record lacks. It is saved however the run ends."""
    plan, grid = record.plan, points(record.plan.grid)
    shard, next_save = plan.shard(*record.shard), perf_counter()
    try:
        for place, index in enumerate(shard, start=1):
            while names := standing(record, index).pending:
                is_duel = len(record.cells_at(index)) == len(plan.candidates)
                doing = f"confirming {names[1]} against {names[0]}" if is_duel else names[1]
                on_step(f"point {place} of {len(shard)} ({describe(grid[index])}): {doing}")
                cell = _cell(measure, _match(plan, index, names, is_duel))
                if is_duel:
                    record = replace(record, duels=(*record.duels, cell))
                else:
                    record = replace(record, cells=(*record.cells, cell))
                if out and (start := perf_counter()) >= next_save:
                    write_record(out, to_json(record))
                    next_save = start + max((perf_counter() - start) / _SAVING_SHARE, _LEAST_SAVE_GAP_S)
    finally:
        if out and (record.cells or not shard):
            write_record(out, to_json(record))
    return record


def _match(plan: Plan, index: int, names: tuple[str, str], is_duel: bool) -> Match:
    """Each comparison gets coins of its own, even under a seed."""
    options = plan.duel_options() if is_duel else plan.cell_options()
    if options.seed is not None:
        options = replace(options, seed=Random(repr((options.seed, index, names, is_duel))).getrandbits(32))
    return Match(index, names, options, is_duel)


def _cell(measure: Measure, match: Match) -> Cell:
    try:
        return Cell(match.point, *match.names, comparison=measure(match))
    except GpuloreError as error:
        return Cell(match.point, *match.names, error=str(error))
