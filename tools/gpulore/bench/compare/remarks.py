"""Warnings and notes from the checks: how the sides differ without being wrong, and what went unchecked."""

from __future__ import annotations

from functools import partial

from gpulore.bench.compare.outputs.rounds import Round
from gpulore.bench.compare.reasons import ReasonCode
from gpulore.bench.compare.sides import Sides
from gpulore.bench.compare.trials import Trial
from gpulore.bench.measure.values import Opaque
from gpulore.support.units import count


def on_round(sides: Sides, round_: Round) -> None:
    add, expected = sides.findings.add, round_.expected
    for path, part in expected.returned.items():
        if isinstance(part, Opaque):
            add(
                ReasonCode.UNCHECKED,
                f"The baseline's {path} is of type {part.type_name}, whose content cannot be compared. "
                "Return the tensors or numbers in it.",
            )
    if sides.held.left_out:
        arrays = count(sides.held.left_out, "large array")
        message = f"There was no room to copy {arrays} that the baseline holds, so changes there went unseen."
        add(ReasonCode.UNCHECKED, message, about="memory")
    for path in expected.written:
        add(
            ReasonCode.IN_PLACE,
            f"The baseline changes {path} in place, so each timed call starts from what the last one "
            "left there.",
        )
    for path, theirs in round_.found.layouts.items():
        ours = expected.layouts.get(path)
        if (
            ours
            and ours.shape == theirs.shape
            and ours.is_dense
            and theirs.is_dense
            and ours.order != theirs.order
        ):
            add(
                ReasonCode.LAYOUT,
                f"The candidate's {path} has its axes in the order {theirs.order} in memory, and the "
                f"baseline's in {ours.order}. Code that reads it may run at another speed.",
            )
    _on_tolerance(sides, round_)


def _on_tolerance(sides: Sides, round_: Round) -> None:
    add = partial(sides.findings.add, ReasonCode.TOLERANCE)
    if why := round_.reruns.why_not_wide:
        add(
            f"The baseline could not run in float64 ({why}). The tolerance comes from its types, and from "
            "how its result moves with the rounding of its inputs."
        )
    for gap in () if round_.wrong else round_.gaps:
        if gap.basis:
            how = (
                f"differs in {gap.found.share:.2%} of its values"
                if gap.is_discrete
                else f"is off by {gap.error:.2g}"
            )
            add(f"The candidate's {gap.path} {how}. Ties or rounding explain that: {gap.basis.value}.")


def on_random_part(sides: Sides, path: str) -> None:
    sides.findings.add(
        ReasonCode.UNREPEATABLE,
        f"The baseline's {path} differs from call to call, so the candidate's values could not be checked "
        "one by one.",
    )


def on_prepared_values(sides: Sides, trial: Trial) -> None:
    sides.findings.add(
        ReasonCode.UNCHECKED,
        f"The candidate did not follow {trial.words}. It holds arrays of its own, which may be prepared from "
        "these, so check it on other values than the ones that it was built with.",
        about="prepared",
    )


def on_missing_counterpart(sides: Sides, path: str) -> None:
    sides.findings.add(
        ReasonCode.UNCHECKED,
        f"The baseline updates {path} or its gradient. The candidate keeps its own state, so that was not "
        "compared.",
        about="counterpart",
    )


def on_scratch_buffer(sides: Sides, path: str) -> None:
    sides.findings.add(
        ReasonCode.UNCHECKED,
        f"The baseline writes to {path}, which the candidate does not use. That was taken for a scratch "
        "buffer. If other code reads it, the candidate leaves out work.",
        about="scratch",
    )


def on_settings(sides: Sides) -> None:
    if differences := sides.settings.differences():
        listed = [f"`{name}` is {new} and not {old}" for name, (old, new) in differences.items()]
        message = f"Each side ran under its own settings. For the candidate, {'; '.join(listed[:4])}."
        sides.findings.add(ReasonCode.SETTINGS, message)
