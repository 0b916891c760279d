"""Reviews files: reads each, runs the rules on its timelines, and applies its silencing comments."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gpulore.bench.review.excerpts import excerpt
from gpulore.bench.review.project import Project, mentions_clock
from gpulore.bench.review.reading.program import timelines
from gpulore.bench.review.rules.purpose import is_launch_cost, is_log, is_unjudged
from gpulore.bench.review.rules.registry import RULES
from gpulore.bench.review.rules.rule import Fault, Insertion, ReviewRule
from gpulore.bench.review.sources import Source, parse_source, read_source_text
from gpulore.bench.review.timeline import Kind, Place, Region
from gpulore.support.errors import GpuloreError
from gpulore.support.findings import Finding
from gpulore.support.silences import Silence, apply_silences, invalid_silences, read_silence, unused_silences

UNREADABLE = "unreadable-file"
_RANK = {"error": 0, "warning": 1, "note": 2}
_COMMENT = re.compile(r"#\s*(gpulore:[^\n]*)")


@dataclass
class Review:
    """The result for one file. Regions are named by the line on which their clock stops."""

    path: Path
    findings: list[Finding] = field(default_factory=list)
    regions: set[int] = field(default_factory=set)
    unjudged: set[int] = field(default_factory=set)
    averaged: set[int] = field(default_factory=set)
    """The regions whose every reading goes into a sum or a mean."""
    exempt: set[int] = field(default_factory=set)
    """The regions that are logs, deadlines or the cost of a launch."""
    silences: list[Silence] = field(default_factory=list)
    corrections: dict[Finding, Sequence[Insertion]] = field(default_factory=dict)
    """The findings that ``--fix`` is for, each with the lines that correct it."""


def review_file(path: Path, rules: Sequence[ReviewRule], project: Project, *, named: bool = True) -> Review:
    """Review one file. Unless the user ``named`` it, it is parsed only if it may time a GPU."""
    try:
        text = read_source_text(path)
        if project.may_time_a_gpu(path, text) or (named and mentions_clock(text)):
            return _review(parse_source(path, text), rules, project)
        if named:
            parse_source(path, text)
    except GpuloreError as error:
        return Review(path, [_unreadable(path, error)])
    return Review(path)


def _unreadable(path: Path, error: GpuloreError) -> Finding:
    return Finding(path.as_posix(), error.line or 1, UNREADABLE, "error", error.cause, error.hint or "")


def _review(source: Source, rules: Sequence[ReviewRule], project: Project) -> Review:
    review = Review(source.path, silences=list(_silences(source)))
    found: dict[Finding, Sequence[Insertion]] = {}
    for timeline in timelines(source, project):
        for region in timeline.regions:
            if place := _in_source(region.stop.stack, source):
                _count(review, region, source.line_in_file(place.line))
        for rule in rules:
            for fault in rule.check(timeline):
                if place := _in_source(fault.stack, source):
                    found.setdefault(_finding(rule, fault, place), fault.insertions)
    gravest: dict[tuple[int, str], Finding] = {}
    for finding in sorted(found, key=lambda each: _RANK[each.severity]):
        gravest.setdefault((finding.line, finding.rule), finding)
    kept, used = apply_silences(review.silences, gravest.values(), frozenset())
    review.findings = [
        *kept,
        *(_unreadable(source.path, error)._replace(severity="note") for error in source.problems),
        *invalid_silences(review.silences, frozenset(RULES), frozenset()),
        *unused_silences(
            review.silences if not review.unjudged else (), frozenset(each.name for each in rules), used
        ),
    ]
    fixable = {each.name for each in rules if each.repaired_by}
    review.corrections = {
        each: found[each] for each in kept if each.rule in fixable and each.severity != "note"
    }
    return review


def _count(review: Review, region: Region, line: int) -> None:
    if region.averaged and not region.trimmed:
        review.averaged.add(line)
    if is_log(region) or is_launch_cost(region):
        review.exempt.add(line)
    elif is_unjudged(region):
        review.unjudged.add(line)
        review.regions.add(line)
    elif region.work or region.has(Kind.WAIT) or region.start.kind is not Kind.HOST_CLOCK:
        review.regions.add(line)


def _in_source(stack: Sequence[Place], source: Source) -> Place | None:
    """The deepest place in the file under review."""
    return next((place for place in reversed(stack) if place.source is source), None)


def _finding(rule: ReviewRule, fault: Fault, place: Place) -> Finding:
    return Finding(
        place.source.path.as_posix(),
        place.source.line_in_file(place.line),
        rule.name,
        fault.severity or rule.severity,
        fault.message,
        fault.fix,
        excerpt(fault, place),
        rule.claim,
    )


def _silences(source: Source) -> Iterator[Silence]:
    """A comment covers its own line, or the next line of code if it stands alone."""
    for at, (line, text) in enumerate(source.rows if "gpulore:" in source.code else ()):
        if (comment := _COMMENT.search(text)) and not source.is_in_string(at + 1, comment.start()):
            code = (
                row for row, each in source.rows[at:] if each.strip() and not each.lstrip().startswith("#")
            )
            if silence := read_silence(comment[1], source.path.as_posix(), line, line, next(code, line)):
                yield silence
