"""Downloads sources, each address once, and caches what arrives."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from urllib.parse import unquote

from gpulore.knowledge.library.layout import SOURCES
from gpulore.knowledge.library.model import Library, Source
from gpulore.knowledge.pins import cache
from gpulore.knowledge.pins.address import Address, File, Options, address_of, file_name
from gpulore.knowledge.pins.archives import Members
from gpulore.knowledge.pins.errors import Missing, NoMember, SourceError
from gpulore.knowledge.pins.origins import origin_of
from gpulore.knowledge.pins.passages.text import SourceText
from gpulore.support.commands import command_line
from gpulore.support.errors import GpuloreError
from gpulore.support.redaction import public_address


def find_source(library: Library, source_id: str) -> Source:
    if source_id not in library.sources:
        known = f"It lists {', '.join(library.sources)}. " if library.sources else ""
        raise GpuloreError(
            f"there is no source {source_id!r}",
            path=SOURCES,
            hint=f"{known}Add one with `{command_line('pin', source_id, 'ADDRESS')}`.",
        )
    return library.sources[source_id]


def parse_address(typed: str, commit: str | None = None) -> tuple[Address, str | None]:
    """Parse an address from the command line. Also return the path after a package URL's ``#``, if any."""
    public_address(typed)
    if typed.startswith("pkg:"):
        if commit:
            raise GpuloreError("a package has no commit", hint="Leave out --commit.")
        location, _, path = typed.partition("#")
        return Address("package", location), unquote(path) or None
    if match := re.fullmatch(r"git\+(\w+://[^/]+/[^@]*)@(.+)", typed):
        return Address("git", match[1], commit or match[2]), None
    if commit or typed.startswith("git+") or typed.endswith(".git"):
        return Address("git", typed.removeprefix("git+"), commit), None
    return Address("url", typed), None


def download(address: Address, paths: Collection[str | None], options: Options) -> tuple[Address, Members]:
    """Return the exact address, and each path's file or error. Raises if the download as a whole fails."""
    origin = origin_of(address)
    exact = origin.resolve(address, options)
    members = origin.read(exact, paths, options)
    for path, file in members.items():
        if isinstance(file, File) and not file.data:
            members[path] = NoMember(
                f"{exact.of(file.path)} is empty", hint="Pin a file that says something."
            )
        elif isinstance(file, File):
            cache.store(file.data, exact.of(file.path))
    return exact, members


def download_members(address: Address, paths: Collection[str | None], options: Options) -> Members:
    """Each path's file or error. If the download as a whole fails, every path has that error."""
    try:
        return download(address, paths, options)[1]
    except SourceError as error:
        return dict.fromkeys(paths, error)


def download_sources(sources: Iterable[Source], options: Options) -> dict[str, File | SourceError]:
    """Return each source's file or error, by id. Sources in one package share its download."""
    groups: dict[Address, list[Source]] = {}
    results: dict[str, File | SourceError] = {}
    for source in sources:
        if address := address_of(source):
            groups.setdefault(address, []).append(source)
        else:
            results[source.id] = Missing(
                "it has no address", hint=f"Run `{command_line('pin', source.id, 'ADDRESS')}`."
            )
    for address, group in groups.items():
        members = download_members(address, {source.member for source in group}, options)
        for source in group:
            results[source.id] = file = members[source.member]
            if isinstance(file, File):
                cache.store(file.data, address.of(source.member))  # also under the address as it is listed
    return results


def fetch_absent(sources: Iterable[Source], options: Options) -> None:
    """Bring the sources that the cache lacks into it, with one download for each package."""
    download_sources([each for each in sources if each.sha256 and not cache.load(each.sha256)], options)


def pinned_text(source: Source, options: Options) -> SourceText:
    """The text of a source as it was pinned, from the cache or else downloaded."""
    if not source.sha256:
        raise GpuloreError(
            f"{source.id} has no hash",
            path=SOURCES,
            line=source.line,
            hint=f"Run `{command_line('pin', source.id)}`.",
        )
    data = cache.load(source.sha256)
    if data is None:
        file = download_sources([source], options)[source.id]
        if isinstance(file, SourceError):
            raise file
        if cache.sha256(file.data) != source.sha256:
            raise SourceError(
                f"{source.id} has changed since it was pinned",
                path=SOURCES,
                line=source.line_of("sha256"),
                hint=f"Run `{command_line('pin', source.id)}` to move to the new bytes.",
            )
        data = file.data
    return SourceText(data, file_name(source))
