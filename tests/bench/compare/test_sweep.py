import json
import runpy
import time

import jsonschema
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from gpulore import GpuloreError
from gpulore.bench.analysis.statistics import SpeedVerdict
from gpulore.bench.compare.options import Options
from gpulore.bench.compare.sweep.api import Sweep, sweep
from gpulore.bench.compare.sweep.grid import make_plan
from gpulore.bench.compare.sweep.ranking import standing
from gpulore.cli.sweep import command

QUICK = {"device": "cpu", "budget": 0.03}


@pytest.fixture(scope="module")
def simulation(root):
    return runpy.run_path(root / "tools/benchmarks/sweep_errors.py")


def make(n):
    return ([float(each) for each in range(n)],)


def total(values):
    return sum(values)


def slow(values):
    time.sleep(0.002)
    return sum(values)


def run(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("baseline_us", [1000, 2000])
def test_identical_candidates_tie(simulation, baseline_us):
    records = [simulation["simulated_sweep"](seed, [baseline_us] + [1000] * 5, points=3) for seed in range(2)]
    assert not any(map(simulation["winners"], records))


@pytest.mark.parametrize(
    ("times_us", "best", "rivals"),
    [
        ([1000, 900, 500, 1200], ("f2",), {"f1"}),
        ([1000, 1500, 2000], ("f0",), {"f1"}),
        ([1000, 500], ("f1",), {"f0"}),
    ],
)
def test_a_winner_is_confirmed_against_its_nearest_rival(simulation, times_us, best, rivals):
    record = simulation["simulated_sweep"](0, times_us, points=1)
    assert standing(record, 0).best == best
    assert record.duels_at(0).keys() == rivals


def test_a_leader_that_loses_its_duel_only_ties(simulation):
    record = simulation["simulated_sweep"](0, [1000, 500, 900, 2000], points=1)
    (duel,) = record.duels
    lost = replace(duel, comparison=replace(duel.comparison, verdict=SpeedVerdict.INCONCLUSIVE))
    assert standing(replace(record, duels=(lost,)), 0).best == ("f1", "f2")


def test_the_comparisons_share_the_error_rate(simulation):
    record = simulation["simulated_sweep"](0, [1000, 500, 900], points=3)
    spent = sum(cell.comparison.options.alpha for cell in (*record.cells, *record.duels))
    assert spent == pytest.approx(0.05)


def test_cells_that_fail_are_marked_and_the_rest_go_on(root, tmp_path):
    def hungry(values):
        if len(values) > 4:
            raise MemoryError
        return sum(values)

    candidates = {"hungry": hungry, "broken": lambda _: 1 / 0, "wrong": lambda _: -1.0, "total": total}
    result = sweep(slow, candidates, make, {"n": [8]}, device="cpu", budget=0.3)
    verdicts = {cell["candidate"]: cell["verdict"] for cell in result.cells}
    assert verdicts == {"hungry": "out_of_memory", "broken": "error", "wrong": "invalid", "total": "faster"}
    assert result.best == [{"point": {"n": 8}, "winner": "total", "names": ["total"]}]
    assert "ZeroDivisionError" in str(result)
    jsonschema.validate(
        result.record, json.loads((root / "tools/gpulore/schemas/sweep.schema.json").read_text())
    )
    result.save(tmp_path / "sweep.json")
    assert Sweep.load(tmp_path / "sweep.json").record == result.record


def test_shards_of_edited_code_are_not_joined(tmp_path):
    bench, shards = tmp_path / "bench.py", [tmp_path / "1.json", tmp_path / "2.json"]
    for number, shard in enumerate(shards, start=1):
        bench.write_text(f"def make(n): return n\ndef f(n): return n + {number}\n")
        names = runpy.run_path(str(bench))
        result = sweep(names["f"], names["f"], names["make"], {"n": [1, 2]}, shard=(number, 2), **QUICK)
        assert f"This is shard {number} of 2, with 1 of 2 points" in str(result)
        assert "Not finished" not in str(result)
        result.save(shard)
    with pytest.raises(GpuloreError, match="in its code"):
        Sweep.load(*shards)


def test_an_interrupted_sweep_resumes(tmp_path):
    out, seen, stops = tmp_path / "sweep.json", set(), [KeyboardInterrupt]

    def inputs(n):
        if n == 3 and stops:
            raise stops.pop()
        seen.add(n)
        return make(n)

    with pytest.raises(KeyboardInterrupt):
        sweep(total, [total], inputs, {"n": [2, 3]}, out=out, **QUICK)
    assert "Not finished: 1 of 2 points" in str(Sweep.load(out))
    with pytest.raises(GpuloreError, match="unfinished sweep that differs in its grid"):
        sweep(total, [total], inputs, {"n": [2, 4]}, out=out, **QUICK)
    for measured in ({3}, {2, 3}):  # the rest, and then a finished sweep anew
        seen.clear()
        assert len(sweep(total, [total], inputs, {"n": [2, 3]}, out=out, **QUICK).cells) == 2
        assert seen == measured


def test_objects_in_a_grid_get_names_that_differ_and_hold_in_the_next_run():
    plan = make_plan(["a", "b"], {"x": ["relu", abs, lambda: 1, lambda: 2, object(), object()]}, Options())
    assert plan.grid["x"] == ("relu", "abs", "<lambda>", "<lambda> #2", "object", "object #2")


def test_shards_join(tmp_path):
    files = [tmp_path / f"{index}.json" for index in (1, 2)]
    grid = {"n": [2, 3, 4], "kind": [float]}
    for index, file in enumerate(files, start=1):
        sweep(total, [total], lambda n, kind: make(n), grid, shard=(index, 2), out=file, **QUICK)
    for arguments in (["--from", *files], ["--from", files[1], "--from", files[0]]):
        cells = json.loads(run(*arguments, "--format", "json").stdout)["cells"]
        assert [cell["point"] for cell in cells] == [{"n": n, "kind": "float"} for n in (2, 3, 4)]
    with pytest.raises(GpuloreError, match="holds too"):
        Sweep.load(files[0], files[0])
    files[1].unlink()
    sweep(total, [total], make, {"n": [5]}, out=files[1], **QUICK)
    with pytest.raises(GpuloreError, match="in its grid"):
        Sweep.load(*files)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"grid": {"size": [1]}}, "does not fit the grid"),
        ({"grid": {"n": 4}}, "a list of values"),
        ({"grid": {"n": []}}, "no values"),
        ({"grid": {"n": [1, 1]}}, "a value twice"),
        ({"grid": {"n": range(10_001)}}, "more than 10,000 cells"),
        ({"candidates": []}, "needs candidates"),
        ({"candidates": [3]}, "cannot be called"),
        ({"shard": (0, 2)}, "count from 1"),
        ({"budgte": 1}, "no option 'budgte'"),
    ],
)
def test_bad_arguments_are_refused_before_any_timing(change, message):
    with pytest.raises(GpuloreError, match=message):
        sweep(
            **{"baseline": total, "candidates": [total], "inputs": make, "grid": {"n": [1]}} | QUICK | change
        )


