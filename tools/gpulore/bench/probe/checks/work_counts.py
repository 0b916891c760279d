"""x·y + z in two kernels, fused into one, and "optimised" by dropping the addition, under ``ncu``."""

from __future__ import annotations

from functools import partial
from statistics import median
from typing import TYPE_CHECKING

from msgspec import Struct

from gpulore.bench.probe.check import BaseSamples, Check, Judgement, NonEmpty, Times
from gpulore.bench.probe.verdict import INCONCLUSIVE, NOT_REPRODUCED, REPRODUCED
from gpulore.bench.probe.workloads import beyond_cache, weights
from gpulore.support.guide import GuideClaim
from gpulore.support.report import Bars, Chart
from gpulore.support.units import count, number, percent

if TYPE_CHECKING:
    from gpulore.bench.measure.tracing import Call
    from gpulore.bench.probe.rig import Rig

LEAST_READ_SHARE = 0.9
_READ, _WRITTEN = "dram__bytes_read.sum", "dram__bytes_write.sum"


class Counts(Struct, frozen=True):
    """The bytes that each kernel of one variant moved, and the times of the whole variant."""

    read_bytes: NonEmpty[int | float]
    written_bytes: NonEmpty[int | float]
    times_us: Times


class Samples(BaseSamples, frozen=True, kw_only=True):
    input_bytes: int
    unfused: Counts
    fused: Counts
    skipping: Counts


def variants(rig: Rig) -> list[Call]:
    import torch

    x, y, z = (weights(rig, beyond_cache(rig)) for _ in range(3))
    return [lambda: x * y + z, partial(torch.addcmul, z, x, y), lambda: x * y]


def measure(rig: Rig) -> Samples:
    counted = rig.replayed(variants, [_READ, _WRITTEN])
    calls = variants(rig)
    rig.host(calls * 3)
    times = rig.shuffled(rig.host, calls, 12)
    unfused, fused, skipping = (
        Counts([round(one[_READ]) for one in kernels], [round(one[_WRITTEN]) for one in kernels], taken)
        for kernels, taken in zip(counted, times, strict=True)
    )
    input_bytes = 3 * weights(rig, beyond_cache(rig)).nbytes
    return Samples(input_bytes=input_bytes, unfused=unfused, fused=fused, skipping=skipping)


def judge(samples: Samples) -> Judgement:
    counts = {"unfused": samples.unfused, "fused": samples.fused, "skipping": samples.skipping}
    launches = {name: len(each.read_bytes) for name, each in counts.items()}
    read = {name: sum(each.read_bytes) / samples.input_bytes for name, each in counts.items()}
    speedup = {
        name: median(samples.unfused.times_us) / median(each.times_us) for name, each in counts.items()
    }
    fusion_shows = launches["fused"] < launches["unfused"] and read["fused"] < read["unfused"]
    told_apart = read["skipping"] < LEAST_READ_SHARE <= read["fused"]
    verdict = REPRODUCED if fusion_shows and told_apart else NOT_REPRODUCED
    if read["unfused"] < LEAST_READ_SHARE:
        verdict = INCONCLUSIVE  # the counters miss reads that certainly happen
    fused, skipping = (
        f"{count(launches[name], 'launch', 'launches')}, {number(speedup[name])}× as fast, reads "
        f"{percent(read[name])} of the inputs"
        for name in ("fused", "skipping")
    )
    summary = f"Unfused: {launches['unfused']} launches. Fused: {fused}. Work skipped: {skipping}."
    figures = {f"{name}_launches": launches[name] for name in counts}
    return Judgement(verdict, summary, {**figures, **{f"{name}_read_share": read[name] for name in counts}})


def charts(samples: Samples) -> list[Chart]:
    counts = samples.unfused, samples.fused, samples.skipping
    read = [samples.input_bytes / 1e6, *(sum(each.read_bytes) / 1e6 for each in counts)]
    labels = ["the inputs' size", "two kernels", "fused", "addition skipped"]
    return [Bars("Bytes read from GPU memory for x·y + z", "MB", labels, [("read", read)])]


CHECK = Check(
    question="Do launches and bytes tell fusion from skipped work?",
    claim="Fusion lowers launches and bytes but still reads 90% or more of the inputs; skipping work reads "
    "less than that.",
    advice="Count launches and bytes on both sides with `gpulore ncu`. A candidate that reads less than "
    "its inputs is not doing the work.",
    basis=GuideClaim.WORK_COUNTS,
    samples_type=Samples,
    measure=measure,
    judge=judge,
    charts=charts,
    slow=True,
    starts_a_neighbour=True,
)
