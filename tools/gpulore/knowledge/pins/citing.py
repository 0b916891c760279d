"""Records a claim's basis in metadata.yaml, and confirms the claim by writing its hashes to the lock."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import NamedTuple, NoReturn

from gpulore.knowledge.library.headings import heading_of
from gpulore.knowledge.library.layout import SOURCES, experiment_file
from gpulore.knowledge.library.model import CitedFile, Claim, Library, Locator, LockEntry, Source
from gpulore.knowledge.pins import cache
from gpulore.knowledge.pins.address import Options, file_name
from gpulore.knowledge.pins.download import find_source, pinned_text
from gpulore.knowledge.pins.edits import require_id, with_keys, with_lock, with_texts
from gpulore.knowledge.pins.errors import NoPassage, SourceError
from gpulore.knowledge.pins.facts import entry_of, file_flaw
from gpulore.knowledge.pins.files import file_passage
from gpulore.knowledge.pins.passages import pdf
from gpulore.knowledge.pins.passages.follow import follow
from gpulore.knowledge.pins.passages.text import Passage, SourceText
from gpulore.knowledge.pins.quantities import claimed
from gpulore.knowledge.pins.support import judge, lacking
from gpulore.knowledge.yaml.edit import remove_key, set_key
from gpulore.knowledge.yaml.groups import move_under, without_repeats
from gpulore.support.commands import command_line
from gpulore.support.errors import GpuloreError
from gpulore.support.spelling import did_you_mean


class Basis(NamedTuple):
    """The evidence or label that the user gave for a claim. The fields are keys of metadata.yaml."""

    source: str | None = None
    file: str | None = None
    at: Locator | None = None
    advice: str | None = None
    reported_by: str | None = None
    check: str | None = None
    expect: str | None = None
    derived: str | None = None


class Confirmation(NamedTuple):
    library: Library
    passages: dict[str, Passage | None]
    """By the id of each confirmed claim. None if it has no passage, or that was not at hand."""
    failures: dict[str, GpuloreError]


def find_claim(library: Library, claim_id: str) -> Claim:
    if claim_id not in library.claims:
        guess = did_you_mean(claim_id, library.claims, most=3)
        hint = (
            f"{guess} To add it, give --source, --file, --experiment, --check, --advice or --reported-by. "
            "If it is in another knowledge base, run this in a checkout of that, or name one with --root."
        )
        raise GpuloreError(f"there is no claim {claim_id!r}", hint=hint.lstrip())
    return library.claims[claim_id]


def lines_with(text: SourceText, words: str) -> Locator:
    """The locator of the one place that has ``words``."""
    places = [Passage(text.outline.lines[each.start : each.stop]) for each in text.find(words)]
    if len(places) == 1:
        return places[0].at
    choices = "; ".join(f"--{each.at.kind} {each.at.value} ({each.text:.70})" for each in places[:8])
    hint = f"Quote more, or choose: {choices}." if places else "Quote fewer words, exactly as it has them."
    raise NoPassage(f"{text.name} has {words!r} {len(places)} times", hint=hint)


def experiment_name(library: Library, claim_id: str, path: str) -> str:
    """The name of the experiment at ``path``, which must lie where the claim's skill keeps them."""
    name = PurePosixPath(path).stem
    proper = str(PurePosixPath(_metadata_path(library, claim_id)).parent / experiment_file(name))
    if path not in library.paths:
        raise GpuloreError("there is no such file, or git ignores it", path=path, hint=f"Write {proper}.")
    if path != proper:
        cause = "an experiment is installed with its skill, so it must lie in its folder"
        raise GpuloreError(cause, path=path, hint=f"Move it to {proper}.")
    return name


def passage_of(library: Library, claim: Claim, options: Options) -> Passage | None:
    if claim.file:
        return file_passage(claim, _cited_file(library, claim))
    if claim.kind != "pinned" or not claim.at:
        return None
    return pinned_text(find_source(library, claim.source or ""), options).locate(claim.at)


