"""The output checks, with the same calls on every rank.

In one process, what a check sees decides which call comes next. Ranks see different values, so here a call
is made by all of them or by none. A guard goes only as far as it can without a call of its own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, cast

from gpulore.bench.compare.checking import Checks
from gpulore.bench.compare.guards import make_guards
from gpulore.bench.compare.guards.base import Guard, Messages
from gpulore.bench.compare.guards.cached import Cached
from gpulore.bench.compare.inputs import Draw
from gpulore.bench.compare.outputs.calling import load
from gpulore.bench.compare.outputs.effects import Effect
from gpulore.bench.compare.outputs.references import References
from gpulore.bench.compare.outputs.rounds import Round, Values
from gpulore.bench.compare.outputs.tolerance import Reference
from gpulore.bench.compare.pilot import Sketch
from gpulore.bench.compare.reasons import ReasonCode
from gpulore.bench.compare.sides import Sides


class ChecksInStep(Checks):
    def __init__(self, sides: Sides) -> None:
        super().__init__(sides)
        self._guards = make_guards(cast("Sides", _WithoutCalls(sides)))
        sides.findings.add(
            ReasonCode.RANKS,
            f"Each sample is the time of the slowest of {sides.meter.ranks} ranks. Every rank's outputs were "
            "compared, but not on other signs, scales or parameters.",
        )

    def before_timing(self) -> None:
        sides = self._sides
        self._first_call_of_candidate()
        self._compare_twice()
        load(sides, "baseline", sides.inputs.timed)

    def after_timing(self, baseline: Sketch) -> None:
        self._compare_twice()
        for message in Cached(self._sides).quick_on_known_values():
            self._sides.findings.add(ReasonCode.CACHED, str(message))
        self._sides.held.restore()

    def after_step(self) -> None:
        """Take on what other ranks have found, so that all refuse together, and go on with one coin."""
        super().after_step()
        sides = self._sides
        for rank, findings in enumerate(sides.meter.gather(sides.findings.so_far())):
            known = {finding.code for finding in sides.findings.so_far()}
            for code, message, remedy in ((each.code, each.message, each.remedy) for each in findings):
                if code not in known:
                    sides.findings.add(code, f"On rank {rank}: {message}", remedy=remedy)
        summaries = sides.meter.gather(self.summary)  # in a pipeline, only the last rank has an output
        self.summary = max(summaries, key=lambda each: (each.compared, each.error))
        self._share_coin()

    def _ask(self, question: Callable[[Guard], Messages], *, first_only: bool = False) -> bool:
        def up_to_a_call(guard: Guard) -> Messages:
            with suppress(_OutOfStep):
                yield from question(guard)

        return super()._ask(up_to_a_call, first_only=first_only)

    def _share_coin(self) -> None:
        coin = self._sides.coin
        coin.seed(self._sides.meter.gather(coin.getrandbits(64))[0])

    def _compare_twice(self) -> None:
        """On the timed values, and on new ones if any rank has them."""
        inputs, gather = self._sides.inputs, self._sides.meter.gather
        self._compare(inputs.timed)
        for make in (inputs.remade, inputs.jittered):
            draw = make()
            if any(gather(draw is not None)):
                self._compare(draw or inputs.timed)
                break
        self._sides.held.restore()

    def _compare(self, draw: Draw) -> None:
        self._share_coin()
        super()._compare(draw)

    def _round(self, values: Values, draw: Draw, seed: int, expected: Effect, found: Effect) -> Round:
        """Make the baseline's further runs in advance: those on nudged values only if a rank needs them."""
        references = _NeverWide(self._sides, draw, seed, expected, found, as_tf32=False)
        round_ = replace(super()._round(values, draw, seed, expected, found), reruns=_Made(references.rerun))
        if any(self._sides.meter.gather(bool(round_.wrong))):
            return replace(round_, reruns=_Made(references.rerun, list(references), references.moving))
        return round_


class _OutOfStep(Exception):
    """A guard wants a call that other ranks may not make."""


@dataclass(frozen=True)
class _WithoutCalls:
    """The sides as a guard sees them."""

    _sides: Sides

    def __getattr__(self, name: str) -> Any:
        if name in ("bind", "calls", "call_once"):
            raise _OutOfStep
        return getattr(self._sides, name)


class _NeverWide(References):
    def _wide(self) -> None:
        """Whether float64 fits may differ between ranks, and a collective needs one type on all."""


@dataclass
class _Made:
    rerun: Effect
    references: Sequence[Reference] = ()
    moving: set[str] = field(default_factory=set)
    why_not_wide: str = ""

    def __iter__(self) -> Iterator[Reference]:
        return iter(self.references)
