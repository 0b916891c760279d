"""Charts as SVG text.

They are drawn here because GPU hosts often have no plotting library, and because the site must build
to the same bytes everywhere. Text and grid take the page's colour, so they suit light and dark pages.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from html import escape
from typing import TypeGuard

from gpulore.support.drawing import (
    LINE,
    Scale,
    colour,
    drawable,
    paragraph,
    rule,
    shortened,
    symbols,
    text,
    tick_label,
    whisker,
    width_of,
    wrapped,
)
from gpulore.support.report import Axis, Bars, Chart, Plot, Series, Timeline
from gpulore.support.units import number

WIDE, NARROW = 680, 310
"""The widths that a chart is laid out for. On a phone, the wide one's text would be too small."""
_MARGIN = 8

_Drawn = tuple[list[str], float]
"""Pieces of SVG, and the height at which they end."""


def to_svg(chart: Chart, width: int = WIDE, *, standalone: bool = False) -> str:
    """One ``<svg>`` element on one line. ``standalone`` gives it colours of its own, for an image file."""
    lines = wrapped(chart.title, (width - 2 * _MARGIN) / 1.2)  # bold letters are wider
    title = paragraph(_MARGIN, 18, lines, extra='font-size="13" font-weight="600"')
    top = 18 + len(lines) * LINE
    if isinstance(chart, Timeline):
        body, height = _timeline(chart, width, top)
    else:
        body, height = _plot(chart, width, top) if isinstance(chart, Plot) else _bars(chart, width, top)
    own = ' color="#1f2328"' if standalone else ""
    ground = f'<rect width="{width}" height="{height:.0f}" rx="6" fill="#fff"/>' if standalone else ""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height:.0f}" width="{width}"{own} '
        f'role="img" aria-label="{escape(chart.title)}" font-family="system-ui,sans-serif" font-size="12" '
        f'fill="currentColor" style="max-width:100%;height:auto">{ground}{"".join(title + body)}</svg>'
    )


def _plot(plot: Plot, width: int, top: float) -> _Drawn:
    keys = [(series.name, _key(series, index)) for index, series in enumerate(plot.series)]
    parts, top = _legend(keys, width, top)
    bottom = top + (240 if width >= WIDE else 170)
    points = [point for series in plot.series for point in series.points]
    ends = [end for series in plot.series for each in series.ranges for end in each or ()]
    y = Scale.fit(plot.y, [p[1] for p in points] + [v for _, v in plot.y_marks] + ends, bottom, top)
    y_label = wrapped(plot.y.label, bottom - top + 20)
    left = len(y_label) * LINE + 12 + max((width_of(tick_label(tick)) for tick in y.ticks()), default=0)
    right = width - _MARGIN
    x = Scale.fit(plot.x, [p[0] for p in points] + [v for _, v in plot.x_marks], left, right)
    x_label = wrapped(plot.x.label, right - left)
    parts += _ticks_across(x, top, bottom, width)
    for tick in y.ticks():
        parts += [rule(left, y(tick), right, y(tick)), text(left - 6, y(tick) + 4, tick_label(tick), "end")]
    parts += paragraph((left + right) / 2, bottom + 34, x_label, "middle")
    parts += paragraph(-(top + bottom) / 2, 13, y_label, "middle", 'transform="rotate(-90)"')
    for index, series in enumerate(plot.series):
        parts.append(_series(series, _placed(series, plot, x, y), index))
        aside = 3 * index - 1.5 * (len(plot.series) - 1)  # so that whiskers at one x do not hide each other
        for (a, _), each in zip(series.points, series.ranges, strict=False):
            if each and drawable(a, plot.x):
                low, high = map(y.clamped, each)
                parts.append(whisker(x(a) + aside, low, x(a) + aside, high, colour(index), each))
    return parts + _marks(plot, x, y), bottom + 27 + len(x_label) * LINE


def _marks(plot: Plot, x: Scale, y: Scale) -> list[str]:
    """The labelled reference lines. An upright line's label goes on its roomier side, below the last one."""
    parts, height = [], y.end + 12
    for label, value in plot.x_marks:
        if drawable(value, plot.x):
            before, after = x(value) - x.start, x.end - x(value)
            lines = wrapped(label, max(before, after) - 4)
            offset, anchor = (4, "start") if after >= before else (-4, "end")
            parts.append(rule(x(value), y.end, x(value), y.start, marked=True))
            parts += paragraph(x(value) + offset, height, lines, anchor)
            height += len(lines) * LINE
    for label, value in plot.y_marks:
        if drawable(value, plot.y):
            parts.append(rule(x.start, y(value), x.end, y(value), marked=True))
            lines = wrapped(label, x.end - x.start)
            middle, baseline = _clearest(plot, x, y, y(value), max(map(width_of, lines)))
            parts += paragraph(middle, baseline, lines, "middle")
    return parts


def _clearest(plot: Plot, x: Scale, y: Scale, level: float, width: float) -> tuple[float, float]:
    """Where a level line's label is farthest from the data: at either end or between, above or below."""
    points = [point for series in plot.series for point in _placed(series, plot, x, y)]
    across = (x.end - width / 2, x.start + width / 2, (x.start + x.end) / 2)
    places = [(a, b) for b in (level - 5, level + 14) if b < y.start + 3 for a in across]

    def clearance(place: tuple[float, float]) -> float:
        gaps = (max(abs(a - place[0]) - width / 2, abs(b - place[1] + 4)) for a, b in points)
        return min(gaps, default=0)

    return max(places, key=clearance)


def _placed(series: Series, plot: Plot, x: Scale, y: Scale) -> list[tuple[float, float]]:
    return [(x(a), y(b)) for a, b in series.points if drawable(a, plot.x) and drawable(b, plot.y)]


