"""Reports why a command failed: in words on stderr, and as JSON on stdout if JSON was asked for."""

from __future__ import annotations

import io
import traceback
from collections.abc import Sequence

import click

from gpulore.cli._output import flush_json, say
from gpulore.support.errors import GpuloreError

UNEXPECTED = "gpulore failed unexpectedly"


def report_failure(cause: BaseException, output_format: str | None, arguments: Sequence[str]) -> int:
    """Print the failure, and return the exit status."""
    from gpulore.support.redaction import redact  # only a failure needs it, and `check` must start quickly

    error = _as_error(cause)
    fields = {"kind": error.kind, "side": error.side, "message": str(error), "traceback": error.traceback}
    shown = redact(fields, arguments)
    if output_format in ("json", "jsonl"):
        flush_json(error=shown, one_line=output_format == "jsonl")
    if error.kind == "interrupted":
        say("Interrupted.")
        return 130
    if isinstance(cause, click.ClickException):
        cause.show(usage := io.StringIO())
        say(redact(usage.getvalue().rstrip(), arguments))
        return 2
    if error.kind == "internal":
        say(str(shown["traceback"]).rstrip())
    say(f"error: {shown['message']}")
    return 2


def _as_error(cause: BaseException) -> GpuloreError:
    if isinstance(cause, GpuloreError):
        return cause
    if isinstance(cause, click.ClickException):
        return GpuloreError(cause.format_message(), kind="usage")
    if isinstance(cause, KeyboardInterrupt | click.Abort):
        return GpuloreError("interrupted", kind="interrupted")
    whole = "".join(traceback.format_exception(cause))
    if isinstance(cause, OSError):
        what, hint = cause.strerror or str(cause), "Fix that and run it again."
        return GpuloreError(
            what, path=str(cause.filename or "") or None, hint=hint, kind="system", traceback=whole
        )
    what = f"{UNEXPECTED} with {type(cause).__name__}: {cause}"
    return GpuloreError(what, hint="Please report it.", kind="internal", traceback=whole)
