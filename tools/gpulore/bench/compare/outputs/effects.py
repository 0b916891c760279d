"""A copy of everything that one call left behind."""

from __future__ import annotations

from dataclasses import dataclass, field

from gpulore.bench.measure.arrays.base import Memory
from gpulore.bench.measure.closeness import distance, rounding_tolerance
from gpulore.bench.measure.values import Leaves, describe


@dataclass(frozen=True)
class Effect:
    returned: Leaves
    written: Leaves = field(default_factory=dict)
    """The arguments that it changed."""
    state: Leaves = field(default_factory=dict)
    """The parameters and buffers that it changed."""
    gradients: Leaves = field(default_factory=dict)
    """The gradients that it changed, under paths such as ``gradient of argument 1``."""
    layouts: dict[str, Memory] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    """For each returned array that shares memory with an argument or a parameter, the path of that."""
    subclasses: dict[str, str] = field(default_factory=dict)
    """The type's name for each returned part that is a tensor subclass."""
    kept_changing: bool = False
    """Whether the output changed between the return and the device's falling idle."""
    left_a_thread: bool = False
    seconds: float = 0.0

    @property
    def parts(self) -> Leaves:
        return self.returned | self.written | self.state | self.gradients


def gradient_of(path: str) -> str:
    return f"gradient of {path}"


def agree(first: Leaves, second: Leaves, *, exactly: bool = False) -> bool:
    """Whether two outputs are equal, by default to within the rounding of their types."""
    return first.keys() == second.keys() and all(
        describe(part) == describe(second[path])
        and distance(part, second[path]) <= (0 if exactly else rounding_tolerance(part))
        for path, part in first.items()
    )