def bind(library: Library, claim_id: str, basis: Basis, options: Options) -> Library:
    """Check that the claim's passage exists, then write the claim into its skill's metadata.yaml."""
    require_id(claim_id)
    located = basis.at is not None
    path = _metadata_path(library, claim_id)
    if old := library.claims.get(claim_id):
        if not (basis.source or basis.file or basis.advice or basis.reported_by):
            labels = (None, None) if basis.at else (old.advice, old.reported_by)
            basis = Basis(
                old.source, old.file, basis.at or old.at, *labels, basis.check, basis.expect, basis.derived
            )
        if old.expect and basis.check in (None, old.check):
            basis = basis._replace(expect=basis.expect or old.expect.written)
        basis = basis._replace(check=basis.check or old.check, derived=basis.derived or old.derived)
    if basis.expect and not basis.check:
        raise GpuloreError(f"{claim_id} has no experiment yet", hint="Name it with --experiment.")
    if not any(basis._replace(derived=None)):
        raise GpuloreError(
            f"{claim_id} has no evidence yet", hint="Give --source, --file, --experiment or --check."
        )
    if basis.at and not (basis.source or basis.file):
        raise GpuloreError(f"{claim_id} has no source yet", hint="Name it with --source.")
    if basis.source and not (source := find_source(library, basis.source)).unpinned:
        text = pinned_text(source, options)
        at = basis.at or _no_locator(claim_id, source.id)
        basis = basis._replace(at=text.documented(at) if located else at)
        text.locate(at)
    fields = basis._asdict() | {"at": basis.at and basis.at.as_json()}
    entry = {key: value for key, value in fields.items() if value}
    if old and old.this_version and basis.source:
        entry["this_version"] = True
    bound = with_keys(library, [(path, ("claims", claim_id), entry)])
    heading, texts = heading_of(bound, bound.claims[claim_id]), {}
    if not old:
        texts[path] = move_under(bound.texts[path], "claims", claim_id, heading)
    if basis.source and all(claim.source != basis.source for claim in library.claims.values()):
        listed = without_repeats(bound.texts[SOURCES], "sources")
        texts[SOURCES] = move_under(listed, "sources", basis.source, heading)
    return with_texts(bound, {path: text for path, text in texts.items() if text != bound.texts[path]})


def tie_to_version(library: Library, claims: Iterable[Claim], *, tied: bool) -> Library:
    """Say that each claim is, or is not, about its source's version on purpose."""
    texts: dict[str, str] = {}
    for claim in claims:
        if not claim.source:
            raise GpuloreError(f"{claim.id} has no source, and so no version", hint="Name one with --source.")
        text, keys = texts.get(claim.path, library.texts[claim.path]), ("claims", claim.id, "this_version")
        texts[claim.path] = (
            set_key(text, keys, tied, claim.path) if tied else remove_key(text, keys, claim.path)
        )
    return with_texts(library, texts)


def confirm(
    library: Library, claims: Iterable[Claim], options: Options, *, located: bool = False
) -> Confirmation:
    """Write each claim's entry to the lock. ``located`` says that the user has just named the passage."""
    text_of = functools.cache(lambda source_id: pinned_text(library.sources[source_id], options))
    entries, result = {}, Confirmation(library, {}, {})
    for claim in claims:
        try:
            if not claim.uses:
                raise _unmarked(claim.id)
            entry, passage = entry_of(claim), None
            if claim.kind == "pinned":
                entry, passage = _pinned_entry(library, claim, text_of, located=located)
            elif claim.file:
                entry, passage = _file_entry(claim, _cited_file(library, claim))
            entries[claim.id], result.passages[claim.id] = entry, passage
        except GpuloreError as error:
            result.failures[claim.id] = error
    return result._replace(library=with_lock(library, entries))


