"""Finds the arrays that a function reaches: in modules, methods, closures, partials, globals and wrappers."""

from __future__ import annotations

import dis
import gc
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from operator import attrgetter
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from gpulore.bench.measure.arrays import is_array
from gpulore.bench.measure.arrays.torch_tensors import is_parameter, local_part
from gpulore.bench.measure.user_code import is_users_file
from gpulore.bench.measure.values import SCALARS, attributes

_MOST_OBJECTS = 200_000
_MOST_FUNCTIONS = 200  # whose globals are followed: more than that is a library, wherever it is installed
_MOST_ITEMS = 5000  # of one container: a longer one is a data set or a vocabulary
_HEAP = 1 << 9  # the flag of a class that was made in Python
_Memoized: Any = type(cache(int))
_REGISTRIES = ("_parameters", "_buffers", "_modules")

# The compilers' own objects lead to everything that was ever compiled, and gpulore's to the other side.
_COMPILERS = ("torch._dynamo", "torch._inductor", "torch._functorch", "torch.fx.graph", "triton", "jax")
_CLOSED = (*_COMPILERS, "gpulore", "logging", "threading", "concurrent")
_SEALED = (
    "torch.jit",
    "torch.ScriptObject",
    "torch.ao",
    "jaxlib",
    "onnxruntime",
    "tensorrt",
    "torch.cuda.graphs",
    "cupy.cuda.graph",
)


@dataclass(frozen=True)
class Slot:
    """An array, and the place where it was found."""

    array: Any
    owner: Any
    key: Any
    """An index or key if the owner is a list or dict, and otherwise the name of an attribute."""
    is_registered: bool
    """Whether it is a parameter, or a buffer that its module saves."""

    def current(self) -> Any:
        """What the place holds now. A call may have put another array there."""
        with suppress(LookupError, AttributeError, TypeError, ValueError):
            return (
                self.owner[self.key] if isinstance(self.owner, list | dict) else getattr(self.owner, self.key)
            )
        return self.array

    def put_back(self) -> None:
        if self.current() is self.array:
            return
        if isinstance(self.owner, list | dict):
            self.owner[self.key] = self.array
        else:
            setattr(self.owner, self.key, self.array)


class Reachable:
    """Walks from some named roots, nearest first, so that each array gets its shortest name."""

    def __init__(self, roots: Mapping[str, Any]) -> None:
        self.slots: dict[str, Slot] = {}
        self.is_sealed = False
        """Whether it met an object that may keep arrays out of sight, such as a frozen TorchScript module."""
        self.optimizers: list[Any] = []
        """Their state is not among the slots, since a first call makes it."""
        seen: dict[int, Any] = {}
        functions = 0
        queue = deque((path, root, None, "") for path, root in roots.items())
        while queue and len(seen) < _MOST_OBJECTS:
            path, value, owner, key = queue.popleft()
            if id(value) in seen or isinstance(value, SCALARS):
                continue
            seen[id(value)] = value
            if (shard := local_part(value)) is not value:
                is_registered = _is_registered(value, owner, key)
                self._add(path.lstrip("."), Slot(shard, value, "_local_tensor", is_registered))
                continue
            if is_array(value):
                self._add(
                    path.lstrip(".") or "self", Slot(value, owner, key, _is_registered(value, owner, key))
                )
                continue
            if _is_torchs(value, "optim.Optimizer"):
                self.optimizers.append(value)
                queue.append((f"{path}.param_groups", value.param_groups, None, ""))
                inner = (each for each in attributes(value).values() if _is_torchs(each, "optim.Optimizer"))
                queue.extend((path, each, None, "") for each in inner)  # ZeRO and Lookahead wrap one
                continue
            self.is_sealed |= f"{type(value).__module__}.{type(value).__name__}".startswith(_SEALED)
            with suppress(Exception):  # a proxy may raise anything when it is looked at
                queue.extend(_links(value, path))
                if isinstance(value, FunctionType) and is_users_file(value.__code__.co_filename):
                    functions += 1
                    queue.extend(_globals(value) if functions <= _MOST_FUNCTIONS else ())

    def _add(self, path: str, slot: Slot) -> None:
        while path in self.slots:
            path += "'"
        self.slots[path] = slot


