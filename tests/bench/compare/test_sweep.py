import json
import math
import runpy

import jsonschema
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from gpulore import GpuloreError
from gpulore.bench.analysis.statistics import Estimate, Interval, SpeedVerdict
from gpulore.bench.compare.options import Options
from gpulore.bench.compare.sweeps.api import Sweep, sweep
from gpulore.bench.compare.sweeps.plan import make_plan
from gpulore.bench.compare.sweeps.ranking import standing
from gpulore.bench.compare.timing.stopping import StoppingRule
from gpulore.cli.sweep import command
from tests import clock

QUICK = {"device": "cpu", "budget": 0.03}


@pytest.fixture(scope="module")
def simulation(root):
    return runpy.run_path(root / "tools/benchmarks/sweep_errors.py")


def make(n):
    return ([float(each) for each in range(n)],)


def total(values):
    return sum(values)


def slow(values):
    clock.spend(0.002)
    return sum(values)


def run(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("baseline_us", [1000, 2000])
def test_identical_candidates_tie(simulation, baseline_us):
    records = [simulation["simulated_sweep"](seed, [baseline_us] + [1000] * 5) for seed in range(10)]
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


def test_cells_that_fail_are_marked_and_the_rest_go_on(root, tmp_path, monkeypatch):
    clock.install(monkeypatch.setattr)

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
    grid = ["--grid", "shape=(1, (2, 2)),(3, {4: ','})", "--grid", "kind=float16"]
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


def test_a_cell_stops_at_its_first_verdict_where_compare_goes_on_to_clear_the_margin():
    reaches_the_margin = Estimate(1.015, Interval(1.002, 1.03), 200)
    assert StoppingRule(Options()).seconds_worth(reaches_the_margin) == math.inf
    assert StoppingRule(Options(), is_brief=True).seconds_worth(reaches_the_margin) < 1
    holds_one = Estimate(1.015, Interval(0.998, 1.03), 200)
    assert StoppingRule(Options(), is_brief=True).seconds_worth(holds_one) == math.inf
