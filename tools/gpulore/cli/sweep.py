"""``gpulore sweep``."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from gpulore.bench.compare.options import Options
from gpulore.bench.compare.progress import ProgressLines
from gpulore.bench.compare.sweeps.plan import make_plan
from gpulore.bench.compare.sweeps.record import SweepRecord, join_sweeps
from gpulore.bench.compare.sweeps.report import sweep_report, to_json
from gpulore.bench.compare.sweeps.running import run_sweep, starting_record
from gpulore.bench.compare.sweeps.workload import Isolated, Targets
from gpulore.bench.measure.child import Worker
from gpulore.bench.measure.device import parse_device
from gpulore.bench.measure.target import absolute_target, split_target
from gpulore.cli._comparing import field_option, fraction, method_options
from gpulore.cli._output import (
    file_option,
    format_option,
    html_option,
    progress_bars,
    save_and_print,
    say,
)
from gpulore.support.errors import GpuloreError
from gpulore.support.units import count

_EXAMPLE = "Try `gpulore sweep bench.py:old bench.py:new --inputs bench.py:make --grid n=256,1024`."


@click.command("sweep")
@click.argument("functions", nargs=-1, metavar="BASELINE CANDIDATE...")
@click.option("--inputs", metavar="FILE:FUNC", help="Draws new arguments. It gets a point's values by name.")
@click.option(
    "--grid", multiple=True, metavar="NAME=A,B", help="Values to try. Repeat it for every combination."
)
@click.option("--shard", default="1/1", metavar="I/N", help="Measure only the I-th of N parts of the grid.")
@click.option("--device", default="cuda", show_default=True, help="cuda, cuda:N or cpu.")
@field_option("budget", float, "SECONDS", "The most time to spend on timing one cell.")
@field_option("margin", fraction, None, "A difference within this is a tie.")
@field_option("alpha", fraction, None, "The chance that any interval or winner in the table is wrong.")
@method_options
@field_option("timeout", float, "SECONDS", "When one call counts as hung.")
@field_option("seed", int, "N", "For the order within pairs. By default it is drawn, and recorded.")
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
@format_option("markdown")
@click.pass_context
def command(
    ctx: click.Context,
    /,
    functions: tuple[str, ...],
    saved: tuple[Path, ...],
    out: Path | None,
    html: Path | None,
    output_format: str,
    **measuring: Any,
) -> None:
    """Which function is fastest at each point of a grid?

    BASELINE and each CANDIDATE are FILE:FUNC. Every candidate is checked and timed against the baseline at
    every point, and each point's winner is confirmed on fresh samples. A cell that fails is marked, and the
    rest go on. It exits 1 only if no cell could be timed.

    \b
    Examples:
      gpulore sweep bench.py:old bench.py:a bench.py:b --inputs bench.py:make --grid n=256,1024
      gpulore sweep ... --shard 1/4 --out shard-1.json
      gpulore sweep --from shard-*.json --html sweep.html
    """
    if not saved:
        record = _measure(functions, out, **measuring)
    elif any(ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE for name in measuring):
        hint = "Leave out the functions and their options."
        raise GpuloreError("--from shows a record as it was measured", hint=hint)
    else:
        files = [*saved, *map(Path, functions)]  # a shell expands `--from *.json` so
        record = join_sweeps(files)
    save_and_print(sweep_report(record), to_json(record), output_format, out, html)
    if record.cells and not any(cell.timed for cell in record.cells):
        ctx.exit(1)


def _measure(
    functions: Sequence[str],
    out: Path | None,
    inputs: str | None,
    grid: Sequence[str],
    shard: str,
    device: str,
    **options: Any,
) -> SweepRecord:
    if len(functions) < 2 or inputs is None or not grid:
        raise GpuloreError("a sweep needs a baseline, a candidate, --inputs and --grid", hint=_EXAMPLE)
    files = [split_target(each)[0] for each in (*functions, inputs)]
    values = _grid(grid)
    plan = make_plan(_names(functions), values, Options(**options), files)
    by_name = dict(zip((plan.baseline, *plan.candidates), map(absolute_target, functions), strict=True))
    targets = Targets(by_name, absolute_target(inputs), values, parse_device(device))
    record = starting_record(plan, _shard(shard), out)
    if record.cells:
        say(f"Resuming {out}, which holds {count(len(record.cells), 'cell')}")
    with Worker() as worker, progress_bars("{task.description}") as progress:
        task = progress.add_task("starting")
        isolated = Isolated(targets, worker, plan.options.timeout)

        def show(step: str) -> None:
            progress.update(task, description=step.replace("[", r"\["))  # rich would read it as markup

        on_step = ProgressLines() if progress.disable else show
        return run_sweep(record, isolated.measure, out, on_step)


def _names(targets: Sequence[str]) -> list[str]:
    """Without their folders where that tells them apart, so that shards may run in different places."""
    names = [f"{path.name}:{name}" for path, name in map(split_target, targets)]
    return names if len(set(names)) == len(set(targets)) else list(targets)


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
