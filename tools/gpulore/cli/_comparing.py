"""The options that ``compare``, ``sweep`` and ``time`` share, and the job that they describe."""

from __future__ import annotations

import ast
import os
import shlex
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, get_args

import click
from click.core import ParameterSource

from gpulore.bench.compare import naming
from gpulore.bench.compare.checks.guards import GUARDS
from gpulore.bench.compare.jobs import Job
from gpulore.bench.compare.options import Cache, Clock, Options, Regime
from gpulore.bench.compare.progress import ProgressLines
from gpulore.bench.compare.sides.command import Command
from gpulore.bench.compare.sides.figure import Figure
from gpulore.bench.compare.sides.kernelbench import PRECISIONS, KernelBench
from gpulore.bench.compare.sides.places import Place
from gpulore.bench.compare.sides.programs import Program, Target
from gpulore.bench.measure import meter
from gpulore.bench.measure.device import parse_device
from gpulore.cli._output import progress_bars
from gpulore.support.errors import GpuloreError

_F = TypeVar("_F", bound=Callable[..., Any])
_ENV = "Set a variable for the {}. Repeatable."
_PYTHON = "The interpreter that runs the {}. It needs no gpulore."
_FOR_KERNELBENCH = {"sizes", "grad", "precision"}
_FOR_FUNCTIONS = {
    "inputs",
    "clock",
    "cache",
    "regime",
    "tolerance",
    "allow",
    "fixed",
    "quality",
    "explain",
    "claims",
}
_NOT_REPEATED = ("--out", "--html", "--format")


def fraction(text: str | float) -> float:
    """A number such as 0.03, which may also be written as 3%."""
    written = str(text).strip()
    return float(written[:-1]) / 100 if written.endswith("%") else float(written)


def field_option(name: str, kind: Any, metavar: str | None, help: str) -> Callable[[_F], _F]:
    """An option that is a field of ``Options``, and has its default."""
    kind, default = click.Choice(get_args(kind)) if get_args(kind) else kind, getattr(Options(), name)
    flag = f"--{name.replace('_', '-')}"
    return click.option(flag, type=kind, metavar=metavar, default=default, show_default=True, help=help)


def _together(*options: Callable[[_F], _F]) -> Callable[[_F], _F]:
    def add(command: _F) -> _F:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def function_options(command: _F) -> _F:
    """Those that every measuring command has."""
    return _together(
        click.option(
            "--inputs",
            metavar="FILE:FUNC",
            help="A function that draws new arguments: a tuple, a dict or one value.",
        ),
        click.option(
            "--set",
            "sizes",
            multiple=True,
            metavar="NAME=VALUE",
            help="Change a size of a KernelBench problem. Repeatable.",
        ),
        click.option("--grad", is_flag=True, help="Run a KernelBench model's backward pass too."),
        click.option(
            "--precision",
            type=click.Choice(list(PRECISIONS)),
            default="fp32",
            show_default=True,
            help="Cast a KernelBench model and its inputs.",
        ),
        click.option("--device", default="cuda", show_default=True, help="cuda, cuda:N or cpu."),
        field_option("cache", Cache, None, "cold empties the GPU's L2 cache before each call."),
        field_option("timeout", float, "SECONDS", "When one call counts as hung."),
    )(command)


def comparison_options(command: _F) -> _F:
    """Those that say where the sides run, and how they are timed and checked."""
    return _together(
        function_options,
        click.option("--base", metavar="REV", help="Run the baseline on this git revision."),
        click.option(
            "--setup", metavar="COMMAND", help="With --base: build each side, in a copy of its files."
        ),
        click.option("--baseline-env", multiple=True, metavar="NAME=VALUE", help=_ENV.format("baseline")),
        click.option("--candidate-env", multiple=True, metavar="NAME=VALUE", help=_ENV.format("candidate")),
        click.option("--baseline-python", metavar="PYTHON", help=_PYTHON.format("baseline")),
        click.option("--candidate-python", metavar="PYTHON", help=_PYTHON.format("candidate")),
        click.option(
            "--command",
            "commands",
            multiple=True,
            metavar="COMMAND",
            help="A shell command to time. Give the baseline's first.",
        ),
        click.option(
            "--figure", metavar="REGEX", help="Judge commands by the number that this finds in their output."
        ),
        click.option(
            "--higher-is-better/--lower-is-better",
            default=None,
            help="Which way the figure points. A rate needs one of them.",
        ),
        field_option(
            "budget", float, "SECONDS", "How long to time while a verdict is open. By default up to 10."
        ),
        field_option("margin", fraction, None, "A difference within this is equivalent."),
        field_option("alpha", fraction, None, "The chance that an interval misses the true speed-up."),
        field_option("clock", Clock, None, "device lets kernel time decide. Otherwise wall time does."),
        field_option("regime", Regime, None, "Which decides: short blocks that alternate, or long ones."),
        field_option("seed", int, "N", "For the order within pairs. By default it is drawn, and recorded."),
        field_option(
            "tolerance",
            fraction,
            None,
            "The relative error allowed. By default it follows the baseline's own.",
        ),
        click.option(
            "--allow",
            multiple=True,
            type=click.Choice(list(GUARDS)),
            metavar="GUARD",
            help=f"Only warn of what this guard finds: {', '.join(GUARDS)}. Repeatable.",
        ),
        click.option(
            "--fixed",
            multiple=True,
            metavar="NAME",
            help="An argument or weight that never holds other values. Repeatable.",
        ),
        field_option(
            "quality",
            str,
            "NAME_OR_FILE:FUNC",
            "What a lossy change costs: cosine, top1, kl or your own function.",
        ),
        field_option(
            "min_quality", float, "X", "The least that it may be. A limit replaces the check on values."
        ),
        field_option("max_quality", float, "X", "The most that it may be."),
    )(command)


