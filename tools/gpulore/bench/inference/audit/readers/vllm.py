"""Reads the JSON of ``vllm bench serve``, ``throughput`` and ``latency``, and the table of ``serve``."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec.structs import replace

from gpulore.bench.inference.audit import rules
from gpulore.bench.inference.audit.readers.entry import Entry, Reader
from gpulore.bench.inference.audit.readers.serving_script import console_tables, read_run
from gpulore.bench.inference.audit.result import Metrics, Result, Tool, as_dimensions, dimension_name

_USE_A_SERVER = {
    rules.FIRST_TOKEN: "Use `vllm bench serve` on a streaming endpoint, with ttft and tpot among its metrics."
}
_SERVE = Tool(
    "vllm bench serve",
    {
        **_USE_A_SERVER,
        rules.WARM_UP: "Run it twice with other seeds first, then pass `--metadata warmups=2`.",
        rules.RECORD_BUILD: "Pass the server's version: `--save-result --metadata version=VERSION`.",
        rules.DIMENSION_UNKNOWN: "Record them with `--save-result --metadata NAME=VALUE`.",
        rules.FAILED_REQUESTS: "Read the errors with `--save-detailed`, remove the cause and measure again.",
        rules.PREFIX_CACHE: "Give each run its own `--seed`, or switch the cache off, and record that with "
        "`--metadata seed=N` or `--metadata prefix_caching=false`.",
    },
)
_THROUGHPUT, _LATENCY = (
    Tool("vllm bench throughput", _USE_A_SERVER),
    Tool("vllm bench latency", _USE_A_SERVER),
)
_ALIASES = {"model_id": "model"}
_TRAFFIC = ("burstiness", "ramp_up_start_rps", "ramp_up_end_rps", "seed")
_BUILD = re.compile(r"(?:vllm_|server_|git_)?(?:version|commit|build)")
# `--metadata KEY=VALUE` adds top-level text. Each such key is a dimension, except these.
_NOT_DIMENSIONS = re.compile(
    rf"{_BUILD.pattern}|date|time(?:stamp)?|label|run(?:_id)?|endpoint_type|model_id|tokenizer_id|driver|num_prompts"
    r"|(?:num_)?warmups|completed|failed|duration|total_\w+|\w+_throughput|.+_ms"
)


def _read_serve(run: Entry) -> Iterator[Result]:
    metadata = {dimension_name(key): run.text(key) for key in run.data if isinstance(run.data[key], str)}
    # The client drives any compatible server, so the file names no pipeline unless the metadata does.
    server = metadata.get("pipeline", "server").lower()  # keeps the versions of two servers apart
    build = {f"{server} {key}": value for key, value in metadata.items() if _BUILD.fullmatch(key) and value}
    settings = {
        "model": run.text("model_id"),
        **{key: value for key, value in metadata.items() if value and not _NOT_DIMENSIONS.fullmatch(key)},
        **{key: run.data.get(key) for key in _TRAFFIC},
    }
    caching = metadata.get("prefix_caching") or metadata.get("enable_prefix_caching", "")
    result = read_run(run, _SERVE, settings, cache_off=caching.lower() in ("false", "off", "no", "0"))
    # vLLM's own `date` is the end of the run, in local time. One set by `--metadata` has no such meaning.
    dated = re.fullmatch(r"\d{8}-\d{6}", run.text("date"))
    seconds = result.serving and result.serving.seconds
    yield replace(
        result,
        aliases=_ALIASES,
        build=build or None,
        on_gpu=False if metadata.get("device", "").lower() == "cpu" else None,
        driver=metadata.get("driver"),
        period=run.period("date", before=seconds or 0) if dated else None,
        warmups=run.whole("warmups" if "warmups" in run.data else "num_warmups"),
    )


def _read_throughput(run: Entry) -> Iterator[Result]:
    requests, tokens = run.required("num_requests"), run.required("total_num_tokens")
    each = round(tokens / requests, 1) if requests else None
    rate = run.rate("tokens_per_second", tokens, run.number("elapsed_time"))
    yield Result(
        run.path,
        run.line,
        _THROUGHPUT,
        Metrics(other={} if rate is None else {"tokens_per_second": rate}),
        dimensions=as_dimensions(
            {"model": run.text("model_id"), "num_prompts": requests, "total_tokens": each}
        ),
        aliases=_ALIASES,
        mixed_phases="`tokens_per_second` counts prompt tokens together with generated ones",
    )


def _read_latency(run: Entry) -> Iterator[Result]:
    latency = run.number("avg_latency")
    yield Result(
        run.path,
        run.line,
        _LATENCY,
        Metrics(other={} if latency is None else {"avg_latency": latency}),
        dimensions=as_dimensions({"model": run.text("model_id")}),
        aliases=_ALIASES,
        run_times=list(filter(None, run.numbers("latencies"))),
        mixed_phases="`avg_latency` is one time for a batch's prefill and all of its decode steps",
    )


READER = Reader(
    {"total_input_tokens": _read_serve, "total_num_tokens": _read_throughput, "avg_latency": _read_latency},
    tables=[console_tables],
)
