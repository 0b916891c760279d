import json
import os
import sys

import pytest
import torch
import torch.distributed as dist

from gpulore.bench.compare.options import Options
from gpulore.bench.compare.protocol import run_comparison
from gpulore.bench.compare.ranks.checks import ChecksInStep
from gpulore.bench.compare.ranks.group import Group
from gpulore.bench.compare.ranks.meter import GroupMeter
from gpulore.bench.measure.device import open_device
from gpulore.support.process import supervised
from tests.clock import TICK_US

LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
CASES = ("alone", "straggler", "wrong", "pipeline", "alias", "cached", "options", "failure")


@pytest.fixture(scope="module", params=[2, 4])
def outcomes(request, root, tmp_path_factory):
    """For each case, what every rank returned or raised."""
    folder, ranks = tmp_path_factory.mktemp("ranks"), range(request.param)
    cases = CASES if len(ranks) > 2 else ("sharded", *CASES)  # FSDP is slow to import
    command = [sys.executable, "-m", "tests.bench.compare.on_ranks", folder, str(len(ranks)), *cases]
    with supervised(command, cwd=root, env=os.environ | {"GLOO_SOCKET_IFNAME": LOOPBACK}) as process:
        process.wait(timeout=300)
    return {
        case: [json.loads((folder / f"{case}-{rank}.json").read_text()) for rank in ranks] for case in cases
    }


def test_a_step_takes_as_long_as_its_slowest_rank(outcomes):
    first, *others = outcomes["straggler"]
    assert all(other == first for other in others)
    (samples,) = first["passes"]
    assert (first["verdict"], samples["calls_per_sample"]) == ("slower", [1, 1])
    assert (set(samples["baseline_us"]), set(samples["candidate_us"])) == ({TICK_US}, {30_000 + TICK_US})


def test_a_wrong_output_on_one_rank_is_invalid_on_all(outcomes):
    last = len(outcomes["wrong"]) - 1
    for record in outcomes["wrong"]:
        assert record["verdict"] == "invalid"
        assert record["reasons"][0]["message"].startswith(f"On rank {last}:")


@pytest.mark.parametrize("guard", ["alias", "cached"])
def test_a_guard_refuses_on_all_ranks(outcomes, guard):
    assert {record["reasons"][0]["code"] for record in outcomes[guard]} == {guard}


@pytest.mark.parametrize("outcomes", [2], indirect=True)
def test_a_sharded_model_is_reset_between_the_checks(outcomes):
    same, wrong = outcomes["sharded"][0]
    assert same["verdict"] != "invalid"
    assert "unrepeatable" not in {reason["code"] for reason in same["reasons"]}
    assert wrong["verdict"] == "invalid"


def test_an_output_on_the_last_rank_alone_counts_as_compared(outcomes):
    assert all(record["outputs"]["compared"] for record in outcomes["pipeline"])


def test_one_ranks_failure_is_raised_on_all(outcomes):
    last = len(outcomes["failure"]) - 1
    for error in outcomes["failure"]:
        assert f"on rank {last}, the candidate raised ValueError: no such layer" in error


def test_different_options_are_refused(outcomes):
    assert all("different options" in error for error in outcomes["options"])


def test_one_rank_may_compare_alone(outcomes):
    assert "ranks" not in {reason["code"] for reason in outcomes["alone"][0]["reasons"]}


@pytest.mark.gpu
def test_nccl_on_one_gpu(tmp_path, monkeypatch):
    """One rank would be timed as a single process, so the group is made by hand."""
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", LOOPBACK)
    device, store = open_device("cuda"), dist.FileStore(str(tmp_path / "store"), 1)

    def step(x, times=1):
        for _ in range(times):
            y = x @ x
            dist.all_reduce(y)
        return y

    dist.init_process_group("nccl", store=store, rank=0, world_size=1)
    try:
        group = Group(dist, dist.PrefixStore("test", store), 30)
        with group.failing_together():
            record = run_comparison(
                [lambda x: step(x, 2), step],
                lambda: torch.randn(2048, 2048, device="cuda"),
                GroupMeter(device, group),
                Options(clock="wall", budget=1),
                make_checks=ChecksInStep,
            )
    finally:
        dist.destroy_process_group()
    assert record.verdict == "faster"
    assert 1.5 < record.speedup < 2.5
