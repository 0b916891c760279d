"""Finds the dimensions that differ between results, and those that some results do not record."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from functools import lru_cache

from gpulore.bench.inference.audit import rules
from gpulore.bench.inference.audit.practices import build_changes
from gpulore.bench.inference.audit.result import Result, listed
from gpulore.support.errors import GpuloreError
from gpulore.support.findings import Finding, Severity
from gpulore.support.spelling import did_you_mean

ESSENTIAL = ("pipeline", "model", "dtype", "device", "prompt_tokens", "output_tokens")
"""Every compared result must record these."""
DIMENSIONS = (*ESSENTIAL, "provider", "attention", "modality", "cache", "batch_size", "padding", "kv_sharing")
_PARAMETERS = re.compile(r"\d[\d,]{0,20}(?= parameters)")
SEED = "seed"
"""It may differ freely: a new seed for each run is what keeps a prefix cache cold."""

# A server's lengths are means over requests, so they may differ by 1% between runs of one workload.
_MEANS, _TOLERANCE = ("prompt_tokens", "output_tokens"), 0.01


def resolve_names(results: Sequence[Result], vary: Sequence[str]) -> list[str]:
    """The dimensions that ``--vary`` means. An alias stands for its dimension, unless it differs itself."""
    aliases = {alias: name for result in results for alias, name in result.aliases.items()}
    known, differing = [*_names(results), "build"], differences(results)
    resolved = []
    for given in vary:
        name = aliases.get(given, given)
        if given in differing or (given in known and name not in differing):
            name = given
        if name not in known:
            hint = did_you_mean(given, known) or f"Choose from {', '.join(known)}."
            raise GpuloreError(f"--vary {given}: no result has such a dimension", hint=hint)
        resolved.append(name)
    return list(dict.fromkeys(resolved))


def _groups(results: Sequence[Result]) -> list[list[Result]]:
    """The results of each phase that has more than one, and so something to compare."""
    phases = dict.fromkeys(result.phase for result in results)
    groups = [[result for result in results if result.phase == phase] for phase in phases]
    return [group for group in groups if len(group) > 1]


def differences(results: Sequence[Result]) -> dict[str, list[Result]]:
    """For each dimension that differs within a phase, the first result with each of its values."""
    found: dict[str, list[Result]] = {}
    for group in _groups(results):
        for name in _names(group):
            is_alias = all(name in result.aliases for result in group)
            if not is_alias and len(examples := _distinct(group, name)) > 1:
                found.setdefault(name, examples)
    return found


def compare(results: Sequence[Result], vary: Sequence[str]) -> Iterator[Finding]:
    differing = {name: found for name, found in differences(results).items() if name in vary or name != SEED}
    # Without --vary, a single difference may be the one under test, so it only warns.
    severity: Severity = "error" if vary or len(differing) > 1 else "warning"
    for name, examples in differing.items():
        if name not in vary:
            values = listed([result.dimensions[name] for result in examples], " against ")
            option = f"--vary {shlex.quote(name)}"
            fix = f"Hold it fixed and measure again, or pass `{option}` if it is under test."
            yield examples[1].finding(rules.DIMENSION_DIFFERS, severity, f"{name} differs: {values}", fix)
    for name in vary:
        if not (build_changes(results) if name == "build" else name in differing):
            message = f"{name} is under test, but no two comparable results record different values of it"
            fix = "Check that the setting took effect, and that these are the right files."
            yield results[0].finding(rules.NOTHING_VARIES, "warning", message, fix)
    for group in _groups(results):
        yield from _unknown(group)
        if other := next((result for result in group if result.tool != group[0].tool), None):
            message = f"{group[0].tool.name} and {other.tool.name} put different work inside their timers"
            fix = "Time every side with one tool, or say beside the table what each includes."
            yield other.finding(rules.MIXED_TOOLS, "warning", message, fix)


def _unknown(group: Sequence[Result]) -> Iterator[Finding]:
    """Report the dimensions that a result lacks. A tool's own setting is expected only from that tool."""
    recorded = {(result.tool.name, name) for result in group for name in result.dimensions}
    shared = {*ESSENTIAL, *(name for _, name in recorded if name in DIMENSIONS)}
    names = _names(group)
    for result in group:
        expected = [name for name in names if name in shared or (result.tool.name, name) in recorded]
        if missing := [name for name in expected if name not in result.dimensions]:
            general = "Check them by hand, and state them beside the result."
            fix = result.tool.fixes.get(rules.DIMENSION_UNKNOWN, general)
            message = f"not recorded, so they may differ unseen: {', '.join(missing)}"
            yield result.finding(rules.DIMENSION_UNKNOWN, "warning", message, fix)


def _names(results: Sequence[Result]) -> list[str]:
    return list(dict.fromkeys([*DIMENSIONS, *(name for result in results for name in result.dimensions)]))


@lru_cache(maxsize=1024)
def _comparable(value: str) -> str:
    """A value in lower case, and with a count of parameters rounded, since tables print only a few digits."""
    return _PARAMETERS.sub(lambda found: f"{float(found[0].replace(',', '')):.3g}", value.casefold())


def _distinct(group: Sequence[Result], name: str) -> list[Result]:
    """The first result with each value of a dimension."""
    first: dict[str, Result] = {}
    recorded = [result for result in group if name in result.dimensions]
    for result in recorded:
        first.setdefault(_comparable(result.dimensions[name]), result)
    examples = list(first.values())
    if name not in _MEANS or not all(result.serving for result in recorded):
        return examples
    steps, last = set(), -1.0
    for result in sorted(examples, key=lambda result: float(result.dimensions[name])):
        if (mean := float(result.dimensions[name])) - last > _TOLERANCE * mean:
            steps.add(result.dimensions[name])
            last = mean
    return [result for result in examples if result.dimensions[name] in steps]