def _series(series: Series, points: Sequence[tuple[float, float]], index: int) -> str:
    drawn = ""
    if series.style != "dots":
        dashes = ' stroke-dasharray="6 4"' if series.style == "dashed" else ""
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        drawn = f'<polyline points="{path}" fill="none" stroke="{colour(index)}" stroke-width="2"{dashes}/>'
    return drawn + (symbols(points, index) if series.style.endswith("dots") or len(points) == 1 else "")


def _key(series: Series, index: int) -> str:
    """A sample of the series, for the legend."""
    return _series(series, [(7, -4)] if series.style.endswith("dots") else [(0, -4), (14, -4)], index)


def _bars(bars: Bars, width: int, top: float) -> _Drawn:
    parts, top = _legend([(name, _swatch(index)) for index, (name, _) in enumerate(bars.series)], width, top)
    values = [value for _, column in bars.series for value in column if _is_known(value)]
    room = max((width_of(_figure(value, bars.unit)) for value in values), default=0) + _MARGIN
    widest = max(map(width_of, bars.labels), default=0)
    beside = widest + room < width * 0.6  # otherwise each label stands above its bars
    left = _MARGIN + (widest + 8 if beside else 0)
    ends = [end for column in bars.ranges for each in column for end in each or ()]
    x = Scale.fit(Axis(bars.unit, zero=True), values + ends, left, width - room)
    height = len(bars.series) * 18
    for row, label in enumerate(bars.labels):
        if beside:
            parts.append(text(left - 8, top + height / 2 + 3, label, "end"))
        else:
            parts += paragraph(left, top + 9, lines := wrapped(label, width - 2 * _MARGIN))
            top += len(lines) * LINE
        parts.append(rule(x(0), top - 2, x(0), top + height))
        for index, (_, column) in enumerate(bars.series):
            value, y = column[row], top + index * 18
            if not _is_known(value):
                parts.append(text(x(0) + 4, y + 12, "–"))
                continue
            near, far = sorted((x(0), x(value)))
            size = f'width="{max(far - near, 1):.1f}" height="15"'
            parts.append(f'<rect x="{near:.1f}" y="{y:.1f}" {size} rx="2" fill="{colour(index)}"/>')
            if bars.ranges and (each := bars.ranges[index][row]):
                low, high = map(x.clamped, each)
                parts.append(whisker(low, y + 7.5, high, y + 7.5, "currentColor", each))
                far = max(far, high)
            parts.append(text(far + 5, y + 12, _figure(value, bars.unit)))
        top += height + 8
    return parts, top


def _is_known(value: float | None) -> TypeGuard[float]:
    return value is not None and math.isfinite(value)


def _figure(value: float, unit: str) -> str:
    shown = f"{value:,.0f}" if value == round(value) else number(value)
    return shown + ("" if unit in ("%", "×") else " ") + unit


def _timeline(timeline: Timeline, width: int, top: float) -> _Drawn:
    indices = {kind: index for index, kind in enumerate(timeline.kinds)}
    used = {box.kind for lane in timeline.lanes for box in lane.stretches}
    parts, top = _legend([(kind, _swatch(indices[kind])) for kind in indices if kind in used], width, top)
    widest = max(map(width_of, [timeline.unit, *(lane.name for lane in timeline.lanes)]))
    left = _MARGIN + 8 + min(widest, width / 3)
    x, y = Scale(0, timeline.length or 1, False, left, width - _MARGIN), top
    lanes = []
    for lane in timeline.lanes:
        lanes += paragraph(left - 8, y + 14, name := wrapped(lane.name, width / 3), "end")
        for box in lane.stretches:
            length = x(box.end) - x(box.start)
            paint = (
                f'fill="{colour(indices[box.kind])}"'
                if box.kind
                else 'fill-opacity=".12" stroke="currentColor" stroke-opacity=".3"'
            )
            tip = f"<title>{escape(box.text)}</title>" if box.text else ""
            place = f'x="{x(box.start):.2f}" y="{y:.0f}" width="{length:.2f}" height="20"'
            lanes.append(f"<rect {place} {paint}>{tip}</rect>")
            if shown := shortened(box.text, length - 6):
                lanes.append(text(x(box.start) + 3, y + 14, shown))
        y += 9 + len(name) * LINE
    unit = text(left - 14, y + 16, timeline.unit, "end")
    return [*parts, *_ticks_across(x, top - 4, y, width), unit, *lanes], y + 26


def _ticks_across(x: Scale, top: float, bottom: float, width: int) -> list[str]:
    """The upright lines of the grid, with their labels, which stay inside the chart's edge."""
    parts = []
    for tick in x.ticks_across():
        label = tick_label(tick)
        middle = min(x(tick), width - width_of(label) / 2)
        parts += [rule(x(tick), top, x(tick), bottom), text(middle, bottom + 16, label, "middle")]
    return parts


def _swatch(index: int) -> str:
    return f'<rect x="2" y="-10" width="11" height="11" rx="2" fill="{colour(index)}"/>'


def _legend(keys: Sequence[tuple[str, str]], width: int, top: float) -> _Drawn:
    """Each name beside its sample, in rows. One name alone needs no legend."""
    if len(keys) < 2:
        return [], top
    parts, x, y, end = [], float(_MARGIN), top + 5, top
    for name, sample in keys:
        if x + 19 + width_of(name) > width and x > _MARGIN:
            x, y = _MARGIN, end + 2
        lines = wrapped(name, width - x - 19)
        parts += [f'<g transform="translate({x:.1f} {y:.1f})">{sample}</g>', *paragraph(x + 19, y, lines)]
        x, end = x + 30 + width_of(name), y + len(lines) * LINE
    return parts, end