def given(ctx: click.Context, names: Iterable[str]) -> list[str]:
    """The flags that the user typed, among these parameters."""
    wanted = set(names)
    typed = (each for each in ctx.command.params if each.name in wanted)
    return [
        each.opts[0]
        for each in typed
        if ctx.get_parameter_source(each.name or "") is ParameterSource.COMMANDLINE
    ]


def where(ctx: click.Context) -> naming.Where:
    params = ctx.params
    old, new = (
        Place(_interpreter(params[f"{side}_python"]), _variables(params[f"{side}_env"]))
        for side in ("baseline", "candidate")
    )
    return naming.Where((old, new), params["base"], params["setup"])


def programs(ctx: click.Context, targets: Sequence[str]) -> list[Program]:
    """What the arguments name: commands, a KernelBench problem and its solutions, or functions."""
    params = ctx.params
    if commands := params.get("commands"):
        if typed := [*targets[:1], *given(ctx, _FOR_FUNCTIONS | _FOR_KERNELBENCH | {"metrics"})]:
            raise GpuloreError(f"{typed[0]} does not apply to commands", hint="Leave it out.")
        if params["baseline_python"] or params["candidate_python"]:
            raise GpuloreError("a command names its own interpreter", hint="Write it in each --command.")
        return list(map(Command, commands))
    if params.get("figure") is not None:
        raise GpuloreError("--figure reads what a command prints", hint="Give two with --command.")
    if not (targets and targets[0].endswith(".py")) or not all(each.endswith(".py") for each in targets):
        if typed := given(ctx, _FOR_KERNELBENCH):
            hint = "Name a problem and its solution, as in `gpulore compare problem.py solution.py`."
            raise GpuloreError(f"{typed[0]} is for KernelBench files", hint=hint)
        return list(map(Target.parse, targets))
    if params["inputs"] is not None:
        hint = "Leave out --inputs, or name functions as FILE:FUNC."
        raise GpuloreError("a KernelBench problem has its own `get_inputs`", hint=hint)
    problem, *solutions = (Path(each).expanduser().absolute() for each in targets)
    sizes = dict(map(_size, params["sizes"]))
    return [
        KernelBench(problem, each, sizes, params["grad"], params["precision"]) for each in (None, *solutions)
    ]


def job(ctx: click.Context, named: Sequence[Program]) -> Job:
    """Tests pass a simulated clock in as the context's object."""
    params, figure = ctx.params, ctx.params.get("figure")
    if params.get("higher_is_better") is not None and not figure:
        raise GpuloreError("--higher-is-better needs a figure", hint="Say how to find it with --figure.")
    if figure:
        Figure(figure, None)  # checks the pattern
    measure, metric = naming.metric(params.get("quality"))
    chosen: dict[str, Any] = {name: params[name] for name in Options.__struct_fields__ if name in params}
    chosen["quality"] = measure
    return Job(
        named,
        naming.names(named),
        params["inputs"] and Target.parse(params["inputs"]),
        Options(**chosen),
        parse_device(params["device"]),
        metric=metric,
        figure=figure and (figure, params["higher_is_better"]),
        clock=ctx.find_object(meter.Clock) or meter.Clock(),
    )


def command_line(ctx: click.Context) -> str:
    """The command that measures the same again."""
    words = ["gpulore", ctx.command.name or ""]
    for param in ctx.command.params:
        if param.opts[0] not in _NOT_REPEATED and given(ctx, [param.name or ""]):
            value = ctx.params[param.name or ""]
            if not isinstance(param, click.Option):
                words.append(value)
            elif param.is_flag:
                words.append(param.opts[0] if value else param.secondary_opts[0])
            else:
                words += (
                    word
                    for each in (value if param.multiple else [value])
                    for word in (param.opts[0], str(each))
                )
    return shlex.join(words)


@contextmanager
def progress() -> Iterator[Callable[[str], object]]:
    """Shows each step: in place on a terminal, and otherwise as a line every few seconds."""
    with progress_bars("{task.description}") as bars:
        task = bars.add_task("starting")
        yield (
            ProgressLines()
            if bars.disable
            else lambda step: bars.update(task, description=step.replace("[", r"\["))
        )


def _size(assignment: str) -> tuple[str, Any]:
    name, _, value = assignment.partition("=")
    try:
        return name.strip(), ast.literal_eval(value.strip())
    except (ValueError, SyntaxError, TypeError):
        hint = "Write NAME=VALUE with a Python value, as in batch_size=64 or 'shape=(3, 32)'."
        raise GpuloreError(f"--set cannot be {assignment!r}", hint=hint) from None


def _interpreter(name: str | None) -> str | None:
    """Links are not followed, since a virtual environment is found by the link's place."""
    if not name:
        return None
    path = Path(name).expanduser()
    if found := shutil.which(os.path.expanduser(name)) or shutil.which(path / "bin" / "python"):  # noqa: PTH111
        return str(Path(found).absolute())
    raise GpuloreError("no such program", path=name, hint="Name a Python, such as .venv/bin/python.")


def _variables(assignments: Sequence[str]) -> dict[str, str]:
    for assignment in assignments:
        if assignment.find("=") < 1:
            hint = "Write NAME=VALUE, as in OMP_NUM_THREADS=4."
            raise GpuloreError(f"{assignment!r} sets no variable", hint=hint)
    return dict(assignment.split("=", 1) for assignment in assignments)
