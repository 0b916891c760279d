"""Finds a passage again in another version of its source."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from enum import StrEnum
from itertools import accumulate, pairwise
from typing import NamedTuple

from gpulore.knowledge.library.model import Locator
from gpulore.knowledge.pins.passages.outline import Line, normalise
from gpulore.knowledge.pins.passages.text import Passage, SourceText

_LEAST_LIKENESS = 0.5
"""The share of words that must match for new text to count as the same passage, rewritten."""
_WORD = re.compile(r"\w+")


class State(StrEnum):
    """What happened to a passage. docs/pins.md defines each."""

    UNCHANGED = "unchanged"
    MOVED = "moved"
    CHANGED = "changed"
    GONE = "gone"
    VERSION_SPECIFIC = "version-specific"
    UNKNOWN = "unknown"


class Fate(NamedTuple):
    state: State
    at: Locator | None = None
    passage: Passage | None = None


def follow(at: Locator, old: SourceText, new: SourceText) -> Fate:
    before, after = old.locate(at), new.passage_at(at)
    if after and after.sha256 == before.sha256:
        return Fate(State.UNCHANGED, at, after)
    if after and not at.is_place:
        return Fate(State.CHANGED, at, after)
    if not at.is_place and (renamed := _renamed(before, at, new)):
        return renamed
    copies = _copies(before, new)
    if len(copies) == 1 and len(_copies(before, old)) == 1:
        return Fate(State.MOVED, copies[0].at, copies[0])
    # Lines that occur twice, such as two functions' boilerplate, are told apart by what surrounds them.
    aligned = _aligned(before, old, new)
    if aligned and aligned.text == before.text:
        return Fate(State.MOVED, aligned.at, aligned)
    if aligned and _likeness(before, aligned) >= _LEAST_LIKENESS:
        return Fate(State.CHANGED, aligned.at, aligned)
    remains = _remains(before, new)
    # Lines that the old file had elsewhere are a twin of the passage, and not what is left of it.
    if remains and all(_overlap(twin, before) for twin in _copies(remains, old)):
        return Fate(State.MOVED if remains.sha256 == before.sha256 else State.CHANGED, remains.at, remains)
    return Fate(State.GONE)


def find_by_hash(at: Locator, sha256: str, new: SourceText) -> Fate:
    """Look for a passage of which only the hash is known: at its place, then in as many lines elsewhere."""
    after = new.passage_at(at)
    if after and after.sha256 == sha256:
        return Fate(State.UNCHANGED, at, after)
    if at.kind == "lines" and not new.is_pdf and re.fullmatch("[0-9]+(-[0-9]+)?", at.value):
        first, _, last = at.value.partition("-")
        lines, length = new.outline.lines, int(last or first) - int(first)
        for start, line in enumerate(lines):
            end = bisect_right(lines, line.number + length, key=lambda each: each.number)
            passage = Passage(lines[start:end])
            if (
                passage.sha256 == sha256
                and (found := new.passage_at(passage.at))
                and found.lines == passage.lines
            ):
                return Fate(State.MOVED, passage.at, passage)
    return Fate(State.CHANGED, at, after) if after else Fate(State.GONE)


def _renamed(before: Passage, at: Locator, new: SourceText) -> Fate | None:
    for section in new.outline.sections:
        passage = new.passage_of(section)
        if passage.lines and passage.text == before.text:
            found = new.locator_of(section)
            if found and found.kind == at.kind:
                return Fate(State.MOVED, found, passage)
    return None


def _copies(passage: Passage, source: SourceText) -> list[Passage]:
    """The runs of whole lines in ``source`` that have the same text as ``passage``."""
    lines = [line for line in source.outline.lines if line.text.strip()]
    texts = [normalise(line.text) for line in lines]
    starts = [0, *accumulate(len(text) + 1 for text in texts)]
    whole, wanted = " ".join(texts), passage.text
    copies = []
    offset = whole.find(wanted)
    while offset >= 0:
        first, after = bisect_left(starts, offset), bisect_left(starts, offset + len(wanted) + 1)
        if starts[first] == offset and starts[after] == offset + len(wanted) + 1:
            copy = source.locate(Passage(lines[first:after]).at)
            copies += [copy] if copy.text == wanted else []
        offset = whole.find(wanted, offset + 1)
    return copies


def _aligned(before: Passage, old: SourceText, new: SourceText) -> Passage | None:
    """The lines of ``new`` that a diff of the two files puts in the passage's place."""
    old_lines, new_lines = old.outline.lines, new.outline.lines
    start = bisect_left(old_lines, before.lines[0].place, key=lambda line: line.place)
    end = bisect_right(old_lines, before.lines[-1].place, key=lambda line: line.place)
    left, right = ([normalise(line.text) for line in lines] for lines in (old_lines, new_lines))
    taken: list[int] = []
    for tag, i1, i2, j1, j2 in SequenceMatcher(None, left, right).get_opcodes():
        if i1 < end and i2 > start:
            same_length = tag == "equal" or i2 - i1 == j2 - j1
            taken += range(j1 + max(start - i1, 0), j2 - max(i2 - end, 0)) if same_length else range(j1, j2)
    lines = [new_lines[index] for index in taken if new_lines[index].text.strip()]
    return new.locate(Passage(lines).at) if lines else None


def _remains(before: Passage, new: SourceText) -> Passage | None:
    """The lines of ``new`` that hold most of the passage's words in order, wherever they went."""
    wanted = _WORD.findall(before.text)
    words = [(word, line) for line in new.outline.lines for word in _WORD.findall(line.text)]
    width = 2 * len(wanted)  # room for lines that were added between the old ones
    start = _densest([word for word, _ in words], wanted, width)
    near = words[start : start + width]
    blocks = SequenceMatcher(None, wanted, [word for word, _ in near], autojunk=False).get_matching_blocks()
    runs = [block for block in blocks if block.size > 1]  # a single word matches by chance
    if not runs or sum(run.size for run in runs) < _LEAST_LIKENESS * len(wanted):
        return None
    ends: list[Line] = [near[runs[0].b][1], near[runs[-1].b + runs[-1].size - 1][1]]
    return new.locate(Passage(ends).at)


def _densest(words: Sequence[str], wanted: Sequence[str], width: int) -> int:
    """Where the run of ``width`` words begins that has the most pairs of neighbours from ``wanted``."""
    pairs, needed = list(pairwise(words)), Counter(pairwise(wanted))
    held: Counter[tuple[str, str]] = Counter()
    score = best = best_end = 0
    for index, pair in enumerate(pairs):
        held[pair] += 1
        score += held[pair] <= needed[pair]
        if index >= width - 1:
            leaving = pairs[index - width + 1]
            score -= held[leaving] <= needed[leaving]
            held[leaving] -= 1
        if score > best:
            best, best_end = score, index + 2
    return max(best_end - width, 0)


def _overlap(one: Passage, other: Passage) -> bool:
    return one.lines[0].place <= other.lines[-1].place and other.lines[0].place <= one.lines[-1].place


def _likeness(one: Passage, other: Passage) -> float:
    return SequenceMatcher(None, one.text.split(), other.text.split(), autojunk=False).ratio()
