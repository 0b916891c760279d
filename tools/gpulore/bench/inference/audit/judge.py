"""Audits a set of results: assesses the practices, compares the results and gathers the findings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import Struct

from gpulore.bench.inference.audit import comparison, practices
from gpulore.bench.inference.audit.faults import faults
from gpulore.bench.inference.audit.practices import BROKEN, NOT_RECORDED, Assessment
from gpulore.bench.inference.audit.result import Result
from gpulore.bench.inference.audit.rules import PRACTICES
from gpulore.support.findings import Finding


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


def audit(results: Sequence[Result], vary: Sequence[str] = (), ignore: Collection[str] = ()) -> Audit:
    vary = comparison.resolve_names(results, vary)
    sitting = practices.assess_sitting(results, vary)
    indices, own = {sitting: list(range(len(results)))}, faults(results)
    shared = list(comparison.compare(results, vary))
    if len(results) > 1 and sitting.verdict in (BROKEN, NOT_RECORDED):
        shared.append(_finding(sitting, results[-1]))
    for index, result in enumerate(results):
        for assessment in practices.assess(result):
            indices.setdefault(assessment, []).append(index)
            if assessment.verdict in (BROKEN, NOT_RECORDED):
                (own[index] if assessment.verdict is BROKEN else shared).append(_finding(assessment, result))
    # What a file does not record has one cause for all of its results, so it is said once.
    once = {finding._replace(line=0): finding for finding in sorted(shared, reverse=True)}
    return Audit(
        results,
        vary,
        [name for name in comparison.differences(results) if name not in (*vary, comparison.SEED)],
        {each: indices[each] for each in sorted(indices, key=lambda each: PRACTICES.index(each.rule))},
        [[finding.rule for finding in found if finding.rule not in ignore] for found in own],
        sorted(each for each in (*once.values(), *_told_apart(results, own)) if each.rule not in ignore),
    )


def _finding(assessment: Assessment, result: Result) -> Finding:
    rule, verdict, evidence, fix = assessment
    message = f"{rule.summary.rstrip('.')}: {verdict.replace('_', ' ')} ({evidence})"
    return result.finding(rule, "error" if verdict is BROKEN else "warning", message, fix)


def _told_apart(results: Sequence[Result], own: Sequence[Sequence[Finding]]) -> Iterator[Finding]:
    """Each result's findings. Where results share a line, the message says which one is meant."""
    places = Counter((result.path, result.line) for result in results)
    for number, found in enumerate(own, 1):
        for finding in found:
            is_shared = places[finding.path, finding.line] > 1
            yield finding._replace(message=f"result {number}: {finding.message}") if is_shared else finding
