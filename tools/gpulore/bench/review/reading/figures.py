"""Follows a time from the subtraction that makes it to the line that prints it."""

from __future__ import annotations

import ast
import math
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

from gpulore.bench.review.reading.machine import Machine
from gpulore.bench.review.reading.values import (
    Array,
    Const,
    Figure,
    Items,
    Stamp,
    Thing,
    Value,
    constant,
    flatten,
    may_be_array,
    on_device,
)
from gpulore.bench.review.timeline import SOME_GPU, Label, Mark, Pair, Rate, Reading, Region, Step

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: lambda base, power: base**power if abs(power) <= 64 else math.nan,
    ast.LShift: lambda base, power: base << power if power <= 64 else math.nan,
}
PERCENT_FIELD = re.compile(r"%[-+ #\d.]*[a-z]")
_MOST_REGIONS = 16


def measure(machine: Machine, start: Step, stop: Step, unit: float | None) -> Figure:
    region = Region(machine.timeline, start, stop, trimmed=machine.on_some_passes)
    machine.timeline.regions.append(region)
    return Figure(Reading((region,), unit))


def regions_in(values: Iterable[Value]) -> list[Region]:
    return [region for each in flatten(values) if isinstance(each, Figure) for region in each.reading.regions]


def note(values: Iterable[Value], use: Literal["shown", "logged", "compared", "averaged", "trimmed"]) -> None:
    """Set the flag ``use`` on the regions that these values were derived from."""
    for region in regions_in(values):
        setattr(region, use, True)


def name(machine: Machine, value: Value, given: str) -> None:
    """Record that a figure is stored under the name ``given``."""
    if isinstance(value, Figure):
        machine.timeline.labels.append(Label(machine.place, value.reading, name=given))
        for region in value.reading.regions:
            region.labels.append(given)


def show(machine: Machine, parts: Sequence[Value]) -> Value:
    """Print ``parts`` in order: wait for any arrays, and label each figure with the texts beside it."""
    machine.read_on_host(part for part in parts if not (isinstance(part, Thing) and part.is_model))
    if any(map(may_be_array, parts)):
        machine.unseen()
    note(parts, "shown")
    texts = ["", *(constant(part) if isinstance(constant(part), str) else "" for part in parts), ""]
    if machine.loops and re.search("loss|step|epoch|iter", " ".join(texts), re.I):
        note(parts, "logged")
    for at, part in enumerate(parts):
        if isinstance(part, Figure):
            machine.timeline.labels.append(Label(machine.place, part.reading, "", texts[at], texts[at + 2]))
            for region in part.reading.regions:
                region.labels.append(" ".join(texts[: at + 1]) if len(regions_in(parts)) == 1 else texts[at])
    return Value()


def fill_in(machine: Machine, pieces: Sequence[str], values: Sequence[Value]) -> Value:
    """Show ``values`` in the gaps between the ``pieces`` of a format string."""
    if len(pieces) != len(values) + 1:
        return show(machine, values)
    pairs = zip(values, map(Const, pieces[1:]), strict=True)
    return show(machine, [Const(pieces[0]), *(part for pair in pairs for part in pair)])


def summarise(values: Iterable[Value], statistic: str) -> Value | None:
    """A mean, a median or the like of the figures among ``values``; None if there are none."""
    values = list(values)
    figures = [each for each in flatten(values) if isinstance(each, Figure)]
    if not figures:
        return None
    note(values, "averaged" if statistic in ("mean", "fmean", "average", "sum") else "trimmed")
    merged = Figure(figures[-1].reading._replace(regions=tuple(regions_in(values))[:_MOST_REGIONS]))
    return Items([merged], exact=False) if statistic.startswith("sort") else merged


def combine(machine: Machine, op: ast.operator, left: Value, right: Value) -> Value:
    """The result of a binary operator."""
    if isinstance(text := constant(left), str) and isinstance(op, ast.Mod):
        return fill_in(
            machine, PERCENT_FIELD.split(text), right.items if isinstance(right, Items) else [right]
        )
    if isinstance(left, Stamp) or isinstance(right, Stamp):
        return _with_stamp(machine, op, left, right)
    if isinstance(left, Figure) or isinstance(right, Figure):
        return _with_figure(machine, op, left, right)
    if any(isinstance(each, Array) or on_device(each) for each in (left, right)):
        return machine.operate(type(op).__name__, [left, right])
    if isinstance(left, Items):
        return Items([*left.items, *(right.items if isinstance(right, Items) else ())], exact=False)
    result = _plain(op, left, right)
    if _scales(op):
        result.scale = _scale(left) * _scale(right) ** (1 if isinstance(op, ast.Mult) else -1)
    result.terms = (left, right) if isinstance(op, ast.Add) else ()
    return result


