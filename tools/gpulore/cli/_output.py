"""Options and printing that commands share: results on stdout, progress on stderr."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from gpulore.support.errors import GpuloreError
from gpulore.support.files import require_writable, write_atomic
from gpulore.support.records import dump_json, write_record

if TYPE_CHECKING:
    from rich.progress import Progress

    from gpulore.support.report import Report

_F = TypeVar("_F", bound=Callable[..., Any])


def format_option(*more: str) -> Callable[[_F], _F]:
    """``--format text|json|...``, passed as ``output_format``."""
    choices = click.Choice(["text", "json", *more])
    return click.option(
        "--format", "output_format", type=choices, default="text", show_default=True, help="How to print."
    )


def file_option(flag: str, help: str) -> Callable[[_F], _F]:
    """An output file, checked before the command does any work."""

    def check(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
        if path is not None:
            require_writable(path)
        return path

    return click.option(flag, type=click.Path(path_type=Path), metavar="FILE", callback=check, help=help)


html_option = file_option("--html", "Also write one self-contained page with plots.")


def input_option(
    *names: str, default: str | None = None, hint: str = "", **attributes: Any
) -> Callable[[_F], _F]:
    """An option that names one input. Two are refused, where click would keep the last without a word."""

    def only(ctx: click.Context, param: click.Parameter, given: tuple[object, ...]) -> object:
        first, *others = dict.fromkeys(given or [None])
        if others:
            cause = f"{names[0]} takes one {param.metavar}, and was given {first} and {others[0]}"
            raise GpuloreError(cause, hint=f"Run the command once for each. {hint}".rstrip())
        return first

    defaults = [default] if default else []
    return click.option(*names, multiple=True, default=defaults, callback=only, **attributes)


def saved_option(help: str, hint: str = "") -> Callable[[_F], _F]:
    """``--from FILE``, passed as ``saved``."""
    return input_option(
        "--from", "saved", type=click.Path(path_type=Path), metavar="FILE", help=help, hint=hint
    )


def require_apart(outputs: Mapping[str, Path | None], inputs: Iterable[Path | None]) -> None:
    """Output files, each under its option, must not replace an input or each other."""
    taken = {path.resolve(): "an input" for path in inputs if path}
    for option, path in outputs.items():
        if path is None or path.is_char_device():
            continue
        if what := taken.get(path.resolve()):
            raise GpuloreError(f"{option} would overwrite {what}", path=path, hint="Give it another path.")
        taken[path.resolve()] = f"the file of {option}"


def print_json(value: Any) -> None:
    click.echo(dump_json(value))


def print_report(report: Report, data: Any, output_format: str, html: Path | None = None) -> None:
    """Print ``data`` for ``json``, else the report as ``text`` or ``markdown``; write its page if asked."""
    from gpulore.support import render

    if html is not None:
        write_atomic(html, render.to_html(report))
        say(f"Wrote {html}")
    if output_format == "json":
        print_json(data)
    elif output_format == "markdown":
        click.echo(render.to_markdown(report), nl=False)
    else:
        render.to_terminal(report)


def save_and_print(
    report: Report, record: object, output_format: str, out: Path | None, html: Path | None
) -> None:
    try:
        if out is not None:
            write_record(out, record)
            say(f"Wrote {out}")
    finally:  # a full disk must not cost the measurement
        print_report(report, record, output_format, html)


def say(message: str) -> None:
    """Progress or a remark, on stderr."""
    click.echo(message, err=True)


def progress_bars(*columns: Any) -> Progress:
    """Bars on stderr that vanish when done, and show nothing in a pipe."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
