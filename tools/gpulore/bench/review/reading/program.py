"""Walks a file from its top, then from each timing function that nothing called, and follows its imports."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from gpulore.bench.review.project import Project
from gpulore.bench.review.reading import figures, libraries
from gpulore.bench.review.reading.statements import Statements
from gpulore.bench.review.reading.values import (
    Arguments,
    Class,
    Const,
    Function,
    Generator,
    Imported,
    Scope,
    Symbol,
    Thing,
    Value,
    names_device,
)
from gpulore.bench.review.sources import Source
from gpulore.bench.review.timeline import Place, Timeline

_CLOCK = r"\b(time|perf_counter|monotonic|default_timer|now|utcnow)(_ns)?\(|timeit|elapsed_time|do_bench"
_CLOCK_ALIAS = re.compile(r"(?:time|counter|timer|monotonic|_ns) as (\w+)|^(\w+) = time\w*\.\w+$", re.M)
_DEEPEST_IMPORT = 2
_MOST_HEIRS = 3  # subclasses, on each of which a method is tried
# The allowance of statements for a walk.
_FROM_THE_TOP, _FROM_A_FUNCTION, _FROM_A_MODULE = 5_000, 600, 600


class _Interpreter(Statements):
    def __init__(self, source: Source, project: Project) -> None:
        super().__init__(Timeline(source, whole=True), Scope(source))
        self.project = project
        self.modules: dict[Path, Scope] = {}
        self.import_depth = 0

    def walk(self, scope: Scope, whole: bool, body: Callable[[], object]) -> Timeline:
        """Start a timeline. If the code is nested too deeply, the regions before that still stand."""
        entered, defined, modes = self.entered, self.defined, self.modes
        warm = self.timeline.warm | {step.what for step in self.timeline.steps if self.timeline.whole}
        super().__init__(Timeline(scope.source, whole, warm), scope)
        self.entered, self.defined, self.import_depth = entered, defined, 0
        self.modes = modes._replace(profiled=False, in_model=False)
        self.stack = (Place(scope.source, ast.Pass(), 1),)
        self.allowance = _FROM_THE_TOP if whole else _FROM_A_FUNCTION
        with suppress(RecursionError):
            body()
        return self.timeline

    def call_alone(self, function: Function, cls: Class | None) -> None:
        """Call a function with unknown arguments. Of constant defaults, only numbers and GPUs stay."""
        self.stack = (Place(function.scope.source, ast.Pass(), function.node.lineno),)
        defaults = function.defaults.items()
        named = {name: Thing(name) for name, value in defaults if not _is_count_or_gpu(value)}
        positional: list[Value] = []
        if cls and "staticmethod" not in function.decorators:
            positional = [self.call(cls, Arguments(spread=[Thing()]))]
            for name in filter(cls.find, ("setup", "setUp")):
                self.call_attribute(positional[0], name, Arguments(spread=[Thing()]))
        result = self.call(function, Arguments(positional, dict(named)))
        if isinstance(result, Generator):
            result = self.run_body(result.function, result.scope)
        figures.note([result], "shown")

    def import_names(self, node: ast.Import | ast.ImportFrom) -> None:
        scope = self.scope
        for alias in node.names:
            if isinstance(node, ast.Import):
                name = alias.name if alias.asname else alias.name.partition(".")[0]
                scope.variables[alias.asname or name] = Imported(partial(self._module, scope, name, 0))
            elif alias.name != "*":
                scope.variables[alias.asname or alias.name] = Imported(
                    partial(self._from, scope, node, alias.name)
                )
            elif isinstance(module := self._module(scope, node.module or "", node.level), Scope):
                scope.variables.update(
                    {name: each for name, each in module.variables.items() if name[0] != "_"}
                )
            elif isinstance(module, Symbol):
                scope.starred.append(module.name)

    def _from(self, importer: Scope, node: ast.ImportFrom, name: str) -> Value:
        return self.attribute(self._module(importer, node.module or "", node.level), name)

    def submodule(self, package: Scope, name: str) -> Value:
        path = package.source.path
        inside = path.is_dir() or path.name == "__init__.py"
        found = self.project.find(path / "_" if path.is_dir() else path, name, 1) if inside else None
        return self._load(found) or Thing(name)

    def _module(self, importer: Scope, name: str, level: int) -> Value:
        if not level and libraries.is_known(name):
            return Symbol(name)
        return self._load(self.project.find(importer.source.path, name, level)) or Symbol(name or "package")

    def _load(self, path: Path | None) -> Scope | None:
        """The variables of one of the project's modules. What it does when imported is left out."""
        if path is None:
            return None
        if path in self.modules:
            return self.modules[path]
        source = self.project.source(path) if self.import_depth < _DEEPEST_IMPORT else None
        if source is None:
            return None
        module = self.modules[path] = Scope(source)
        module.variables["__name__"] = Const(path.stem)
        saved = self.scope, self.timeline, self.stack, self.arms, self.loops, self.allowance
        self.scope, self.timeline, self.arms, self.loops = module, Timeline(source, whole=False), {}, ()
        self.import_depth, self.allowance = self.import_depth + 1, _FROM_A_MODULE
        self.block(source.tree.body)
        self.import_depth -= 1
        self.scope, self.timeline, self.stack, self.arms, self.loops, self.allowance = saved
        return module


def _is_count_or_gpu(value: Value) -> bool:
    return not isinstance(value, Const) or type(value.value) in (int, float) or names_device(value)


def timelines(source: Source, project: Project) -> Iterator[Timeline]:
    interpreter = _Interpreter(source, project)
    top = Scope(source)
    top.variables["__name__"] = Const("__main__")
    yield interpreter.walk(top, True, lambda: interpreter.block(source.tree.body))
    for function in _timing_functions(source, interpreter.defined):
        if function.node not in interpreter.entered:
            heirs: list[Class | None] = [*function.cls.children[:_MOST_HEIRS]] if function.cls else []
            for cls in heirs or [function.cls]:
                yield interpreter.walk(top, False, partial(interpreter.call_alone, function, cls))


def _timing_functions(source: Source, defined: list[Function]) -> list[Function]:
    """The functions that read a clock, and their callers. Callers come first: they know the arguments."""
    texts = {
        each: "\n".join(text for _, text in source.rows[_first_line(each) - 1 : each.node.end_lineno])
        for each in defined
        if each.scope.source is source
    }
    found: list[Function] = []
    aliases = [rf"\b{imported or assigned}\(" for imported, assigned in _CLOCK_ALIAS.findall(source.code)]
    wanted = re.compile("|".join([_CLOCK, *aliases]))
    for _ in range(2):
        callers = [each for each, text in texts.items() if each not in found and wanted.search(text)]
        if not callers:
            break
        found = callers + found
        names = {each.cls.name if each.cls and each.name.startswith("__") else each.name for each in callers}
        wanted = re.compile(rf"\b({'|'.join(sorted(names))})\b")
    return found


def _first_line(function: Function) -> int:
    return min(each.lineno for each in (function.node, *getattr(function.node, "decorator_list", ())))
