"""Decides which passes to time, by which clock and in what order, and runs them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median

from gpulore.bench.analysis.machine import Readings
from gpulore.bench.analysis.statistics import drift, estimate_speedup
from gpulore.bench.analysis.traces.read import Trace
from gpulore.bench.compare.pilot import Sketch, add_traces, warm
from gpulore.bench.compare.reasons import GUARD_CODES, ReasonCode
from gpulore.bench.compare.record import Samples, TimedClock
from gpulore.bench.compare.sides import Sides
from gpulore.bench.compare.timing.explaining import trace_sides
from gpulore.bench.compare.timing.observing import Observations
from gpulore.bench.compare.timing.placement import Placement
from gpulore.bench.compare.timing.power import LOOK_S, cap_could_matter, differ_under_the_cap
from gpulore.bench.compare.timing.sampling import Sampler
from gpulore.bench.compare.timing.stopping import StoppingRule
from gpulore.bench.measure.device import Unsupported
from gpulore.bench.measure.telemetry import Telemetry
from gpulore.support.errors import GpuloreError

_SECOND_CLOCK_S = 0.03
_LEAST_WARM_UP_S = 0.03
_STILL_FALLING = 0.05
_PROFILER_US = 3  # what an attached profiler adds to a launch


@dataclass
class Timing:
    """The steps of the timing, and what they have measured so far."""

    sides: Sides
    observations: Observations
    on_trace: Callable[[Sketch, Sketch], object]
    """Gets the baseline's and the candidate's sketch, as soon as the pilot has traced them."""
    placement: Placement
    is_brief: bool = False
    """Whether to stop at the first verdict, and take no second look by the other clock or under a cap."""
    sketches: list[Sketch] = field(default_factory=list)
    traces: list[Trace] = field(default_factory=list)
    passes: list[Samples] = field(default_factory=list)
    readings: Readings = field(default_factory=Readings)
    traced_before: bool = False
    _has_tried_to_trace: bool = False

    def warm_up(self) -> None:
        sides = self.sides
        sides.inputs.timed.load()
        if any(sides.meter.gather(self.placement.share())):
            sides.calls[1]()  # a compiled candidate may record its graph anew
        most_s = max(sides.options.budget / 40, _LEAST_WARM_UP_S)
        self.sketches = warm(sides.meter, sides.calls, most_s, sides.step)

    def margin(self) -> float:
        """The margin by which the passes are to be judged."""
        options = self.sides.options
        if not self.passes:
            return options.margin
        estimate = estimate_speedup(*self.passes[0].times, options.alpha)
        return StoppingRule(options, self.passes[0].allowance).margin_for(estimate)

    def steps(self) -> list[Callable[[], None]]:
        """The steps after the warm-up. A trace slows every later launch, so wall time is taken before any."""
        if self._wall_decides():
            return [self._observe, self._time, self._trace_fully]
        return [self._trace, self._observe, self._trace_fully, self._time]

    def _wall_decides(self) -> bool:
        if self.sides.options.clock != "auto":
            return self.sides.options.clock == "wall"
        return self._is_host_bound()

    def _is_host_bound(self) -> bool:
        return not self.sides.meter.device.is_gpu or any(sketch.is_host_bound for sketch in self.sketches)

    def _may_trace(self) -> bool:
        return self.sides.meter.device.is_gpu and self.sides.meter.ranks == 1 and not self._has_tried_to_trace

    def _uses_gpu(self) -> bool:
        return any(sketch.launches for sketch in self.sketches)

    def _may_reach_cap(self) -> bool:
        return any(sketch.keeps_gpu_busy for sketch in self.sketches)

    def _trace(self) -> None:
        """Add GPU activity to the pilot's sketches, unless that has been tried."""
        if not self._may_trace():
            return
        self._has_tried_to_trace = True
        needs_trace = self.sides.options.clock == "device"
        self.sides.step("tracing both sides")
        try:
            add_traces(self.sides.meter, self.sides.calls, self.sketches)
        except Unsupported as error:
            if needs_trace:
                raise
            self.observations.unavailable("device time", error)
        if needs_trace and not self._uses_gpu():
            raise GpuloreError("neither side runs anything on the GPU", hint="Leave out --clock device.")
        self.on_trace(*self.sketches)

    def _prepare_for(self, observer: str) -> None:
        self.sides.step(f"observing with {observer}", limited=False)
        self.sides.inputs.timed.load()

    def _observe(self) -> None:
        for subject in (self.sides.baseline, self.sides.candidate):
            self.sides.settings.enter(subject.side)
            self.observations.inspect(subject, self._prepare_for)

    def _trace_fully(self) -> None:
        sides = self.sides
        if sides.options.explain or sides.options.claims:
            self._prepare_for("the profiler")
            try:
                self.traces = trace_sides(sides.meter, sides.calls, self.sketches, sides.options.claims)
            except Unsupported as error:
                self.observations.unavailable("the explanation", error)

    def _time(self) -> None:
        """Time both sides on the deciding clock, then briefly on the other.

        The clock is chosen before sampling, so choosing it cannot bias the verdict.
        """
        sides, meter, budget = self.sides, self.sides.meter, self.sides.options.budget
        sides.inputs.timed.load()
        by_wall = self._wall_decides() or not (self._may_trace() or self._uses_gpu())
        clock: TimedClock = "wall" if by_wall else "device"
        allowance = max(
            meter.gather(self.placement.allowance(is_host_bound=by_wall and self._is_host_bound()))
        )
        sampler = Sampler(
            meter, sides.calls, self.sketches, sides.options, sides.coin, sides.step, allowance, self.is_brief
        )
        deadline, self.traced_before = meter.now() + budget, by_wall and meter.has_traced()
        with meter.telemetry() as telemetry, self.observations.watching():
            if sides.options.regime == "sustained":
                self.passes += [sampler.sustained(0.9 * budget), sampler.burst(clock, 0.1 * budget)]
                self._trace()
            elif self.is_brief:
                self.passes.append(sampler.burst(clock, budget))
                self._trace()
            else:
                needed = 1.1 * sampler.sustained_needs_s() + LOOK_S
                reserved = needed if self._may_reach_cap() and needed <= 0.6 * budget else 0
                self.passes.append(sampler.burst(clock, budget - reserved))
                self._trace()
                if self._uses_gpu() and not any(sketch.is_slow for sketch in self.sketches):
                    self.passes.append(sampler.burst("device" if by_wall else "wall", _SECOND_CLOCK_S))
                self._time_under_a_cap(sampler, telemetry, max(deadline - meter.now(), reserved))
        self.readings = telemetry.so_far()
        self._confirm_steadiness()
        if self.traced_before:
            self._warn_of_dearer_launches()

    def _time_under_a_cap(self, sampler: Sampler, telemetry: Telemetry, left_s: float) -> None:
        """Add a sustained pass if there is a sign that it would disagree, or say why there is none."""
        sides, speedup = self.sides, estimate_speedup(*self.passes[0].times).speedup
        if any(sketch.is_slow for sketch in self.sketches):  # each call is a block of its own
            return
        is_faulted = any(finding.code in GUARD_CODES for finding in sides.findings.so_far())
        if not cap_could_matter(self.sketches, speedup, same_data=not (is_faulted or sampler.allowance)):
            return
        if not telemetry.available:
            hint = "Install nvidia-ml-py, or pass `--regime sustained` if the GPU may reach its power cap."
            self.observations.unavailable("telemetry", GpuloreError("NVML does not answer", hint=hint))
            return
        if left_s >= LOOK_S:
            sides.step("reading each side's power")
            is_called_for = differ_under_the_cap(sides.meter, sides.calls, self.sketches, telemetry)
            left_s -= LOOK_S
        else:
            is_called_for = telemetry.so_far().reached_power_cap()
        needed = sampler.sustained_needs_s()
        if is_called_for and left_s >= needed:
            self.passes.append(sampler.sustained(min(left_s, 1.5 * needed)))
        elif is_called_for:
            sides.findings.add(
                ReasonCode.SUSTAINED_SKIPPED,
                f"The GPU reached its power cap, and sustained blocks need {needed:.0f} s where "
                f"{max(left_s, 0):.1f} s of the budget were left. This verdict holds for short bursts; "
                "raise `--budget` to see both.",
            )

    def _confirm_steadiness(self) -> None:
        """A warm-up that was cut short did harm only if that side went on gaining on the other."""
        old, new = (drift(times) for times in self.passes[0].times)
        for sketch, own, other in zip(self.sketches, (old, new), (new, old), strict=True):
            is_falling = len(self.passes[0].baseline_us) >= 6 and own < min(other, 0) - _STILL_FALLING
            sketch.steady = sketch.steady or not is_falling

    def _warn_of_dearer_launches(self) -> None:
        """Warn if the profiler's cost on the extra launches could be half of the difference, or more."""
        old, new = (sketch.launches or 0 for sketch in self.sketches)
        old_us, new_us = map(median, self.passes[0].times)
        explained_us, gap_us = (old - new) * _PROFILER_US, old_us - new_us
        matters = (
            abs(explained_us) > self.sides.options.margin * old_us and abs(explained_us) >= abs(gap_us) / 2
        )
        if matters and not all(sketch.keeps_gpu_busy for sketch in self.sketches):
            self.sides.findings.add(
                ReasonCode.TRACED_BEFORE,
                f"The baseline makes {old} launches and the candidate {new}. An earlier trace in this "
                "process left each launch dearer, which may be much of the difference. `--clock wall` in a "
                "new process times before it traces.",
            )
