"""What the audit flags in a result, and what it sets aside."""

import json

import pytest

from gpulore.bench.inference.audit.judge import audit
from gpulore.bench.inference.audit.read import read_results
from tests.bench.inference.audit.fixtures import DATA, llama, results_of, throughput


def run(**changes):
    """A sound run: 1,000 requests of 100 tokens, at 10 a second."""
    return {
        "model_id": "m",
        "num_prompts": 1000,
        "completed": 1000,
        "request_rate": 10,
        "duration": 101,
        "total_input_tokens": 50_000,
        "total_output_tokens": 100_000,
        "output_throughput": 990,
        "median_ttft_ms": 50,
        "p99_ttft_ms": 90,
        "median_tpot_ms": 10,
        "mean_tpot_ms": 10,
        "mean_itl_ms": 10,
        **changes,
    }


def sized(requests, **changes):
    totals = {"total_input_tokens": 50 * requests, "total_output_tokens": 100 * requests}
    return run(
        **{"num_prompts": requests, "completed": requests, "duration": requests / 10 + 1, **totals, **changes}
    )


@pytest.mark.parametrize(
    ("results", "flags"),
    [
        ([run()], []),
        ([sized(100)], []),
        ([sized(99)], ["few-requests"]),
        ([sized(999, **{"p99.9_ttft_ms": 95})], ["few-requests"]),
        ([run(num_prompts=1001)], ["uncounted-requests"]),
        ([run(num_prompts=2000, duration=201, output_throughput=497)], ["uncounted-requests"]),
        ([run(num_prompts=1001, failed=0)], []),
        ([run(num_prompts=10, failed=1)], ["failed-requests"]),
        ([run(num_prompts=2000, dataset_name="mooncake")], []),
        ([run(total_output_tokens_retokenized=70_000)], []),  # a chunk came for each counted token
        ([run(total_output_tokens_retokenized=70_000, mean_itl_ms=14.3)], ["tokens-not-received"]),
        ([run(request_rate=20)], ["overloaded"]),
        ([run(request_rate="inf")], []),
        ([sized(100, duration=16, output_throughput=625)], []),  # chance, and a long last response
        ([sized(100, duration=16, output_throughput=625, p99_ttft_ms=5000)], ["overloaded"]),
        ([run(mean_itl_ms=30)], ["chunks-as-tokens"]),
        ([run(total_output_tokens_retokenized=300_000)], ["chunks-as-tokens"]),
        ([run(total_output_tokens_retokenized=99_000)], []),
        ([run(dataset_name="generated-shared-prefix")], ["prefix-cache"]),
        (
            [run(cache_report={"total_cached_tokens": 40_000, "total_prompt_tokens": 50_000})],
            ["prefix-cache"],
        ),
        ([run(max_concurrency=8), run(max_concurrency=16)], ["prefix-cache"]),
        ([run(seed="1"), run(seed="2")], []),
        ([run(prefix_caching="false")] * 2, []),
        ([run(), run(model_id="another")], []),
    ],
)
def test_flags(tmp_path, results, flags):
    assert audit(results_of(tmp_path, *results)).flags[-1] == flags


@pytest.mark.parametrize(
    "name", ["sglang-gsp-default.txt", "vllm-all-prompts.json", "vllm-no-oversample.json"]
)
def test_the_number_of_prompts_asked_for_is_not_the_number_sent(name):
    done = audit(read_results(DATA / "cases" / name))
    assert (done.results[0].serving.failed, done.verdict) == (0, "unproven")


def test_rates_count_the_tokens_that_arrived():
    done = audit(read_results(DATA / "cases" / "asked-not-made.txt"))
    (result,), said = done.results, {finding.rule: finding.message for finding in done.findings}
    assert (done.flags, result.output_tokens) == ([["tokens-not-received"]], 600)
    assert (result.metrics.decode_tokens_per_s, result.metrics.output_tokens_per_s) == pytest.approx(
        (50, 388.66), abs=0.01
    )
    assert said["tokens-not-received"] == "the tool counts 160,000 tokens, but 96,000 arrived"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"was_cancelled": True, "is_complete": False}, "the run was cancelled after 4 of 1,000 requests"),
        (
            {"is_complete": False, "incomplete_reason": "stall"},
            "the run gave up after 4 of 1,000 requests: stall",
        ),
    ],
)
def test_a_run_that_did_not_finish_is_an_error(tmp_path, changes, message):
    export = json.loads((DATA / "aiperf.json").read_text()) | changes
    export["input_config"]["phases"][-1]["requests"] = 1000
    found = audit(results_of(tmp_path, export)).findings
    assert [finding.message for finding in found if finding.severity == "error"] == [message]


