"""``gpulore adopt``: make a whole skills repository a knowledge base."""

from __future__ import annotations

from pathlib import Path

import click

from gpulore.cli._output import format_option, print_json, say
from gpulore.cli._written import one_line
from gpulore.knowledge.publish.adopt import adopt
from gpulore.knowledge.rules.decisions import is_placeholder
from gpulore.support.units import count


@click.command("adopt")
@click.argument("path", type=click.Path(path_type=Path, exists=True, file_okay=False), default=".")
@click.option(
    "--owner",
    callback=one_line,
    help="The role or team that owns the skills. [default: the only one listed, or maintainers]",
)
@click.option(
    "--human-only", is_flag=True, help="Declare that no AI helped to write them. [default: AI-assisted]"
)
@format_option()
def command(path: Path, owner: str | None, human_only: bool, output_format: str) -> None:
    """Give every skill under PATH an owner, and declare its Markdown files as candidate references.

    It does what `gpulore init` and `gpulore new SKILL` would, for all the skills at once. A SKILL.md gains
    at most one line. A skill that cannot be read is left as it is, and the exit status is then 1.

    \b
    Example:
      gpulore adopt our-skills --owner performance-team
    """
    if owner and is_placeholder(owner):
        raise click.UsageError("--owner must name a role or team.")
    done = adopt(path, owner, human_only=human_only)
    if output_format == "json":
        print_json(done._asdict())
    else:
        for file in done.written:
            click.echo(f"Wrote {path / file}")
        adopted = f"{count(len(done.skills), 'skill')} and {count(len(done.references), 'reference')}"
        click.echo(f"Adopted {adopted}. `gpulore check` lists what is left, and --baseline sets it aside.")
    for file, why in done.left.items():
        say(f"warning: {file} was left as it is: {why}")
    if done.left:
        raise click.exceptions.Exit(1)
