"""Arguments and outputs that are not tensors. No test here depends on which side is faster."""

import random
import subprocess
import sys
from collections import deque
from functools import cache
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

import gpulore
from tests.bench.compare.simulation import codes, message


def compare(baseline, candidate, inputs, **options):
    return gpulore.compare(baseline, candidate, inputs, device="cpu", budget=0.02, **options)


def array():
    return np.random.default_rng().uniform(1, 2, 100)


@pytest.mark.parametrize(
    "output",
    [
        lambda x: (10**9, float(x.sum())),
        lambda x: (1e9, float(x.sum())),
        lambda x: (int(x.sum()), 1e9),
        lambda x: [int(x.sum()), *[1e9] * 20],
        lambda x: [float("nan"), float(x.sum())],
        lambda x: (x.sum() > 99, x / x.sum()),
        lambda x: deque(x.tolist()),
        lambda x: bytearray(x.tobytes()),
        lambda x: SimpleNamespace(y=x + 0),
        lambda x: x.astype(str),
        lambda x: (x + 0)[::-1],
    ],
)
def test_every_part_of_an_output_is_compared(output):
    def make():
        return np.append(array(), random.uniform(0, 1e4))

    assert not codes(compare(output, output, make), "error")
    assert "mismatch" in codes(compare(output, lambda x: output(x / 1024), make), "error")


def test_a_part_that_cannot_be_compared_is_named():
    class Box:
        pass

    for output, path in [(lambda x: Box(), "output"), (lambda x: (x + 1, Box()), "output[1]")]:
        result = compare(output, output, array)
        assert [reason["code"] for reason in result.reasons].count("unchecked") == 1
        assert f"the {path} (it is of type Box" in message(result, "unchecked")


def test_arrays_are_compared_without_torch():
    script = (
        "import sys; sys.modules['torch'] = None; import gpulore, numpy\n"
        "def make(): return numpy.random.rand(9)\n"
        "for other in (numpy.sort, numpy.copy):\n"
        "  result = gpulore.compare(numpy.sort, other, make, device='cpu', budget=0.02)\n"
        "  print('mismatch' in [reason['code'] for reason in result.reasons])"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.split() == ["False", "True"]


def test_read_only_memory_is_never_written(tmp_path):
    np.save(tmp_path / "x.npy", saved := array())
    result = compare(np.sort, np.sort, np.load(tmp_path / "x.npy", mmap_mode="r"))
    assert codes(result, "error") == set()
    assert result.record["outputs"]["fresh"]
    assert np.array_equal(np.load(tmp_path / "x.npy"), saved)


@pytest.mark.parametrize(
    ("make", "spoil"),
    [
        (lambda: ({"a": random.random(), "b": 1},), lambda table: table.pop("b", 0)),
        (lambda: ({"a": 2, "b": 1},), lambda table: table.update(b=0)),
        (lambda: array()[::-1], lambda x: x.fill(0)),
    ],
)
def test_a_change_that_cannot_be_undone_is_the_candidates(make, spoil):
    inputs = make()
    assert "mutation" in codes(compare(lambda x: 1, lambda x: (spoil(x), 1)[1], inputs), "error")


@pytest.mark.parametrize("make", [lambda: random.randrange(50_000, 10**6), lambda: str(random.random())])
def test_a_cache_keyed_by_plain_values_is_refused(make):
    def work(key):
        return sum(range(50_000)), key

    assert "cached" in codes(compare(work, cache(work), make), "error")


async def later(x):
    return x


def lazily(x):
    yield from x


@pytest.mark.parametrize(
    ("baseline", "candidate", "cause"),
    [
        (lazily, lazily, "the baseline returns an iterator"),
        (later, later, "the baseline returns a coroutine"),
        (np.sort, later, "the candidate returns a coroutine"),
    ],
)
def test_work_that_has_not_begun_is_not_timed(baseline, candidate, cause):
    with pytest.raises(gpulore.GpuloreError, match=cause):
        compare(baseline, candidate, array)


def test_one_observer_needs_no_list():
    class Side(gpulore.Observer):
        def inspect(self, subject):
            return subject.side

    seen = compare(np.sort, np.sort, array, observers=Side()).record["observations"]
    assert seen == {"side": {"baseline": "baseline", "candidate": "candidate"}}


@pytest.mark.parametrize("views", [lambda t: (t[:-1], t[1:]), lambda t: (t, t[::-1]), lambda t: (t, t[:])])
def test_arguments_may_overlap(views):
    assert not codes(compare(np.multiply, np.multiply, lambda: views(array())), "error")
    assert not codes(compare(np.multiply, np.multiply, views(array())), "error")


def test_a_gross_fault_on_the_timed_values_alone_is_no_tie():
    first = []

    def candidate(x):
        first[:] = first or [x.copy()]
        return x * 0 if np.array_equal(x, first[0]) else -x

    assert "mismatch" in codes(compare(np.negative, candidate, array), "error")


def test_sides_that_count_their_calls_are_held_to_their_first_ones():
    def counting(step=1, start=0):
        calls = count(start, step)
        return lambda x: x + next(calls)

    assert codes(compare(counting(), counting(), array), "error") == set()
    assert codes(compare(counting(), counting(start=900), array), "error") == {"mismatch"}
    assert codes(compare(counting(), counting(step=9), array), "error") == {"mismatch"}
    assert codes(compare(counting(), counting(step=0), array), "error") == {"mismatch"}
