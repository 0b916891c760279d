"""Works out what another version of a source does to each claim on it."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from packageurl import PackageURL

from gpulore.knowledge.library.model import Claim, Library, Locator, LockEntry, Source
from gpulore.knowledge.pins import cache
from gpulore.knowledge.pins.address import NEWEST, Address, File, Options, address_of, file_name
from gpulore.knowledge.pins.download import download_members, fetch_absent, parse_address
from gpulore.knowledge.pins.errors import NoMember, NoPassage, SourceError
from gpulore.knowledge.pins.facts import pinned_claims
from gpulore.knowledge.pins.origins import origin_of
from gpulore.knowledge.pins.origins.packages import version_order
from gpulore.knowledge.pins.passages.follow import Fate, State, find_by_hash, follow
from gpulore.knowledge.pins.passages.outline import normalise
from gpulore.knowledge.pins.passages.text import Passage, SourceText
from gpulore.support.errors import GpuloreError

_NEWEST = (NEWEST, "latest")
_VERSION = re.compile(r"\d\.\d")


class ClaimDrift(NamedTuple):
    claim: Claim
    fate: Fate
    difference: list[str]

    @property
    def needs_reading(self) -> bool:
        return self.fate.state in (State.CHANGED, State.GONE)

    def as_json(self) -> dict[str, object]:
        claim, fate = self.claim, self.fate
        return {
            "id": claim.id,
            "source": claim.source,
            "state": fate.state,
            "text": claim.text,
            "at": claim.at and claim.at.as_json(),
            "new_at": fate.at and fate.at.as_json(),
            "difference": "\n".join(self.difference),
        }


class Drift(NamedTuple):
    """One source beside another version of it."""

    source: Source
    address: Address | None
    """The other version. None if it was not looked up, or could not be."""
    version: str | None
    file: File | SourceError | None
    """An error if the download failed, or that version lacks the file. None if no claim needed it."""
    claims: list[ClaimDrift]

    def as_json(self) -> dict[str, object]:
        file = self.file if isinstance(self.file, File) else None
        return {
            "source": self.source.id,
            "to": self.address and str(self.address),
            "version": self.version,
            "path": file and file.path,
            "sha256": file and cache.sha256(file.data),
            "error": self.file.cause if isinstance(self.file, SourceError) else None,
        }


def drift(
    library: Library, sources: Iterable[Source], to: str, options: Options, path: str | None = None
) -> list[Drift]:
    """Compare each source with its version ``to``. A package is looked up and downloaded once."""
    claims_on = pinned_claims(library)
    results: dict[str, Drift] = {}
    targets: dict[tuple[Address | None, str | None], tuple[Address, Address, str | None] | SourceError] = {}
    wanted: dict[Address, dict[str, str | None]] = {}
    for source in sources:
        results[source.id] = Drift(source, None, None, None, [])
        claims = claims_on.get(source.id, [])
        if claims and all(claim.this_version for claim in claims):
            continue
        key = address_of(source), source.version
        if key not in targets:
            targets[key] = _resolved(source, to, options)
        if isinstance(found := targets[key], SourceError):
            results[source.id] = Drift(source, None, None, found, [])
            continue
        typed, exact, named = found
        results[source.id] = Drift(source, exact, _version_at(source, to, typed, exact), None, [])
        wanted.setdefault(exact, {})[source.id] = path or named or path_in(exact, source)
    for address, paths in wanted.items():
        members = download_members(address, set(paths.values()), options)
        for source_id, member in paths.items():
            results[source_id] = results[source_id]._replace(file=members[member])
    fetch_absent((each.source for each in results.values() if _needs_old_text(each, claims_on)), options)
    return [
        each._replace(claims=list(map(_left_alone, follow_claims(library, each.source, each.file))))
        for each in results.values()
    ]


def _left_alone(drift: ClaimDrift) -> ClaimDrift:
    return ClaimDrift(drift.claim, Fate(State.VERSION_SPECIFIC), []) if drift.claim.this_version else drift


def _resolved(source: Source, to: str, options: Options) -> tuple[Address, Address, str | None] | SourceError:
    """The address that ``to`` means, as typed and exact, and any path that it names."""
    try:
        typed, path = target(source, to, options)
        exact = origin_of(typed).resolve(typed, options)
    except SourceError as error:
        return error
    listed, release = address_of(source), release_of(typed, exact)
    if to in _NEWEST and listed and release and is_newer(source.version, release):
        return listed, listed, None  # it is pinned to a pre-release, or to one that was yanked
    return typed, exact, path


def _version_at(source: Source, to: str, typed: Address, exact: Address) -> str | None:
    if exact == address_of(source):
        return source.version
    return to if exact.field == "url" and "://" not in to else release_of(typed, exact)


def release_of(typed: Address, exact: Address) -> str | None:
    """The version that an address tells: a package's, or that of the git tag which was typed."""
    if exact.field == "package":
        return PackageURL.from_string(exact.location).version
    tag = typed.commit if typed.commit and typed.commit.lower() != exact.commit else ""
    return re.sub(r"^v(?=\d)", "", tag) if re.search(r"\d", tag) else None


