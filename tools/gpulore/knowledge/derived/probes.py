"""What a base's probe records say about each check.

A built-in check counts as evidence only from a GPU. An experiment counts until its code changes.

This is the one module of ``knowledge`` that imports from ``bench``. It does so on first use, since most
bases have no probe records and `gpulore check` has to start quickly.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from gpulore.knowledge.library.model import ExperimentFile, Library
from gpulore.knowledge.pins.cache import sha256
from gpulore.support.commands import command_line
from gpulore.support.errors import GpuloreError

if TYPE_CHECKING:
    from gpulore.bench.probe.copies import Copy
    from gpulore.bench.probe.experiment import Experiment
    from gpulore.bench.probe.results import Result, Run
    from gpulore.support.report import Report

    Found = tuple[str, Run, Result]
    """A check's result, with its record and the record's path."""

_DECISIVE = ("reproduced", "not_reproduced")
_ORDER = (*_DECISIVE, "mixed", "inconclusive")


def check_ids(library: Library) -> tuple[str, ...]:
    """The built-in checks, and the base's own experiments."""
    from gpulore.bench.probe.registry import CHECK_IDS

    return tuple(dict.fromkeys([*CHECK_IDS, *library.experiments]))


def command(library: Library, check: str | None) -> str:
    """The command that measures a check, from the base's root."""
    return command_line("probe", *["."] * (check in library.experiments), check or "")


def read_experiment(file: ExperimentFile, path: str | None = None) -> Experiment:
    """Raises if it could not be run. ``path`` is how errors name it."""
    from gpulore.bench.probe import experiment

    assert file.claim.expect
    return experiment.read_experiment(path or file.path, file.code, file.claim.expect)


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
    """A check's result in each record that counts, with the record's path; the decisive ones first."""
    found = _recorded(library, check)
    if (own := library.experiments.get(check or "")) and (expect := own.claim.expect):
        code = sha256(own.code)
        found = [(path, run, r.expecting(expect)) for path, run, r in found if r.code_sha256 == code]
    return sorted(found, key=lambda item: item[2].verdict == "inconclusive")


def _recorded(library: Library, check: str | None) -> list[Found]:
    return [
        (path, run.of(result), result)
        for path, run in runs(library).items()
        for result in run.results
        if result.id == check and result.verdict != "skipped" and (run.gpu or result.is_cpu_experiment)
    ]


def results_on(library: Library, check: str | None, text: str) -> list[Found]:
    """The ``results`` from the cards that ``text`` names, or all if it names none."""
    found, cards = results(library, check), cards_in(text)
    return [each for each in found if not cards or cards & cards_in(each[1].environment.model)]


def records_of_other_code(library: Library, name: str) -> list[str]:
    """The records that measured an experiment before it was edited. None once one has measured it since."""
    hashes = {path: r.code_sha256 for path, _, r in _recorded(library, name) if r.code_sha256 and r.samples}
    return [] if sha256(library.experiments[name].code) in hashes.values() else list(hashes)


def decisive_verdicts(library: Library, check: str | None) -> set[str]:
    """Which of ``reproduced`` and ``not_reproduced`` any run gave."""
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
        verdicts.setdefault(run.place, []).append(result.verdict)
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
    """Every outcome of ``check`` in words; empty if it has no result."""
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
