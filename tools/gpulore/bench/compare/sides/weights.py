"""The arrays that a function reaches by itself, and its gradients and optimizers: saved, and put back."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from gpulore.bench.compare.sides.arguments import Call
from gpulore.bench.compare.sides.side import Value
from gpulore.bench.compare.sides.survey import survey
from gpulore.bench.measure import values
from gpulore.bench.measure.arrays import memory_of
from gpulore.bench.measure.arrays.base import Memory
from gpulore.bench.measure.arrays.torch_tensors import is_parameter, is_tensor, local_part
from gpulore.bench.measure.reachable import Reachable, Slot, counters
from gpulore.bench.measure.values import Leaves


class Weights:
    """Make it before the function's first call. ``restore`` then returns to the state found here."""

    def __init__(self, function: Any, timed: Call, copies: dict[Memory, Any], room: int) -> None:
        """``copies`` is shared by the sides in a process, and may grow by ``room`` bytes."""
        self._roots, self._timed = {"": function, **timed.named()}, timed
        reachable = Reachable(self._roots)
        self.is_sharded = any(slot.key == "_local_tensor" for slot in reachable.slots.values())
        self.slots: dict[str, Slot] = {}
        self.saved: Leaves = {}
        self.left_out = 0
        for name, slot in sorted(self._found(reachable).items(), key=lambda item: values.size(item[1].array)):
            if not (memory := memory_of(slot.array)) or not values.is_buffer(slot.array):
                continue
            if memory not in copies and (room := room - slot.array.nbytes) < 0:
                self.left_out += 1
                continue
            if memory not in copies:
                copies[memory] = values.copy_of(slot.array)
            self.slots[name], self.saved[name] = slot, copies[memory]
        self._counters = {name: list(counters(slot.owner)) for name, slot in self.slots.items()}
        self._optimizers = list(map(_OptimizerState, reachable.optimizers))
        self._gradients = {
            id(each): (each, each.grad, values.copy_of(each.grad))
            for each in _learning(timed.parts() | self.arrays()).values()
        }
        self._keeps_gradients = True
        self.touched: set[str] = set()
        """The weights that a call has been seen to change."""
        self._sharing = ExitStack()

    def _found(self, reachable: Reachable) -> dict[str, Slot]:
        """Without the arguments and empty arrays."""
        given = [memory for part in self._timed.parts().values() if (memory := memory_of(part))]
        return {
            name: slot
            for name, slot in reachable.slots.items()
            if values.size(slot.array)
            and not ((own := memory_of(slot.array)) and any(map(own.overlaps, given)))
        }

    def survey(self) -> tuple[dict[str, Value], bool]:
        """Every array that the function reaches now, and whether others may be out of sight."""
        reachable, found = Reachable(self._roots), {}
        known = {id(slot.current()): name for name, slot in self.slots.items()}
        for path, slot in self._found(reachable).items():
            value, name = survey(slot.array), known.get(id(slot.array))
            found[name or f"own {path}"] = replace(
                value,
                pattern=value.pattern if name in self.saved else "other",
                is_registered=slot.is_registered,
                is_parameter=is_parameter(slot.array),
                has_gradient=any(each.grad is not None for each in _learning({path: slot.array}).values()),
                place=(os.getpid(), memory_of(slot.array) or id(slot.array)),
            )
        return found, reachable.is_sealed

    def adopt(self, names: Mapping[str, str], keeps_gradients: bool) -> None:
        """Rename the weights.

        One without a new name, such as a packed copy or a graph's buffer, is never written again, unless it
        may be trained.
        """
        self._keeps_gradients = keeps_gradients
        trained = {
            name: f"own {name}"
            for name, slot in self.slots.items()
            if slot.is_registered and (self._optimizers or _learning({name: slot.array}))
        }
        new = {old: name for old, name in (trained | dict(names)).items() if old in self.slots}
        self.slots, self.saved, self._counters = (  # type: ignore[assignment]
            {name: table[old] for old, name in new.items()}
            for table in (self.slots, self.saved, self._counters)
        )

    def arrays(self) -> Leaves:
        return {name: slot.current() for name, slot in self.slots.items()}

    def load(self, vary: Callable[[str, Any], Any], arguments: Leaves) -> Leaves:
        """Change the weights for a trial, reset the gradients, and return what each weight now holds."""
        contents = {name: vary(name, saved) for name, saved in self.saved.items()}
        for name, content in contents.items():
            if content is not self.saved[name]:
                self._write(name, content)
        self._reset_gradients(arguments | self.arrays())
        return contents

    def find_changes(self, contents: Leaves) -> None:
        self.touched.update(self._changed(contents))

    def _changed(self, contents: Leaves) -> list[str]:
        """A move to the GPU is no change."""
        unseen = ((name, array) for name, array in self.arrays().items() if name not in self.touched)
        return [
            name for name, array in unseen if not values.holds(array, values.moved_to(contents[name], array))
        ]

    def gradients(self, arguments: Leaves) -> Leaves:
        """Those that the call has changed, by the name of their tensor."""
        found = {
            name: each for name, each in _learning(arguments | self.arrays()).items() if each.grad is not None
        }
        return {name: each.grad for name, each in found.items() if self._has_new_gradient(each)}

    def _has_new_gradient(self, tensor: Any) -> bool:
        start = self._start_gradient(tensor)
        return (
            bool(values.copy_of(tensor.grad).any()) if start is None else not values.holds(tensor.grad, start)
        )

    def _start_gradient(self, tensor: Any) -> Any:
        return self._gradients.get(id(tensor), (None,) * 3)[2] if self._keeps_gradients else None

    def _reset_gradients(self, arrays: Leaves) -> None:
        """A gradient's buffer is kept and filled, since a captured graph may write to it."""
        learning = _learning(arrays)
        memories = (
            set(map(memory_of, arrays.values())) if any(e.grad is not None for e in learning.values()) else ()
        )
        for tensor in learning.values():
            if tensor.grad is not None and (
                not values.is_buffer(tensor.grad) or memory_of(tensor.grad) in memories
            ):
                tensor.grad = None
            if values.describe(start := self._start_gradient(tensor)) == values.describe(tensor):
                tensor.grad = start.clone() if tensor.grad is None else values.write(tensor.grad, start)
            elif tensor.grad is not None:
                values.write(tensor.grad, tensor.new_zeros(()).expand_as(tensor))

    def restore(self, names: Iterable[str]) -> None:
        """Put back these weights and those that calls change, with the optimizers' state."""
        for name in self.touched.union(names):
            self._write(name, self.saved[name])
        for owner, first in (each for name in self.touched for each in self._counters[name]):
            vars(owner).update(first)  # such as the position in a cache, which goes with its values
        for optimizer in self._optimizers:
            optimizer.restore()

    def _write(self, name: str, content: Any) -> None:
        slot = self.slots[name]
        slot.put_back()
        if values.is_buffer(slot.array) and tuple(slot.array.shape) == tuple(content.shape):
            values.write(slot.array, content)

    def share(self, other: Weights) -> bool:
        """Read the other side's copy of each equal weight that no call changes, and say if there was one.

        Equal copies differ in speed by where they lie, and no number of samples removes that.
        """
        has_shared = False
        for name in self.slots.keys() & other.slots.keys() - self.touched - other.touched:
            slot, theirs = self.slots[name], other.slots[name].array
            here, there = memory_of(slot.array), memory_of(theirs)
            is_alike = here and there and here != there and here[1:] == there[1:]
            if (
                is_alike
                and is_tensor(slot.array) == is_tensor(theirs)
                and values.holds(theirs, self.saved[name])
            ):
                with suppress(AttributeError, TypeError, RuntimeError):  # a tuple has no place to give up
                    self._point(slot, theirs)
                    has_shared = True
        return has_shared

    def _point(self, slot: Slot, other: Any) -> None:
        """A tensor takes the other's memory and keeps its identity. Any other array gives up its place."""
        if is_tensor(own := slot.array):
            data, own.data = own.data, other.data
            self._sharing.callback(setattr, own, "data", data)
        else:
            replace(slot, array=other).put_back()
            self._sharing.callback(slot.put_back)

    def reset(self) -> None:
        """Give back the other side's copies, and put back every weight, whoever changed it."""
        self._sharing.close()
        self.restore(self._changed(self.saved))

    def close(self) -> None:
        self.reset()
        for tensor, gradient, content in self._gradients.values():
            tensor.grad = values.write(gradient, content) if values.is_buffer(gradient) else gradient


