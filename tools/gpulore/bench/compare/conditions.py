"""Judges the conditions of a run: what disturbed it, and where its result may not carry over."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import median

from gpulore.bench.analysis.machine import POWER_CAP, known
from gpulore.bench.analysis.statistics import drift
from gpulore.bench.compare.reasons import Finding, ReasonCode
from gpulore.bench.compare.record import Measurement
from gpulore.support.units import count, duration, percent, scaled

_DRIFT = 0.05
_WIDE_SWING, _WILD_SWING = 4, 50  # between the outer tenths of the times, and between their extremes
_SWING_OF_WORKERS = 1.5  # their samples are medians of many calls


def disturbances(measured: Measurement) -> Iterator[Finding]:
    """Signs that the machine was not quiet and steady."""
    readings = measured.telemetry
    clocks = known(readings.sm_mhz)
    lowest = f", down to {min(clocks)} MHz" if clocks else ""
    if shares := {cause: share for cause, share in readings.throttle_shares().items() if cause != POWER_CAP}:
        causes, share = ", ".join(shares), percent(max(shares.values()))
        message = f"Clocks were held back ({causes}) in {share} of the readings{lowest}."
        yield Finding(ReasonCode.THROTTLED, message)
    if neighbours := readings.most_neighbours():
        others = count(neighbours, "other process", "other processes")
        yield Finding(ReasonCode.NEIGHBOURS, f"The GPU was shared with {others}.")
    if unsteady := {name: side.warm_up_calls for name, side in measured.sides.items() if not side.steady}:
        who, calls = " and the ".join(unsteady), count(min(unsteady.values()), "call")
        message = f"The times of the {who} had not settled after {calls} of warm-up. Raise `--budget`."
        yield Finding(ReasonCode.UNSTEADY, message)
    yield from _moving_times(measured)


def _moving_times(measured: Measurement) -> Iterator[Finding]:
    """Times that swing on both sides are the machine's doing. On one side alone they are the code's."""
    first = measured.passes[0]
    times = first.baseline_us
    wide = _SWING_OF_WORKERS if measured.unit == "workers" else _WIDE_SWING
    if first.clock == "wall" and all(_swings(each, wide) for each in first.times):
        load = measured.environment.describe_host()
        yield Finding(
            ReasonCode.BUSY_HOST,
            f"Both sides' times swing widely, the baseline's from {duration(min(times))} to "
            f"{duration(max(times))}{f' ({load})' if load else ''}. If the host is busy, the speed-up may "
            "not hold on a quiet one: stop other work, or use fewer threads.",
        )
    elif first.clock != "figure" and len(times) >= 15 and abs(moved := drift(times)) > _DRIFT:
        yield Finding(
            ReasonCode.DRIFT,
            f"The baseline's time moved by {percent(moved, signed=True)} during the run. Pairing keeps the "
            f"speed-up valid, but {duration(median(times))} is only its median.",
        )


def _swings(times: Sequence[float], wide: float) -> bool:
    ordered, tenth = sorted(times), len(times) // 10
    return ordered[-1 - tenth] > wide * ordered[tenth] or ordered[-1] > _WILD_SWING * ordered[0]


def limits(measured: Measurement) -> Iterator[Finding]:
    """What was not checked, and where the result may not carry over to production."""
    outputs, first = measured.outputs, measured.passes[0]
    if not outputs.compared and all(each.code is not ReasonCode.UNCHECKED for each in measured.findings):
        yield Finding(
            ReasonCode.UNCHECKED,
            "No output was compared: the baseline returns no numbers and changes no argument. Return its "
            "result.",
        )
    if outputs.compared and not outputs.fresh:
        yield Finding(
            ReasonCode.FIXED_INPUTS,
            "Outputs matched on only one set of values, so a stored result could pass. Give the functions "
            "arguments, and `--inputs` a function that draws new ones.",
        )
    if measured.baseline.launches == measured.candidate.launches == 0:
        message = "Neither side launched a kernel or a copy. Are the tensors on the GPU?"
        yield Finding(ReasonCode.NO_GPU_WORK, message)
    size, cache = measured.inputs.bytes, measured.environment.l2_bytes or 0
    if first.cache == "warm" and first.clock == "device" and 0 < size < cache:
        yield Finding(
            ReasonCode.FITS_IN_CACHE,
            f"The inputs ({scaled(size, 'B')}) fit in the L2 cache ({scaled(cache, 'B')}). If production "
            "reads them from memory, use `--cache cold`.",
        )
