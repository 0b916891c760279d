"""Checks pins against the lock and the cache. `gpulore check` uses it: no network, few imports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from gpulore.knowledge.library.layout import EVIDENCE
from gpulore.knowledge.library.model import CitedFile, Claim, Library, LockEntry, Source
from gpulore.knowledge.pins import cache

if TYPE_CHECKING:
    from gpulore.knowledge.library.cache import Cache


Judged = tuple[tuple[str, ...], bool, tuple[str, ...]]
"""The fields of a ``Support``, as a plain tuple that the cache can hold."""


class Facts(NamedTuple):
    sources: Mapping[str, str]
    """For each source whose address never served the listed hash here: a hash that it did serve."""
    passages: Mapping[str, str | None]
    """For each claim whose source is cached: its passage's hash, or None if the passage is not found."""
    support: Mapping[str, Judged]
    """For each claim whose passage was found."""
    reader: str | None = None
    """The library that read any PDFs, with its version."""


def claim_sha256(claim: Claim) -> str:
    return cache.sha256(claim.text)


def entry_of(claim: Claim) -> LockEntry:
    """The lock entry that confirms the claim as it stands, without anything that is read from a source."""
    notes = (
        claim.advice,
        claim.reported_by,
        claim.derived,
        *([claim.expect.written] if claim.expect else []),
    )
    note = cache.sha256("\n".join(" ".join((each or "").split()) for each in notes)) if any(notes) else None
    text = claim_sha256(claim)
    return LockEntry(
        claim.id, claim.source or claim.file, claim.at, None, None, text, claim.kind, claim.check, note
    )


def basis_change(claim: Claim, entry: LockEntry) -> str | None:
    """How what stands behind a claim differs from its entry, in words that follow "was confirmed"."""
    if entry.kind != claim.kind:
        return f"as {entry.kind}, not as {claim.kind}"
    if (entry.source, entry.at) != (claim.source or claim.file, claim.at):
        return f"for another passage: {entry.at or 'the whole'} of `{entry.source}`"
    if entry.check != claim.check:
        return f"with the check `{entry.check}`" if entry.check else "with no check"
    if entry.note_sha256 != entry_of(claim).note_sha256:
        return "with another `advice`, `reported_by`, `derived` or `expect`"
    return None


def is_confirmed(library: Library, claim: Claim) -> bool:
    entry = library.lock.get(claim.id)
    if entry is None:
        return False
    changed = basis_change(claim, entry) or _source_changed(library, claim)
    return not changed and entry.claim_sha256 == claim_sha256(claim)


def unconfirmed(library: Library) -> list[Claim]:
    """Claims that are new, reworded or rest on something else, except those that are ``outdated``."""
    claims = library.claims.values()
    return [each for each in claims if not (is_confirmed(library, each) or _source_changed(library, each))]


def outdated(library: Library) -> list[Claim]:
    """Claims whose source or file has changed since they were confirmed."""
    return [claim for claim in library.claims.values() if _source_changed(library, claim)]


def _source_changed(library: Library, claim: Claim) -> bool:
    entry, source = library.lock.get(claim.id), library.sources.get(claim.source or "")
    if entry and claim.file and entry.source == claim.file:
        return (
            claim.file not in library.cited_files
            or entry.source_sha256 != library.cited_files[claim.file].sha256
        )
    if not (entry and source and entry.kind == claim.kind == "pinned"):
        return False
    return entry.source == source.id and entry.source_sha256 != source.sha256


def file_flaw(library: Library, claim: Claim) -> str | None:
    """Why the claim's file cannot stand behind it, if there is a reason."""
    path = claim.file or ""
    if path not in library.cited_files:
        return "is not in the tree, or git ignores it"
    if path.startswith(f"{EVIDENCE}/"):
        return None
    is_guidance = any(path == each.file for each in library.references) or path.lower().endswith("skill.md")
    return "is part of the guidance, not a result" if is_guidance or path in library.texts else None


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
    support: dict[str, Judged] = {}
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
    for claim in library.claims.values():
        if file := library.cited_files.get(claim.file or ""):
            read, key = (
                partial(_read_file, claim, file),
                repr((file.sha256, claim.file, claim.at, claim.text)),
            )
            if found := memo.remember(f"file:{claim.id}", key, read) if memo else read():
                support[claim.id] = found
    return Facts(sources, passages, support, reader)


def _read_file(claim: Claim, file: CitedFile) -> Judged | None:
    from gpulore.knowledge.pins.errors import NoPassage
    from gpulore.knowledge.pins.files import file_passage
    from gpulore.knowledge.pins.support import judge

    try:
        return (*judge(claim, file_passage(claim, file)),)
    except NoPassage:
        return None


def _read_passages(
    source: Source, data: bytes, claims: Sequence[Claim]
) -> tuple[dict[str, str | None], dict[str, Judged]]:
    from gpulore.knowledge.pins.address import file_name
    from gpulore.knowledge.pins.passages.text import SourceText
    from gpulore.knowledge.pins.support import judge

    text = SourceText(data, file_name(source))
    hashes: dict[str, str | None] = {}
    support: dict[str, Judged] = {}
    for claim in claims:
        passage = text.passage_at(claim.at) if claim.at else None
        hashes[claim.id] = passage.sha256 if passage else None
        if passage:
            support[claim.id] = (*judge(claim, passage),)
    return hashes, support
