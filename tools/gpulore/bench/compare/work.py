"""The least that a call must compute and move, and how close a time comes to the card's limits."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress

from gpulore.bench.compare.record import Work
from gpulore.bench.compare.sides.side import Effect, Side, Value
from gpulore.bench.measure.device import Unsupported


def count_work(
    side: Side,
    effect: Effect,
    arguments: Mapping[str, Value],
    cache_bytes: int,
    flops: float | None = None,
    moved: float | None = None,
) -> Work | None:
    """From an instrumented call. ``flops`` and ``moved`` are the user's own counts, which come first.

    Each array that the call reads or leaves behind counts once, and what lies between them not at all, since
    fusion could save that. An argument that no operator reads is taken to be read by a kernel of its own.
    """
    seen = effect.operators
    by_type: dict[str, float] = dict(seen.flops) if seen else {}
    if flops is not None:
        floats = sorted((each for each in arguments.values() if each.is_float), key=lambda each: each.nbytes)
        largest = floats[-1].dtype if floats else "float32"
        by_type = {max(by_type, key=by_type.__getitem__, default=largest): flops}
    if moved is None:
        read = dict(seen.read) if seen else {}
        read |= {name: value.nbytes for name, value in arguments.items() if not read.get(name)}
        moved = sum(read.values()) + sum(part.nbytes for part in effect.parts.values() if not part.alias)
    if not (moved or by_type):
        return None
    limits: dict[str, float] = {}
    with suppress(Unsupported):
        limits = side.card_limits(sorted(by_type))
    known = by_type and by_type.keys() <= limits.keys()
    return Work(
        flops=math.fsum(by_type.values()) or None,
        bytes=moved,
        arithmetic_us=sum(amount / limits[name] for name, amount in by_type.items()) * 1e6 if known else None,
        memory_us=moved / limits["bytes"] * 1e6 if limits else None,
        fits_in_cache=moved < cache_bytes,
    )


def share_of_limit(work: Work | None, call_us: float) -> float | None:
    return work.least_us / call_us if work and work.least_us and call_us else None


def why_above_the_limit(work: Work) -> str:
    """How a call can be quicker than its count of work allows."""
    if (work.arithmetic_us or 0) > (work.memory_us or 0):
        return (
            "it needs fewer FLOPs than were counted, as Winograd's and FFT convolutions do, or a "
            "narrower type"
        )
    return (
        "its data stay in the L2 cache"
        if work.fits_in_cache
        else "part of its data stays in L2, or is never read"
    )
