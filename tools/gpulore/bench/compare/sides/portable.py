"""Pickles a side's answers for another process, which may have other versions of torch or NumPy.

An array crosses as its raw bytes. An object of the user's own class crosses as its fields, or as its name.
"""

from __future__ import annotations

import ctypes
import dataclasses
import io
import pickle
import sys
from enum import Enum
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from gpulore.bench.measure import values
from gpulore.bench.measure.arrays import is_array
from gpulore.bench.measure.arrays.torch_tensors import is_tensor
from gpulore.bench.measure.user_code import is_users_file
from gpulore.support.errors import GpuloreError

loads = pickle.loads


def dumps(value: Any) -> bytes:
    _Pickler(stream := io.BytesIO(), protocol=5).dump(value)
    return stream.getvalue()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if is_tensor(value):
            flat = value.detach().resolve_conj().resolve_neg().cpu().contiguous()
            data = bytearray((ctypes.c_char * flat.nbytes).from_address(flat.data_ptr()))
            return _array, ("torch", values.type_name(value), tuple(value.shape), data)
        if is_array(value) and is_array(copy := values.copy_of(value)):
            return _array, (
                copy.dtype.type.__module__,
                str(copy.dtype),
                copy.shape,
                bytearray(copy.tobytes()),
            )
        if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.generic):
            return _itself, (value.item(),)
        if not is_users_file(
            getattr(sys.modules.get(type(value).__module__), "__file__", None) or "<frozen>"
        ):
            return NotImplemented
        if isinstance(value, Enum):
            return _itself, (f"{type(value).__name__}.{value.name}",)
        if dataclasses.is_dataclass(value):
            return _itself, (SimpleNamespace(**values.attributes(value)),)
        plain = next((kind for kind in (int, float, str, tuple, list, dict) if isinstance(value, kind)), repr)
        return _itself, (plain(value),)


def _itself(value: Any) -> Any:
    return value


def _array(module: str, dtype: str, shape: tuple[int, ...], data: bytearray) -> Any:
    try:
        library = import_module(module)
    except ImportError:
        cause = f"comparing these arrays needs {module}, which gpulore's own Python lacks"
        raise GpuloreError(cause, hint=f"Run `pip install {module}` there; any version will do.") from None
    if module != "torch":
        return import_module("numpy").frombuffer(data, dtype).reshape(shape)
    kind = getattr(library, dtype)
    return (library.frombuffer(data, dtype=kind) if data else library.empty(0, dtype=kind)).view(shape)