def _pinned_entry(
    library: Library, claim: Claim, text_of: Callable[[str], SourceText], *, located: bool
) -> tuple[LockEntry, Passage | None]:
    """A claim that was only reworded needs no download, unless it has a number that was never looked up."""
    source = find_source(library, claim.source or "")
    at = claim.at or _no_locator(claim.id, source.id)
    entry, old = entry_of(claim)._replace(source_sha256=source.sha256), library.lock.get(claim.id)
    kept = None
    if old and (old.source, old.at, old.source_sha256) == (source.id, at, source.sha256):
        held = tuple(each.written for each in claimed(claim.text) if each.written in old.figures)
        entry = entry._replace(unchanged_in=old.unchanged_in, reader=old.reader)
        kept = entry._replace(
            passage_sha256=old.passage_sha256, lines=old.lines, figures=held, unrelated=old.unrelated
        )._replace(missing_names=tuple(name for name in old.missing_names if name in claim.text))
        if cache.load(source.sha256 or "") is None and not lacking(library, claim, held):
            return kept, None
    try:
        text = text_of(source.id)
    except SourceError:
        if kept is None:
            raise
        return kept, None  # `check` reports the number that could not be looked up
    if not located and (lost := lost_passage(library, claim, text)):
        raise lost
    passage = text.locate(at)
    if not (kept and kept.passage_sha256 == passage.sha256):
        entry = entry._replace(unchanged_in=None, reader=pdf.reader() if text.is_pdf else None)
    entry = entry._replace(passage_sha256=passage.sha256, lines=None if at.is_place else passage.at.value)
    return entry._replace(**judge(claim, passage)._asdict()), passage


def _file_entry(claim: Claim, file: CitedFile) -> tuple[LockEntry, Passage]:
    passage = file_passage(claim, file)
    entry = entry_of(claim)._replace(source_sha256=file.sha256, **judge(claim, passage)._asdict())
    return entry._replace(passage_sha256=passage.sha256 if claim.at else file.sha256), passage


def _cited_file(library: Library, claim: Claim) -> CitedFile:
    if flaw := file_flaw(library, claim):
        raise GpuloreError(f"{claim.file} {flaw}", hint="Name a result that is committed in this repository.")
    return library.cited_files[claim.file or ""]


def lost_passage(library: Library, claim: Claim, text: SourceText) -> NoPassage | None:
    """An error if the source has changed, and the claim's lines may not be its passage any more."""
    entry, source = library.lock.get(claim.id), library.sources[claim.source or ""]
    if not (entry and entry.at and claim.at and claim.at.is_place and entry.source == source.id):
        return None
    found = text.passage_at(claim.at)
    if entry.source_sha256 == source.sha256 or (found and found.sha256 == entry.passage_sha256):
        return None
    hint = find_again(claim.id, source)
    data = cache.load(entry.source_sha256 or "")
    old = SourceText(data, file_name(source)) if data else None
    if not (old and old.passage_at(entry.at)):
        return NoPassage(f"{source.id} has changed, and {claim.at} may be other text now", hint=hint)
    fate = follow(entry.at, old, text)
    if fate.passage and found and fate.passage.at == found.at:
        return None
    where = f"is at {fate.at} of" if fate.at else "is gone from"
    return NoPassage(f"its passage {where} {source.id}, and {claim.at} are other text", hint=hint)


def find_again(claim_id: str, source: Source) -> str:
    span = {"page": "SPAN"} if file_name(source).lower().endswith(".pdf") else {"lines": "A-B"}
    return (
        f"Find the passage with `{command_line('pin', source.id, find='TEXT')}`, and name it: "
        f"`{command_line('cite', claim_id, **span)}`. If there is none, remove the claim."
    )


def _metadata_path(library: Library, claim_id: str) -> str:
    if claim_id in library.claims:
        return library.claims[claim_id].path
    skills = [
        skill
        for skill in library.skills
        if any(marker.id == claim_id for document in skill.documents for marker in document.markers)
    ]
    if not skills:
        raise _unmarked(claim_id)
    if len(skills) > 1:
        names = " and ".join(skill.name for skill in skills)
        raise GpuloreError(f"[^{claim_id}] is marked in {names}", hint="Give each skill's claim its own id.")
    if skills[0].metadata is None:
        raise GpuloreError(
            f"the skill {skills[0].name} has no metadata.yaml",
            hint=f"Run `{command_line('new', skills[0].name)}`.",
        )
    return skills[0].metadata.path


def _unmarked(claim_id: str) -> GpuloreError:
    return GpuloreError(
        f"no sentence is marked [^{claim_id}]",
        hint="Put that marker after the sentence that makes the claim.",
    )


def _no_locator(claim_id: str, source_id: str) -> NoReturn:
    raise GpuloreError(
        f"{claim_id} names no passage of {source_id}",
        hint=f"Find one with `{command_line('pin', source_id, find='TEXT')}`; "
        "give it with --lines, --symbol, --heading, --anchor or --page.",
    )
