"""The record of a comparison: what was measured, and how that was judged."""

from __future__ import annotations

import json
from pathlib import Path
from statistics import fmean, harmonic_mean, median
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, ValidationError, convert

from gpulore.bench.analysis.counters.summary import CounterSummary
from gpulore.bench.analysis.machine import HostEnvironment, Readings
from gpulore.bench.analysis.statistics import (
    Estimate,
    Interval,
    SpeedVerdict,
    estimate_mean_speedup,
    estimate_speedup,
)
from gpulore.bench.analysis.traces.explain import Explanation
from gpulore.bench.compare.checks.guards import GUARDS
from gpulore.bench.compare.options import Cache, Options, Regime
from gpulore.bench.compare.sides.side import SIDES
from gpulore.support.errors import GpuloreError
from gpulore.support.findings import Severity
from gpulore.support.records import Json, plain, read_record, typed

KIND = "comparison"
FORMAT = 2
JUDGED_KEYS = (
    "verdict",
    "speedup",
    "interval",
    "baseline_us",
    "candidate_us",
    "clock",
    "regime",
    "gate",
    "reasons",
)

TimedClock = Literal["device", "wall", "figure"]
Amount = Annotated[float, Meta(ge=0, le=1e24)]
Count = Annotated[int, Meta(ge=0, le=10**18)]


class Origin(Struct, frozen=True):
    """Where a side in its own process came from. None stands for unknown, or does not apply."""

    commit: str | None = None
    folder: str | None = None
    python: str | None = None
    torch: str | None = None


class SideSummary(Struct, frozen=True):
    """One side's name and what a call of it takes. A guard may refuse before anything is timed."""

    name: str
    warm_up_calls: Count = 0
    steady: bool = False
    wall_us: Amount = 0
    device_us: Amount | None = None
    launches: Count | None = None
    origin: Origin | None = None
    usual_us: Amount | None = None
    """A typical call of the warm-up, which rare slow ones do not move."""
    peak_bytes: int | None = None
    """The most that a call allocates on top of what is there."""
    share_of_limit: Amount | None = None
    """The least time in which the card could do the baseline's work, over this side's time."""

    def __post_init__(self) -> None:
        if self.launches is not None and (self.device_us is None or not self.wall_us):
            raise ValueError("Launches need `device_us` and `wall_us`")


class Work(Struct, frozen=True):
    """The least that a call must compute and move, and the least time that each takes on this card."""

    flops: Amount | None
    bytes: Amount
    arithmetic_us: Amount | None = None
    memory_us: Amount | None = None
    fits_in_cache: bool = False

    @property
    def least_us(self) -> float | None:
        return max(self.arithmetic_us or 0, self.memory_us or 0) or None


class InputSummary(Struct, frozen=True):
    arguments: tuple[str, ...]
    bytes: Count


class OutputSummary(Struct, frozen=True):
    """How thoroughly the outputs were checked."""

    rounds: Count = 0
    compared: bool = False
    """Whether there was any value to compare."""
    fresh: bool = False
    """Whether the inputs could be varied."""
    error: float | None = 0.0
    """The largest relative error on the user's values, accepted or not. None if NaNs or strings differ."""
    baseline_error: float | None = None
    """The baseline's own error in that part."""
    tried: tuple[str, ...] = ()
    """The other values that both sides ran on."""


class Skipped(Struct, frozen=True):
    check: str
    reason: str


class Quality(Struct, frozen=True):
    """The mean over ``draws`` fresh inputs. It is None if the measure gave no number."""

    name: str
    value: float | None
    interval: Interval | None
    draws: Count


class Reason(Struct, frozen=True, omit_defaults=True):
    """A finding as it is stored. Judging adds the last two, and puts the remedy into the message."""

    code: str
    message: str
    remedy: str = ""
    severity: Severity | None = None
    guide: str = ""

    def refuses(self, allowed: tuple[str, ...]) -> bool:
        """Whether it makes the verdict ``invalid``."""
        return self.code in GUARDS and self.code not in allowed


