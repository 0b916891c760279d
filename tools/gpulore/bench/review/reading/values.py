"""What the interpreter knows about a value. Values are equal only if they are the same object."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from gpulore.bench.review.reading.libraries import Effect, effect_of
from gpulore.bench.review.sources import Source
from gpulore.bench.review.timeline import HOST, SOME_DEVICE, Mark, Reading, Step

_DEVICE_NAME = re.compile(r"(cuda|mps|xpu|npu)(?::(\d+|\?))?")


class Value:
    """The base of all values. An instance of it is an unknown value on the host, such as a number."""

    marks: frozenset[Mark] = frozenset()
    terms: tuple[Value, ...] = ()
    """What it is the sum of."""
    scale = 1.0
    device: str | None = None
    library = "torch"

    def marked(self, marks: Iterable[Mark]) -> Value:
        self.marks = self.marks.union(marks)
        return self

    @property
    def row_marks(self) -> frozenset[Mark]:
        return self.marks - {Mark.BATCH}

    @property
    def length(self) -> Value:
        """The size of its first dimension."""
        return Value().marked([] if Mark.BATCH in self.marks else self.marks & {Mark.PROMPT})


class Const(Value):
    def __init__(self, value: Any) -> None:
        self.value = value


class Array(Value):
    """A tensor or an array. ``device`` is None where it is unknown."""

    def __init__(self, device: str | None, library: str = "torch") -> None:
        self.device, self.library = device, library


class Items(Value):
    """A list, a tuple or, with ``keys``, a dict. Unless ``exact``, the items are only examples."""

    def __init__(self, items: Iterable[Value], exact: bool = True, keys: list[Value] | None = None) -> None:
        self.items, self.exact, self.keys = list(items), exact, keys

    def example(self) -> Value:
        return next(filter(on_device, self.items), self.items[-1]) if self.items else Thing()


class Thing(Value):
    """An object: an instance of the user's class ``cls``, a library's model, or something unknown."""

    def __init__(self, name: str = "", owner: Value | None = None, cls: Class | None = None) -> None:
        self.name, self.owner, self.cls = name, owner, cls
        self.origin = name
        """Its first name, such as the call that made it. ``name`` follows the variable that holds it."""
        self.attributes: dict[str, Value] = {}
        self.is_model = False
        self.is_new = False
        """It was made in this timeline, so nothing earlier can have called it."""


class Symbol(Value):
    """A part of a library, by dotted name. In ``torch.cuda.Event().record``, ``owner`` is the event."""

    def __init__(self, name: str, owner: Symbol | None = None, made_with: Arguments | None = None) -> None:
        self.name, self.owner, self.made_with = name, owner, made_with or Arguments()
        self.attributes: dict[str, Value] = {}


class Stamp(Value):
    """One reading of a clock, whose ticks last ``unit`` seconds."""

    def __init__(self, step: Step, unit: float | None, negated: bool = False) -> None:
        self.step, self.unit, self.negated = step, unit, negated


class Figure(Value):
    def __init__(self, reading: Reading) -> None:
        self.reading = reading


class Imported(Value):
    """An imported name. Its module is read only when the name is used."""

    def __init__(self, load: Callable[[], Value]) -> None:
        self.load = load


class Scope(Value):
    """The variables of one call, or of a module."""

    def __init__(self, source: Source, parent: Scope | None = None) -> None:
        self.source, self.parent = source, parent
        self.variables: dict[str, Value] = {}
        self.outer_names: set[str] = set()
        """Those declared ``global`` or ``nonlocal``."""
        self.starred: list[str] = []
        """The libraries imported with ``*``."""

    def get(self, name: str) -> Value | None:
        value = self.variables.get(name)
        if isinstance(value, Imported):
            self.variables[name] = Thing(name)  # what an import circle sees
            value = self.variables[name] = value.load()
        return value

    def chain(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent


class Function(Value):
    def __init__(self, node: ast.FunctionDef | ast.Lambda, scope: Scope, defaults: dict[str, Value]) -> None:
        self.node, self.scope, self.defaults = node, scope, defaults
        self.name = getattr(node, "name", "")
        self.decorators = {ast.unparse(each) for each in getattr(node, "decorator_list", ())}
        self.cls: Class | None = None


class Class(Value):
    def __init__(self, name: str, bases: list[Value], members: dict[str, Value]) -> None:
        self.name, self.bases, self.members = name, bases, members
        self.children: list[Class] = []

    def lineage(self) -> Iterator[Value]:
        yield self
        for base in self.bases:
            yield from base.lineage() if isinstance(base, Class) else [base]

    def find(self, name: str) -> Value | None:
        classes = (each for each in self.lineage() if isinstance(each, Class))
        return next((each.members[name] for each in classes if name in each.members), None)


class Partial(Value):
    """A callable with some arguments given, as a method is. It runs ``within`` a context, if there is one."""

    def __init__(self, inner: Value, arguments: Arguments, within: Value | None = None) -> None:
        self.inner, self.arguments, self.within = inner, arguments, within


class Kernel(Value):
    """A callable that launches work without waiting: on ``runs_on``, or else where its arguments are."""

    def __init__(self, inner: Value, compiles: bool, library: str, runs_on: str | None = None) -> None:
        self.inner, self.compiles, self.library, self.runs_on = inner, compiles, library, runs_on


class Generator(Value):
    """A call of a generator function. Its body runs when a ``with`` or a ``for`` takes it."""

    def __init__(self, function: Function, scope: Scope) -> None:
        self.function, self.scope = function, scope


@dataclass
class Arguments:
    positional: list[Value] = field(default_factory=list)
    named: dict[str, Value] = field(default_factory=dict)
    spread: list[Value] = field(default_factory=list)
    """What was passed with ``*`` or ``**`` and could not be taken apart."""

    def __iter__(self) -> Iterator[Value]:
        return iter([*self.positional, *self.named.values(), *self.spread])

    def get(self, position: int | None, name: str = "") -> Value | None:
        if position is not None and position < len(self.positional):
            return self.positional[position]
        return self.named.get(name)

    @property
    def first(self) -> Value:
        return next(iter(self), None) or Thing()


def constant(value: Value | None) -> Any:
    return value.value if isinstance(value, Const) else None


def integer(value: Value | None) -> int | None:
    """The value, if it is known to be an int. A bool is not one."""
    number = constant(value)
    return number if type(number) is int else None


def numbered_device(kind: str, index: Value) -> Const:
    """A device's name, such as ``cuda:1``. The index may be unknown."""
    return Const(f"{kind}:{SOME_DEVICE if integer(index) is None else integer(index)}")


