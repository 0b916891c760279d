import math
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpulore.bench.analysis.statistics import (
    Estimate,
    drift,
    estimate_speedup,
    is_steady,
    log_evidence,
    median_interval,
    spread,
)

MACHINES = {
    "drift": lambda n, dice: (1 + n / 500) * dice.gauss(1, 0.003),
    "steps": lambda n, dice: (1 + 0.2 * (n // 25 % 2)) * dice.gauss(1, 0.01),
    "heavy tails": lambda n, dice: 1 + 0.02 * dice.paretovariate(1),
    "ties": lambda n, dice: round(dice.gauss(30, 0.5)),
}


def watched(machine, seed, speedup=1.0, pairs=150):
    """The estimate after every fifth pair."""
    dice, old, new = Random(seed), [], []
    for pair in range(pairs):
        times = [machine(2 * pair, dice), machine(2 * pair + 1, dice)]
        dice.shuffle(times)
        old.append(times[0] * speedup)
        new.append(times[1])
        if pair % 5 == 4:
            yield estimate_speedup(old, new)


def test_evidence_is_the_beta_function():
    assert math.exp(log_evidence(8, 8)) == pytest.approx(256 / 9)
    assert math.exp(log_evidence(3, 10)) == pytest.approx(1024 / (11 * 120))


def test_a_fair_coin_watched_after_every_toss_is_rejected_at_most_5_percent_of_the_time():
    """Exactly, by following the chance of each count that has not been rejected yet."""
    alive = [1.0]
    for n in range(1, 601):
        alive = [(a + b) / 2 for a, b in zip([0, *alive], [*alive, 0], strict=True)]
        alive = [p if log_evidence(wins, n) < math.log(20) else 0 for wins, p in enumerate(alive)]
    assert 0.03 < 1 - sum(alive) <= 0.05


@given(st.lists(st.integers(-5, 5), max_size=60), st.integers(-12, 12))
def test_the_interval_holds_exactly_the_medians_that_are_not_rejected(values, twice):
    n, guess = len(values), twice / 2
    most = max(sum(v > guess for v in values), sum(v < guess for v in values))
    rejected = 2 * most > n and log_evidence(most, n) >= math.log(20)
    low, high = median_interval(values) or (-math.inf, math.inf)
    assert (low <= guess <= high) != rejected


@pytest.mark.parametrize("name", MACHINES)
def test_a_function_is_rarely_called_faster_or_slower_than_itself_at_any_look(name):
    wrong = sum(
        any(e.outcome(margin=0) in ("faster", "slower") for e in watched(MACHINES[name], seed))
        for seed in range(200)
    )
    assert wrong <= 10


@pytest.mark.parametrize("name", MACHINES)
def test_a_gain_of_5_percent_is_found_and_covered(name):
    stops = [next(e for e in watched(MACHINES[name], seed, 1.05) if e.is_settled()) for seed in range(60)]
    assert {e.outcome() for e in stops} == {"faster"}
    assert sum(e.interval[0] - 1e-12 <= 1.05 <= e.interval[1] + 1e-12 for e in stops) >= 57


def test_ties_never_win():
    assert estimate_speedup([5] * 50, [5] * 50) == Estimate(1, (1, 1), 50)
    assert estimate_speedup([5] * 40 + [6] * 10, [5] * 50).outcome(margin=0) == "equivalent"
    assert estimate_speedup([0] * 9, [0] * 9).outcome() == "equivalent"


@given(st.lists(st.tuples(st.floats(1, 1e6), st.floats(1, 1e6)), min_size=8, max_size=30))
def test_swapping_the_sides_gives_the_reciprocal(pairs):
    old, new = zip(*pairs, strict=True)
    there, back = estimate_speedup(old, new), estimate_speedup(new, old)
    assert there.speedup * back.speedup == pytest.approx(1)
    assert there.interval[0] * back.interval[1] == pytest.approx(1)
    assert there.interval[0] <= there.speedup <= there.interval[1]


@pytest.mark.parametrize(
    ("interval", "outcome", "settled"),
    [
        (None, "inconclusive", False),
        ((1.001, 1.004), "equivalent", True),
        ((1.001, 1.02), "faster", False),
        ((1.0046, 1.0054), "faster", True),
        ((1.01, 1.5), "faster", True),
        ((0.8, 0.9), "slower", True),
        ((1, 1.02), "inconclusive", False),
    ],
)
def test_outcomes(interval, outcome, settled):
    estimate = Estimate(1, interval, 10)
    assert (estimate.outcome(), estimate.is_settled()) == (outcome, settled)


def test_steadiness():
    settling = [100 + 200 * 0.7**n for n in range(40)]
    assert not is_steady(settling[:12])
    assert is_steady(settling)
    assert not is_steady([1.0] * 9)
    assert drift([10] * 5 + [11] * 5 + [12] * 5) == pytest.approx(0.2)
    assert spread([9, 10, 10, 11, 1e9]) == pytest.approx(0.14826)