@pytest.mark.parametrize(
    ("warmup", "count"),
    [({"value": 3}, 3), ({"percent": 0.25}, 1), ({"value": 30, "mode": "duration"}, 5), ({}, None)],
)
def test_guidellms_warm_up(tmp_path, warmup, count):
    report = json.loads((DATA / "guidellm.json").read_text())
    report["benchmarks"][0]["config"]["warmup"] |= warmup
    report["benchmarks"][0]["scheduler_metrics"]["requests_made"]["total"] = 9
    assert results_of(tmp_path, report)[0].warmups == count


def test_every_setting_of_an_sglang_server_is_compared_but_not_its_ports(tmp_path):
    path = DATA / "cases" / "sglang-1.0-settings.jsonl"
    assert audit(read_results(path)).differences == [
        "attn_dp_size",
        "cuda_graph_backend_decode",
        "decode_attention_backend",
    ]
    runs = [json.loads(path.read_text().splitlines()[0]) for _ in range(2)]
    incidental = ("port", "random_seed", "api_key", "startup_time", "max_total_num_tokens", "dist_init_addr")
    for number, each in enumerate(runs):
        each["server_info"] |= dict.fromkeys([*incidental, "next_years_option"], number)
    assert audit(results_of(tmp_path, *runs)).differences == ["next_years_option"]


def test_requests_that_made_no_token_are_left_out_of_the_first_token():
    (result,) = read_results(DATA / "cases" / "empty.json")
    (error,) = [finding for finding in audit([result]).findings if finding.severity == "error"]
    assert (result.metrics.ttft_ms, error.rule) == (50, "empty-requests")
    assert "2 of 4 requests made no token" in error.message


def test_a_median_first_token_of_zero_is_no_time():
    done = audit(read_results(DATA / "cases" / "ttft0.json"))
    assert (done.results[0].metrics.ttft_ms, done.flags) == (None, [["empty-requests"]])
    assert [each.verdict for each in done.assessments if each.rule.name == "first-token"] == ["not_recorded"]


@pytest.mark.parametrize(
    ("result", "figure"),
    [
        (run(median_ttft_ms=-5), "ttft_ms"),
        (run(median_ttft_ms=200), "ttft_ms"),
        (run(p99_ttft_ms=1e6), "ttft_ms"),
        (run(median_tpot_ms=float("nan")), "decode_tokens_per_s"),
        (run(median_tpot_ms=0.001), "decode_tokens_per_s"),
        (run(output_throughput=9900), "output_tokens_per_s"),
        (run(request_throughput=99), "requests_per_s"),
        (run(output_lens=[100] * 10), "output_tokens_per_s"),
        (run(duration=0), "output_tokens_per_s"),
        (llama(avg_ts=float("inf")), "decode_tokens_per_s"),
        (llama(avg_ts=0), "decode_tokens_per_s"),
        (llama(avg_ts=600), "decode_tokens_per_s"),
        (llama(avg_ts=64_000, samples_ns=[1e6], model_size=4e9), "decode_tokens_per_s"),
        (llama(n_prompt=512, n_gen=0, avg_ts=5e6, avg_ns=1e5, samples_ns=[1e5], model_size=4e9), "ttft_ms"),
        (throughput() | {"tokens_per_second": 1e6}, "other"),
    ],
)
def test_an_impossible_value_is_set_aside(tmp_path, result, figure):
    done = audit(results_of(tmp_path, result, llama()))
    assert not getattr(done.results[0].metrics, figure)
    assert ["impossible-value" in flags for flags in done.flags] == [True, False]


def test_each_result_keeps_its_own_findings(tmp_path):
    (tmp_path / "one-line.json").write_text(json.dumps([run(failed=1), run(), run(failed=1)]))
    found = audit(read_results(tmp_path / "one-line.json")).findings
    assert [f.message[:19] for f in found if f.rule == "failed-requests"] == [
        "result 1: 1 request",
        "result 3: 1 request",
    ]


def test_markdown_the_page_and_json_show_throughput_tails_and_ratios(cli, tmp_path):
    results_of(tmp_path, run(), run(request_rate=20, duration=50.5, output_throughput=1980, p99_ttft_ms=270))
    arguments = ["audit", tmp_path / "results.jsonl", "--vary", "request_rate"]
    done = cli(*arguments, "--format", "markdown", "--html", tmp_path / "page.html")
    assert "| Output tokens/s | 990 | 1,980 (2.00×) |" in done.stdout
    assert "| TTFT p99 | 90.0 ms | 270 ms (3.00×) |" in done.stdout
    assert (done.exit_code, cli(*arguments, "--format", "markdown", "--strict").exit_code) == (0, 1)
    assert 'aria-label="Time to the first token against throughput"' in (tmp_path / "page.html").read_text()
    second = json.loads(cli(*arguments, "--format", "json").stdout)["results"][1]
    assert (second["ratios"]["p99_ttft_ms"], second["metrics"]["percentiles"]["ttft_ms"]) == (
        3,
        {"50": 50, "99": 270},
    )