def _with_stamp(machine: Machine, op: ast.operator, left: Value, right: Value) -> Value:
    if isinstance(left, Stamp) and isinstance(right, Stamp):
        start, stop = sorted((left.step, right.step), key=lambda step: step.index)
        subtracts = isinstance(op, ast.Sub) != left.negated
        if subtracts and machine.timeline.has(start) and not start.excludes(stop):
            return measure(machine, start, stop, left.unit if left.unit == right.unit else None)
    elif isinstance(right, Stamp) and isinstance(op, ast.Sub):
        return Stamp(right.step, right.unit, negated=True)  # as in `total -= time()`
    elif isinstance(left, Stamp) and _scales(op):
        return Stamp(left.step, None)
    elif isinstance(right, Stamp) and _scales(op):
        return Stamp(right.step, None)
    return Value()


def _scales(op: ast.operator) -> bool:
    return isinstance(op, ast.Mult | ast.Div | ast.FloorDiv)


def _plain(op: ast.operator, left: Value, right: Value) -> Value:
    marks = left.marks | right.marks
    if isinstance(op, ast.Sub):  # as when the prompt's length is taken off
        marks -= {Mark.PROMPT, Mark.LIMIT}
    if _scales(op) and any(_is_power_of_thousand(each) and _scale(each) == 1 for each in (left, right)):
        marks |= {Mark.SCALED}
    a, b = constant(left), constant(right)
    if a == "cuda:":
        return Const(SOME_GPU)
    if isinstance(a, int | float) and isinstance(b, int | float) and abs(a) < 1e30:
        try:
            return Const(_ARITHMETIC[type(op)](a, b)).marked(marks)
        except (ArithmeticError, KeyError, TypeError, ValueError):
            pass
    return (Thing() if isinstance(left, Thing) or isinstance(right, Thing) else Value()).marked(marks)


def _scale(value: Value) -> float:
    """The factor of 1e9 or more (or its inverse) in a number. 1e3 and 1e6 do not count: they may be sizes."""
    is_large = _is_power_of_thousand(value) and abs(math.log10(constant(value))) > 8
    return float(constant(value)) if is_large else value.scale


def _is_power_of_thousand(value: Value) -> bool:
    number = constant(value)
    if not isinstance(number, int | float) or not 0 < number < 1e30 or number == 1:
        return False
    return math.isclose(math.log10(number) / 3, round(math.log10(number) / 3), abs_tol=1e-9)


def _with_figure(machine: Machine, op: ast.operator, left: Value, right: Value) -> Value:
    if isinstance(left, Figure) and isinstance(right, Figure):
        return _between_figures(machine, op, left, right)
    figure, other = (left, right) if isinstance(left, Figure) else (right, left)
    assert isinstance(figure, Figure)
    reading = figure.reading
    if isinstance(constant(other), str):
        show(machine, [left, right])
    elif isinstance(op, ast.Add) and machine.loops:
        note([figure], "trimmed" if machine.on_some_passes else "averaged")
    elif isinstance(op, ast.Div | ast.FloorDiv) and figure is right:
        machine.timeline.rates.append(Rate(machine.place, other.marks, reading))
        lost = _is_power_of_thousand(other) or Mark.SCALED in other.marks
        unit = None if lost or reading.unit is None else reading.unit * other.scale
        return Figure(Reading(reading.regions, unit, not reading.is_rate))
    elif _scales(op):
        if reading.is_rate and isinstance(op, ast.Mult):
            machine.timeline.rates.append(Rate(machine.place, other.marks, reading))
        return Figure(reading._replace(unit=_scaled_unit(reading, other, isinstance(op, ast.Mult))))
    return figure


def _scaled_unit(reading: Reading, by: Value, multiplied: bool) -> float | None:
    if reading.unit is None:
        return None
    if _is_power_of_thousand(by):
        factor: float = constant(by)
        return reading.unit / factor if multiplied != reading.is_rate else reading.unit * factor
    number = constant(by)
    is_count = Mark.SCALED not in by.marks and by.scale == 1 and (number is None or number in range(1, 1000))
    return reading.unit if is_count and multiplied == reading.is_rate else None


def _between_figures(machine: Machine, op: ast.operator, left: Figure, right: Figure) -> Value:
    machine.timeline.pairs.append(Pair(machine.place, left.reading, right.reading, isinstance(op, ast.Div)))
    regions = tuple(dict.fromkeys(regions_in([left, right])))[:_MOST_REGIONS]
    if isinstance(op, ast.Add) and machine.loops:
        note([right], "trimmed" if machine.on_some_passes else "averaged")
    same_unit = left.reading.unit == right.reading.unit and not _scales(op)
    return Figure(Reading(regions, left.reading.unit if same_unit else None, left.reading.is_rate))
