"""How often does a sweep of identical functions name a winner? Run: python tools/benchmarks/sweep_errors.py

The times are simulated, with 3% noise. The engine, the judge and the ranking are the real ones.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from random import Random

from gpulore.bench.compare.jobs import Job, run_job
from gpulore.bench.compare.options import Options
from gpulore.bench.compare.sides.programs import Given
from gpulore.bench.compare.sweep.ranking import standing
from gpulore.bench.compare.sweep.record import SweepRecord
from gpulore.bench.compare.sweep.running import Sweeper
from gpulore.bench.measure.meter import Clock

CANDIDATES, POINTS, NOISE = 5, 12, 0.03


class Dice(Clock):
    """A clock that only simulated calls move."""

    def __init__(self, seed: int) -> None:
        self.dice, self.us = Random(seed), 0.0

    def function(self, us: float) -> Callable[[], None]:
        def call() -> None:
            self.us += us * self.dice.lognormvariate(0, NOISE)

        return call

    def core_times(self) -> None:
        return None

    def now(self) -> float:
        return self.us / 1e6


def simulated_sweep(seed: int, times_us: Sequence[float], points: int = POINTS) -> SweepRecord:
    """``times_us`` are the true times, the baseline's first."""
    clock, names = Dice(seed), [f"f{number}" for number in range(len(times_us))]
    programs, options = [Given(clock.function(us)) for us in times_us], Options(budget=0.1, seed=seed)
    job = Job(programs, names, Given(lambda **_: ()), options, "cpu", clock=clock)
    return Sweeper(job, {"n": range(points)}, lambda each: run_job(each, lambda _: None)).measure(
        (1, 1), None
    )


def winners(record: SweepRecord) -> list[str]:
    bests = (standing(record, index).best for index in range(record.plan.size))
    return [best[0] for best in bests if len(best) == 1]


def main(runs: int) -> None:
    for title, baseline_us in (
        ("all six the same", 1000),
        ("five the same, twice as fast as the baseline", 2000),
    ):
        false_winners = false_intervals = 0
        for seed in range(runs):
            record = simulated_sweep(seed, [baseline_us] + [1000] * CANDIDATES)
            intervals = (cell.timed.interval for cell in record.cells if cell.timed and cell.timed.interval)
            false_winners += bool(winners(record))
            false_intervals += any(not low <= baseline_us / 1000 <= high for low, high in intervals)
        print(f"{title}, {runs} sweeps: {false_winners} false winners, {false_intervals} false intervals")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
