"""Options and printing that commands share: results on stdout, progress on stderr."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from gpulore.support.errors import GpuloreError
from gpulore.support.outputs import require_replaceable, write_output
from gpulore.support.records import Json, dump_json, plain, write_record

if TYPE_CHECKING:
    from rich.progress import Progress

    from gpulore.support.report import Report

_F = TypeVar("_F", bound=Callable[..., Any])
_PENDING = "pending JSON"


def format_option(*more: str) -> Callable[[_F], _F]:
    """``--format text|json|...``, passed as ``output_format``."""
    choices = click.Choice(["text", "json", *more])
    return click.option(
        "--format", "output_format", type=choices, default="text", show_default=True, help="How to print."
    )


def file_option(flag: str, help: str, kind: str | None) -> Callable[[_F], _F]:
    """An output file, checked before any work. ``kind`` is a record's, or None for a page."""

    def check(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
        if path is None:
            return None
        require_replaceable(path, kind or f"{ctx.command.name} page")
        taken_by = ctx.meta.setdefault(f"output {os.path.realpath(path)}", flag)
        if taken_by != flag and not path.is_char_device():
            cause = f"{flag} would overwrite the file of {taken_by}"
            raise GpuloreError(cause, path=path, hint="Give it another path.", kind="usage")
        return path

    return click.option(flag, type=click.Path(path_type=Path), metavar="FILE", callback=check, help=help)


html_option = file_option("--html", "Also write one self-contained page with plots.", None)


def saved_option(help: str) -> Callable[[_F], _F]:
    """``--from FILE``, passed as ``saved``."""
    return click.option("--from", "saved", type=click.Path(path_type=Path), metavar="FILE", help=help)


def print_json(value: Any) -> None:
    """Print it when the `gpulore` command ends, so that a failure before then joins the same document."""
    if (ctx := click.get_current_context(silent=True)) and ctx.parent:
        flush_json()
        ctx.meta[_PENDING] = plain(value)
    else:
        click.echo(dump_json(value))


def flush_json(error: Json | None = None, *, one_line: bool = False) -> None:
    """Print what ``print_json`` holds, with the key ``error`` if there is one."""
    document = click.get_current_context().meta.pop(_PENDING, None)
    if error is not None:
        document = (document or {}) | {"error": error}
    if document is not None:
        click.echo(json.dumps(document) if one_line else dump_json(document))


def write_page(path: Path, report: Report) -> None:
    from gpulore.support.render import to_html

    command = click.get_current_context().command.name or ""
    write_output(path, f"{command} page", to_html(report, command))
    say(f"Wrote {path}")


def print_report(report: Report, data: Any, output_format: str, html: Path | None = None) -> None:
    """Print ``data`` for ``json``, else the report as ``text`` or ``markdown``; write its page if asked."""
    from gpulore.support import render
    from gpulore.support.redaction import redact

    if output_format == "json":
        print_json(redact(plain(data)))
    elif output_format == "markdown":
        click.echo(render.to_markdown(report), nl=False)
    else:
        render.to_terminal(report)
    if html is not None:
        write_page(html, report)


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
