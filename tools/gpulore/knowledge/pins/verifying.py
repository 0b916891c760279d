"""Downloads pinned sources again, and compares their hashes and those of their passages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gpulore.knowledge.library.layout import LOCK
from gpulore.knowledge.library.model import Claim, Library, LockEntry, Source
from gpulore.knowledge.pins import cache, rules
from gpulore.knowledge.pins.address import File, Options, address_of, file_name
from gpulore.knowledge.pins.download import download_sources
from gpulore.knowledge.pins.drift import follow_claims
from gpulore.knowledge.pins.errors import Missing, NoMember, NoPassage, Refused, SourceError
from gpulore.knowledge.pins.facts import claim_sha256, pinned_claims
from gpulore.knowledge.pins.passages import pdf
from gpulore.knowledge.pins.passages.text import Passage, SourceText
from gpulore.knowledge.pins.support import judge, lacking, sharing
from gpulore.support.commands import command_line
from gpulore.support.findings import Finding

UNREACHABLE = rules.SOURCE_UNREACHABLE.name
_MISSING = (rules.SOURCE_MISSING.name, "is missing")
_FAILURES = {Missing: _MISSING, NoMember: _MISSING, Refused: (rules.SOURCE_REFUSED.name, "was refused")}


class Verification(NamedTuple):
    findings: list[Finding]
    downloaded: int
    """Sources whose hash was compared with bytes that arrived in this run."""
    cached: int
    """Sources whose hash was compared with bytes that the same address served earlier."""
    passages: int


def pinned_sources(library: Library) -> list[Source]:
    return [source for source in library.sources.values() if not source.unpinned]


def changed_sources(library: Library, base: Library) -> list[Source]:
    """Pinned sources with an address, a hash or a lock entry that ``base`` does not have."""
    now, before = _pins(library), _pins(base)
    return [source for source in pinned_sources(library) if now[source.id] - before.get(source.id, set())]


def _pins(library: Library) -> dict[str, set[object]]:
    claims = pinned_claims(library)
    pins: dict[str, set[object]] = {}
    for source in pinned_sources(library):
        pins[source.id] = {(address_of(source), source.member, source.sha256)}
        for claim in claims.get(source.id, []):
            entry = library.lock.get(claim.id)
            pins[source.id].add((claim.at, entry and entry._replace(line=0)))
    return pins


def verify(library: Library, sources: Sequence[Source], options: Options, *, cached: bool) -> Verification:
    kept = {source.id: found for source in sources if cached and (found := _from_cache(source))}
    arrived = download_sources([source for source in sources if source.id not in kept], options)
    files = {**arrived, **kept}
    claims_on = pinned_claims(library)
    findings: list[Finding] = []
    passages = 0
    for source in sources:
        file = files[source.id]
        if isinstance(file, SourceError):
            findings.append(_download_failed(source, file))
        elif (digest := cache.sha256(file.data)) != source.sha256:
            findings += _changed(library, source, file, digest)
        else:
            text = SourceText(file.data, file_name(source))
            for claim in claims_on.get(source.id, []):
                findings += _compare(library, claim, source, text)
                passages += 1
    findings += _unverifiable(library)
    downloaded = sum(isinstance(file, File) for file in arrived.values())
    return Verification(findings, downloaded, len(kept), passages)


def _from_cache(source: Source) -> File | None:
    address, digest = address_of(source), source.sha256 or ""
    data = cache.load(digest) if address and digest in cache.served(address.of(source.member)) else None
    return File(source.member, data) if data else None


def _download_failed(source: Source, error: SourceError) -> Finding:
    rule, what = _FAILURES.get(type(error), (UNREACHABLE, "is unreachable, so it was not compared"))
    address = address_of(source)
    line = source.line_of(address.field) if address else source.line
    return Finding(source.path, line, rule, "error", f"{source.id} {what}: {error.cause}", error.hint or "")


def _changed(library: Library, source: Source, file: File, digest: str) -> Iterator[Finding]:
    """Report other bytes. A web page can change in place, so also say whether its cited passages did."""
    claims = follow_claims(library, source, file) if source.url and source.sha256 else []
    touched = [each for each in claims if each.needs_reading]
    intact = "; every cited passage is intact" if claims and not touched else ""
    effect = "keeps its claims confirmed" if intact else "lists the claims to read again"
    what = f"has changed: pinned as {source.sha256[:16]}" if source.sha256 else "has no hash"
    yield Finding(
        source.path,
        source.line_of("sha256"),
        "hash-mismatch",
        "error",
        f"{source.id} {what}, and its bytes hash to {digest[:16]}{intact}",
        f"Run `{command_line('pin', source.id)}`: it takes the new bytes and {effect}.",
    )
    for claim, fate, _ in touched:
        message = f"{claim.id}: its passage is {fate.state} on the page as it is today"
        fix = f"See the difference with `{command_line('drift', source.id)}`."
        yield Finding(claim.path, claim.line, "passage-mismatch", "error", message, fix)


def _compare(library: Library, claim: Claim, source: Source, text: SourceText) -> Iterator[Finding]:
    def fault(rule: str, message: str, path: str = claim.path, line: int = claim.line) -> Finding:
        read, confirm = command_line("cite", claim.id, show=True), command_line("cite", claim.id)
        fix = f"Read `{read}`, then run `{confirm}`."
        return Finding(path, line, rule, "error", f"{claim.id}: {message}", fix)

    entry = library.lock.get(claim.id)
    if entry is None or entry.at is None or (entry.source, entry.at) != (claim.source, claim.at):
        yield fault("unconfirmed-claim", f"the lock does not hold {source.id}, {claim.at}")
        return
    if other := _other_reader(entry, source, text):
        yield fault(rules.READER_CHANGED.name, other, LOCK, entry.line)
        return
    try:
        passage = text.locate(entry.at)
    except NoPassage as error:
        yield fault("passage-mismatch", error.cause)
        return
    if entry.source_sha256 != source.sha256:
        yield fault("hash-mismatch", f"it was confirmed on other bytes of {source.id}", LOCK, entry.line)
    elif other := _other_passage(entry, passage):
        yield fault("passage-mismatch", other, LOCK, entry.line)
    if entry.claim_sha256 != claim_sha256(claim):
        yield fault("claim-reworded", "it was reworded after its passage was confirmed")
    elif entry.passage_sha256 == passage.sha256:
        # `check` reports what the lock remembers, so only what the lock does not know is reported here.
        figures, unrelated, _ = judge(claim, passage)
        unchecked = entry.migrated and not claim.check and len(sharing(library, claim)) == 1
        for figure in lacking(library, claim, figures):
            if unchecked or figure.written in entry.figures:
                yield fault("unheld-figure", f"its passage does not hold {figure.written}")
        if unrelated and not entry.unrelated:
            message = "its passage seems to be about something else"
            yield fault("unrelated-passage", message)._replace(severity="warning")


def _other_passage(entry: LockEntry, passage: Passage) -> str | None:
    """Say so if the passage has another hash, or other lines, than the lock holds."""
    if entry.passage_sha256 != passage.sha256:
        return f"{entry.at} is not the passage that was confirmed"
    if entry.lines and entry.lines != passage.at.value:
        return f"{entry.at} is at {passage.at}, but the lock says {entry.lines}"
    return None


def _other_reader(entry: LockEntry, source: Source, text: SourceText) -> str | None:
    """Say so if the same PDF gives another passage because the library that reads it has changed."""
    if (
        not (entry.at and entry.source_sha256 == source.sha256 and entry.reader)
        or entry.reader == pdf.reader()
    ):
        return None
    passage = text.passage_at(entry.at)
    if passage and passage.sha256 == entry.passage_sha256:
        return None
    return f"the PDF is unchanged, but {pdf.reader()} reads {entry.at} differently from {entry.reader}"


def _unverifiable(library: Library) -> Iterator[Finding]:
    """Report pinned claims that lack a listed source or a locator, which no download would check."""
    for claim in library.claims.values():
        if claim.kind == "pinned" and (claim.source not in library.sources or not claim.at):
            rule = "unconfirmed-claim" if claim.source in library.sources else "unknown-source"
            message = f"{claim.id} names no passage of a listed source"
            yield Finding(claim.path, claim.line, rule, "error", message, "Bind it with `gpulore cite`.")
