"""Walks blocks: both arms of an undecided condition, and a loop's body once or twice."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache, reduce
from math import prod
from textwrap import dedent
from typing import Any

from gpulore.bench.review.reading.expressions import Expressions
from gpulore.bench.review.reading.values import (
    Arguments,
    Const,
    Function,
    Generator,
    Items,
    Scope,
    Symbol,
    Thing,
    Value,
    constant,
    flatten,
    integer,
    join,
)
from gpulore.bench.review.reading.variables import element
from gpulore.bench.review.timeline import Kind, Loop, Over, Place, Step, Timeline

_MOST_CASES = 12

_CLOCKS = (Kind.HOST_CLOCK, Kind.EVENT, Kind.HARNESS)


class Exit(Enum):
    """How a block is left early."""

    LOOP = auto()
    FUNCTION = auto()


@dataclass
class _Frame:
    returned: list[Value] = field(default_factory=list)
    at_yield: Callable[[Value], None] | None = None


class Flow(Expressions):
    def __init__(self, timeline: Timeline, scope: Scope) -> None:
        super().__init__(timeline, scope)
        self.frame = _Frame()
        self.pass_token = object()
        self.entered: set[ast.AST] = set()
        self.defined: list[Function] = []
        self.open_magics: list[tuple[Step, tuple[Loop, ...]]] = []

    def block(self, statements: list[ast.stmt]) -> Exit | None:
        outer = self.stack
        try:
            for statement in statements:
                self.allowance -= 1
                self.stack = (*outer[:-1], Place(self.scope.source, statement, statement.lineno))
                visit = getattr(self, f"_{type(statement).__name__.lower()}_statement", None)
                if visit and isinstance(leaves := visit(statement), Exit):
                    return leaves
        finally:
            self.stack = outer
        return None

    def run_body(
        self, function: Function, scope: Scope, at_yield: Callable[[Value], None] | None = None
    ) -> Value:
        node, frame = function.node, _Frame(at_yield=at_yield)
        saved = self.scope, self.frame, self.arms, self.stack
        self.scope, self.frame, self.stack = scope, frame, (*self.stack, self.place)
        self.block(
            node.body if isinstance(node.body, list) else [ast.copy_location(ast.Return(node.body), node)]
        )
        self.scope, self.frame, self.arms, self.stack = saved
        self.entered.add(node)
        return reduce(join, frame.returned) if frame.returned else Const(None)

    def run_text(self, code: str) -> None:
        try:
            tree = ast.parse(dedent(code))
        except (SyntaxError, ValueError):
            return self.unseen()
        for node in ast.walk(tree):
            ast.copy_location(node, self.place.statement)
        self.stack = (*self.stack, self.place)
        self.block(tree.body)
        self.stack = self.stack[:-1]
        return None

    def _drive(self, generator: Generator, body: Callable[[Value], object]) -> None:
        """Walk a generator, and at each of its yields walk ``body`` where the generator was taken."""
        here = self.scope, self.frame, self.stack

        def at_yield(value: Value) -> None:
            there = self.scope, self.frame, self.stack
            self.scope, self.frame, self.stack = here
            body(value)
            self.scope, self.frame, self.stack = there

        self.run_body(generator.function, generator.scope, at_yield)

    def _yield(self, node: ast.Yield) -> Value:
        value = self.evaluate(node.value) if node.value else Const(None)
        if self.frame.at_yield:
            self.frame.at_yield(value)
        else:
            self.unseen()
        return Thing()

    def either(self, test: ast.expr, yes: Callable[[], Any], no: Callable[[], Any]) -> list[Any]:
        holds = self.truth(test)
        text, positive = _condition(test)
        key = text, self.scope, self.pass_token
        if holds is not None:
            return [yes() if holds else no()]
        outer, before, modes = self.arms, self.scope.variables, self.modes
        results, survivors = [], []
        for arm, walk in ((positive, yes), (not positive, no)):
            self.arms, self.scope.variables = outer | {key: arm}, dict(before)
            results.append(walk())
            if not isinstance(results[-1], Exit):
                survivors.append((self.arms, self.scope.variables))
        self.arms, self.scope.variables = survivors[0] if len(survivors) == 1 else (outer, before)
        if len(survivors) == 2:
            first, second = (variables for _, variables in survivors)
            changed = {
                name: join(each, second[name])
                for name, each in first.items()
                if second.get(name, each) is not each
            }
            self.scope.variables = first | second | changed
        self.modes = self.modes._replace(profiled=modes.profiled)
        return results

    def _pass(self, loop: Loop, body: Callable[[], object]) -> None:
        saved = self.loops, self.arms, self.pass_token, self.arms_before_loop
        self.loops, self.pass_token, self.arms_before_loop = (*self.loops, loop), object(), len(self.arms)
        body()
        self.loops, self.arms, self.pass_token, self.arms_before_loop = saved

    def repeat(self, loop: Loop, body: Callable[[], object]) -> None:
        """Walk a loop's body once, or twice if it reads a clock, to see what one pass leaves to the next."""
        before = len(self.timeline.steps)
        if loop.count != 0:
            self._pass(loop, body)
        reads_clock = any(step.kind in _CLOCKS for step in self.timeline.steps[before:])
        if loop.count not in (0, 1) and reads_clock and self.allowance > 0:
            self._pass(loop, body)

    def _can_spell_out(self, values: Items) -> bool:
        """Whether to walk a loop once for each value. Not for a list of sizes, or for many cases in all."""
        cases = prod(loop.count or 1 for loop in self.loops if loop.over is Over.CASES) * len(values.items)
        are_sizes = len(values.items) > 2 and all(
            integer(each) is not None for each in flatten(values.keys or values.items)
        )
        return values.exact and 0 < cases <= _MOST_CASES and not are_sizes and self.allowance > 0

    def for_each(self, target: ast.expr, over: ast.expr, body: Callable[[], object]) -> bool:
        values = _spelt_out(self.evaluate(over))

        def walk(value: Value) -> None:
            self.assign(target, value)
            body()

        if isinstance(values, Generator):
            self._drive(values, lambda value: self._pass(Loop(Over.DATA), lambda: walk(value)))
        elif isinstance(values, Items) and self._can_spell_out(values):
            loop = Loop(Over.CASES, len(values.items))
            for value in list(values.keys or values.items):
                self._pass(loop, lambda: walk(value))  # noqa: B023
            return True
        elif isinstance(values, Symbol) and values.name.endswith("range()"):
            kind = Over.DATA if re.search("epoch", ast.unparse(target), re.I) else Over.REPEATS
            self.repeat(Loop(kind, _length(values.made_with)), lambda: walk(Value()))
        else:
            kind = Over.CASES if isinstance(values, Items) and values.exact else Over.DATA
            self.repeat(Loop(kind), lambda: walk(element(values)))
        return False


