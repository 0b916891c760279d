"""Finds the numbers of a claim that neither its passage nor its probe records hold."""

from __future__ import annotations

from collections import defaultdict

from gpulore.knowledge.derived import probes
from gpulore.knowledge.library.model import Claim, ExperimentFile, Library
from gpulore.knowledge.pins.quantities import Quantity, stated, units
from gpulore.knowledge.pins.support import lacking, sharing


def unheld(library: Library, claim: Claim, held: tuple[str, ...] = ()) -> list[str]:
    """The claim's numbers that lack evidence, as written. ``held`` are those that its passage holds."""
    left = lacking(library, claim, held)
    checks = {each.check for each in sharing(library, claim) if each.check} if left else ()
    ranges = [found for check in checks for found in _measured(library, check, claim.text)]
    for experiment in (library.experiments[check] for check in checks if check in library.experiments):
        left = [figure for figure in left if not _is_set_by(experiment, figure)]
    return [
        figure.written
        for figure in left
        if not any(kind == figure.dimension and figure.lies_in(low, high) for kind, low, high in ranges)
    ]


def _is_set_by(experiment: ExperimentFile, figure: Quantity) -> bool:
    """Whether it is what the claim expects, or a size or a count in the code. A time must be measured."""
    if figure.dimension in ("factor", "share"):
        direction, size = experiment.claim.expect or ("within", 0)
        forms = [("share", size)]
        if direction != "within":
            forms = [*_forms("ratio", size, []), ("factor", 1 / size)]
        return any(kind == figure.dimension and figure.lies_in(value, value) for kind, value in forms)
    return figure.dimension in ("", "count", "size") and any(
        map(figure.is_stated_by, stated(experiment.code))
    )


def _measured(library: Library, check: str, sentence: str) -> list[tuple[str, float, float]]:
    """For each figure of a check: its dimension, and its lowest and highest value in the records.

    Each power limit gets a range of its own. Otherwise one capped card would vouch for every value between
    its own and the usual one. A sentence that names cards is held to their records.
    """
    values: dict[tuple[str, object], list[float]] = defaultdict(list)
    for _, run, result in probes.results_on(library, check, sentence) or probes.results(library, check):
        limit = run.environment.power_limit_w
        shown = stated(result.summary)
        for each in shown:
            values[each.dimension, each.written].append(each.value)
        for name, number in result.figures.items():
            if number is not None and not isinstance(number, bool):
                for form, (dimension, value) in enumerate(_forms(name, abs(number), shown)):
                    values[dimension, (name, form, limit, result.code_sha256)].append(value)
    return [(dimension, min(seen), max(seen)) for (dimension, _), seen in values.items()]


def _forms(name: str, number: float, shown: list[Quantity]) -> list[tuple[str, float]]:
    """The ways to state a figure: 1.4× is also 40% more, and its inverse 29% less.

    A name ends in its unit, as ``rested_us`` does. Otherwise the summary shows whether it is a share.
    """
    if unit := units().get(name.rpartition("_")[2]):
        return [(unit[0], number * unit[1])]
    kinds = {each.dimension for each in shown if each.lies_in(number, number)}
    if "factor" in kinds or name.endswith(("ratio", "speedup")):
        return [("factor", number), ("share", abs(number - 1)), ("share", abs(1 - 1 / (number or 1)))]
    if "share" in kinds or number != int(number):
        return [("share", number), ("factor", 1 + number)]
    return [("", number)]