class Samples(Struct, frozen=True):
    """Pairs of times by one clock in one regime, in microseconds a call, or of printed figures."""

    regime: Regime
    clock: TimedClock
    cache: Cache
    calls_per_sample: tuple[int, int]
    seconds: Amount
    baseline_us: tuple[Amount, ...]
    candidate_us: tuple[Amount, ...]
    baseline_first: tuple[Literal[0, 1], ...]
    allowance: Annotated[float, Meta(ge=0, le=1)] = 0.0
    """The fraction by which the interval is widened at each end, for what placement in memory can do."""
    higher_is_better: bool = False
    statistic: Literal["mean", "median"] = "median"
    """Format 1 took the median over pairs, and its samples were taken for that."""
    with_copies: bool | None = None
    """Whether the copies that the candidate leaves to its caller were timed too, if there are any."""
    without_waits: bool = False
    """Whether the time in which other programs kept a side from a core is left out."""

    def __post_init__(self) -> None:
        if not 0 < len(self.baseline_us) == len(self.candidate_us):
            raise ValueError("Expected one or more times, and as many for each side")

    @property
    def times(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        return self.baseline_us, self.candidate_us

    @property
    def typical(self) -> tuple[float, float]:
        """Each side's figure in the table. Rates are averaged by the times that they stand for."""
        average = median if self.statistic == "median" else harmonic_mean if self.higher_is_better else fmean
        return average(self.baseline_us), average(self.candidate_us)

    def estimate(self, alpha: float, pairs: int | None = None) -> Estimate:
        """From the first ``pairs``, or from all."""
        old, new = self.baseline_us[:pairs], self.candidate_us[:pairs]
        if self.statistic == "median":
            found = (
                estimate_speedup(new, old, alpha)
                if self.higher_is_better
                else estimate_speedup(old, new, alpha)
            )
        elif self.higher_is_better:
            found = estimate_mean_speedup(
                [1 / (each or 1) for each in old], [1 / (each or 1) for each in new], alpha
            )
        else:
            found = estimate_mean_speedup(old, new, alpha)
        return found.widened(self.allowance)

    def margin(self, options: Options) -> float:
        """The user's, and on top what placement can do, which is known before the first sample."""
        return (
            options.margin if self.statistic == "median" else (1 + options.margin) * (1 + self.allowance) - 1
        )


class Pass(Samples, frozen=True, kw_only=True):
    """Samples with their own verdict."""

    verdict: SpeedVerdict
    speedup: float
    interval: Interval | None


class Gate(Struct, frozen=True):
    passed: bool
    message: str


class Measurement(Struct, frozen=True):
    """Everything that a run observed. The verdict is a pure function of it."""

    date: str
    seconds: Amount
    options: Options
    environment: HostEnvironment
    baseline: SideSummary
    candidate: SideSummary
    inputs: InputSummary
    outputs: OutputSummary
    findings: tuple[Reason, ...]
    passes: tuple[Samples, ...]
    """The first one decides."""
    telemetry: Readings
    observations: dict[str, dict[str, Any]]
    """The JSON that the user's observers returned."""
    explanation: Explanation | None
    format: int = FORMAT
    skipped: tuple[Skipped, ...] = ()
    quality: Quality | None = None
    work: Work | None = None
    """The baseline's."""
    weights_shared: bool = False
    """Whether the candidate read the baseline's copy of their equal weights while it was timed."""
    traced_before: bool = False
    """Whether wall time was taken with the profiler attached, which makes each launch dearer."""
    unit: Literal["calls", "workers", "commands"] = "calls"
    """What a pair consists of: calls in one process, freshly started workers, or runs of commands."""
    figure: str | None = None
    """The pattern that found the commands' figures."""
    command: str | None = None
    """The command line that repeats it."""
    asked_margin: float | UnsetType | None = UNSET
    """In format 1, the default margin where that had been widened."""

    def __post_init__(self) -> None:
        if not self.passes and not self.is_refused:
            raise ValueError("Expected `passes`, or a finding that says why nothing was timed")

    def counters(self) -> list[CounterSummary]:
        """What the ``Counters`` observer collected, for each side that it reached."""
        seen = self.observations.get("counters", {})
        return [convert(seen[side], CounterSummary) for side in SIDES if side in seen]

    @property
    def is_refused(self) -> bool:
        return any(finding.refuses(self.options.allow) for finding in self.findings)

    @property
    def sides(self) -> dict[str, SideSummary]:
        return dict(zip(SIDES, (self.baseline, self.candidate), strict=True))


class ComparisonRecord(Measurement, frozen=True, kw_only=True):
    """A measurement with its verdict. If that is ``invalid``, the figures are None."""

    passes: tuple[Pass, ...]
    verdict: SpeedVerdict
    speedup: float | None
    interval: Interval | None
    baseline_us: float | None = None
    candidate_us: float | None = None
    """The times of the table's first row, whose ratio is the speed-up."""
    clock: TimedClock | None
    regime: Regime | None
    gate: Gate | None = None
    reasons: tuple[Reason, ...]

    @classmethod
    def from_json(cls, data: Json) -> ComparisonRecord:
        return typed(data, cls, "Comparison.record")

    def to_json(self) -> Json:
        """The record as it is saved, with the verdict first."""
        return {"format": self.format, "kind": KIND, **dict.fromkeys(JUDGED_KEYS), **plain(self)}


def read_comparison(path: Path) -> tuple[Json, ComparisonRecord]:
    """A saved record as it stands, with any keys that its owner added, and as a typed one."""
    saved = read_record(path, KIND, FORMAT)
    try:
        json.dumps(saved, allow_nan=False)
        record = convert(saved, ComparisonRecord)
        record.counters()
        return saved, record
    except (ValidationError, GpuloreError) as error:  # the second is an option that is out of range
        cause = getattr(error, "cause", str(error).replace("`$.", "`"))
    except ValueError:
        cause = "it holds NaN or an infinity"
    raise GpuloreError(f"the record is damaged: {cause}", path=path, hint="Restore the saved file.")
