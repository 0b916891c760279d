import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from gpulore import GpuloreError, compare


def fine():
    return None


def test_a_raise_names_the_side_and_line_and_keeps_its_cause():
    def broken():
        return {}["key"]

    with pytest.raises(GpuloreError, match="the candidate raised KeyError: 'key'") as caught:
        compare(fine, broken, device="cpu")
    assert (caught.value.path, caught.value.line) == (__file__, broken.__code__.co_firstlineno + 1)
    assert isinstance(caught.value.__cause__, KeyError)


def test_a_raise_after_the_first_calls():
    calls = iter(range(12))
    with pytest.raises(GpuloreError, match="the baseline raised StopIteration"):
        compare(lambda: next(calls) * 0, lambda: 0, device="cpu")


@pytest.mark.parametrize("greedy", [lambda: torch.empty(2**60, dtype=torch.uint8), lambda: bytearray(2**60)])
def test_out_of_memory(greedy):
    with pytest.raises(GpuloreError, match=r"the candidate ran out of memory.*smaller inputs"):
        compare(fine, greedy, device="cpu")


def stubborn():
    while True:
        try:
            time.sleep(0.01)
        except Exception:
            continue


@pytest.mark.parametrize("hang", [stubborn, lambda: time.sleep(600)])
def test_a_hang(hang):
    with pytest.raises(GpuloreError, match=r"no progress for 0\.5 s while running the baseline.*--timeout"):
        compare(hang, fine, device="cpu", timeout=0.5)


def test_the_timeout_is_for_one_call_and_not_for_many():
    result = compare(lambda: time.sleep(0.1), lambda: time.sleep(0.1), device="cpu", timeout=1, budget=0.01)
    assert result.record["seconds"] > 1


def test_a_hang_outside_the_main_thread():
    with ThreadPoolExecutor() as pool, pytest.raises(GpuloreError, match="no progress"):
        pool.submit(compare, stubborn, fine, device="cpu", timeout=0.5).result()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"budget": 0}, "budget cannot be 0"),
        ({"budget": float("inf")}, "budget cannot be inf"),
        ({"margin": float("nan")}, "margin must be a number"),
        ({"margin": 5}, "0.005 is 0.5%"),
        ({"alpha": "5%"}, "alpha must be a number"),
        ({"seed": -1}, "seed cannot be -1"),
        ({"allow": "everything"}, "Choose from quality"),
        ({"clock": "device"}, "no device clock"),
        ({"cache": "cold"}, "cannot be emptied"),
        ({"regime": "sustained", "cache": "cold"}, "back to back"),
        ({"device": "tpu"}, "unknown device"),
        ({"inputs": (1,)}, "matching arguments"),
        ({"inputs": lambda: 1 / 0}, "making the inputs raised ZeroDivisionError"),
        ({"candidate": 3}, "Pass the function itself"),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(GpuloreError, match=cause):
        compare(**{"baseline": fine, "candidate": fine, "device": "cpu", **arguments})


@pytest.mark.gpu
def test_a_gpu_out_of_memory_leaves_the_next_comparison_working():
    x = torch.randn(2**24, device="cuda")
    with pytest.raises(GpuloreError, match="the candidate ran out of memory"):
        compare(x.exp, lambda: x.repeat(2**16))
    assert compare(lambda: x.neg().neg().exp(), x.exp, budget=1).verdict == "faster"


@pytest.mark.gpu
def test_gpu_tensors_are_not_timed_as_the_cpu():
    with pytest.raises(GpuloreError, match="tensors on cuda:0, whose work a timing of cpu would miss"):
        compare(torch.exp, torch.exp, torch.ones(9, device="cuda"), device="cpu")
