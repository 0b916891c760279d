"""Times functions in pairs of freshly started workers.

A process has a speed of its own, up to a few percent from the next, that no number of calls averages out.
So each pair of workers gives one sample, and is then ended.
"""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from random import Random
from statistics import median
from typing import Any, NamedTuple

from gpulore.bench.compare.apart.worker import SideWorker, ask_all
from gpulore.bench.compare.options import Options
from gpulore.bench.compare.pilot import Sketch, calls_per_block
from gpulore.bench.measure.hosting.checked import Status
from gpulore.bench.measure.hosting.host import Host, Turn
from gpulore.bench.measure.pairing import Pairs, time_pairs

_LEAD_IN_US, _TURN_US, _SUSTAINED_US = 5000, 10_000, 150_000
_LONGEST_US = 50_000  # a sample this long is interrupted as often as any longer one
_MOST_SAMPLES = 20
_PAIR_US, _MOST_TURNS = 300_000, 9
_ROOM = 0.8  # of the memory


class Plan(NamedTuple):
    """How each pair of workers is timed. It is fixed before any of them is."""

    turns: tuple[Turn, Turn]
    rounds: int
    is_awaited: tuple[bool, ...]
    checksum: int
    """That of the baseline's arguments in the checks."""
    arguments: Any
    """These arguments, packed, for workers that drew others."""


def plan_turns(
    sketches: Sequence[Sketch], options: Options, *, by_device: bool, is_gpu: bool
) -> tuple[tuple[Turn, Turn], int]:
    """Each side's turn, and how many each worker takes: an odd number, so that one of them is the median."""
    is_cold, turns, pair_us = options.cache == "cold", [], 0.0
    for sketch in sketches:
        call_us = max(sketch.wall_us, 0.01)
        if options.regime == "sustained":
            lead_in = block = math.ceil(_SUSTAINED_US / call_us)
        else:
            lead_in = 0 if sketch.is_slow else math.ceil(_LEAD_IN_US / call_us)
            block = 1 if is_cold or by_device else _block(call_us, sketches, is_gpu)
        samples = min(math.ceil(_TURN_US / (block * call_us)), _MOST_SAMPLES)
        turns.append(Turn(by_device, is_cold, block, lead_in, samples))
        pair_us += (lead_in + block * samples) * call_us
    fewest = 1 if any(sketch.is_slow for sketch in sketches) or options.regime == "sustained" else 3
    return (turns[0], turns[1]), min(max(int(_PAIR_US / pair_us), fewest), _MOST_TURNS) | 1


def _block(call_us: float, sketches: Sequence[Sketch], is_gpu: bool) -> int:
    """The calls in a wall sample.

    On the CPU both sides' samples last about as long, since a busy host interrupts a longer one more often.
    On a GPU they hold as many calls, since the wait at a sample's end would favour the side with more.
    """
    if is_gpu:
        return calls_per_block(sketches)
    slowest_us = min(max(sketch.wall_us for sketch in sketches), _LONGEST_US)
    return calls_per_block(sketches) * max(round(slowest_us / call_us), 1)


def pairs_that_fit(statuses: Sequence[Status], is_gpu: bool) -> int:
    """How many pairs the memory holds at once, judged by the pair that ran the checks."""
    host_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    shares = [sum(status.host_bytes for status in statuses) / host_bytes]
    if is_gpu:
        shares += [status.gpu_share or 1 for status in statuses]
    return max(int(_ROOM / max(shares)), 1)


class FreshPairs:
    """Starts workers in waves, side by side, and times one pair after another while the rest are idle."""

    def __init__(self, start_pair: Callable[[], list[SideWorker]], coin: Random, at_once: int) -> None:
        """The first wave starts now, and does its imports while the caller checks the outputs."""
        self._start_pair, self._coin, self._at_once = start_pair, coin, at_once
        self._waiting = [start_pair() for _ in range(at_once)]

    def timed(self, plan: Plan, fit: int, step: Callable[[str], object]) -> Iterator[Pairs]:
        """One sample from each pair, without end. At most ``fit`` pairs are loaded at a time."""
        size = min(self._at_once, fit)
        while True:
            self._waiting += [self._start_pair() for _ in range(size - len(self._waiting))]
            wave, self._waiting = self._waiting[:size], self._waiting[size:]
            step(f"starting {2 * size} fresh workers")
            self._prepare(wave, plan)
            for pair in wave:
                yield self._time(pair, plan)
            for worker in (worker for pair in wave for worker in pair):
                worker.close()  # only now, since freeing a process disturbs those that are being timed

    def _prepare(self, wave: Sequence[Sequence[SideWorker]], plan: Plan) -> None:
        order = [(index, worker) for pair in wave for index, worker in enumerate(pair)]
        self._coin.shuffle(order)  # so that neither side is the first to get its memory
        workers = [worker for _, worker in order]
        for worker in workers:
            worker.load(Host)
        if set(ask_all(workers, Host.checksum)) != {plan.checksum}:
            for worker in workers:
                worker.send(Host.set_arguments, plan.arguments)
        for index, worker in order:
            worker.send(Host.prepare, plan.turns[index], plan.is_awaited[index])
        for worker in (*workers, *(worker for pair in self._waiting for worker in pair)):
            worker.wait()

    def _time(self, pair: Sequence[SideWorker], plan: Plan) -> Pairs:
        """The two take turns in random order. The round with the median ratio stands for them."""
        old, new = (
            partial(each.ask, Host.take_turn, turn) for each, turn in zip(pair, plan.turns, strict=True)
        )
        timed = time_pairs(_medians, old, new, plan.rounds, self._coin)
        rounds = sorted(zip(*timed, strict=True), key=lambda each: each[0] / max(each[1], 1e-9))
        baseline, candidate, is_first = rounds[plan.rounds // 2]
        return Pairs([baseline], [candidate], [is_first])


def _medians(turns: Sequence[Callable[[], Any]]) -> list[float]:
    return [median(turn()) for turn in turns]
