"""Judges the conditions of a run: what disturbed it, and where its result may not carry over."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import fmean, median

from gpulore.bench.analysis.machine import POWER_CAP, known
from gpulore.bench.analysis.statistics import drift
from gpulore.bench.compare import codes
from gpulore.bench.compare.record import Measurement, Samples
from gpulore.bench.compare.sides.side import BUSY, SIDES
from gpulore.support.findings import Finding
from gpulore.support.units import count, duration, percent, scaled

_DRIFT, _DRIFT_PAIRS = 0.05, 15
_SWING = 2  # between the outer tenths of the blocks' times
_STALL_SHARE = 0.2
_PROFILER_US = 3  # what an attached profiler adds to a launch


def disturbances(measured: Measurement) -> Iterator[Finding]:
    """Signs that the machine was not quiet and steady."""
    readings = measured.telemetry
    clocks = known(readings.sm_mhz)
    lowest = f", down to {min(clocks)} MHz" if clocks else ""
    if shares := {cause: share for cause, share in readings.throttle_shares().items() if cause != POWER_CAP}:
        causes, share = ", ".join(shares), percent(max(shares.values()))
        yield codes.THROTTLED.finding(f"Clocks were held back ({causes}) in {share} of the readings{lowest}.")
    if neighbours := readings.most_neighbours():
        yield codes.NEIGHBOURS.finding(
            f"The GPU was shared with {count(neighbours, 'other process', 'other processes')}."
        )
    for name, side in measured.sides.items():
        if not side.steady:
            calls = count(side.warm_up_calls, "call")
            yield codes.UNSTEADY.finding(
                f"The {name} still sped up after {calls} of warm-up. Call it more often first."
            )
    if measured.passes[0].clock != "figure":
        yield from _moving_times(measured, measured.passes[0])
    yield from _dearer_launches(measured)


def is_steady(own_us: Sequence[float], other_us: Sequence[float]) -> bool:
    """Whether a side had stopped gaining on the other."""
    return len(own_us) < _DRIFT_PAIRS or drift(own_us) >= min(drift(other_us), 0) - 2 * _DRIFT


def _moving_times(measured: Measurement, first: Samples) -> Iterator[Finding]:
    """Times that swing on both sides are the machine's doing. On one side alone they are the code's."""
    times = first.baseline_us
    if first.clock == "wall" and all(map(_swings, first.times)):
        load = measured.environment.describe_host()
        yield codes.BUSY_HOST.finding(
            f"Both sides' times swing widely, the baseline's from {duration(min(times))} to "
            f"{duration(max(times))}{f' ({load})' if load else ''}. If the host is busy, the speed-up may "
            "not hold on a quiet one: stop other work, or use fewer threads."
        )
        return
    usuals = [
        min(median(own), side.usual_us or median(own))
        for side, own in zip(measured.sides.values(), first.times, strict=True)
    ]
    shares = [1 - usual / (fmean(own) or 1) for usual, own in zip(usuals, first.times, strict=True)]
    shared = min(shares) * (drift(times) > _DRIFT)  # what slows both since the warm-up is drift
    for name, own, usual, share in zip(SIDES, first.times, usuals, shares, strict=True):
        if share - shared > _STALL_SHARE and usual:
            yield codes.SLOW_CALLS.finding(
                f"The {name}'s usual call takes {duration(usual)}, and slower ones bring its mean to "
                f"{duration(fmean(own))}. They are {percent(share)} of its time, and are counted."
            )
    if len(times) >= _DRIFT_PAIRS and abs(moved := drift(times)) > _DRIFT:
        yield codes.DRIFT.finding(
            f"The baseline's time moved by {percent(moved, signed=True)} during the run. Pairing keeps the "
            f"speed-up valid, but {duration(fmean(times))} is only its mean."
        )


def _swings(times: Sequence[float]) -> bool:
    ordered, tenth = sorted(times), len(times) // 10
    return ordered[-1 - tenth] > _SWING * ordered[tenth]


def _dearer_launches(measured: Measurement) -> Iterator[Finding]:
    """Warn if the profiler's cost on the extra launches could be half of the difference, or more."""
    sides, (old_us, new_us) = measured.sides.values(), measured.passes[0].typical
    old, new = (side.launches or 0 for side in sides)
    explained_us = abs(old - new) * _PROFILER_US
    is_host_bound = any((side.device_us or 0) < BUSY * side.wall_us for side in sides)
    matters = explained_us > max(measured.options.margin * old_us, abs(old_us - new_us) / 2)
    if measured.traced_before and measured.passes[0].clock == "wall" and is_host_bound and matters:
        yield codes.TRACED_BEFORE.finding(
            f"The baseline makes {old} launches and the candidate {new}. An earlier trace in this "
            "process left "
            "each launch dearer, which may be much of the difference. The command starts a new process."
        )


def limits(measured: Measurement) -> Iterator[Finding]:
    """Where the result may not carry over to production."""
    if measured.outputs.compared and not measured.outputs.fresh:
        yield codes.FIXED_INPUTS.finding(
            "Outputs matched on only one set of values, so a stored result could pass. Give the functions "
            "arguments, and `--inputs` a function that draws new ones."
        )
    if measured.baseline.launches == measured.candidate.launches == 0:
        yield codes.NO_GPU_WORK.finding(
            "Neither side launched a kernel or a copy. Are the tensors on the GPU?"
        )
    size, cache = (
        measured.work.bytes if measured.work else measured.inputs.bytes,
        measured.environment.l2_bytes or 0,
    )
    if measured.passes[0].cache == "warm" and 0 < size < cache:
        yield codes.FITS_IN_CACHE.finding(
            f"The data ({scaled(size, 'B')}) fit in the L2 cache ({scaled(cache, 'B')}). If "
            "production reads them "
            "from memory, use `--cache cold`."
        )