def test_the_command_goes_on_after_a_crash(tmp_path):
    file, page = tmp_path / "bench.py", tmp_path / "sweep.html"
    file.write_text(
        "import os\n"
        "def make(shape, kind): return (shape[0], kind)\n"
        "def old(n, kind): return n\n"
        "def crash(n, kind): return n if n > 1 else os._exit(3)\n"
    )
    grid = ["--grid", "shape=(1, (2, 2)),(8, {4: ','})", "--grid", "kind=float16"]
    options = ["--device", "cpu", "--budget", "0.03", "--format", "json", "--html", page]
    result = run(f"{file}:old", f"{file}:crash", "--inputs", f"{file}:make", *grid, *options)
    crashed, timed = json.loads(result.stdout)["cells"]
    assert (crashed["verdict"], crashed["point"]) == ("error", {"shape": [1, [2, 2]], "kind": "float16"})
    assert "status 3" in crashed["error"]
    assert timed["speedup"] > 0
    assert "<svg" in page.read_text()
    assert 'fill="none" stroke="currentColor"' in page.read_text()  # the interval's whisker


def test_a_file_that_fails_to_load_or_clashes_spoils_only_its_own_cells(tmp_path):
    for name, answer in {"base": "1", "a": "1", "b": "2", "broken": "1"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / ("own.py" if name == "base" else "kernels.py")).write_text(f"ANSWER = {answer}\n")
        module = "own" if name == "base" else "kernels"
        source = f"def make(n): return n\ndef f(n): import {module}; return n * {module}.ANSWER\n"
        (tmp_path / name / f"{name}.py").write_text("import absent" if name == "broken" else source)
    targets = [f"{tmp_path}/{name}/{name}.py:f" for name in ("base", "broken", "a", "b")]
    options = ["--grid", "n=3", "--device", "cpu", "--budget", "0.03", "--format", "json"]
    broken, a, b = json.loads(run(*targets, "--inputs", f"{targets[0][:-1]}make", *options).stdout)["cells"]
    assert "No module named 'absent'" in broken["error"]
    assert (a["speedup"] > 0, b["verdict"]) == (True, "invalid")


