import json
import sys
import threading
from types import SimpleNamespace

import pytest

from gpulore import GpuloreError, time_generation
from gpulore.bench.inference import generation, generation_memory
from gpulore.bench.measure import cuda_driver
from gpulore.bench.measure.device import Device
from tests.bench.inference.audit.fixtures import DATA


class Machine:
    """A clock that moves only when told to, and a GPU whose queued work takes time when it is waited for."""

    def __init__(self):
        self.now, self.queued, self.calls = 0.0, 0.0, 0

    def wait(self):
        self.now, self.queued = self.now + self.queued, 0.0

    def streams(self, first=0.2, gap=0.01, tokens=60, cold=0.0):
        def generate():
            self.calls += 1
            for index in range(tokens):
                self.now += gap if index else first + (cold if self.calls <= 2 else 0)
                yield index

        return generate

    def queues(self, token):
        def generate():
            for index in range(60):
                self.queued += 0.01 if index else 0.2
                yield token

        return generate


@pytest.fixture
def machine(monkeypatch):
    machine = Machine()
    monkeypatch.setattr(generation, "perf_counter", lambda: machine.now)
    monkeypatch.setattr(generation.gc, "collect", lambda: 0)  # slow once torch is imported
    driver = SimpleNamespace(describe=lambda: Device("cuda:0", "A card"), synchronize=machine.wait)
    monkeypatch.setattr(generation, "CudaDriver", lambda index: driver)
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    return machine


def test_known_delays_come_back_without_the_cold_runs(machine):
    result = time_generation(machine.streams(cold=5), device="cpu", warmups=2, runs=4)
    assert (result.ttft_ms, result.decode_tokens_per_s, machine.calls) == (200, 100, 6)
    assert result.record["runs"] == [{"ttft_ms": 200, "itl_ms": [10] * 59}] * 4
    assert result.record["metrics"]["tpot_ms"] == {"median": 10, "min": 10, "max": 10, "spread": 0}


def test_the_spread_is_that_of_the_runs(machine):
    streams = [machine.streams(first)() for first in (0.1, 0.2, 0.3)]
    result = time_generation(streams.pop, device="cpu", warmups=0, runs=3)
    assert result.record["metrics"]["ttft_ms"] == {"median": 200, "min": 100, "max": 300, "spread": 0.5}


def test_work_before_the_stream_counts_and_work_after_it_does_not(machine):
    def tokens():
        yield from machine.streams()()
        machine.now += 9

    def generate():
        machine.now += 0.05
        return tokens()

    result = time_generation(generate, device="cpu")
    assert (result.ttft_ms, result.decode_tokens_per_s) == (250, 100)


@pytest.mark.parametrize("token", [SimpleNamespace(is_cpu=False), None, [object()]])
def test_a_token_on_the_gpu_is_waited_for(machine, token):
    machine.queued = 7  # loading the model
    result = time_generation(machine.queues(token), warmups=0)
    assert (result.record["metrics"]["ttft_ms"]["max"], result.decode_tokens_per_s) == (200, 100)


def test_a_runtime_that_works_a_step_ahead_is_not_stalled(machine):
    def generate():
        machine.queued = 0.2
        for index in range(60):
            machine.wait()
            machine.queued = 0.01
            yield [index]

    assert time_generation(generate).ttft_ms == 200


def test_a_counter_in_place_of_the_token_is_caught(machine):
    with pytest.raises(GpuloreError, match="790 ms after the last token"):
        time_generation(machine.queues(0))


def test_the_record_is_saved_and_fits_its_schema(machine, monkeypatch, tmp_path, root):
    jsonschema = pytest.importorskip("jsonschema")
    monkeypatch.setitem(
        sys.modules, "onnxruntime_genai", SimpleNamespace(__version__="1.0", __commit__="abc")
    )
    result = time_generation(
        machine.streams(),
        dimensions={"KV sharing": True, "dtype": float, "prompt-tokens": 8, "cache": None},
        build={"mine": "f00"},
        model_bytes=1e3,
        out=tmp_path / "new" / "record.json",
    )
    saved = json.loads((tmp_path / "new" / "record.json").read_text())
    assert saved == result.record
    assert saved["dimensions"] == {"kv_sharing": True, "dtype": str(float), "prompt_tokens": 8}
    assert (saved["build"]["onnxruntime_genai"], saved["build"]["mine"]) == ("1.0 (abc)", "f00")
    schema = json.loads((root / "tools/gpulore/schemas/generation.schema.json").read_text())
    for record in saved, json.loads((DATA / "spin-h200.json").read_text()):
        jsonschema.validate(record, schema)


