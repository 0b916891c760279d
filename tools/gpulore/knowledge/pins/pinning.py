"""Adds a source to the list, hashes it, or moves it to another version."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from gpulore.knowledge.library.model import Library, LockEntry, Source
from gpulore.knowledge.pins import cache
from gpulore.knowledge.pins.address import Address, File, Options, address_of
from gpulore.knowledge.pins.download import download, fetch_absent, find_source, parse_address
from gpulore.knowledge.pins.drift import ClaimDrift, drift, follow_claims, is_newer, path_in, release_of
from gpulore.knowledge.pins.edits import require_id, with_keys, with_lock
from gpulore.knowledge.pins.errors import NoMember, SourceError
from gpulore.knowledge.pins.facts import pinned_claims
from gpulore.knowledge.pins.source_edits import Fields, id_at, renamed, set_aside, with_source
from gpulore.support.commands import command_line
from gpulore.support.errors import GpuloreError


class Pinned(NamedTuple):
    source: Source
    claims: list[ClaimDrift]
    """What happened to each claim on it. Empty unless the source's bytes changed."""
    old: Source | None = None
    note: str | None = None
    """Why the source, or some of its claims, stayed at the old version."""


def pin(
    library: Library, source_id: str, address: Address | None, given: Fields, options: Options
) -> tuple[Library, Pinned]:
    """Download and hash a source. ``given`` holds the keys that the user set; the others stay."""
    require_id(source_id)
    old = library.sources.get(source_id) if address else find_source(library, source_id)
    address = address or (address_of(old) if old else None)
    if address is None:
        raise GpuloreError(
            f"{source_id} has no address", hint=f"Run `{command_line('pin', source_id, 'ADDRESS')}`."
        )
    if old is None and (sibling := next(iter(_listed_at(library, address)), None)):
        about = {"title": sibling.title, "version": sibling.version, "licence": sibling.licence}
        address, given = address_of(sibling) or address, {**about, **given}
    path = given.get("path") or (path_in(address, old) if old else None)
    exact, members = download(address, [path], options)
    file = members[path]
    if isinstance(file, SourceError):
        raise file
    if old and source_id in pinned_claims(library) and (exact, file.path) != (address_of(old), old.member):
        fetch_absent([old], options)
    version = given.get("version") or _version(old, address, exact)
    return _take(library, old, source_id, exact, file, {**given, "version": version})


def source_for(library: Library, named: str, given: Fields, options: Options) -> tuple[Library, Source]:
    """The source that `cite --source` means, which is pinned first if it is new.

    ``named`` is an address, or the id of a listed source: with a ``path``, of another file beside it.
    """
    given = dict(given)
    commit = given.pop("commit", None)
    if ":" in named:
        address, path = parse_address(named, commit)
    else:
        source = find_source(library, named)
        if not ((listed := address_of(source)) and (path := given.get("path"))):
            if given or commit:
                hint = f"Change a listed source with `{command_line('pin', named)}`."
                raise GpuloreError(f"--{next(iter(given), 'commit')} describes a new source", hint=hint)
            return library, source
        address = listed
    path = given["path"] = given.get("path") or path
    for each in _listed_at(library, address):
        if each.member == path or (path and (each.member or "").endswith(f"/{path}")):
            return library, each
    name, version = _name_and_version(address)
    if not _listed_at(library, address):
        given = {"title": name, **given}
    words = [name, version or given.get("version"), *(path or "").rpartition(".")[0].split("/")]
    ids = (_as_id([*words[:2], *words[2:][-depth:]]) for depth in range(1, len(words)))
    numbered = (f"{_as_id(words)}-{number}" for number in itertools.count(2))
    source_id = next(each for each in itertools.chain(ids, numbered) if each not in library.sources)
    library, pinned = pin(library, source_id, address, given, options)
    return library, pinned.source


def _listed_at(library: Library, address: Address) -> list[Source]:
    """The pinned sources at an address, which may leave out a package's qualifiers or give a tag."""
    location, _, query = (
        address.location.partition("?") if address.field == "package" else (address.location, "", "")
    )

    def matches(source: Source) -> bool:
        if source.package:
            package, _, qualifiers = source.package.partition("?")
            return package == location and set(filter(None, query.split("&"))) <= set(qualifiers.split("&"))
        names = (source.commit, source.version, f"v{source.version}")
        return source.url == location or (source.git == location and address.commit in names)

    return [source for source in library.sources.values() if source.sha256 and matches(source)]


def _name_and_version(address: Address) -> tuple[str, str | None]:
    last = re.split("[?#]", address.location)[0].rstrip("/").rpartition("/")[2]
    name, _, version = last.partition("@")
    if address.field == "package":
        return name, version
    return name.rpartition(".")[0] or name, address.commit and address.commit[:12]


