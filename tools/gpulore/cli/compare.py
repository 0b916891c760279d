"""``gpulore compare``."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import msgspec

from gpulore.bench.compare.exports import to_bencher, to_markdown
from gpulore.bench.compare.isolation import Isolated
from gpulore.bench.compare.judge import gate
from gpulore.bench.compare.options import REQUIRABLE
from gpulore.bench.compare.record import ComparisonRecord
from gpulore.bench.compare.report import comparison_report
from gpulore.bench.compare.result import Comparison
from gpulore.bench.compare.sides.group import is_first_rank
from gpulore.bench.measure.counters.observer import Counters
from gpulore.cli import _comparing
from gpulore.cli._output import (
    file_option,
    format_option,
    html_option,
    print_json,
    saved_option,
    say,
    write_page,
)
from gpulore.support import render
from gpulore.support.errors import GpuloreError
from gpulore.support.records import plain

_SHOWING = {"saved", "require", "max_slowdown", "out", "html", "output_format"}


@click.command("compare")
@click.argument("baseline", required=False)
@click.argument("candidate", required=False)
@_comparing.comparison_options
@click.option("--explain", is_flag=True, help="Trace both, and show which kernels and regions changed.")
@click.option(
    "--claim",
    "claims",
    multiple=True,
    metavar="NAME",
    help="A kernel or region that you changed, for an Amdahl check. Repeatable; implies --explain.",
)
@click.option(
    "--metrics",
    metavar="NAMES",
    help="Collect these with Nsight Compute before timing, such as memory_traffic,arithmetic_intensity.",
)
@click.option(
    "--require",
    multiple=True,
    type=click.Choice(REQUIRABLE),
    help="Exit 1 unless the verdict is this. Repeat it to accept several.",
)
@click.option(
    "--max-slowdown",
    type=_comparing.fraction,
    help="Exit 1 if the candidate is invalid or slower by more than this, such as 3%, or if it cannot tell.",
)
@saved_option("Show a saved record instead of measuring.")
@file_option("--out", "Save the record, with its raw samples.", "comparison")
@html_option
@format_option("markdown", "bencher", "bencher-v1")
@click.pass_context
def command(
    ctx: click.Context,
    /,
    saved: Path | None,
    require: tuple[str, ...],
    max_slowdown: float | None,
    out: Path | None,
    html: Path | None,
    output_format: str,
    **_: Any,
) -> None:
    """Is the candidate function faster than the baseline?

    BASELINE and CANDIDATE are FILE:FUNC, or a KernelBench problem and its solution. It checks that both
    compute the same, then times them in pairs, in random order, until the answer is known. The verdict is
    faster, slower, equivalent, inconclusive or invalid, and the speed-up is baseline time over candidate
    time. Without --max-slowdown or --require it only reports.

    The sides may also be two revisions, two environments or two commands. Each then has its own processes.

    \b
    Examples:
      gpulore compare bench.py:old bench.py:new
      gpulore compare bench.py:old bench.py:new --inputs bench.py:make --require faster
      gpulore compare problem.py solution.py --set batch_size=64
      gpulore compare bench.py:run --base main --max-slowdown 0.03
      gpulore compare bench.py:run --candidate-env OMP_NUM_THREADS=4
      gpulore compare --command ./old --command ./new
      gpulore compare --from result.json --format markdown
    """
    if saved and _comparing.given(ctx, ctx.params.keys() - _SHOWING):
        hint = "Leave out the functions and their options."
        raise GpuloreError("--from shows a record as it was measured", hint=hint)
    result = Comparison.load(saved) if saved else _measure(ctx)
    if asked := gate(ComparisonRecord.from_json(result.record), require, max_slowdown):
        result = Comparison(result.record | {"gate": plain(asked)})
    record = ComparisonRecord.from_json(result.record)
    try:
        if out is not None and is_first_rank():
            result.save(out)
            say(f"Wrote {out}")
    finally:  # a full disk must not cost the measurement
        _show(result, record, output_format)
    if html is not None and is_first_rank():
        write_page(html, comparison_report(record))
    if asked and (output_format != "text" or not asked.passed):  # a CI log shows stderr when stdout is saved
        say(asked.message)
    if asked and not asked.passed:
        ctx.exit(1)


def _show(result: Comparison, record: ComparisonRecord, output_format: str) -> None:
    if output_format == "text":
        render.to_terminal(comparison_report(record))
    elif output_format == "markdown":
        click.echo(to_markdown(record), nl=False)
    else:
        print_json(
            result.record if output_format == "json" else to_bencher(record, output_format == "bencher-v1")
        )


def _measure(ctx: click.Context) -> Comparison:
    params, where = ctx.params, _comparing.where(ctx)
    targets = [each for each in (params["baseline"], params["candidate"]) if each is not None]
    if len(params["commands"] or targets) not in ((1, 2) if where else (2,)):
        if params["commands"]:
            hint = "Give --command twice, or once with --base or a variable for a side."
            raise GpuloreError("two commands are needed", hint=hint)
        hint = (
            "Try `gpulore compare bench.py:old bench.py:new`, or `gpulore compare bench.py:run --base main`."
        )
        raise GpuloreError("two functions are needed", hint=hint)
    programs = _comparing.programs(ctx, targets)
    job = _comparing.job(ctx, [programs[0], programs[-1]])
    job = replace(job, observers=[] if params["metrics"] is None else [Counters(params["metrics"])])
    with _comparing.progress() as step, where.placed(job, step) as placed, Isolated(step) as isolated:
        record = isolated.compare(placed).record
    return Comparison(msgspec.structs.replace(record, command=_comparing.command_line(ctx)).to_json())
