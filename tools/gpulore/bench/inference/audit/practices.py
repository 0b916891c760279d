"""Assesses the method's six practices. A practice counts as kept only if the file shows that it was."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from enum import StrEnum
from itertools import accumulate
from statistics import median
from typing import NamedTuple

from gpulore.bench.inference.audit import rules
from gpulore.bench.inference.audit.result import Phase, Result, listed
from gpulore.support.rules import Rule
from gpulore.support.units import count

FEWEST_WARMUPS = 2
FEWEST_TOKENS = 50
_COLD_RATIO = 1.5  # a first run this much slower than every later one shows too little warm-up
_LONGEST_BREAK_S = 3600
_WIDEST_ZONE_S = 14 * 3600  # how far a time without a zone may be from UTC


class PracticeVerdict(StrEnum):
    KEPT = "kept"
    BROKEN = "broken"
    NOT_RECORDED = "not_recorded"


KEPT, BROKEN, NOT_RECORDED = PracticeVerdict.KEPT, PracticeVerdict.BROKEN, PracticeVerdict.NOT_RECORDED


class Assessment(NamedTuple):
    rule: Rule
    verdict: PracticeVerdict
    evidence: str
    fix: str = ""


def assess(result: Result) -> list[Assessment]:
    """Assess the practices that apply to a single result: a prefill has no output, and a CPU run no GPU."""
    length = [] if result.phase is Phase.PREFILL else [_length(result)]
    idle = [] if result.on_gpu is False else [_idle(result)]
    return [_warm_up(result), _build(result), _first_token(result), *length, *idle]


def _warm_up(result: Result) -> Assessment:
    rule, times = rules.WARM_UP, result.run_times
    if result.warmups is not None and result.warmups < FEWEST_WARMUPS:
        return Assessment(rule, BROKEN, f"{count(result.warmups, 'warm-up')} ran", rule.summary)
    if len(times) >= 3 and min(times) and times[0] > _COLD_RATIO * max(times[1:]):
        evidence = f"the first timed run took {times[0] / median(times[1:]):.1f}× as long as the later ones"
        return Assessment(rule, BROKEN, evidence, "Warm up for longer, and measure again.")
    if result.warmups is not None:
        return Assessment(rule, KEPT, f"{count(result.warmups, 'warm-up')} ran")
    fix = result.tool.fixes.get(rule, "State the number of warm-ups beside the result.")
    return Assessment(rule, NOT_RECORDED, f"{result.tool.name} wrote no count of warm-ups", fix)


def _build(result: Result) -> Assessment:
    rule = rules.RECORD_BUILD
    if result.build:
        return Assessment(rule, KEPT, ", ".join(map(" ".join, sorted(result.build.items()))))
    fix = result.tool.fixes.get(rule, "State the version or commit beside the result.")
    if result.build is None:
        return Assessment(rule, NOT_RECORDED, f"{result.tool.name} wrote no version or commit", fix)
    return Assessment(rule, BROKEN, "the build was left blank or unknown", fix)


def _first_token(result: Result) -> Assessment:
    rule, metrics = rules.FIRST_TOKEN, result.metrics
    fix = result.tool.fixes.get(rule, "Stream the responses, and time the first token apart from the rest.")
    if result.mixed_phases:
        return Assessment(rule, BROKEN, result.mixed_phases, fix)
    has_figures = [metrics.ttft_ms is not None, metrics.decode_tokens_per_s is not None]
    if all(has_figures) if result.serving else any(has_figures):
        return Assessment(rule, KEPT, "prefill and decode are timed apart")
    return Assessment(rule, NOT_RECORDED, "a phase has no usable time", fix)


def _length(result: Result) -> Assessment:
    rule, tokens = rules.OUTPUT_LENGTH, result.output_tokens
    if tokens is None:
        fix = "State the output length beside the result."
        return Assessment(rule, NOT_RECORDED, "the file gives no output length", fix)
    each = "a request on average" if result.serving else "in the shortest run"
    evidence = f"{int(tokens * 10) / 10:,g} generated {each}"
    if tokens >= FEWEST_TOKENS:
        return Assessment(rule, KEPT, evidence)
    return Assessment(rule, BROKEN, evidence, "Ask for more, and do not stop at the end-of-sequence token.")


def _idle(result: Result) -> Assessment:
    rule = rules.IDLE_GPU
    if result.neighbours is None:
        evidence = f"{result.tool.name} wrote no count of the GPU's processes"
        fix = result.tool.fixes.get(rule, "Look at `nvidia-smi` before and during the run.")
        return Assessment(rule, NOT_RECORDED, evidence, fix)
    if result.neighbours:
        evidence = f"{count(result.neighbours, 'other process', 'other processes')} held the GPU"
        fix = "Measure on a free GPU. If they are the runtime's own workers, pass `--ignore idle-gpu`."
        return Assessment(rule, BROKEN, evidence, fix)
    return Assessment(rule, KEPT, "no other compute process held the GPU")


def assess_sitting(results: Sequence[Result], vary: Collection[str]) -> Assessment:
    """Assess whether the results come from one sitting, build and device, apart from those in ``vary``."""
    rule = rules.ONE_SITTING
    if len(results) < 2:
        fix = "Name the results that it is compared with too."
        return Assessment(rule, NOT_RECORDED, "one result has nothing to be compared with", fix)
    periods = sorted(result.period for result in results if result.period)
    has_times, zones_agree = len(periods) == len(results), len({period.has_zone for period in periods}) < 2
    busy_until = accumulate((period.end for period in periods), max)  # periods may overlap
    pause = max((later.start - end for later, end in zip(periods[1:], busy_until, strict=False)), default=0)
    changes = [] if "build" in vary else build_changes(results)
    if has_times and pause > _LONGEST_BREAK_S + (0 if zones_agree else _WIDEST_ZONE_S):
        changes.append(f"{_span(pause)} passed between two results")
    devices = [result.dimensions.get("device", "").casefold() for result in results]
    if "device" not in vary and len(set(devices) - {""}) > 1:
        names = filter(None, (result.dimensions.get("device") for result in results))
        changes.append(f"the devices differ: {listed(list(dict.fromkeys(names)), ' against ')}")
    if changes:
        fix = "Measure every side again, back to back. To test builds or devices, name that in `--vary`."
        return Assessment(rule, BROKEN, "; ".join(changes), fix)
    has_build = _builds_are_comparable(results)
    recorded = {"time": has_times, "time zone": zones_agree, "build": has_build, "device": all(devices)}
    if missing := [name for name, is_recorded in recorded.items() if not is_recorded]:
        evidence = f"not every result records its {' or '.join(missing)}"
        fix = "Unless you know that they were, measure every side back to back with one build on one machine."
        return Assessment(rule, NOT_RECORDED, evidence, fix)
    whole = max(period.end for period in periods) - periods[0].start
    same = "" if "build" in vary else ", with no package in two versions"
    return Assessment(rule, KEPT, f"measured within {_span(whole)}{same}")


def build_changes(results: Sequence[Result]) -> list[str]:
    """Describe each package that appears in two versions. One that only some results load is not a change."""
    versions: dict[str, dict[str, None]] = {}
    for result in results:
        for name, version in {**(result.build or {}), "driver": result.driver}.items():
            if version:
                versions.setdefault(name, {})[version] = None
    return [f"{name} is {listed(list(seen), ' and ')}" for name, seen in versions.items() if len(seen) > 1]


def _builds_are_comparable(results: Sequence[Result]) -> bool:
    """Whether, for each pipeline, there is a package whose version all of its results record."""
    shared: dict[str | None, set[str]] = {}
    for result in results:
        names = set(result.build or ())
        shared.setdefault(result.dimensions.get("pipeline"), names).intersection_update(names)
    return all(shared.values())


def _span(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return count(round(seconds), "second")