def _as_id(words: Sequence[str | None]) -> str:
    return re.sub(r"[^a-z0-9.]+", "-", "-".join(filter(None, words)).lower()).strip("-") or "source"


def same_package(library: Library, source: Source) -> list[Source]:
    """The sources that are files of the same release, repository commit or archive as ``source``."""

    def release(each: Source) -> tuple[str | None, ...]:
        return (each.package or "").partition("?")[0], each.git, each.commit, each.url

    return [each for each in library.sources.values() if release(each) == release(source) and each.sha256]


def move(
    library: Library, sources: Sequence[Source], to: str, given: Fields, options: Options, *, rename: bool
) -> tuple[Library, list[Pinned]]:
    """Move sources to another version. Of several, one whose file that version lacks stays where it is."""
    results = []
    for old, exact, release, file, _ in drift(library, sources, to, options, given.get("path")):
        if isinstance(file, NoMember) and len(sources) > 1:
            results.append(Pinned(old, [], old, f"{old.id} stays: {file} Move it alone, with --path."))
        elif isinstance(file, SourceError):
            raise file
        elif exact is None or file is None:
            note = f"{old.id} stays: all its claims are about its version (`gpulore cite ID --any-version`)."
            results.append(Pinned(old, [], old, note))
        else:
            version = given.get("version") or release or _version(old, exact, exact)
            source_id = id_at(old, version) if rename else old.id
            library, pinned = _take(library, old, source_id, exact, file, {**given, "version": version})
            results.append(pinned)
    return library, results


def list_unpinned(
    library: Library, source_id: str, address: Address | None, given: Fields
) -> tuple[Library, Pinned]:
    """List a source that cannot be downloaded, without a hash. ``given`` holds the reason."""
    require_id(source_id)
    old, where = library.sources.get(source_id), _address_fields(address) if address else {}
    library = with_lock(with_source(library, source_id, {**given, **where, "sha256": None}), {})
    return library, Pinned(library.sources[source_id], [], old)


def _take(
    library: Library, old: Source | None, source_id: str, address: Address, file: File, given: Fields
) -> tuple[Library, Pinned]:
    """List ``file`` as ``source_id`` in place of ``old``, and bring the claims along."""
    digest, note, claims = cache.sha256(file.data), None, []
    if old and old.id != source_id:
        library = renamed(library, old.id, source_id)
    staying = [claim for claim in pinned_claims(library).get(source_id, []) if claim.this_version]
    if old and staying and address != address_of(old) and given["version"] != old.version:
        copy_id = old.id if old.id != source_id else f"{old.id}-{old.version or 'old'}"
        library = set_aside(library, old, staying, copy_id)
        note = f"{copy_id} keeps the old version for {', '.join(claim.id for claim in staying)}."
    if old and old.sha256 != digest:
        claims = follow_claims(library, library.sources[source_id], file)
    fields = {**given, **_address_fields(address), "path": file.path, "sha256": digest, "unpinned": None}
    library = with_source(library, source_id, fields)
    moves = [(each.claim, each.fate.at) for each in claims if each.fate.at != each.claim.at]
    library = with_keys(library, [(c.path, ("claims", c.id, "at"), at.as_json()) for c, at in moves if at])
    source = library.sources[source_id]
    return with_lock(library, _carried_over(library, source, claims)), Pinned(source, claims, old, note)


def _address_fields(address: Address) -> Fields:
    cleared = dict.fromkeys(("url", "git", "package"))
    return {**cleared, address.field: address.location, "commit": address.commit}


def _version(old: Source | None, typed: Address, exact: Address) -> str | None:
    """The version to list when the user gave none: the old one, the package's, or the git tag."""
    before = old and address_of(old)
    if old and old.version and before == typed:
        return old.version
    if exact.field == "package" or (typed.commit and typed.commit.lower() != exact.commit):
        return release_of(typed, exact)
    if old and old.version and before and old.version not in exact.location:
        raise GpuloreError(
            f"{old.id} is listed as version {old.version}, and the new address does not say its own",
            hint="Give it with --version.",
        )
    return old.version if old else None


def _carried_over(library: Library, source: Source, claims: list[ClaimDrift]) -> dict[str, LockEntry]:
    """New lock entries for the claims whose passage has the same text, so that they stay confirmed."""
    entries = {
        claim: entry._replace(unchanged_in=None)
        for claim, entry in library.lock.items()
        if entry.source == source.id and not is_newer(entry.unchanged_in, source.version)
    }
    for claim, (_, at, passage), _ in claims:
        entry = entries.get(claim.id) or library.lock.get(claim.id)
        same = entry and passage and (entry.source, entry.passage_sha256) == (claim.source, passage.sha256)
        if entry and at and same:
            entries[claim.id] = entry._replace(at=at, lines=None, source_sha256=source.sha256)
    return entries
