"""``gpulore generate``: write the coverage records."""

from __future__ import annotations

from pathlib import Path

import click

from gpulore.cli._output import format_option, print_json
from gpulore.cli.check import require_no_errors
from gpulore.knowledge.derived import generated
from gpulore.knowledge.derived.coverage import coverage
from gpulore.knowledge.derived.inputs import checked_revision
from gpulore.knowledge.derived.migration import migrated_files
from gpulore.knowledge.library.journal import transaction
from gpulore.knowledge.library.layout import COVERAGE, COVERAGE_PAGE
from gpulore.knowledge.library.loader import load
from gpulore.knowledge.library.tree import find_root
from gpulore.knowledge.library.writing import write_files
from gpulore.knowledge.publish.create import require_base


@click.command("generate")
@click.argument("path", type=click.Path(path_type=Path), default=".")
@click.option("--check", "only_check", is_flag=True, help="Write nothing; exit 1 if a record is stale.")
@click.option(
    "--source-revision",
    metavar="REV",
    help="Record this commit for each changed reference. It is refused if the tree differs from it.",
)
@format_option()
def command(path: Path, only_check: bool, source_revision: str | None, output_format: str) -> None:
    """Write knowledge/coverage.json and docs/skill-coverage.md for the knowledge base at PATH.

    The records depend on content alone: the same files give the same bytes, after a rebase or a squash
    too. They hold no totals, so that branches merge; this prints those. Nothing is written while
    `gpulore check` finds other errors.

    \b
    Examples:
      gpulore generate
      gpulore generate --source-revision HEAD
    """
    root = find_root(path)
    with transaction(root):
        library = load(root)
        require_no_errors(library, output_format)
        require_base(library)
        revision = None if source_revision is None else checked_revision(library, source_revision)
        stale = generated.stale(library, revision)
        if not only_check:
            write_files(root, migrated_files(library))  # while the old records still say how it was saved
            library = load(root)
            write_files(root, generated.stale(library, revision))
    changed = "stale" if only_check else "written"
    states = {file: changed if file in stale else "fresh" for file in (COVERAGE, COVERAGE_PAGE)}
    if output_format == "json":
        print_json(
            {
                "records": [{"path": file, "state": state} for file, state in states.items()],
                "coverage": coverage(library, revision),
            }
        )
    else:
        for file, state in states.items():
            click.echo(f"{file}: {state}" + (". Run `gpulore generate`." if state == "stale" else ""))
        click.echo(generated.totals(coverage(library)))
    if only_check and stale:
        raise click.exceptions.Exit(1)
