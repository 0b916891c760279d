import json
from pathlib import Path

import pytest

from tests.clock import CLOCK

BENCH = """
import os, random
from tests.clock import CLOCK
print("loading")
def make(): return ([random.random() for _ in range(9)],)
def slow(values=(1,)):
    CLOCK.spend(20_000)
    return sum(values) * 1.0
def quick(values=(1,)):
    os.write(1, b"noise"); CLOCK.spend(2000)
    return sum(values) * 1.0
def wrong(values=(1,)): return -1.0
def broken(): raise ValueError("bad shape")
def crash(): os.kill(os.getpid(), 9)
def stuck(): return sum(range(10**15))
"""


@pytest.fixture
def compare(cli, root, tmp_path, monkeypatch):
    (tmp_path / "b.py").write_text(BENCH)
    monkeypatch.setenv("PYTHONPATH", f"{root}:{root}/tools")
    monkeypatch.chdir(tmp_path)
    return lambda candidate, *more: cli(
        "compare", "b.py:slow", f"b.py:{candidate}", "--device", "cpu", *more, obj=CLOCK
    )


def test_json_is_clean_and_the_saved_record_shows_again(compare, cli, tmp_path):
    files = "--out", "r.json", "--html", "r.html"
    run = compare("quick", "--inputs", "b.py:make", "--format", "json", "--require", "faster", *files)
    record = json.loads(run.stdout)
    assert (run.exit_code, record["verdict"]) == (0, "faster")
    assert 1 < record["interval"][0] <= record["speedup"] <= record["interval"][1]
    assert str(tmp_path) not in run.stdout
    assert "<svg" in (tmp_path / "r.html").read_text()
    assert json.loads(cli("compare", "--from", "r.json", "--format", "json").stdout) == record
    assert (
        "gpulore compare b.py:slow b.py:quick --inputs b.py:make"
        in cli("compare", "--from", "r.json", "--format", "markdown").stdout
    )
    assert cli("compare", "--from", "r.json", "--require", "equivalent").exit_code == 1
    assert cli("compare", "--from", "r.json", "--margin", "0.1").exit_code == 2


def test_it_only_reports_unless_a_verdict_is_required(compare):
    run = compare("wrong")
    assert (run.exit_code, "invalid" in run.stdout) == (0, True)
    assert compare("wrong", "--require", "faster").exit_code == 1


def test_counters_and_traces_that_are_unavailable_warn_and_the_timing_goes_on(compare):
    record = json.loads(
        compare("quick", "--metrics", "memory_traffic", "--explain", "--format", "json").stdout
    )
    assert record["verdict"] == "faster"
    assert [reason["code"] for reason in record["reasons"]].count("unavailable") == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["broken"], "b.py:13: the candidate raised ValueError: bad shape"),
        (["crash"], "killed by signal 9 (Killed) while running the candidate"),
        (["stuck", "--timeout", "1"], "no progress for 1 s while running the candidate"),
        (["quik"], "Did you mean 'quick'"),
        (["quick", "--budget", "nan"], "budget must be a number"),
        (["quick", "--metrics", "speed"], "speed"),
        (["quick", "--out", "."], "it is a folder"),
        (["quick", "--out", "b.py"], "would overwrite a file that gpulore did not write"),
        (["quick", "--out", "r", "--html", "./r"], "--html would overwrite the file of --out"),
    ],
)
def test_errors(compare, arguments, cause):
    run = compare(*arguments)
    assert (run.exit_code, run.stdout) == (2, "")
    assert cause in run.stderr


def test_a_failure_is_json_when_json_was_asked_for(compare):
    error = json.loads(compare("broken", "--format", "json").stdout)["error"]
    assert (error["kind"], error["side"]) == ("exception", "candidate")
    assert "ValueError: bad shape" in error["traceback"]


def test_no_gpu_is_one_line_that_names_the_cpu(compare, cli, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    run = cli("compare", "b.py:slow", "b.py:quick")
    assert (run.exit_code, run.stderr.count("\n")) == (2, 1)
    assert "--device cpu" in run.stderr


def test_two_functions_are_needed(cli):
    assert "two functions are needed" in cli("compare", "b.py:slow").stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_the_result_is_shown_even_if_it_cannot_be_saved(compare):
    run = compare("quick", "--out", "/dev/full", "--format", "json")
    assert (run.exit_code, json.loads(run.stdout)["verdict"]) == (2, "faster")
    assert "cannot write it" in run.stderr


def test_a_file_may_change_the_working_directory(compare, tmp_path):
    (tmp_path / "b.py").write_text(f"{BENCH}\nos.chdir('..')")
    assert compare("quick", "--require", "faster").exit_code == 0


@pytest.fixture
def two_checkouts(cli, tmp_path):
    def run(bench, *kernels):
        for checkout, kernel in zip(("old", "new"), kernels, strict=True):
            (folder := tmp_path / checkout / "src").mkdir(parents=True)
            (folder / "bench.py").write_text(bench)
            (folder / "kernels.py").write_text(kernel)
        targets = (f"{tmp_path}/{checkout}/src/bench.py:f" for checkout in ("old", "new"))
        return cli("compare", *targets, "--device", "cpu", "--budget", "0.05", "--format", "json")

    return run


@pytest.mark.parametrize(
    "bench", ["import kernels\ndef f(): return kernels.N", "def f():\n import kernels\n return kernels.N"]
)
def test_two_checkouts_never_run_one_copy_of_a_module_that_differs(two_checkouts, bench):
    record = json.loads(two_checkouts(bench, "N = 1", "N = 2").stdout)
    assert (record["unit"], record["verdict"]) == ("workers", "invalid")


@pytest.mark.parametrize("when", ["on import", "when called"])
def test_a_candidate_that_patches_a_library_changes_neither_the_baseline_nor_the_next(cli, tmp_path, when):
    patch, sources = "statistics.fmean = lambda _: 0.0", {"base": "statistics.fmean([1, 2])", "wrong": "0.0"}
    for name, value in sources.items():
        (tmp_path / f"{name}.py").write_text(f"import statistics\ndef f(): return {value}")
    body = f"{patch}\ndef f(): return 0.0" if when == "on import" else f"def f(): {patch}; return 0.0"
    (tmp_path / "patching.py").write_text(f"import statistics\n{body}")
    targets = (f"{tmp_path}/{name}.py:f" for name in ("base", "patching", "wrong"))
    cells = json.loads(cli("sweep", *targets, "--device", "cpu", "--format", "json").stdout)["cells"]
    assert [cell["verdict"] for cell in cells] == ["invalid", "invalid"]


def test_a_compilers_diagnostic_is_in_the_failure(compare, tmp_path):
    fails = (
        "subprocess.run('echo k.c:3: error: no zork >&2; exit 1', shell=True, check=True, "
        "capture_output=True)"
    )
    (tmp_path / "b.py").write_text(f"{BENCH}import subprocess\ndef built(): {fails}")
    assert (
        "k.c:3: error: no zork" in json.loads(compare("built", "--format", "json").stdout)["error"]["message"]
    )


def test_two_checkouts_may_share_an_equal_module_and_are_named_apart(two_checkouts):
    record = json.loads(two_checkouts("import kernels\ndef f(): return kernels.N", "N = 2", "N = 2").stdout)
    names = [record[side]["name"] for side in ("baseline", "candidate")]
    assert names == ["old/src/bench.py:f", "new/src/bench.py:f"]
