"""How far two copies of a value lie apart, and the rounding of each type."""

from __future__ import annotations

import math
from numbers import Integral, Number
from typing import Any, NamedTuple

from gpulore.bench.measure.arithmetic import beside, chunks, finite, namespace, quietly
from gpulore.bench.measure.arrays import is_array
from gpulore.bench.measure.values import same, size, type_name

# The relative step of each type. The two widest are given far more than theirs, since an honest sum in
# another order loses a few digits. TF32 in place of float32 still stands out, at 3e-4.
_ROUNDING = {
    "float64": 4e-10,
    "float32": 2e-5,
    "tf32": 2**-11,
    "float16": 2**-11,
    "bfloat16": 2**-8,
    "float8": 2**-4,
    "complex128": 4e-10,
    "complex64": 2e-5,
    "complex32": 2**-11,
}
WORST = 10  # the worst of millions of elements is about so many times further off than the typical one
_MASKED = 1e37  # values such as −1e38 stand for minus infinity, and say nothing of an array's scale


class Error(NamedTuple):
    """How far values lie from the expected ones. Both figures are infinite where NaNs differ."""

    typical: float = 0.0
    """The root mean square, relative to that of the expected values.

    For integers, −log of the share that are equal: the share that differ, while that is small.
    """
    worst: float = 0.0
    """That of the worst element, so that one wrong element among millions shows. Indices have none."""

    def at_least(self, other: Error) -> Error:
        return Error(max(self.typical, other.typical), max(self.worst, other.worst))

    def exceeds(self, allowed: Error) -> bool:
        return self.typical > allowed.typical or self.worst > allowed.worst

    @property
    def size(self) -> float:
        return max(self.typical, self.worst / WORST)


def rounding(dtype: str) -> float:
    """0 for a type that holds its values exactly."""
    return _ROUNDING.get(dtype.partition("_")[0], 0.0)


def rounding_of(copy: Any) -> float:
    """A Python float counts as float32, where it often came from."""
    if is_array(copy):
        return rounding(type_name(copy))
    is_inexact = any(isinstance(item, Number) and not isinstance(item, Integral) for item in _listed(copy))
    return _ROUNDING["float32"] * is_inexact


def error_of(expected: Any, found: Any) -> Error:
    """Compare two copies of one shape."""
    if same(expected, found):
        return Error()
    with quietly():
        scale = moments(expected)[0] or 1.0
        gaps = _array_gaps if is_array(expected) else _number_gaps
        squares, worst, unequal = gaps(expected, found, scale)
    count = size(expected) or 1
    if rounding_of(expected):
        return Error(math.sqrt(squares / count), worst)
    are_amounts = is_array(expected) and type_name(expected) in ("int8", "uint8")
    return Error(-math.log1p(-unequal / count) if unequal < count else math.inf, worst * are_amounts)


def moments(copy: Any) -> tuple[float, float]:
    """The root mean square, and the standard deviation as a share of it."""
    count = size(copy) or 1
    if is_array(copy):
        kept = (namespace(copy).where(abs(chunk) < _MASKED, chunk, 0.0) for chunk in chunks(copy))
        sums = [(float((abs(each) ** 2).sum()), complex(each.sum())) for each in kept]
    else:
        sums = [(float(abs(item)) ** 2, complex(item)) for item in _listed(copy) if _is_finite(item)]
    rms, mean = math.sqrt(sum(each for each, _ in sums) / count), abs(sum(each for _, each in sums)) / count
    return rms, math.sqrt(max(1 - (mean / rms) ** 2, 0)) if rms and count > 1 else 1.0


def count_not_finite(copy: Any) -> int:
    if not is_array(copy):
        return sum(isinstance(item, float) and not math.isfinite(item) for item in _listed(copy))
    if not rounding_of(copy):
        return 0
    return sum(len(chunk) - int(namespace(copy).isfinite(chunk).sum()) for chunk in chunks(copy))


def _array_gaps(expected: Any, found: Any, scale: float) -> tuple[float, float, int]:
    """The sum of the squared errors, the worst error, and the number of unequal elements."""
    xp, found, squares, worst, unequal = namespace(expected), beside(found, expected), 0.0, 0.0, 0
    for a, b in zip(chunks(expected), chunks(found), strict=True):
        gap, magnitude = abs(a - b) / scale, abs(a) / scale
        if not math.isfinite(float(gap.max())):  # rare, so the usual case is spared these passes
            gap = xp.where((a == b) | ((a != a) & (b != b)), 0.0, gap)
            gap, magnitude = xp.nan_to_num(gap, nan=math.inf, posinf=math.inf), finite(magnitude)
        squares += float((gap * gap).sum())
        worst = max(worst, float((gap / (magnitude + 1)).max()))
    if not rounding_of(expected):  # float64 cannot tell large integers apart
        unequal = int((expected != found).sum())
    return squares, worst, unequal


def _number_gaps(expected: Any, found: Any, scale: float) -> tuple[float, float, int]:
    squares, worst, unequal = 0.0, 0.0, 0
    for a, b in zip(_listed(expected), _listed(found), strict=True):
        if not same(a, b):
            is_close = _is_finite(a) and _is_finite(b) and not (isinstance(a, int) and isinstance(b, int))
            gap = float(abs(a - b)) / scale if is_close else math.inf
            magnitude = float(abs(a)) / scale if is_close else 0.0
            squares, worst, unequal = squares + gap * gap, max(worst, gap / (magnitude + 1)), unequal + 1
    return squares, worst, unequal


def _listed(copy: Any) -> list[Any]:
    return copy if isinstance(copy, list) else [copy]


def _is_finite(value: Any) -> bool:
    is_number = isinstance(value, Number)
    return bool(is_number and abs(value) < 1e150)
