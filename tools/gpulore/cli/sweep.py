"""``gpulore sweep``."""

from __future__ import annotations

import ast
import io
import json
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from gpulore.bench.compare import naming
from gpulore.bench.compare.isolation import Isolated
from gpulore.bench.compare.report import headline
from gpulore.bench.compare.sides.group import is_first_rank
from gpulore.bench.compare.sweep.grid import Point, describe, points
from gpulore.bench.compare.sweep.record import Cell, Error, SweepRecord, join_sweeps
from gpulore.bench.compare.sweep.report import cell_json, sweep_report, to_json
from gpulore.bench.compare.sweep.running import Sweeper, require_obsolete
from gpulore.cli import _comparing
from gpulore.cli._output import file_option, format_option, html_option, save_and_print, say, write_page
from gpulore.support.errors import GpuloreError
from gpulore.support.records import plain, write_record
from gpulore.support.redaction import redact

_EXAMPLE = "Try `gpulore sweep bench.py:old bench.py:a bench.py:b --inputs bench.py:make --grid n=256,1024`."
_SHOWING = {"functions", "saved", "out", "html", "output_format"}


@click.command("sweep")
@click.argument("functions", nargs=-1, metavar="BASELINE CANDIDATE...")
@click.option(
    "--grid", multiple=True, metavar="NAME=A,B", help="Values to try. Repeat it for every combination."
)
@click.option("--shard", default="1/1", metavar="I/N", help="Measure only the I-th of N parts of the grid.")
@_comparing.comparison_options
@click.option(
    "--from",
    "saved",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE...",
    help="Show a saved sweep instead of measuring. Several files are joined as its shards.",
)
@file_option("--out", "Keep the record here while measuring. An unfinished sweep in it is resumed.", "sweep")
@html_option
@format_option("markdown", "jsonl")
@click.pass_context
def command(
    ctx: click.Context,
    /,
    functions: tuple[str, ...],
    saved: tuple[Path, ...],
    out: Path | None,
    html: Path | None,
    output_format: str,
    **_: Any,
) -> None:
    """Which candidate is fastest, at each point of a grid?

    It takes whatever `gpulore compare` does. A point's values go to the inputs function, to a KernelBench
    problem's sizes, or to each {name} in a command. A cell that fails is marked, and the rest go on. With `-`
    for the candidates, it reads one a line and answers each at once. It exits 1 only if no cell could be
    timed.

    \b
    Examples:
      gpulore sweep bench.py:old bench.py:a bench.py:b --inputs bench.py:make --grid n=256,1024
      gpulore sweep problem.py solutions/*.py
      gpulore sweep problem.py - --format jsonl
      gpulore sweep --command './a -n {n}' --command './b -n {n}' --grid n=1,8
      gpulore sweep --from shard-*.json --html sweep.html
    """
    if functions[1:] == ("-",) and not saved:
        ctx.exit(_stream(ctx))
    if not saved:
        record = _measure(ctx)
    elif _comparing.given(ctx, ctx.params.keys() - _SHOWING):
        raise GpuloreError(
            "--from shows a record as it was measured", hint="Leave out the functions and their options."
        )
    else:
        record = join_sweeps([*saved, *map(Path, functions)])  # a shell expands `--from *.json` so
        require_obsolete(out, record)
        for cell in record.cells if output_format == "jsonl" else ():
            _print_line(cell, points(record.plan.grid)[cell.index])
    out, html = (out, html) if is_first_rank() else (None, None)
    if output_format != "jsonl":
        save_and_print(sweep_report(record), to_json(record), output_format, out, html)
    if output_format == "jsonl" and out:
        write_record(out, to_json(record))
    if output_format == "jsonl" and html:
        write_page(html, sweep_report(record))
    if record.cells and not any(cell.timed for cell in record.cells):
        ctx.exit(1)


