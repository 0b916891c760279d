"""A function against itself on simulated timings, through the real sampler and its stopping rule."""

import math
from collections import Counter
from functools import partial
from random import Random
from statistics import fmean

from benchmarks.calibration.workers import Job
from gpulore.bench.compare.options import Options
from gpulore.bench.compare.plan import Plan
from gpulore.bench.compare.sampling import Sampler
from gpulore.bench.compare.sides.side import Reading, Side

CALL_US = 1000
BUDGET_S = 0.4

# The time of the nth call, in units of a quiet one.
MACHINES = {
    "drift": lambda n, dice: (1.2 - 0.2 * math.exp(-n / 100)) * dice.lognormvariate(0, 0.002),
    "steps": lambda n, dice: (1 + 0.1 * (n // 37 % 3)) * dice.lognormvariate(0, 0.02),
    "heavy tails": lambda n, dice: 0.95 + 0.05 * dice.paretovariate(1.1),
    "ties": lambda n, dice: round(dice.gauss(20, 0.6)) / 20,
    "second call slower": lambda n, dice: (1 + 0.03 * (n % 2)) * dice.lognormvariate(0, 0.005),
}


class Machine(Side):
    """It stands for both sides."""

    role = "side"

    def __init__(self, machine, seed):
        self.machine, self.dice, self.calls = machine, Random(seed), 0

    def now(self):
        return self.calls * CALL_US / 1e6

    def time(self, block):
        first, self.calls = self.calls, self.calls + block.calls
        return Reading(CALL_US * fmean(self.machine(n, self.dice) for n in range(first, self.calls)))


def verdict(machine, seed):
    """Without a margin, since `equivalent` absorbs what would otherwise be false verdicts."""
    side, options = Machine(machine, seed), Options(margin=0, budget=BUDGET_S, seed=seed + 10**6)
    sampler = Sampler([side, side], Plan(options), side.now, str)
    sampler.warm_up()
    (series := sampler.series("wall", "burst")).decides = True
    sampler.take([series], bool)
    return sampler.samples(series).estimate(options.alpha).outcome(0)


def _simulate(name, trials):
    yield name, dict(Counter(verdict(MACHINES[name], seed) for seed in range(trials)))


def simulated(options):
    return (Job(name, partial(_simulate, name, 10 * options.trials)) for name in MACHINES)
