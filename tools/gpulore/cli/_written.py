"""What `new`, `move` and `decide` share: options that are one line of text, and the list of files written."""

from __future__ import annotations

from pathlib import Path

import click

from gpulore.cli._output import print_json, say
from gpulore.cli._pins import typed_words
from gpulore.knowledge.derived import generated
from gpulore.knowledge.library.loader import load


def one_line(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    return typed_words({str(param.name): value}).get(str(param.name))


def print_written(root: Path, written: list[str], output_format: str, **more: object) -> None:
    if output_format == "json":
        print_json({"written": written, **more})
    else:
        click.echo("\n".join(f"Wrote {file}" for file in written) or "Nothing had to change.")
    if generated.stale(load(root)):
        say(
            "The records were not written: `gpulore check` lists what to settle before `gpulore check --fix`."
        )
