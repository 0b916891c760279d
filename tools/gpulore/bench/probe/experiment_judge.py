"""The samples that an experiment leaves in a record, and the check that they are judged as."""

from __future__ import annotations

from gpulore.bench.compare import record
from gpulore.bench.compare.judge import label
from gpulore.bench.probe.check import BaseSamples, Check, Judgement
from gpulore.bench.probe.verdict import INCONCLUSIVE, NOT_REPRODUCED, REPRODUCED
from gpulore.support.expectation import Expectation
from gpulore.support.report import Axis, Chart, Plot, Series
from gpulore.support.units import duration, number

JUDGE_VERSION = (
    2  # above that of the built-in checks which became experiments, so that no older release judges it
)


class Samples(BaseSamples, frozen=True, kw_only=True):
    question: str
    expect: Expectation
    on_cpu: bool
    pairs: record.Samples | None = None
    """By the clock that decides. A guard may refuse before anything is timed."""
    refused: tuple[record.Reason, ...] = ()
    allowed: tuple[record.Reason, ...] = ()
    """What guards found, and the experiment allows."""
    skipped: tuple[record.Skipped, ...] = ()
    quality: record.Quality | None = None

    def __post_init__(self) -> None:
        if not (self.expect.is_sound and (self.pairs or self.refused)):
            raise ValueError("Expected an `expect` of a sound size, and `pairs` or `refused`")


def check_for(samples: Samples | None) -> Check[Samples]:
    """Its question and its claim come from the samples, if there are any."""
    claim = f"The whole interval shows the candidate {samples.expect}." if samples else ""
    return Check(
        samples.question if samples else "", claim, "", None, Samples, None, judge, charts, JUDGE_VERSION
    )


def judge(samples: Samples) -> Judgement:
    """Only the verdict depends on what is expected."""
    if samples.refused or not samples.pairs:
        first = samples.refused[0]
        return Judgement(INCONCLUSIVE, f"The guard `{first.code}` refused it. {first.message}", {})
    estimate, (old, new) = samples.pairs.estimate(alpha=0.05), samples.pairs.typical
    ratio, ends, word = estimate.speedup, sorted(estimate.interval or ()), "fast"
    if ratio < 1:
        ratio, ends, word = 1 / ratio, sorted(1 / end for end in ends), "long"
    span = f" ({' to '.join(f'{number(end)}×' for end in ends)})" if ends else ""
    summary = (
        f"By {label(samples.pairs)}{' on the CPU' * samples.on_cpu}, the baseline takes {duration(old)} "
        f"and the candidate {duration(new)}: {number(ratio)}× as {word}{span}."
    )
    figures = {"baseline_us": old, "candidate_us": new, "speedup": estimate.speedup, "ratio": ratio}
    if samples.quality and samples.quality.value is not None:
        summary += f" Its `{samples.quality.name}` is {samples.quality.value:.4g}."
    if samples.allowed:
        summary += f" It allows {', '.join(f'`{each.code}`' for each in samples.allowed)}."
    (least, most), verdict = samples.expect.speedups, INCONCLUSIVE
    if estimate.interval and least < estimate.interval.low and estimate.interval.high < most:
        verdict = REPRODUCED
    elif estimate.interval and (estimate.interval.high < least or most < estimate.interval.low):
        verdict = NOT_REPRODUCED
    return Judgement(verdict, summary, figures)


def charts(samples: Samples) -> list[Chart]:
    if samples.refused or not samples.pairs:
        return []
    series = [
        Series(name, list(enumerate(times, 1))[:: 1 + len(times) // 200], "line+dots")
        for name, times in zip(("baseline", "candidate"), samples.pairs.times, strict=True)
    ]
    return [Plot(label(samples.pairs).capitalize(), Axis("pair of blocks"), Axis("µs a call"), series)]
