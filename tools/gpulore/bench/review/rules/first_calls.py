"""Rules on first calls inside a timer."""

from __future__ import annotations

import re
from collections.abc import Iterator

from gpulore.bench.review.rules.corrections import warm_up
from gpulore.bench.review.rules.purpose import benchmarks, is_labelled
from gpulore.bench.review.rules.rule import Fault, line_of, rule
from gpulore.bench.review.timeline import SOME_DEVICE, Kind, Over, Place, Region, Step, Timeline
from gpulore.support.guide import GuideClaim

_COLD = re.compile(
    r"cold|first|1st|warm.?(up|ing)|burn.?in|start.?up|set.?up|(?<![a-z])(init|load)|build|prepar|captur|compilation|compiling"
    r"|(compile|jit|trace|tracing)[ _]?(time|s\b|ms\b|sec|cost|took|\+)"
    r"|(time|t)[ _]?(to )?compile\b|(with|incl\w*\.?) compile",
    re.I,
)
_COLD_IN_PROSE = re.compile(r"cold|first.(call|run)|compil(ation|e.time)|start.?up|def _?warm", re.I)
_FIX = "Run the same work on the same shapes a few times before the clock starts."


@rule("warning", GuideClaim.FIRST_CALLS)
def no_warm_up(timeline: Timeline) -> Iterator[Fault]:
    """The first call of a model or an operation is inside the figure.

    It is a note among 1,000 calls or more. A time that is named as a cold start, printed for each pass,
    or followed by a second timing of the same call is left alone.

    ## Why

    A first call loads kernels, picks algorithms and allocates memory. It can cost as much as thousands of
    later calls.

    ## Example

    ```python
    x = torch.randn(2048, 2048, device="cuda")
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(10):
        x @ x
    torch.cuda.synchronize()
    print((time.perf_counter() - start) / 10)
    ```

    ## Instead

    ```python
    x = torch.randn(2048, 2048, device="cuda")
    for _ in range(3):
        x @ x
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(10):
        x @ x
    torch.cuda.synchronize()
    print((time.perf_counter() - start) / 10)
    ```
    """
    for region in _meant_to_be_warm(timeline):
        if any(step.compiles for step in region.work) or not _is_cold(region):
            continue
        has_context = any(step.kind is not Kind.HOST_CLOCK for step in region.earlier)
        first = next((step for step in region.work if step.kind is not Kind.FILL or not has_context), None)
        if first is None or (first.device == SOME_DEVICE and not timeline.whole):
            continue
        loops = [loop for loop in first.loops if loop.over is not Over.CASES]
        diluted = any((loop.count or 0) >= 1000 or loop.over is Over.DATA for loop in loops)
        message = (
            f"{line_of(first, region)} first runs inside the timer, so the figure includes one-time costs"
        )
        yield Fault(
            _where(region), region, message, _FIX, warm_up(first, region), "note" if diluted else None
        )


def _is_cold(region: Region) -> bool:
    """Whether the source shows that nothing before the region has warmed its work up."""
    if any(step.may_be_work for step in region.earlier):
        return False
    earlier = [step for step in region.timeline.steps[: region.start.index] if step.is_work]
    if (region.timeline.warm | {step.what for step in earlier}) & {step.what for step in region.work}:
        return False
    models = [step.what for step in region.work if step.kind in (Kind.MODEL, Kind.GENERATE)]
    if models:
        is_new = region.timeline.whole or getattr(models[0], "is_new", False)
        return is_new and not any(getattr(step.what, "owner", None) in models for step in earlier)
    is_plain = all(isinstance(step.what, str) for step in region.work)
    return (
        region.timeline.whole
        and is_plain
        and all(step.kind is Kind.FILL or (not step.loops and _is_light(step)) for step in earlier)
    )


def _is_light(step: Step) -> bool:
    """Whether it is an operation such as prepares inputs, which warms little else up."""
    return step.kind is Kind.OPERATION and step.what != "matmul" and not step.compiles


@rule("error", GuideClaim.FIRST_CALLS)
def compile_in_timer(timeline: Timeline) -> Iterator[Fault]:
    """A function that compiles on its first call is first called inside the timer.

    It knows `torch.compile`, `jax.jit`, Triton's kernels and CuPy's. A time that is named as that of
    compiling, printed for each pass, or followed by a second timing of the same call is left alone.

    ## Why

    Compiling takes seconds, and the compiled call often takes microseconds. The figure is the compiler's.

    ## Example

    ```python
    x = torch.randn(2048, 2048, device="cuda")
    fast = torch.compile(lambda x: x.sin() + x)
    start = time.perf_counter()
    fast(x)
    torch.cuda.synchronize()
    print(time.perf_counter() - start)
    ```

    ## Instead

    ```python
    x = torch.randn(2048, 2048, device="cuda")
    fast = torch.compile(lambda x: x.sin() + x)
    fast(x)
    torch.cuda.synchronize()
    start = time.perf_counter()
    fast(x)
    torch.cuda.synchronize()
    print(time.perf_counter() - start)
    ```
    """
    for region in _meant_to_be_warm(timeline):
        earlier = timeline.steps[: region.start.index]
        called = timeline.warm | {step.what for step in earlier if step.compiles}
        first = next((step for step in region.work if step.compiles and step.what not in called), None)
        if first is None or any(step.may_be_work for step in earlier):
            continue
        # An unknown caller may have warmed a kernel up. A tuple marks what torch.compile made here.
        is_sure = timeline.whole or isinstance(first.what, tuple)
        if is_sure or (first.library != "jax" and first.place.source is timeline.source):
            message = (
                f"{line_of(first, region)} compiles inside the timer, so the figure includes the compilation"
            )
            yield Fault(
                _where(region), region, message, _FIX, warm_up(first, region), None if is_sure else "warning"
            )


def _meant_to_be_warm(timeline: Timeline) -> Iterator[Region]:
    """The benchmarks whose first reading goes into the figure, and is not meant as a cold start."""
    for region in benchmarks(timeline, Kind.HOST_CLOCK, Kind.EVENT):
        if region.shown and not region.trimmed and not is_cold_on_purpose(region):
            autorange = any(loop.over is Over.AUTORANGE for loop in region.work[0].loops)
            if (region.averaged or not region.repeats) and not autorange:
                yield region


def is_cold_on_purpose(region: Region) -> bool:
    """Whether it is named as a cold start, or is one call that is timed again further on."""
    if is_labelled(region, _COLD) or _COLD_IN_PROSE.search(
        region.start.place.source.words_around(region.start.place.line)
    ):
        return True
    last = region.work[-1]
    for other in region.timeline.regions if region.calls(last) == 1 and not region.averaged else ():
        is_later = other.start.index >= region.stop.index and other.start.stack != region.start.stack
        if is_later and {step.what for step in other.work} == {step.what for step in region.work}:
            again = (step for step in other.work if step.what == last.what)
            if any(
                step.kind is not Kind.OPERATION or step.compiles or step.operands == last.operands
                for step in again
            ):
                return True
    return False


def _where(region: Region) -> tuple[Place, ...]:
    """Where to report: at the clock's start, or at the caller if a shared helper times one call."""
    stack = region.start.stack
    callers = {other.start.stack[:-1] for other in region.timeline.regions if other.start.place == stack[-1]}
    return stack[:-1] if len(callers) > 1 and len(stack) > 1 and region.calls(region.work[0]) == 1 else stack
