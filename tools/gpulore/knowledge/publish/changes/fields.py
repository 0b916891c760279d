"""Compares the named things of two libraries field by field: claims, sources, records, settings and so on."""

from __future__ import annotations

import dataclasses
import json
from collections import Counter
from collections.abc import Callable, Mapping
from enum import StrEnum
from itertools import groupby

from msgspec import Struct

from gpulore.knowledge.derived import probes
from gpulore.knowledge.library.entry import Entry
from gpulore.knowledge.library.layout import BASELINE, CONFIG, SOURCES
from gpulore.knowledge.library.model import Decision, Library, Use
from gpulore.knowledge.markdown.elements import Heading
from gpulore.knowledge.pins.cache import sha256
from gpulore.knowledge.pins.facts import is_confirmed

Fields = dict[str, str | None]
"""What a reviewer is shown of one thing."""

_PLACE = ("path", "line", "lines", "id", "skill", "file", "document", "uses")


class Kind(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    MOVED = "moved"
    REMOVED = "removed"

    @classmethod
    def between(cls, before: object, after: object) -> Kind:
        return cls.ADDED if before is None else cls.REMOVED if after is None else cls.CHANGED


class Change(Struct, frozen=True):
    id: str
    change: Kind
    before: Fields | None
    after: Fields | None


def differences(describe: Callable[[Library], dict[str, Fields]], old: Library, new: Library) -> list[Change]:
    before, after = describe(old), describe(new)
    pairs = ((name, before.get(name), after.get(name)) for name in sorted({*before, *after}))
    return [Change(name, Kind.between(was, now), was, now) for name, was, now in pairs if was != now]


def statuses(library: Library) -> dict[str, Fields]:
    status = {f"owner {name}": _fields(owner) for name, owner in library.owners.items()}
    for skill in library.skills:
        metadata = skill.metadata
        acceptance = metadata.acceptance if metadata else None
        authorship = metadata.authorship if metadata else None
        status[skill.folder or "."] = {
            "owner": metadata.owner if metadata else None,
            "acceptance": f"{acceptance.state} ({acceptance.owner})" if acceptance else None,
            "decision": _words(acceptance.decision if acceptance else None),
            "earlier_decisions": _words(acceptance.earlier_decisions if acceptance else None),
            "authorship": authorship and ("human only" if authorship.human_only else "AI-assisted"),
        }
        status |= {f"{skill.name}: proposed {each.id}": _fields(each) for each in skill.proposed}
    return status | {reference.file: _fields(reference) for reference in library.references}


def sources(library: Library) -> dict[str, Fields]:
    return {
        name: _fields(source, "package", "git", "url", "member")
        | {"address": source.package or source.git or source.url, "path": source.member}
        for name, source in library.sources.items()
    }


def claims(library: Library) -> dict[str, Fields]:
    return {
        name: _fields(claim)
        | {
            "file": claim.file,
            "under": "; ".join(sorted({_heading(library, use) for use in claim.uses})) or None,
            "passage": entry.passage_sha256 if (entry := library.lock.get(name)) else None,
            "confirmed": "yes" if is_confirmed(library, claim) else "no",
            "text": claim.text,
        }
        for name, claim in library.claims.items()
    }


def _heading(library: Library, use: Use) -> str:
    """The headings that a marker stands under, from the outermost, after its file."""
    above: list[Heading] = []
    for heading in (each for each in library.documents[use.path].headings if each.line < use.line):
        above = [*(each for each in above if each.level < heading.level), heading]
    return " > ".join([use.path.rpartition("/")[2], *(each.text for each in above if each.level > 1)])


def records(library: Library) -> dict[str, Fields]:
    found: dict[str, Fields] = {}
    for path, record in library.evidence:
        fields = found[path] = {"sha256": sha256(json.dumps(record, sort_keys=True))}
        if run := probes.runs(library).get(path):
            fields |= {"card": run.environment.model, "date": run.record.get("date")}
            fields |= {result.id: result.verdict.words for result in run.results}
    return found


def verdicts(library: Library) -> dict[str, Fields]:
    """For each check that a GPU has run, what the footnotes say of it."""
    checks = probes.check_ids(library) if library.evidence else ()
    return {check: {"verdict": found} for check in checks if (found := probes.summary(library, check))}


def settings(library: Library) -> dict[str, Fields]:
    """What decides which rules run, and on what."""
    found = {CONFIG: _fields(library.config), SOURCES: {"tools": _words(library.tools)}}
    for (path, rule), entries in groupby(sorted(library.baseline), lambda each: each[:2]):
        about = [each.about for each in entries]
        found[f"{BASELINE}: {path}: {rule}"] = {
            "set aside": str(len(about)),
            "sha256": sha256(" ".join(about)),
        }
    return found


def silences(library: Library) -> dict[str, Fields]:
    """Each silencing comment, with the text that it covers, so that one which is moved or reused shows."""
    found: dict[str, Fields] = {}
    seen: Counter[str] = Counter()
    for silence in sorted(library.silences):
        document = library.documents.get(silence.path)
        lines = (document.text if document else library.texts.get(silence.path, "")).split("\n")
        covered = " ".join(" ".join(lines[silence.first_line - 1 : silence.last_line]).split())
        is_whole = silence.first_line <= 1 and silence.last_line >= len(lines) - 1
        name = f"{silence.path}: {', '.join(silence.rules)}"
        seen[name] += 1
        found[name if seen[name] == 1 else f"{name} ({seen[name]})"] = {
            "reason": silence.reason,
            "covers": "the whole file" if is_whole else covered,
        }
    return found


def _fields(entry: Entry, *without: str) -> Fields:
    """Every field of an entry but its place, so that a field added to the model is shown too."""
    names = (field.name for field in dataclasses.fields(entry))
    return {name: _words(getattr(entry, name)) for name in names if name not in (*_PLACE, *without)}


def _words(value: object) -> str | None:
    if isinstance(value, Decision):
        value = _fields(value)
    if isinstance(value, Mapping):
        value = [
            f"{key}: {item:.8}" if key.endswith("_sha256") else f"{key}: {item}"
            for key, item in value.items()
            if item
        ]
    if isinstance(value, list) or type(value) is tuple:  # a named tuple, such as a locator, has its own words
        value = ", ".join(_words(item) or "" for item in value)
    return str(value) if value else None
