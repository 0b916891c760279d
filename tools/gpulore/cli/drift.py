"""``gpulore drift``: which claims a newer version of their sources touches."""

from __future__ import annotations

from contextlib import nullcontext
from pathlib import Path

import click

from gpulore.cli._output import format_option, print_json, say
from gpulore.cli._pins import (
    download_options,
    echo,
    print_drift,
    print_tally,
    private_option,
    root_option,
    save,
)
from gpulore.knowledge.library.loader import load_sound
from gpulore.knowledge.library.tree import find_root
from gpulore.knowledge.pins.address import NEWEST
from gpulore.knowledge.pins.download import find_source
from gpulore.knowledge.pins.drift import Drift, drift, found_unchanged
from gpulore.knowledge.pins.edits import with_lock
from gpulore.knowledge.pins.errors import NoMember, SourceError
from gpulore.knowledge.pins.verifying import pinned_sources
from gpulore.knowledge.rules.repairs import editing


@click.command("drift")
@click.argument("source_id", metavar="[SOURCE]", required=False)
@click.option(
    "--to", metavar="NEW", help="A version (2026.1 finds 2026.1.0.9), tag or address. [default: newest]"
)
@click.option("--path", metavar="FILE", help="The file in the new version, if it was renamed.")
@click.option("--record", is_flag=True, help="Tell readers the version in which a passage is unchanged.")
@root_option
@private_option
@format_option()
def command(
    source_id: str | None,
    to: str | None,
    path: str | None,
    record: bool,
    root: Path,
    allow_private: bool,
    output_format: str,
) -> None:
    """Say of each claim whether its passage is unchanged, moved, changed or gone in the newest release.

    Without SOURCE, every pinned source is compared. Only --record writes anything, and
    `gpulore pin SOURCE --to NEW` makes the move. The exit status is 1 if a passage has changed or is gone,
    or a source could not be compared.

    \b
    Examples:
      gpulore drift
      gpulore drift triton --to 3.3.0
    """
    if not source_id and (to or path):
        raise click.UsageError("--to and --path need a SOURCE.")
    with editing(find_root(root)) if record else nullcontext(load_sound(root)) as library:
        sources = [find_source(library, source_id)] if source_id else pinned_sources(library)
        results = drift(library, sources, to or NEWEST, download_options(allow_private), path)
        errors = {each.source.id: each.file for each in results if isinstance(each.file, SourceError)}
        if source_id in errors and not isinstance(errors[source_id], NoMember):
            raise errors[source_id]
        if record:
            save(with_lock(library, found_unchanged(library, results)))
    claims = [claim for each in results for claim in each.claims]
    if output_format == "json":
        compared = results[0].as_json() if source_id else {"sources": [each.as_json() for each in results]}
        print_json({**compared, "claims": [each.as_json() for each in claims]})
    else:
        _print(results, everything=source_id is not None)
        print_tally(claims)
    for name, error in errors.items():
        renamed = " If the file was renamed, name it with --path." if isinstance(error, NoMember) else ""
        say(f"{name}: {error}{renamed}")
    click.get_current_context().exit(int(bool(errors) or any(each.needs_reading for each in claims)))


def _print(results: list[Drift], *, everything: bool) -> None:
    """Print each source's claims: all of them, or only those that someone has to read."""
    for each in results:
        claims = [claim for claim in each.claims if everything or claim.needs_reading]
        if claims or everything:
            echo(f"{each.source.id} -> {each.address}\n" if each.address else f"{each.source.id}\n")
            print_drift(claims)
            echo()
