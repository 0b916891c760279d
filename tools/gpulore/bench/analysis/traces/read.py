"""From a trace file to its GPU work, by region and step."""

from __future__ import annotations

import gc
import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, compress, groupby, pairwise, takewhile
from operator import attrgetter, itemgetter
from pathlib import Path
from statistics import median
from typing import NamedTuple

from gpulore.bench.analysis.file_kinds import SQLITE, first_bytes
from gpulore.bench.analysis.intervals import Cover, Interval, Labels
from gpulore.bench.analysis.traces.attribution import Regions, Steps
from gpulore.bench.analysis.traces.chrome import read_chrome
from gpulore.bench.analysis.traces.events import MOST_BYTES, Activity, Events, NotATrace, Span, too_large
from gpulore.bench.analysis.traces.impossible import Flaw, set_aside
from gpulore.bench.analysis.traces.missing import Missing, missing_work
from gpulore.bench.analysis.traces.nsys import read_nsys
from gpulore.bench.analysis.traces.nsys_stats import is_nsys_stats, read_nsys_stats
from gpulore.bench.analysis.traces.stacks import Stacks
from gpulore.support.errors import GpuloreError
from gpulore.support.units import count

_STEP_NAMES = ("ProfilerStep", "step")
_RANK = re.compile(r"(?i:rank)[-_=]?(\d{1,6})(?!\d)|-TP-(\d{1,6})(?!\d|.*-[DP]P-)")


class Window(NamedTuple):
    """A stretch of a trace: all of it, or its steps. ``work`` is in order of its start."""

    work: Sequence[Activity]
    calls: Sequence[Span]
    periods: Sequence[Interval]
    """The whole trace, or each step with the gap before it."""
    doubtful: int
    """How many operations of this stretch are missing or were set aside, so that its figures are too low."""

    def cover(self) -> Cover:
        return Cover(sorted(self.periods))


@dataclass(frozen=True)
class Trace:
    path: Path
    events: Events
    flawed: Sequence[tuple[Flaw, Activity]]
    missing: Missing
    stacks: Stacks
    whole: Window
    stepped: Window
    """What was launched inside steps; the whole trace if it marks none."""
    steps: int | None
    """How many ``stepped`` holds. None when the trace marks none and the caller did not count them."""
    step_names: frozenset[str] = frozenset()
    spoilt_steps: int = 0
    """Steps that are left out, because some of their work is missing or was set aside."""


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """Pause the garbage collector, which would spend a third of the time on objects that form no cycles."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@without_cycle_collection()
def read_trace(path: Path, *, step: str | None = None, steps: int | None = None) -> Trace:
    """Read a trace. ``step`` names the region that marks a step; ``steps`` says how many the trace holds."""
    events = _read_events(path)
    if events.rank is None and (found := _RANK.search(path.name)):
        events.rank = int(found[1] or found[2])
    flawed = set_aside(events)
    _require_work(events, flawed, path)
    missing = missing_work(events, [*events.activities, *(item for _, item in flawed)])
    Regions(events).mark(events.activities)
    stacks = Stacks(events)
    for item in events.activities if events.frames else ():
        item.source = stacks.at(item.launch) if item.launch else None
    lost = [*(item.launch for flaw, item in flawed if flaw is not Flaw.DUPLICATE), *missing.dropped]
    whole = Window(events.activities, events.calls, [_extent(events, missing)], len(lost))
    known = path, events, flawed, missing, stacks, whole
    named = step or events.step_name
    for name in () if steps else [named] if named else _STEP_NAMES:
        marks = Steps(events.spans, name)
        unfinished = [*marks.of(missing.after_the_end), *marks.open_at(events.cut_at)]
        if marks.names and (stepped := _steps(whole, marks, lost, set(filter(None, unfinished)))):
            return Trace(*known, *stepped[:2], frozenset(marks.names), stepped[2])
    if step and not steps:
        names = Counter(name for item in whole.work for name in item.regions)
        listed = ", ".join(repr(name) for name, _ in names.most_common(12)) or "none"
        raise GpuloreError(
            f"no region called {step!r} launches GPU work", path=path, hint=f"Its regions: {listed}."
        )
    # The user counted the steps that ran, which is more than a trace that ends early holds.
    unfinished_work = len(missing.after_the_end) + (events.cut_at is not None) if steps else 0
    return Trace(*known, whole._replace(doubtful=whole.doubtful + unfinished_work), steps)


def _read_events(path: Path) -> Events:
    head = first_bytes(path)
    if path.stat().st_size > MOST_BYTES:
        raise too_large(path)
    if head.startswith(SQLITE):
        return read_nsys(path, head)
    return read_nsys_stats(path) if is_nsys_stats(path) else read_chrome(path, head)


def _require_work(events: Events, flawed: Sequence[tuple[Flaw, Activity]], path: Path) -> None:
    if any(map(_takes_time, events.activities)):
        return
    if flawed:
        kinds = ", ".join(sorted({flaw.replace("_", " ") for flaw, _ in flawed}))
        lost = count(len(flawed), "operation")
        cause = f"no GPU work is left after setting aside {lost} with impossible values ({kinds})"
        raise GpuloreError(
            cause, path=path, hint="Record it again, if possible with another version of the profiler."
        )
    hint = "Record it on a GPU with `ProfilerActivity.CUDA`, or with `nsys profile --trace cuda,nvtx`."
    error = NotATrace if events.rank is None else GpuloreError  # as of vLLM's front end, beside its ranks
    raise error("the trace holds no GPU work", path=path, hint=events.instead_of_work or hint)


def _takes_time(activity: Activity) -> bool:
    return round(activity.end - activity.start, 3) > 0


def _extent(events: Events, missing: Missing) -> Interval:
    """Where the recording of GPU work starts late or ends early, the host's time outside does not count."""
    first = max(events.start(), missing.backlog_until)
    ends_early = missing.after_the_end or events.cut_at is not None
    return first, max(map(attrgetter("end"), chain(events.activities, () if ends_early else events.spans)))


