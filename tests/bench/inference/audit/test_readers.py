"""Each tool's forms give the right figures."""

import csv
import json

import pytest

from gpulore import GpuloreError
from gpulore.bench.inference.audit import read
from gpulore.bench.inference.audit.judge import audit
from gpulore.bench.inference.audit.read import read_results
from tests.bench.inference.audit.fixtures import DATA, latency, llama, results_of, throughput

CASES = DATA / "cases"


def read_text(folder, text):
    (folder / "log").write_text(text, encoding="utf-8")
    return read_results(folder / "log")


@pytest.mark.parametrize("name", ["guidellm.json", "aiperf.json", "vllm-console.txt"])
def test_other_clients(cli, name):
    (result,) = read_results(CASES / name)
    assert (result.metrics.ttft_ms, result.metrics.decode_tokens_per_s, result.output_tokens) == (
        50,
        100,
        128,
    )
    assert cli("audit", CASES / name).exit_code == 0


@pytest.mark.parametrize(
    ("name", "tool", "load"),
    [
        (
            "vllm-detailed.json",
            "vllm",
            {"model": "gpt2", "request_rate": "4", "max_concurrency": "unlimited"},
        ),
        ("vllm-console.txt", "vllm", {"request_rate": "4", "max_concurrency": "unlimited"}),
        ("sglang.jsonl", "SGLang", {"request_rate": "inf", "max_concurrency": "2"}),
        ("sglang.txt", "SGLang", {"request_rate": "inf", "max_concurrency": "2"}),
        ("guidellm.json", "guidellm", {"model": "gpt2", "max_concurrency": "2"}),
        ("aiperf.json", "AIPerf", {"model": "gpt2", "max_concurrency": "2"}),
    ],
)
def test_real_output_gives_back_the_mock_servers_delays(name, tool, load):
    (result,) = read_results(DATA / name)
    assert result.tool.name.startswith(tool)
    assert result.metrics.decode_tokens_per_s == pytest.approx(50, rel=0.02)
    assert result.metrics.ttft_ms == pytest.approx(210, abs=20)
    assert (result.serving.completed, result.output_tokens) == (4, 64)
    assert load.items() <= result.dimensions.items()
    assert audit([result]).flags == [["few-requests"]]


def test_sglang_names_its_server(cli):
    done = cli("audit", CASES / "a.jsonl", CASES / "b.jsonl", "--format", "json")
    data = json.loads(done.stdout)
    assert (done.exit_code, data["differences"]) == (1, ["model", "tp_size"])
    assert [result["build"] for result in data["results"]] == [{"sglang": "0.5.1"}, {"sglang": "0.5.5"}]
    assert "--metadata" not in done.stdout


@pytest.mark.parametrize("name", ["bench.md", "bench.csv"])
def test_llama_benchs_table_and_csv(name):
    prefill, decode = read_results(CASES / name)
    assert (prefill.metrics.prefill_tokens_per_s, prefill.metrics.ttft_ms) == (2000, 256)
    assert (decode.metrics.decode_tokens_per_s, decode.build) == (100, {"llama.cpp": "abc1234"})


def test_the_table_and_the_csv_of_one_run_agree():
    table, rows = read_results(DATA / "llama-bench.md"), read_results(DATA / "llama-bench.csv")
    rates = [
        [r.metrics.decode_tokens_per_s or r.metrics.prefill_tokens_per_s for r in each]
        for each in (table, rows)
    ]
    assert rates[0] == pytest.approx(rates[1], abs=0.005)
    assert audit([*table, *rows]).differences == []


def test_each_table_has_its_own_gpu_and_build(tmp_path):
    table = (CASES / "bench.md").read_text(encoding="utf-8")
    logs = [f"  Device 0: {gpu}, compute capability 9.0, VMM: yes\n" for gpu in ("one", "other")]
    results = read_text(tmp_path, logs[0] + table + logs[1] + table.replace("abc1234", "def5678"))
    found = [(result.dimensions["device"], result.build["llama.cpp"]) for result in results]
    assert found == [("one", "abc1234")] * 2 + [("other", "def5678")] * 2


@pytest.mark.parametrize("name", ["n_depth", "prompt_tokens"])
def test_one_setting_is_one_dimension(cli, name):
    done = cli("audit", CASES / "sweep.json", "--vary", name, "--format", "json")
    data = json.loads(done.stdout)
    assert (done.exit_code, data["vary"], data["differences"]) == (0, ["n_depth"], [])


@pytest.mark.parametrize("make", [throughput, latency])
def test_vllms_model_id_is_the_model(tmp_path, make):
    results = results_of(tmp_path, make() | {"model_id": "a"}, make() | {"model_id": "b"})
    assert (audit(results).differences, audit(results, ["model_id"]).vary) == (["model"], ["model"])


@pytest.mark.parametrize(
    "log",
    [
        "[2025-03-01 10:00:00] INFO ready",
        "[1/3] loading",
        "[0]",
        "\x1b[32m[INFO]\x1b[0m ready",
        "{'port': 8000}",
        '{"level": "info"}',
        'config: {"port": 8000}',
        "100%|██████████| 4/4",
    ],
)
def test_log_lines_may_stand_anywhere(tmp_path, log):
    test = json.dumps(llama(), indent=1)
    assert len(read_text(tmp_path, f"{log}\n[\n{log}\n{test}{log}\n,\n{test}\n]\n{log}\n")) == 2


def test_settings_logged_above_a_console_table_are_its_own(tmp_path):
    table = (CASES / "vllm-console.txt").read_text()
    log = "".join(f"Namespace(seed=0, model='m')\nTraffic request rate: {rate}\n{table}" for rate in (1, 2))
    assert [(r.dimensions["model"], r.dimensions["request_rate"]) for r in read_text(tmp_path, log)] == [
        ("m", "1"),
        ("m", "2"),
    ]


@pytest.mark.parametrize(
    ("name", "end"), [("bench.md", "| 10"), ("bench.csv", '"100.0'), ("vllm-console.txt", "  1")]
)
def test_a_table_cut_in_a_number_is_refused(tmp_path, name, end):
    text = (CASES / name).read_text(encoding="utf-8")
    with pytest.raises(GpuloreError, match="cut short"):
        read_text(tmp_path, text[: text.rindex(end) + len(end)])


def test_a_recognised_file_is_named(cli):
    done = cli("audit", CASES / "allreduce.log")
    assert (done.exit_code, "nccl-tests" in done.stderr) == (2, True)


def test_limits_of_size(tmp_path, monkeypatch):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(180_000_000)
    with pytest.raises(GpuloreError, match="limit of 100 MB"):
        read_results(tmp_path / "large")
    monkeypatch.setattr(read, "MOST_RESULTS", 3)
    with pytest.raises(GpuloreError, match="limit of 3 results"):
        read_results(DATA / "llama-bench.json")


def test_a_csv_that_has_been_through_a_spreadsheet(tmp_path):
    header, *rows = csv.reader((CASES / "bench.csv").read_text().replace('"0"', '"0.0"').splitlines())
    total = ["Total", *[""] * (len(header) - 2), "1"]
    text = "\n".join(";".join(reversed(row)) for row in (list(map(str.upper, header)), *rows, total))
    found, expected = read_text(tmp_path, text), read_results(CASES / "bench.csv")
    assert [(r.metrics, r.dimensions) for r in found] == [(r.metrics, r.dimensions) for r in expected]
