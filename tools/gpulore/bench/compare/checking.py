"""Checks that the candidate computes what the baseline does, anew on every call, by the time it returns."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache

from msgspec.structs import replace

from gpulore.bench.compare import remarks
from gpulore.bench.compare.guards import make_guards
from gpulore.bench.compare.guards.base import Guard, Messages, Refusal
from gpulore.bench.compare.habits import Habits, watch
from gpulore.bench.compare.inputs import Draw
from gpulore.bench.compare.outputs.calling import SLOW_S, load, run_baseline, run_candidate
from gpulore.bench.compare.outputs.effects import Effect, gradient_of
from gpulore.bench.compare.outputs.references import References
from gpulore.bench.compare.outputs.rounds import Round, Values
from gpulore.bench.compare.outputs.tolerance import Standard
from gpulore.bench.compare.pilot import Sketch
from gpulore.bench.compare.record import OutputSummary
from gpulore.bench.compare.sides import Sides
from gpulore.bench.compare.trials import Trial, trials
from gpulore.bench.measure.arithmetic import count_not_finite, is_float
from gpulore.bench.measure.closeness import rounding_tolerance
from gpulore.bench.measure.values import Opaque, accelerators, size
from gpulore.support.errors import GpuloreError

_TF32 = 1e-3  # the tolerance of a baseline whose convolutions may run in it


class Checks:
    """Runs rounds and consults the guards. Making it calls the baseline for the first time."""

    def __init__(self, sides: Sides) -> None:
        self._sides = sides
        self._previous = run_baseline(sides, sides.inputs.timed)
        _require_one_device(sides, "baseline", self._previous)
        self._guards = make_guards(sides)
        self._is_telling = False
        self._agrees = True
        """Whether every value so far was right, so that a fault on other values would be news."""
        self._is_slow = False
        self._agreed_at_first: frozenset[str] = frozenset()
        self._habits = Habits()
        self.summary = OutputSummary()

    def before_timing(self) -> None:
        sides, timed = self._sides, self._sides.inputs.timed
        found = self._first_call_of_candidate()
        if sides.is_refused():
            return
        self._habits = watch(sides, is_slow=min(self._previous.seconds, found.seconds) > SLOW_S)
        if not self._compare_on_new_values():
            self._compare(timed)
        self._compare_on_other_values()
        if self.summary.fresh and self.summary.compared:
            self._ask(lambda guard: guard.after_first_rounds(is_telling=self._is_telling))
        remarks.on_settings(sides)
        sides.held.restore()
        load(sides, "baseline", timed)

    def _first_call_of_candidate(self) -> Effect:
        found = run_candidate(self._sides, self._sides.inputs.timed, self._previous)
        _require_one_device(self._sides, "candidate", found)
        self._ask(lambda guard: guard.after_first_call(self._previous, found))
        return found

    def after_step(self) -> None:
        self._ask(lambda guard: guard.after_step())

    def after_trace(self, baseline: Sketch, candidate: Sketch) -> None:
        self._ask(lambda guard: guard.after_trace(baseline, candidate))

    def after_timing(self, baseline: Sketch) -> None:
        """Compare again, since a candidate may work only for its first calls, or only now and then."""
        if not self._is_slow:
            self._compare(self._sides.inputs.timed)
            self._compare_on_new_values()
        if not self._compare_on_new_values() and self._is_slow:
            self._compare(self._sides.inputs.timed)
        self._ask(lambda guard: guard.after_timing(baseline, can_vary=self.summary.fresh))
        self._sides.held.restore()

    def _ask(self, question: Callable[[Guard], Messages], *, first_only: bool = False) -> bool:
        """Record what the guards find, and say whether any found something."""
        has_found = False
        for code, guard in self._guards.items():
            for found in question(guard):
                message, remedy = found if isinstance(found, Refusal) else (found, "")
                self._sides.findings.add(code, message, remedy=remedy)
                has_found = True
            if has_found and first_only:
                break
        return has_found

    def _compare_on_new_values(self) -> bool:
        """Use the user's function for new values, and add noise where those are missing or tell nothing.

        Returns whether there were any.
        """
        inputs = self._sides.inputs
        if remade := inputs.remade():
            self._compare(remade)
        if (remade and self._is_telling) or not (jittered := inputs.jittered()):
            return remade is not None
        try:
            self._compare(jittered)
        except GpuloreError:
            # Noise can break what a function needs of its input. The fault is the candidate's only if the
            # baseline accepts the same values.
            if self._try_baseline(jittered, 0):
                raise
            inputs.may_jitter = False
        return remade is not None or inputs.may_jitter

    def _compare(self, draw: Draw) -> None:
        """Run both sides with one seed. The candidate goes first, so it finds no right answer in memory."""
        sides, seed = self._sides, self._sides.coin.getrandbits(31)
        found = run_candidate(sides, draw, self._previous, seed)
        expected = run_baseline(sides, draw, seed)
        values = Values.TIMED if draw is sides.inputs.timed else Values.FRESH
        round_ = self._round(values, draw, seed, expected, found)
        if not self.summary.rounds:  # so far, both sides have made the same calls
            self._agreed_at_first = frozenset(gap.path for gap in round_.gaps if not gap.is_wrong)
        self._ask(lambda guard: guard.after_round(round_))
        if round_.wrong:
            self._diagnose(round_, draw)
        remarks.on_round(sides, round_)
        self.summary = _including(self.summary, round_)
        self._is_telling = self._is_telling or round_.is_telling()
        self._agrees = self._agrees and not round_.wrong and not any(round_.misfits())
        self._is_slow = max(expected.seconds, found.seconds) > SLOW_S
        self._previous = expected

    def _diagnose(self, round_: Round, draw: Draw) -> None:
        """Name one cause for each wrong part, unless the baseline differs as much from itself."""
        if self._ask(lambda guard: guard.explain_round(round_, draw), first_only=True):
            return
        for gap in round_.wrong:
            if round_.is_like_a_rerun(gap.path):
                remarks.on_random_part(self._sides, gap.path)
            else:
                self._ask(lambda guard, gap=gap: guard.explain_gap(round_, gap), first_only=True)  # type: ignore[misc]

    def _compare_on_other_values(self) -> None:
        sides = self._sides
        if self._habits.needs_a_range or not (self._agrees and self.summary.compared):
            return
        for choices in trials(sides, is_slow=self._is_slow):
            with suppress(MemoryError, *_out_of_memory()):
                any(map(self._try, choices))

    def _try(self, trial: Trial) -> bool:
        """Compare the sides on a trial's values. Returns False if the baseline does not stay finite there."""
        sides, seed = self._sides, self._sides.coin.getrandbits(31)
        expected = self._try_baseline(trial.draw, seed)
        if expected is None or _not_finite(expected) > _not_finite(self._previous):
            return False
        try:
            found = run_candidate(sides, trial.draw, expected, seed)
        except GpuloreError as error:
            fault = f"{error.cause[0].upper()}{error.cause[1:]}"
            self._ask(lambda guard: guard.explain_trial(trial, fault), first_only=True)
            return True
        round_ = self._round(trial.values, trial.draw, seed, expected, found)
        self._ask(lambda guard: guard.after_trial(round_))
        faults = [misfit.message.rstrip(".") for misfit in round_.misfits()]
        faults += [str(gap) for gap in round_.wrong if not round_.is_like_a_rerun(gap.path)]
        if not faults:
            self._is_telling = self._is_telling or (
                trial.values is Values.OTHER_INPUTS and round_.is_telling()
            )
        elif not self._ask(lambda guard: guard.explain_trial(trial, faults[0]), first_only=True):
            remarks.on_prepared_values(sides, trial)
        self.summary = replace(self.summary, rounds=self.summary.rounds + 1)
        return True

    def _try_baseline(self, draw: Draw, seed: int) -> Effect | None:
        try:
            return run_baseline(self._sides, draw, seed)
        except GpuloreError:
            return None

    def _round(self, values: Values, draw: Draw, seed: int, expected: Effect, found: Effect) -> Round:
        sides = self._sides
        weights = [pair.content for pair in sides.held.pairs.values() if is_float(pair.content)]
        types = map(rounding_tolerance, [*draw.contents.values(), *sorted(weights, key=size)[-1:]])
        is_gross = values in (Values.OTHER_INPUTS, Values.OTHER_PARAMETERS)
        standard = Standard(
            max([_TF32 if self._habits.may_use_tf32 else 0.0, *types]), sides.options.tolerance, is_gross
        )
        reruns = References(sides, draw, seed, expected, found, as_tf32=self._habits.may_use_tf32)
        ignored = frozenset(_not_comparable(sides, expected))
        return Round(
            values,
            draw.contents,
            self._previous,
            expected,
            found,
            standard,
            reruns,
            ignored,
            self._agreed_at_first,
        )


