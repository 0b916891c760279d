"""What charts are drawn with: scales, colours, symbols, rules and text, as pieces of SVG."""

from __future__ import annotations

import math
import textwrap
from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import accumulate, pairwise
from unicodedata import east_asian_width

from gpulore.support.report import Axis, Range

LINE = 15  # from one line of text to the next

# The widths of letters in DejaVu Sans, the widest common font, in pixels.
_WIDTHS = (
    dict.fromkeys(" ',./:;|Iijl", 4.0)
    | dict.fromkeys("!()-[]frt", 5.0)
    | dict.fromkeys("*?_`cksvxyz", 7.0)
    | dict.fromkeys("#&+<=>^~×→wDGHNOQU", 10.0)
    | dict.fromkeys("%@…mMW", 12.0)
)

# Colour-blind readers can tell the first eight apart, and all show on both white and near-black.
_COLOURS = (
    *("#2f81d6", "#e07b00", "#14a37f", "#c764a8", "#8a8f98", "#d64545", "#8f6fe0", "#a89a1c"),
    *("#5cc4e0", "#8c5a3c", "#7ab648", "#f0a0a8", "#2d5580", "#e6c84a", "#c3c7cd"),
)
# Paths from a point: a dot, a square, a triangle, a diamond, a cross, a plus and a triangle on its tip.
_SYMBOLS = (
    *("m-2.5 0a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0-5 0", "m-2.5-2.5h5v5h-5z", "m0-3 3 5.5h-6z"),
    *("m0-3.5 3.5 3.5-3.5 3.5-3.5-3.5z", "m-3.5-3.5 7 7m0-7-7 7", "m-4.5 0h9m-4.5-4.5v9", "m0 3 3-5.5h-6z"),
)
_MOST_SYMBOLS = 60  # more points than this are drawn as a cloud of small dots


@dataclass(frozen=True)
class Scale:
    """Maps values to pixels. On a log scale ``low`` and ``high`` are exponents."""

    low: float
    high: float
    log: bool
    start: float
    end: float

    @classmethod
    def fit(cls, axis: Axis, values: Iterable[float], start: float, end: float) -> Scale:
        seen = [math.log10(v) if axis.log else v for v in values if drawable(v, axis)] or [0.0]
        from_zero = axis.zero and not axis.log
        low, high = min([*seen, 0.0] if from_zero else seen), max([*seen, 0.0] if from_zero else seen)
        room = (high - low) * 0.05 if high - low > abs(high) * 1e-9 else abs(high) * 0.05 or 0.5
        return cls(low if from_zero and low == 0 else low - room, high + room, axis.log, start, end)

    def __call__(self, value: float) -> float:
        share = ((math.log10(value) if self.log else value) - self.low) / (self.high - self.low)
        return self.start + share * (self.end - self.start)

    def clamped(self, value: float) -> float:
        """The pixel for ``value``, or the end of the scale beyond which it lies."""
        place = self.start if self.log and value <= 0 else self(value)
        return sorted((self.start, place, self.end))[1]

    def ticks(self) -> list[float]:
        """Round values within the scale."""
        if not self.log:
            return _round_steps(self.low, self.high)
        if self.high - self.low < 0.8:
            return _round_steps(10**self.low, 10**self.high)
        factors = (1, 2, 5) if self.high - self.low < 2.5 else (1,)
        stride = math.ceil((self.high - self.low) / 8)
        decades = range(math.floor(self.low), math.ceil(self.high) + 1, stride)
        ticks = (factor * 10.0**decade for decade in decades for factor in factors)
        return [tick for tick in ticks if self.low <= math.log10(tick) <= self.high]

    def ticks_across(self) -> list[float]:
        """As many of the ticks as have room for their labels side by side."""
        ticks = self.ticks()
        room = max((width_of(tick_label(tick)) for tick in ticks), default=0) + 6
        gap = min((self(b) - self(a) for a, b in pairwise(ticks)), default=room)
        return ticks[:: math.ceil(room / max(gap, 1))]


def _round_steps(low: float, high: float) -> list[float]:
    decade = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(decade * factor for factor in (1, 2, 5, 10) if (high - low) / (decade * factor) <= 7)
    return [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]


def drawable(value: float, axis: Axis) -> bool:
    return math.isfinite(value) and (value > 0 or not axis.log)


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def symbols(points: Sequence[tuple[float, float]], index: int) -> str:
    """Mark each point with the colour and the symbol of series ``index``."""
    if len(points) > _MOST_SYMBOLS:
        shape, style = "h0", 'stroke-width="4" stroke-linecap="round" opacity=".6"'
    else:
        shape, style = _SYMBOLS[index % len(_SYMBOLS)], 'stroke-width="2" opacity=".9"'
    path = "".join(f"M{x:.1f} {y:.1f}{shape}" for x, y in points)
    return f'<path d="{path}" fill="{colour(index)}" stroke="{colour(index)}" {style}/>'


def tick_label(value: float) -> str:
    return f"{value:,.7g}" if abs(value) < 1e6 else f"{value:.4g}".replace("e+0", "e").replace("e+", "e")


def rule(x1: float, y1: float, x2: float, y2: float, *, marked: bool = False) -> str:
    style = 'opacity=".7" stroke-dasharray="4 3"' if marked else 'opacity=".14"'
    return f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" stroke="currentColor" {style}/>'


def whisker(x1: float, y1: float, x2: float, y2: float, paint: str, interval: Range) -> str:
    """A thin upright or level line with a short bar across each end. An endless interval's is dotted."""
    bar = "m-3 0h6m-3 0" if x1 == x2 else "m0-3v6m0-3"
    dots = "" if all(map(math.isfinite, interval)) else ' stroke-dasharray="1 3"'
    return f'<path d="M{x1:.1f} {y1:.1f}{bar}L{x2:.1f} {y2:.1f}{bar}" fill="none" stroke="{paint}"{dots}/>'


def width_of(words: str) -> float:
    """About how wide the words are, in pixels. It errs on the wide side."""
    return sum(
        _WIDTHS.get(letter) or (12 if east_asian_width(letter) in "WF" else 8.4 if letter.isupper() else 7.7)
        for letter in words
    )


def wrapped(words: str, room: float) -> list[str]:
    """The words as lines that are at most ``room`` wide."""
    letters = int(len(words) * room / (width_of(words) or 1))
    while True:
        lines = textwrap.wrap(words, max(letters, 1)) or [""]
        if letters <= 1 or max(map(width_of, lines)) <= room:
            return lines
        letters -= 1


def shortened(words: str, room: float) -> str:
    """As much of the words as fits in ``room``, or nothing if that is too little to read."""
    if width_of(words) <= room:
        return words
    kept = bisect(list(accumulate(map(width_of, words))), room - width_of("…"))
    return f"{words[:kept]}…" if kept >= 3 else ""


def text(x: float, y: float, words: str, anchor: str = "start", extra: str = "") -> str:
    words = escape(" ".join(words.split()))
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {extra}>{words}</text>'


def paragraph(x: float, y: float, lines: Sequence[str], anchor: str = "start", extra: str = "") -> list[str]:
    return [text(x, y + row * LINE, line, anchor, extra) for row, line in enumerate(lines)]
