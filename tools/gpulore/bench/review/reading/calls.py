"""Calls and attributes. The user's own functions and classes are entered, to see through helpers."""

from __future__ import annotations

import ast
import re
from abc import abstractmethod
from collections.abc import Callable
from functools import lru_cache

from gpulore.bench.review.reading import figures, methods
from gpulore.bench.review.reading.effects import call_library
from gpulore.bench.review.reading.effects.acts import call_unseen
from gpulore.bench.review.reading.machine import Machine
from gpulore.bench.review.reading.values import (
    Arguments,
    Array,
    Class,
    Const,
    Function,
    Generator,
    Items,
    Kernel,
    Partial,
    Scope,
    Symbol,
    Thing,
    Value,
    first_on_device,
    identity,
    on_device,
)
from gpulore.bench.review.timeline import HOST, WAITS, Kind, Mark

_DEEPEST = 12
_DEEPEST_IN_OTHER_FILES = 3
_MODEL_BASE = re.compile(r"torch\.nn\..*|.*(Module|PreTrainedModel)")


class Calls(Machine):
    @abstractmethod
    def run_body(
        self, function: Function, scope: Scope, at_yield: Callable[[Value], None] | None = None
    ) -> Value:
        """Walk a function whose arguments are in ``scope``, and return what it returns."""

    @abstractmethod
    def submodule(self, package: Scope, name: str) -> Value: ...

    def attribute(self, value: Value, name: str) -> Value:
        if isinstance(value, Scope):
            return value.get(name) or self.submodule(value, name)
        if isinstance(value, Symbol):
            return value.attributes.get(name) or Symbol(f"{value.name}.{name}", value)
        if isinstance(value, Kernel):
            return self.attribute(value.inner, name) if isinstance(value.inner, Thing) else Thing(name)
        if isinstance(value, Class):
            return self._member(value, value, name) or Thing(name, Thing(cls=value))
        if not isinstance(value, Thing):
            return methods.plain_attribute(value, name) or Thing(name, value)
        found = value.attributes.get(name) or (value.cls and self._member(value, value.cls, name))
        if found := found or methods.plain_attribute(value, name):
            return found
        part = value.attributes[name] = Thing(name, value)
        part.marks = value.marks
        part.device = None if value.is_model else value.device
        return part

    def _member(self, owner: Value, cls: Class, name: str) -> Value | None:
        member = inner = cls.find(name)
        while isinstance(inner, Partial | Kernel):
            inner = inner.inner
        if not (member and isinstance(inner, Function)) or "staticmethod" in inner.decorators:
            return member
        if "classmethod" in inner.decorators:
            return Partial(member, Arguments([cls]))
        bound = Partial(member, Arguments([owner] if owner is not cls else []))
        is_property = any(each.endswith("property") for each in inner.decorators)
        return self.call(bound, Arguments()) if is_property and owner is not cls else bound

    def call_attribute(self, owner: Value, name: str, arguments: Arguments) -> Value:
        if isinstance(owner, Kernel) and isinstance(owner.inner, Thing):
            result = self.call_attribute(owner.inner, name, arguments)
            return owner if result is owner.inner else result
        if isinstance(owner, Symbol) and name in ("to", "cuda", "cpu", "item"):
            return methods.call_method(self, Thing(), name, arguments)
        if isinstance(owner, Scope | Symbol | Class | Thing | Kernel):
            return self.call(self.attribute(owner, name), arguments)
        return methods.call_method(self, owner, name, arguments)

    def call(self, callee: Value, arguments: Arguments) -> Value:
        match callee:
            case Symbol():
                return call_library(self, callee, arguments)
            case Function():
                return self._call_function(callee, arguments)
            case Class():
                return self._instantiate(callee, arguments)
            case Kernel():
                return self._call_kernel(callee, arguments)
            case Partial(arguments=given):
                merged = Arguments(
                    given.positional + arguments.positional,
                    given.named | arguments.named,
                    given.spread + arguments.spread,
                )
                with self.within(callee.within):
                    return self.call(callee.inner, merged)
            case Thing(cls=Class() as cls):
                return self._call_instance(callee, cls, arguments)
            case Thing(owner=Value() as owner) if not (callee.is_model or _is_model_attribute(callee)):
                return methods.call_method(self, owner, callee.name, arguments)
            case Thing():
                return methods.call_thing(self, callee, arguments)
        return call_unseen(self, "", arguments)

    def _may_enter(self, function: Function) -> bool:
        """False if calls are nested too deeply, the function recurses, or the walk is too long."""
        first, last = function.node.lineno, function.node.end_lineno or 0
        inside = sum(
            each.source is function.scope.source and first < each.line <= last for each in self.stack
        )
        elsewhere = sum(each.source is not self.timeline.source for each in self.stack)
        too_deep = len(self.stack) > _DEEPEST or elsewhere > _DEEPEST_IN_OTHER_FILES or inside > 2
        return not too_deep and self.allowance >= 0

    def _call_function(self, function: Function, arguments: Arguments) -> Value:
        if not self._may_enter(function):
            return call_unseen(self, function.name, arguments)
        scope = Scope(function.scope.source, function.scope)
        scope.variables = _bind(function, arguments)
        if function.cls and arguments.positional:
            parents = Class("super", function.cls.bases, {})
            scope.variables["super"] = Partial(parents, Arguments(arguments.positional[:1]))
        if _yields(function.node):
            return Generator(function, scope)
        result = self.run_body(function, scope)
        if "generate" in function.name and Mark.JOINED in result.marks:
            result.marked([Mark.PROMPT, Mark.BATCH])
        return result

    def call_parent(self, parents: Partial, name: str, arguments: Arguments) -> Value:
        """``super().name(...)``."""
        instance = parents.arguments.first
        if isinstance(parents.inner, Class) and (member := self._member(instance, parents.inner, name)):
            return self.call(member, arguments)
        return Const(None) if name == "__init__" else methods.call_method(self, instance, name, arguments)

    def _instantiate(self, cls: Class, arguments: Arguments) -> Value:
        instance = Thing(cls.name, cls=cls)
        instance.is_new = True
        instance.is_model = any(
            isinstance(each, Symbol) and _MODEL_BASE.fullmatch(each.name) for each in cls.lineage()
        )
        if instance.is_model and self.modes.default_device != HOST:
            instance.device = self.modes.default_device
        if initialiser := self._member(instance, cls, "__init__"):
            self.call(initialiser, arguments)
        else:
            instance.attributes.update(arguments.named)
            figures.note(arguments, "shown")
        return instance

    def _call_instance(self, instance: Thing, cls: Class, arguments: Arguments) -> Value:
        method = self._member(instance, cls, "__call__") or self._member(instance, cls, "forward")
        if method is None:
            return methods.call_thing(self, instance, arguments)
        where = first_on_device([instance, *arguments])
        if not (instance.is_model and where):
            return self.call(method, arguments)
        self.launch(Kind.MODEL, instance, where, arguments)
        inside, self.modes = self.modes.in_model, self.modes._replace(in_model=True)
        result = self.call(method, arguments)
        self.modes = self.modes._replace(in_model=inside)
        return result if result.device or first_on_device([result]) else Array(where.device, where.library)

    def _call_kernel(self, kernel: Kernel, arguments: Arguments) -> Value:
        if kernel.runs_on:
            home = Array(kernel.runs_on, kernel.library)
            return self.launch(Kind.OPERATION, identity(kernel), home, arguments, compiles=kernel.compiles)
        steps, before = self.timeline.steps, len(self.timeline.steps)
        result = self.call(kernel.inner, arguments)
        inner = [step for step in steps[before:] if step.is_work]
        where = first_on_device([kernel.inner, *arguments]) or (Array(inner[0].device) if inner else None)
        if where is None:
            return result
        waited = any(step.kind in WAITS for step in steps[before:])
        self.launch(Kind.OPERATION, (kernel, identity(kernel)), where, arguments, compiles=kernel.compiles)
        if waited:
            self.add(Kind.TRANSFER)
        return result if on_device(result) else Array(where.device)


