"""Turns what the watcher saw into sizes and findings, and joins them with those from the source."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from statistics import fmean, median

import msgspec

from gpulore.bench.review.accounting import Account
from gpulore.bench.review.engine import Review
from gpulore.bench.review.rules.registry import NOT_JUDGED, RULES
from gpulore.bench.review.watching.run import Sample, Watched
from gpulore.support.findings import Finding, Severity
from gpulore.support.silences import apply_silences
from gpulore.support.units import count, duration, number

# A reading is wrong if it is off by both a tenth and more than watching can resolve.
_TOLERANCE, _RESOLUTION_US = 1.1, 50
_SLOW_FIRST, _SLOW_FIRST_US = 3, 1000
_FIXES = {
    "stop-without-wait": "Wait for the GPU before the clock stops.",
    "start-without-wait": "Wait for the GPU before the clock starts.",
    "no-warm-up": "Run the same work a few times before the clock starts, or drop the first reading.",
}


class TimedRegion(msgspec.Struct, frozen=True):
    """The medians of one region's samples."""

    start_line: int
    line: int
    called_from: int | None
    samples: int
    read_us: float
    took_us: float

    def __str__(self) -> str:
        caller = f" (from line {self.called_from})" if self.called_from else ""
        of = f" (medians of {self.samples:,})" if self.samples > 1 else ""
        sizes = f"read {duration(self.read_us)}; the work took {duration(self.took_us)}"
        return f"line {self.line}{caller} {sizes}{of}"


def _grouped(watched: Watched) -> Iterator[tuple[TimedRegion, list[Sample]]]:
    groups = defaultdict(list)
    for sample in watched.samples:
        if sample.took_us is not None:
            groups[sample.start, sample.stop].append(sample)
    for (start, stop), samples in groups.items():
        caller = stop[1] if len(stop) > 1 and stop[1] != stop[0] else None
        read, took = median(each.read_us for each in samples), median(_took(samples))
        yield TimedRegion(start[0], stop[0], caller, len(samples), read, took), samples


def _took(samples: Sequence[Sample]) -> list[float]:
    """An idle GPU has nothing to add to the host's reading."""
    return [
        each.took_us or 0 if each.busy_at_start or each.busy_at_stop else each.read_us for each in samples
    ]


def regions(watched: Watched) -> list[TimedRegion]:
    return [region for region, _ in _grouped(watched)]


def _exceeds(larger: float, smaller: float) -> bool:
    return larger > max(smaller * _TOLERANCE, smaller + _RESOLUTION_US)


def _faults(
    region: TimedRegion, samples: list[Sample], averaged: bool
) -> Iterator[tuple[int, str, Severity, str]]:
    took, read = _took(samples), fmean(each.read_us for each in samples)
    if any(each.busy_at_stop for each in samples) and _exceeds(region.took_us, region.read_us):
        later = f", and the GPU finished {duration(region.took_us - region.read_us)} after the clock stopped"
        yield (
            region.line,
            "stop-without-wait",
            "error",
            f"{region}{'' if samples[-1].busy_at_start else later}",
        )
    elif any(each.busy_at_start and not each.busy_at_stop for each in samples) and _exceeds(
        read, fmean(took)
    ):
        sizes = f"read {duration(read)}, of which {duration(read - fmean(took))} was earlier work"
        of = f" (means of {len(samples):,})" if len(samples) > 1 else ""
        yield region.start_line, "start-without-wait", "warning", f"line {region.line} {sizes}{of}"
    if len(took) > 2 and took[0] > max(max(took[1:]) * _SLOW_FIRST, median(took[1:]) + _SLOW_FIRST_US):
        steady = median(took[1:])
        times = number(took[0] / max(steady, 1))
        message = f"the first pass took {duration(took[0])}, {times}× the later {duration(steady)}"
        yield region.start_line, "no-warm-up", "warning" if averaged else "note", message


def settle(review: Review, watched: Watched, rules: Collection[str]) -> Review:
    """The review with what was measured in place of what was inferred, wherever the run showed it."""
    found = {(each.line, each.rule): each for each in review.findings}
    measured: dict[tuple[int, str], Finding] = {}
    seen: dict[int, Account] = {}
    for region, samples in _grouped(watched):
        known = review.regions.get(region.line)
        is_faulty = known and known.verdict == "finding"
        seen[region.line] = (
            known if known and is_faulty else Account("sound", "the run showed no fault", True)
        )
        faults = (
            _faults(region, samples, region.line in review.averaged)
            if region.line not in review.exempt
            else ()
        )
        for line, rule, severity, message in faults:
            blank = RULES[rule].finding("", _FIXES[rule], review.path.as_posix(), line)
            if severity != "note":
                seen[region.line] = Account("finding", rule, True)
            if rule in rules:
                finding = found.get((line, rule), blank)._replace(severity=severity, message=message)
                measured.setdefault((line, rule), finding)
    kept, used = apply_silences(review.silences, measured.values(), frozenset())
    needed = {(silence.line, "unused-silence") for silence, _ in used} | {
        (line, NOT_JUDGED.name) for line in seen
    }
    rest = [each for key, each in found.items() if key not in measured and key not in needed]
    return replace(review, findings=rest + kept, readings=review.readings | seen)


def disturbance(watched: Watched) -> str:
    """How watching changed the run."""
    if not regions(watched):
        return (
            "The run showed no timed region after a use of CUDA through torch or CuPy, so nothing was sized."
        )
    return (
        f"Watching queued an event at {count(watched.reads, 'clock reading')} and never waited. That took "
        f"{duration(watched.cost_us)} in all, which was left out of the script's own readings."
    )