def _needs_old_text(drift: Drift, claims_on: Mapping[str, list[Claim]]) -> bool:
    return drift.source.id in claims_on and drift.address not in (None, address_of(drift.source))


def target(source: Source, to: str, options: Options) -> tuple[Address, str | None]:
    """The address and path that ``--to`` means. It is a whole address, or a version, tag or commit."""
    if to.startswith("pkg:") or "://" in to:
        return parse_address(to)
    address = address_of(source)
    if address is None:
        raise GpuloreError(f"{source.id} has no address", hint="Give the whole new address.")
    return origin_of(address).at_version(
        address, source.version, NEWEST if to in _NEWEST else to, options
    ), None


def path_in(address: Address, source: Source) -> str | None:
    """The source's path in another version: ``tool-1.2/docs/a.md`` is looked for as ``docs/a.md``."""
    if source.member is None or address.field == "git" or address == address_of(source):
        return source.member
    if address.field == "url" and not re.search(r"\.(zip|whl|conda|tar|t?gz|bz2|xz|zst)\b", address.location):
        return None
    parts = source.member.split("/")
    versioned = [index for index, folder in enumerate(parts[:-1]) if _VERSION.search(folder)]
    return "/".join(parts[versioned[-1] + 1 :] if versioned else parts)


def follow_claims(library: Library, source: Source, file: File | SourceError | None) -> list[ClaimDrift]:
    """What happens to each claim on ``source`` if ``file`` takes its place. Nothing is downloaded."""
    data = cache.load(source.sha256 or "")
    old = SourceText(data, file_name(source)) if data else None
    new = SourceText(file.data, file.path or file_name(source)) if isinstance(file, File) else None
    if isinstance(file, NoMember):
        new = SourceText(b"", file_name(source))  # in an empty file, every passage is gone
    return [
        _follow_claim(library, claim, claim.at, old, new)
        if new and claim.at
        else ClaimDrift(claim, Fate(State.UNKNOWN), [])
        for claim in pinned_claims(library).get(source.id, [])
    ]


def _follow_claim(
    library: Library, claim: Claim, at: Locator, old: SourceText | None, new: SourceText
) -> ClaimDrift:
    entry = library.lock.get(claim.id)
    try:
        if old and (before := old.passage_at(at)):
            fate = follow(at, old, new)
            return ClaimDrift(claim, fate, difference(before, fate.passage))
        fate = find_by_hash(at, (entry and entry.passage_sha256) or "", new)
    except NoPassage as error:  # the new file cannot be read as text
        return ClaimDrift(claim, Fate(State.GONE), [f"({error.cause})"])
    if fate.state in (State.UNCHANGED, State.MOVED):
        return ClaimDrift(claim, fate, [])
    return ClaimDrift(
        claim, fate, ["(the pinned passage could not be read)", *difference(None, fate.passage)]
    )


def found_unchanged(library: Library, drifts: Iterable[Drift]) -> dict[str, LockEntry]:
    """Lock entries that name the newer version in which each confirmed passage was found again."""
    entries = {}
    for each in drifts:
        for claim, fate, _ in each.claims:
            entry = library.lock.get(claim.id)
            same = entry and fate.passage and fate.passage.sha256 == entry.passage_sha256
            if entry and same and is_newer(each.version, entry.unchanged_in or each.source.version):
                entries[claim.id] = entry._replace(unchanged_in=each.version)
    return entries


def is_newer(version: str | None, than: str | None) -> bool:
    return version is not None and version_order(version)[0] > version_order(than or "")[0]


def difference(before: Passage | None, after: Passage | None) -> list[str]:
    if before and after and before.sha256 == after.sha256:
        return []
    old, new = (
        [text for line in passage.lines if (text := normalise(line.text))] if passage else []
        for passage in (before, after)
    )
    lines = list(difflib.unified_diff(old, new, n=1, lineterm=""))[3:]
    return ["..." if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in lines]
