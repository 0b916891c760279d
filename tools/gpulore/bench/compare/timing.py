"""``gpulore.time``: the engine with one side."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from statistics import fmean, pstdev
from typing import Any, Literal

from msgspec import Struct, convert

from gpulore.bench.analysis.machine import Environment
from gpulore.bench.compare import naming
from gpulore.bench.compare.jobs import Job, open_local_sides
from gpulore.bench.compare.options import Cache, Options
from gpulore.bench.compare.plan import Plan
from gpulore.bench.compare.progress import ProgressLines
from gpulore.bench.compare.record import Work
from gpulore.bench.compare.run import require_clock_and_cache
from gpulore.bench.compare.sampling import Sampler, Series
from gpulore.bench.compare.sides.programs import Given
from gpulore.bench.compare.sides.side import BUSY, Trial
from gpulore.bench.compare.work import count_work, share_of_limit, why_above_the_limit
from gpulore.bench.measure.device import Unsupported
from gpulore.bench.measure.environment import read_environment
from gpulore.bench.measure.watchdog import Watchdog
from gpulore.support import render
from gpulore.support.errors import GpuloreError
from gpulore.support.records import Json, plain
from gpulore.support.redaction import redact
from gpulore.support.report import Report, Table, Text, code_span
from gpulore.support.units import count, duration, percent, scaled

_TIMED_S = 0.04
_TRACES = 2


class TimingRecord(Struct, frozen=True):
    """Each time is the mean of a call, in microseconds. A spread is the relative deviation between blocks."""

    name: str
    call_us: float
    call_spread: float
    calls: int
    kernel_us: float | None
    kernel_spread: float | None
    first_call_us: float
    launches: float | None
    peak_bytes: int | None
    flops: float | None
    bytes: float | None
    share_of_limit: float | None
    """The least time in which the card could do the work, over ``call_us``."""
    bound: Literal["memory", "arithmetic", "host"] | None
    note: str | None
    work: Work | None
    environment: Environment


@dataclass(frozen=True, repr=False)
class Timing:
    """What ``gpulore.time`` found.

    Each key of ``record`` is an attribute too, and ``print`` shows a table.
    """

    record: Json

    def __getattr__(self, name: str) -> Any:
        if name not in TimingRecord.__struct_fields__:
            raise AttributeError(name)
        return self.record[name]

    def __str__(self) -> str:
        return render.to_text(timing_report(convert(self.record, TimingRecord))).rstrip("\n")

    def __repr__(self) -> str:
        return f"<Timing {_headline(convert(self.record, TimingRecord))}>"


def time(
    function: Callable[..., Any] | str,
    inputs: Any = None,
    *,
    device: str = "cuda",
    budget: float | None = None,
    cache: Cache = "warm",
    flops: float | None = None,
    bytes: float | None = None,
    timeout: float = 120.0,
) -> Timing:
    """How long does a call take in a loop, and how much faster could it be on this card?

    Args:
        function: The function, or its ``FILE:FUNC``.
        inputs: Its arguments, or a function that makes them, as for ``compare``.
        device: ``cuda``, ``cuda:N`` or ``cpu``.
        budget: Seconds to time it for. By default 0.04, which a rare stall can escape.
        cache: ``cold`` empties the GPU's L2 cache before each call.
        flops: The FLOPs of a call, for a kernel that torch's operators do not show.
        bytes: The bytes that it must move. By default its arguments, weights and outputs count once each.
        timeout: Seconds after which one call counts as hung.
    """
    programs, options = [naming.program(function)], Options(budget=budget, cache=cache, timeout=timeout)
    job = Job(
        programs, naming.names(programs), None if inputs is None else Given(inputs), options, str(device)
    )
    return Timing(redact(plain(time_job(job, ProgressLines(), flops, bytes))))


def time_job(
    job: Job, on_step: Callable[[str], object], flops: float | None = None, moved: float | None = None
) -> TimingRecord:
    for name, amount in (("flops", flops), ("bytes", moved)):
        if amount is not None and not (isinstance(amount, int | float) and 0 <= amount < 1e24):
            raise GpuloreError(f"{name} cannot be {amount!r}", hint="Give the count for one call.")
    with Watchdog(job.options.timeout, on_step) as watchdog, ExitStack() as stack:
        (side,) = open_local_sides(job, watchdog.step, stack, roles=["function"])
        require_clock_and_cache(device := side.device, job.options)
        watchdog.step("running the function")
        first, again = side.run(Trial(is_thorough=True)), side.run(Trial("again"))
        sampler = Sampler([side], Plan(job.options), job.clock.now, watchdog.step)
        side.prepare(False)
        sampler.warm_up()
        wall, kernels = sampler.series("wall", "burst"), sampler.series("device", "burst")
        wall.least_s, kernels.least_samples = job.options.budget or _TIMED_S, _TRACES
        if sampler.is_slow:
            wall.least_samples = _TRACES
        with suppress(Unsupported):
            sampler.take([wall, kernels] if device.is_gpu else [wall], bool)
        side.reset()
        counted = again
        with suppress(GpuloreError):
            counted = side.run(Trial("instrumented", mode="instrumented"))
        work = count_work(side, counted, side.draw(0), device.l2_bytes, flops, moved)
    (call_us, call_spread), (kernel_us, kernel_spread) = (
        _mean(wall),
        _mean(kernels) if kernels.readings else (None, None),
    )
    share = share_of_limit(work, call_us)
    return TimingRecord(
        job.names[0],
        call_us,
        call_spread,
        len(wall.readings) * wall.blocks[0].calls,
        kernel_us,
        kernel_spread,
        first.seconds * 1e6,
        kernels.readings[-1][0].launches if kernels.readings else None,
        again.peak_bytes,
        work.flops if work else None,
        work.bytes if work else None,
        share,
        _bound(work, call_us, kernel_us),
        _note(work, share, job.options.cache),
        work,
        read_environment(device),
    )


def _mean(series: Series) -> tuple[float, float]:
    times = [sample[0].us for sample in series.readings]
    return fmean(times), pstdev(times) / (fmean(times) or 1)


def _bound(
    work: Work | None, call_us: float, kernel_us: float | None
) -> Literal["memory", "arithmetic", "host"] | None:
    if kernel_us is not None and kernel_us < BUSY * call_us:
        return "host"
    if not (work and work.least_us):
        return None
    return "memory" if work.least_us == work.memory_us else "arithmetic"


def _note(work: Work | None, share: float | None, cache: Cache) -> str | None:
    if work and share and share > 1:
        return f"It is above the limit, so {why_above_the_limit(work)}."
    if work and work.fits_in_cache and cache == "warm":
        return "Its data fit in the L2 cache. If production reads them from memory, use `--cache cold`."
    return None


def _headline(timed: TimingRecord) -> str:
    share = f", {percent(timed.share_of_limit)} of the card's limit" if timed.share_of_limit else ""
    bound = {"host": ", bound by the host", None: ""}.get(timed.bound, f", bound by {timed.bound}")
    return f"{duration(timed.call_us)} a call{share}{bound}"


def timing_report(timed: TimingRecord) -> Report:
    rows = [
        (
            "Call in a loop",
            f"{duration(timed.call_us)} ± {percent(timed.call_spread)}, over {count(timed.calls, 'call')}",
        )
    ]
    if timed.kernel_us is not None:
        launches = count(round(timed.launches or 0), "launch", "launches")
        rows.append(
            ("Kernels", f"{duration(timed.kernel_us)} ± {percent(timed.kernel_spread or 0)}, in {launches}")
        )
    rows.append(("First call", duration(timed.first_call_us)))
    if timed.peak_bytes is not None:
        rows.append(("Peak memory", scaled(timed.peak_bytes, "B")))
    work = timed.work
    amounts = (
        (("Memory", "B", work.bytes, work.memory_us), ("Arithmetic", "FLOP", work.flops, work.arithmetic_us))
        if work
        else ()
    )
    for label, unit, amount, least_us in amounts:
        if amount:
            limit = f" of {scaled(amount / least_us * 1e6, f'{unit}/s')}" if least_us else ""
            rows.append(
                (
                    label,
                    f"{scaled(amount, unit)}, at {scaled(amount / timed.call_us * 1e6, f'{unit}/s')}{limit}",
                )
            )
    rows.append(timed.environment.rows()[0])
    return Report(
        code_span(timed.name),
        [Text(_headline(timed)), Table((), rows), *([Text(timed.note)] if timed.note else [])],
    )
