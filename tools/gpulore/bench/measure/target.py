"""Finds the function that ``FILE:FUNC`` names."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from gpulore.bench.measure.loading import load_module, shadowed_modules
from gpulore.support.errors import GpuloreError
from gpulore.support.spelling import did_you_mean


class Clash(GpuloreError):
    """Two targets cannot share a process."""


def split_target(target: str) -> tuple[Path, str]:
    """The file and the name in ``FILE:FUNC``. It runs none of the file."""
    file, _, name = target.rpartition(":")
    if not file or not all(part.isidentifier() for part in name.split(".")):
        raise GpuloreError(f"{target!r} is not FILE:FUNC", hint="Name a function, as in bench.py:baseline.")
    path = Path(file).expanduser()
    if not path.is_file():
        cause = "it is a folder, not a Python file" if path.is_dir() else "no such file"
        # The user may have written FILE::FUNC, as for pytest, or the name of a module.
        spellings = (file.rstrip(":"), f"{file}.py", f"{file.replace('.', '/')}.py")
        meant = next((each for each in spellings if Path(each).is_file()), None)
        hint = f"Did you mean {meant}:{name}?" if meant else "Check the path before the colon."
        raise GpuloreError(cause, path=path, hint=hint)
    return path, name


def absolute_target(target: str) -> str:
    """The target with an absolute path, which holds even if the user's code changes directory."""
    path, name = split_target(target)
    return f"{path.absolute()}:{name}"


def load_target(target: str) -> Callable[..., Any]:
    """The callable that ``FILE:FUNC`` names. A file runs once, however many targets lie in it."""
    path, name = split_target(target)
    found: Any = load_module(path)
    for part in name.split("."):
        if not hasattr(found, part):
            raise GpuloreError(f"it defines no {name!r}", path=path, hint=_suggest(part, found))
        found = getattr(found, part)
    if not callable(found):
        cause = f"{name!r} is of type {type(found).__name__}, which cannot be called"
        raise GpuloreError(cause, path=path, hint="Name a function.")
    function: Callable[..., Any] = found
    return function


def require_own_imports(files: Collection[Path]) -> None:
    """Refuse loaded files that need different modules of one name, since Python would load only one."""
    for name, used, twin in shadowed_modules({file.resolve() for file in files}):
        cause = f"both sides would import this as {name!r}, although {twin} differs from it"
        raise Clash(cause, path=used, hint="Rename one of them, or use the command `gpulore compare`.")


def short_names(places: Sequence[tuple[Path, str]]) -> list[str]:
    """``FILE:FUNC`` for each file and name, with only as many folders as tell them apart."""
    whole, depth = [(path.resolve().parts, name) for path, name in places], 1
    while len({(parts[-depth:], name) for parts, name in whole}) < len(set(whole)):
        depth += 1
    return [f"{'/'.join(parts[-depth:])}:{name}" for parts, name in whole]


def _suggest(name: str, owner: object) -> str:
    names = [key for key in dir(owner) if not key.startswith("_") and callable(getattr(owner, key, None))]
    if not names:
        return "Define the function at the top level."
    return did_you_mean(name, names, quote=repr) or f"It has: {', '.join(names[:12])}."
