"""The parts of a Markdown file that rules ask about. Lines count from 1."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

BlockKind = Literal["paragraph", "item", "heading", "header", "cell", "footnote", "html"]

MASK = "\ufffc"
"""Stands for one piece of code in ``Sentence.prose``."""


def composed(text: str) -> str:
    """The text in Unicode's NFC form, so that accented names from macOS and Linux compare equal."""
    return unicodedata.normalize("NFC", text)


class Heading(NamedTuple):
    line: int
    level: int
    text: str
    anchor: str
    """As GitHub makes it: a repeated heading ends in ``-1``, ``-2`` and so on."""


class Link(NamedTuple):
    """A link or image: inline, reference-style (at the place of use) or HTML."""

    line: int
    target: str
    """The destination as written."""
    path: str | None
    """The linked file, from the root. It is None for an address with a scheme or host, and begins with
    ``..`` if the link leaves the tree. A bare ``#anchor`` links to its own file."""
    anchor: str
    """Percent-decoded and without ``#``; often empty."""
    image: bool


class Marker(NamedTuple):
    """A footnote marker, ``[^id]``, whether or not the footnote exists."""

    line: int
    id: str
    text: str
    """The text of the sentence that holds the marker."""


class Footnote(NamedTuple):
    """A footnote's definition, ``[^id]: text``, with white space normalised."""

    line: int
    last_line: int
    id: str
    text: str


class Sentence(NamedTuple):
    """A sentence, a heading or a whole table cell. Footnote definitions and code blocks have none."""

    line: int
    last_line: int
    text: str
    """The Markdown as written, without markers or comments, with white space normalised."""
    prose: str
    """What a reader sees: no link targets, tags or emphasis marks, and ``MASK`` for each code span."""
    markers: tuple[str, ...]
    kind: BlockKind
    quoted: bool
    """Inside a ``>`` block."""
    block: int
    """The first line of its paragraph or table row, which tells what sentences belong together."""
    own_words: str
    """``prose`` with ``MASK`` for each link, whose title is what someone else called a page."""


class Row(NamedTuple):
    line: int
    cells: tuple[str, ...]


class Table(NamedTuple):
    header: Row
    rows: tuple[Row, ...]


class FrontMatter(NamedTuple):
    """The YAML at the top of a file. Scalars stay as written (``1.10``, ``no``), and empty ones are None."""

    data: Mapping[str, Any]
    lines: Mapping[str, int]
    """The line of each key; a nested key is dotted, as in ``metadata.version``."""
    last_line: int
    readable: bool
    """If false, ``data`` is empty and, for a SKILL.md, a problem says why."""
