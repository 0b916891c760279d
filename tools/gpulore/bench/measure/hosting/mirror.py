"""Keeps a nested value equal in two processes, which may have different versions of torch or NumPy.

Only built-in types and raw bytes cross. An object of any other class stays where it is.
"""

from __future__ import annotations

import ctypes
import io
import pickle
import zlib
from collections import deque
from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass
from enum import Enum
from functools import reduce
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from gpulore.bench.measure import values
from gpulore.bench.measure.arrays import is_array, library_of
from gpulore.bench.measure.arrays.torch_tensors import is_tensor
from gpulore.bench.measure.values import Opaque
from gpulore.support.errors import GpuloreError

_PLAIN = frozenset({bool, int, float, complex, str, bytes, type(None)})
_DEEPEST = 12


@dataclass(frozen=True)
class Raw:
    """The content of a torch tensor or a NumPy array."""

    library: str
    """The module that defines its type of element."""
    dtype: str
    shape: tuple[int, ...]
    device: str
    data: pickle.PickleBuffer


@dataclass(frozen=True)
class _Array:
    content: Raw | None
    """None if the other end has it already."""
    requires_grad: bool
    gradient: _Array | None


def pack_copy(copy: Any) -> Any:
    """A result of ``values.copy_of`` in a form that can cross."""
    if is_tensor(copy):
        flat = copy.detach().resolve_conj().resolve_neg().cpu().contiguous()
        memory: Any = (ctypes.c_char * flat.nbytes).from_address(flat.data_ptr())
        memory.owner = flat  # which must outlive the buffer
        data = pickle.PickleBuffer(memory)
        return Raw("torch", values.type_name(copy), tuple(copy.shape), str(copy.device), data)
    if is_array(copy):
        data = pickle.PickleBuffer(copy.ravel().view("uint8"))
        return Raw(copy.dtype.type.__module__, str(copy.dtype), copy.shape, "cpu", data)
    if isinstance(copy, Opaque) or _is_plain(copy):
        return copy
    if isinstance(copy, list | frozenset):
        return type(copy)(pack_copy(values.copy_of(item)) for item in copy)
    if isinstance(copy, Enum):
        return f"{type(copy).__name__}.{copy.name}"
    return next((kind(copy) for kind in (int, float, str) if isinstance(copy, kind)), repr(copy))


def unpack_copy(packed: Any) -> Any:
    if not isinstance(packed, Raw):
        return packed
    library = _require(packed.library)
    if packed.library != "torch":
        return _require("numpy").frombuffer(packed.data, packed.dtype).reshape(packed.shape)
    dtype = getattr(library, packed.dtype)
    flat = (
        library.frombuffer(packed.data, dtype=dtype) if all(packed.shape) else library.empty(0, dtype=dtype)
    )
    tensor = flat.view(packed.shape)
    return tensor.to(packed.device) if library.cuda.is_available() else tensor


def checksum(packed: Any) -> int:
    """Equal for equal values that new mirrors have packed, whichever objects they share."""
    buffers: list[pickle.PickleBuffer] = []
    pickler = pickle.Pickler(stream := io.BytesIO(), protocol=5, buffer_callback=buffers.append)
    pickler.fast = True
    pickler.dump(packed)
    return reduce(lambda so_far, buffer: zlib.crc32(buffer, so_far), buffers, zlib.crc32(stream.getbuffer()))


def _require(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        cause = f"comparing these arrays needs {module}, which gpulore's own Python lacks"
        raise GpuloreError(cause, hint=f"Run `pip install {module}` there; any version will do.") from None


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple, set, frozenset):
        return _PLAIN.issuperset(map(type, value))
    return type(value) in _PLAIN


