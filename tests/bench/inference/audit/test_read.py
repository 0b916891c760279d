import json
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpulore import GpuloreError
from gpulore.bench.inference.audit.judge import audit
from gpulore.bench.inference.audit.read import read_results
from gpulore.bench.inference.audit.report import to_json, to_report
from gpulore.support.records import dump_json
from gpulore.support.render import to_markdown
from tests.bench.inference.audit.fixtures import (
    DATA,
    REMOVE,
    latency,
    llama,
    record,
    results_of,
    serve,
    throughput,
)


def test_llama_bench_keeps_prefill_and_decode_tests_apart():
    prefill, decode, _, quantised = read_results(DATA / "llama-bench.json")
    assert (prefill.line, prefill.phase, prefill.metrics.decode_tokens_per_s) == (2, "prefill", None)
    assert prefill.metrics.ttft_ms == pytest.approx(1445.726)
    assert (decode.line, decode.phase, decode.metrics.ttft_ms) == (47, "generation", None)
    assert decode.metrics.decode_tokens_per_s == pytest.approx(6.58, abs=0.005)
    assert (decode.dimensions["dtype"], quantised.dimensions["dtype"]) == ("F16", "Q4_K_M")
    assert decode.dimensions["model"] == quantised.dimensions["model"]
    assert (quantised.metrics.model_bytes, quantised.build) == (103_668_480, {"llama.cpp": "3c585b3"})


def test_a_pg_test_has_no_decode_rate():
    metrics = read_results(DATA / "llama-bench.jsonl")[1].metrics
    assert (metrics.decode_tokens_per_s, metrics.ttft_ms, metrics.other) == (
        None,
        None,
        {"avg_ts": 15.559808},
    )


@pytest.mark.parametrize(
    ("model_type", "model", "dtype"),
    [
        ("llama 8B all F32", "llama 8B", "F32"),
        ("llama 7B mostly Q4_0", "llama 7B", "Q4_0"),
        ("qwen3moe 30B.A3B BF16", "qwen3moe 30B.A3B", "BF16"),
        ("llama 70B Q5_K - Small", "llama 70B", "Q5_K_S"),
        ("llama 8B IQ4_XS - 4.25 bpw", "llama 8B", "IQ4_XS"),
        ("gpt-oss 20B MXFP4 MoE", "gpt-oss 20B", "MXFP4"),
        ("llama 8B Q8_0 (guessed)", "llama 8B", "Q8_0"),
        ("llama ?B unknown, may not work", "llama ?B unknown, may not work", None),
    ],
)
def test_the_dtype_is_split_from_the_model(tmp_path, model_type, model, dtype):
    (result,) = results_of(tmp_path, llama(model_type=model_type, model_n_params=REMOVE))
    assert (result.dimensions["model"], result.dimensions.get("dtype")) == (model, dtype)


def test_vllm_gives_back_the_mock_servers_delays():
    first, second = read_results(DATA / "vllm-serve.json")
    assert first.metrics.decode_tokens_per_s == pytest.approx(50, rel=0.001)
    assert first.metrics.ttft_ms == pytest.approx(200, abs=10)
    assert (first.dimensions["prompt_tokens"], first.output_tokens) == ("128", 64)
    assert (first.dimensions["dtype"], second.dimensions["dtype"], second.line) == ("F16", "BF16", 2)


def test_vllm_on_an_h100(samples):
    (result,) = read_results(samples / "third-party" / "vllm_serve_h100_2025.json")
    assert result.metrics.other["output_throughput"] == pytest.approx(698.498)
    assert result.metrics.ttft_ms == pytest.approx(248.475)
    assert result.metrics.decode_tokens_per_s == pytest.approx(1000 / 17.295888)
    assert (result.dimensions["num_prompts"], result.output_tokens) == ("200", 200)
    assert "timestamp" not in result.dimensions


def test_vllms_zero_for_no_samples_is_no_measurement(tmp_path):
    nothing = serve(completed=0, failed=4, total_output_tokens=0, median_tpot_ms=0.0, median_ttft_ms=0.0)
    (result,) = results_of(tmp_path, nothing)
    assert (result.metrics.decode_tokens_per_s, result.metrics.ttft_ms, result.serving.failed) == (
        None,
        None,
        4,
    )


