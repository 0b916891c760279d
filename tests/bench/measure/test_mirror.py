"""Values that are kept equal in two processes."""

import pickle
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from dataclasses import dataclass
from types import MappingProxyType

import pytest

from gpulore.bench.measure import values
from gpulore.bench.measure.hosting.mirror import Mirror, pack_copy, unpack_copy

torch, np = pytest.importorskip("torch"), pytest.importorskip("numpy")


@dataclass(frozen=True)
class Batch:
    ids: object
    extra: object


def crossed(packed):
    return pickle.loads(pickle.dumps(packed, 5))


def test_every_kind_of_array_crosses_bit_for_bit():
    kinds = (torch.bfloat16, torch.float8_e4m3fn, torch.bool, torch.complex64)
    tensors = [*(torch.randn(3, 4).T.to(kind) for kind in kinds), torch.tensor(2.5), torch.empty(0, 3)]
    for array in (*tensors, np.arange(6.0).reshape(2, 3).T, np.array(True)):
        assert values.same(unpack_copy(crossed(pack_copy(array))), array)


def test_changes_come_back_into_the_same_buffers_and_foreign_objects_stay():
    weight, foreign = torch.nn.Parameter(torch.ones(2)), object()
    there, worker, checker = ({"w": weight, "again": weight}, Batch(np.zeros(2), foreign)), Mirror(), Mirror()
    here = checker.unpack(crossed(worker.pack(there)))
    assert here[0]["w"] is here[0]["again"]
    here[1].ids[:] = 7
    there = worker.unpack(crossed(checker.pack(here)), there)
    assert (there[0]["w"] is weight, there[1].extra is foreign, there[1].ids.tolist()) == (True, True, [7, 7])
    (3 * weight).sum().backward()
    there[0]["new"] = 1
    checker.unpack(crossed(worker.pack(there)), here)
    assert (here[0]["w"].grad.tolist(), here[0]["new"]) == ([3, 3], 1)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Counter("hello"),
        lambda: OrderedDict(b=1, a=[2]),
        lambda: defaultdict(list, a=[1.5]),
        lambda: MappingProxyType({"a": 1000}),
        lambda: deque([1, (2, 3)], maxlen=2),
        lambda: namedtuple("Point", "x y")(1, [2]),
        lambda: torch.Size([2, 3]),
    ],
)
def test_a_container_keeps_its_class_and_its_content(make):
    there, worker, checker = make(), Mirror(), Mirror()
    back = worker.unpack(crossed(checker.pack(checker.unpack(crossed(worker.pack(there))))), there)
    assert (type(back), back) == (type(there), make())


def test_an_unchanged_array_is_sent_once():
    mirror, array = Mirror(), np.zeros(10_000)
    first, second = (len(pickle.dumps(mirror.pack(array), 5)) for _ in range(2))
    assert first > array.nbytes > 100 * second
