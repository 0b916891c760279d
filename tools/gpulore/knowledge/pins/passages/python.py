"""The functions, classes and assigned names of a Python file. It is parsed, never run."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from itertools import pairwise

from gpulore.knowledge.pins.passages.outline import Outline, Section, plain_lines


def read_python(text: str) -> Outline:
    try:
        with warnings.catch_warnings(action="ignore"):  # someone else's escape sequences
            sections = list(_symbols(ast.parse(text), "", text.split("\n")))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        sections = []  # written for another Python; line ranges still work
    return Outline(plain_lines(text), sections)


def _symbols(parent: ast.AST, prefix: str, lines: list[str], *, local: bool = False) -> Iterator[Section]:
    for node, following in pairwise([*ast.iter_child_nodes(parent), None]):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            first = min(part.lineno for part in (node, *node.decorator_list))
            yield Section("symbol", prefix + node.name, first - 1, node.end_lineno or first)
            yield from _symbols(
                node, f"{prefix}{node.name}.", lines, local=not isinstance(node, ast.ClassDef)
            )
        elif isinstance(node, ast.Assign | ast.AnnAssign) and not local:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Name):
                    last = node.end_lineno or node.lineno
                    yield Section("symbol", prefix + target.id, node.lineno - 1, last)
                    if (span := _with_comments(node.lineno - 1, last, following, lines)) != (
                        node.lineno - 1,
                        last,
                    ):
                        yield Section("assignment", prefix + target.id, *span)
        elif node and not isinstance(node, ast.expr):
            yield from _symbols(node, prefix, lines, local=local)


def _with_comments(start: int, end: int, following: ast.AST | None, lines: list[str]) -> tuple[int, int]:
    """Widen a statement's lines to the comment right above it and the docstring after it."""
    while start and lines[start - 1].lstrip().startswith("#"):
        start -= 1
    match following:
        case ast.Expr(value=ast.Constant(value=str()), end_lineno=int(last)):
            return start, last
    return start, end
