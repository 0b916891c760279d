"""The parameters and state that the sides hold, whether they share them or each has an equal copy."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile
from typing import Any

from gpulore.bench.compare.inputs import Draw
from gpulore.bench.compare.options import SIDES
from gpulore.bench.measure import values
from gpulore.bench.measure.arithmetic import is_float
from gpulore.bench.measure.arrays import memory_of
from gpulore.bench.measure.arrays.torch_tensors import is_tensor
from gpulore.bench.measure.holdings import Holdings, Slot, counters, may_be_weights
from gpulore.bench.measure.observers import Subject
from gpulore.bench.measure.optimizers import OptimizerState
from gpulore.bench.measure.values import Leaves
from gpulore.bench.measure.variation import is_constant


@dataclass
class Pair:
    """An array of the baseline, and the candidate's counterpart if it has one."""

    slots: dict[str, Slot]
    """By side."""
    content: Any
    """A copy of the values that both had before the first call."""
    is_state: bool = False
    """Whether the baseline has been seen to change it."""
    is_touched: bool = False
    """Whether either side has been seen to change it."""
    counters: list[tuple[Any, dict[str, Any]]] = field(default_factory=list)
    """Each owner with its plain numbers and flags, such as a position, which go with the array's values."""

    @property
    def is_registered(self) -> bool:
        return self.slots["baseline"].is_registered

    @property
    def is_shared(self) -> bool:
        return len(self.slots) == 2 and len({memory_of(slot.array) for slot in self.slots.values()}) == 1

    def load(self, side: str, content: Any) -> None:
        slot = self.slots[side]
        slot.put_back()
        if values.is_buffer(slot.array) and values.describe(slot.array) == values.describe(content):
            values.write(slot.array, content)
        if self.is_touched:
            for owner, first in self.counters:
                vars(owner).update(first)