def _learning(arrays: Leaves) -> Leaves:
    return {
        name: each for name, each in arrays.items() if is_tensor(each) and each.requires_grad and each.is_leaf
    }


class _OptimizerState:
    def __init__(self, optimizer: Any) -> None:
        self._optimizer = optimizer
        self._found = {
            key: {name: values.copy_of(local_part(each)) for name, each in state.items()}
            for key, state in optimizer.state.items()
        }

    def restore(self) -> None:
        """Give the state its first values, and drop what calls have added."""
        states = self._optimizer.state
        is_captured = any(group.get("capturable") for group in self._optimizer.param_groups)
        for key, state in list(states.items()):
            if found := self._found.get(key):
                self._fill(state, found)
            elif is_captured:  # a graph may write to these buffers, and zeros are how they start
                self._fill(
                    state,
                    {name: each.new_zeros(each.shape) for name, each in state.items() if is_tensor(each)},
                )
            else:
                del states[key]

    @staticmethod
    def _fill(state: dict[str, Any], contents: Leaves) -> None:
        for name, content in contents.items():
            buffer = local_part(state.get(name))
            if is_tensor(content) and values.describe(buffer) == values.describe(content):
                values.write(buffer, content)
            elif isinstance(content, values.SCALARS):
                state[name] = content
