"""How often does a sweep of identical functions name a winner? Run: python tools/benchmarks/sweep_errors.py

The times are simulated, with 3% noise. The sampler, the judge and the ranking are the real ones.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from random import Random

from gpulore.bench.analysis.machine import Readings
from gpulore.bench.compare.judge import judge
from gpulore.bench.compare.options import Options
from gpulore.bench.compare.pilot import Sketch
from gpulore.bench.compare.record import ComparisonRecord, InputSummary, Measurement, OutputSummary, Side
from gpulore.bench.compare.sweeps.plan import make_plan
from gpulore.bench.compare.sweeps.ranking import standing
from gpulore.bench.compare.sweeps.record import SweepRecord
from gpulore.bench.compare.sweeps.running import Match, run_sweep
from gpulore.bench.compare.timing.sampling import Sampler
from gpulore.bench.measure.device import Device
from gpulore.bench.measure.environment import read_host_environment
from gpulore.bench.measure.meter import Meter
from gpulore.bench.measure.tracing import Call

CANDIDATES, POINTS, NOISE = 5, 12, 0.03
_DEVICE = Device("cpu", "Simulated")
_ENVIRONMENT = read_host_environment(_DEVICE, None, Path())


class Dice(Meter):
    """A clock that only simulated calls move."""

    def __init__(self, seed: int) -> None:
        super().__init__(_DEVICE)
        self.dice, self.us = Random(seed), 0.0

    def function(self, us: float) -> Call:
        def call() -> None:
            self.us += us * self.dice.lognormvariate(0, NOISE)

        return call

    def now(self) -> float:
        return self.us / 1e6

    def wall(self, calls: Sequence[Call], before: Call | None = None) -> list[float]:
        times = []
        for call in calls:
            start = self.us
            call()
            times.append(self.us - start)
        return times


def simulated_sweep(seed: int, times_us: Sequence[float], points: int = POINTS) -> SweepRecord:
    """``times_us`` are the true times, the baseline's first. Each cell has room for about 50 pairs."""
    meter, true_us = Dice(seed), {f"f{number}": us for number, us in enumerate(times_us)}

    def measure(match: Match) -> ComparisonRecord:
        calls = [meter.function(true_us[name]) for name in match.names]
        sketches = [Sketch(10, True, true_us[name]) for name in match.names]
        sampler = Sampler(meter, calls, sketches, match.options, meter.dice, lambda _: None, is_brief=True)
        passes = (sampler.burst("wall", match.options.budget),)
        old, new = (Side(name, 10, True) for name in match.names)
        unchecked = InputSummary((), 0), OutputSummary()
        return judge(
            Measurement(
                "", 0, match.options, _ENVIRONMENT, old, new, *unchecked, (), passes, Readings(), {}, None
            )
        )

    plan = make_plan(list(true_us), {"n": range(points)}, Options(budget=0.1))
    return run_sweep(SweepRecord(plan), measure)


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
