"""Plots the results: their rates, their latencies, and what a server's throughput costs in latency."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gpulore.bench.inference.audit.figures import figures, tail
from gpulore.bench.inference.audit.result import LOAD, Latency, Result
from gpulore.support.report import Axis, Bars, Chart, Plot, Series

_MOST_BARS = 24
_MOST_CURVES = 8
_RATES = {
    "output_tokens_per_s": "Throughput of all requests",
    "decode_tokens_per_s": "Decode rate of one sequence",
    "prefill_tokens_per_s": "Prefill rate",
}
_TIMES = {Latency.FIRST_TOKEN: "Time to the first token", Latency.PER_TOKEN: "Time per later token"}


def plots(results: Sequence[Result], labels: Sequence[str], differing: Sequence[str]) -> Iterator[Chart]:
    """``differing`` names the dimensions in which the results differ."""
    yield from _load_curves(
        results, [name for name in differing if name not in LOAD and "_tokens" not in name]
    )
    shown = list(zip(labels, (result.metrics for result in results), strict=True))[:_MOST_BARS]
    part = f" (the first {_MOST_BARS} results)" if len(results) > _MOST_BARS else ""
    for key, title in _RATES.items():
        if rates := {label: value for label, metrics in shown if (value := figures(metrics)[key].value)}:
            yield Bars(title + part, "tokens/s", list(rates), [(title, list(rates.values()))])
    for latency, title in _TIMES.items():
        times = {
            label: metrics.percentiles[latency] for label, metrics in shown if latency in metrics.percentiles
        }
        if latency is Latency.FIRST_TOKEN and not times:
            times = {label: {50: metrics.ttft_ms} for label, metrics in shown if metrics.ttft_ms}
        ranks = sorted({50, *(rank for _, metrics in shown if (rank := tail(metrics, latency)))})
        series = [
            ("median" if rank == 50 else f"p{rank:g}", [each.get(rank) for each in times.values()])
            for rank in ranks
        ]
        if times:
            yield Bars(title + part, "ms", list(times), series)


def _load_curves(results: Sequence[Result], apart: Sequence[str]) -> Iterator[Plot]:
    """Tail latency over throughput. Results that differ only in their load lie on one curve."""
    for latency, title in _TIMES.items():
        if not (rank := next(filter(None, (tail(result.metrics, latency) for result in results)), None)):
            continue
        curves = defaultdict(list)
        for result in results:
            time = result.metrics.percentiles.get(latency, {}).get(rank)
            if time and (rate := result.metrics.output_tokens_per_s):
                name = ", ".join(f"{key} {result.dimensions.get(key, '?')}" for key in apart[:2])
                curves[name or result.tool.name].append((rate, time))
        if sum(map(len, curves.values())) > 1:
            series = [Series(name, sorted(points), "line+dots") for name, points in curves.items()]
            x, y = Axis("Output tokens a second, all requests", zero=True), Axis(f"p{rank:g}, ms", log=True)
            yield Plot(f"{title} against throughput", x, y, series[:_MOST_CURVES])