def test_printing_shows_the_figures_and_any_broken_practice(machine):
    text = str(time_generation(machine.streams(tokens=8), device="cpu", build={"mine": "1"}, runs=1))
    assert text.splitlines()[:2] == ["Decode tokens/s  100", "First token      200 ms"]
    assert "Broken: Generate 50 tokens or more (8 generated" in text


def test_peak_memory_sees_what_is_freed_before_the_first_token(monkeypatch):
    held, seen = [10], threading.Event()

    def used_bytes():
        if (now := held[0]) == 99:
            seen.set()
        return now

    def run():
        held[0] = 99
        seen.wait(30)
        held[0] = 10

    monkeypatch.setattr(generation_memory, "open_nvml", lambda _: SimpleNamespace(used_bytes=used_bytes))
    assert generation_memory.peak_memory(run, Device("cuda:0", "A card"))[0] == 99


async def _coroutine():
    return 1


async def _asynchronous():
    yield 1


@pytest.mark.parametrize(
    ("generate", "cause"),
    [
        (iter(range(9)), "not a function"),
        (lambda: [1, 2, 3], "returned list"),
        (lambda: "all the text", "returned str"),
        (lambda: None, "returned NoneType"),
        (_coroutine, "returned coroutine"),
        (_asynchronous, "returned async_generator"),
        (lambda: iter([1]), "yielded 1 token,"),
    ],
)
def test_what_does_not_stream_is_refused(machine, generate, cause):
    with pytest.raises(GpuloreError, match=cause):
        time_generation(generate, device="cpu")


@pytest.mark.parametrize(
    "bad",
    [
        {"runs": 0},
        {"warmups": -1},
        {"runs": 2.5},
        {"model_bytes": "1 GB"},
        {"build": "abc"},
        {"device": "tpu"},
        {"out": "."},
    ],
)
def test_a_bad_argument_is_refused_before_any_work(machine, bad):
    with pytest.raises(GpuloreError):
        time_generation(machine.streams(), **bad)
    assert machine.calls == 0


def test_a_failing_generator_keeps_the_old_record(machine, tmp_path):
    (tmp_path / "r.json").write_text(old := '{"format": 1, "kind": "generation"}')
    with pytest.raises(ZeroDivisionError):
        time_generation(lambda: (1 // n for n in (2, 1, 0)), device="cpu", out=tmp_path / "r.json")
    assert (tmp_path / "r.json").read_text() == old


def test_without_a_gpu_it_names_the_next_step(monkeypatch):
    monkeypatch.setattr(cuda_driver, "load_driver", lambda: SimpleNamespace(cuInit=lambda flags: 100))
    with pytest.raises(GpuloreError, match=r'no GPU.*device="cpu"'):
        time_generation(lambda: iter(range(9)))


def test_chunks_of_a_fixed_size(machine, cli, tmp_path):
    result = time_generation(
        machine.streams(tokens=16), device="cpu", tokens_per_chunk=4, out=tmp_path / "r.json"
    )
    assert (result.decode_tokens_per_s, result.ttft_ms) == pytest.approx((400, 200))
    assert "64 generated" in cli("audit", tmp_path / "r.json").stdout


def test_chunks_whose_size_varies(machine):
    def generate():
        for chunk in ([], [1, 2], [3], [], [4, 5, 6, 7, 8]):
            machine.now += 0.1
            yield chunk

    result = time_generation(generate, device="cpu", tokens_per_chunk=len)
    assert (result.decode_tokens_per_s, result.ttft_ms) == pytest.approx((6 / 0.3, 200))


@pytest.mark.parametrize("size", [0, 1.5, lambda chunk: None])
def test_a_size_of_chunk_that_is_no_count(machine, size):
    with pytest.raises(GpuloreError, match="tokens_per_chunk is"):
        time_generation(machine.streams(), device="cpu", tokens_per_chunk=size)
