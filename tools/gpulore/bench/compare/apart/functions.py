"""Compares two functions in workers: one pair of workers for the checks, then fresh pairs for the timing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, cast

from msgspec.structs import replace

from gpulore.bench.analysis.machine import Readings
from gpulore.bench.analysis.statistics import fewest_pairs
from gpulore.bench.compare.apart.fresh import FreshPairs, Plan, pairs_that_fit, plan_turns
from gpulore.bench.compare.apart.places import Place
from gpulore.bench.compare.apart.recording import Recording
from gpulore.bench.compare.apart.revisions import check_replaced_files, require_own_code
from gpulore.bench.compare.apart.shell import build
from gpulore.bench.compare.apart.stand_ins import SidesInWorkers, StandIn, WorkersMeter, WorkersSettings
from gpulore.bench.compare.apart.worker import SideWorker, ask_all
from gpulore.bench.compare.checking import Checks
from gpulore.bench.compare.inputs import Inputs
from gpulore.bench.compare.options import SIDES, Options
from gpulore.bench.compare.pilot import Sketch, add_traces, calls_per_block
from gpulore.bench.compare.protocol import require_clock_and_cache
from gpulore.bench.compare.reasons import ReasonCode
from gpulore.bench.compare.record import ComparisonRecord, Side, TimedClock
from gpulore.bench.compare.sides import Sides
from gpulore.bench.measure.child import notify
from gpulore.bench.measure.cuda_driver import open_any_device
from gpulore.bench.measure.device import Unsupported
from gpulore.bench.measure.environment import count_cores, read_host_environment
from gpulore.bench.measure.hosting.checked import CheckedHost, Status
from gpulore.bench.measure.hosting.host import Host, Turn, Work
from gpulore.bench.measure.hosting.mirror import Mirror, checksum
from gpulore.bench.measure.observers import Observer, Subject
from gpulore.bench.measure.target import short_names, split_target
from gpulore.bench.measure.watchdog import Step, Watchdog
from gpulore.support.errors import GpuloreError

_WARM_UP_S = 0.25


@dataclass(frozen=True)
class FunctionsInWorkers:
    """A job for ``run_isolated``. The targets are absolute, and name files of the working tree."""

    targets: Sequence[str]
    inputs: str | None
    places: Sequence[Place]

    def load(self, device: str) -> None:
        return

    def compare(self, device: str, options: Options, observers: Sequence[Observer]) -> ComparisonRecord:
        recording = Recording(options)
        with Watchdog(options.timeout, notify) as watchdog, ExitStack() as stack:

            def step(doing: str, *, limited: bool = False) -> None:
                watchdog.step(doing, limited=False)  # each call of a worker has its own limit

            build(self.places, step)
            recording.start_budget()
            step("starting the workers")
            start_pair = partial(self._start_pair, device, recording, stack)
            workers = start_pair(quiet=False)
            at_once = min(max((count_cores() or 2) // 2, 1), fewest_pairs(options.alpha))
            fresh = FreshPairs(start_pair, recording.coin, at_once)
            sides = self._open(workers, device, recording, step)
            checks, sketches = _check(sides, workers, partial(self._require_own_code, workers, sides))
            statuses, readings = ask_all(workers, CheckedHost.status), Readings()
            if not sides.is_refused():
                readings = _time(sides, workers, sketches, statuses, fresh, recording)
        return self._record(recording, sides, checks, sketches, statuses, readings)

    def _files(self) -> list[Path]:
        return [split_target(each)[0].resolve() for each in filter(None, (*self.targets, self.inputs))]

    def _start_pair(
        self, device: str, recording: Recording, stack: ExitStack, *, quiet: bool = True
    ) -> list[SideWorker]:
        options, hash_seed, workers = recording.options, recording.coin.getrandbits(31), []
        folders = [file.parent for file in self._files()]
        for index, (side, place) in enumerate(zip(SIDES, self.places, strict=True)):
            work = Work(
                side,
                target=place.target(self.targets[index]),
                inputs=self.inputs and place.target(self.inputs),
                inputs_are_foreign=folders[-1] == folders[1 - index] != folders[index],
                root=str(place.tree.root) if place.tree else None,
                device=device,
                seed=options.seed or 0,
            )
            worker = SideWorker(place, work, options.timeout, hash_seed, quiet=quiet)
            workers.append(stack.enter_context(closing(worker)))
        return workers

    def _open(self, workers: Sequence[SideWorker], device: str, recording: Recording, step: Step) -> Sides:
        for worker in workers:
            worker.load(CheckedHost)
        with suppress(GpuloreError):  # without a GPU of its own, this process compares outputs on the CPU
            open_any_device(device)
        loaded = ask_all(workers, CheckedHost.loaded)
        meter, options, coin = WorkersMeter(loaded[0].device), recording.options, recording.coin
        require_clock_and_cache(meter.device, options)
        old = StandIn(workers[0], loaded[0])
        new, inputs = StandIn(workers[1], loaded[1], old), Inputs(self.inputs and old.draw, coin)
        baseline, candidate = (
            Subject(side, cast("Any", each)) for side, each in zip(SIDES, (old, new), strict=True)
        )
        findings, settings = recording.findings, WorkersSettings(workers)
        return SidesInWorkers(baseline, candidate, inputs, meter, options, coin, step, findings, settings)

    def _require_own_code(self, workers: Sequence[SideWorker], sides: Sides) -> None:
        if trees := [place.tree for place in self.places if place.tree]:
            require_own_code(trees, ask_all(workers, CheckedHost.files), self._files())
            check_replaced_files(trees[0], sides.findings)

    def _record(
        self,
        recording: Recording,
        sides: Sides,
        checks: Checks,
        sketches: Sequence[Sketch],
        statuses: Sequence[Status],
        readings: Readings,
    ) -> ComparisonRecord:
        names = list(map(Place.label, self.places, short_names(self.targets)))
        named = map(Sketch.as_side, sketches, names) if sketches else map(Side, names)
        baseline, candidate = (
            replace(side, origin=place.origin(status.python, status.torch))
            for side, place, status in zip(named, self.places, statuses, strict=True)
        )
        environment = read_host_environment(
            sides.meter.device, recording.options.seed, self._files()[1].parent
        )
        new = statuses[1]
        return recording.judged(
            environment=replace(
                environment, python=new.python, torch=new.torch, cuda=new.cuda, threads=new.threads
            ),
            baseline=baseline,
            candidate=candidate,
            inputs=sides.inputs.summary(),
            outputs=checks.summary,
            telemetry=readings,
            unit="workers",
        )


def _check(
    sides: Sides, workers: Sequence[SideWorker], require_own_code: Callable[[], None]
) -> tuple[Checks, list[Sketch]]:
    """Run the checks, with a timed worker's many calls between the first rounds and the last."""
    checks, sketches = Checks(sides), list[Sketch]()
    for step in (
        checks.before_timing,
        require_own_code,
        lambda: sketches.extend(_pilot(sides, workers)),
        lambda: _trace(sides, workers, sketches, checks),
        lambda: _rehearse(sides, workers, sketches),
        lambda: checks.after_timing(sketches[0]),
    ):
        step()
        checks.after_step()
        if sides.is_refused():
            break
    return checks, sketches


