"""The interpreter's state, and the ways in which it adds to the timeline."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from gpulore.bench.review.reading import libraries
from gpulore.bench.review.reading.values import (
    Arguments,
    Array,
    Const,
    Scope,
    Symbol,
    Value,
    constant,
    first_on_device,
    flatten,
    names_device,
    on_device,
)
from gpulore.bench.review.timeline import HOST, SOME_DEVICE, Kind, Loop, Place, Step, Timeline


class Modes(NamedTuple):
    """The settings that a program can switch, for good or inside a ``with``."""

    gradients: bool = True
    profiled: bool = False
    blocking: bool = False
    """CUDA_LAUNCH_BLOCKING is set."""
    current_gpu: str = "0"
    default_device: str = HOST
    in_model: bool = False


class Machine(ABC):
    def __init__(self, timeline: Timeline, scope: Scope) -> None:
        self.timeline, self.scope = timeline, scope
        self.stack: tuple[Place, ...] = ()
        self.arms: dict[Hashable, bool] = {}
        self.loops: tuple[Loop, ...] = ()
        self.arms_before_loop = 0
        self.modes = Modes()
        self.allowance = 0
        """Statements left. Without any, calls are not entered and loops are walked once, so the walk ends."""

    @abstractmethod
    def call(self, callee: Value, arguments: Arguments) -> Value: ...

    @abstractmethod
    def run_text(self, code: str) -> None:
        """Walk Python that is written in a string, as ``timeit`` takes it."""

    @abstractmethod
    def repeat(self, loop: Loop, body: Callable[[], object]) -> None: ...

    @property
    def place(self) -> Place:
        return self.stack[-1]

    @property
    def on_some_passes(self) -> bool:
        """Whether this point is under a condition inside a loop, such as ``if i >= warm_up``."""
        return bool(self.loops) and len(self.arms) > self.arms_before_loop

    def add(self, kind: Kind, **details: Any) -> Step:
        steps = self.timeline.steps
        steps.append(Step(kind, len(steps), self.stack, self.arms, self.loops, **details))
        return steps[-1]

    def launch(
        self, kind: Kind, what: Hashable, where: Value, inputs: Iterable[Value] = (), **more: Any
    ) -> Array:
        """Queue work on the device of ``where``, if it is on one, and return the result."""
        if on_device(where):
            self.add(
                kind,
                device=where.device,
                library=where.library,
                what=what,
                operands=tuple(filter(on_device, flatten(inputs))),
                gradients=self.modes.gradients,
                profiled=self.modes.profiled,
                **more,
            )
            if self.modes.blocking:
                self.add(Kind.WAIT)
        return Array(where.device, where.library)

    def operate(self, name: str, inputs: Iterable[Value]) -> Array:
        """An operation that runs where its inputs are."""
        values = list(flatten(inputs))
        arrays = (value for value in values if value.device == HOST)
        where = first_on_device(values) or next(arrays, Array(None))
        if where.device is None:
            self.unseen()
        return self.launch(Kind.OPERATION, _usual_name(name), where, values)

    def read_on_host(self, values: Iterable[Value]) -> None:
        """The host needs the contents of these values, so it waits for their devices."""
        for value in flatten(values):
            if on_device(value):
                self.add(Kind.TRANSFER, device=value.device)
            elif isinstance(value, Array) and value.device is None:
                self.unseen()

    def unseen(self, inputs: Iterable[Value] = ()) -> None:
        if not self.modes.in_model:
            self.add(Kind.UNSEEN, operands=tuple(filter(on_device, flatten(inputs))))

    def device_named(self, value: Value) -> str:
        """The device that a ``device`` argument means."""
        name = constant(value)
        if type(name) is int:
            return f"cuda:{name}" if name >= 0 else HOST
        if names_device(value):
            return name if ":" in name else f"{name}:{self.modes.current_gpu}"
        return HOST if isinstance(value, Const) and name != SOME_DEVICE else SOME_DEVICE

    def switch(self, name: str, arguments: Arguments) -> None:
        """Change the modes as the library's context or function ``name`` does."""
        setting = arguments.get(0, "mode") or arguments.named.get("enabled") or Const(True)
        if name in libraries.NO_GRADIENTS:
            self.modes = self.modes._replace(gradients=constant(setting) is False)
        elif name in libraries.GRADIENT_SWITCHES:
            self.modes = self.modes._replace(gradients=constant(setting) is True)
        elif name in libraries.PROFILERS:
            self.modes = self.modes._replace(profiled=bool(constant(setting)) or name.startswith("jax"))
        elif name in libraries.DEVICE_SWITCHES:
            index = self.device_named(arguments.first).partition(":")[2]
            self.modes = self.modes._replace(current_gpu=index or SOME_DEVICE)

    @contextmanager
    def within(self, context: Value | None) -> Iterator[None]:
        """Apply a library's context manager, and afterwards undo what it changed."""
        before = self.modes
        if isinstance(context, Symbol):
            self.switch(context.name.removesuffix("()"), context.made_with)
        elif context and names_device(context):
            self.modes = before._replace(default_device=self.device_named(context))
        changed = {
            name: old for name, old, new in zip(Modes._fields, before, self.modes, strict=True) if old != new
        }
        yield
        self.modes = self.modes._replace(**changed)  # type: ignore[arg-type]


def _usual_name(operation: str) -> str:
    """One name for an operator, its function and its method, so that each warms the others up."""
    if operation in ("mm", "dot", "MatMult"):
        return "matmul"
    return operation.lower().rstrip("_").replace("mult", "mul")
