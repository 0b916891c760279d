"""``gpulore.compare``."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from gpulore.bench.compare import naming
from gpulore.bench.compare.jobs import Job, run_job
from gpulore.bench.compare.options import Cache, Clock, Options, Regime
from gpulore.bench.compare.progress import ProgressLines
from gpulore.bench.compare.result import Comparison
from gpulore.bench.compare.sides.programs import Given
from gpulore.bench.measure.observers import Observer
from gpulore.support.errors import GpuloreError


def compare(
    baseline: Callable[..., Any] | str,
    candidate: Callable[..., Any] | str | None = None,
    inputs: Any = None,
    *,
    base: str | None = None,
    device: str = "cuda",
    budget: float | None = None,
    margin: float = 0.005,
    alpha: float = 0.05,
    clock: Clock = "auto",
    cache: Cache = "warm",
    regime: Regime = "burst",
    tolerance: float | None = None,
    allow: str | Sequence[str] = (),
    fixed: str | Sequence[str] = (),
    quality: str | Callable[[Any, Any], float] | None = None,
    min_quality: float | None = None,
    max_quality: float | None = None,
    observers: Observer | Sequence[Observer] = (),
    explain: bool = False,
    claims: str | Sequence[str] = (),
    timeout: float = 120.0,
    seed: int | None = None,
    max_slowdown: float | None = None,
) -> Comparison:
    """Is ``candidate`` faster than ``baseline``?

    Checks that both compute the same, then times them in pairs, in random order, until the answer is known.
    Under ``torchrun``, call it on every rank: they measure together, and all return the same result.

    Args:
        baseline: The function that you have, or its ``FILE:FUNC``.
        candidate: The function that might replace it. With ``base``, it is by default the same one.
        inputs: A function that draws new arguments: a tuple by position, a dict by name, or one value. You
            may instead give the arguments themselves; the checks then vary them and put them back.
        base: A git revision for the baseline to run on, against the working tree. The functions must stand at
            the top level of a file, and that file runs on both sides.
        device: ``cuda``, ``cuda:N`` or ``cpu``.
        budget: Seconds to go on timing while the verdict is open. By default it is up to 10, and less once
            only a small difference is in doubt.
        margin: A difference within this fraction is ``equivalent``.
        alpha: The chance that the interval misses the true speed-up.
        clock: ``device`` lets kernel time decide. Otherwise it is the wall time of calls in a loop.
        cache: ``cold`` empties the GPU's L2 cache before each call.
        regime: ``burst`` decides by short blocks that alternate, and ``sustained`` by long ones.
        tolerance: The relative error allowed between outputs. By default it follows the baseline's own.
        allow: Guards whose finding should be a warning, and not make the verdict ``invalid``.
        fixed: Arguments and weights that never hold other values, by name or by position from 1.
        quality: Measures what a lossy change costs: ``cosine``, ``top1``, ``kl``, or a function of the
            baseline's and the candidate's output.
        min_quality: The least that it may be. A limit takes the place of the check on values.
        max_quality: The most that it may be.
        observers: What else to record.
        explain: Trace both sides, and show which kernels and regions changed.
        claims: Kernels or regions that the candidate is meant to change, for an Amdahl check. Implies
            ``explain``.
        timeout: Seconds after which one call counts as hung.
        seed: Seeds the order within pairs. By default it is drawn, and recorded.
        max_slowdown: Sample until it is known whether the candidate is slower by more than this fraction.
            ``Comparison.require`` then applies it.

    Raises:
        GpuloreError: For a bad argument or no such device, or if a function raises, hangs or runs out of
            memory. The function's own exception is its ``__cause__``.
    """
    if candidate is None and base is None:
        raise GpuloreError(
            "two functions are needed", hint='Pass a candidate, or a revision as in base="main".'
        )
    measure, own_metric = naming.metric(quality)
    options = Options(
        budget=budget,
        margin=margin,
        alpha=alpha,
        clock=clock,
        cache=cache,
        regime=regime,
        tolerance=tolerance,
        allow=words(allow),
        timeout=timeout,
        seed=seed,
        explain=bool(explain),
        claims=words(claims),
        max_slowdown=max_slowdown,
        fixed=words(fixed),
        quality=measure,
        min_quality=min_quality,
        max_quality=max_quality,
    )
    programs = [naming.program(each) for each in (baseline, baseline if candidate is None else candidate)]
    watching = [observers] if isinstance(observers, Observer) else list(observers)
    made = None if inputs is None else Given(inputs)
    job = Job(
        programs, naming.names(programs), made, options, str(device), observers=watching, metric=own_metric
    )
    step = ProgressLines()
    with naming.Where(base=base).placed(job, step) as placed:
        return Comparison(run_job(placed, step).record.to_json())


def words(given: str | int | Iterable[object]) -> tuple[str, ...]:
    """One word, or several."""
    return tuple(map(str, [given] if isinstance(given, str | int) else given))
