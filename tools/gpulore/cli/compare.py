"""``gpulore compare``."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from gpulore.bench.compare.apart.commands import Commands
from gpulore.bench.compare.apart.functions import FunctionsInWorkers
from gpulore.bench.compare.exports import to_bencher, to_markdown
from gpulore.bench.compare.gate import REQUIRABLE, Gate, apply_gate
from gpulore.bench.compare.isolated import Functions, Job, Solution, run_isolated
from gpulore.bench.compare.options import Options
from gpulore.bench.compare.progress import ProgressLines
from gpulore.bench.compare.record import ComparisonRecord
from gpulore.bench.compare.report import comparison_report
from gpulore.bench.compare.result import Comparison
from gpulore.bench.measure.counters.observer import Counters
from gpulore.bench.measure.target import Clash, absolute_target, split_target
from gpulore.cli._comparing import field_option, fraction, method_options
from gpulore.cli._output import (
    file_option,
    format_option,
    html_option,
    print_json,
    progress_bars,
    saved_option,
    say,
    write_page,
)
from gpulore.cli._sides import Apart, sides_options
from gpulore.support import render
from gpulore.support.errors import GpuloreError

_F = TypeVar("_F", bound=Callable[..., Any])
_SHOWING = {"saved", "require", "max_slowdown", "out", "html", "output_format"}
_FOR_ONE_PROCESS = {"sizes", "grad", "explain", "claims", "metrics"}
_FOR_FUNCTIONS = {"baseline", "candidate", "inputs", "clock", "cache", "regime", "tolerance", "allow"}


@click.command("compare")
@click.argument("baseline", required=False)
@click.argument("candidate", required=False)
@click.option(
    "--inputs",
    metavar="FILE:FUNC",
    help="A function that draws new arguments for both: a tuple, a dict or one value.",
)
@click.option(
    "--set",
    "sizes",
    multiple=True,
    metavar="NAME=VALUE",
    help="Change a size of a KernelBench problem, such as batch_size=64. Repeatable.",
)
@click.option("--grad", is_flag=True, help="Time and check a KernelBench model's backward pass too.")
@sides_options
@click.option("--device", default="cuda", show_default=True, help="cuda, cuda:N or cpu.")
@field_option("budget", float, "SECONDS", "The most time to spend on timing.")
@field_option("margin", fraction, None, "A difference within this is equivalent.")
@field_option("alpha", fraction, None, "The chance that the interval misses the true speed-up.")
@method_options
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
@field_option("timeout", float, "SECONDS", "When one call counts as hung.")
@field_option("seed", int, "N", "For the order within pairs. By default it is drawn, and recorded.")
@click.option(
    "--require",
    multiple=True,
    type=click.Choice(REQUIRABLE),
    help="Exit 1 unless the verdict is this. Repeat it to accept several.",
)
@click.option(
    "--max-slowdown",
    type=fraction,
    help="Exit 1 only if the result is invalid, or shown to be slower by more than this, such as 0.03.",
)
@saved_option("Show a saved record instead of measuring.")
@file_option("--out", "Save the record, with its raw samples.", "comparison")
@html_option
@format_option("markdown", "bencher")
@click.pass_context
def command(
    ctx: click.Context,
    /,
    saved: Path | None,
    require: tuple[str, ...],
    out: Path | None,
    html: Path | None,
    output_format: str,
    **measuring: Any,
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
    if not saved:
        result = _compare(ctx, measuring)
    elif any(
        ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE for name in ctx.params.keys() - _SHOWING
    ):
        raise GpuloreError(
            "--from shows a record as it was measured", hint="Leave out the functions and their options."
        )
    else:
        result = Comparison.load(saved)
    record = ComparisonRecord.from_json(result.record)
    gate = apply_gate(record, require, measuring["max_slowdown"])
    try:
        if out is not None:
            result.save(out)
            say(f"Wrote {out}")
    finally:  # a full disk must not cost the measurement
        _show(result, record, gate, output_format)
    if html is not None:
        write_page(html, comparison_report(record, gate))
    if gate and not gate.passed:
        ctx.exit(1)


def _show(result: Comparison, record: ComparisonRecord, gate: Gate | None, output_format: str) -> None:
    if output_format == "text":
        render.to_terminal(comparison_report(record, gate))
    elif output_format == "markdown":
        click.echo(to_markdown(record, gate), nl=False)
    else:
        print_json(result.record if output_format == "json" else to_bencher(record))
    if gate and (output_format != "text" or not gate.passed):  # a CI log shows stderr when stdout is saved
        say(gate.message)


def _compare(ctx: click.Context, options: dict[str, Any]) -> Comparison:
    """Measure what the arguments name. Its sides get their own processes if they must."""
    apart = Apart.take(options)
    baseline, candidate, inputs, *others = map(
        options.pop, ("baseline", "candidate", "inputs", "sizes", "grad")
    )
    if apart.commands:
        _refuse(ctx, _FOR_FUNCTIONS | _FOR_ONE_PROCESS, "commands")
        with apart.places([]) as places:
            commands = apart.commands[0], apart.commands[-1]
            return _measure(Commands(commands, places, apart.figure, apart.higher_is_better), **options)
    if baseline is None or (candidate is None and not apart.has_places):
        hint = (
            "Try `gpulore compare bench.py:old bench.py:new`, or `gpulore compare bench.py:run --base main`."
        )
        raise GpuloreError("two functions are needed", hint=hint)
    if apart.has_places:
        split_target(baseline)  # KernelBench files run in one process
    job, files = _job(baseline, candidate or baseline, inputs, *others)
    if not apart.has_places:
        try:
            return _measure(job, **options)
        except Clash:
            say("The two files cannot share their modules, so each runs in its own process.")
    assert isinstance(job, Functions)
    _refuse(ctx, _FOR_ONE_PROCESS, "sides in their own processes")
    with apart.places(files) as places:
        return _measure(FunctionsInWorkers((job.baseline, job.candidate), job.inputs, places), **options)


def _refuse(ctx: click.Context, names: set[str], kind: str) -> None:
    for param in ctx.command.params:
        if param.name in names and ctx.get_parameter_source(param.name) is ParameterSource.COMMANDLINE:
            given = param.opts[0] if isinstance(param, click.Option) else "FILE:FUNC"
            raise GpuloreError(f"{given} does not apply to {kind}", hint="Leave it out.")


def _job(
    baseline: str, candidate: str, inputs: str | None, sizes: Sequence[str], grad: bool
) -> tuple[Job, list[Path]]:
    """What the arguments name, and the files that it reads."""
    problem, solution = files = [Path(each).expanduser().absolute() for each in (baseline, candidate)]
    if all(file.suffix == ".py" for file in files):
        if inputs is not None:
            hint = "Leave out --inputs, or name two functions as FILE:FUNC."
            raise GpuloreError("a KernelBench problem has its own `get_inputs`", hint=hint)
        return Solution((problem, solution), dict(map(_size, sizes)), grad), files
    if sizes or grad:
        hint = "Name a problem and its solution, as in `gpulore compare problem.py solution.py`."
        raise GpuloreError("--set and --grad are for KernelBench files", hint=hint)
    targets = [absolute_target(target) for target in (baseline, candidate, inputs) if target is not None]
    return Functions(*targets), [split_target(target)[0] for target in targets]


def _size(assignment: str) -> tuple[str, Any]:
    name, _, value = assignment.partition("=")
    try:
        return name.strip(), ast.literal_eval(value.strip())
    except (ValueError, SyntaxError, TypeError):
        hint = "Write NAME=VALUE with a Python value, as in batch_size=64 or 'shape=(3, 32)'."
        raise GpuloreError(f"--set cannot be {assignment!r}", hint=hint) from None


def _measure(job: Job, device: str, metrics: str | None, **options: Any) -> Comparison:
    chosen, observers = Options(**options), [] if metrics is None else [Counters(metrics)]
    with progress_bars("{task.description}") as progress:
        task = progress.add_task("starting")

        def show(step: str) -> None:
            progress.update(task, description=f"{step} ...")

        record = run_isolated(job, device, chosen, observers, ProgressLines() if progress.disable else show)
    return Comparison(record.to_json())
