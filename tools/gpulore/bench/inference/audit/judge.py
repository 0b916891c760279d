"""Audits a set of results: assesses the practices, compares the results and gathers the findings."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import StrEnum

from msgspec import Struct

from gpulore.bench.inference.audit import comparison, practices
from gpulore.bench.inference.audit.faults import faults
from gpulore.bench.inference.audit.practices import BROKEN, NOT_RECORDED, Assessment
from gpulore.bench.inference.audit.result import Result, listed
from gpulore.bench.inference.audit.rules import DIMENSION_DIFFERS, ONE_SITTING, PRACTICES
from gpulore.support.findings import Finding


class Verdict(StrEnum):
    SOUND = "sound"
    UNPROVEN = "unproven"
    UNSOUND = "unsound"


class Audit(Struct, frozen=True):
    results: Sequence[Result]
    vary: Sequence[str]
    differences: Sequence[str]
    """The dimensions that differ although they are not under test."""
    assessments: Mapping[Assessment, Sequence[int]]
    """Each distinct assessment of a practice, with the indices of the results to which it applies."""
    flags: Sequence[Sequence[str]]
    """For each result, the rules that it breaks by itself."""
    findings: Sequence[Finding]

    @property
    def verdict(self) -> Verdict:
        if any(finding.severity == "error" for finding in self.findings):
            return Verdict.UNSOUND
        return Verdict.UNPROVEN if self.findings else Verdict.SOUND


def audit(results: Sequence[Result], vary: Sequence[str] = (), ignore: Collection[str] = ()) -> Audit:
    vary = comparison.resolve_names(results, vary)
    sitting = practices.assess_sitting(results, vary)
    indices, own = {sitting: list(range(len(results)))}, faults(results)
    shared = list(dict.fromkeys(comparison.compare(results, vary)))
    if len(results) > 1 and sitting.verdict in (BROKEN, NOT_RECORDED):
        shared.append(_finding(sitting, results[-1]))
    if ONE_SITTING.name not in ignore:  # which already says that the devices differ
        shared = [each for each in shared if not _is_about_devices(each)]
    unrecorded: list[list[Finding]] = [[] for _ in results]
    for index, result in enumerate(results):
        for assessment in practices.assess(result):
            indices.setdefault(assessment, []).append(index)
            if assessment.verdict in (BROKEN, NOT_RECORDED):
                (own if assessment.verdict is BROKEN else unrecorded)[index].append(
                    _finding(assessment, result)
                )
    said = [*shared, *_each_once(results, [[*a, *b] for a, b in zip(own, unrecorded, strict=True)])]
    differing = comparison.differences(comparison.comparisons(results, vary))
    return Audit(
        results,
        vary,
        [name for name in differing if name not in (*vary, comparison.SEED)],
        {each: indices[each] for each in sorted(indices, key=lambda each: PRACTICES.index(each.rule))},
        [[finding.rule for finding in found if finding.rule not in ignore] for found in own],
        sorted(each for each in said if each.rule not in ignore),
    )


def _is_about_devices(finding: Finding) -> bool:
    return finding.rule == DIMENSION_DIFFERS.name and finding.message.startswith("device differs")


def _finding(assessment: Assessment, result: Result) -> Finding:
    rule, verdict, evidence, fix = assessment
    message = f"{rule.summary.rstrip('.')}: {verdict.replace('_', ' ')} ({evidence})"
    return result.finding(rule, "error" if verdict is BROKEN else "warning", message, fix)


def _each_once(results: Sequence[Result], own: Sequence[Sequence[Finding]]) -> Iterator[Finding]:
    """Each result's errors, and each warning once. The message names the results, unless its place does."""
    places = Counter((result.path, result.line) for result in results)
    alike: dict[object, list[tuple[int, Finding]]] = defaultdict(list)
    for number, found in enumerate(own, 1):
        for finding in found:
            key = finding.rule, finding.message, finding.fix, number if finding.severity == "error" else None
            alike[key].append((number, finding))
    for same in alike.values():
        first, numbers = same[0][1], listed([str(number) for number, _ in same])
        if len(same) > 1 or places[first.path, first.line] > 1:
            first = first._replace(message=f"result{'s' * (len(same) > 1)} {numbers}: {first.message}")
        yield first
