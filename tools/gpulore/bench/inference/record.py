"""The record that ``time_generation`` saves and ``gpulore audit`` reads."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean, median, stdev
from typing import Annotated

from msgspec import Meta, Struct

from gpulore.bench.analysis.machine import Environment, Readings

KIND, FORMAT = "generation", 1
# Every real time, size or rate lies between these, where no sum or quotient overflows.
SMALLEST, LARGEST = 1e-30, 1e30
Amount = Annotated[float, Meta(ge=0, le=LARGEST)]
Scalar = str | bool | int | float


class Run(Struct, frozen=True, omit_defaults=True):
    """One generation: the time to its first chunk, and for each later token its share of a chunk's time."""

    ttft_ms: Amount
    itl_ms: tuple[Amount, ...]
    first_chunk_tokens: Annotated[int, Meta(ge=1, le=10**9)] = 1

    @property
    def tokens_per_s(self) -> float:
        return 1000 / fmean(self.itl_ms)


class Summary(Struct, frozen=True):
    """A metric over several runs. ``spread`` is the standard deviation as a fraction of the mean."""

    median: float
    min: float
    max: float
    spread: float | None


def summarise(values: Sequence[float]) -> Summary:
    mean = fmean(values)
    spread = round(stdev(values) / mean, 6) if len(values) > 1 and mean else None
    return Summary(round(median(values), 6), round(min(values), 6), round(max(values), 6), spread)


class SavedMetrics(Struct, frozen=True):
    """The audit reads only the sizes from here. It works the times out again from the runs."""

    decode_tokens_per_s: Summary | None = None
    """Of one sequence, without its first token."""
    ttft_ms: Summary | None = None
    tpot_ms: Summary | None = None
    """Each run's mean time from token to token."""
    itl_ms: Summary | None = None
    """Every gap between tokens, of all the runs."""
    peak_gpu_bytes: Amount | None = None
    """The most memory in use on the whole card, from NVML."""
    peak_torch_bytes: Amount | None = None
    """The most that torch's tensors held."""
    model_bytes: Amount | None = None


class GenerationRecord(Struct, frozen=True, kw_only=True):
    """What ``time_generation`` saves. The audit reports a missing field as not recorded."""

    format: int = FORMAT
    kind: str = KIND
    started: str | None = None
    """When the first warm-up began, in UTC."""
    duration_s: Amount = 0
    metrics: SavedMetrics = SavedMetrics()
    dimensions: dict[str, Scalar | None] = {}
    """What the caller says a comparison must hold fixed or vary."""
    build: dict[str, str] = {}
    """Versions or commits, by package."""
    environment: Environment | None = None
    warmups: Annotated[int, Meta(ge=0)] | None = None
    runs: tuple[Run, ...] = ()
    telemetry: Readings = Readings()

    def __post_init__(self) -> None:
        if not self.runs or any(sum(run.itl_ms) < SMALLEST for run in self.runs):
            raise ValueError('"runs" is empty, or has a run with no time between its tokens')
        if self.environment and (self.environment.neighbours or 0) < 0:
            raise ValueError('"neighbours" is negative')
