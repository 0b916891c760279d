"""Runs the baseline again on one draw, to show how large its own error is."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from gpulore.bench.compare.inputs import Draw
from gpulore.bench.compare.outputs.calling import run, run_baseline
from gpulore.bench.compare.outputs.effects import Effect, agree
from gpulore.bench.compare.outputs.tolerance import Basis, Reference
from gpulore.bench.compare.sides import Sides
from gpulore.bench.measure import values
from gpulore.bench.measure.arithmetic import is_float
from gpulore.bench.measure.arrays import library_of
from gpulore.bench.measure.arrays.torch_tensors import is_tensor
from gpulore.bench.measure.observers import Subject
from gpulore.bench.measure.variation import nudged
from gpulore.support.errors import GpuloreError

# The cheapest and surest come first. Flips are rare events, so they get several chances to show.
_ORDER = (Basis.NUDGED, Basis.WIDE, Basis.NUDGED, *[Basis.SHAKEN] * 4)
_SHAKE = 4
_WIDE_COPIES = 3  # room for the float64 arguments and results, and for what lies between them


class References:
    """Each run is made when it is first asked for, and kept for the other parts of the round."""

    def __init__(
        self, sides: Sides, draw: Draw, seed: int, expected: Effect, found: Effect, *, as_tf32: bool
    ) -> None:
        self._nudge = partial(nudged, as_tf32=as_tf32)
        self._sides, self._draw, self._seed, self._expected = sides, draw, seed, expected
        self._found = found
        self._made: dict[int, Effect | None] = {}
        self.why_not_wide = ""
        """Why a run in float64 was tried in vain."""

    @cached_property
    def rerun(self) -> Effect:
        """A call on the same values with another seed."""
        return run_baseline(self._sides, self._draw, self._seed + 1)

    @cached_property
    def moving(self) -> set[str]:
        """The paths at which each side differs from itself, on the same values and with the same seed.

        The baseline must do so by more than rounding, which the order of a GPU's additions can cause.
        """
        sides = self._sides

        def changing(subject: Subject, first: Effect, *, exactly: bool) -> set[str]:
            again = run(sides, subject, self._draw, self._seed).parts
            pairs = ((path, {path: part}, {path: again.get(path)}) for path, part in first.parts.items())
            return {path for path, old, new in pairs if not agree(old, new, exactly=exactly)}

        in_baseline = changing(sides.baseline, self._expected, exactly=False)
        return in_baseline & changing(sides.candidate, self._found, exactly=True)

    def __iter__(self) -> Iterator[Reference]:
        for index, basis in enumerate(_ORDER):
            if index not in self._made:
                self._made[index] = self._wide() if basis is Basis.WIDE else self._nudged(basis)
            if effect := self._made[index]:
                yield Reference(basis, effect)

    def _nudged(self, basis: Basis) -> Effect | None:
        sides, draw, strength = self._sides, self._draw, _SHAKE if basis is Basis.SHAKEN else 1

        def moved(contents: dict[str, Any]) -> dict[str, Any]:
            floats = {path: each for path, each in contents.items() if is_float(each)}
            return {
                path: self._nudge(each, sides.coin.getrandbits(31), strength) for path, each in floats.items()
            }

        with suppress(GpuloreError, MemoryError, RuntimeError):  # it needs symmetry, say, or there is no room
            held = {path: pair.content for path, pair in sides.held.pairs.items()} | draw.held
            arguments, held = moved(draw.variable()), moved(held)
            if arguments or held:
                return run_baseline(sides, replace(draw.holding(arguments), held=held), self._seed)
        return None

    def _wide(self) -> Effect | None:
        sides, draw = self._sides, self._draw
        arrays = [
            *draw.contents.values(),
            *self._expected.parts.values(),
            *sides.held.arrays("baseline").values(),
        ]
        if (
            8 * _WIDE_COPIES * sum(values.size(each) for each in arrays if is_float(each))
            > sides.free_bytes()
        ):
            self.why_not_wide = "it would not fit in memory"
            return None
        try:
            if any(map(is_tensor, [*draw.parts().values(), *sides.held.arrays("baseline").values()])):
                from gpulore.bench.measure.torch_modes import call_widened

                return run(sides, sides.baseline, draw, self._seed, through=call_widened)
            wide = _widened(draw)
            return run_baseline(sides, wide, self._seed) if wide else None
        except (GpuloreError, MemoryError, RuntimeError) as error:
            self.why_not_wide = str(error.__cause__ or error).partition("\n")[0][:80].rstrip(".")
            return None


def _widened(draw: Draw) -> Draw | None:
    """None if no argument has a wider type."""

    def widen(array: Any) -> Any:
        library = library_of(array)
        return library.widen(array) if library else array

    draw.load()
    wide = draw.with_arrays(widen)
    if all(
        new is old or values.describe(new) == values.describe(old)
        for new, old in zip(wide.parts().values(), draw.parts().values(), strict=True)
    ):
        return None
    return replace(wide, contents=values.snapshot(wide.parts()))
