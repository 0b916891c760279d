"""Sets each changed claim beside its evidence, and says what is doubtful about it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from gpulore.knowledge.derived import probes
from gpulore.knowledge.library.model import Claim, Library, Use
from gpulore.knowledge.pins import cache
from gpulore.knowledge.pins.address import Options, file_name
from gpulore.knowledge.pins.download import download_sources
from gpulore.knowledge.pins.drift import difference
from gpulore.knowledge.pins.errors import NoPassage, SourceError
from gpulore.knowledge.pins.files import file_passage
from gpulore.knowledge.pins.passages.text import Passage, SourceText
from gpulore.knowledge.publish.changes.fields import Change, Fields
from gpulore.support.findings import Finding
from gpulore.support.spelling import nearest

_EVIDENCE = ("kind", "source", "file", "at", "passage", "check", "expect")
_BACKED = ("pinned", "probed", "recorded")


class Measured(Struct, frozen=True):
    record: str
    gpu: str | None
    verdict: str
    summary: str
    figures: Mapping[str, int | float | bool | None]


class ClaimChange(Change, frozen=True):
    path: str | None = None
    line: int | None = None
    doubts: Sequence[str] = ()
    passage: str | None = None
    no_passage: str | None = None
    """Why a pinned claim has no ``passage``."""
    measured: Sequence[Measured] = ()
    difference: str | None = None
    """Between the passage that it had and the one that it has."""


class Passages:
    """Reads the passages of one library's claims from the cache, and with ``download`` from their sources."""

    def __init__(self, library: Library, claims: Iterable[str], download: Options | None) -> None:
        self._library = library
        cited = {library.claims[name].source for name in claims if name in library.claims}
        sources = [source for source in library.sources.values() if source.id in cited and source.sha256]
        absent = [source for source in sources if cache.load(source.sha256 or "") is None]
        arrived = download_sources(absent, download) if download else {}
        self._texts: dict[str, SourceText | str] = {}
        for source in sources:
            file = arrived.get(source.id)
            if data := cache.load(source.sha256 or ""):
                self._texts[source.id] = SourceText(data, file_name(source))
            elif isinstance(file, SourceError):
                self._texts[source.id] = file.cause
            else:
                self._texts[source.id] = (
                    "the source has changed" if file else "it is not cached, so pass --download"
                )

    def of(self, name: str) -> Passage | str:
        """The claim's passage, or why it cannot be had."""
        claim = self._library.claims[name]
        text = self._texts.get(claim.source or "", "its source is not pinned")
        try:
            if file := self._library.cited_files.get(claim.file or ""):
                return file_passage(claim, file)
            return text.locate(claim.at) if isinstance(text, SourceText) and claim.at else str(text)
        except NoPassage as error:
            return error.cause


def with_evidence(
    changes: Sequence[Change],
    old: Library,
    library: Library,
    findings: Sequence[Finding],
    *,
    passages: bool,
    download: Options | None,
) -> list[ClaimChange]:
    """The claims, the most doubtful first. Without ``passages``, none is quoted."""
    replaced = {each.id for each in changes if _has_new_passage(each)}
    now = Passages(library, [each.id for each in changes] * passages, download)
    before = Passages(old, replaced if passages else (), download)
    ranked = []
    for change in changes:
        shown = ClaimChange(change.id, change.change, change.before, change.after)
        if claim := library.claims.get(change.id):
            doubts = sorted(
                _doubts(claim, change.before, change.after or {}, library, findings), reverse=True
            )
            place = claim.uses[0] if claim.uses else claim
            measured = [
                Measured(path, run.gpu, result.verdict, result.summary, result.figures)
                for path, run, result in probes.results(library, claim.check)
            ]
            shown = replace(shown, path=place.path, line=place.line, measured=measured)
            if claim.file or (claim.kind == "pinned" and claim.at):
                found = now.of(claim.id) if passages else "--no-passages leaves it out"
                shown = _with_passage(
                    shown, found, before.of(claim.id) if passages and claim.id in replaced else None
                )
        else:
            doubts = []
        if change.before and (stays := _unmarked_sentence(old.claims[change.id], library)):
            doubts.insert(0, (6, f"its marker was deleted, and the sentence stays: “{stays[2]}”"))
            shown = replace(shown, path=stays[0], line=stays[1])
        ranked.append((doubts[0][0] if doubts else 0, replace(shown, doubts=[why for _, why in doubts])))
    return [shown for _, shown in sorted(ranked, key=lambda each: (-each[0], each[1].after is None))]


def _has_new_passage(change: Change) -> bool:
    before, after = change.before or {}, change.after or {}
    return before.get("kind") == after.get("kind") == "pinned" and before["passage"] != after["passage"]


def _with_passage(shown: ClaimChange, found: Passage | str, before: Passage | str | None) -> ClaimChange:
    if isinstance(found, str):
        return replace(shown, no_passage=found)
    lines = [f"(the earlier passage is not shown: {before})"] if isinstance(before, str) else []
    lines = difference(before, found) if isinstance(before, Passage) else lines
    return replace(
        shown, passage="\n".join(line.text for line in found.lines), difference="\n".join(lines) or None
    )


def _unmarked_sentence(claim: Claim, library: Library) -> Use | None:
    """A sentence that had the claim's marker and now has none, though it may be reworded a little."""
    kept = {use.text for use in library.claims[claim.id].uses} if claim.id in library.claims else set()
    for use in (each for each in claim.uses if each.text not in kept and each.path in library.documents):
        bare = {each.text: each.line for each in library.documents[use.path].sentences if not each.markers}
        for text in nearest(use.text, bare, closeness=0.75):
            return Use(use.path, bare[text], text)
    return None


def _doubts(
    claim: Claim, before: Fields | None, after: Fields, library: Library, findings: Sequence[Finding]
) -> Iterator[tuple[int, str]]:
    """Each reason to read the claim closely, after its weight."""
    for finding in findings:
        if f"`{claim.id}`" in finding.message:
            yield 5, f"{finding.rule}: {finding.message}"
    for outcome, gpus in probes.outcomes(library, claim.check).items():
        if outcome != "reproduced":
            yield 4, f"its check is {probes.phrase(outcome, gpus)}"
    if before:
        # The same passage in another release, or at other lines, is the same evidence.
        named = (
            ("kind", "passage", "check", "expect")
            if after["passage"] and after["confirmed"] == "yes"
            else _EVIDENCE
        )
        replaced = any(before[key] != after[key] for key in named)
        reworded = before["text"] != after["text"]
        if before["kind"] in _BACKED and claim.kind not in _BACKED:
            yield 4, f"it was {before['kind']}, and has lost that evidence"
        elif reworded != replaced:
            yield 3, "its words changed and its evidence did not" if reworded else "its evidence was replaced"
        if before["under"] and after["under"] and before["under"] != after["under"]:
            yield 4, "it stands under another heading"
    if claim.kind not in _BACKED:
        yield 1, f"only a label stands behind it ({claim.kind})"