def _measure(ctx: click.Context) -> SweepRecord:
    params, where = ctx.params, _comparing.where(ctx)
    programs, grid, shard = (
        _comparing.programs(ctx, params["functions"]),
        _grid(params["grid"]),
        _shard(params["shard"]),
    )
    if len(programs) < (1 if where else 2):
        raise GpuloreError("a sweep needs a baseline and a candidate", hint=_EXAMPLE)
    job = _comparing.job(ctx, programs if len(programs) > 1 else programs * 2)

    def on_cell(cell: Cell, record: SweepRecord) -> None:
        if params["output_format"] == "jsonl":
            _print_line(cell, points(record.plan.grid)[cell.index])

    with (
        _comparing.progress() as step,
        where.placed(job, step) as placed,
        Isolated(lambda _: None) as isolated,
    ):
        return Sweeper(placed, grid, isolated.compare, step, on_cell).measure(shard, params["out"])


def _stream(ctx: click.Context) -> int:
    """Judge each line of stdin by itself, as `gpulore compare` would. Returns the exit status."""
    params, where, grid = ctx.params, _comparing.where(ctx), _grid(ctx.params["grid"])
    if typed := _comparing.given(ctx, ("out", "html", "shard", "base")) or ["--format"] * (
        params["output_format"] not in ("text", "jsonl")
    ):
        raise GpuloreError(
            f"{typed[0]} does not apply to a stream", hint="Use `--format jsonl`, and save its lines."
        )
    baseline, cells = params["functions"][0], list[Cell]()
    first = _comparing.job(ctx, _comparing.programs(ctx, [baseline]))
    with Isolated(lambda _: None, keeps_a_spare=True) as isolated:
        isolated.start(first)
        for line in filter(None, map(str.strip, io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig"))):
            for index, point in enumerate(points(grid)):
                try:
                    programs = _comparing.programs(ctx, [baseline, line])
                except GpuloreError as error:
                    failure = Error(error.kind, "candidate", str(error), None)
                    cell = Cell(index, first.names[0], line, error=str(error), failure=failure)
                else:
                    with where.placed(
                        replace(first, programs=programs, names=naming.names(programs)), say
                    ) as job:
                        cell, _ = Sweeper(job, grid, isolated.compare).cell(
                            (0, 1), [first.names[0], line], index, job.options
                        )
                cells.append(cell)
                if params["output_format"] == "jsonl":
                    _print_line(cell, point)
                else:
                    outcome = (
                        headline(cell.comparison) if cell.comparison else f"{cell.verdict}: {cell.error}"
                    )
                    click.echo(redact(f"{line} {describe(point)}".rstrip() + f": {outcome}"))
    return int(bool(cells) and not any(cell.timed for cell in cells))


def _print_line(cell: Cell, point: Point) -> None:
    click.echo(json.dumps(redact(plain(cell_json(cell, point)))))


def _grid(assignments: Sequence[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for assignment in assignments:
        name, _, values = map(str.strip, assignment.partition("="))
        words = _words(values)
        if not name.isidentifier() or not all(words):
            hint = "Write NAME=A,B, as in n=256,1024 or 'shape=(8, 64),(64, 8)'."
            raise GpuloreError(f"--grid cannot be {assignment!r}", hint=hint)
        grid.setdefault(name, []).extend(map(_value, words))
    return grid


def _words(values: str) -> list[str]:
    """Split at the commas outside brackets and quotes."""
    words, depth = [""], 0
    for token in re.findall(r"""'[^']*'|"[^"]*"|.""", values):
        depth += (token in "([{") - (token in ")]}")
        if token == "," and depth <= 0:
            words.append("")
        else:
            words[-1] += token
    return [word.strip() for word in words]


def _value(word: str) -> Any:
    """A Python value, or else the word itself."""
    try:
        return ast.literal_eval(word)
    except (ValueError, SyntaxError, TypeError):
        return word


def _shard(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())):
        raise GpuloreError(f"--shard cannot be {text!r}", hint="Write I/N, as in 1/4.")
    return int(found[1]), int(found[2])