class Held:
    """Every check starts from the values that were found here, and ``restore`` puts them back.

    Arrays that only the candidate holds, such as packed weights or a graph's buffers, are never written,
    unless it trains them.
    """

    def __init__(self, subjects: tuple[Subject, Subject], timed: Draw, room: int) -> None:
        """``room`` is the number of bytes that copies may take."""
        self._subjects, self._timed = dict(zip(SIDES, subjects, strict=True)), timed
        found = {side: self._walk(side) for side in SIDES}
        ours, theirs = (each.writable(timed.parts()) for each in found.values())
        self.optimizers = {side: list(map(OptimizerState, each.optimizers)) for side, each in found.items()}
        self.pairs: dict[str, Pair] = {}
        self.left_out = 0
        """The number of arrays for whose copies there was no room."""
        for path, slot in sorted(ours.items(), key=lambda item: item[1].array.nbytes):
            if (room := room - slot.array.nbytes) < 0:
                self.left_out += 1
            else:
                self.pairs[path] = Pair({"baseline": slot}, values.copy_of(slot.array))
        self._uses_more = False
        self._unmatched = self._match(theirs)
        self._trained_alone = [
            Pair({"candidate": slot}, values.copy_of(slot.array))
            for slot in self._unmatched.values()
            if self._may_be_trained(slot) and (room := room - slot.array.nbytes) >= 0
        ]
        for pair in self.pairs.values():
            pair.counters = [each for slot in pair.slots.values() for each in counters(slot.owner)]

    def _may_be_trained(self, slot: Slot) -> bool:
        """A shard of a parameter needs no gradient itself, so an optimizer is a sign too."""
        learns = is_tensor(slot.array) and slot.array.requires_grad
        return slot.is_registered and (learns or bool(self.optimizers["candidate"]))

    def _walk(self, side: str) -> Holdings:
        return Holdings({"": self._subjects[side].function, **self._timed.named()})

    def _match(self, theirs: dict[str, Slot]) -> dict[str, Slot]:
        """Pair by memory first, then by values and the likest name. Returns the slots that are left."""
        by_memory = {memory_of(slot.array): path for path, slot in theirs.items()}
        for pair in self.pairs.values():
            if (path := by_memory.get(memory_of(pair.slots["baseline"].array))) in theirs:
                pair.slots["candidate"] = theirs.pop(path)
        by_kind = defaultdict(list)
        for path, slot in theirs.items():
            by_kind[values.describe(slot.array), _first_values(slot.array)].append(path)
        for is_exact in (True, False):  # so that no array takes the counterpart of a better match
            for path, pair in self.pairs.items():
                if by_kind and "candidate" not in pair.slots:
                    alike = by_kind.get((values.describe(pair.content), _first_values(pair.content)), [])
                    if match := _counterpart(path, pair, {name: theirs[name] for name in alike}, is_exact):
                        alike.remove(match)
                        pair.slots["candidate"] = theirs.pop(match)
        return theirs

    def arrays(self, side: str) -> Leaves:
        return {path: pair.slots[side].current() for path, pair in self.pairs.items() if side in pair.slots}

    def load(self, side: str, other: Mapping[str, Any]) -> None:
        """Give a side's arrays their first values, or those in ``other``."""
        for path, pair in self.pairs.items():
            if side in pair.slots:
                pair.load(side, other.get(path, pair.content))
        for pair in self._trained_alone if side == "candidate" else ():
            pair.load(side, pair.content)
        for optimizer in self.optimizers[side]:
            optimizer.load()

    def changed(self, side: str, other: Mapping[str, Any]) -> Leaves:
        """The side's arrays that a call has changed since ``load``. A move to the GPU is no change."""
        changed = {
            path: array
            for path, array in self.arrays(side).items()
            if not values.holds(array, values.moved_to(other.get(path, self.pairs[path].content), array))
        }
        for path in changed:
            self.pairs[path].is_touched = True
            self.pairs[path].is_state |= side == "baseline"
        return changed

    def restore(self) -> None:
        for side in SIDES:
            self.load(side, {})

    def note_use(self, by_baseline: set[int], by_candidate: set[int]) -> None:
        """Take the ids of what each side read. Two methods of one object may use different parts of it."""
        self._uses_more = any(
            id(pair.slots["candidate"].array) in by_candidate
            and id(pair.slots["baseline"].array) not in by_baseline
            for pair in self.pairs.values()
            if "candidate" in pair.slots and may_be_weights(pair.content)
        )

    def candidate_has_more(self) -> bool:
        """Whether it holds arrays of its own, which may be a prepared form of the baseline's."""
        known = [array for side in SIDES for array in self.arrays(side).values()]
        return self._uses_more or self._walk("candidate").has_more_than(
            [*known, *self._timed.parts().values()]
        )

    def other_weights(self) -> str | None:
        """The name of a parameter that both sides hold under one name and shape, with other values."""
        theirs = {(_words(path)[-1], values.describe(slot.array)) for path, slot in self._unmatched.items()}
        for path, pair in self.pairs.items():
            is_weight = (
                is_float(pair.content) and "candidate" not in pair.slots and not is_constant(pair.content)
            )
            if is_weight and (_words(path)[-1], values.describe(pair.content)) in theirs:
                return path
        return None


def _counterpart(path: str, pair: Pair, alike: dict[str, Slot], is_exact: bool) -> str | None:
    """Equal values say little about constants, so those need the same last name, or to be registered."""
    likeness = {name: _common_ending(path, name) for name in alike}
    least = max(len(_words(path)) - 1, 1) if is_exact else 0
    if alike and not pair.is_registered and bool((pair.content == pair.content.reshape(-1)[0]).all()):
        least = max(least, 1)
    names = sorted((name for name in alike if likeness[name] >= least), key=lambda name: -likeness[name])
    return next((name for name in names if values.holds(alike[name].array, pair.content)), None)


def _common_ending(path: str, other: str) -> int:
    """How many names at the end of two paths are the same."""
    pairs = zip(reversed(_words(path)), reversed(_words(other)), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


@lru_cache(maxsize=10_000)
def _words(path: str) -> list[str]:
    return re.findall(r"\w+", path) or [""]


def _first_values(array: Any) -> str:
    row = array[(0,) * (array.ndim - 1)][:4] if array.ndim else array
    return str((row.detach() if is_tensor(row) else row).tolist())
