"""Launch-bound code with and without a trace, and a cached kernel with and without ``ncu``."""

from __future__ import annotations

from functools import partial
from statistics import median
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gpulore.bench.analysis.statistics import estimate_speedup
from gpulore.bench.probe.check import BaseSamples, Check, Judgement, PairedTimes, Times
from gpulore.bench.probe.verdict import by_ratio
from gpulore.bench.probe.workloads import cache_bytes, matvec, normal, weights
from gpulore.support.errors import GpuloreError
from gpulore.support.guide import GuideClaim
from gpulore.support.report import Bars, Chart
from gpulore.support.units import duration, number

if TYPE_CHECKING:
    from gpulore.bench.measure.tracing import Call
    from gpulore.bench.probe.rig import Rig

LEAST_SLOW_DOWN = 0.05
_DURATION = "gpu__time_duration.sum"


class Samples(BaseSamples, frozen=True, kw_only=True):
    never_traced_us: Times | None = None
    trace_pairs_us: PairedTimes
    kernel_us: Times | None = None
    replayed_us: Times | None = None
    note: str = ""
    """Why the kernel was not replayed under ``ncu``."""


def cached_kernel(rig: Rig) -> list[Call]:
    return [matvec(rig, weights(rig, cache_bytes(rig) / 4))] * 5


def measure(rig: Rig) -> Samples:
    launches = rig.repeated(partial(normal(rig, 256).mul_, 1.0), 200)
    rig.warm(launches)

    def plain() -> float:
        return median(rig.host([launches] * 3))

    def traced() -> float:
        with rig.profiling():
            return plain()

    never_traced = [plain() for _ in range(24)]
    traced()
    arms = [traced, plain]
    pairs: tuple[list[float], list[float]] = [], []
    for _ in range(rig.effort(40, 24)):
        for arm in rig.coin.sample(range(2), 2):
            pairs[arm].append(arms[arm]())
    return _with_replay(rig, Samples(never_traced_us=never_traced, trace_pairs_us=pairs))


def _with_replay(rig: Rig, samples: Samples) -> Samples:
    if rig.quick or not rig.device.is_gpu:
        return replace(samples, note="replay needs a full run on a GPU")
    try:
        calls = cached_kernel(rig)
        rig.warm(calls[0])
        usual = rig.traced(calls * 3, before=calls[0])
        replayed = rig.replayed(cached_kernel, [_DURATION])
    except GpuloreError as error:
        return replace(samples, note=f"no replay: {error}")
    under_ncu = [sum(kernel[_DURATION] for kernel in kernels) / 1000 for kernels in replayed]
    return replace(samples, kernel_us=usual, replayed_us=under_ncu)


def judge(samples: Samples) -> Judgement:
    trace = estimate_speedup(*samples.trace_pairs_us)
    verdict, figures = by_ratio(trace, LEAST_SLOW_DOWN), {"traced_ratio": trace.speedup}
    summary = f"Launch-bound code takes {number(trace.speedup)}× as long when traced."
    if samples.never_traced_us:
        # Reported but not judged: tracing cannot be undone, so these times cannot be taken in pairs.
        after = median(samples.trace_pairs_us[1]) / median(samples.never_traced_us)
        figures["after_trace_ratio"] = after
        summary += f" Between traces it takes {number(after)}× as long as before the first."
    if samples.kernel_us is None or samples.replayed_us is None:
        return Judgement(verdict, f"{summary} {samples.note}", figures)
    usual, replayed = median(samples.kernel_us), median(samples.replayed_us)
    summary += (
        f" A kernel of {duration(usual)} takes {duration(replayed)} under ncu, which empties the cache."
    )
    return Judgement(verdict, summary, {**figures, "replayed_ratio": replayed / usual})


def charts(samples: Samples) -> list[Chart]:
    figures = judge(samples).figures
    names = {"traced_ratio": "launch-bound code, traced", "replayed_ratio": "cached kernel, under ncu"}
    ratios = {"the normal run": 1.0, **{name: figures[key] for key, name in names.items() if key in figures}}
    return [
        Bars("Time under a profiler ÷ normal time", "×", list(ratios), [("ratio", list(ratios.values()))])
    ]


CHECK = Check(
    question="How do traced and replayed times differ from the normal run's?",
    claim="A trace slows launch-bound code by 5% or more. The time under ncu is reported, not judged.",
    advice="Use a profiler to learn where the time goes. Take the time itself from a process that has "
    "never been traced.",
    basis=GuideClaim.TRACING_OVERHEAD,
    samples_type=Samples,
    measure=measure,
    judge=judge,
    charts=charts,
    on_cpu=True,
    fresh_process=True,
    starts_a_neighbour=True,
)
