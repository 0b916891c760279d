"""Checks a result against what the clock and the hardware allow, and sets aside what cannot be true."""

from __future__ import annotations

from itertools import pairwise

from msgspec.structs import replace

from gpulore.bench.inference.audit.result import Latency, Metrics, Result, Serving
from gpulore.support.units import duration, number, scaled

CLOCK_MARGIN = 1.5
"""How far a rate may exceed its count over its time, since tools round and choose their own windows."""
_BURST_MS = 0.1  # no model decodes one sequence at 10,000 tokens a second, but a loop over a list does
# A pass through a model reads its weights. A mixture of experts reads only some of them, so a pass is
# impossible only if it is also quicker than any such model's.
_MOST_BYTES_PER_S, _MOST_PASSES_PER_S = 16e12, 3000


def burst(first_ms: float, gap_ms: float, rest_ms: float) -> str | None:
    """Say so if the tokens arrived all at once, after a long wait for the first."""
    if gap_ms >= _BURST_MS or rest_ms >= first_ms:
        return None
    return (
        f"after {duration(first_ms * 1e3)} the tokens came {duration(gap_ms * 1e3)} apart, so all were made "
        "before the first was yielded"
    )


def screened(result: Result) -> Result:
    """The result without its impossible figures. ``impossible`` names each one."""
    reasons = list(result.impossible)
    metrics = _within_bandwidth(result.metrics, reasons)
    if result.serving:
        metrics = _within_the_run(metrics, result.serving, result.output_tokens, reasons)
    return replace(result, metrics=metrics, impossible=reasons)


def _within_bandwidth(metrics: Metrics, reasons: list[str]) -> Metrics:
    def too_fast(passes_per_s: float, figure: str) -> bool:
        traffic = passes_per_s * (metrics.model_bytes or 0)
        if passes_per_s <= _MOST_PASSES_PER_S or traffic <= _MOST_BYTES_PER_S:
            return False
        reasons.append(f"{figure} would read the weights at {scaled(traffic, 'B/s')}, which no GPU does")
        return True

    rate, first = metrics.decode_tokens_per_s, metrics.ttft_ms
    if rate and too_fast(rate, f"decoding {number(rate)} tokens a second"):
        metrics = _without(metrics, Latency.PER_TOKEN)
    if first and too_fast(1000 / first, f"a first token after {duration(first * 1e3)}"):
        metrics = _without(metrics, Latency.FIRST_TOKEN)
    return metrics


def _within_the_run(metrics: Metrics, serving: Serving, tokens: float | None, reasons: list[str]) -> Metrics:
    for latency, values in metrics.percentiles.items():
        if reason := _impossible_latency(latency, [values[rank] for rank in sorted(values)], serving):
            reasons.append(reason)
            metrics = _without(metrics, latency)
    if serving.seconds == 0 and serving.completed:
        reasons.append("the run took no time")
        return replace(metrics, requests_per_s=None, output_tokens_per_s=None, other={})
    if not serving.seconds:
        return metrics
    requests = serving.most_sent / serving.seconds
    if (rate := metrics.requests_per_s) and rate > CLOCK_MARGIN * requests + 0.01:
        reasons.append(f"{number(rate)} requests a second, where count and time give {number(requests)}")
        metrics = replace(metrics, requests_per_s=None)
    rate = metrics.output_tokens_per_s
    if rate and tokens is not None and rate > CLOCK_MARGIN * requests * tokens:
        reasons.append(
            f"{number(rate)} tokens a second, where count and time give {number(requests * tokens)}"
        )
        metrics = replace(metrics, output_tokens_per_s=None, other={})
    return metrics


def _impossible_latency(latency: Latency, ascending: list[float], serving: Serving) -> str | None:
    if any(low > high * 1.001 for low, high in pairwise(ascending)):
        return f"a lower percentile of {latency.label} exceeds a higher one"
    if serving.seconds and ascending[-1] > CLOCK_MARGIN * serving.seconds * 1e3:
        whole = duration(serving.seconds * 1e6)
        return f"{latency.label} reaches {duration(ascending[-1] * 1e3)} in a run of {whole}"
    if latency is Latency.PER_TOKEN and ascending[0] < _BURST_MS:
        return f"a TPOT of {duration(ascending[0] * 1e3)} is quicker than any server decodes"
    return None


def _without(metrics: Metrics, latency: Latency) -> Metrics:
    """Drop a latency, and the figures that are worked out from it."""
    others = {name: values for name, values in metrics.percentiles.items() if name is not latency}
    metrics = replace(metrics, percentiles=others)
    if latency is Latency.PER_TOKEN:
        return replace(metrics, decode_tokens_per_s=None, decode_spread=None)
    if latency is Latency.FIRST_TOKEN:
        other = {} if metrics.prefill_tokens_per_s else metrics.other
        return replace(metrics, ttft_ms=None, ttft_spread=None, prefill_tokens_per_s=None, other=other)
    return metrics
