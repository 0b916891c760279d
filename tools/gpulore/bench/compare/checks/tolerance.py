"""The one rule for an error: it may be a few times the baseline's own."""

from gpulore.bench.measure.distance import WORST, Error

RATIO = 5
"""On an H100, honest candidates lay at up to 2.2 times the baseline's own error, and false ones at 12
or more.
"""


def one_rounding(step: float) -> Error:
    """The least that the baseline's own error is taken to be."""
    return Error(step / 2, WORST * step / 2)


def allowed_error(own: Error) -> Error:
    """A few times the baseline's own."""
    return Error(RATIO * own.typical, RATIO * own.worst)


def fixed_error(tolerance: float) -> Error:
    """What ``--tolerance`` puts in the rule's place."""
    return Error(tolerance, WORST * tolerance)