def counters(owner: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    """The owner with its plain numbers and flags, such as a position, if it can have any."""
    if hasattr(owner, "__dict__") and not isinstance(owner, type):
        yield owner, {name: item for name, item in vars(owner).items() if isinstance(item, int | float)}


_Link = tuple[str, Any, Any, Any]
"""A path, the value there, and the owner and key that lead to it."""


def _links(value: Any, path: str) -> Iterator[_Link]:
    if isinstance(value, FunctionType):
        is_wrapper = hasattr(value, "__wrapped__")  # its variables' names mean nothing to the user
        for name, item, owner, key in _variables(value):
            yield path if is_wrapper else name, item, owner, key
    elif isinstance(value, MethodType | BuiltinMethodType):
        yield path, value.__self__, None, ""
        yield path, getattr(value, "__func__", None), None, ""
    elif isinstance(value, partial):
        yield path, value.func, None, ""
        yield from ((f"args[{index}]", item, None, "") for index, item in enumerate(value.args))
        yield from ((name, item, None, "") for name, item in value.keywords.items())
    elif isinstance(value, dict | list | tuple | deque):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        for index, (key, item) in enumerate(islice(items, _MOST_ITEMS)):
            owner = value if isinstance(value, dict | list) else None
            yield f"{path}[{key if isinstance(key, str | int) else index!r}]", item, owner, key
    elif isinstance(value, _Memoized):
        yield from ((path, item, None, "") for item in gc.get_referents(value)[:_MOST_ITEMS])
    elif not isinstance(value, ModuleType):
        yield from _members(value, path)


def _members(value: Any, path: str) -> Iterator[_Link]:
    kind = value if isinstance(value, type) else type(value)
    stored = attributes(value)
    if _is_torchs(value, "nn.Module"):
        for registry in _REGISTRIES:
            for name, item in stored.pop(registry).items():
                yield path if name == "_orig_mod" else f"{path}.{name}", item, value, name
    if str(kind.__module__).startswith(_CLOSED):
        stored = {name: item for name, item in stored.items() if name in ("__wrapped__", "_fun")}
    for name, item in stored.items():
        if not (isinstance(item, dict | set) and not item):  # a module has a dozen empty ones
            yield f"{path}.{name}", item, value, name
    for base in kind.__mro__:
        if (
            is_users_file(getattr(sys.modules.get(base.__module__), "__file__", None) or "")
            and base.__flags__ & _HEAP
        ):
            for name, item in vars(base).items():
                yield f"{path}.{name}", getattr(item, "__func__", item), base, name


def _variables(function: FunctionType) -> Iterator[_Link]:
    """What a function encloses, wraps and has as defaults."""
    code = function.__code__
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # the variable is not set yet
            yield name, cell.cell_contents, cell, "cell_contents"
    positional = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False))
    for name, item in (defaults | (function.__kwdefaults__ or {}) | vars(function)).items():
        yield name, item, None, ""


def _globals(function: FunctionType) -> Iterator[_Link]:
    """The globals that a function names, and what it takes from the user's other modules."""
    names, members = _names(function.__code__)
    for name in names:
        item = function.__globals__.get(name)
        yield name, item, function.__globals__, name
        if isinstance(item, ModuleType) and is_users_file(vars(item).get("__file__") or "<frozen>"):
            yield from ((f"{name}.{member}", vars(item).get(member), item, member) for member in members)


@cache
def _names(code: CodeType) -> tuple[list[str], list[str]]:
    """The globals that the code reads, and the attributes."""
    loads = dict.fromkeys(
        (each.opname, each.argval) for each in _instructions(code) if each.opcode in dis.hasname
    )
    members = [name for load, name in loads if load in ("LOAD_ATTR", "LOAD_METHOD")]
    return [name for load, name in loads if load == "LOAD_GLOBAL"], members


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _is_torchs(value: Any, kind: str) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and issubclass(type(value), attrgetter(kind)(torch))


def _is_registered(array: Any, owner: Any, key: Any) -> bool:
    if is_parameter(array):
        return True
    if not _is_torchs(owner, "nn.Module"):
        return False
    return key in owner._parameters or (
        key in owner._buffers and key not in owner._non_persistent_buffers_set
    )
