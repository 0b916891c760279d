"""What a side runs, in a form that can be sent to the process that loads it."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from gpulore.bench.measure.target import load_target, split_target
from gpulore.bench.measure.user_code import function_name, source_file
from gpulore.support.errors import GpuloreError

Point = Mapping[str, Any]
"""One value for each name of a sweep's grid."""


class Loaded(NamedTuple):
    function: Any
    inputs: Callable[[], Any] | None = None
    """Its own inputs function, if it comes with one."""


class Program:
    """The base of a function, a KernelBench model and a command."""

    @property
    def file(self) -> Path | None:
        """The file that the user named."""
        return None

    @property
    def files(self) -> list[Path]:
        return [self.file] if self.file else []

    @property
    def name(self) -> str:
        raise NotImplementedError

    def load(self, device: str, point: Point) -> Loaded:
        raise NotImplementedError

    def moved(self, twin: Callable[[Path], Path]) -> Self:
        """The same in another copy of the files, or in another process."""
        return self


@dataclass(frozen=True)
class Target(Program):
    """``FILE:FUNC``. The path is absolute, since the user's code may change directory."""

    path: Path
    attribute: str
    assumed: Mapping[str, object] = field(default_factory=dict)
    """The plain globals that the caller's own copy of the function reads.

    Loading it anew must give the same.
    """

    @classmethod
    def parse(cls, target: str) -> Target:
        path, name = split_target(target)
        return cls(path.absolute(), name)

    @property
    def file(self) -> Path:
        return self.path

    @property
    def name(self) -> str:
        return self.attribute

    def load(self, device: str, point: Point) -> Loaded:
        function = load_target(f"{self.path}:{self.attribute}")
        for name, value in _plain_globals(function).items() if self.assumed else ():
            if repr(self.assumed.get(name, value)) != repr(value):
                cause = (
                    f"`{name}` is {self.assumed[name]!r} in your process, and {value!r} in a worker, "
                    "which loads the file anew"
                )
                raise GpuloreError(
                    cause, path=self.path, hint="Set it in the file, or pass it through the inputs."
                )
        return Loaded(function)

    def moved(self, twin: Callable[[Path], Path]) -> Self:
        """Another revision may rightly have other values."""
        return (
            self if (path := twin(self.path)) == self.path.resolve() else replace(self, path=path, assumed={})
        )


@dataclass(frozen=True)
class Given(Program):
    """A function, or the arguments themselves, that the caller has in this process."""

    value: Any = field(compare=False)

    @property
    def file(self) -> Path | None:
        return source_file(self.value) if callable(self.value) else None

    @property
    def name(self) -> str:
        return function_name(self.value)

    def load(self, device: str, point: Point) -> Loaded:
        return Loaded(self.value)

    def findable(self) -> Program:
        """The same as ``FILE:FUNC``, which another process can load."""
        if not callable(self.value):
            return self
        owner = sys.modules.get(getattr(self.value, "__module__", ""))
        names = [name for name, each in vars(owner).items() if each is self.value] if owner else []
        if not (names and (file := getattr(owner, "__file__", None))):
            cause = f"{self.name} cannot be found from another process"
            raise GpuloreError(cause, hint="Define it at the top level of a file, or pass 'FILE:FUNC'.")
        return Target(Path(file).absolute(), names[0], _plain_globals(self.value))


def _plain_globals(function: Any) -> dict[str, object]:
    """The numbers, flags and strings that its code names, in its own module or in one that it names."""
    names, space = (
        getattr(getattr(function, "__code__", None), "co_names", ()),
        getattr(function, "__globals__", {}),
    )
    spaces = {"": space} | {
        f"{name}.": vars(space[name]) for name in names if inspect.ismodule(space.get(name))
    }
    return {
        prefix + name: each[name]
        for prefix, each in spaces.items()
        for name in names
        if type(each.get(name)) in (bool, int, float, str) and not name.startswith("__")
    }


def inputs_at(source: Any, point: Point) -> Any:
    """The user's inputs, with a point's values passed to the function that draws them."""
    if not point:
        return source
    try:
        with suppress(ValueError):  # a built-in function may have no signature
            inspect.signature(source).bind(**point)
    except TypeError as error:
        hint = f"Give the grid and its parameters the same names. The grid has {', '.join(point)}."
        raise GpuloreError(
            f"the inputs function does not fit the grid: {error}", hint=hint, kind="usage"
        ) from None
    return partial(source, **point)
