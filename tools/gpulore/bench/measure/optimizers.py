"""The state of torch's optimizers: the same at the start of each check, and put back after."""

from __future__ import annotations

from typing import Any

from gpulore.bench.measure import values
from gpulore.bench.measure.arrays.torch_tensors import is_tensor, local_part


class OptimizerState:
    def __init__(self, optimizer: Any) -> None:
        self._optimizer = optimizer
        self._found = {key: values.snapshot(_local(state)) for key, state in optimizer.state.items()}

    def load(self) -> None:
        """Give the state its first values, and drop what calls have added."""
        states = self._optimizer.state
        is_captured = any(group.get("capturable") for group in self._optimizer.param_groups)
        for key, state in list(states.items()):
            if found := self._found.get(key):
                _fill(state, found)
            elif is_captured:  # a graph may write to these buffers, and zeros are how they start
                _fill(
                    state,
                    {name: each.new_zeros(each.shape) for name, each in state.items() if is_tensor(each)},
                )
            else:
                del states[key]


def _local(state: dict[str, Any]) -> values.Leaves:
    return {name: local_part(each) for name, each in state.items()}


def _fill(state: dict[str, Any], contents: values.Leaves) -> None:
    buffers = _local(state)
    for name, content in contents.items():
        if is_tensor(content) and values.describe(buffers.get(name)) == values.describe(content):
            values.write(buffers[name], content)
        elif isinstance(content, values.SCALARS):
            state[name] = content
