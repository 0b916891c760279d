"""``gpulore decide``: record an owner's decision."""

from __future__ import annotations

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from gpulore.cli._output import format_option
from gpulore.cli._pins import root_option
from gpulore.cli._written import one_line, print_written
from gpulore.knowledge.library.tree import find_root
from gpulore.knowledge.publish.decide import Ruling, decide
from gpulore.support.redaction import public_address


@click.command("decide")
@click.argument("skill")
@click.argument("reference", required=False)
@click.option(
    "--link",
    type=public_address,
    metavar="URL",
    required=True,
    callback=one_line,
    help="Where the decision was made, as a review.",
)
@click.option(
    "--status",
    type=click.Choice(["accepted", "deprecated", "candidate"]),
    default="accepted",
    show_default=True,
    help="What the reference becomes.",
)
@click.option("--by", callback=one_line, help="The owner, or one of its delegates. [default: the owner]")
@click.option("--scope", callback=one_line, help="What the decision covers. [default: all of it]")
@click.option(
    "--conditions", callback=one_line, default="none", show_default=True, help="What it depends on."
)
@click.option(
    "--date",
    metavar="YYYY-MM-DD",
    default=lambda: datetime.now(UTC).date().isoformat(),
    help="When it was made. [default: today]",
)
@root_option
@format_option()
def command(root: Path, output_format: str, **ruling: Any) -> None:
    """Record that the owner accepts the scope of SKILL, or decides on its REFERENCE.

    The decision holds a hash of the text, so `gpulore check` refuses an accepted reference that changes
    afterwards. The pointer in SKILL.md is reworded to fit. Accepting a scope promotes no reference.

    \b
    Examples:
      gpulore decide gpu-timing --link https://example.org/reviews/12
      gpulore decide gpu-timing warm-up --link https://example.org/reviews/14 --conditions "one GPU only"
    """
    root = find_root(root)
    print_written(root, decide(root, Ruling(**ruling)), output_format)
