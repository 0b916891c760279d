"""When to stop sampling, and which margin the samples then support."""

from __future__ import annotations

import math
from dataclasses import dataclass

from gpulore.bench.analysis.statistics import MARGIN, Estimate, SpeedVerdict
from gpulore.bench.compare.options import Options

_SHARP, _SHARPEN_S, _SHARPEN_BRIEFLY_S = 0.002, 0.2, 0.1

# On a noisy host, an interval within the default margin would take seconds. One within 2% has to do.
_NOISY_MARGIN = 0.02
_PATIENCE_PAIRS = 100
_LEAST_PATIENCE_S = 0.3
_PATIENCE_SHARE = 1 / 30  # of the budget


@dataclass(frozen=True)
class StoppingRule:
    """The interval holds whenever sampling stops, so this rule trades only time against precision."""

    options: Options
    allowance: float = 0.0
    """The fraction by which the interval is widened at each end, for what sampling cannot remove."""
    is_brief: bool = False
    """Whether the first verdict ends it, even if more pairs might put the difference within the margin."""

    def seconds_worth(self, estimate: Estimate) -> float:
        """How long a pass that has come to this estimate should take in all, if the budget allows."""
        if estimate.interval is None or self._leaves_a_gate_open(estimate):
            return math.inf
        if self._is_settled(estimate) or estimate.interval.width < self.allowance / 3:
            is_sharp = estimate.interval.width <= max(abs(estimate.speedup - 1) / 4, _SHARP)
            return 0 if is_sharp else _SHARPEN_BRIEFLY_S if self.is_brief else _SHARPEN_S
        if estimate.pairs >= _PATIENCE_PAIRS and self.margin_for(estimate) > self.options.margin:
            return max(_PATIENCE_SHARE * self.options.budget, _LEAST_PATIENCE_S)
        return math.inf

    def margin_for(self, estimate: Estimate) -> float:
        """The user's margin. The default grows to fit an interval that holds 1 and is only a little wider."""
        margin, widened = self.options.margin, estimate.widened(self.allowance)
        is_open = widened.outcome(margin) is SpeedVerdict.INCONCLUSIVE
        if margin != MARGIN or not is_open or widened.interval is None:
            return margin
        reach = max(widened.interval.high, 1 / widened.interval.low) - 1
        if reach >= _NOISY_MARGIN + self.allowance:
            return margin
        return round(MARGIN * (reach // MARGIN + 1), 6)

    def _leaves_a_gate_open(self, estimate: Estimate) -> bool:
        """Whether a slowdown may lie on either side of the limit.

        A limit may also be applied afterwards, so any slowdown is sampled until half of it is certain.
        """
        interval, limit = estimate.widened(self.allowance).interval, self.options.max_slowdown
        if interval is None or estimate.interval is None:
            return True
        is_vague = estimate.speedup**0.5 < estimate.interval.high < 1 / (1 + self.options.margin)
        return is_vague or (limit is not None and interval.low < 1 / (1 + limit) <= interval.high)

    def _is_settled(self, estimate: Estimate) -> bool:
        outcome = estimate.widened(self.allowance).outcome(self.margin_for(estimate))
        if self.is_brief and outcome in (SpeedVerdict.FASTER, SpeedVerdict.SLOWER):
            return True
        is_open = bool(self.allowance) and outcome is SpeedVerdict.INCONCLUSIVE
        return estimate.is_settled(self.options.margin) and not is_open
