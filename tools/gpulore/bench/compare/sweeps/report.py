"""A sweep as a table with a plot, and as JSON."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from msgspec.structs import replace

from gpulore.bench.analysis.statistics import SpeedVerdict
from gpulore.bench.compare.judge import ratio
from gpulore.bench.compare.sweeps.plan import Plan, Point, describe, points
from gpulore.bench.compare.sweeps.ranking import Standing, standing
from gpulore.bench.compare.sweeps.record import FORMAT, KIND, Cell, SweepRecord
from gpulore.support.records import Json, plain
from gpulore.support.report import (
    Axis,
    Bars,
    Block,
    Bullets,
    Chart,
    Plot,
    Report,
    Series,
    Table,
    Text,
    Tone,
    code_span,
)
from gpulore.support.units import count, duration

_TONES: dict[str, Tone] = {"faster": "good", "equivalent": "plain", "inconclusive": "warn"}


def to_json(record: SweepRecord) -> Json:
    """The record as it is saved, with what follows from it first."""
    grid = points(record.plan.grid)
    best = [
        {"point": grid[index], "winner": names[0] if len(names) == 1 else None, "names": names}
        for index in range(len(grid))
        if (names := standing(record, index).best)
    ]
    data = {
        "format": FORMAT,
        "kind": KIND,
        "plan": record.plan,
        "shard": record.shard,
        "best": best,
        "cells": [_cell_json(cell, grid[cell.index]) for cell in record.cells],
        "duels": [_cell_json(duel, grid[duel.index]) for duel in record.duels],
    }
    saved: Json = plain(data)
    return saved


def _cell_json(cell: Cell, point: Point) -> Json:
    baseline_us, candidate_us = cell.times_us or (None, None)
    return {
        "point": point,
        "index": cell.index,
        "baseline": cell.baseline,
        "candidate": cell.candidate,
        "verdict": cell.verdict,
        "speedup": cell.timed and cell.timed.speedup,
        "interval": cell.timed and cell.timed.interval,
        "baseline_us": baseline_us,
        "candidate_us": candidate_us,
        "error": cell.error,
        "comparison": cell.comparison and cell.comparison.to_json(),
    }


def sweep_report(record: SweepRecord) -> Report:
    plan, grid = record.plan, points(record.plan.grid)
    standings = [standing(record, index) for index in range(plan.size)]
    blocks: list[Block] = list(_what_is_missing(record, standings))
    rows = [row for index, each in enumerate(standings) for row in _rows(record, index, grid[index], each)]
    columns = (*plan.grid, "Function", "Time", "Speed-up", "Interval", "Verdict", "Best")
    blocks += [Table(columns, rows), Text(_method(record), "muted"), _chart(record, grid)]
    blocks.append(Bullets(list(_remarks(record, grid))))
    measured = (cell.comparison for cell in record.cells if cell.comparison)
    machines = (replace(each.environment, seed=plan.options.seed) for each in measured)
    for machine in {each.model: each for each in machines}.values():
        blocks.append(Text(" ".join(f"{name}: {value}." for name, value in machine.rows()), "muted"))
    return Report(f"{count(len(plan.candidates), 'candidate')} against {code_span(plan.baseline)}", blocks)


def _what_is_missing(record: SweepRecord, standings: Sequence[Standing]) -> Iterator[Text]:
    own, (number, shards) = record.plan.shard(*record.shard), record.shard
    if shards > 1:
        part = f"shard {number} of {shards}, with {len(own)} of {count(len(standings), 'point')}"
        yield Text(f"This is {part}. Join all shards with `gpulore sweep --from`.")
    if left := sum(standings[index].pending is not None for index in own):
        advice = "Run the sweep again to resume it, or add the missing shards to `--from`."
        yield Text(f"Not finished: {left} of {count(len(own), 'point')} still to measure. {advice}", "warn")


def _short(plan: Plan, name: str) -> str:
    """A name without its file, if all functions lie in one."""
    file = plan.baseline.rpartition(":")[0] + ":"
    return name.removeprefix(file) if all(each.startswith(file) for each in plan.candidates) else name


def _rows(record: SweepRecord, index: int, point: Point, stands: Standing) -> Iterator[list[str | Text]]:
    """The baseline's row, then one for each candidate."""
    plan, cells = record.plan, record.cells_at(index)
    if not cells:
        return

    def mark(name: str) -> str | Text:
        return "" if name not in stands.best else "tie" if len(stands.best) > 1 else Text("best", "good")

    timed = [cell for cell in cells.values() if cell.timed]
    clocks = sorted({str(cell.timed.clock) for cell in timed if cell.timed})
    times = [
        cell.times_us[0] for cell in timed if cell.times_us and cell.timed and cell.timed.clock == clocks[0]
    ]
    baseline = [_short(plan, plan.baseline), duration(median(times)) if times else "–", "", ""]
    label = Text(f"baseline, {clocks[0]}" if clocks else "baseline", "muted")
    yield [*map(str, point.values()), *baseline, label, mark(plan.baseline)]
    for name, cell in cells.items():
        verdict = cell.verdict.replace("_", " ")
        if cell.timed and cell.timed.clock != clocks[0]:
            verdict += f", {cell.timed.clock}"
        shown = Text(verdict, _TONES.get(cell.verdict, "bad"))
        yield [*[""] * len(point), _short(plan, name), *_figures(cell), shown, mark(name)]


