"""What a lossy change costs: a figure from the two outputs, over fresh inputs."""

from __future__ import annotations

import math
from collections.abc import Callable
from statistics import fmean
from typing import Any

from gpulore.bench.measure import values
from gpulore.bench.measure.arithmetic import beside, chunks, is_float, namespace
from gpulore.bench.measure.arrays import is_array
from gpulore.bench.measure.arrays.torch_tensors import is_tensor
from gpulore.bench.measure.user_code import users_code
from gpulore.support.errors import GpuloreError

Metric = Callable[[Any, Any], Any]


def cosine(expected: Any, found: Any) -> float:
    """The mean cosine between the rows along the last axis."""
    a, b = _rows(expected, found)
    xp, norms = namespace(a), ((a * a).sum(-1) * (b * b).sum(-1)) ** 0.5
    return float(
        xp.where(norms > 0, (a * b).sum(-1) / xp.clip(norms, 1e-300, None), (a == b).all(-1) * 1.0).mean()
    )


def top1(expected: Any, found: Any) -> float:
    """The share of rows whose largest value is in the same place. For integers, the share that are equal."""
    a, b = _rows(expected, found, needs_a_choice=is_float(_main(expected)))
    agree = a.argmax(-1) == b.argmax(-1) if is_float(_main(expected)) else a == b
    return float((agree * 1.0).mean())


def kl(expected: Any, found: Any) -> float:
    """The mean divergence in nats of the candidate's distribution from the baseline's. Rows hold logits."""
    a, b = map(_log_softmax, _rows(expected, found, needs_a_choice=True))
    xp = namespace(a)
    return float((xp.exp(a) * xp.where(xp.exp(a) > 0, a - b, 0.0)).sum(-1).mean())


METRICS: dict[str, Metric] = {"cosine": cosine, "top1": top1, "kl": kl}


def measure(metric: Metric, expected: tuple[Any, ...], found: tuple[Any, ...]) -> float:
    """The mean over the ranks' outputs."""
    with users_code("the quality function", "candidate"):
        figures = [float(metric(ours, theirs)) for ours, theirs in zip(expected, found, strict=True)]
    return fmean(figures) if all(map(math.isfinite, figures)) else math.nan


def _main(output: Any) -> Any:
    """The first array with an axis, as the logits are in a model's output."""
    arrays = (
        each for each in values.leaves(output, "", in_objects=True).values() if is_array(each) and each.ndim
    )
    if (first := next(arrays, None)) is None:
        raise GpuloreError("the output holds no array to measure", hint="Give --quality your own FILE:FUNC.")
    return values.copy_of(first)


def _rows(expected: Any, found: Any, *, needs_a_choice: bool = False) -> tuple[Any, Any]:
    a, b = _main(expected), _main(found)
    if needs_a_choice and a.shape[-1] < 2:
        raise GpuloreError(
            "the output's rows have one element, so any output would agree",
            hint="Give --quality your own FILE:FUNC.",
        )
    if tuple(a.shape) != tuple(b.shape):
        cause = f"the outputs have the shapes {list(a.shape)} and {list(b.shape)}"
        raise GpuloreError(cause, hint="Give --quality your own FILE:FUNC, which can align them.")
    wide = (
        namespace(a).concatenate(list(chunks(each))).reshape(-1, a.shape[-1]) for each in (a, beside(b, a))
    )
    return next(wide), next(wide)


def _log_softmax(rows: Any) -> Any:
    if is_tensor(rows):
        return rows.log_softmax(-1)
    xp, shifted = namespace(rows), rows - rows.max(-1, keepdims=True)
    return shifted - xp.log(xp.exp(shifted).sum(-1, keepdims=True))
