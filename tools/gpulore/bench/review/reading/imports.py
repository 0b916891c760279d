"""Gives imported names their values. A module of the project is read when one of its names is first used."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from gpulore.bench.review.project import Project
from gpulore.bench.review.reading import libraries
from gpulore.bench.review.reading.values import (
    Const,
    Imported,
    Scope,
    Symbol,
    Thing,
    Value,
)

_DEEPEST_IMPORT, _BYTES_OF_IMPORTS = 3, 200_000  # past these, a module counts as unread code


class Imports:
    def __init__(
        self,
        project: Project,
        walk: Callable[[Scope, Iterable[ast.stmt]], None],
        attribute: Callable[[Value, str], Value],
    ) -> None:
        self.project, self.walk, self.attribute = project, walk, attribute
        self.loaded: dict[Path, Scope] = {}
        self.depth, self.bytes_left = 0, _BYTES_OF_IMPORTS

    def bind(self, scope: Scope, node: ast.Import) -> None:
        for alias in node.names:
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            scope.set(alias.asname or name, Imported(partial(self._module, scope, name, 0)))

    def bind_from(self, scope: Scope, node: ast.ImportFrom) -> None:
        load = partial(self._module, scope, node.module or "", node.level)
        for alias in node.names:
            if alias.name != "*":
                member = partial(lambda name: self.attribute(load(), name), alias.name)
                scope.set(alias.asname or alias.name, Imported(member))
            elif isinstance(module := load(), Scope):
                scope.variables.update(
                    {name: each for name, each in module.variables.items() if name[0] != "_"}
                )
            elif isinstance(module, Symbol):
                scope.starred.append(module.name)

    def submodule(self, package: Scope, name: str) -> Value:
        path = package.source.path
        inside = path.is_dir() or path.name == "__init__.py"
        found = self.project.find(path / "_" if path.is_dir() else path, name, 1) if inside else None
        return self._load(found) or Thing(name)

    def _module(self, importer: Scope, name: str, level: int) -> Value:
        if not level and libraries.is_core(name):
            return Symbol(name)
        return self._load(self.project.find(importer.source.path, name, level)) or Symbol(name or "package")

    def _load(self, path: Path | None) -> Scope | None:
        """The variables of one of the project's modules. What it does when imported is left out."""
        if path is None or path in self.loaded:
            return self.loaded[path] if path else None
        may_read = self.depth < _DEEPEST_IMPORT and self.bytes_left > 0
        if not may_read or not (source := self.project.source(path)):
            return None
        self.bytes_left -= len(source.text)
        module = self.loaded[path] = Scope(source)
        module.variables["__name__"] = Const(path.stem)
        self.depth += 1
        self.walk(module, self._without_definitions(module))
        self.depth -= 1
        return module

    def _without_definitions(self, module: Scope) -> Iterable[ast.stmt]:
        """The module's statements. A function or a class is put off until it is first used."""
        for statement in module.source.tree.body:
            if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                module.set(statement.name, Imported(partial(self._define, module, statement)))
            else:
                yield statement

    def _define(self, module: Scope, statement: ast.FunctionDef | ast.ClassDef) -> Value:
        self.walk(module, [statement])
        return module.variables[statement.name]
