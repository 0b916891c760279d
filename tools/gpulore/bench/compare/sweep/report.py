"""A sweep as a table with a plot, and as JSON."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from msgspec.structs import replace

from gpulore.bench.analysis.statistics import SpeedVerdict
from gpulore.bench.compare.judge import contradicting, label, ratio
from gpulore.bench.compare.record import SideSummary
from gpulore.bench.compare.report import TONES, interval_text
from gpulore.bench.compare.sweep.grid import Point, SweepPlan, describe, points
from gpulore.bench.compare.sweep.ranking import Standing, standing
from gpulore.bench.compare.sweep.record import KIND, Cell, SweepRecord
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
    code_span,
)
from gpulore.support.units import count, duration, number, percent, scaled

_COLUMNS = (
    "Function",
    "Time",
    "Speed-up",
    "Interval",
    "Quality",
    "Peak memory",
    "Of limit",
    "Verdict",
    "Best",
)


def to_json(record: SweepRecord) -> Json:
    """The record as it is saved, with what follows from it first."""
    grid = points(record.plan.grid)
    best = [
        {"point": grid[index], "winner": names[0] if len(names) == 1 else None, "names": names}
        for index in range(len(grid))
        if (names := standing(record, index).best)
    ]
    data = {
        "format": record.format,
        "kind": KIND,
        "plan": record.plan,
        "shard": record.shard,
        "sources": record.sources,
        "best": best,
        "cells": [cell_json(cell, grid[cell.index]) for cell in record.cells],
        "duels": [cell_json(duel, grid[duel.index]) for duel in record.duels],
    }
    saved: Json = plain(data)
    return saved


def cell_json(cell: Cell, point: Point) -> Json:
    return {
        "point": point,
        "index": cell.index,
        "baseline": cell.baseline,
        "candidate": cell.candidate,
        "verdict": cell.verdict,
        "speedup": cell.timed and cell.timed.speedup,
        "interval": cell.timed and cell.timed.interval,
        "baseline_us": cell.timed and cell.timed.baseline_us,
        "candidate_us": cell.timed and cell.timed.candidate_us,
        "quality": cell.comparison and cell.comparison.quality,
        "error": cell.error,
        "failure": cell.failure,
        "comparison": cell.comparison and cell.comparison.to_json(),
    }


def sweep_report(record: SweepRecord) -> Report:
    plan, grid = record.plan, points(record.plan.grid)
    standings = [standing(record, index) for index in range(plan.size)]
    blocks: list[Block] = list(_what_is_missing(record, standings))
    rows = [row for index, each in enumerate(standings) for row in _rows(record, index, grid[index], each)]
    columns = [
        name
        for name in (*plan.grid, *_COLUMNS)
        if name in (*plan.grid, "Best") or any(row.get(name) for row in rows)
    ]
    headers = [plan.options.quality or name if name == "Quality" else name for name in columns]
    blocks += [
        Table(headers, [[row.get(name, "") for name in columns] for row in rows]),
        Text(_method(record), "muted"),
    ]
    blocks += [_chart(record, grid), *_quality_chart(record)]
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


def _short(plan: SweepPlan, name: str) -> str:
    """A name without its file, if all functions lie in one."""
    file = plan.baseline.rpartition(".py:")[0] + ".py:"
    return name.removeprefix(file) if all(each.startswith(file) for each in plan.candidates) else name


def _rows(record: SweepRecord, index: int, point: Point, stands: Standing) -> Iterator[dict[str, str | Text]]:
    """The baseline's row, then one for each candidate."""
    plan, cells = record.plan, record.cells_at(index)
    if not cells:
        return

    def row(name: str, verdict: Text, side: SideSummary | None) -> dict[str, str | Text]:
        return {
            "Function": _short(plan, name),
            "Time": "–",
            "Peak memory": scaled(side.peak_bytes, "B") if side and side.peak_bytes is not None else "",
            "Of limit": percent(side.share_of_limit) if side and side.share_of_limit else "",
            "Verdict": verdict,
            "Best": ""
            if name not in stands.best
            else "tie"
            if len(stands.best) > 1
            else Text("best", "good"),
        }

    timed = [cell.timed for cell in cells.values() if cell.timed]
    shown = number if timed and timed[0].figure else duration
    times = [each.baseline_us or 0 for each in timed if each.clock == timed[0].clock]
    first = row(plan.baseline, Text("baseline", "muted"), timed[0].baseline if timed else None)
    yield (
        first
        | {name: str(value) for name, value in point.items()}
        | ({"Time": shown(median(times))} if times else {})
    )
    for name, cell in cells.items():
        verdict, own = cell.verdict.replace("_", " "), cell.timed
        if own and (label(own.passes[0]) != "wall time" and not own.figure):
            verdict += f", by {label(own.passes[0])}"
        verdict += (
            "".join(f", but {each.verdict} by {label(each)}" for each in contradicting(own.passes))
            if own
            else ""
        )
        figures = row(name, Text(verdict, TONES.get(cell.verdict, "bad")), own.candidate if own else None)
        if own and own.speedup:
            figures |= {
                "Time": shown(own.candidate_us or 0),
                "Speed-up": ratio(own.speedup),
                "Interval": interval_text(own.interval),
            }
        if cell.comparison and (quality := cell.comparison.quality):
            figures["Quality"] = "NaN" if quality.value is None else f"{quality.value:.5g}"
        yield figures


def _method(record: SweepRecord) -> str:
    return (
        f"All intervals and winners hold together with {100 * (1 - record.plan.options.alpha):g}% "
        "confidence. A function is `best` only if it beat its nearest rivals again on fresh samples. Each "
        "speed-up comes from its own pairs, and may differ from the ratio of the times."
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
        place = f" at {describe(grid[first.index])}" if record.plan.grid else ""
        yield f"{code_span(_short(record.plan, who or first.candidate))}{place}{more}: {message}"


def _quality_chart(record: SweepRecord) -> Iterator[Chart]:
    """Each candidate's gain beside its price."""
    points, limits = defaultdict(list), (record.plan.options.min_quality, record.plan.options.max_quality)
    for cell in record.cells:
        if (own := cell.timed) and own.speedup and own.quality and own.quality.value is not None:
            points[_short(record.plan, cell.candidate)].append((own.speedup, own.quality.value))
    if points:
        name, series = (
            record.plan.options.quality or "",
            [Series(each, dots, "dots") for each, dots in points.items()],
        )
        marks = [("limit", limit) for limit in limits if limit is not None]
        yield Plot(f"{name} against speed-up", Axis("speed-up"), Axis(name), series, y_marks=marks)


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
    return Bars(title, "×", [describe(grid[index]) or "speed-up" for index in shown], bars, ranges)
