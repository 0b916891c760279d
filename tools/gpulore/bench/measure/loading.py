"""Runs a user's Python file as a module, and finds modules of one name that two such files would share."""

from __future__ import annotations

import ast
import importlib.util
import re
import sys
import traceback
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from itertools import count, permutations, product, takewhile
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from gpulore.bench.measure.user_code import is_users_file, users_code
from gpulore.support.errors import GpuloreError
from gpulore.support.files import read_text

_import_roots: dict[Path, set[Path]] = {}  # for each loaded file, the folders that it imports from
_fresh_names = (f"_gpulore_file_{number}" for number in count())


def load_module(path: Path) -> ModuleType:
    """Run the file once, under a name that hides no other module."""
    file = path.resolve()
    name = file.stem if file.stem.isidentifier() else "target"
    while name in sys.modules or name in sys.stdlib_module_names:
        if getattr(sys.modules.get(name), "__file__", None) == str(file):
            return sys.modules[name]
        name += "_"
    # Compiled from the text, because cached bytecode misses an edit of the same size and second.
    code = _compile(source := read_text(path), path)
    packages = _packages(file, source)
    with _as_a_script(path, file.parents[len(packages)]):
        return _import(".".join([*packages, file.stem]), file) if packages else _execute(name, file, code, {})


def parse_file(path: Path) -> ast.Module:
    tree: ast.Module = _compile(read_text(path), path, ast.PyCF_ONLY_AST)
    return tree


def load_afresh(path: Path, tree: ast.Module, among: ModuleType | None = None) -> ModuleType:
    """Run the file's tree, which may be edited, as a new module. It starts with the names of ``among``."""
    file, code = path.resolve(), _compile(tree, path)
    names = {name: value for name, value in vars(among).items() if not name.startswith("__")} if among else {}
    with _as_a_script(path, file.parent):
        return _execute(next(_fresh_names), file, code, names)


def _compile(source: str | ast.Module, path: Path, flags: int = 0) -> Any:
    try:
        return compile(source, path.resolve(), "exec", flags, dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        cause, line = getattr(error, "msg", error), getattr(error, "lineno", None)
        raise GpuloreError(
            f"not valid Python: {cause}",
            path=path,
            line=line,
            hint="Fix the file.",
            kind="syntax",
            traceback="".join(traceback.format_exception_only(error)),
        ) from None


@contextmanager
def _as_a_script(path: Path, root: Path) -> Iterator[None]:
    """Let the file find its neighbours under ``root``, as ``python FILE`` or ``python -m`` does."""
    if str(root) not in sys.path:
        sys.path.insert(0, str(root))
    arguments, sys.argv, search_path = sys.argv, [str(path)], set(sys.path)
    try:
        with users_code(f"loading {path.name}"):
            yield
    finally:
        sys.argv = arguments
        added = (Path(entry).resolve() for entry in set(sys.path) - search_path)
        _import_roots.setdefault(path.resolve(), set()).update([root, *added])


def _packages(file: Path, source: str) -> list[str]:
    """The packages around the file, outermost first, if it imports from them. Otherwise it is a script."""
    folders = takewhile(
        lambda each: each.name.isidentifier() and (each / "__init__.py").is_file(), file.parents
    )
    names = [folder.name for folder in folders][::-1]
    if names and file.stem.isidentifier():
        own = rf"^\s*(from\s+\.|(from|import)\s+{names[0]}\b)"
        return names if re.search(own, source, re.MULTILINE) else []
    return []


def _import(name: str, file: Path) -> ModuleType:
    module = importlib.import_module(name.removesuffix(".__init__"))
    if Path(str(module.__file__)).resolve() != file:
        raise GpuloreError(
            f"{name!r} is already imported from {module.__file__}",
            path=file,
            hint="Give one of the two packages another name.",
        )
    return module


def _execute(name: str, file: Path, code: CodeType, names: Mapping[str, Any]) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, file, loader=SourceFileLoader(name, str(file)))
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    vars(module).update(names)
    try:
        exec(code, vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


@contextmanager
def forgetting_imports() -> Iterator[None]:
    """Drop the user's modules that the block imports, so that an edited or another file can take their
    names.
    """
    known, search_path = set(sys.modules), sys.path[:]
    try:
        yield
    finally:
        sys.path[:] = search_path
        for name, file in users_modules().items():
            if name not in known and file.suffix == ".py":
                del sys.modules[name]
        importlib.invalidate_caches()


def users_modules() -> dict[str, Path]:
    """The file of each loaded module that is not installed."""
    found = (
        (name, vars(each).get("__file__"))
        for name, each in list(sys.modules.items())
        if type(each) is ModuleType
    )
    return {
        name: Path(file)
        for name, file in found
        if isinstance(file, str) and is_users_file(file) and Path(file).is_absolute()
    }


def shadowed_modules(files: Collection[Path]) -> Iterator[tuple[str, Path, Path]]:
    """Modules imported from one file's folders, of which another file's folders hold a different copy.

    Yields the module's name, the copy in use and the other copy. ``files`` are resolved and already loaded.
    """
    for ours, theirs in permutations([_import_roots.get(file, set()) for file in files], 2):
        for root, other in product(ours - theirs, theirs - ours):
            for name, used in _imported_from(root):
                twin = other / used.relative_to(root)
                if used not in files and twin.is_file() and twin.read_bytes() != used.read_bytes():
                    yield name, used, twin


def _imported_from(root: Path) -> Iterator[tuple[str, Path]]:
    names = {entry.name.partition(".")[0] for entry in root.glob("*")}
    for name, module in list(sys.modules.items()):
        top = name.partition(".")[0]
        if top in names and (file := getattr(module, "__file__", None)):
            path = Path(file).resolve()
            if path.is_relative_to(root) and path.relative_to(root).parts[0].partition(".")[0] == top:
                yield name, path