def may_be_array(value: Value) -> bool:
    """Whether it is the result of a call that could not be read, and so may be an array on a GPU."""
    return type(value) is Thing and value.is_new and not value.device


def flatten(values: Iterable[Value], depth: int = 3) -> Iterator[Value]:
    for value in values:
        if not isinstance(value, Items):
            yield value
        elif depth:
            yield from flatten(value.items, depth - 1)


def on_device(value: Value) -> bool:
    return value.device not in (None, HOST)


def first_on_device(values: Iterable[Value]) -> Value | None:
    """The first value on a device, where one on a named device goes before one on some device."""
    found = [value for value in flatten(values) if on_device(value)]
    return min(found, key=lambda value: value.device == SOME_DEVICE, default=None)


def names_device(value: Value | None) -> bool:
    return isinstance(text := constant(value), str) and bool(_DEVICE_NAME.fullmatch(text))


def identity(value: Value) -> Hashable:
    """The function behind a callable, so that two wrappers of it count as the same work."""
    if isinstance(value, Kernel | Partial):
        return identity(value.inner)
    return value.node if isinstance(value, Function) else value


def join(first: Value, second: Value) -> Value:
    """One value to stand for either of two. Where one of them means a GPU, the GPU's run is followed."""
    if first is second:
        return first
    if isinstance(first, Const) and isinstance(second, Const) and first.value == second.value:
        return first
    if isinstance(first, Imported) or isinstance(second, Imported):
        return join(*(each.load() if isinstance(each, Imported) else each for each in (first, second)))
    for prefer in (names_device, _is_gpu_library, lambda value: first_on_device([value])):
        if found := next(filter(prefer, (first, second)), None):
            return found
    if isinstance(first, Stamp) and isinstance(second, Stamp):
        return max(first, second, key=lambda stamp: stamp.step.index)  # assume that the clock restarted
    for kind in (Stamp, Figure, Array):
        if isinstance(second, kind) or isinstance(first, kind):
            return second if isinstance(second, kind) else first
    if all(isinstance(each, Symbol) and effect_of(each.name) is Effect.NOTHING for each in (first, second)):
        return Symbol("contextlib.nullcontext()")
    if isinstance(first, Items) and isinstance(second, Items):
        same_shape = first.exact and second.exact and len(first.items) == len(second.items)
        return Items(map(join, first.items, second.items), keys=first.keys) if same_shape else Thing()
    return next((each for each in (first, second) if isinstance(each, Thing) and each.is_model), Thing())


def _is_gpu_library(value: Value) -> bool:
    return isinstance(value, Symbol) and value.name in ("cupy", "jax.numpy")
