"""Decides whether a comparison passes a gate in CI or in a test."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gpulore.bench.analysis.statistics import SpeedVerdict
from gpulore.bench.compare.options import Options
from gpulore.bench.compare.record import ComparisonRecord
from gpulore.support.errors import GpuloreError
from gpulore.support.units import percent

REQUIRABLE = tuple(verdict.value for verdict in SpeedVerdict if verdict is not SpeedVerdict.INVALID)


class Gate(NamedTuple):
    passed: bool
    message: str


def apply_gate(record: ComparisonRecord, verdicts: Sequence[str], max_slowdown: float | None) -> Gate | None:
    """Hold the record to one of ``verdicts`` and to ``max_slowdown``. None if neither is asked for."""
    if unknown := [verdict for verdict in verdicts if verdict not in REQUIRABLE]:
        hint = f"Choose from {', '.join(REQUIRABLE)}, or pass max_slowdown= by name."
        raise GpuloreError(f"the verdict {unknown[0]!r} cannot be required", hint=hint)
    Options(max_slowdown=max_slowdown)  # checks the figure
    if verdicts and record.verdict not in verdicts:
        return Gate(False, f"The gate fails: the verdict is {record.verdict}, not {' or '.join(verdicts)}.")
    if max_slowdown is not None:
        return _within(record, max_slowdown)
    return Gate(True, f"The gate passes: the verdict is {record.verdict}.") if verdicts else None


def _within(record: ComparisonRecord, max_slowdown: float) -> Gate:
    """Fail only what is shown to be too slow, so that noise cannot fail unchanged code."""
    limit = percent(max_slowdown)
    if record.verdict is SpeedVerdict.INVALID:
        return Gate(False, "The gate fails: the verdict is invalid.")
    if record.interval is None:
        return Gate(
            True,
            "The gate passes, but with so few pairs this run could have missed a slowdown of any size. "
            "Raise `--budget`.",
        )
    least, most = 1 / record.interval.high - 1, 1 / record.interval.low - 1
    if least > max_slowdown:
        slower = " to ".join(dict.fromkeys(map(percent, (least, most))))
        return Gate(False, f"The gate fails: the candidate is slower by {slower}, and {limit} is allowed.")
    missed = f"a slowdown of up to {percent(most)}" if most > 0 else "no slowdown"
    return Gate(
        True, f"The gate passes: no slowdown above {limit} is shown. This run could have missed {missed}."
    )
