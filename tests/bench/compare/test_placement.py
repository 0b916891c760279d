"""Sides with their own weights, on a simulated GPU where one address is 1% slower than the others."""

import copy

import numpy as np
import pytest

from tests.bench.compare.simulation import SimulatedGpu, codes, message

torch = pytest.importorskip("torch")

WEIGHT = np.random.default_rng(0).random(100_000)


def layer(gpu, weights, slow_address, us=1000):
    usual, slow = gpu.function(us), gpu.function(1.01 * us)

    def call():
        (slow if address(weights[0]) == slow_address else usual)()
        return float(weights[0][0])

    return call


def address(array):
    return array.data_ptr() if torch.is_tensor(array) else array.ctypes.data


def compare_twins(weights, candidate_us=1000):
    gpu, twins = SimulatedGpu(), copy.deepcopy(weights)
    places = address(weights[0]), address(twins[0])
    result = gpu.compare(layer(gpu, weights, places[0]), layer(gpu, twins, places[0], candidate_us))
    assert (address(weights[0]), address(twins[0])) == places
    return result


@pytest.mark.parametrize("weights", [[WEIGHT], (torch.tensor(WEIGHT),)], ids=["numpy", "torch"])
def test_equal_arrays_are_timed_as_one_copy_and_put_back(weights):
    result = compare_twins(weights)
    assert (result.verdict, result.record["options"]["margin"]) == ("equivalent", 0.005)
    assert "one copy of their equal weights" in str(result)


def test_arrays_that_cannot_be_shared_widen_the_interval():
    result = compare_twins((WEIGHT,))
    assert result.verdict == "inconclusive"
    assert result.interval[0] < 1 < 1.02 < result.interval[1]
    assert "Placement in memory" in message(result, "budget")
    assert result.record["passes"][0]["seconds"] < 0.5


def test_a_gain_beyond_what_placement_can_do_is_found():
    assert compare_twins((WEIGHT,), 970).verdict == "faster"


def test_the_allowance_does_not_hide_that_the_regimes_disagree():
    gpu = SimulatedGpu()

    def side(power):
        kernel, weights = gpu.function(2000, power=power), (WEIGHT.copy(),)
        return lambda: kernel(weights)

    result = gpu.compare(side(1.03), side(0.6))
    burst, _, sustained = result.record["passes"]
    assert sustained["interval"][0] < burst["interval"][1]
    assert "regimes_disagree" in codes(result)
