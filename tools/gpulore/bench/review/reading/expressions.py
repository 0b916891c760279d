"""Evaluates expressions. The method for a kind of node is named after it, such as ``_binop``."""

from __future__ import annotations

import ast
import operator
import re
from abc import abstractmethod
from collections.abc import Callable
from functools import reduce
from typing import Any

from gpulore.bench.review.reading import figures
from gpulore.bench.review.reading.values import (
    Arguments,
    Array,
    Const,
    Figure,
    Function,
    Generator,
    Items,
    Kernel,
    Partial,
    Scope,
    Symbol,
    Thing,
    Value,
    constant,
    join,
    names_device,
    numbered_device,
    on_device,
)
from gpulore.bench.review.reading.variables import Variables
from gpulore.bench.review.timeline import HOST

_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, group: item in group,
    ast.NotIn: lambda item, group: item not in group,
}
_ASKS_FOR_GPU = re.compile(r"((use|is|has|with|on)_?)?(cuda|gpu)(_available)?", re.I)
_ASKS_FOR_CPU = re.compile(r"(no|disable)_?(cuda|gpu)|((use|force)_)?cpu(_only)?", re.I)


class Expressions(Variables):
    @abstractmethod
    def for_each(self, target: ast.expr, over: ast.expr, body: Callable[[], object]) -> bool:
        """Walk a loop, and return whether each of its passes was walked."""

    @abstractmethod
    def either(self, test: ast.expr, yes: Callable[[], Any], no: Callable[[], Any]) -> list[Any]:
        """Walk the arms of a condition that can happen, and return what each returned."""

    def truth(self, node: ast.expr) -> bool | None:
        """Whether a condition holds, or None if that is unknown. A flag that asks for the GPU holds."""
        value = self.evaluate(node)
        if isinstance(value, Const):
            return bool(value.value)
        if isinstance(value, Array):
            self.read_on_host([value])
        name = value.name if isinstance(value, Thing) else ""
        return True if _ASKS_FOR_GPU.fullmatch(name) else False if _ASKS_FOR_CPU.fullmatch(name) else None

    def define(self, node: ast.FunctionDef | ast.Lambda) -> Function:
        spec = node.args
        given = [
            *zip(reversed([*spec.posonlyargs, *spec.args]), reversed(spec.defaults), strict=False),
            *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
        ]
        return Function(
            node, self.scope, {each.arg: self.evaluate(default) for each, default in given if default}
        )

    def _constant(self, node: ast.Constant) -> Value:
        return Const(node.value)

    def _lambda(self, node: ast.Lambda) -> Value:
        return self.define(node)

    def _await(self, node: ast.Await | ast.YieldFrom) -> Value:
        self.evaluate(node.value)
        self.unseen()
        return Thing()

    _yieldfrom = _await

    def _list(self, node: ast.List | ast.Tuple | ast.Set) -> Value:
        found = self._arguments(node.elts, [])
        return Items([*found.positional, *found.spread], exact=not found.spread)

    _tuple = _set = _list

    def _dict(self, node: ast.Dict) -> Value:
        keys = [self.evaluate(key) if key else Value() for key in node.keys]
        values = [self.evaluate(value) for value in node.values]
        for key, value in zip(keys, values, strict=True):
            figures.name(self, value, str(constant(key) or ""))
        return Items(values, None not in node.keys, keys)

    def _listcomp(self, node: ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp) -> Value:
        found = Items([], keys=[] if isinstance(node, ast.DictComp) else None)

        def walk(level: int) -> None:
            if level < len(node.generators):
                clause = node.generators[level]
                found.exact &= (
                    self.for_each(clause.target, clause.iter, lambda: walk(level + 1)) and not clause.ifs
                )
            elif isinstance(node, ast.DictComp):
                found.keys = [*(found.keys or ()), self.evaluate(node.key)]
                found.items.append(self.evaluate(node.value))
            else:
                found.items.append(self.evaluate(node.elt))

        outer, self.scope = self.scope, Scope(self.scope.source, self.scope)
        walk(0)
        self.scope = outer
        return found

    _generatorexp = _setcomp = _dictcomp = _listcomp

    def _joinedstr(self, node: ast.JoinedStr) -> Value:
        parts = [
            self.evaluate(each.value if isinstance(each, ast.FormattedValue) else each)
            for each in node.values
        ]
        if len(parts) == 2 and constant(parts[0]) == "cuda:":
            return numbered_device("cuda", parts[1])
        return figures.show(self, parts)

    def _binop(self, node: ast.BinOp) -> Value:
        return figures.combine(self, node.op, self.evaluate(node.left), self.evaluate(node.right))

    def _unaryop(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            holds = self.truth(node.operand)
            return Value() if holds is None else Const(not holds)
        return figures.combine(self, ast.Sub(), Const(0), self.evaluate(node.operand))

    def _boolop(self, node: ast.BoolOp) -> Value:
        decides, unknown = isinstance(node.op, ast.Or), False
        for part in node.values[:-1]:
            holds = self.truth(part)
            if holds is decides:
                return self.evaluate(part) if isinstance(part, ast.Name | ast.Attribute) else Const(holds)
            unknown |= holds is None
        last = self.evaluate(node.values[-1])
        if isinstance(last, Thing) and _ASKS_FOR_GPU.fullmatch(last.name):
            last = Const(True)
        ends_in_false = isinstance(node.op, ast.And) and isinstance(last, Const) and not last.value
        return Thing() if unknown and not ends_in_false else last

    def _ifexp(self, node: ast.IfExp) -> Value:
        arms: list[Value] = self.either(
            node.test, lambda: self.evaluate(node.body), lambda: self.evaluate(node.orelse)
        )
        return reduce(join, arms)

    def _compare(self, node: ast.Compare) -> Value:
        left, right, *_ = values = [self.evaluate(each) for each in (node.left, *node.comparators)]
        figures.note(values, "compared")
        op = node.ops[0]
        if isinstance(op, ast.Is | ast.IsNot) and not isinstance(left, Const):
            is_something = left.device or isinstance(left, Function | Partial | Items | Figure | Kernel)
            return Const(isinstance(op, ast.IsNot)) if is_something and isinstance(right, Const) else Value()
        if any(isinstance(each, Array) or on_device(each) for each in values):
            return self.operate("compare", values)
        a, b = (_comparable(each, other) for each, other in ((left, right), (right, left)))
        try:
            return Value() if ... in (a, b) or len(values) > 2 else Const(_COMPARISONS[type(op)](a, b))
        except TypeError:
            return Value()

    def _arguments(self, positional: list[ast.expr], named: list[ast.keyword]) -> Arguments:
        found = Arguments()
        for node in positional:
            value = self.evaluate(node.value if isinstance(node, ast.Starred) else node)
            if isinstance(node, ast.Starred) and isinstance(value, Items) and value.exact:
                found.positional += value.items
            else:
                (found.spread if isinstance(node, ast.Starred) else found.positional).append(value)
        for keyword in named:
            value = self.evaluate(keyword.value)
            if keyword.arg:
                found.named[keyword.arg] = value
            elif isinstance(value, Items) and value.exact and value.keys is not None:
                found.named.update(zip(map(str, map(constant, value.keys)), value.items, strict=False))
            else:
                found.spread.append(value)
        return found

    def _call(self, node: ast.Call) -> Value:
        match node.func:
            case ast.Attribute(value=ast.Call(func=ast.Name(id="super") as name), attr=method):
                if isinstance(parents := self.evaluate(name), Partial):
                    return self.call_parent(parents, method, self._arguments(node.args, node.keywords))
            case ast.Attribute(value=owner, attr=method):
                return self.call_attribute(
                    self.evaluate(owner), method, self._arguments(node.args, node.keywords)
                )
        callee, arguments = self.evaluate(node.func), self._arguments(node.args, node.keywords)
        if any(isinstance(each, Generator) for each in arguments):
            self.unseen()
        return self._builtin(callee, arguments) or self.call(callee, arguments)

    def _builtin(self, callee: Value, arguments: Arguments) -> Value | None:
        """The result of a built-in function that looks into its argument, or None for any other call."""
        name, first = callee.name if isinstance(callee, Symbol) else "", arguments.first
        if name == "builtins.len":
            if isinstance(first, Items) and first.exact:
                return Const(len(first.items))
            return first.length
        if name == "builtins.dict":
            return Items(
                arguments.named.values(), not arguments.positional, list(map(Const, arguments.named))
            )
        if name == "builtins.getattr":
            attribute = constant(arguments.get(1))
            return self.attribute(first, attribute) if isinstance(attribute, str) else Thing()
        if name == "builtins.hasattr" and constant(arguments.get(1)) == "block_until_ready" and first.device:
            return Const(first.library == "jax")
        return None


def _comparable(value: Value, other: Value) -> Any:
    """The Python value to compare, or ``...`` if it is unknown. An unknown device is taken for a GPU."""
    if isinstance(value, Items) and value.exact and all(isinstance(each, Const) for each in value.items):
        return [constant(each) for each in value.keys or value.items]
    if isinstance(value, Const):
        return value.value.partition(":")[0] if names_device(value) else value.value
    name = f"{getattr(getattr(value, 'owner', None), 'name', '')}.{getattr(value, 'name', '')}".lower()
    return "cuda" if "device" in name and (names_device(other) or constant(other) == HOST) else ...
