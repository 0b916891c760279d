import json
import subprocess
import sys

from tests.bench.inference.audit.fixtures import DATA


def test_the_table_sets_results_side_by_side(cli):
    done = cli("audit", DATA / "genai-fp32.json", DATA / "genai-int4.json", "--vary", "dtype")
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert done.exit_code == 0
    assert "dtype F32 INT4" in lines
    assert "Model size 540 MB 86.5 MB" in lines
    assert "warm-up kept all 3 warm-ups ran #warm-up" in lines


def test_json_has_findings_as_check_does_and_every_practice(cli):
    done = cli("audit", DATA / "vllm-serve.json", "--vary", "dtype", "--format", "json")
    data = json.loads(done.stdout)
    (error,) = [finding for finding in data["findings"] if finding["severity"] == "error"]
    assert done.exit_code == 1
    assert (error["rule"], error["path"], error["line"]) == (
        "dimension-differs",
        str(DATA / "vllm-serve.json"),
        2,
    )
    assert data["differences"] == ["max_concurrency"]
    assert [practice["status"] for practice in data["practices"]] == ["kept"] * 5 + ["not_recorded"]
    assert data["practices"][1]["section"] == "inference-benchmark-method.md#warm-up"
    assert data["results"][1]["dimensions"]["dtype"] == "BF16"


def test_several_dimensions_may_be_under_test(cli):
    assert cli("audit", DATA / "vllm-serve.json", "--vary", "DTYPE, max-concurrency").exit_code == 0


def test_strict_fails_on_a_warning_unless_it_is_ignored(cli):
    arguments = ["audit", DATA / "genai-int4.json", "--strict"]
    assert (cli(*arguments).exit_code, cli(*arguments, "--ignore", "noisy-runs").exit_code) == (1, 0)


def test_a_sweep_in_one_file_gets_one_finding_a_cause(cli):
    done = cli("audit", DATA / "llama-bench.json", "--vary", "dtype", "--format", "json")
    found = [(finding["rule"], finding["line"]) for finding in json.loads(done.stdout)["findings"]]
    assert found == [("warm-up", 2), ("noisy-runs", 47)]


def test_the_verdict_comes_first_everywhere(cli, tmp_path):
    for name, verdict in (("spin-h200", "sound"), ("genai-int4", "unproven"), ("vllm-serve-e2el", "unsound")):
        text = cli("audit", DATA / f"{name}.json", "--html", tmp_path / f"{name}.html").stdout
        page = (tmp_path / f"{name}.html").read_text()
        assert text.split("\n\n")[1].startswith(f"{verdict}: ")
        assert page.index(f">{verdict}: ") < page.index("<table")
        assert (
            json.loads(cli("audit", DATA / f"{name}.json", "--format", "json").stdout)["verdict"] == verdict
        )


def test_one_unreadable_file_stops_the_audit(cli, tmp_path):
    done = cli("audit", DATA / "llama-bench.json", tmp_path / "absent.json")
    assert (done.exit_code, done.stdout) == (2, "")
    assert "absent.json: cannot read it" in done.stderr


def test_the_timer_and_the_audit_need_no_torch_or_documentation_tools(tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys("torch numpy pynvml jsonschema yaml mkdocs platformdirs requests".split()))
import gpulore, gpulore.cli
gpulore.time_generation(lambda: iter(range(8)), device="cpu", runs=1, out=sys.argv[1])
gpulore.cli.main(["audit", sys.argv[1]])
"""
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "r.json"],
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert (done.returncode, done.stderr) == (1, "")
    assert "error[output-length]" in done.stdout


def test_a_practice_that_has_a_finding_is_not_in_the_table_too(cli, root):
    shown = cli("audit", root / "tests/bench/inference/audit/data/sglang.txt").stdout
    assert shown.count("wrote no count of warm-ups") == 1
    assert "prefill and decode are timed apart" in shown


def test_a_list_of_names_is_a_setting_of_sglang(cli, root, tmp_path):
    text = (root / "tests/bench/inference/audit/data/cases/sglang-1.0-settings.jsonl").read_text()
    run = json.loads(text.splitlines()[0])
    runs = [run | {"server_info": run["server_info"] | {"lora_paths": each}} for each in (None, ["b", "a"])]
    (path := tmp_path / "r.jsonl").write_text("\n".join(map(json.dumps, runs)))
    assert "lora_paths differs: none against a, b" in cli("audit", path).stdout
