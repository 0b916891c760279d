"""Groups results by workload, and finds the dimensions that differ in a group or are not recorded."""

from __future__ import annotations

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from gpulore.bench.inference.audit import rules
from gpulore.bench.inference.audit.practices import build_changes
from gpulore.bench.inference.audit.result import LOAD, Result, listed
from gpulore.support.errors import GpuloreError
from gpulore.support.findings import Finding, Severity
from gpulore.support.spelling import did_you_mean

ESSENTIAL = ("pipeline", "model", "dtype", "device", "prompt_tokens", "output_tokens")
"""Every compared result must record these."""
DIMENSIONS = (*ESSENTIAL, "provider", "attention", "modality", "cache", "batch_size", "padding", "kv_sharing")
WORKLOAD = (
    "model",
    "modality",
    "dataset_name",
    "prompt_tokens",
    "output_tokens",
    "n_depth",
    "batch_size",
    *LOAD,
)
"""What was asked of the system. Results are compared only if they agree in these, or one is under test."""
_ONLY_OF_A_GPU = ("power_limit_w",)
_PARAMETERS = re.compile(r"\d[\d,]{0,20}(?= parameters)")
SEED = "seed"
"""It may differ freely: a new seed for each run is what keeps a prefix cache cold."""

# A server's lengths are means over requests, so they may differ by 1% between runs of one workload.
_MEANS, _TOLERANCE = ("prompt_tokens", "output_tokens"), 0.01


def resolve_names(results: Sequence[Result], vary: Sequence[str]) -> list[str]:
    """The dimensions that ``--vary`` means. An alias stands for its dimension, unless it differs itself."""
    aliases = {alias: name for result in results for alias, name in result.aliases.items()}
    known, differing = [*_names(results), "build"], differences(_by_phase(results))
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


def _by_phase(results: Sequence[Result]) -> list[list[Result]]:
    phases = dict.fromkeys(result.phase for result in results)
    return [[result for result in results if result.phase == phase] for phase in phases]


def workloads(results: Sequence[Result], vary: Sequence[str]) -> list[list[Result]]:
    """The results of each phase and workload. Only within these does a ratio mean something."""
    found: list[list[Result]] = []
    for phase in _by_phase(results):
        names = [name for name in WORKLOAD if name not in vary and not _is_alias(phase, name)]
        groups: dict[object, list[Result]] = defaultdict(list)
        for result, *key in zip(phase, *(_values(phase, name) for name in names), strict=True):
            groups[tuple(key)].append(result)
        found += groups.values()
    return found


def comparisons(results: Sequence[Result], vary: Sequence[str]) -> list[list[Result]]:
    """The groups that the user means to compare: each workload that holds a comparison of its own.

    The other results of a phase form one more, so that what keeps them apart is reported.
    """
    found = []
    for phase in _by_phase(results):
        groups = workloads(phase, vary)
        whole = [
            each
            for each in groups
            if len(each) > 1 and (not vary or any(_varies(each, name) for name in vary))
        ]
        taken = {id(result) for group in whole for result in group}
        rest = [result for result in phase if id(result) not in taken]
        found += [*whole, [whole[0][0], *rest] if whole and len(rest) == 1 else rest]
    return [group for group in found if len(group) > 1]


def differences(groups: Sequence[Sequence[Result]]) -> dict[str, list[Result]]:
    """For each dimension that differs within a group, the first result with each of its values."""
    found: dict[str, list[Result]] = {}
    for group in groups:
        for name in _names(group):
            if not _is_alias(group, name) and len(examples := _distinct(group, name)) > 1:
                found.setdefault(name, examples)
    return found


def settings_shown(results: Sequence[Result]) -> list[str]:
    """Every dimension that tells results of one phase apart."""
    return list(differences(_by_phase(results)))


def _varies(group: Sequence[Result], name: str) -> bool:
    return bool(build_changes(group)) if name == "build" else len(_distinct(group, name)) > 1


def _is_alias(group: Sequence[Result], name: str) -> bool:
    return all(name in result.aliases for result in group)


def compare(results: Sequence[Result], vary: Sequence[str]) -> Iterator[Finding]:
    groups = comparisons(results, vary)
    differing = {name: found for name, found in differences(groups).items() if name in vary or name != SEED}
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
    yield from _unknown(groups)
    for group in groups:
        if other := next((result for result in group if result.tool != group[0].tool), None):
            message = f"{group[0].tool.name} and {other.tool.name} put different work inside their timers"
            fix = "Time every side with one tool, or say beside the table what each includes."
            yield other.finding(rules.MIXED_TOOLS, "warning", message, fix)


def _unknown(groups: Sequence[Sequence[Result]]) -> Iterator[Finding]:
    """Report once for each tool the dimensions that results lack. Only it is asked for its own settings."""
    lacking: dict[str, tuple[Result, dict[str, None]]] = {}
    for group in groups:
        recorded = {(result.tool.name, name) for result in group for name in result.dimensions}
        shared = {*ESSENTIAL, *(name for _, name in recorded if name in DIMENSIONS)}
        names = _names(group)
        for result in group:
            expected = (name for name in names if name in shared or (result.tool.name, name) in recorded)
            exempt = _ONLY_OF_A_GPU if result.on_gpu is False else ()
            if missing := [name for name in expected if name not in result.dimensions and name not in exempt]:
                lacking.setdefault(result.tool.name, (result, {}))[1].update(dict.fromkeys(missing))
    for result, absent in lacking.values():
        fix = result.tool.fixes.get(
            rules.DIMENSION_UNKNOWN, "Check them by hand, and state them beside the result."
        )
        by_some = "" if absent.keys().isdisjoint(result.dimensions) else " for every result"
        message = f"not recorded{by_some}, so they may differ unseen: {listed(list(absent))}"
        yield result.finding(rules.DIMENSION_UNKNOWN, "warning", message, fix)


def _names(results: Sequence[Result]) -> list[str]:
    return list(dict.fromkeys([*DIMENSIONS, *(name for result in results for name in result.dimensions)]))


@lru_cache(maxsize=1024)
def _comparable(value: str) -> str:
    """A value in lower case, and with a count of parameters rounded, since tables print only a few digits."""
    return _PARAMETERS.sub(lambda found: f"{float(found[0].replace(',', '')):.3g}", value.casefold())


def _values(group: Sequence[Result], name: str) -> list[str | None]:
    """Each result's value of a dimension, spelt so that those which count as the same are equal."""
    values = [_comparable(each.dimensions[name]) if name in each.dimensions else None for each in group]
    if name not in _MEANS or not all(each.serving for each in group if name in each.dimensions):
        return values
    steps: dict[str | None, str] = {}
    last = "-1"
    for value in sorted(set(filter(None, values)), key=float):
        last = steps[value] = value if float(value) - float(last) > _TOLERANCE * float(value) else last
    return list(map(steps.get, values))


def _distinct(group: Sequence[Result], name: str) -> list[Result]:
    """The first result with each value of a dimension."""
    first: dict[str, Result] = {}
    for result, value in zip(group, _values(group, name), strict=True):
        if value is not None:
            first.setdefault(value, result)
    return list(first.values())
