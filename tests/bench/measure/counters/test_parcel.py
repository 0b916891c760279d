"""The parcel is both what is profiled and the cache's key, so it must hold all that a call depends on."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import pytest

from gpulore.bench.measure.counters.cache import key_of
from gpulore.bench.measure.target import load_target

torch = pytest.importorskip("torch")
cloudpickle = pytest.importorskip("cloudpickle")

from gpulore.bench.measure.counters import torch_settings  # noqa: E402
from gpulore.bench.measure.counters.parcel import pack, unpack  # noqa: E402

HELPERS = "FACTOR = 2\ndef scale(x):\n    return x * FACTOR\n"
MODEL = """
import torch
import helpers

OFFSET = torch.ones(2)

class Model(torch.nn.Module):
    def forward(self, x):
        return helpers.scale(x) + OFFSET

def make(power):
    model = Model()
    return lambda x: model(x) ** power
"""


@pytest.fixture
def make(project):
    (project / "helpers.py").write_text(HELPERS)
    (project / "model.py").write_text(MODEL)
    return load_target(f"{project}/model.py:make")


@pytest.fixture
def key(project):
    def key(*contents):
        pack(contents, project / "call.pt")
        return key_of(project / "call.pt")

    return key


def test_the_call_arrives_as_it_is_now_without_its_files(project, make):
    sys.modules["helpers"].FACTOR = 5
    x = torch.arange(4.0)
    pack((make(2), x, x[::2]), project / "call.pt")
    for name in ("helpers", "model"):
        del sys.modules[name]
        (project / f"{name}.py").unlink()
    function, whole, view = unpack(project / "call.pt")
    assert function(view).tolist() == [1, 121]
    assert (view.stride(), view.data_ptr()) == ((2,), whole.data_ptr())


def test_whatever_can_change_the_work_changes_the_key(make, key, monkeypatch):
    x = torch.zeros(2, 2)
    keys = [key(make(2), x)]
    assert key(make(2), x.clone()) == keys[0]
    keys += [key(make(3), x), key(make(2), x + 1), key(make(2), x.t()), key(make(2), x.int())]
    sys.modules["model"].OFFSET[0] = 3
    keys.append(key(make(2), x))
    sys.modules["helpers"].FACTOR = 3
    keys.append(key(make(2), x))
    exec("def scale(x):\n    return x / FACTOR", vars(sys.modules["helpers"]))
    keys.append(key(make(2), x))
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    keys.append(key(make(2), x))
    assert len(set(keys)) == len(keys)


def test_another_process_finds_the_same_key(project, make):
    (project / "script.py").write_text(
        "import pathlib, torch, model\n"
        "from gpulore.bench.measure.counters import cache, parcel, torch_settings\n"
        "path = pathlib.Path(__file__).with_name('call.pt')\n"
        "parcel.pack((torch_settings.capture(), model.make(2), torch.ones(2)), path)\n"
        "print(cache.key_of(path))\n"
    )
    command = [sys.executable, "-B", project / "script.py"]
    first, second = (subprocess.check_output(command, env=dict(os.environ)) for _ in range(2))
    assert first == second


@pytest.mark.parametrize("original", [lambda x: x + 1, torch.nn.ReLU()])
def test_compiled_code_arrives_compiled_in_the_same_way(project, key, original, monkeypatch):
    assert key(torch.compile(original)) != key(torch.compile(original, mode="reduce-overhead", dynamic=True))
    monkeypatch.setattr(torch, "compile", lambda function, **options: options)
    assert unpack(project / "call.pt") == ({"options": {"triton.cudagraphs": True}, "dynamic": True},)


def test_what_would_arrive_uncompiled_is_refused(key):
    module = torch.nn.ReLU()
    module.compile()
    for compiled in (module, torch.compile(lambda x: x, backend="eager")):
        with pytest.raises(Exception, match="compile"):
            key(compiled)


def test_settings_are_carried_over():
    compiler = import_module("torch._dynamo.config")
    before = torch_settings.capture()
    compiler.suppress_errors = True
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("high")
    with torch.inference_mode():
        wanted = torch_settings.capture()
    with torch_settings.applied(before):
        assert (torch.backends.cudnn.benchmark, torch.backends.cuda.matmul.allow_tf32) == (False, False)
        assert not compiler.suppress_errors
    with torch_settings.applied(wanted):
        assert torch_settings.capture() == wanted
    with torch_settings.applied(before):
        assert torch_settings.capture() == before


def test_a_thread_that_ends_its_packing_leaves_another_packing_by_value(tmp_path):
    first_began, second_began, first_ended = (threading.Event() for _ in range(3))
    by_value = []

    def hold_first():
        first_began.set()
        second_began.wait(0.3)  # runs out when the second has to wait its turn

    def hold_second():
        second_began.set()
        assert first_ended.wait(60)
        by_value.append(cloudpickle.list_registry_pickle_by_value())

    class Calling:
        def __init__(self, action):
            self.action = action

        def __reduce__(self):
            self.action()
            return int, ()

    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(pack, Calling(hold_first), tmp_path / "first")
        first.add_done_callback(lambda _: first_ended.set())
        assert first_began.wait(60)
        pool.submit(pack, Calling(hold_second), tmp_path / "second").result()
        first.result()
    assert "tests.conftest" in by_value[0]