def test_a_records_figures_come_from_its_raw_times(tmp_path):
    times = [{"ttft_ms": 100, "itl_ms": [10, 30]}]
    (result,) = results_of(tmp_path, record(runs=times, metrics={"ttft_ms": {"median": 1}}))
    assert (result.metrics.decode_tokens_per_s, result.metrics.ttft_ms, result.output_tokens) == (50, 100, 3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_appended_output_with_log_lines(tmp_path, encoding):
    log = "ggml_cuda_init: found 1 CUDA devices:\n  Device 0: a card, compute capability 9.0, VMM: yes\n"
    path = tmp_path / "both.json"
    path.write_text((log + json.dumps([llama()]) + "\n") * 2, encoding=encoding, newline="\r\n")
    assert [result.line for result in read_results(path)] == [3, 6]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", None, "holds no benchmark result"),
        ("[]", None, "holds no benchmark result"),
        ("PK\x03\x04", None, "it is a zip archive"),
        ("version https://git-lfs.github.com/spec/v1", None, "git lfs pull"),
        ("| model | size |\n| --- | --- |", None, "the output of llama-bench"),
        ('\n{"name": 1}', 2, "not a benchmark result"),
        ("[\n" + json.dumps(llama()) + ",\n", 3, "cut short"),
        (json.dumps(llama()) + "\n" + json.dumps(llama())[:99], 2, "cut short"),
        (json.dumps(llama())[2:] + "\n" + json.dumps(llama()), 1, "not JSON"),
        ('{"a":' + "[" * 100_000, None, "nests too deeply"),
        (json.dumps(record(kind="probe")), None, "it is a probe record"),
        (json.dumps(record(format=2)), None, "Upgrade gpulore"),
        (json.dumps(record(runs=[])), 1, '"runs" is empty'),
        ("\n" + json.dumps(record(runs=[{"itl_ms": [1]}])), 2, "`ttft_ms` - at `runs[0]`"),
        (json.dumps(record(runs=[{"ttft_ms": 1, "itl_ms": [1, -1]}])), 1, ">= 0.0 - at `runs[0].itl_ms[1]`"),
        (json.dumps(record(runs=[{"ttft_ms": 1, "itl_ms": [1e-320]}])), 1, "no time between its tokens"),
        (json.dumps(record(metrics={"model_bytes": float("nan")})), 1, "at `metrics.model_bytes`"),
        (json.dumps(record(environment={"neighbours": -1})), 1, "neighbours"),
        (json.dumps(record(started="noon")), 1, "not a date and time"),
        (json.dumps(llama(avg_ts="fast")), 1, "\"avg_ts\" holds 'fast'"),
        (json.dumps(llama(n_gen=True)), 1, "\"n_gen\" holds 'True'"),
        (json.dumps(llama(test_time="noon")), 1, "not a date and time"),
        (json.dumps(serve(warmups="2.5")), 1, "not a whole number"),
        (json.dumps(serve(total_output_tokens=REMOVE)), 1, "embedding model"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_names_the_place_and_the_cause(tmp_path, text, line, cause):
    path = tmp_path / "bad.json"
    path.write_text(text)
    with pytest.raises(GpuloreError) as raised:
        read_results(path)
    assert (raised.value.path, raised.value.line) == (str(path), line)
    assert cause in str(raised.value)


_FILES = ("sglang.jsonl", "cases/a.jsonl", "cases/empty.json", "cases/guidellm.json", "cases/aiperf.json")
_OTHERS = [partial(json.loads, (DATA / name).read_text()) for name in _FILES]
_MAKERS = st.sampled_from([record, llama, serve, throughput, latency, *_OTHERS])
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from([0, 1e-30, 1e30]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


@given(
    st.lists(_MAKERS, min_size=1, max_size=4),
    st.sampled_from([None, 0, 2]),
    st.sampled_from(["", "\n", "\r\n\r\n", None]),
)
@settings(max_examples=50)
def test_layout_changes_nothing(tmp_path_factory, makers, indent, between):
    folder, objects = tmp_path_factory.mktemp("layout"), [make() for make in makers]
    parts = [json.dumps(item, indent=indent, sort_keys=True) for item in objects]
    (folder / "laid.json").write_text(f"[{' , '.join(parts)}]" if between is None else between.join(parts))
    laid, plain = read_results(folder / "laid.json"), results_of(folder, *objects)
    assert [(r.metrics, r.dimensions) for r in laid] == [(r.metrics, r.dimensions) for r in plain]


@given(_MAKERS, st.data())
@settings(max_examples=400)
def test_any_damage_gives_an_audit_or_an_error_that_names_the_file(tmp_path_factory, make, data):
    damaged = holder = make()
    key = data.draw(st.sampled_from(list(holder)))
    while holder[key] and isinstance(holder[key], dict | list) and data.draw(st.booleans()):
        holder = holder[key]
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
    if data.draw(st.integers(0, 5)):
        holder[key] = data.draw(_VALUES)
    else:
        del holder[key]
    try:
        done = audit(results_of(tmp_path_factory.mktemp("damage"), damaged, make()), ["dtype"])
        outcome = dump_json(to_json(done)) + to_markdown(to_report(done))
    except GpuloreError as error:
        outcome = error.path
    assert "results.jsonl" in outcome


@given(st.integers(1, len(json.dumps([llama(), serve()])) - 1))
def test_a_file_cut_anywhere_is_rejected(tmp_path_factory, length):
    path = tmp_path_factory.mktemp("cut") / "cut.json"
    path.write_text(json.dumps([llama(), serve()])[:length])
    with pytest.raises(GpuloreError, match="JSON"):
        read_results(path)
