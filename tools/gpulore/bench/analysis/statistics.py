"""Statistics for paired timings: the speed-up, its interval, and whether times are steady.

Both kinds of interval stay valid however often they are looked at while pairs come in. That of the mean
counts every call by its time. That of the median, from a sign test, assumes nothing of how the times are
spread.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean, median
from typing import NamedTuple

ALPHA = 0.05
MARGIN = 0.005
FEWEST = 6
"""The fewest values that give a mean an interval. Fewer all fall on one side of it too often by chance."""
_TICK = 1e-9  # a time below the clock's resolution reads 0
_MIXTURE = 0.25  # the precision of the prior on the effect, in deviations: it suits a few dozen values


class SpeedVerdict(StrEnum):
    """How a candidate's time stands to the baseline's."""

    FASTER = "faster"
    SLOWER = "slower"
    EQUIVALENT = "equivalent"
    INCONCLUSIVE = "inconclusive"
    INVALID = "invalid"
    """A guard refused the candidate. Times alone never give this verdict."""


class Interval(NamedTuple):
    """A confidence interval. Both ends belong to it."""

    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low

    def overlaps(self, other: Interval) -> bool:
        return self.low <= other.high and other.low <= self.high


def log_evidence(wins: int, pairs: int) -> float:
    """The log of the e-value 2ⁿ·B(w+1, n−w+1) against a fair coin.

    For a fair coin it is a martingale that starts at 1, so the chance that it ever reaches 1/α is at
    most α, however often it is looked at.
    """
    beta = math.lgamma(wins + 1) + math.lgamma(pairs - wins + 1) - math.lgamma(pairs + 2)
    return pairs * math.log(2) + beta


def median_interval(values: Sequence[float], alpha: float = ALPHA) -> Interval | None:
    """The medians that the sign test does not reject, or None while it rejects none.

    The ends are observed values and belong to the interval, so a tie never counts as a win.
    """
    n, bar = len(values), -math.log(alpha)
    rejected = bisect_left(range(n // 2), True, key=lambda wins: log_evidence(wins, n) < bar)
    if not rejected:
        return None
    ordered = sorted(values)
    return Interval(ordered[rejected - 1], ordered[n - rejected])


@dataclass(frozen=True)
class Estimate:
    """Baseline time over candidate time. Above 1, the candidate is faster."""

    speedup: float
    interval: Interval | None
    pairs: int

    def widened(self, fraction: float) -> Estimate:
        """The estimate with each end of its interval moved outwards, for an error that all pairs share."""
        if self.interval is None:
            return self
        low, high = self.interval
        return Estimate(self.speedup, Interval(low / (1 + fraction), high * (1 + fraction)), self.pairs)

    def outcome(self, margin: float = MARGIN) -> SpeedVerdict:
        if self.interval is None:
            return SpeedVerdict.INCONCLUSIVE
        low, high = self.interval
        if low >= 1 / (1 + margin) and high <= 1 + margin:
            return SpeedVerdict.EQUIVALENT
        if low > 1:
            return SpeedVerdict.FASTER
        return SpeedVerdict.SLOWER if high < 1 else SpeedVerdict.INCONCLUSIVE

    def is_settled(self, margin: float = MARGIN) -> bool:
        """Whether more pairs could no longer change the outcome.

        Excluding 1 is not enough: an interval that reaches into the margin may yet end inside it. One that
        has shrunk onto the margin's edge would never leave it, and counts as settled.
        """
        if self.interval is None:
            return False
        low, high = self.interval
        beyond = low > 1 + margin or high < 1 / (1 + margin)
        return beyond or high / low < 1 + margin / 4 or self.outcome(margin) is SpeedVerdict.EQUIVALENT


def estimate_speedup(baseline: Sequence[float], candidate: Sequence[float], alpha: float = ALPHA) -> Estimate:
    """The median over pairs of their ratios. Its interval holds whenever sampling stops."""
    ratios = [max(old, _TICK) / max(new, _TICK) for old, new in zip(baseline, candidate, strict=True)]
    middle = math.exp(median(map(math.log, ratios)))  # so that swapping the sides gives the reciprocal
    interval = median_interval(ratios, alpha)
    if interval is not None:
        middle = min(max(middle, interval.low), interval.high)  # exp(log(x)) may miss x by a rounding
    return Estimate(middle, interval, len(ratios))


def mean_radius(count: int, alpha: float = ALPHA) -> float | None:
    """The half-width of a mean's interval, in standard deviations of the values. None if there are too few.

    It is Lai's confidence sequence for a normal mean of unknown variance: a t-test that may be peeked at.
    """
    if count < FEWEST:
        return None
    weight = count + _MIXTURE
    bar = math.exp((math.log(weight / _MIXTURE) - 2 * math.log(alpha)) / count)
    room = weight - bar * _MIXTURE
    return math.sqrt((bar - 1) * weight / room) if room > weight / 4 else None


def mean_interval(values: Sequence[float], alpha: float = ALPHA) -> Interval | None:
    if (radius := mean_radius(len(values), alpha)) is None:
        return None
    mean = fmean(values)
    half = radius * math.sqrt(fmean((value - mean) ** 2 for value in values))
    return Interval(mean - half, mean + half)


def estimate_mean_speedup(
    baseline: Sequence[float], candidate: Sequence[float], alpha: float = ALPHA
) -> Estimate:
    """The ratio of the mean times, so a rare slow call counts by its time.

    Pairing cancels what both share.
    """
    old, new = (max(fmean(times), _TICK) for times in (baseline, candidate))
    logs = mean_interval([a / old - b / new for a, b in zip(baseline, candidate, strict=True)], alpha)
    speedup = old / new
    return Estimate(
        speedup, logs and Interval(*(speedup * math.exp(min(end, 50)) for end in logs)), len(baseline)
    )


def spread(values: Sequence[float]) -> float:
    """A standard deviation that outliers do not move, as a fraction of the median."""
    middle = median(values)
    return 1.4826 * median(abs(value - middle) for value in values) / middle if middle else 0.0


def drift(values: Sequence[float]) -> float:
    """How far the median of the last third lies from that of the first, as a signed fraction."""
    third = max(len(values) // 3, 1)
    first = median(values[:third])
    return median(values[-third:]) / first - 1 if first else 0.0


def is_steady(values: Sequence[float], tolerance: float = 0.01, window: int = 5) -> bool:
    """Whether the last two windows agree, to within ``tolerance`` or the noise of the later one."""
    if len(values) < 2 * window:
        return False
    before, after = values[-2 * window : -window], values[-window:]
    return abs(median(before) - median(after)) <= max(tolerance, spread(after)) * median(after)
