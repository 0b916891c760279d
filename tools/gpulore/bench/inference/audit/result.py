"""A benchmark result in common terms, whichever tool wrote it. None always means "not recorded"."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from gpulore.support.findings import Finding, Severity
from gpulore.support.rules import Rule

LOAD = ("max_concurrency", "request_rate", "num_prompts", "burstiness", "load")
"""The dimensions that a load generator changes while the server goes on running."""
_MOST_LISTED = 12
_DTYPES = {
    **dict.fromkeys(("FP16", "FLOAT16", "HALF"), "F16"),
    **dict.fromkeys(("FP32", "FLOAT32", "FLOAT"), "F32"),
    "BFLOAT16": "BF16",
}


class Phase(StrEnum):
    """What was timed. llama-bench mixes phases in one file, and only results of one phase are compared."""

    GENERATION = "generation"
    PREFILL = "prefill"
    BOTH = "prefill+decode"


class Period(NamedTuple):
    """When a result was measured, in seconds since the epoch. A time without a zone is read as UTC."""

    start: float
    end: float
    has_zone: bool


class Tool(Struct, frozen=True):
    """A benchmark, with what the audit tells its users."""

    name: str
    fixes: Mapping[Rule, str] = {}
    """How to meet a rule with this tool. A rule without an entry gets general advice."""


class Latency(StrEnum):
    """A time that a server's requests each have. The values are keys of the JSON."""

    FIRST_TOKEN = "ttft_ms"
    PER_TOKEN = "tpot_ms"
    BETWEEN_CHUNKS = "itl_ms"
    REQUEST = "request_ms"

    @property
    def label(self) -> str:
        return {"ttft_ms": "TTFT", "tpot_ms": "TPOT", "itl_ms": "ITL"}.get(self, "Request latency")


class Metrics(Struct, frozen=True):
    """A result's figures. A spread is the standard deviation as a fraction of the mean."""

    decode_tokens_per_s: float | None = None
    decode_spread: float | None = None
    ttft_ms: float | None = None
    ttft_spread: float | None = None
    peak_gpu_bytes: float | None = None
    model_bytes: float | None = None
    other: Mapping[str, float] = {}
    """Any other figures, under the tool's own names."""
    prefill_tokens_per_s: float | None = None
    output_tokens_per_s: float | None = None
    """A server's throughput: the tokens of all requests, over the whole run."""
    requests_per_s: float | None = None
    percentiles: Mapping[Latency, Mapping[float, float]] = {}
    """A server's latencies in milliseconds, by percentile, from the median up."""


class Serving(Struct, frozen=True, kw_only=True):
    """What a load generator sent to a server, and what came of it."""

    completed: int
    failed: int | None = 0
    """None if fewer completed than were asked for, and the file does not say why."""
    asked: int | None = None
    """How many were asked for, where ``failed`` is None."""
    unfinished: str | None = None
    """The evidence that the run was stopped before its end."""
    empty: int = 0
    """How many of the completed requests, at least, made no token."""
    seconds: float | None = None
    offered_per_s: float | None = None
    """The rate at which requests were to be sent. None if there was no steady one."""
    shared_prompts: str | None = None
    """The evidence that requests began alike, or that a cache served them."""
    prefix_cache_off: bool = False
    chunks: str | None = None
    """The evidence that a figure counts streamed chunks as tokens."""

    @property
    def most_sent(self) -> int:
        return self.asked or self.completed + (self.failed or 0)

    unreceived: str | None = None
    """The evidence that the tool counted tokens that never arrived."""


class Result(Struct, frozen=True):
    path: str
    line: int
    tool: Tool
    metrics: Metrics
    phase: Phase = Phase.GENERATION
    dimensions: Mapping[str, str] = {}
    aliases: Mapping[str, str] = {}
    """Other names of dimensions, so that one setting counts once whichever name it goes by."""
    build: Mapping[str, str] | None = None
    """Versions by package. Empty if the format has a place for them and it was left blank."""
    driver: str | None = None
    period: Period | None = None
    warmups: int | None = None
    run_times: Sequence[float] = ()
    """How long each timed repetition took, in order. The unit is the tool's own."""
    mixed_phases: str | None = None
    """The evidence that prefill and decode were not timed apart, if there is any."""
    output_tokens: float | None = None
    on_gpu: bool | None = None
    neighbours: int | None = None
    cpu_fallback: str | None = None
    """The evidence that work meant for a GPU ran on the CPU, if there is any."""
    serving: Serving | None = None
    impossible: Sequence[str] = ()
    """Each value that cannot be true and was set aside, with the reason."""

    def finding(self, rule: Rule, severity: Severity, message: str, fix: str) -> Finding:
        return rule.finding(message, fix, self.path, self.line, severity)


def one_line(text: str) -> str:
    return " ".join(text.split())


def listed(items: Sequence[str], between: str = ", ") -> str:
    """Join the first few items, and count the rest."""
    more = len(items) - _MOST_LISTED
    return between.join(items[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


@lru_cache(maxsize=1024)
def dimension_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def as_dimensions(values: Mapping[str, object]) -> dict[str, str]:
    """Spell each name and value one way, so that ``fp16`` equals ``F16`` and ``"8"`` equals ``8.0``."""
    scalars = ((name, value) for name, value in values.items() if isinstance(value, str | int | float))
    spelled = {dimension_name(name): _spell(one_line(str(value))) for name, value in scalars}
    if dtype := spelled.get("dtype", "").upper().removeprefix("TORCH."):
        spelled["dtype"] = _DTYPES.get(dtype, dtype)
    return {name: value for name, value in spelled.items() if value}


@lru_cache(maxsize=1024)
def _spell(text: str) -> str:
    return text.lower() if text.lower() in ("true", "false") else re.sub(r"^(\d+)\.0$", r"\1", text)
