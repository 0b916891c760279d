"""Arithmetic on copies, in the words that torch and NumPy share. It stays on the copy's device."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from random import Random
from typing import Any

from gpulore.bench.measure.arrays import is_array
from gpulore.bench.measure.arrays.torch_tensors import is_tensor
from gpulore.bench.measure.values import size, type_name

# Elements at a time, so that a large array needs little more memory. A CPU is fastest within its cache.
_GPU_CHUNK, _CPU_CHUNK = 1 << 24, 1 << 18
_PERIOD = 65_521  # a prime, so that noise does not repeat from one row to the next


def namespace(copy: Any) -> Any:
    return sys.modules["torch" if is_tensor(copy) else "numpy"]


def is_float(copy: Any) -> bool:
    """Whether it is an array of real floats with 16 bits or more."""
    return is_array(copy) and type_name(copy) in ("float64", "float32", "float16", "bfloat16")


def quietly() -> AbstractContextManager[Any]:
    """Silence NumPy's warnings about overflow and NaN."""
    numpy = sys.modules.get("numpy")
    return numpy.errstate(all="ignore") if numpy else nullcontext()


def chunks(copy: Any) -> Iterator[Any]:
    """The elements in float64 or complex128, a piece at a time."""
    flat, xp = copy.reshape(-1), namespace(copy)
    wide = xp.complex128 if "complex" in type_name(copy) else xp.float64
    step = _GPU_CHUNK if is_tensor(copy) and not copy.is_cpu else _CPU_CHUNK
    for start in range(0, size(copy), step):
        piece = flat[start : start + step]
        yield piece.to(wide) if is_tensor(copy) else piece.astype(wide)


def mapped(copy: Any, change: Callable[[Any], Any]) -> Any:
    """A new copy of the same type, with ``change`` applied to each chunk."""
    result, start = namespace(copy).empty_like(copy.reshape(-1)), 0
    with quietly():
        for chunk in chunks(copy):
            result[start : start + len(chunk)] = change(chunk)
            start += len(chunk)
    return result.reshape(copy.shape)


def beside(copy: Any, other: Any) -> Any:
    """The copy in the other's library and on its device."""
    if is_tensor(copy) == is_tensor(other):
        return copy.to(other.device) if is_tensor(copy) else copy
    pieces = list(chunks(copy))
    whole = namespace(copy).concatenate(pieces).reshape(copy.shape)
    return whole.cpu().numpy() if is_tensor(copy) else namespace(other).from_numpy(whole).to(other.device)


def finite(chunk: Any) -> Any:
    """The chunk with zeros in place of NaNs and infinities."""
    return namespace(chunk).nan_to_num(chunk, nan=0.0, posinf=0.0, neginf=0.0)


def noise(like: Any, seed: int) -> Any:
    """Numbers between −1 and 1, one for each element of a chunk.

    They do not come from the array's library, so two versions of it get the same.
    """
    xp, start = namespace(like), Random(seed).randrange(_PERIOD)
    table = _noise_table(xp, like.device if is_tensor(like) else None)
    return xp.tile(table, (len(like) // _PERIOD + 2,))[start : start + len(like)]


@cache
def _noise_table(xp: Any, device: Any) -> Any:
    dice = Random(0)
    numbers = [2 * dice.random() - 1 for _ in range(_PERIOD)]
    return xp.array(numbers) if device is None else xp.tensor(numbers, dtype=xp.float64, device=device)
