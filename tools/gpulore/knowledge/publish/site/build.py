"""Builds the site into a folder. It replaces an earlier site, and never any other folder."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from gpulore.knowledge.derived.coverage import coverage
from gpulore.knowledge.library.model import Library
from gpulore.knowledge.publish import folders
from gpulore.knowledge.publish.site import contents, search
from gpulore.knowledge.publish.site.pages import Pages
from gpulore.knowledge.publish.site.settings import read_settings
from gpulore.knowledge.publish.site.theme import write_themed
from gpulore.support.errors import GpuloreError
from gpulore.support.files import exclusive
from gpulore.support.findings import Finding
from gpulore.support.records import load_record, write_record

MANIFEST = ".gpulore-site.json"


class Manifest(Struct, frozen=True, kw_only=True):
    """The files that a build wrote, so that the next build can tell if someone has added others."""

    format: int = 1
    kind: str = "site"
    files: list[str]


class Built(NamedTuple):
    pages: int
    broken_links: list[Finding]
    """Broken links under docs/, which `check` does not read. If there are any, nothing was written."""


def build_site(library: Library, commands: str, out: Path) -> Built:
    """Build the site into ``out``."""
    out = out.resolve()
    _require_apart(library, out)
    settings, schemas, covered = read_settings(library.root), contents.schemas(), coverage(library)
    written = contents.generated_pages(library, covered, settings, commands)
    site = Pages(library, covered, written, frozenset(schemas))
    manual = contents.manual_paths(library, site.addresses)
    if broken := [finding for path in manual for finding in site.broken_links(path)]:
        return Built(0, broken)
    nav = contents.menu(library, settings, manual, written)
    with exclusive(out):
        folders.recover(out)
        _require_own(out)
        pages = site.build(list(contents.paths_in(nav)))
        files = {site.addresses.raw(path): page.raw for path, page in pages.items() if page.raw is not None}
        files |= schemas | {
            "llms.txt": contents.llms_txt(library, settings, nav, pages, site.addresses),
            search.INDEX: search.index(pages.values(), site.addresses),
        }
        with folders.replacing(out) as draft:
            (draft / MANIFEST).touch()  # first, or `check` would take the raw pages for skills
            write_themed(draft, settings, nav, pages, site.addresses)
            for address, text in files.items():
                if not (draft / address).exists():  # a linked file must not replace one of the theme's
                    folders.write_file(draft / address, text)
            write_record(draft / MANIFEST, Manifest(files=folders.files_in(draft)))
    return Built(len(pages), [])


def _require_apart(library: Library, out: Path) -> None:
    root = library.root.resolve()
    inputs = [root / "docs", root / "knowledge", *(root / s.folder for s in library.skills if s.folder)]
    if root.is_relative_to(out) or Path.cwd().is_relative_to(out):
        cause = "the site would replace the folder that you, or the knowledge base, are in"
    elif any(out.is_relative_to(folder) for folder in inputs):
        cause = "the site would lie among the files that it is made from"
    else:
        return
    raise GpuloreError(cause, path=out, hint="Give --out a folder of its own, such as site.")


def _require_own(out: Path) -> None:
    hint = "Give --out a new or empty folder."
    if not out.exists():
        return
    if not out.is_dir():
        raise GpuloreError("it is not a folder", path=out, hint=hint)
    if not (out / MANIFEST).is_file():
        if any(entry.name != ".DS_Store" for entry in out.iterdir()):
            raise GpuloreError("the folder is in use, and not by a site of gpulore's", path=out, hint=hint)
        return
    ours = {MANIFEST, *load_record(out / MANIFEST, Manifest, "site", 1).files}
    if added := [file for file in folders.files_in(out) if file not in ours]:
        raise GpuloreError(
            f"{added[0]} was added to this site, and building would delete it",
            path=out,
            hint="Move it away, or give --out another folder.",
        )
