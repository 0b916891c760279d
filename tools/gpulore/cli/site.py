"""``gpulore site``: build or preview the site."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

import click

from gpulore.cli._findings import print_findings
from gpulore.cli._output import flush_json, format_option, print_json, say
from gpulore.cli._reference import command_reference
from gpulore.cli.check import require_no_errors, require_skills
from gpulore.knowledge.library.loader import load
from gpulore.knowledge.library.model import Library
from gpulore.knowledge.library.tree import find_root
from gpulore.support.errors import GpuloreError
from gpulore.support.units import count


@click.command("site")
@click.argument("path", type=click.Path(path_type=Path), default=".")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A new or empty folder, or an earlier site.  [default: site, in the knowledge base]",
)
@click.option("--serve", is_flag=True, help="Show the site on this machine, and rebuild it as files change.")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True, help="For --serve.")
@format_option()
def command(path: Path, out: Path | None, serve: bool, port: int, output_format: str) -> None:
    """Build the site for the knowledge base, or plain skills repository, at PATH.

    It has the guides with the source behind each claim, coverage, sources, probe records, the pages under
    docs/, search and llms.txt, and makes no outside requests. An error of `gpulore check`, or a broken link
    under docs/, stops the build and leaves the earlier site as it was.

    \b
    Examples:
      gpulore site --out public
      gpulore site --serve
    """
    if not (find_spec("mkdocs") and find_spec("material")):
        raise GpuloreError(
            "the site needs mkdocs-material", hint="Install gpulore with its extra: gpulore[site]."
        )
    root = find_root(path)
    folder = root / "site" if out is None else out
    if out is None and folder.is_symlink():  # a committed link could point anywhere
        raise GpuloreError("it is a symbolic link", path=folder, hint="Name a folder with --out.")
    library = _build(root, folder, output_format)
    if serve:
        from gpulore.knowledge.publish.site import serve as preview

        context = click.get_current_context()

        def rebuild() -> None:
            try:
                with context.scope(cleanup=False):
                    _build(root, folder, output_format)
            except GpuloreError as error:
                say(f"error: {error}")
            except click.exceptions.Exit:
                say("The last good site stays up.")

        say(f"Serving http://{preview.HOST}:{port}/ until you press Ctrl-C.")
        preview.serve(library, folder, port, rebuild)


def _build(root: Path, out: Path, output_format: str) -> Library:
    from gpulore.knowledge.publish.site.build import build_site

    library = load(root)
    require_no_errors(library, output_format)
    require_skills(library)
    commands = command_reference(click.get_current_context().find_root())
    built = build_site(library, commands, out)
    if built.broken_links:
        raise click.exceptions.Exit(
            print_findings(built.broken_links, output_format, root=root, summary="No site was built.")
        )
    if output_format == "json":
        print_json({"out": str(out), "pages": built.pages, "findings": []})
        flush_json()  # --serve goes on
    else:
        click.echo(f"Built {count(built.pages, 'page')}. Open {out / 'index.html'}")
    return library
