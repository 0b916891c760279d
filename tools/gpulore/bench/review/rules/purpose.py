"""Tells a benchmark from a progress log, a deadline or a timing of the CPU."""

from __future__ import annotations

import re
from collections.abc import Iterator

from gpulore.bench.review.timeline import Kind, Over, Region, Timeline

_LAUNCH_COST = re.compile(r"launch|enqueue|dispatch|submit|issue|host|overhead|async|data_?\s?time", re.I)


def benchmarks(timeline: Timeline, *clocks: Kind) -> Iterator[Region]:
    """The regions that time work on a GPU in order to report it, by one of ``clocks`` if any are given."""
    for region in timeline.regions:
        if region.work and (not clocks or region.start.kind in clocks) and not is_log(region):
            yield region


def is_log(region: Region) -> bool:
    """Whether the time serves a progress log or a deadline, so that it need not be exact."""
    is_deadline = region.compared and not region.shown
    return is_deadline or _is_running_clock(region) or _times_training(region) or region.has(Kind.LOAD)


def _is_running_clock(region: Region) -> bool:
    """Whether a loop reads a clock that was started before it, or on its previous pass over data."""
    start, stop = region.start, region.stop
    if any(loop not in start.loops and loop.over is not Over.AUTORANGE for loop in stop.loops):
        return True
    is_lap = start.stack[:-1] == stop.stack[:-1] and start.place.line > stop.place.line
    return is_lap and (region.trimmed or any(loop.over is Over.DATA for loop in stop.loops[-1:]))


def _times_training(region: Region) -> bool:
    """Whether it logs each optimizer step, or trains in a loop over data."""
    if region.logged and region.has(Kind.UPDATE) and not region.averaged:
        return True
    trains = (step for step in region.steps if step.kind in (Kind.UPDATE, Kind.BACKWARD))
    return any(loop.over is Over.DATA for step in trains for loop in step.loops)


def is_labelled(region: Region, words: re.Pattern[str]) -> bool:
    """Whether the names that the program gives the figure, or the text before it, have one of ``words``."""
    return any(words.search(label) for label in region.labels)


def is_launch_cost(region: Region) -> bool:
    """Whether it is named as the host's share, or the program goes on to time the wait that follows it."""
    for other in region.timeline.regions:
        if other.start in (region.start, region.stop) and other.stop.index > region.stop.index:
            between = region.timeline.steps[region.stop.index + 1 : other.stop.index]
            if {step.kind for step in between} - {Kind.HOST_CLOCK} == {Kind.WAIT}:
                return True
    return is_labelled(region, _LAUNCH_COST)


def is_unjudged(region: Region) -> bool:
    """Whether the host's clock stops after code that could not be read, with no wait in between."""
    if region.start.kind is not Kind.HOST_CLOCK or is_log(region):
        return False
    telling = (step for step in reversed(region.steps) if step.kind is not Kind.HOST_CLOCK)
    for step in telling:
        if step.kind in (Kind.UNSEEN, Kind.WAIT, Kind.TRANSFER) or step.is_work:
            return step.kind is Kind.UNSEEN
    return False