def _figures(cell: Cell) -> tuple[str, str, str]:
    if not (cell.timed and cell.timed.speedup and cell.times_us):
        return "–", "–", "–"
    span = " to ".join(ratio(end).rstrip("×") for end in cell.timed.interval or ())
    return duration(cell.times_us[1]), ratio(cell.timed.speedup), span or "–"


def _method(record: SweepRecord) -> str:
    return (
        f"All intervals and winners hold together with {100 * (1 - record.plan.options.alpha):g}% "
        "confidence. A function is `best` only if it beat its nearest rivals again on fresh samples. Times "
        "are medians, by the clock that the baseline's row names. Each speed-up comes from its own pairs, "
        "and may differ from the ratio of the times."
    )


def _remarks(record: SweepRecord, grid: Sequence[Point]) -> Iterator[str]:
    """Failures, refusals and warnings. Each kind is told once for a function, in its first cell's words."""
    found: dict[tuple[str, str], list[tuple[Cell, str]]] = defaultdict(list)
    for cell in (*record.cells, *(duel for duel in record.duels if duel.error)):
        if cell.error:
            found[cell.candidate, cell.error].append((cell, cell.error))
        reasons = cell.comparison.reasons if cell.comparison else ()
        for reason in {each.code: each for each in reversed(reasons) if each.severity != "note"}.values():
            who = cell.candidate if cell.verdict == SpeedVerdict.INVALID else ""
            found[who, reason.code].append((cell, f"{reason.severity} ({reason.code}): {reason.message}"))
    for (who, _), cases in sorted(found.items(), key=lambda item: not item[0][0]):
        first, message = cases[0]
        more = f" and {count(len(cases) - 1, 'more cell')}" if len(cases) > 1 else ""
        place = describe(grid[first.index])
        yield f"{code_span(_short(record.plan, who or first.candidate))} at {place}{more}: {message}"


def _chart(record: SweepRecord, grid: Sequence[Point]) -> Chart:
    """Lines if one number varies, and otherwise a group of bars for each point. Whiskers are intervals."""
    plan, title = record.plan, f"Speed-up over {record.plan.baseline}, with its interval"
    speedups: dict[str, dict[int, float]] = {_short(plan, name): {} for name in plan.candidates}
    intervals = {}
    for cell in record.cells:
        if cell.timed and cell.timed.speedup:
            speedups[name := _short(plan, cell.candidate)][cell.index] = cell.timed.speedup
            intervals[name, cell.index] = cell.timed.interval or (0.0, math.inf)
    varied = [name for name, values in plan.grid.items() if len(values) > 1]
    if len(varied) == 1 and all(type(value) in (int, float) for value in plan.grid[varied[0]]):
        values, series = plan.grid[varied[0]], []
        for name, own in speedups.items():
            if order := sorted(own, key=values.__getitem__):
                line = [(values[index], own[index]) for index in order]
                series.append(Series(name, line, "line+dots", [intervals[name, index] for index in order]))
        x = Axis(varied[0], log=0 < 10 * min(values) < max(values))
        return Plot(title, x, Axis("speed-up", log=True), series, y_marks=[("baseline", 1.0)])
    shown = sorted({cell.index for cell in record.cells})
    bars = [(name, [own.get(index) for index in shown]) for name, own in speedups.items()]
    ranges = [[intervals.get((name, index)) for index in shown] for name in speedups]
    return Bars(title, "×", [describe(grid[index]) for index in shown], bars, ranges)
