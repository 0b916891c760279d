"""Rules on waiting for the GPU before the host's clock is read."""

from __future__ import annotations

from collections.abc import Iterator

from gpulore.bench.review.rules.corrections import synchronisation, wait_before
from gpulore.bench.review.rules.purpose import benchmarks, is_launch_cost, is_log
from gpulore.bench.review.rules.rule import Fault, line_of, rule
from gpulore.bench.review.timeline import SOME_DEVICE, WAITS, Kind, Over, Region, Step, Timeline, unfinished
from gpulore.support.findings import Severity
from gpulore.support.guide import GuideClaim

_QUEUE_FILLS = 10_000  # calls, of which the GPU's queue holds only the last few
_ARITHMETIC = ("add", "sub", "mul", "div")
_LONG_FILL = 10**8  # elements
_USUAL_CALLS = 10  # assumed for a loop whose length the source does not give


@rule("error", GuideClaim.HOST_CLOCK, fixable=True)
def stop_without_wait(timeline: Timeline) -> Iterator[Fault]:
    """A host clock is stopped while work on the GPU may be unfinished.

    It is a warning where the device may be the CPU or part of the work was waited for, and a note around
    10,000 calls or more. A figure that is named as the cost of launching is left alone. It also finds
    events that are recorded on another device than the work.

    ## Why

    A call returns as soon as its work is queued, so the clock reads the cost of the launch however long the
    work takes.

    ## Example

    ```python
    x = torch.randn(2048, 2048, device="cuda")
    start = time.perf_counter()
    y = x @ x
    print(time.perf_counter() - start)
    ```

    ## Instead

    ```python
    x = torch.randn(2048, 2048, device="cuda")
    start = time.perf_counter()
    y = x @ x
    torch.cuda.synchronize()
    print(time.perf_counter() - start)
    ```
    """
    for region in benchmarks(timeline, Kind.HOST_CLOCK):
        pending = list(unfinished(region.steps))
        if not pending or is_launch_cost(region):
            continue
        if judged := _how_wrong(region, pending):
            severity, effect = judged
            last = pending[0]
            message = (
                f"the clock stops while the work of {line_of(last, region)} may still be running, so {effect}"
            )
            earlier = next(unfinished(region.earlier), None)
            waits = wait_before(last, region.stop)
            if waits and (earlier or len(waits[0].lines) > 1):  # a guarded wait may be what starts CUDA up
                waits = wait_before(earlier or last, region.start) + waits
            yield Fault(region.stop.stack, region, message, _advice(last, "stops"), waits, severity)
    for region in benchmarks(timeline, Kind.EVENT):
        if not any(map(region.stop.may_share_device, region.work)):
            work = region.work[0]
            missed = f"{line_of(work, region)}, which runs on {work.device}"
            message = f"the events are on {region.stop.device} and do not wait for {missed}"
            fix = f'Record them inside `with torch.cuda.device("{work.device}"):`.'
            yield Fault(region.stop.stack, region, message, fix)


def _how_wrong(region: Region, pending: list[Step]) -> tuple[Severity, str] | None:
    """How grave the missing wait is and what it does to the figure, or None if it hardly matters."""
    last, calls = pending[0], region.calls(pending[0])
    first_work = region.work[0].index
    waits = [step for step in region.steps if step.index > first_work and step.waits_for(last)]
    loops = region.inner_loops(last)
    each_pass = [
        step for step in region.steps if step.kind in (*WAITS, Kind.UNSEEN) and set(step.loops) & set(loops)
    ]
    if any(step.kind is Kind.UNSEEN or step.waits_for(last) for step in each_pass):
        is_seen = calls is not None and not region.has(Kind.UNSEEN, Kind.UPDATE)
        return ("note", "the end of the last pass is left out") if is_seen and _is_heavy(pending) else None
    if waits:
        return ("warning", "the figure leaves that work out") if _is_heavy(pending) else None
    if calls and calls >= _QUEUE_FILLS:
        return "note", f"the last few of {calls:,} calls are left out"
    if (calls and calls >= 1000 and last.kind is not Kind.OPERATION) or any(
        each.over is Over.AUTORANGE for each in loops
    ):
        return "warning", "the figure leaves out the calls that are still queued"
    if calls == 1 and region.has(Kind.TRANSFER) and all(step.what in _ARITHMETIC for step in pending):
        return "note", "the figure is mostly that of the copy before it"
    if last.device == SOME_DEVICE:
        return "warning", "on a GPU the figure is the time to launch it, not to run it"
    if any(step.may_be_work for step in region.steps) and not _is_heavy(pending):
        return None
    return "error", "the figure is the time to launch it, not to run it"


def _is_heavy(steps: list[Step]) -> bool:
    """Whether any step is a model or a matrix product, which runs far longer than its launch takes."""
    return any(
        step.kind in (Kind.MODEL, Kind.BACKWARD) or step.what in ("matmul", "bmm", "einsum") for step in steps
    )


@rule("warning", GuideClaim.HOST_CLOCK, fixable=True)
def start_without_wait(timeline: Timeline) -> Iterator[Fault]:
    """A host clock is started while earlier work on the GPU may be unfinished.

    It is a note where the earlier work only makes the inputs, or is small beside the timed work.

    ## Why

    The first wait inside the region waits for the earlier work too, and the figure is charged for it.

    ## Example

    ```python
    x = torch.randn(2048, 2048, device="cuda")
    for _ in range(10):
        x @ x
    start = time.perf_counter()
    x @ x
    torch.cuda.synchronize()
    print(time.perf_counter() - start)
    ```

    ## Instead

    ```python
    x = torch.randn(2048, 2048, device="cuda")
    for _ in range(10):
        x @ x
    torch.cuda.synchronize()
    start = time.perf_counter()
    x @ x
    torch.cuda.synchronize()
    print(time.perf_counter() - start)
    ```
    """
    for region in timeline.regions:
        if region.start.kind is not Kind.HOST_CLOCK or is_log(region) or region.trimmed:
            continue
        if not (region.work or region.has(Kind.TRANSFER)):
            continue
        pending = [
            each for each in unfinished(region.earlier) if any(step.waits_for(each) for step in region.steps)
        ]
        if not region.work and not _is_heavy(pending):
            continue
        if pending and not any(unfinished(region.steps)):
            last = next((step for step in pending if _is_heavy([step])), pending[0])
            earlier = f"the work of {line_of(last, region)}"
            message = f"the clock starts while {earlier} may still be running, so the figure includes it"
            severity: Severity = "warning" if _matters(region, pending) else "note"
            yield Fault(
                region.start.stack,
                region,
                message,
                _advice(last, "starts"),
                wait_before(last, region.start),
                severity,
            )


def _matters(region: Region, pending: list[Step]) -> bool:
    """Whether the earlier work is more than about a twentieth of the timed work."""
    if any(loop.over is Over.AUTORANGE for step in region.work for loop in step.loops):
        return False
    timed = {step.what for step in region.work}
    alike = [step for step in pending if step.what in timed or _is_heavy([step]) or step.size >= _LONG_FILL]
    calls = max((region.calls(step) or _USUAL_CALLS for step in region.work), default=1)
    return any((region.calls(step) or _USUAL_CALLS) * 20 > calls for step in alike)


def _advice(launch: Step, when: str) -> str:
    if launch.library == "jax":
        return f"Call `jax.block_until_ready()` on the result before the clock {when}."
    return f"Call `{synchronisation(launch, launch.stack[0].source)}` before the clock {when}."
