"""Gives each clock reading of a file its verdict: faulty, sound, or not judged."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from gpulore.bench.review.reading.program import Program
from gpulore.bench.review.rules.waits import judge_stop
from gpulore.bench.review.sources import Source
from gpulore.bench.review.timeline import CLOCKS, Kind, Place, Region, Step

Verdict = Literal["finding", "not-judged", "sound"]
_GRAVEST_FIRST: tuple[Verdict, ...] = ("finding", "not-judged", "sound")
_ABOUT_DEVICES = re.compile(
    r"device|backend|\b((use|is|has|with|on|no|disable|force)_?)?(cuda|gpu|cpu|mps|xpu)(_available|_only)?\b",
    re.I,
)


class Account(NamedTuple):
    verdict: Verdict
    reason: str
    ends_region: bool
    """False for a reading that starts a region, and for one that only gives the time of day."""


def in_source(stack: Sequence[Place], source: Source) -> Place | None:
    """The deepest place in the file under review."""
    return next((place for place in reversed(stack) if place.source is source), None)


def account(source: Source, program: Program, faults: Iterable[tuple[Region, str]]) -> dict[int, Account]:
    """The verdict for each line of the file that reads a clock. ``faults`` pairs regions with rules."""
    faulty = dict(faults)
    found: dict[int, Account] = {}

    def enter(line: int, entry: Account) -> None:
        both = found.get(line, entry), entry
        found[line] = min(both, key=lambda each: (not each.ends_region, _GRAVEST_FIRST.index(each.verdict)))

    for region in (region for timeline in program.timelines for region in timeline.regions):
        if not _concerns(region, source):
            continue
        judged, reason = judge_stop(region)
        verdict: Verdict = (
            "not-judged" if judged == "not-judged" else "finding" if region in faulty else "sound"
        )
        reason = faulty[region] if verdict == "finding" else reason
        for step in (region.start, region.stop, region.read):
            if step and (place := in_source(step.stack, source)):
                enter(place.line, Account(verdict, reason, step is region.stop))
    paired = dict(found)
    for line, entry in (*_unpaired(source, program, paired), *_unreached(source, program)):
        if line not in paired:
            enter(line, entry)
    return {source.line_in_file(line): found[line] for line in sorted(found)}


def _concerns(region: Region, source: Source) -> bool:
    """False where another file both reads the clock and holds the timed code: its own review covers that."""
    return any(step.place.source is source for step in (region.start, region.stop, *region.steps)) or any(
        step.is_work for step in region.steps
    )


def _unpaired(source: Source, program: Program, paired: dict[int, Account]) -> Iterator[tuple[int, Account]]:
    """The readings that were never seen to be subtracted."""
    steps: list[Step] = [
        step
        for timeline in program.timelines
        for step in timeline.steps
        if step.kind in CLOCKS and step.place.source is source
    ]
    for step in steps:
        twin = step.stands_for and paired.get(step.stands_for.place.line)
        if twin:
            entry = twin._replace(ends_region=False)
        elif step.kind is Kind.EVENT:
            entry = Account("sound", "an event is read on the GPU's own clock", False)
        elif step.is_date or step.is_unused:
            entry = Account("sound", "it is not subtracted from another reading", False)
        else:
            entry = Account("not-judged", "the reading that it is paired with could not be found", True)
        yield step.place.line, entry


def _unreached(source: Source, program: Program) -> Iterator[tuple[int, Account]]:
    for statement, behind in program.unreached.items():
        if isinstance(behind, ast.ExceptHandler | ast.Raise):
            entry = Account("sound", "it is read only after a failure", False)
        elif behind and _ABOUT_DEVICES.search(ast.unparse(behind)):
            entry = Account("sound", "it is not read on the device that the script uses", False)
        elif behind:
            line = source.line_in_file(getattr(behind, "lineno", 1))
            entry = Account(
                "not-judged", f"as the file is written, the condition on line {line} rules it out", True
            )
        else:
            entry = Account("not-judged", "no way to this line was found", True)
        yield statement.lineno, entry
