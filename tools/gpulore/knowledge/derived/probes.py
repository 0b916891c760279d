"""What a base's probe records say about each check. Only a record from a GPU counts as evidence.

This is the one module of ``knowledge`` that imports from ``bench``. It does so on first use, since most
bases have no probe records and `gpulore check` has to start quickly.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from gpulore.knowledge.library.model import Library
from gpulore.support.errors import GpuloreError

if TYPE_CHECKING:
    from gpulore.bench.probe.copies import Copy
    from gpulore.bench.probe.results import Result, Run
    from gpulore.support.report import Report

    Found = tuple[str, Run, Result]
    """A check's result, with its record and the record's path."""

_DECISIVE = ("reproduced", "not_reproduced")
_ORDER = (*_DECISIVE, "mixed", "inconclusive")


def check_ids() -> tuple[str, ...]:
    from gpulore.bench.probe.registry import CHECK_IDS

    return CHECK_IDS


def report(run: Run) -> Report:
    """Lay a record out as `gpulore probe --from` does."""
    from gpulore.bench.probe.report import run_report

    return run_report(run)


def runs(library: Library) -> dict[str, Run]:
    """Each valid record by path, with its verdicts worked out again from its samples."""
    return _read(library)[0]


def errors(library: Library) -> dict[str, GpuloreError]:
    """What is wrong with each invalid record, by path."""
    return _read(library)[1]


@lru_cache(maxsize=2)  # `gpulore changes` goes back and forth between two libraries
def _read(library: Library) -> tuple[dict[str, Run], dict[str, GpuloreError]]:
    valid, invalid = {}, {}
    for path, record in sorted(library.evidence, key=lambda evidence: evidence.path):
        from gpulore.bench.probe.results import read_run

        try:
            valid[path] = read_run(record, path)
        except GpuloreError as error:
            invalid[path] = error
    return valid, invalid


def results(library: Library, check: str | None) -> list[Found]:
    """A check's result in each GPU record, with the record's path; the decisive ones first."""
    found = [
        (path, run, result)
        for path, run in runs(library).items()
        for result in run.results
        if result.id == check and result.verdict != "skipped" and run.gpu
    ]
    return sorted(found, key=lambda item: item[2].verdict == "inconclusive")


def decisive_verdicts(library: Library, check: str | None) -> set[str]:
    """Which of ``reproduced`` and ``not_reproduced`` any GPU gave."""
    found = results(library, check) if check else ()
    return {str(result.verdict) for _, _, result in found}.intersection(_DECISIVE)


def varied_first(library: Library, check: str | None) -> list[Found]:
    """The ``results``, one of each card and power limit before any repeats. A page has room for few."""
    seen: Counter[object] = Counter()

    def rank(found: Found) -> tuple[bool, int]:
        _, run, result = found
        seen[kind := (run.gpu, run.environment.power_limit_w, result.verdict)] += 1
        return result.verdict == "inconclusive", seen[kind]

    return sorted(results(library, check), key=rank)


def outcomes(library: Library, check: str | None) -> dict[str, list[str]]:
    """The GPUs on which ``check`` ran, by outcome. A GPU whose records disagree is ``mixed``.

    Where some of a GPU's runs had another verdict, its name says how many had this one: "H100 (1 of 3 runs)".
    """
    verdicts: dict[str, list[str]] = {}
    for _, run, result in results(library, check):
        verdicts.setdefault(str(run.gpu), []).append(result.verdict)
    gpus: dict[str, list[str]] = {outcome: [] for outcome in _ORDER}
    for gpu, seen in sorted(verdicts.items()):
        decisive = [verdict for verdict in _DECISIVE if verdict in seen] or ["inconclusive"]
        share = f"{seen.count(decisive[0])} of {len(seen)} runs"
        if len(decisive) > 1:
            gpus["mixed"].append(f"{gpu} (reproduced in {share})")
        else:
            gpus[decisive[0]].append(gpu if len(set(seen)) == 1 else f"{gpu} ({share})")
    return {outcome: names for outcome, names in gpus.items() if names}


def phrase(outcome: str, gpus: list[str]) -> str:
    """One outcome in words, as in "not reproduced on H100, H200"."""
    return f"{outcome.replace('_', ' ')} on {', '.join(gpus)}"


def summary(library: Library, check: str | None) -> str:
    """Every outcome of ``check`` in words; empty if no GPU ran it."""
    return in_words(outcomes(library, check))


def in_words(found: Mapping[str, list[str]]) -> str:
    return "; ".join(phrase(*item) for item in found.items())


def copies(library: Library) -> list[Copy]:
    """Each check whose samples two GPU records share."""
    on_gpus = {path: run for path, run in runs(library).items() if run.gpu}
    if len(on_gpus) < 2:
        return []
    from gpulore.bench.probe.copies import find_copies

    return list(find_copies(on_gpus))


def cards_in(text: str) -> set[str]:
    from gpulore.bench.probe import cards

    return cards.cards_in(text)


def contradictions(run: Run) -> list[str]:
    """The recorded properties that the card of a GPU record cannot have, in words."""
    from gpulore.bench.probe import cards

    return list(cards.contradictions(run.environment)) if run.gpu else []