def _pilot(sides: Sides, workers: Sequence[SideWorker]) -> list[Sketch]:
    sides.step("warming up")
    sketches = []
    for worker, call in zip(workers, sides.calls, strict=True):
        sketch = Sketch(1, True, sides.meter.wall([call])[0])  # this also restores the timed values
        if not sketch.is_slow:
            calls, _, wall_us = worker.ask(Host.warm, _WARM_UP_S)
            sketch = Sketch(calls, True, wall_us)
        sketches.append(sketch)
    block = calls_per_block(sketches)
    for worker, sketch in zip(workers, sketches, strict=True):
        blocks = [worker.ask(Host.time_block, block) for _ in range(1 if sketch.is_slow else 3)]
        sketch.wall_us, sketch.launching_us = map(median, zip(*blocks, strict=True))
    return sketches


def _trace(sides: Sides, workers: Sequence[SideWorker], sketches: Sequence[Sketch], checks: Checks) -> None:
    """These workers are never timed, so the profiler that stays attached to them does no harm."""
    if not sides.meter.device.is_gpu:
        return
    sides.step("tracing both sides")
    try:
        ask_all(workers, Host.start_profiler)
        add_traces(sides.meter, sides.calls, sketches)
    except Unsupported as error:
        if sides.options.clock == "device":
            raise
        sides.findings.add(ReasonCode.UNAVAILABLE, f"There is no device time: {error}")
    checks.after_trace(*sketches)


def _rehearse(sides: Sides, workers: Sequence[SideWorker], sketches: Sequence[Sketch]) -> None:
    """Make as many calls as a timed worker will, since a candidate may be right only for its first ones."""
    turns, rounds = _turns(sides, sketches)
    sides.step("making as many calls as the timing will")
    for worker, turn in zip(workers, turns, strict=True):
        worker.ask(Host.time_block, rounds * (turn.lead_in + turn.block * turn.samples))


def _time(
    sides: Sides,
    workers: Sequence[SideWorker],
    sketches: Sequence[Sketch],
    statuses: Sequence[Status],
    fresh: FreshPairs,
    recording: Recording,
) -> Readings:
    timed = sides.inputs.timed
    timed.load()
    arguments = Mirror().pack((timed.args, timed.kwargs))
    is_awaited = tuple(side in sides.awaited for side in SIDES)
    plan = Plan(*_turns(sides, sketches), is_awaited, checksum(arguments), arguments)
    for worker in workers:
        worker.close()
    pairs = fresh.timed(plan, pairs_that_fit(statuses, sides.meter.device.is_gpu), sides.step)
    blocks = plan.turns[0].block, plan.turns[1].block
    with sides.meter.telemetry() as telemetry:
        clock: TimedClock = "device" if plan.turns[0].by_device else "wall"
        recording.sample(pairs.__next__, clock, sides.step, blocks=blocks, is_thorough=True)
    return replace(telemetry.so_far(), neighbours=())  # most of them are the workers


def _turns(sides: Sides, sketches: Sequence[Sketch]) -> tuple[tuple[Turn, Turn], int]:
    by_device = _device_decides(sketches, sides.options)
    return plan_turns(sketches, sides.options, by_device=by_device, is_gpu=sides.meter.device.is_gpu)


def _device_decides(sketches: Sequence[Sketch], options: Options) -> bool:
    uses_gpu = any(sketch.launches for sketch in sketches)
    if options.clock == "device" and not uses_gpu:
        raise GpuloreError("neither side runs anything on the GPU", hint="Leave out --clock device.")
    if options.clock != "auto" or options.regime == "sustained":
        return options.clock == "device"
    return uses_gpu and not any(sketch.is_host_bound for sketch in sketches)