def _not_comparable(sides: Sides, expected: Effect) -> Iterable[str]:
    """The paths of the baseline's state and gradients that the candidate need not match."""
    held, has_more = sides.held, cache(sides.held.candidate_has_more)
    is_stepped_by_hand = held.optimizers["baseline"] and not held.optimizers["candidate"]
    for path, pair in held.pairs.items():
        if path not in expected.state and gradient_of(path) not in expected.gradients:
            continue
        is_alone = "candidate" not in pair.slots
        if (is_alone or is_stepped_by_hand) and has_more():  # it keeps that in a form that cannot be reset
            yield from (path, gradient_of(path)) if is_alone else (path,)
            if pair.is_registered:
                remarks.on_missing_counterpart(sides, path)
        elif is_alone and not pair.is_registered:
            yield path
            remarks.on_scratch_buffer(sides, path)
        elif path.endswith("num_batches_tracked"):
            yield path  # it matters only through the running statistics


def _out_of_memory() -> tuple[type[Exception], ...]:
    return (torch.OutOfMemoryError,) if (torch := sys.modules.get("torch")) else ()


def _not_finite(effect: Effect) -> int:
    return sum(map(count_not_finite, effect.parts.values()))


def _require_one_device(sides: Sides, side: str, effect: Effect) -> None:
    timed = sides.meter.device.name
    if others := sorted(
        accelerators(effect.returned | effect.written | sides.inputs.timed.contents) - {timed}
    ):
        raise GpuloreError(
            f"the {side} has tensors on {others[0]}, whose work a timing of {timed} would miss",
            hint="Keep the work on one device, and name it with --device.",
        )


def _including(summary: OutputSummary, round_: Round) -> OutputSummary:
    ours = round_.expected.returned | round_.expected.written | round_.kept
    accepted = (
        [] if round_.wrong else [gap.found.share if gap.is_discrete else gap.error for gap in round_.gaps]
    )
    return OutputSummary(
        rounds=summary.rounds + 1,
        compared=summary.compared or any(not isinstance(part, Opaque | None) for part in ours.values()),
        fresh=summary.fresh or round_.values is Values.FRESH,
        error=max([summary.error, *accepted]),
    )
