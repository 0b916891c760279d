"""Lays the changes out as one report, with the claims that need a reader first."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from gpulore.knowledge.publish.changes.claims import ClaimChange
from gpulore.knowledge.publish.changes.fields import Change, Kind
from gpulore.knowledge.publish.changes.gather import Changes
from gpulore.knowledge.publish.changes.pieces import Part
from gpulore.knowledge.publish.changes.text import TextChange
from gpulore.support.commands import command_line
from gpulore.support.report import Block, Bullets, Code, Heading, Report, Table, Text, Tone
from gpulore.support.units import count

_NOTHING = "No claim, pin or status has changed. Nor has any other text, record or setting."
_TONES: dict[Kind, Tone] = {
    Kind.ADDED: "good",
    Kind.CHANGED: "warn",
    Kind.MOVED: "warn",
    Kind.REMOVED: "bad",
}
_PASSAGE_LINES = 30
_WIDTH = 110
# Outside code spans: what GitHub would turn into a link, a mention, struck-out text or mathematics.
_ACTIVE = re.compile(r"`[^`]+`|(?<![^\s`])([^\s`]*(?:://|www\.|@\w|~~|\$\S)[^\s`]*(?<![.,;]))")


def changes_report(found: Changes) -> Report:
    findings = [(_code(f"{f.path}:{f.line}"), _code(f.rule), _inert(f.message)) for f in found.findings]
    conditions = [
        (_code(" ".join(filter(None, (each.skill, each.reference)))), str(each.number), _inert(each.text))
        for each in found.conditions
    ]
    new_files = {file.id for file in found.files if file.change == Kind.ADDED}
    edits = [change for change in found.text if change.path not in new_files]
    sections: dict[str, list[Block]] = {
        "Claims to read closely": [block for c in found.claims if c.doubts for block in _claim(c)],
        "Other claims": [block for c in found.claims if not c.doubts for block in _claim(c)],
        "Open conditions": [Table(("On", "Number", "Condition"), conditions)] * bool(conditions),
        "New findings of the rules, silenced or not": [Table(("Where", "Rule", "Finding"), findings)]
        * bool(findings),
        "Silences and settings": _table([*found.silences, *found.settings]),
        "Text with no source": list(_text([change for change in edits if not change.claims])),
        "New files, without their claims": list(_new_files([c for c in found.text if c.path in new_files])),
        "Probe records": _table(found.records),
        "Verdicts that moved": _table(found.verdicts),
        "Status and owners": _table(found.status),
        "Sources": _table(found.sources),
        "Other text that marks a claim": list(_text([change for change in edits if change.claims])),
        "Files": _table(found.files),
    }
    blocks = [block for title, shown in sections.items() if shown for block in (Heading(title), *shown)]
    counted: dict[str, Sequence[object]] = {
        "claim change": found.claims,
        "open condition": found.conditions,
        "new finding": found.findings,
        "unsourced edit": [change for change in edits if not change.claims],
        "record change": found.records,
        "source change": found.sources,
        "status change": found.status,
        "changed file": found.files,
    }
    tally = ", ".join(count(len(items), noun) for noun, items in counted.items() if items)
    has_changed = any(shown for title, shown in sections.items() if title != "Open conditions")
    return Report(
        f"Changes since {found.base[:10]}", [Text(f"{tally}." if has_changed else _NOTHING), *blocks]
    )


def _table(changes: Sequence[Change]) -> list[Block]:
    rows = [(_code(c.id), Text(c.change, _TONES[c.change]), "; ".join(_what(c))) for c in changes]
    return [Table(("Name", "Change", "What"), rows)] if rows else []


def _what(change: Change) -> list[str]:
    """The fields that differ, or all the fields of something that was added or removed."""
    old, new = change.before, change.after
    if old is None or new is None:
        return [f"{key}: {_shown(key, value)}" for key, value in (new or old or {}).items() if value]
    differing = (key for key in {**new, **old} if old.get(key) != new.get(key))
    return [f"{key}: {_shown(key, old.get(key))} → {_shown(key, new.get(key))}" for key in differing]


def _shown(key: str, value: str | None) -> str:
    if not value:
        return "none"
    if key in ("sha256", "passage"):
        return _inert(value[:8])
    return f"“{_inert(value)}”" if key in ("text", "covers") else _inert(value)


def _claim(claim: ClaimChange) -> Iterator[Block]:
    place = f", at {_code(f'{claim.path}:{claim.line}')}" if claim.path else ""
    doubts = f": {_inert('; '.join(claim.doubts))}" if claim.doubts else ""
    yield Text(f"{_code(claim.id)} {claim.change}{place}{doubts}.", _TONES[claim.change])
    old, new = claim.before or {}, claim.after or {}
    kept = ("text", "kind", "source", "file", "at", "check", "expect", "advice", "reported_by", "derived")
    same = [f"{key}: {_shown(key, new[key])}" for key in kept if new.get(key) and new[key] == old.get(key)]
    facts = sorted([*_what(claim), *same], key=lambda fact: not fact.startswith("text:"))
    for each in claim.measured:
        outcome = f"{each.verdict.replace('_', ' ')} on {each.gpu or 'a CPU'}"
        facts.append(f"{_inert(outcome)} ({_code(each.record)}): {_inert(each.summary)}")
    if claim.no_passage:
        facts.append(f"The passage is not shown: {_inert(claim.no_passage)}.")
    yield Bullets(facts)
    if claim.difference:
        yield Code("\n".join(map(_visible, claim.difference.split("\n")[: 2 * _PASSAGE_LINES])))
    if claim.passage:
        yield Code(_excerpt(claim.passage, new["text"] or "", claim.id))


def _excerpt(passage: str, sentence: str, claim: str) -> str:
    """The passage or, of a long one, the stretch that has the most words of the sentence."""
    source = textwrap.dedent(passage).split("\n")
    lines = [part for line in source for part in textwrap.wrap(_visible(line), _WIDTH)]
    if len(lines) <= _PASSAGE_LINES:
        return "\n".join(lines)
    wanted = set(re.findall(r"\w{4,}|\d+", sentence.lower()))
    hits = [wanted.intersection(re.findall(r"\w+", line.lower())) for line in lines]
    starts = range(len(lines) - _PASSAGE_LINES + 1)
    start = max(starts, key=lambda at: len(set().union(*hits[at : at + _PASSAGE_LINES])))
    show = command_line("cite", _visible(claim), show=True)
    note = f"[{_PASSAGE_LINES} of {len(lines)} lines: `{show}` prints them all]"
    return "\n".join([*lines[start : start + _PASSAGE_LINES], note])


def _text(changes: Sequence[TextChange]) -> Iterator[Block]:
    """For each file, its prose as a list and its other lines as a diff. Skills come before the matrices."""
    by_file = sorted(changes, key=lambda change: change.path.startswith("knowledge/"))
    for path, in_file in groupby(by_file, lambda change: change.path):
        yield Text(f"In {_code(path)}:")
        for is_code, run in groupby(in_file, lambda change: change.part == Part.LINE):
            shown = [*map(_diff if is_code else _prose, _by_row(run))]
            yield Code("\n".join(shown)) if is_code else Bullets(shown)


def _by_row(changes: Iterable[TextChange]) -> Iterator[TextChange]:
    """The changes, with the cells that were added to one row, or removed from it, as one."""
    for (part, kind, _), run in groupby(changes, lambda change: (change.part, change.change, change.line)):
        first, *others = run
        if part == Part.CELL and kind in (Kind.ADDED, Kind.REMOVED) and others:
            row = " | ".join(each.after or each.before or "" for each in (first, *others))
            yield replace(first, part=Part.ROW, before=None, after=row)
        else:
            yield from (first, *others)


def _new_files(changes: Sequence[TextChange]) -> Iterator[Block]:
    """Each new file as one block, in which a table's row stays on its line."""
    for path, in_file in groupby(changes, lambda change: change.path):
        yield Text(f"{_code(path)}:")
        lines = []
        for line, run in groupby(in_file, lambda change: change.line):
            pieces = list(run)
            text = (" | " if pieces[0].part == Part.CELL else " ").join(each.after or "" for each in pieces)
            lines.append(f"{line:>4} {_visible(text)}")
        yield Code("\n".join(lines))


def _prose(change: TextChange) -> str:
    texts = dict.fromkeys(text for text in (change.before, change.after) if text is not None)
    row = f" in the row “{_inert(change.context)}”" if change.context else ""
    quoted = " → ".join(f"“{_inert(text)}”" for text in texts)
    return f"Line {change.line}, {change.part} {change.change}{row}: {quoted}"


def _diff(change: TextChange) -> str:
    signed = (
        {"moved": change.after} if change.change == Kind.MOVED else {"-": change.before, "+": change.after}
    )
    return "\n".join(
        f"{change.line:>4} {sign} {_visible(text)}" for sign, text in signed.items() if text is not None
    )


def _code(text: str) -> str:
    return f"`{_visible(text).replace('`', chr(39))}`"


def _inert(text: str) -> str:
    """Users' text, such that the page shows it and acts on none of it. The renderer escapes the rest."""
    return _ACTIVE.sub(lambda match: f"`{match[1]}`" if match[1] else match[0], _visible(text))


def _visible(text: str) -> str:
    """Spell out the characters that a reviewer cannot see and an agent still reads."""
    spaced = text.replace("\n", " ").expandtabs(4)
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in spaced)