def _steps(
    whole: Window, marks: Steps, lost: Sequence[Span | None], unfinished: set[Span]
) -> tuple[Window, int, int] | None:
    """The work inside whole steps, their number, and how many other steps there are.

    ``lost`` has the launch of each operation that is in no figure. A step that launches nothing is skipped:
    the profiler often ends on one.
    """
    call_owners, lost_from = marks.of(whole.calls), marks.of(lost)
    spoilt = unfinished | set(filter(None, lost_from))
    owners = marks.of(launches := [item.launch for item in whole.work])
    ends = {step: step.end for step in spoilt} | _ends(whole.work, owners)
    if not all(launches):
        launching = compress(call_owners, ("Launch" in call.name for call in whole.calls))
        periods = _periods({step: step.end for step in launching if step} | ends, whole, owners)
        owners = _owners_by_time(whole.work, owners, periods)
        ends |= _ends(whole.work, owners)
    periods = _periods(ends, whole, owners)
    doubtful = lost.count(None)
    if spoilt >= ends.keys():  # no step is whole, so all are kept, in doubt
        spoilt, doubtful = set(), doubtful + sum(map(bool, lost_from)) + len(unfinished)
    kept = {id(step): period for step, period in periods.items() if step not in spoilt}
    work = list(compress(whole.work, map(kept.__contains__, map(id, owners))))
    if not any(map(_takes_time, work)):
        return None
    calls = list(compress(whole.calls, map(kept.__contains__, map(id, call_owners))))
    # The ranks of one job take each step together, so their steps do not add up.
    steps, total = (
        max(Counter(step.thread[0] for step in each).values()) for each in (periods.keys() - spoilt, periods)
    )
    return Window(work, calls, list(kept.values()), doubtful), steps, total - steps


def _ends(work: Sequence[Activity], owners: Sequence[Span | None]) -> dict[Span, float]:
    """When the work of each step ends."""
    ends: dict[Span, float] = {}
    for step, items in groupby(zip(owners, work, strict=True), itemgetter(0)):
        if step:
            ends[step] = max(ends.get(step, -math.inf), *[item.end for _, item in items])
    return ends


def _owners_by_time(
    work: Sequence[Activity], owners: Sequence[Span | None], periods: dict[Span, Interval]
) -> list[Span | None]:
    """Give work without a launch to the step in which it runs, among those of its GPU's process."""
    processes = {item.device: item.launch.thread[0] for item in work if item.launch}
    steps = {
        device: Labels(
            [
                (*period, step)
                for step, period in periods.items()
                if step.thread[0] == processes.get(device, step.thread[0])
            ]
        )
        for device in {item.device for item in work}
    }
    return [
        owner if item.launch else steps[item.device].at(item.start)
        for item, owner in zip(work, owners, strict=True)
    ]


def _periods(ends: dict[Span, float], whole: Window, owners: Sequence[Span | None]) -> dict[Span, Interval]:
    """Each step's share of the wall time: from the end of the step before to the end of its own work.

    The first step has no step before it. It gets the usual gap, as far as the trace reaches back, and starts
    no sooner than earlier work ends. What is missing of the gap goes to the last step, since a loop may as
    well pause after each step as before it.
    """
    processes: dict[Hashable, list[Span]] = defaultdict(list)
    for step in sorted(ends, key=attrgetter("start")):
        processes[step.thread[0]].append(step)
    periods: dict[Span, Interval] = {}
    first, last = whole.periods[0]
    if own := next(compress(whole.work, owners), None):
        earlier = takewhile(lambda item: item is not own, whole.work)
        first = max([first, *(min(item.end, own.start) for item in earlier if not item.unnumbered)])
    for steps in processes.values():
        edges = [max(steps[0].start, first)]
        for step in steps:
            edges.append(max(edges[-1], step.end, ends[step]))
        gap = max(
            median([step.start - edge for step, edge in zip(steps[1:], edges[1:], strict=False)] or [0]), 0
        )
        before = min(gap, edges[0] - first)
        edges[0], edges[-1] = edges[0] - before, edges[-1] + gap - before
        periods.update(zip(steps, pairwise(min(edge, last) for edge in edges), strict=True))
    return periods
