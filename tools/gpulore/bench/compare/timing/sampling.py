"""Timing in pairs until the answer is known or the time is spent."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random

from gpulore.bench.analysis.statistics import Estimate, estimate_speedup, fewest_pairs
from gpulore.bench.compare.options import Options, Regime
from gpulore.bench.compare.pilot import Sketch, calls_per_block
from gpulore.bench.compare.record import Samples, TimedClock
from gpulore.bench.compare.timing.stopping import StoppingRule
from gpulore.bench.measure.meter import Meter
from gpulore.bench.measure.pairing import Pairs, time_pairs
from gpulore.bench.measure.timers import Timer, busy_us, repeated
from gpulore.bench.measure.tracing import Call

MOST_PAIRS = 5000
_FIRST_BATCH_S = 0.015
_LONGEST_BATCH_S = 0.5
_PRIME_BELOW_US = 1000

# A power controller needs some 100 ms to follow a change of load, so shorter blocks would hide its effect.
_SHORTEST_BLOCK_S, _LONGEST_BLOCK_S = 0.3, 2.0


@dataclass(frozen=True)
class Sampler:
    """Takes the samples of one pass, by one clock in one regime."""

    meter: Meter
    calls: Sequence[Call]
    sketches: Sequence[Sketch]
    options: Options
    coin: Random
    step: Callable[[str], object]
    allowance: float = 0.0
    """The fraction by which placement in memory may favour a side."""
    is_brief: bool = False

    def burst(self, clock: TimedClock, seconds: float) -> Samples:
        """Alternate the sides call by call, so that they share one power state."""
        cold = self.options.cache == "cold"
        before = self.meter.flush() if cold else None
        block = 1 if cold or clock == "device" else calls_per_block(self.sketches)
        pair_us = block * sum(sketch.wall_us for sketch in self.sketches)
        timer: Timer = partial(self._device if clock == "device" else self.meter.wall, before=before)
        if not cold and block == 1 and pair_us < _PRIME_BELOW_US:
            timer, pair_us = _primed(timer), 2 * pair_us
        return self._sample("burst", clock, timer, (block, block), pair_us / 1e6, seconds)

    def sustained(self, seconds: float) -> Samples:
        """Run each side in blocks long enough to set its own power state, and time each second half."""
        half_us = self._block_s() / 2 * 1e6
        old, new = (math.ceil(half_us / max(sketch.wall_us, 0.01)) for sketch in self.sketches)
        timer = _primed(self.meter.wall)
        return self._sample("sustained", "wall", timer, (old, new), self._block_pair_s(), seconds)

    def sustained_needs_s(self) -> float:
        """The least time in which sustained blocks can give an interval."""
        return fewest_pairs(self.options.alpha) * self._block_pair_s()

    def _block_s(self) -> float:
        return min(max(self.options.budget / 40, _SHORTEST_BLOCK_S), _LONGEST_BLOCK_S)

    def _block_pair_s(self) -> float:
        return sum(max(self._block_s(), 2 * sketch.wall_us / 1e6) for sketch in self.sketches)

    def _device(self, calls: Sequence[Call], before: Call | None) -> list[float]:
        return [busy_us(activities) for activities in self.meter.trace(calls, before)]

    def _sample(
        self,
        regime: Regime,
        clock: TimedClock,
        timer: Timer,
        blocks: tuple[int, int],
        pair_s: float,
        seconds: float,
    ) -> Samples:
        doing = f"timing by the {clock} clock" if regime == "burst" else "timing sustained blocks"
        old, new = (repeated(call, block) for call, block in zip(self.calls, blocks, strict=True))

        def take(count: int, done: int) -> Pairs:
            self.step(f"{doing}, pair {done + 1}")
            a, b, a_first = time_pairs(timer, old, new, count, self.coin)
            return Pairs([time / blocks[0] for time in a], [time / blocks[1] for time in b], a_first)

        start, rule = self.meter.now(), StoppingRule(self.options, self.allowance, self.is_brief)
        baseline, candidate, order = sample_pairs(take, rule, self.meter.now, pair_s, seconds)
        return Samples(
            regime=regime,
            clock=clock,
            cache=self.options.cache,
            calls_per_sample=blocks,
            seconds=round(self.meter.now() - start, 4),
            baseline_us=tuple(baseline),
            candidate_us=tuple(candidate),
            baseline_first=tuple(1 if first else 0 for first in order),
            allowance=self.allowance,
        )


def sample_pairs(
    take: Callable[[int, int], Pairs],
    rule: StoppingRule,
    now: Callable[[], float],
    pair_s: float,
    seconds: float,
    *,
    least: Callable[[Estimate], int] = lambda _: 1,
    higher_is_better: bool = False,
) -> Pairs:
    """Take batches of pairs, each as large as all before it, until the answer is known or time is up.

    ``take`` gets the size of a batch and the number of pairs before it. ``pair_s`` is a first guess.
    ``least`` says how many pairs an estimate calls for, even past the time.
    """
    pairs, alpha = Pairs([], [], []), rule.options.alpha
    start, limit_s, owed = now(), seconds, 1
    wanted = max(fewest_pairs(alpha), int(_FIRST_BATCH_S / max(pair_s, 2e-4)))
    while True:
        done, left = len(pairs.a), limit_s - (now() - start)
        fit = int(min(left, max(_LONGEST_BATCH_S, pair_s)) / pair_s)
        batch = min(wanted, fit, MOST_PAIRS - done)
        if batch < 1 and done >= owed:
            return pairs
        a, b, a_first = take(max(batch, 1), done)
        pairs.extend(Pairs(list(map(_rounded, a)), list(map(_rounded, b)), a_first))
        terms = (pairs.b, pairs.a) if higher_is_better else (pairs.a, pairs.b)
        estimate = estimate_speedup(*terms, alpha)
        limit_s, owed = min(seconds, rule.seconds_worth(estimate)), least(estimate)
        wanted = len(pairs.a)
        pair_s = max((now() - start) / wanted, 1e-6)


def _primed(timer: Timer) -> Timer:
    """A timer that runs each call twice and keeps the second, which finds its own cache and power state."""
    return lambda calls: timer([call for call in calls for _ in range(2)])[1::2]


def _rounded(microseconds: float) -> float:
    return float(f"{microseconds:.7g}")
