"""The comparison from first call to record: check, warm up, time, check again, judge."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from random import Random
from typing import Any

from msgspec.structs import replace

from gpulore.bench.compare.checking import Checks
from gpulore.bench.compare.inputs import Inputs
from gpulore.bench.compare.judge import judge
from gpulore.bench.compare.options import SIDES, Options
from gpulore.bench.compare.pilot import Sketch
from gpulore.bench.compare.reasons import Findings
from gpulore.bench.compare.record import ComparisonRecord, Measurement, Side
from gpulore.bench.compare.sides import Sides
from gpulore.bench.compare.timing.explaining import explanation
from gpulore.bench.compare.timing.observing import Observations
from gpulore.bench.compare.timing.passes import Timing
from gpulore.bench.compare.timing.placement import Placement
from gpulore.bench.measure.device import Device
from gpulore.bench.measure.environment import read_host_environment
from gpulore.bench.measure.meter import Meter
from gpulore.bench.measure.observers import Observer, Subject
from gpulore.bench.measure.state import restoring_state
from gpulore.bench.measure.user_code import function_name, source_folder, user_error
from gpulore.bench.measure.watchdog import Watchdog
from gpulore.support.errors import GpuloreError


def run_comparison(
    functions: Sequence[Callable[..., Any]],
    inputs: Any,
    meter: Meter,
    options: Options,
    observers: Sequence[Observer] = (),
    *,
    names: Sequence[str] | None = None,
    candidate_settings: Mapping[str, Any] | None = None,
    on_step: Callable[[str], object] = lambda _: None,
    make_checks: Callable[[Sides], Checks] = Checks,
    is_brief: bool = False,
) -> ComparisonRecord:
    """Measure and judge two functions. The user's tensors, timers and settings are put back.

    ``candidate_settings`` are those that the candidate's file changed before its first call.
    """
    _check_request(functions, meter, options)
    options = options.seeded()
    start, coin, findings = meter.now(), Random(options.seed), Findings()
    observations = Observations(observers, findings)
    with Watchdog(options.timeout, on_step) as watchdog, restoring_state():
        try:
            watchdog.step("making the inputs")
            made = Inputs(inputs, coin)
            baseline, candidate = (
                Subject(side, function, made.timed.args, made.timed.kwargs, meter.device.name)
                for side, function in zip(SIDES, functions, strict=True)
            )
            sides = Sides(baseline, candidate, made, meter, options, coin, watchdog.step, findings)
            sides.settings.own["candidate"].update(candidate_settings or {})
            checks, timing = _check_and_time(sides, observations, make_checks, is_brief)
            explained = explanation(timing.traces, options.claims, timing.passes)
        except (RuntimeError, MemoryError) as error:  # a GPU reports a kernel's fault at some later wait
            raise user_error(watchdog.doing, error) from error
    names = names or [function_name(function) for function in functions]
    old, new = map(Sketch.as_side, timing.sketches, names) if timing.sketches else map(Side, names)
    margin = timing.margin()
    return judge(
        Measurement(
            date=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            seconds=round(meter.now() - start, 4),
            options=replace(options, margin=margin),
            environment=read_host_environment(meter.device, options.seed, source_folder(functions[1])),
            baseline=old,
            candidate=new,
            inputs=made.summary(),
            outputs=checks.summary,
            findings=findings.so_far(),
            passes=tuple(timing.passes),
            telemetry=timing.readings,
            observations=observations.seen,
            explanation=explained,
            asked_margin=None if margin == options.margin else options.margin,
            weights_shared=timing.placement.has_shared,
            traced_before=timing.traced_before,
        )
    )


def _check_and_time(
    sides: Sides, observations: Observations, make_checks: Callable[[Sides], Checks], is_brief: bool
) -> tuple[Checks, Timing]:
    """Take one step after another, until the last is done or a guard refuses."""
    placement = Placement(sides)
    try:
        checks = make_checks(sides)
        timing = Timing(sides, observations, checks.after_trace, placement, is_brief)
        for step in _steps(checks, timing):
            step()
            checks.after_step()
            if sides.is_refused():
                break
        return checks, timing
    finally:
        with suppress(RuntimeError):  # after a kernel's fault, nothing on the GPU can be put back
            placement.undo()
            sides.restore()


def _steps(checks: Checks, timing: Timing) -> Iterator[Callable[[], None]]:
    yield checks.before_timing
    yield timing.warm_up
    yield from timing.steps()
    yield timing.placement.undo
    yield partial(checks.after_timing, timing.sketches[0])


def _check_request(functions: Sequence[Any], meter: Meter, options: Options) -> None:
    for side, function in zip(SIDES, functions, strict=True):
        if not callable(function):
            cause = f"the {side} is of type {type(function).__name__}, which cannot be called"
            raise GpuloreError(cause, hint="Pass the function itself, not its result.")
    require_clock_and_cache(meter.device, options)


def require_clock_and_cache(device: Device, options: Options) -> None:
    if not device.is_gpu and options.clock == "device":
        raise GpuloreError("the CPU has no device clock", hint="Leave out --clock device.")
    if not device.l2_bytes and options.cache == "cold":
        raise GpuloreError(f"the cache of {device.name} cannot be emptied", hint="Leave out --cache cold.")
