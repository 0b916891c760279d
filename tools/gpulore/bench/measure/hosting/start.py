"""Prepares a worker: the command that starts it, its seeds, and a list of the files that it reads."""

from __future__ import annotations

import os
import random
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

# It borrows the package gpulore alone, and not the folder around it, which holds another Python's packages.
_BOOT = """\
import sys
if sys.version_info < (3, 11):
    sys.exit("gpulore needs Python 3.11 or newer, and this is " + sys.version.split()[0])
sys.path[:] = filter(None, sys.path)
sys.dont_write_bytecode = True
import importlib.util as util
spec = util.spec_from_file_location("gpulore", sys.argv.pop())
sys.modules["gpulore"] = util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["gpulore"])
from gpulore.bench.measure.child import serve
serve()
"""
_SEEDERS = {"torch": "manual_seed", "numpy.random": "seed", "cupy": "random.seed"}


def worker_command(python: str) -> list[str]:
    return [python, "-c", _BOOT, str(Path(__file__).parents[3] / "__init__.py")]


class Seeds:
    """Seeds each library as it is imported, so that a file builds the same weights in every worker."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        sys.meta_path.insert(0, self)

    def reset(self) -> None:
        random.seed(self._seed)
        for name in _SEEDERS.keys() & sys.modules.keys():
            self._apply(sys.modules[name])

    def _apply(self, module: ModuleType) -> None:
        with suppress(RuntimeError):  # CuPy, without a GPU
            attrgetter(_SEEDERS[module.__name__])(module)(self._seed)
        if module.__name__ == "numpy.random":  # where `default_rng()` gets a seed if it is given none
            module.bit_generator.randbits = random.Random(self._seed).getrandbits

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _SEEDERS else None
        if spec is not None:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_seed(module: ModuleType) -> None:
                execute(module)
                self._apply(module)

            loader.exec_module = execute_and_seed
        return spec


class Files(NamedTuple):
    """The files that a process has used."""

    modules: dict[str, Path]
    opened: set[Path]
    """Data, libraries and programs."""


def watch_files() -> Callable[[], Files]:
    """Note from now on which files are opened, and return a function that lists them."""
    opened: set[Path] = set()

    def note(event: str, args: tuple[Any, ...]) -> None:
        if event in ("open", "ctypes.dlopen") and isinstance(args[0], str | Path):
            opened.add(Path(args[0]).absolute())
        elif event == "subprocess.Popen":  # any word of its command may name a script
            words = (word for each in args[1] for word in (str(each), *str(each).split()))
            opened.update(Path(word).absolute() for word in words)

    def so_far() -> Files:
        modules = {
            name: Path(file).resolve()
            for name, module in list(sys.modules.items())
            if type(module) is ModuleType and not name.startswith("gpulore")
            if isinstance(file := vars(module).get("__file__"), str) and Path(file).is_absolute()
        }
        others = (file for file in list(opened) if file.suffix != ".pyc" and os.path.isfile(file))  # noqa: PTH113
        return Files(modules, {file.resolve() for file in others})

    sys.addaudithook(note)
    return so_far
