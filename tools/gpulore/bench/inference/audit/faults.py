"""Finds what is wrong with a result, apart from the six practices."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from gpulore.bench.inference.audit import rules
from gpulore.bench.inference.audit.result import LOAD, Latency, Result, Serving, listed
from gpulore.support.findings import Finding
from gpulore.support.rules import Rule
from gpulore.support.units import count, number, percent

_NOISY_SPREAD = 0.1
_KEPT_UP = 0.9  # of the offered rate
_LONGEST_TO_TYPICAL = 4  # how many times a typical response's length the last one to end may have
_FIXES = {
    rules.IMPOSSIBLE_VALUE: "Check that the run did its work, and measure again.",
    rules.CPU_FALLBACK: "Find out where the model ran before you quote this as a GPU result.",
    rules.NOISY_RUNS: "Trust no smaller difference, or measure again on a quieter machine.",
    rules.FAILED_REQUESTS: "Read the errors, remove the cause and measure again.",
    rules.UNCOUNTED_REQUESTS: "Look for errors in the run's log, or measure again with a newer client.",
    rules.UNFINISHED_RUN: "Measure again, and let the run finish.",
    rules.TOKENS_NOT_RECEIVED: "Quote the audit's rates. Make the server ignore the end-of-sequence token.",
    rules.EMPTY_REQUESTS: "Ignore the end-of-sequence token, check that the prompts fit, and measure again.",
    rules.FEW_REQUESTS: "Send more requests, or quote the median.",
    rules.OVERLOADED: "Quote the throughput as the limit, and take latencies from a lower rate.",
    rules.PREFIX_CACHE: "Unless the cache is under test, switch it off or give every request its own prompt.",
    rules.CHUNKS_AS_TOKENS: "Take token counts from the server's usage report, and compare TPOT.",
}


def faults(results: Sequence[Result]) -> list[list[Finding]]:
    """Each result's faults."""
    found = []
    for result, repeats in zip(results, _repeated_prompts(results), strict=True):
        messages = dict(_of_any_result(result))
        if result.serving:
            messages |= _of_a_server(result, result.serving, repeats)
        found.append([_finding(result, rule, message) for rule, message in messages.items()])
    return found


def _finding(result: Result, rule: Rule, message: str) -> Finding:
    return result.finding(rule, rule.severity, message, result.tool.fixes.get(rule, _FIXES[rule]))


def _of_any_result(result: Result) -> Iterator[tuple[Rule, str]]:
    if result.impossible:
        reasons = listed(list(dict.fromkeys(result.impossible)), "; ")
        yield (
            rules.IMPOSSIBLE_VALUE,
            f"{count(len(result.impossible), 'impossible value')} set aside: {reasons}",
        )
    if result.cpu_fallback:
        yield rules.CPU_FALLBACK, result.cpu_fallback
    # A server's spread is over different requests under load, which is not noise.
    if not result.serving and (spread := result.metrics.decode_spread or 0) > _NOISY_SPREAD:
        yield rules.NOISY_RUNS, f"the decode rate moved by ±{percent(spread)} between runs of the same work"


def _of_a_server(result: Result, serving: Serving, repeats: str | None) -> Iterator[tuple[Rule, str]]:
    if serving.unfinished:
        yield rules.UNFINISHED_RUN, serving.unfinished
    if serving.failed:
        yield (
            rules.FAILED_REQUESTS,
            f"{count(serving.failed, 'request')} failed, and the latencies leave failures out",
        )
    elif not serving.completed:
        yield rules.FAILED_REQUESTS, "no request completed"
    elif serving.asked:
        found = f"{serving.completed:,} of the {serving.asked:,} requests asked for completed"
        yield rules.UNCOUNTED_REQUESTS, f"{found}, and the file does not say whether the rest were sent"
    if serving.empty:
        share = f"{serving.empty:,} of {count(serving.completed, 'request')}"
        yield (
            rules.EMPTY_REQUESTS,
            f"at least {share} made no token, and times that include them are left out",
        )
    if message := _too_few(result, serving):
        yield rules.FEW_REQUESTS, message
    if message := _overloaded(result, serving):
        yield rules.OVERLOADED, message
    if not serving.prefix_cache_off and (evidence := serving.shared_prompts or repeats):
        yield rules.PREFIX_CACHE, f"a prefix cache could have served prompts: {evidence}"
    if serving.unreceived:
        yield rules.TOKENS_NOT_RECEIVED, serving.unreceived
    if serving.chunks:
        yield rules.CHUNKS_AS_TOKENS, serving.chunks


def _too_few(result: Result, serving: Serving) -> str | None:
    """Say so if not even one request lies beyond the highest percentile. ITL has a sample a token."""
    percentiles = result.metrics.percentiles
    ranks = [rank for name in percentiles if name is not Latency.BETWEEN_CHUNKS for rank in percentiles[name]]
    highest = max((rank for rank in ranks if rank < 100), default=50)
    needed, requests = math.ceil(round(100 / (100 - highest), 6)), serving.completed - serving.empty
    if highest <= 50 or requests >= needed:
        return None
    return f"p{highest:g} of {count(requests, 'request')} shows only the slowest: it needs {needed:,}"


def _overloaded(result: Result, serving: Serving) -> str | None:
    """Say so if the run outlasted its arrivals by more than chance and the last response explain."""
    sent, metrics = serving.most_sent, result.metrics
    if not (serving.offered_per_s and serving.seconds and sent and metrics.decode_tokens_per_s):
        return None
    sending = sent / serving.offered_per_s
    chance = 3 * sending / math.sqrt(sent)  # three standard deviations of Poisson arrivals
    response = (result.output_tokens or 0) / metrics.decode_tokens_per_s
    waited = max(metrics.percentiles.get(Latency.FIRST_TOKEN, {}).values(), default=0) / 1e3
    has_queue = waited > max(1, sending / 10)
    if serving.seconds <= sending + chance + response * (1 if has_queue else _LONGEST_TO_TYPICAL):
        return None
    if (served := sent / serving.seconds) >= _KEPT_UP * serving.offered_per_s:
        return None
    limit = result.dimensions.get("max_concurrency", "")
    capped = f", with at most {limit} at a time" if limit.isdigit() else ""
    return (
        f"{number(serving.offered_per_s)} requests a second were offered and {number(served)} served"
        f"{capped}, so the latencies are not those of the offered load"
    )


def _repeated_prompts(results: Sequence[Result]) -> Iterator[str | None]:
    """For each result, say so if an earlier one may have sent its prompts to the same running server."""
    first: dict[object, int] = {}
    for index, result in enumerate(results):
        same = {
            name: value for name, value in result.dimensions.items() if name not in (*LOAD, "output_tokens")
        }
        key = result.tool.name, frozenset(same.items()), frozenset((result.build or {}).items())
        earlier = first.setdefault(key, index) if result.serving else index
        yield None if earlier == index else f"result {earlier + 1} has the same workload, and no other seed"
