"""Reads and assigns names, attributes and items."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable

from gpulore.bench.review.reading import figures, libraries
from gpulore.bench.review.reading.calls import Calls
from gpulore.bench.review.reading.values import (
    Array,
    Const,
    Figure,
    Function,
    Items,
    Kernel,
    Partial,
    Symbol,
    Thing,
    Value,
    constant,
    join,
    names_device,
    on_device,
)
from gpulore.bench.review.timeline import HOST, Kind


class Variables(Calls):
    def evaluate(self, node: ast.expr) -> Value:
        visit: Callable[[ast.expr], Value] | None = getattr(self, f"_{type(node).__name__.lower()}", None)
        return visit(node) if visit else Thing()

    def assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(id=name):
                self._name_it(value, name)
                holders = (each for each in self.scope.chain() if name in each.variables)
                scope = next(holders, self.scope) if name in self.scope.outer_names else self.scope
                scope.variables[name] = value
            case ast.Attribute(attr=name):
                self._name_it(value, name)
                if isinstance(owner := self.evaluate(target.value), Thing | Symbol):
                    old = owner.attributes.get(name)
                    owner.attributes[name] = join(old, value) if old and self.arms else value
            case ast.Subscript(value=ast.Name() as name) if isinstance(value, Figure) and isinstance(
                self.evaluate(name), Array
            ):
                self.assign(name, Items([], exact=False))  # an array of readings is followed as a list
                self.assign(target, value)
            case ast.Subscript():
                self._store(self.evaluate(target.value), self.evaluate(target.slice), value)
            case ast.Starred():
                self.assign(target.value, Items([value], exact=False))
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                fits = isinstance(value, Items) and value.exact and len(value.items) == len(parts)
                for at, part in enumerate(parts):
                    self.assign(
                        part, value.items[at] if isinstance(value, Items) and fits else element(value)
                    )

    def _name_it(self, value: Value, name: str) -> None:
        figures.name(self, value, name)
        if type(value) is Thing and not (value.owner or value.is_model or value.cls):
            value.name = name

    def _store(self, owner: Value, key: Value, value: Value) -> None:
        if constant(key) == "CUDA_LAUNCH_BLOCKING":
            self.modes = self.modes._replace(blocking=constant(value) != "0")
        if isinstance(constant(key), str):
            figures.name(self, value, constant(key))
        if self.on_some_passes:
            figures.note([value], "trimmed")
        if isinstance(owner, Items):
            at = _position(owner, key)
            if at is not None:
                owner.items[at] = value
            else:
                owner.items.append(value)
                owner.exact = owner.exact and owner.keys is not None and isinstance(key, Const)
                if owner.keys is not None:
                    owner.keys = [*owner.keys, key]
        elif owner.device == HOST:
            self.read_on_host([value])
        elif on_device(owner):
            self.launch(Kind.FILL, "assign", owner)
        if not isinstance(owner, Items):
            figures.note([value], "shown")

    def _name(self, node: ast.Name) -> Value:
        for scope in self.scope.chain():
            if found := scope.get(node.id):
                return found
        if hasattr(builtins, node.id):
            return Symbol(f"builtins.{node.id}")
        if node.id in libraries.USUAL_NAMES:
            return Symbol(libraries.USUAL_NAMES[node.id])
        starred = (f"{module}.{node.id}" for module in scope.starred)
        clock = next((name for name in starred if libraries.effect_of(name) is libraries.Effect.CLOCK), None)
        return scope.variables.setdefault(node.id, Symbol(clock) if clock else Thing(node.id))

    def _attribute(self, node: ast.Attribute) -> Value:
        return self.attribute(self.evaluate(node.value), node.attr)

    def _namedexpr(self, node: ast.NamedExpr) -> Value:
        self.assign(node.target, value := self.evaluate(node.value))
        return value

    def _subscript(self, node: ast.Subscript) -> Value:
        owner = self.evaluate(node.value)
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        keys = [self.evaluate(part) for part in parts]
        cut = any(isinstance(part, ast.Slice) and part.lower for part in parts)
        if isinstance(owner, Kernel | Partial):
            return owner  # Triton's kernel[grid]
        if isinstance(owner, Items):
            if isinstance(node.slice, ast.Slice):
                figures.note([owner], "trimmed")
                return Items(owner.items, exact=False)
            self.read_on_host(keys)
            at = _position(owner, keys[0])
            if at is None and not owner.exact and constant(keys[0]) == 0 and owner.items:
                return owner.items[0]
            return element(owner) if at is None else owner.items[at]
        if isinstance(owner, Array) or on_device(owner):
            if any(on_device(key) for key in keys):
                self.unseen()  # a mask makes the host wait for the result's size
            return Array(owner.device, owner.library).marked([] if cut else owner.row_marks)
        return Thing(str(constant(keys[0]) or "")).marked([] if cut else owner.row_marks)


def element(value: Value) -> Value:
    """Some element of a value that is indexed, unpacked or looped over."""
    if isinstance(value, Items):
        example = value.example()
        if isinstance(example, Const):
            return next(filter(names_device, value.items), Thing())
        return Thing() if isinstance(example, Function | Partial) and len(value.items) > 1 else example
    return (
        Array(value.device, value.library).marked(value.row_marks)
        if value.device
        else Thing().marked(value.row_marks)
    )


def _position(items: Items, key: Value) -> int | None:
    if not isinstance(key, Const):
        return None
    if items.keys is not None:
        keys = [constant(each) for each in items.keys]
        return keys.index(key.value) if key.value in keys else None
    known = items.exact and type(key.value) is int and -len(items.items) <= key.value < len(items.items)
    return key.value if known else None
