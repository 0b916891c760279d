"""`gpulore.time`, on a simulated GPU with known limits and on a real one."""

import json

import pytest
import torch

import gpulore
from gpulore.bench.compare.jobs import Job
from gpulore.bench.compare.sides.programs import Given
from gpulore.bench.compare.timing import time_job
from tests.bench.compare.simulation import SimulatedGpu
from tests.clock import BYTES_A_SECOND, FLOPS

N = 512
BYTES = 3 * 4 * N * N


def matrices():
    return torch.ones(N, N), torch.ones(N, N)


def timed(function, us, host_us=4, **given):
    gpu = SimulatedGpu(noise=0)
    call = Given(lambda *each: (gpu.launch(us, host_us=host_us), function(*each))[1])
    return time_job(Job([call], ["f"], Given(matrices), clock=gpu), lambda _: None, **given)


def test_a_sum_is_bound_by_memory():
    result = timed(torch.add, 1000)
    assert (result.bytes, result.launches, result.kernel_us, result.bound) == (
        BYTES,
        1,
        pytest.approx(1000),
        "memory",
    )
    assert result.share_of_limit == pytest.approx(BYTES / BYTES_A_SECOND / 1e-3, rel=0.01)


def test_a_product_has_its_flops_counted():
    assert timed(torch.mm, 5000).flops == 2 * N**3


def test_the_users_own_count_comes_first_and_an_excess_has_its_cause():
    result = timed(torch.add, 1000, flops=2e-3 * FLOPS)
    assert (result.bound, result.share_of_limit) == ("arithmetic", pytest.approx(2, rel=0.01))
    assert "fewer FLOPs than were counted" in result.note


def test_a_call_that_the_gpu_waits_for_is_bound_by_the_host():
    assert timed(torch.add, 100, host_us=1000).bound == "host"


def test_compare_counts_the_baselines_work_for_both_sides():
    gpu = SimulatedGpu(noise=0)
    sides = [lambda a, b, us=us: (gpu.launch(us), a + b)[1] for us in (4000, 2000)]
    record = gpu.compare(*sides, matrices).record
    assert record["candidate"]["share_of_limit"] == pytest.approx(
        2 * record["baseline"]["share_of_limit"], rel=0.01
    )


def test_the_command_prints_the_documented_keys(cli, tmp_path):
    (tmp_path / "b.py").write_text("def f(): return sum(range(99))")
    record = json.loads(cli("time", f"{tmp_path}/b.py:f", "--device", "cpu", "--format", "json").stdout)
    assert record.keys() >= {"call_us", "kernel_us", "peak_bytes", "flops", "bytes", "share_of_limit"}
    assert (record["call_us"] > 0, record["kernel_us"]) == (True, None)


def test_arguments_are_left_as_they_were_and_bad_counts_are_refused():
    x = torch.zeros(9)
    assert "Call in a loop" in str(gpulore.time(lambda y: y.add_(1), x, device="cpu", budget=0.001))
    assert not x.any()
    with pytest.raises(gpulore.GpuloreError, match="flops cannot be -1"):
        gpulore.time(int, device="cpu", flops=-1)
    with pytest.raises(gpulore.GpuloreError, match="whose work would not be timed"):
        gpulore.time(iter, [[1]], device="cpu")


@pytest.mark.gpu
def test_a_trace_leaves_later_launches_as_cheap_as_they_were():
    x = torch.ones(9, device="cuda")
    gpulore.time(x.sin)
    assert not gpulore.compare(x.sin, x.sin).record["traced_before"]


@pytest.mark.gpu
def test_real_kernels_lie_near_the_limits_and_below_them():
    x = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
    for function, bound in ((lambda: x @ x, "arithmetic"), (x.neg, "memory")):
        result = gpulore.time(function)
        assert (result.bound, result.peak_bytes >= x.nbytes) == (bound, True)
        assert 0.5 < result.share_of_limit < 1.05