class Mirror:
    """One end. It remembers each array that has crossed, so that an unchanged one is not sent again."""

    def __init__(self, *, keeps_buffers: bool = False) -> None:
        """With ``keeps_buffers``, values go into the first array that was at their place, if they fit."""
        self._known: dict[str, Any] = {}
        self._buffers: dict[str, Any] | None = {} if keeps_buffers else None
        self._seen: dict[int, Any] = {}  # so that an array which is passed twice stays one array

    def pack(self, value: Any) -> Any:
        try:
            return self._pack(value, "", _DEEPEST)
        finally:
            self._seen = {}

    def unpack(self, packed: Any, into: Any = None) -> Any:
        """Make ``into`` equal to the other end's value, in place as far as possible, and return it."""
        try:
            return self._unpack(packed, into, "")
        finally:
            self._seen = {}

    def _pack(self, value: Any, path: str, depth: int) -> Any:
        def inner(step: object, item: Any) -> Any:
            return self._pack(item, f"{path}/{step!r}", depth - 1)

        if _is_plain(value):
            return value
        if is_array(value):
            if id(value) not in self._seen:
                self._seen[id(value)] = self._pack_array(value, path)
            return self._seen[id(value)]
        if depth and isinstance(value, Mapping) and all(map(_is_plain, value)):
            return {key: inner(key, item) for key, item in value.items()}
        if depth and isinstance(value, list | tuple | deque):
            items = [inner(index, item) for index, item in enumerate(value)]
            return tuple(items) if isinstance(value, tuple) else items
        if depth and not isinstance(value, Mapping) and (fields := values.children(value)):
            return SimpleNamespace(**{step[1:]: inner(step[1:], item) for step, item in fields})
        return Opaque(type(value).__name__)

    def _pack_array(self, array: Any, path: str) -> _Array | Opaque:
        content = None
        if path not in self._known or not values.holds(array, self._known[path]):
            copy = values.copy_of(array)
            if not is_array(copy) or (is_tensor(array) and not values.is_buffer(array)):
                return Opaque(type(array).__name__)
            self._known[path], content = copy, pack_copy(copy)
        learns = is_tensor(array) and array.requires_grad and array.is_leaf
        has_gradient = learns and array.grad is not None
        gradient = self._pack_array(array.grad, f"{path}/grad") if has_gradient else None
        return _Array(content, learns, gradient if isinstance(gradient, _Array) else None)

    def _unpack(self, packed: Any, into: Any, path: str) -> Any:
        def inner(step: object, item: Any, old: Any) -> Any:
            return self._unpack(item, old, f"{path}/{step!r}")

        if isinstance(packed, Opaque):
            return type(packed.type_name, (), {})() if into is None else into
        if isinstance(packed, _Array):
            if id(packed) not in self._seen:
                self._seen[id(packed)] = self._unpack_array(packed, into, path)
            return self._seen[id(packed)]
        if isinstance(packed, dict):
            into = into if isinstance(into, Mapping) else {}
            return _remapped(into, {key: inner(key, item, into.get(key)) for key, item in packed.items()})
        if isinstance(packed, SimpleNamespace):
            into = SimpleNamespace() if into is None else into
            for name, item in vars(packed).items():
                object.__setattr__(into, name, inner(name, item, getattr(into, name, None)))
            return into
        if not isinstance(packed, list | tuple):
            return packed
        if not _is_plain(packed):
            olds = dict(enumerate(into)) if isinstance(into, list | tuple | deque) else {}
            packed = type(packed)(inner(index, item, olds.get(index)) for index, item in enumerate(packed))
        return _refilled(into, packed)

    def _unpack_array(self, packed: _Array, into: Any, path: str) -> Any:
        if self._buffers is not None and is_array(into):
            into = self._buffers.setdefault(path, into)
        copy = unpack_copy(packed.content) if packed.content else self._known[path]
        copy = self._known[path] = values.moved_to(copy, into)  # one end may have no GPU
        array = _holding(into, copy)
        if packed.requires_grad and is_tensor(array):
            array.requires_grad_()
            array.grad = packed.gradient and self._unpack_array(packed.gradient, array.grad, f"{path}/grad")
        return array


def _holding(array: Any, copy: Any) -> Any:
    """The array with the copy's values, or a new one of its library if they do not fit."""
    library = library_of(array)
    if library is None:
        return values.copy_of(copy)
    if values.holds(array, copy):
        return array
    if values.describe(array) == values.describe(copy) or not library.is_writable(array):
        return library.vary(array, copy)
    return values.copy_of(copy) if is_tensor(array) else import_module(library.module).array(copy)


def _remapped(mapping: Any, items: dict[Any, Any]) -> Any:
    """The mapping with these items. Its class is kept where that can be, since functions rely on it."""
    if not isinstance(mapping, MutableMapping):
        is_same = mapping.keys() == items.keys() and all(
            new is mapping[key] or (_is_plain(new) and new == mapping[key]) for key, new in items.items()
        )
        return mapping if is_same else items
    for key in mapping.keys() - items.keys():
        del mapping[key]
    for key, item in items.items():  # a Counter's `update` would add
        mapping[key] = item
    return mapping


def _refilled(sequence: Any, items: list[Any] | tuple[Any, ...]) -> Any:
    if isinstance(sequence, list | deque):
        sequence.clear()
        sequence.extend(items)
        return sequence
    return getattr(sequence, "_make", type(sequence))(items) if isinstance(sequence, tuple) else items
