"""Defines a rule: a decorated function, whose name is the rule's name and whose docstring is its page."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gpulore.bench.review.timeline import Place, Region, Step, Timeline
from gpulore.support.findings import Severity
from gpulore.support.guide import GuideClaim
from gpulore.support.rules import Rule

FAMILY = "review"


class Insertion(NamedTuple):
    """Lines to put before a statement. ``--fix`` does so unless there is a ``doubt``."""

    before: Place
    lines: Sequence[str]
    doubt: str
    """Why they are not certain to run there, if they are not."""

    @property
    def indented(self) -> list[str]:
        text = self.before.source.rows[self.before.line - 1][1]
        indent = text[: len(text) - len(text.lstrip())]
        return [indent + (line.replace("    ", "\t") if "\t" in indent else line) for line in self.lines]


class Fault(NamedTuple):
    """What a rule yields. ``stack`` is where it is, and ``severity`` replaces the rule's own."""

    stack: Sequence[Place]
    region: Region
    message: str
    fix: str
    insertions: Sequence[Insertion] = ()
    severity: Severity | None = None
    cause: Step | None = None
    """The step at fault, where several clocks may be running around it."""


Check = Callable[[Timeline], Iterable[Fault]]


@dataclass(frozen=True, eq=False, kw_only=True)
class ReviewRule(Rule):
    """A rule with the function that finds its faults."""

    check: Check


def rule(severity: Severity, claim: GuideClaim, *, fixable: bool = False) -> Callable[[Check], ReviewRule]:
    def define(check: Check) -> ReviewRule:
        name, page = check.__name__.replace("_", "-"), check.__doc__ or ""
        return ReviewRule(name, FAMILY, severity, page, claim, "review" * fixable, check=check)

    return define


def seen_from(step: Step, region: Region) -> Place:
    """The statement that leads to ``step``, in the deepest code that has one of the region's clock reads."""
    for ours, *theirs in zip(step.stack, region.start.stack, region.stop.stack, strict=False):
        if any(ours.statement is not each.statement for each in theirs):
            return ours
    return step.place


def line_of(step: Step, region: Region) -> str:
    place = seen_from(step, region)
    other_file = f" of {place.source.path.name}" if place.source is not region.timeline.source else ""
    return f"line {place.source.line_in_file(place.line)}{other_file}"
