"""One table of cases.

A local function, a worker, two ranks and a sweep must all give the same answer to each.
"""

import pytest

from gpulore.bench.compare import codes
from gpulore.bench.compare.jobs import run_job
from gpulore.bench.compare.sides import worker
from gpulore.bench.compare.sides.places import Place
from gpulore.bench.compare.sweep.running import Sweeper
from tests.bench.compare.on_ranks import run_on_ranks
from tests.bench.compare.rows import ROWS, job
from tests.clock import CLOCK, Waiting

pytestmark = pytest.mark.filterwarnings("ignore:Going on without")


def run(each):
    return run_job(each, lambda _: None)


def check(code, record):
    reasons = {each["code"]: each for each in record["reasons"]}
    refusals = {name for name, each in reasons.items() if each["severity"] == "error"}
    assert (record["verdict"], code in reasons) == (ROWS[code].verdict, True), reasons
    assert refusals <= {code}, reasons


def test_every_code_has_a_row():
    assert codes.RULES.keys() - ROWS.keys() == {"ranks", "same_file"}  # which are about one kind of side


@pytest.mark.parametrize("code", ROWS)
def test_a_local_function(code):
    check(code, run(job(code, clock=CLOCK)).record.to_json())


@pytest.mark.parametrize("code", ROWS)
def test_a_worker(code, root, monkeypatch):
    monkeypatch.setattr(worker, "_import_ahead", str)  # the simulated GPU needs no torch
    if code != "unsteady":  # one row is enough to pay for a dozen processes
        monkeypatch.setattr(worker.WorkerSide, "restart", lambda _: None)
    place = Place(env={"PYTHONPATH": str(root), "OMP_NUM_THREADS": "1"})
    check(code, run(job(code, places=(place, place), clock=Waiting(**ROWS[code].machine))).record.to_json())


def test_two_ranks(tmp_path):
    for code, (first, second) in run_on_ranks(tmp_path, 2, *(f"row {code}" for code in ROWS)).items():
        assert first == second
        check(code.removeprefix("row "), first)


@pytest.mark.parametrize("code", ROWS)
def test_a_sweep(code):
    (cell,) = Sweeper(job(code, clock=CLOCK), {}, run).measure((1, 1), None).cells
    check(code, cell.comparison.to_json())