def test_a_resume_is_refused_after_an_edit_to_an_imported_module(tmp_path):
    (tmp_path / "kernels.py").write_text("def f(n): return n\n")
    (tmp_path / "bench.py").write_text(
        "import kernels\ndef make(n): return n\ndef f(n): return kernels.f(n)\n"
    )
    out, target = tmp_path / "sweep.json", f"{tmp_path}/bench.py:f"
    arguments = (
        target,
        target,
        "--inputs",
        f"{target[:-1]}make",
        "--grid",
        "n=1,2",
        "--device",
        "cpu",
        "--budget",
        "0.01",
    )
    saved = json.loads(run(*arguments, "--format", "json").stdout)
    out.write_text(json.dumps(saved | {"cells": saved["cells"][:1], "duels": []}))
    (tmp_path / "kernels.py").write_text("def f(n): return n + 0\n")
    with pytest.raises(GpuloreError, match=r"differs in its kernels\.py"):
        run(*arguments, "--out", out)


def test_a_shard_never_replaces_another(tmp_path):
    out = tmp_path / "sweep.json"
    first = sweep(total, [total], make, {"n": [1, 2]}, shard=(1, 2), out=out, **QUICK)
    with pytest.raises(GpuloreError, match="shard 1 of 2, which would be lost"):
        sweep(total, [total], make, {"n": [1, 2]}, shard=(2, 2), out=out, **QUICK)
    assert Sweep.load(out).cells == first.cells


def test_a_table_is_printed_even_if_its_record_cannot_be_saved(cli):
    commands = "--command", "echo {n}", "--command", "echo 1", "--figure", r"\d+"
    result = cli("sweep", *commands, "--grid", "n=2", "--out", "/dev/full")
    assert (result.exit_code, "faster" in result.stdout) == (2, True)


def test_commands_take_their_values_from_the_grid():
    commands = "--command", "echo {n}", "--command", "echo $((N / 2))", "--figure", r"\d+"
    cells = json.loads(
        run(*commands, "--candidate-env", "N={n}", "--grid", "n=4,9", "--format", "json").stdout
    )["cells"]
    assert [cell["speedup"] for cell in cells] == [2, 2.25]


def test_files_that_each_have_their_own_helper_are_compared(tmp_path):
    for name, answer in {"old": 1, "new": 2}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "helper.py").write_text(f"ANSWER = {answer}\n")
        (tmp_path / name / "bench.py").write_text("import helper\ndef f(): return helper.ANSWER\n")
    result = run(
        *(f"{tmp_path}/{name}/bench.py:f" for name in ("old", "new")), "--device", "cpu", "--format", "json"
    )
    assert json.loads(result.stdout)["cells"][0]["verdict"] == "invalid"


def test_a_stream_answers_each_line_and_no_failure_or_setting_reaches_the_next(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sources = {
        "base": "def f(): return 1.0",
        "syntax": "def f(:",
        "crash": "import os\ndef f(): os._exit(3)",
        "hang": "def f(): return sum(range(10**15))",
        "raises": "def f(): raise ValueError('no such tile')",
        "sets": "import gc, os\ngc.disable(); os.environ['SET'] = '1'\ndef f(): return 1.0",
        "checks": "import gc, os\ndef f(): return float(gc.isenabled() and 'SET' not in os.environ)",
    }
    for name, source in sources.items():
        (tmp_path / f"{name}.py").write_text(source)
    lines = "".join(f"{name}.py:f\n" for name in [*list(sources)[1:], "absent"])
    options = "--device", "cpu", "--budget", "0.01", "--timeout", "2", "--format", "jsonl"
    cells = list(
        map(json.loads, cli("sweep", "base.py:f", "-", *options, input=f"\ufeff{lines}").stdout.splitlines())
    )
    kinds = [cell["failure"] and cell["failure"]["kind"] for cell in cells]
    assert kinds == ["syntax", "crash", "timeout", "exception", None, None, "input"]
    assert {cell["failure"]["side"] for cell in cells if cell["failure"]} == {"candidate"}
    assert "ValueError: no such tile" in cells[3]["failure"]["traceback"]
    assert cells[5]["speedup"]
