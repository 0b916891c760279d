"""Checks pins against the lock and the cache. `gpulore check` uses it: no network, few imports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from gpulore.knowledge.library.model import Claim, Library, LockEntry, Source
from gpulore.knowledge.pins import cache

if TYPE_CHECKING:
    from gpulore.knowledge.library.cache import Cache


class Facts(NamedTuple):
    sources: Mapping[str, str]
    """For each source whose address never served the listed hash here: a hash that it did serve."""
    passages: Mapping[str, str | None]
    """For each claim whose source is cached: its passage's hash, or None if the passage is not found."""
    support: Mapping[str, tuple[tuple[str, ...], bool]]
    """For each claim whose passage was found: the fields of its ``Support``."""
    reader: str | None = None
    """The library that read any PDFs, with its version."""


def claim_sha256(claim: Claim) -> str:
    return cache.sha256(claim.text)


def entry_of(claim: Claim) -> LockEntry:
    """The lock entry that confirms the claim as it stands, without anything that is read from a source."""
    notes = (claim.advice, claim.reported_by, claim.derived)
    note = cache.sha256("\n".join(" ".join((each or "").split()) for each in notes)) if any(notes) else None
    text = claim_sha256(claim)
    return LockEntry(claim.id, claim.source, claim.at, None, None, text, claim.kind, claim.check, note)


def basis_change(library: Library, claim: Claim, entry: LockEntry) -> str | None:
    """How what stands behind a claim differs from its entry, in words that follow "was confirmed"."""
    if entry.kind != claim.kind:
        return f"as {entry.kind}, not as {claim.kind}"
    if (entry.source, entry.at) != (claim.source, claim.at):
        return f"for another passage: {entry.at or 'the whole'} of `{entry.source}`"
    if library.lock_format == 1:
        return None  # it recorded nothing more
    if entry.check != claim.check:
        return f"with the check `{entry.check}`" if entry.check else "with no check"
    if entry.note_sha256 != entry_of(claim).note_sha256:
        return "with another `advice`, `reported_by` or `derived`"
    return None


def needs_entry(library: Library, claim: Claim) -> bool:
    return library.lock_format > 1 or claim.kind == "pinned"


def is_confirmed(library: Library, claim: Claim) -> bool:
    entry = library.lock.get(claim.id)
    if entry is None:
        return not needs_entry(library, claim)
    changed = basis_change(library, claim, entry) or _source_changed(library, claim)
    return not changed and entry.claim_sha256 == claim_sha256(claim)


def unconfirmed(library: Library) -> list[Claim]:
    """Claims that are new, reworded or rest on something else, except those that are ``outdated``."""
    claims = library.claims.values()
    return [each for each in claims if not (is_confirmed(library, each) or _source_changed(library, each))]


def outdated(library: Library) -> list[Claim]:
    """Pinned claims whose source has changed since they were confirmed."""
    return [claim for claim in library.claims.values() if _source_changed(library, claim)]


def _source_changed(library: Library, claim: Claim) -> bool:
    entry, source = library.lock.get(claim.id), library.sources.get(claim.source or "")
    if not (entry and source and entry.kind == claim.kind == "pinned"):
        return False
    return entry.source == source.id and entry.source_sha256 != source.sha256


def pinned_claims(library: Library) -> dict[str, list[Claim]]:
    """The claims that name a passage, by the id of their source."""
    claims: dict[str, list[Claim]] = {}
    for claim in library.claims.values():
        if claim.kind == "pinned" and claim.source and claim.at:
            claims.setdefault(claim.source, []).append(claim)
    return claims


def cached_facts(library: Library, memo: Cache | None = None) -> Facts:
    from gpulore.knowledge.pins.address import address_of, file_name  # a check of plain skills needs neither
    from gpulore.knowledge.pins.passages import pdf

    sources: dict[str, str] = {}
    passages: dict[str, str | None] = {}
    support: dict[str, tuple[tuple[str, ...], bool]] = {}
    claims_on, reader = pinned_claims(library), None
    for source in library.sources.values():
        address = address_of(source)
        if address is None or not source.sha256:
            continue
        served = cache.served(address.of(source.member))
        if served and source.sha256 not in served:
            sources[source.id] = served[0]
        elif (claims := claims_on.get(source.id)) and (data := cache.load(source.sha256)):
            reader = pdf.reader() if pdf.is_pdf(data) else reader
            compute = partial(_read_passages, source, data, claims)
            key = repr((source.sha256, file_name(source), reader, [(c.id, c.at, c.text) for c in claims]))
            hashes, judged = memo.remember(f"passages:{source.id}", key, compute) if memo else compute()
            passages |= hashes
            support |= judged
    return Facts(sources, passages, support, reader)


def _read_passages(
    source: Source, data: bytes, claims: Sequence[Claim]
) -> tuple[dict[str, str | None], dict[str, tuple[tuple[str, ...], bool]]]:
    from gpulore.knowledge.pins.address import file_name
    from gpulore.knowledge.pins.passages.text import SourceText
    from gpulore.knowledge.pins.support import judge

    text = SourceText(data, file_name(source))
    hashes: dict[str, str | None] = {}
    support = {}
    for claim in claims:
        passage = text.passage_at(claim.at) if claim.at else None
        hashes[claim.id] = passage.sha256 if passage else None
        if passage:
            figures, unrelated = judge(claim, passage.text)
            support[claim.id] = figures, unrelated  # a plain tuple, which the cache can hold
    return hashes, support
