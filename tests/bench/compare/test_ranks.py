import pytest
import torch
import torch.distributed as dist

import gpulore
from gpulore.bench.compare import jobs
from gpulore.bench.compare.sides.group import Group
from tests.bench.compare.on_ranks import LOOPBACK, run_on_ranks
from tests.clock import CPU_WAIT_US

CASES = ("alone", "straggler", "wrong", "positive_only", "pipeline", "options", "failure")


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    return run_on_ranks(tmp_path_factory.mktemp("ranks"), 2, *CASES, "sharded", "distributed_output")


def test_a_step_takes_as_long_as_its_slowest_rank(outcomes):
    first, *others = outcomes["straggler"]
    assert all(other == first for other in others)
    (samples,) = first["passes"]
    assert first["verdict"] == "slower"
    assert samples["candidate_us"][0] == pytest.approx(34_000 + CPU_WAIT_US)


def test_a_wrong_output_on_one_rank_is_invalid_on_all(outcomes):
    last = len(outcomes["wrong"]) - 1
    for record in outcomes["wrong"]:
        assert record["verdict"] == "invalid"
        assert any(f"output on rank {last}" in each["message"] for each in record["reasons"])


def test_other_values_are_tried_through_a_collective(outcomes):
    assert {record["reasons"][0]["code"] for record in outcomes["positive_only"]} == {"domain"}


def test_a_distributed_output_is_compared_whole(outcomes):
    same, wrong = outcomes["distributed_output"][0]
    assert (same["verdict"], same["outputs"]["compared"], wrong["verdict"]) == ("equivalent", True, "invalid")


def test_a_group_without_a_store_is_refused():
    from torch.testing._internal.distributed.fake_pg import FakeStore

    dist.init_process_group("fake", store=FakeStore(), rank=0, world_size=2)
    try:
        with pytest.raises(gpulore.GpuloreError, match="has no store"):
            gpulore.compare(int, int, device="cpu")
    finally:
        dist.destroy_process_group()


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
    store = dist.FileStore(str(tmp_path / "store"), 1)

    def step(x, times=1):
        for _ in range(times):
            y = x @ x
            dist.all_reduce(y)
        return y

    dist.init_process_group("nccl", store=store, rank=0, world_size=1)
    try:
        monkeypatch.setattr(jobs, "meet", lambda _: Group(dist, dist.PrefixStore("test", store), 30))
        record = gpulore.compare(lambda x: step(x, 2), step, lambda: torch.randn(2048, 2048, device="cuda"))
    finally:
        dist.destroy_process_group()
    assert record.verdict == "faster"
    assert 1.5 < record.speedup < 2.5
