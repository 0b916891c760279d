"""A report as data. ``gpulore.support.render`` shows it in a terminal, as Markdown or as a page.

All strings are plain text: renderers escape them. Text in `backticks` is shown as code.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Tone = Literal["plain", "good", "warn", "bad", "muted"]
Range = tuple[float, float]
"""The ends of a figure's interval, which a chart draws as a whisker. An end may be infinite."""


@dataclass(frozen=True)
class Text:
    """A paragraph, or a table cell that needs a tone."""

    text: str
    tone: Tone = "plain"
    literal: bool = False
    """Whether it is a name, such as a kernel's, in which a backtick is only a backtick."""
    anchor: str = ""
    """The ``Detail``, or the section of a guide, to which a page links it."""


@dataclass(frozen=True)
class Heading:
    text: str | Text


def as_typed(name: str) -> Text:
    return Text(name, literal=True)


def code_span(words: str) -> str:
    """The words between backticks. If they hold some themselves, between more of them, as in Markdown."""
    fence = max(re.findall("`+", words), key=len, default="") + "`"
    space = " " if "`" in words else ""
    return f"{fence}{space}{words}{space}{fence}"


@dataclass(frozen=True)
class Code:
    """A command to copy: no renderer breaks its lines."""

    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    """Without ``columns``, each row is a name and its value. Columns of numbers are aligned right."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str | Text]]


@dataclass(frozen=True)
class Axis:
    label: str
    log: bool = False
    zero: bool = False
    """Whether the axis must include zero."""


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[tuple[float, float]]
    style: Literal["line", "dots", "line+dots", "dashed"] = "line"
    ranges: Sequence[Range | None] = ()
    """Empty, or the interval of each point's y."""


@dataclass(frozen=True)
class Plot:
    """Series over two axes. ``x_marks`` and ``y_marks`` are labelled reference lines."""

    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    x_marks: Sequence[tuple[str, float]] = ()
    y_marks: Sequence[tuple[str, float]] = ()


@dataclass(frozen=True)
class Bars:
    """Horizontal bars from zero: each series has one value, or None, for each label."""

    title: str
    unit: str
    labels: Sequence[str]
    series: Sequence[tuple[str, Sequence[float | None]]]
    ranges: Sequence[Sequence[Range | None]] = ()
    """Empty, or for each series the interval of each value."""


@dataclass(frozen=True)
class Stretch:
    """A box on a timeline. ``kind`` gives it a colour and a legend; ``text`` is written in it."""

    start: float
    end: float
    kind: str | None
    text: str = ""


@dataclass(frozen=True)
class Lane:
    name: str
    stretches: Sequence[Stretch]


@dataclass(frozen=True)
class Timeline:
    """Lanes of boxes over time, from zero to ``length``."""

    title: str
    unit: str
    length: float
    lanes: Sequence[Lane]
    kinds: Sequence[str]
    """All kinds of box, used or not, so that each has one colour in every chart."""


@dataclass(frozen=True)
class Detail:
    """A section that only a page has room for."""

    title: str
    anchor: str
    blocks: Sequence[Block]


Chart = Plot | Bars | Timeline
Block = Heading | Text | Code | Bullets | Table | Chart | Detail


@dataclass(frozen=True)
class Report:
    """A title and its blocks. A terminal and Markdown leave out the charts and the details."""

    title: str | Text
    blocks: Sequence[Block]
