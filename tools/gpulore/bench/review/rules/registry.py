"""The rules by name, in the order in which they are listed."""

from __future__ import annotations

from gpulore.bench.review.rules import arithmetic, conditions, events, first_calls, waits
from gpulore.bench.review.rules.rule import ReviewRule

RULES = {
    rule.name: rule
    for module in (waits, events, first_calls, arithmetic, conditions)
    for rule in vars(module).values()
    if isinstance(rule, ReviewRule)
}
NOT_JUDGED = waits.not_judged