def _is_model_attribute(thing: Thing) -> bool:
    """Whether ``owner.name(...)`` calls a model that the owner holds, and not a method."""
    return thing.name in ("model", "net", "module", "network")


def _bind(function: Function, arguments: Arguments) -> dict[str, Value]:
    spec = function.node.args
    names = [each.arg for each in (*spec.posonlyargs, *spec.args)]
    bound = dict(zip(names, arguments.positional, strict=False))
    extra = dict(arguments.named)
    spread = first_on_device(arguments.spread)
    for name in (*names, *(each.arg for each in spec.kwonlyargs)):
        if name in extra:
            bound[name] = extra.pop(name)
        elif name not in bound:
            default = None if arguments.spread and not spread else function.defaults.get(name)
            bound[name] = default or (Array(spread.device, spread.library) if spread else Thing(name))
    if spec.vararg:
        bound[spec.vararg.arg] = Items(
            [*arguments.positional[len(names) :], *arguments.spread], not arguments.spread
        )
    if spec.kwarg:
        bound[spec.kwarg.arg] = Items(extra.values(), not arguments.spread, list(map(Const, extra)))
    for name, value in bound.items():
        if type(value) is Thing and not value.name:
            value.name = name
    return bound


@lru_cache(maxsize=1024)
def _yields(function: ast.AST) -> bool:
    pending = list(ast.iter_child_nodes(function))
    for node in pending:
        if isinstance(node, ast.Yield | ast.YieldFrom):
            return True
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            pending += ast.iter_child_nodes(node)
    return False
