"""The outline of a source: its lines of text and its named sections. Each format's reader returns one."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from typing import Literal, NamedTuple

SectionKind = Literal["heading", "anchor", "entry", "symbol", "assignment"]
"""An entry is a table row or a definition, named by its first cell or its term.

An assignment is the symbol of an assigned name, with the comment above it and the docstring below it.
"""

_LAYOUT = re.compile(r"[\s\u00ad\u2010-]")


class Line(NamedTuple):
    """``number`` is the line in the file. One line of HTML can give several ``Line``s, or none.

    In a PDF, ``number`` is the place of the line's first letter among the ``letters`` of its page.
    """

    number: int
    text: str
    page: int = 0

    @property
    def place(self) -> tuple[int, int]:
        return self.page, self.number


class Section(NamedTuple):
    """A named part of a source, which covers ``Outline.lines[start:end]``."""

    kind: SectionKind
    name: str
    start: int
    end: int


class Outline(NamedTuple):
    lines: Sequence[Line]
    sections: Sequence[Section]


def normalise(text: str) -> str:
    """The form in which text is hashed, so that new indentation or wrapping does not change the hash."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def letters(text: str) -> str:
    """A PDF's text without spaces, hyphens and ligatures, which readers of PDF guess differently."""
    return _LAYOUT.sub("", unicodedata.normalize("NFKC", text))


def plain_lines(text: str) -> list[Line]:
    # Not splitlines(): editors do not count a form feed as a line.
    return [Line(number, line) for number, line in enumerate(text.removesuffix("\n").split("\n"), 1)]


def heading_sections(headings: Sequence[tuple[int, str, int]], length: int) -> list[Section]:
    """Turn (level, name, start) headings into sections. Each ends at the next heading that is not deeper."""
    sections = []
    ahead: list[tuple[int, int]] = []
    for level, name, start in reversed(headings):
        while ahead and ahead[-1][0] > level:
            ahead.pop()
        sections.append(Section("heading", name, start, ahead[-1][1] if ahead else length))
        ahead.append((level, start))
    return sections[::-1]