@lru_cache(maxsize=4096)
def _condition(test: ast.expr) -> tuple[str, bool]:
    """A condition's text without its ``not``, so that two tests of one flag are known to agree."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return ast.dump(test.operand), False
    return ast.dump(test), True


def _length(arguments: Arguments) -> int | None:
    bounds = list(map(constant, arguments.positional))
    known = 0 < len(bounds) <= 3 and all(type(each) is int and abs(each) < 2**62 for each in bounds)
    return len(range(*bounds)) if known and bounds[2:] != [0] else None


def _spelt_out(value: Value) -> Value:
    """``enumerate`` and ``zip`` as the tuples that they give."""
    if not (isinstance(value, Symbol) and value.name in ("builtins.enumerate()", "builtins.zip()")):
        return value
    columns = list(map(_spelt_out, value.made_with.positional))
    counters: list[Value] = []
    if "enumerate" in value.name:
        columns, counters = columns[:1], [Value()]
    lists = [each.keys or each.items for each in columns if isinstance(each, Items) and each.exact]
    if len(lists) == len(columns):
        rows: Iterator[tuple[Value, ...]] = zip(*lists, strict=False)
        return Items(Items([*counters, *row]) for row in rows)
    return Items([Items([*counters, *map(element, columns)])], exact=False)
