"""What comparing commands and comparing workers share: the sampling, and the way to a judged record."""

from __future__ import annotations

import math
from collections.abc import Callable
from datetime import UTC, datetime
from random import Random
from time import perf_counter
from typing import Any

from msgspec.structs import replace

from gpulore.bench.analysis.statistics import Estimate, estimate_speedup, fewest_pairs
from gpulore.bench.compare.judge import judge
from gpulore.bench.compare.options import Options
from gpulore.bench.compare.reasons import Findings
from gpulore.bench.compare.record import ComparisonRecord, Measurement, Samples, TimedClock
from gpulore.bench.compare.timing.sampling import sample_pairs
from gpulore.bench.compare.timing.stopping import StoppingRule
from gpulore.bench.measure.pairing import Pairs

_LARGE, _THOROUGH = 0.05, 4


class Recording:
    def __init__(self, options: Options) -> None:
        self.options, self.findings = options.seeded(), Findings()
        self.coin = Random(self.options.seed)
        self._start = self._budget_start = perf_counter()
        self._passes: list[Samples] = []

    def start_budget(self) -> None:
        self._budget_start = perf_counter()

    def sample(
        self,
        take_pair: Callable[[], Pairs],
        clock: TimedClock,
        step: Callable[[str], object],
        *,
        blocks: tuple[int, int] = (1, 1),
        higher_is_better: bool = False,
        is_thorough: bool = False,
    ) -> None:
        """Take enough pairs for an interval whatever they cost, and more while the budget lasts.

        With ``is_thorough``, a large change that is not yet certain gets up to four times as many.
        """
        options, start = self.options, perf_counter()

        def take(count: int, done: int) -> Pairs:
            taken = Pairs([], [], [])
            for index in range(count):
                step(f"timing pair {done + index + 1}")
                taken.extend(take_pair())
            return taken

        def least(estimate: Estimate) -> int:
            """One disturbed pair keeps the first interval open, and must not hide a large change."""
            is_large = abs(math.log(estimate.speedup)) > _LARGE
            needs_more = is_thorough and is_large and math.isinf(rule.seconds_worth(estimate))
            return fewest_pairs(options.alpha) * (_THOROUGH if needs_more else 1)

        left_s, rule = options.budget - (start - self._budget_start), StoppingRule(options)
        pairs = sample_pairs(
            take, rule, perf_counter, 1, left_s, least=least, higher_is_better=higher_is_better
        )
        self._passes.append(
            Samples(
                regime=options.regime,
                clock=clock,
                cache=options.cache,
                calls_per_sample=blocks,
                seconds=round(perf_counter() - start, 4),
                baseline_us=tuple(pairs.a),
                candidate_us=tuple(pairs.b),
                baseline_first=tuple(1 if first else 0 for first in pairs.a_first),
                higher_is_better=higher_is_better,
            )
        )

    def judged(self, **measured: Any) -> ComparisonRecord:
        """``measured`` are the remaining fields of ``Measurement``."""
        options, margin = self.options, self.options.margin
        if self._passes:
            margin = StoppingRule(options).margin_for(estimate_speedup(*self._passes[0].terms, options.alpha))
        return judge(
            Measurement(
                date=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
                seconds=round(perf_counter() - self._start, 4),
                options=replace(options, margin=margin),
                findings=self.findings.so_far(),
                passes=tuple(self._passes),
                observations={},
                explanation=None,
                asked_margin=None if margin == options.margin else options.margin,
                **measured,
            )
        )
