"""Defines a rule: a decorated function, whose name is the rule's name and whose docstring is its page."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from gpulore.bench.review.timeline import Place, Region, Step, Timeline
from gpulore.support.findings import Severity
from gpulore.support.review_claims import BASES, FAMILY
from gpulore.support.rule_pages import Page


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


Check = Callable[[Timeline], Iterable[Fault]]


class Rule(NamedTuple):
    check: Check
    severity: Severity
    fixable: bool

    @property
    def name(self) -> str:
        return self.check.__name__.replace("_", "-")

    @property
    def page(self) -> Page:
        basis = f"It stands on the claim {BASES[self.name]}"
        return Page(
            self.name, FAMILY, self.severity, self.check.__doc__ or "", "review" * self.fixable, [basis]
        )


def rule(severity: Severity, *, fixable: bool = False) -> Callable[[Check], Rule]:
    return lambda check: Rule(check, severity, fixable)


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
