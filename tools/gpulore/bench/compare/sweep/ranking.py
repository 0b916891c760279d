"""Names the best function at a point, or a tie.

The largest of several noisy speed-ups is too large on average. So the table only picks a leader, which must
then beat its nearest rivals on fresh samples.
"""

from __future__ import annotations

from typing import NamedTuple

from gpulore.bench.analysis.statistics import Interval, SpeedVerdict
from gpulore.bench.compare.record import ComparisonRecord
from gpulore.bench.compare.sweep.record import SweepRecord


class Standing(NamedTuple):
    """How a point stands. It is settled when nothing is left to measure."""

    best: tuple[str, ...] = ()
    """The winner, or those that tie. Empty if the point is not settled, or no candidate was timed."""
    pending: tuple[str, str] | None = None
    """The baseline and the candidate of the comparison that it needs next."""


class _Entry(NamedTuple):
    name: str
    speedup: float = 1.0
    interval: Interval | None = Interval(1.0, 1.0)
    clock: str | None = None
    """None for the baseline, whose speed-up is 1 by either."""


def standing(record: SweepRecord, index: int) -> Standing:
    plan, cells, duels = record.plan, record.cells_at(index), record.duels_at(index)
    if missing := [name for name in plan.candidates if name not in cells]:
        return Standing(pending=(plan.baseline, missing[0]))
    entries = [_entry(name, cell.timed) for name, cell in cells.items() if cell.timed]
    if not entries:
        return Standing()
    margin = plan.options.margin
    leader, *others = sorted([_Entry(plan.baseline), *entries], key=lambda entry: -entry.speedup)
    close = [other for other in others if not _is_behind(other, leader, margin)]
    rivals = [other.name for other in others if other is others[0] or other in close]
    beaten = {name for name, duel in duels.items() if duel.verdict == SpeedVerdict.FASTER}
    unbeaten = [name for name in rivals if name not in beaten]
    # A duel would repeat what a cell has tried, or look for a difference that is too small to matter.
    is_tie = any(
        plan.baseline in (leader.name, other.name) or leader.speedup / other.speedup < 1 + margin
        for other in close
    )
    if unbeaten and not is_tie and unbeaten[0] not in duels:
        return Standing(pending=(unbeaten[0], leader.name))
    outrun = {each.name for each in others if any(_is_behind(each, other, margin) for other in others)}
    best = {leader.name, *(set(unbeaten) - outrun or unbeaten)}
    return Standing(tuple(name for name in (plan.baseline, *plan.candidates) if name in best))


def _entry(name: str, comparison: ComparisonRecord) -> _Entry:
    return _Entry(name, comparison.speedup or 1.0, comparison.interval, comparison.clock)


def _is_behind(other: _Entry, leader: _Entry, margin: float) -> bool:
    """Whether the table alone shows it. Speed-ups by different clocks show nothing about each other."""
    if other.interval is None or leader.interval is None or len({other.clock, leader.clock} - {None}) > 1:
        return False
    return other.interval.high < leader.interval.low and leader.speedup / other.speedup >= 1 + margin
