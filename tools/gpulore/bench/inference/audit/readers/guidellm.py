"""Reads guidellm's JSON report. Version 0.4 moved the settings from ``args`` and ``worker`` to ``config``."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from gpulore.bench.inference.audit import rules
from gpulore.bench.inference.audit.readers.entry import Entry, Reader
from gpulore.bench.inference.audit.readers.serving import Distribution, percentiles, served, steady_rate
from gpulore.bench.inference.audit.result import Latency, Period, Result, Serving, Tool

_TOOL = Tool("guidellm", {rules.RECORD_BUILD: "State the server's version beside the result."})
_ALIASES = {
    "rate": "request_rate",
    "streams": "max_concurrency",
    "concurrency": "max_concurrency",
    "strategy": "load",
}


def _read_report(report: Entry) -> Iterator[Result]:
    spec = report.inner("config", "spec")
    for run in report.objects("benchmarks"):
        yield _read(run, spec)


def _read(run: Entry, spec: Entry) -> Result:
    totals = (
        run.inner("request_totals")
        if "request_totals" in run.data
        else run.inner("metrics", "request_totals")
    )
    if "successful" not in totals.data:
        run.reject('not a report of guidellm: an item of "benchmarks" has no "request_totals"')
    config = run.inner("config" if "config" in run.data else "args")
    strategy, requests = config.inner("strategy"), run.inner("requests").objects("successful")
    completed = int(totals.required("successful"))
    latencies = {
        Latency.FIRST_TOKEN: _distribution(run, "time_to_first_token_ms"),
        # Its ITL leaves the first token out, as other tools' TPOT does. Its own TPOT does not.
        Latency.PER_TOKEN: _distribution(run, "inter_token_latency_ms"),
        Latency.REQUEST: _distribution(run, "request_latency", 1000),
    }
    answered = [each for each in requests if each.data.get("output_tokens") != 0]
    if empty := len(requests) - len(answered):
        firsts = (each.number("time_to_first_token_ms") for each in answered)
        latencies[Latency.FIRST_TOKEN] = latencies[Latency.FIRST_TOKEN].recomputed(list(filter(None, firsts)))
        del latencies[Latency.REQUEST]
    serving = Serving(
        completed=completed,
        failed=totals.whole("errored") or 0,  # "incomplete" ones were only running when the time was up
        empty=empty,
        seconds=run.number("duration"),
        offered_per_s=steady_rate(strategy.data.get("rate")),
        shared_prompts=_shared_prompts(requests, spec),
    )
    settings = {
        "model": run.inner("worker").text("backend_model") or config.inner("backend").text("model"),
        "load": strategy.text("type_"),
        "request_rate": serving.offered_per_s and round(serving.offered_per_s, 2),
        "max_concurrency": strategy.data.get("streams"),
        "seed": spec.inner("seed").data.get("value"),
    }
    result = served(
        run,
        _TOOL,
        serving,
        latencies,
        lengths=(_mean(run, "prompt_token_count"), _mean(run, "output_token_count")),
        rates=(_mean(run, "output_tokens_per_second"), _mean(run, "requests_per_second")),
        settings=settings,
    )
    start, end = run.number("start_time"), run.number("end_time")
    period = Period(start, end, has_zone=True) if start and end else None
    return replace(result, aliases=_ALIASES, period=period, warmups=_warmups(run, config, totals))


def _warmups(run: Entry, config: Entry, totals: Entry) -> int | None:
    """How many requests warmed up. A warm-up may be set as requests or seconds, or as a share of either."""
    warmup = config.inner("warmup")
    value, share = warmup.number("value"), warmup.number("percent")
    if not (value or share):
        return config.whole("warmup_number")
    limits = [config.inner("constraints", name) for name in config.inner("constraints").data]
    kinds = {limit.text("type_"): limit for limit in limits}
    mode, most = warmup.text("mode"), kinds.get("max_requests")
    if most and mode != "duration" and not (mode == "prefer_duration" and "max_duration" in kinds):
        count = most.inner("args").number("count")
        return (int(share * count) if count else None) if share else int(value or 0)
    made, measured = run.inner("scheduler_metrics", "requests_made").whole("total"), totals.whole("total")
    has_cooldown = any(config.inner("cooldown").number(key) for key in ("value", "percent"))
    return made - measured if made and measured and made > measured and not has_cooldown else None


def _mean(run: Entry, metric: str) -> float | None:
    return run.inner("metrics", metric, "successful").number("mean")


def _distribution(run: Entry, metric: str, scale: float = 1) -> Distribution:
    figures = run.inner("metrics", metric, "successful")
    ranks = percentiles(figures.inner("percentiles"), r"p(9\d)") | {50: figures.number("median")}
    scaled = {rank: value and value * scale for rank, value in ranks.items()}
    mean, deviation = figures.number("mean"), figures.number("std_dev")
    return Distribution.read(scaled, mean and mean * scale, deviation and deviation * scale)


def _shared_prompts(requests: list[Entry], spec: Entry) -> str | None:
    buckets = [bucket for data in spec.objects("data") for bucket in data.objects("prefix_buckets")]
    if tokens := max((bucket.number("prefix_tokens") or 0 for bucket in buckets), default=0):
        return f"they share prefixes of up to {tokens:,.0f} tokens"
    prompts = [
        text for each in requests if (text := each.data.get("prompt") or each.data.get("request_args"))
    ]
    repeats = len(prompts) - len(set(map(str, prompts)))
    return f"{repeats:,} of {len(prompts):,} repeat an earlier one" if repeats else None


READER = Reader({"benchmarks": _read_report})
