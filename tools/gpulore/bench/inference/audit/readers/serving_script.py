"""Reads what the serving benchmarks of vLLM and SGLang share: most keys, and the printed table."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from gpulore.bench.inference.audit.readers.entry import Entry
from gpulore.bench.inference.audit.readers.serving import Distribution, percentiles, served, steady_rate
from gpulore.bench.inference.audit.result import Latency, Result, Serving, Tool
from gpulore.support.records import Json
from gpulore.support.units import number

_NAMES = {
    Latency.FIRST_TOKEN: "ttft",
    Latency.PER_TOKEN: "tpot",
    Latency.BETWEEN_CHUNKS: "itl",
    Latency.REQUEST: "e2el",
}
_NO_OUTPUT = (
    "it has no count of generated tokens: it is cut short, or of an embedding model, which makes none"
)
_CHUNKY = 1.5  # tokens in a mean chunk
_MISCOUNTED = 1.2  # tokenising a text again changes its count a little
_FULL_DATA_SETS = re.compile(r"random.*|sharegpt|sonnet|")
"""Those that normally supply ``num_prompts`` requests. Others, and newer options, set their own number."""
_SHARED_PREFIX = re.compile(r"shared.prefix|prefix.repetition")

_TITLE = "Serving Benchmark Result"
_LABELS = {
    "Backend": "backend",
    "Traffic request rate": "request_rate",
    "Request rate configured (RPS)": "request_rate",
    "Max request concurrency": "max_concurrency",
    "Max reqeuest concurrency": "max_concurrency",  # as SGLang 0.4 spells it
    "Maximum request concurrency": "max_concurrency",
    "Successful requests": "completed",
    "Failed requests": "failed",
    "Benchmark duration (s)": "duration",
    "Total input tokens": "total_input_tokens",
    "Total generated tokens": "total_output_tokens",
    "Total generated tokens (retokenized)": "total_output_tokens_retokenized",
    "Request throughput (req/s)": "request_throughput",
    "Output token throughput (tok/s)": "output_throughput",
}
_STATISTIC = r"(?P<statistic>Mean|Median|P[\d.]+) (?P<latency>TTFT|TPOT|ITL|E2EL|E2E Latency) \(ms\)"
# A log may put its own prefix before each row.
_ROW = re.compile(
    rf"(?:(?P<label>{'|'.join(map(re.escape, _LABELS))})|{_STATISTIC}):\s*(?P<value>not set|[^\s|]*)"
)
_PREAMBLE = re.compile(r"Namespace\(|Arguments\(|TrafficArgs\(")
_ARGUMENT = re.compile(r"\b(model|dataset_name|seed|num_prompts|random_prefix_len)='?([^,')]*)")
_LOAD = ("request_rate", "max_concurrency")
_UNSET = ("not set", "None")


def console_tables(lines: Sequence[str], path: str) -> Iterator[Entry]:
    """Each printed table under the JSON's keys, with the settings that the log shows above it."""
    table: Entry | None = None
    above: Json = {}
    for at, line in enumerate(lines, 1):
        if _TITLE in line and "==" in line and len(line) < 500:
            yield from _finished(table)
            table, above = Entry(above, path, at, []), {}
        elif "(" in line and _PREAMBLE.search(line):
            above = {key: value for key, value in _ARGUMENT.findall(line) if value not in _UNSET}
        elif (table or "request" in line) and (row := _ROW.search(line)):
            key = _LABELS.get(row["label"]) or f"{row['statistic']}_{row['latency']}_ms".lower()
            value = None if row["value"] in _UNSET else row["value"]
            if table and at == len(lines) and row["statistic"] and not re.search(r"\.\d\d$", row["value"]):
                table.reject("the table is cut short in its last number")
            if table and not (key in _LOAD and "duration" in table.data):
                table.data.setdefault(key.replace("e2e latency", "e2el"), value)
            elif key in _LOAD:
                above[key] = value
        elif table and "=" * 20 in line:
            yield from _finished(table)
            table = None
    yield from _finished(table)


def _finished(table: Entry | None) -> Iterator[Entry]:
    if table:
        if "total_input_tokens" not in table.data:
            table.reject("the table is cut short")
        yield table


