import getpass
import json
import socket
import subprocess
import sys

import pytest

from gpulore.bench.probe.registry import CHECK_IDS
from gpulore.support.records import dump_json
from tests.bench.probe.synthetic import gpu_record


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "record.json"
    path.write_text(dump_json(gpu_record()), encoding="utf-8")
    return path


def test_the_cpu_checks_really_run_and_their_record_can_be_published(cli, root, tmp_path):
    pytest.importorskip("torch")
    jsonschema = pytest.importorskip("jsonschema")
    out = tmp_path / "cpu.json"
    result = cli("probe", "--device", "cpu", "--quick", "--seed", 5, "--out", out, "--format", "json")
    assert result.exit_code == 0, result.stderr
    record = json.loads(result.stdout)
    assert record == json.loads(out.read_bytes())
    assert [entry["id"] for entry in record["checks"]] == list(CHECK_IDS)
    ran = [entry["id"] for entry in record["checks"] if "samples" in entry]
    of_timing = ["warm-up", "prefill-decode", "timers", "run-order", "profiler", "amdahl"]
    assert ran == [*of_timing, "starved-loader", "page-cache", "closed-loop", "slowest-rank"]
    assert record["checks"][CHECK_IDS.index("timers")]["verdict"] != "reproduced"  # a CPU has no queue
    assert record["environment"]["seed"] == 5
    jsonschema.validate(record, json.loads((root / "tools/gpulore/schemas/probe.schema.json").read_bytes()))
    assert not {socket.gethostname(), getpass.getuser()} & set(map(str, record["environment"].values()))
    assert "/" not in result.stdout
    assert "never counts as evidence" in cli("probe", "--from", out).stdout


def test_no_gpu_is_one_line_with_the_next_step(cli, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    result = cli("probe")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "no GPU" in result.stderr
    assert "--device cpu" in result.stderr


def test_list_names_every_check(cli):
    assert all(check_id in cli("probe", "--list").stdout for check_id in CHECK_IDS)
    listed = json.loads(cli("probe", "--list", "--format", "json").stdout)["checks"]
    assert [check["id"] for check in listed] == list(CHECK_IDS)


def test_a_saved_record_shows_as_a_page_with_a_plot_for_each_check(cli, saved, tmp_path):
    result = cli("probe", "--from", saved, "--html", tmp_path / "page.html")
    assert result.exit_code == 0
    assert all(words in result.stdout for words in ("on H100", "Noise floor", "What to do", "24 reproduced"))
    assert (tmp_path / "page.html").read_text(encoding="utf-8").count("<svg") >= len(CHECK_IDS)


def test_showing_a_record_needs_neither_torch_nor_the_doc_tools(saved):
    absent = "torch", "numpy", "pynvml", "jsonschema", "mkdocs", "platformdirs"
    code = f"import sys; sys.modules.update(dict.fromkeys({absent})); from gpulore.cli import main; main()"
    shown = subprocess.run(
        [sys.executable, "-c", code, "probe", "--from", saved], capture_output=True, check=True
    )
    assert b"24 reproduced" in shown.stdout


def test_not_reproduced_is_a_result_and_needs_no_remedy(cli, saved):
    saved.write_text(dump_json(gpu_record(present=False)), encoding="utf-8")
    result = cli("probe", "--from", saved)
    assert result.exit_code == 0
    assert "24 not reproduced" in result.stdout
    assert "What to do" not in result.stdout


def test_named_checks_of_a_saved_record(cli, saved):
    shown = json.loads(cli("probe", "amdahl", "timers", "--from", saved, "--format", "json").stdout)
    assert [entry["id"] for entry in shown["checks"]] == ["timers", "amdahl"]


def test_an_edited_record_fails_and_can_be_judged_again(cli, saved):
    original = json.loads(saved.read_bytes())
    saved.write_bytes(saved.read_bytes().replace(b'"reproduced"', b'"not_reproduced"', 1))
    result = cli("probe", "--from", saved)
    assert result.exit_code == 1
    assert "stored for warm-up does not follow" in result.stdout
    assert f"--out {saved}" in result.stderr
    assert cli("probe", "--from", saved, "--out", saved).exit_code == 0
    assert json.loads(saved.read_bytes()) == original


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["warmup"], "Did you mean warm-up?"),
        (["zzz"], "--list"),
        (["RECORD"], "--from"),
        (["--device", "tpu"], "Use cuda, cuda:N or cpu"),
        (["--from", "absent.json"], "absent.json: cannot read it"),
        (["--from", "RECORD", "--quick"], "--quick has no effect"),
        (["--from", "RECORD", "--html", "RECORD"], "would overwrite gpulore's probe record"),
        (["--list", "--out", "RECORD"], "saves no record"),
        (["timers", "--from", "RECORD", "--out", "RECORD"], "would drop the other checks"),
    ],
)
def test_bad_usage_says_what_to_do_and_harms_nothing(cli, saved, arguments, said):
    before = saved.read_bytes()
    result = cli("probe", *[saved if argument == "RECORD" else argument for argument in arguments])
    assert (result.exit_code, saved.read_bytes()) == (2, before)
    assert said in result.stderr
