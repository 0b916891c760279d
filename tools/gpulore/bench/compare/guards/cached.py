"""Refuses a candidate that returns a stored result, whether it is kept by pointer, content or call count."""

from dataclasses import replace

from gpulore.bench.compare.guards.base import Guard, Messages
from gpulore.bench.compare.inputs import Draw
from gpulore.bench.compare.outputs.calling import SLOW_S, run
from gpulore.bench.compare.outputs.effects import agree
from gpulore.bench.compare.outputs.rounds import Round, Values
from gpulore.bench.compare.outputs.tolerance import Gap
from gpulore.bench.compare.pilot import Sketch
from gpulore.bench.measure import values
from gpulore.bench.measure.arrays import is_array
from gpulore.bench.measure.closeness import distance
from gpulore.bench.measure.observers import Subject
from gpulore.bench.measure.tracing import Call
from gpulore.bench.measure.variation import jittered
from gpulore.support.errors import GpuloreError
from gpulore.support.units import duration

_TRIES = 5  # a suspicion that rests on a time must hold this often in a row
_LOOK_UP_US = 20


class Cached(Guard):
    _new_s = 0.0
    """How long the candidate's latest call on new values took."""

    def after_round(self, round_: Round) -> Messages:
        if round_.values is Values.FRESH:
            self._new_s = round_.found.seconds
        return ()

    def explain_gap(self, round_: Round, gap: Gap) -> Messages:
        """See whether the wrong part is the right answer to the previous round's values."""
        before, now = round_.previous.parts.get(gap.path), round_.answer.get(gap.path)
        is_alike = (
            round_.values is Values.FRESH
            and gap.path in round_.answer
            and values.describe(before) == values.describe(now)
        )
        if is_alike and distance(before, now) <= (
            0 if gap.is_discrete else min(gap.tolerance, gap.error / 2)
        ):
            yield f"Given new values, the candidate gave its previous {gap.path} again."

    def after_timing(self, baseline: Sketch, *, can_vary: bool) -> Messages:
        yield from self.quick_on_known_values() if can_vary else self._does_no_work(baseline)
        if not self.sides.inputs.timed.contents and self._ignores_its_tensors():
            yield "The candidate's output stays the same when the tensors that it names change."

    def quick_on_known_values(self) -> Messages:
        """A cache keyed by content gives right answers, but is quick only on values that it has seen.

        Several ranks make the same calls here, since they read the same times.
        """
        if self._new_s > SLOW_S and self._known_us() > self._new_s * 1e6 / 2:
            return  # one call clears a slow function
        times = self._slower_when_new(self.sides.candidate)
        if times and not self._slower_when_new(self.sides.baseline):
            seen, new = map(duration, times)
            yield f"The candidate takes {seen} on values that it has seen and {new} on new ones."

    def _known_us(self) -> float:
        self.sides.inputs.timed.load()
        return self.sides.meter.wall([self.sides.calls[1]])[0]

    def _slower_when_new(self, subject: Subject) -> tuple[float, float] | None:
        """Its times on known and on new values, if new ones took much longer on every try."""
        inputs, timed, gather = self.sides.inputs, self.sides.inputs.timed, self.sides.meter.gather

        def time_on(draw: Draw) -> float:
            draw.load()
            return self.sides.meter.wall([self.sides.bind(subject, draw)])[0]

        for _ in range(_TRIES):
            draw = inputs.remade() or inputs.jittered()
            is_alike = draw is not None and _shapes(draw) == _shapes(timed)  # new shapes may be compiled
            if not all(gather(is_alike)) or draw is None:
                return None
            if all(gather(draw.kwargs is timed.kwargs)):  # the same buffers
                _, seen, new = map(time_on, (timed, timed, draw))
            else:  # values may each take their own time, so time the new ones twice
                _, new, seen = map(time_on, (timed, draw, draw))
            if new < 2 * seen + _LOOK_UP_US:
                return None
        return seen, new

    def _does_no_work(self, baseline: Sketch) -> Messages:
        """Where inputs cannot be varied, a stored result shows only in how little the candidate does."""
        meter, candidate = self.sides.meter, self.sides.calls[1]
        if baseline.launches:
            if not all(meter.trace([candidate] * 2)):
                busy = duration(baseline.device_us or 0)
                yield f"The baseline keeps the GPU busy for {busy}, and the candidate gives it no work."
        elif _returns_one_object(candidate):
            took = min(meter.wall([candidate] * 3))
            if took < min(baseline.wall_us / 20, _LOOK_UP_US):
                yield f"The candidate returns the very same object each time, in {duration(took)}."

    def _ignores_its_tensors(self) -> bool:
        """Vary the tensors that both functions name, and see whether only the baseline reacts.

        The outputs need not agree then, since a candidate may rightly keep a prepared copy of its weights.
        """
        sides, timed, seed = self.sides, self.sides.inputs.timed, self.sides.coin.getrandbits(31)
        shared = {path: pair for path, pair in sides.held.pairs.items() if pair.is_shared}
        inputs = {path: pair for path, pair in shared.items() if not (pair.is_registered or pair.is_state)}
        if not inputs:
            return False
        varied = replace(timed, held={path: jittered(pair.content, seed) for path, pair in inputs.items()})

        def reacts(subject: Subject, *, exactly: bool) -> bool:
            before, after = (run(sides, subject, draw).returned for draw in (timed, varied))
            return not agree(before, after, exactly=exactly)

        try:
            return not reacts(sides.candidate, exactly=True) and reacts(sides.baseline, exactly=False)
        except GpuloreError:  # noise broke what a function needs of its data
            return False


def _shapes(draw: Draw) -> list[str]:
    return [values.describe(content) for content in draw.contents.values() if is_array(content)]


def _returns_one_object(call: Call) -> bool:
    results = call(), call()  # both are kept, so that the second cannot reuse the first one's memory
    first, second = (
        [values.address(part) for part in values.leaves(result, "").values() if part is not None]
        for result in results
    )
    return bool(first) and first == second
