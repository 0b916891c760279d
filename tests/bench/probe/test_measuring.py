"""Every check's measure(), run on tiny CPU tensors with a stand-in for the GPU, and on a real one."""

import contextlib
import json
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from gpulore.bench.measure.device import Device, Unsupported
from gpulore.bench.measure.kernels import MARK
from gpulore.bench.probe.registry import CHECK_IDS, load_check
from gpulore.bench.probe.results import judge_samples, rounded
from gpulore.bench.probe.rig import Rig
from gpulore.support.records import plain

torch = pytest.importorskip("torch")


class StandIn(Rig):
    """Runs each call for real but briefly, and answers for the hardware that a CPU lacks."""

    def __init__(self, *, quick):
        super().__init__(Device("cpu", "stand-in", l2_bytes=2**16, memory_bytes=2**24), quick=quick)

    def events(self, calls, block_us=0):
        return self.host(calls)

    def traced(self, calls, before=None):
        return self.host(calls)

    def warm(self, call):
        call()
        return 1e6

    def calls_in(self, call, milliseconds):
        return 1 + milliseconds // 100

    def rest(self, seconds):
        pass

    def replayed(self, workload, counters):
        return [[dict.fromkeys(counters, 1000.0)] for _ in workload(self)]


@pytest.fixture
def no_gpu_needed(monkeypatch):
    monkeypatch.setattr(torch.cuda, "current_stream", Mock())
    monkeypatch.setattr(torch.cuda, "Stream", Mock())
    monkeypatch.setattr(torch.cuda, "stream", lambda _: contextlib.nullcontext())
    monkeypatch.setattr("gpulore.bench.probe.checks.closed_loop.REQUESTS", 4)
    monkeypatch.setattr("gpulore.bench.probe.checks.starved_loader.STEPS", 1)
    monkeypatch.setattr(torch, "compile", lambda function, **_: function)
    monkeypatch.setattr("gpulore.bench.measure.child.Worker", lambda **_: contextlib.nullcontext(Mock()))
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.mark.parametrize("quick", [True, False])
@pytest.mark.parametrize("check_id", [name for name in CHECK_IDS if load_check(name).measure])
def test_what_a_check_measures_is_what_its_judge_and_charts_read(check_id, quick, no_gpu_needed):
    check = load_check(check_id)
    measured = check.measure(StandIn(quick=quick))
    assert type(measured) is check.samples_type
    entry, samples = judge_samples(check_id, rounded({**plain(measured), "telemetry": {}}))
    assert entry.verdict in ("reproduced", "not_reproduced", "inconclusive")
    assert check.charts(samples)


def test_without_ncu_the_profiler_check_says_why_nothing_was_replayed(monkeypatch, no_gpu_needed):
    rig = StandIn(quick=False)
    rig.device = Mock(is_gpu=True, l2_bytes=2**16, capability=(0, 0))
    rig.device.name = "cpu"
    monkeypatch.setattr(rig, "profiling", contextlib.nullcontext)
    monkeypatch.setattr(rig, "replayed", Mock(side_effect=Unsupported("ncu is missing")))
    entry, _ = judge_samples("profiler", {**plain(load_check("profiler").measure(rig)), "telemetry": {}})
    assert entry.summary.endswith("no replay: ncu is missing")
    assert list(entry.samples) == ["never_traced_us", "trace_pairs_us", "note", "telemetry"]


def test_a_replay_builds_the_workload_again_and_groups_kernels_by_call(monkeypatch):
    launched = []

    def workload(rig):
        return [lambda: launched.append(rig.device.name), lambda: launched.extend(["one", "two"])]

    def ncu(command, counters, **_):
        exec(command[-1])  # the second process, run here so that it meets the stand-ins
        recorded = launched[launched.index(MARK) :]
        return Mock(kernels=[SimpleNamespace(name=name, values={"letters": len(name)}) for name in recorded])

    workload.__module__ = "workloads_to_replay"
    monkeypatch.setitem(sys.modules, workload.__module__, SimpleNamespace(workload=workload))
    monkeypatch.setattr(torch.cuda.profiler, "profile", contextlib.nullcontext)
    monkeypatch.setattr("gpulore.bench.probe.replay.marker", lambda _: lambda: launched.append(MARK))
    monkeypatch.setattr("gpulore.bench.probe.replay.run_ncu", ncu)
    counted = Rig(Device("cpu", "stand-in")).replayed(workload, ["letters"])
    assert counted == [[{"letters": 3}], [{"letters": 3}, {"letters": 3}]]


def test_a_broken_compiler_skips_the_baseline_check(monkeypatch):
    monkeypatch.setattr(torch, "compile", Mock(side_effect=RuntimeError("no C compiler\nmore")))
    with pytest.raises(Unsupported, match=r"does not work here: no C compiler$"):
        load_check("baseline").measure(StandIn(quick=True))


def test_shuffled_rounds_give_each_call_its_own_times():
    order = []

    def timer(calls):
        order.extend(call() for call in calls)
        return order

    assert StandIn(quick=True).shuffled(timer, [lambda: 1, lambda: 2, lambda: 3], 5) == [
        [n] * 5 for n in (1, 2, 3)
    ]
    assert order != [1, 2, 3] * 5


def test_the_decoders_cache_gives_the_tokens_that_reading_everything_again_gives():
    from gpulore.bench.probe.decoder import Decoder

    torch.manual_seed(0)
    decoder = Decoder(StandIn(quick=True), 128, 2, 20)
    for step in decoder.steps(8, 6):
        step()
    generated = decoder._tokens.clone()
    for prompt in range(8, 14):
        decoder.steps(prompt, 1)[0]()
    assert torch.equal(decoder._tokens, generated)


@pytest.mark.gpu
def test_the_traps_that_every_gpu_has_are_reproduced():
    certain = ["timers", "warm-up", "side-stream"]
    command = [sys.executable, "-m", "gpulore", "probe", *certain, "--quick", "--format", "json"]
    record = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert {entry["id"]: entry["verdict"] for entry in record["checks"]} == dict.fromkeys(
        certain, "reproduced"
    )
