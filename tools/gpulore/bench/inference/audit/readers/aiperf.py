"""Reads the JSON export of AIPerf, and that of GenAI-Perf, which it succeeds."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from gpulore.bench.inference.audit import rules
from gpulore.bench.inference.audit.readers.entry import Entry, Reader
from gpulore.bench.inference.audit.readers.serving import Distribution, percentiles, served, steady_rate
from gpulore.bench.inference.audit.result import Latency, Result, Serving, Tool

_FIXES = {
    rules.WARM_UP: "Pass `--warmup-request-count 2`.",
    rules.RECORD_BUILD: "State the server's version beside the result.",
    rules.FIRST_TOKEN: "Pass `--streaming`.",
    rules.PREFIX_CACHE: "Give each run its own `--random-seed`, and a data set entry for every request.",
}
_AIPERF, _GENAI_PERF = Tool("AIPerf", _FIXES), Tool("GenAI-Perf", _FIXES)
_ALIASES = {"concurrency": "max_concurrency", "request_count": "num_prompts"}
_LATENCIES = {
    Latency.FIRST_TOKEN: "time_to_first_token",
    Latency.PER_TOKEN: "inter_token_latency",  # a mean for each request, as other tools' TPOT is
    Latency.BETWEEN_CHUNKS: "inter_chunk_latency",
    Latency.REQUEST: "request_latency",
}
_MILLISECONDS = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3, "sec": 1e3}


def _read(run: Entry) -> Iterator[Result]:
    config = run.inner("input_config")
    load, warmups = _load(config)
    completed = _mean(run, "request_count")
    if completed is None and "error_request_count" not in run.data:
        completed = config.number("request_count")
        if not completed:
            run.reject('it has no "request_count", so it is not a whole export of AIPerf or GenAI-Perf')
    asked = load.data.get("request_count") or load.data.get("requests")
    serving = Serving(
        completed=int(completed or 0),
        failed=int(_mean(run, "error_request_count") or 0),
        unfinished=_unfinished(run, completed or 0, steady_rate(asked)),
        empty=int(run.inner("output_sequence_length").data.get("min") == 0),
        seconds=_mean(run, "benchmark_duration"),
        offered_per_s=steady_rate(load.data.get("request_rate") or load.data.get("rate")),
        shared_prompts=_shared_prompts(run, config, completed or 0),
    )
    models = [
        *config.inner("endpoint").items("model_names"),
        *config.items("model_names"),
        *(model.text("name") for model in config.inner("models").objects("items")),
    ]
    seeds = run.inner("run_info"), config.inner("input"), config
    settings = {
        "model": ", ".join(map(str, models)),
        "request_rate": serving.offered_per_s,
        "max_concurrency": load.data.get("concurrency"),
        "num_prompts": asked,
        "seed": next((each.data["random_seed"] for each in seeds if "random_seed" in each.data), None),
    }
    result = served(
        run,
        _GENAI_PERF if config.data.keys() & {"perf_analyzer", "subcommand"} else _AIPERF,
        serving,
        {latency: _distribution(run.inner(key)) for latency, key in _LATENCIES.items()},
        lengths=(_mean(run, "input_sequence_length"), _mean(run, "output_sequence_length")),
        rates=(_mean(run, "output_token_throughput"), _mean(run, "request_throughput")),
        settings=settings,
    )
    period = run.period("start_time", after=serving.seconds or 0)
    yield replace(
        result, aliases=_ALIASES, period=period, warmups=warmups or None
    )  # with none, the server may still be warm


def _unfinished(run: Entry, completed: float, asked: float | None) -> str | None:
    done = f"after {completed:,.0f}{f' of {asked:,.0f}' if asked else ''} requests"
    if run.data.get("was_cancelled") is True:
        return f"the run was cancelled {done}"
    if run.data.get("is_complete") is False:
        return f"the run gave up {done}: {run.text('incomplete_reason') or 'it does not say why'}"
    return None


def _load(config: Entry) -> tuple[Entry, int | None]:
    """The settings of the measured load, and the number of requests that warmed up for it."""
    if phases := config.objects("phases"):
        warmups = [phase.whole("requests") for phase in phases if phase.text("name") == "warmup"]
        return phases[-1], next(iter(warmups), None)
    if "perf_analyzer" in config.data:
        return config.inner("perf_analyzer", "stimulus"), config.inner("perf_analyzer").whole(
            "warmup_request_count"
        )
    load = config.inner("loadgen") if "loadgen" in config.data else config
    return load, load.whole("warmup_request_count")


def _mean(run: Entry, metric: str) -> float | None:
    return run.inner(metric).number("avg")


def _distribution(figures: Entry) -> Distribution:
    scale = _MILLISECONDS.get(unit := figures.text("unit") or "ms")
    if scale is None:
        figures.reject(f"a latency has the unknown unit {unit!r}")
    ranks = {rank: value and value * scale for rank, value in percentiles(figures, r"p(50|9\d)").items()}
    mean, deviation = figures.number("avg"), figures.number("std")
    return Distribution.read(ranks, mean and mean * scale, deviation and deviation * scale)


def _shared_prompts(run: Entry, config: Entry, requests: float) -> str | None:
    cached = _mean(run, "usage_prompt_cache_read_tokens") or 0
    if cached > 0.05 * (_mean(run, "input_sequence_length") or 0):
        return f"the server reports {cached:,.0f} cached tokens a request"
    given, dataset = config.inner("input"), next(iter(config.objects("datasets")), config.inner("dataset"))
    for prefix in (given.inner("prompt", "prefix_prompt"), dataset.inner("prefix_prompts")):
        if tokens := prefix.number("length") or prefix.number("shared_system_length"):
            return f"they share prefixes of {tokens:,.0f} tokens"
    entries = dataset.number("entries") or given.inner("conversation").number("num_dataset_entries")
    entries = entries or given.number("num_dataset_entries")
    return (
        f"{requests:,.0f} requests drew on {entries:,.0f} prompts" if entries and entries < requests else None
    )


READER = Reader(dict.fromkeys(("input_config", "time_to_first_token", "request_latency"), _read))
