"""``gpulore decide``: record an owner's decision."""

from __future__ import annotations

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from gpulore.cli._output import format_option
from gpulore.cli._pins import echo, root_option, typed_words
from gpulore.cli._written import one_line, print_written
from gpulore.knowledge.derived.empirical import VALUES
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
    type=click.Choice(["accepted", "deprecated", "candidate", "proposed"]),
    help="What the reference becomes; `proposed` if it is not written yet. "
    "[default: accepted, once no condition is open]",
)
@click.option("--by", callback=one_line, help="The owner, or one of its delegates. [default: the owner]")
@click.option("--scope", callback=one_line, help="What the decision covers. [default: all of it]")
@click.option(
    "--conditions", multiple=True, metavar="TEXT", help="A condition that stays open until it is met."
)
@click.option("--met", multiple=True, type=int, metavar="N", help="Condition N is met.")
@click.option(
    "--empirical", type=click.Choice(VALUES), help="What the results behind the reference's claims show."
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

    Decisions add up, and so do their conditions: repeat --conditions and --met for several. A reference is
    accepted only while none is open. The decision holds hashes of the text and of what stands behind it, so
    `gpulore check` refuses an accepted reference that changes. Accepting a scope promotes no reference.

    \b
    Examples:
      gpulore decide gpu-timing --link https://example.org/reviews/12
      gpulore decide gpu-timing warm-up --link https://example.org/reviews/14 --conditions "cover Hopper"
      gpulore decide gpu-timing warm-up --link https://example.org/reviews/19 --met 1
    """
    root = find_root(root)
    ruling["conditions"] = [typed_words({"conditions": each})["conditions"] for each in ruling["conditions"]]
    written, status, still_open = decide(root, Ruling(**ruling))
    print_written(root, written, output_format, status=status, open_conditions=still_open)
    if output_format != "json":
        subject = ruling["reference"] or f"The scope of {ruling['skill']}"
        echo(f"{subject} is {'a ' * (status == 'candidate')}{status}.")
        for condition in still_open:
            echo(f"Open condition {condition}")