def read_run(run: Entry, tool: Tool, settings: Mapping[str, object], *, cache_off: bool) -> Result:
    if "total_output_tokens" not in run.data:
        run.reject(_NO_OUTPUT)
    completed, generated = int(run.required("completed")), run.number("total_output_tokens")
    prompts, throughput = run.number("total_input_tokens"), run.number("output_throughput")
    latencies = {latency: _distribution(run, name) for latency, name in _NAMES.items()}
    firsts, sizes = run.numbers("ttfts"), run.numbers("output_lens")
    sent, asked = _sent(run, completed, len(sizes))
    if completed > sent:
        run.impossible.append(f"{completed:,} requests completed of {sent:,} sent")
        throughput = None
    empty = 0 if generated != 0 else completed
    if firsts and len(firsts) == len(sizes):
        answered = [first * 1e3 for first, size in zip(firsts, sizes, strict=True) if first and size]
        if empty := max(completed - len(answered), 0):
            latencies[Latency.FIRST_TOKEN] = latencies[Latency.FIRST_TOKEN].recomputed(answered)
            del latencies[Latency.REQUEST]
            if any(size and not first for first, size in zip(firsts, sizes, strict=True)):
                # The client credited empty responses with the length that it had asked for.
                generated, throughput = sum(s or 0 for f, s in zip(firsts, sizes, strict=True) if f), None
                latencies[Latency.PER_TOKEN] = Distribution({})
    unreceived = None
    if generated and (arrived := _fewer_arrived(run, latencies, generated, completed - empty)):
        unreceived = f"the tool counts {generated:,.0f} tokens, but {arrived:,.0f} arrived"
        latencies[Latency.PER_TOKEN] = _per_token(latencies, generated, arrived, completed - empty)
        generated, throughput = arrived, throughput and throughput * arrived / generated
    serving = Serving(
        completed=completed,
        asked=asked,
        unreceived=unreceived,
        failed=None if asked else max(sent - completed, 0),
        empty=empty,
        seconds=run.number("duration"),
        offered_per_s=None if "ramp_up_strategy" in run.data else steady_rate(run.data.get("request_rate")),
        shared_prompts=_shared_prompts(run),
        prefix_cache_off=cache_off,
        chunks=_chunks(run, latencies, generated),
    )
    limit = run.data.get("max_concurrency") or "unlimited"
    load = {
        "num_prompts": sent if "num_prompts" in run.data else None,
        "request_rate": serving.offered_per_s or run.data.get("request_rate"),
        "max_concurrency": limit if "max_concurrency" in run.data else None,
    }
    lengths = _mean(prompts, completed), _mean(generated, completed - empty)
    rates = throughput, run.number("request_throughput") if completed <= sent else None
    return served(run, tool, serving, latencies, lengths=lengths, rates=rates, settings={**settings, **load})


def _sent(run: Entry, completed: int, listed: int) -> tuple[int, int | None]:
    """How many requests were sent; and how many were asked for, if only that shows that some are missing."""
    if (failed := run.whole("failed")) is not None or listed:
        return listed or completed + (failed or 0), None
    argument = int(steady_rate(run.data.get("num_prompts")) or 0)  # which may be -1, for all
    if argument > completed and _FULL_DATA_SETS.fullmatch(run.text("dataset_name")):
        return argument, argument
    return completed, None


def _fewer_arrived(
    run: Entry, latencies: Mapping[Latency, Distribution], counted: float, requests: int
) -> float | None:
    """The tokens in the text that arrived, if the tool counted clearly more.

    A text may also tokenise shorter than it was made. Then a chunk came for each counted token.
    """
    arrived = run.number("total_output_tokens_retokenized")
    gap, per_token = latencies[Latency.BETWEEN_CHUNKS].mean, latencies[Latency.PER_TOKEN].mean
    all_came = gap and per_token and gap < math.sqrt(_MISCOUNTED) * per_token
    return arrived if arrived and 0 < requests < arrived < counted / _MISCOUNTED and not all_came else None


def _per_token(
    latencies: Mapping[Latency, Distribution], counted: float, arrived: float, requests: int
) -> Distribution:
    """The mean time for a token that arrived. The tool's percentiles cannot be corrected."""
    first, later, whole = (
        latencies.get(name, Distribution({}))
        for name in (Latency.FIRST_TOKEN, Latency.PER_TOKEN, Latency.REQUEST)
    )
    decoding_ms = (later.mean or later.median or 0) * (counted / requests - 1)
    if whole.mean and first.mean and whole.mean > first.mean:
        decoding_ms = whole.mean - first.mean
    mean = decoding_ms / (arrived / requests - 1)
    return Distribution({50: mean}, mean)


def _mean(total: float | None, requests: int) -> float | None:
    return total / requests if total is not None and requests else None


def _distribution(run: Entry, name: str) -> Distribution:
    if name == "e2el" and "mean_e2e_latency_ms" in run.data:
        name = "e2e_latency"
    ranks = percentiles(run, rf"p(\d\d(?:\.\d\d?\d?)?)_{name}_ms")
    if f"median_{name}_ms" in run.data:
        ranks[50] = run.number(f"median_{name}_ms")
    return Distribution.read(ranks, run.number(f"mean_{name}_ms"), run.number(f"std_{name}_ms"))


def _shared_prompts(run: Entry) -> str | None:
    cached = run.inner("cache_report").number("total_cached_tokens") or 0
    if cached > 0.05 * (run.inner("cache_report").number("total_prompt_tokens") or 0):
        return f"the server reports {cached:,.0f} cached tokens"
    if _SHARED_PREFIX.search(dataset := run.text("dataset_name")):
        return f"the data set is {dataset}"
    if tokens := run.number("random_prefix_len"):
        return f"all begin with the same {tokens:,.0f} tokens"
    return None


def _chunks(run: Entry, latencies: Mapping[Latency, Distribution], generated: float | None) -> str | None:
    recounted = run.number("total_output_tokens_retokenized")
    if generated and recounted and recounted > _MISCOUNTED * generated:
        return f"the text has {recounted:,.0f} tokens, but the rates count {generated:,.0f} chunks"
    if generated and recounted is not None and recounted < generated / 2:
        return f"the rates count {generated:,.0f} tokens, but the text that arrived has {recounted:,.0f}"
    gap, per_token = latencies[Latency.BETWEEN_CHUNKS].mean, latencies[Latency.PER_TOKEN].mean
    chunks = sum(len(gaps) + 1 for gaps in run.items("itls") if isinstance(gaps, list) and gaps)
    size = generated / chunks if generated and chunks else gap / per_token if gap and per_token else 1
    if size < _CHUNKY:
        return None
    return f"a streamed chunk holds about {number(size)} tokens, so ITL is the time for a chunk, not a token"
