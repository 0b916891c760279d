"""Work that a trace lacks, or cannot tie to its launch."""

import pytest

from gpulore.bench.analysis.traces import jax
from gpulore.bench.analysis.traces.explain import explain_traces
from gpulore.bench.analysis.traces.read import read_trace
from gpulore.bench.analysis.traces.summary import summarise
from tests.bench.analysis.traces.building import CASES, event, launch, recorded_events, region, write

STEPS = [item for at in (100, 200, 300) for item in (region("step", at, 100), *launch("k", at, at + 10, 90))]


@pytest.fixture
def run(tmp_path):
    return lambda events, **options: summarise(read_trace(write(tmp_path / "trace.json", events), **options))


def without_kernel(at):
    return [item for item in STEPS if (item["cat"], item["ts"]) != ("kernel", at + 10)]


def test_dropped_kernels_do_not_read_as_an_idle_gpu():
    result = explain_traces([read_trace(CASES / "trace-dropped-kernels/trace.json")])
    (run,) = result.runs
    whole = summarise(read_trace(CASES / "trace-dropped-kernels/complete.json"))
    assert (run.steps, run.steps_left_out, run.launches_without_work) == (10, 6, 6)
    assert run.per_step.gpu_busy_us / run.per_step.wall_us == whole.gpu_busy_us / whole.wall_us == 0.96
    assert [part.cause for part in run.idle] == ["unknown"]
    assert "6 of 10 launches" in result.notes[0]


@pytest.mark.parametrize("at", [100, 200, 300])
def test_a_step_that_lacks_a_kernel_is_left_out(run, at):
    result = run(without_kernel(at))
    assert (result.steps, result.steps_left_out) == (3, 1)
    assert (result.per_step.gpu_busy_us, result.per_step.wall_us) == (90, 100)
    assert run(without_kernel(at), steps=3).largest is None


def test_a_trace_without_steps_ends_where_its_kernels_do(run):
    result = run([{**item, "name": "r"} if item["name"] == "step" else item for item in without_kernel(300)])
    assert (result.wall_us, result.largest.cause, result.launches_without_work) == (200, "launches", 1)


def test_launches_that_run_nothing_are_not_missing(run):
    calls = [("cudaStreamBeginCapture", 120), ("cudaLaunchKernel", 130), ("cudaStreamEndCapture", 140)]
    events = [event("cuda_runtime", name, at, 1, correlation=at) for name, at in calls]
    events.append(event("cuda_driver", "cuLaunchKernel", 200.2, 0.5, correlation=5))
    assert run(STEPS + events).launches_without_work == 0


def test_kernels_with_correlation_zero_count_in_the_step_in_which_they_run():
    run = summarise(read_trace(CASES / "trace-rocm-correlation-zero/trace.json"))
    step = run.per_step
    assert (step.kernels, step.gpu_busy_us, step.compute_us + step.communication_us) == (2, 1900, 1900)
    assert run.launches_without_work == 0


def test_work_from_before_the_trace_is_in_no_step(run):
    step = run([*STEPS, event("kernel", "earlier", 95, 15, correlation=3)]).per_step
    assert (step.kernels, step.gpu_busy_us, step.compute_us) == (1, 90, 90)


def test_a_jax_trace_that_stops_at_the_cap_loses_its_last_step(tmp_path, monkeypatch):
    events = recorded_events("jax")
    cut = sorted(e["ts"] + e["dur"] - 1 for e in events if "step_num" in e.get("args", {}))[2]
    kept = [e for e in events if e.get("ph") != "X" or e["ts"] <= cut]
    monkeypatch.setattr(jax, "_EVENT_CAPS", [sum(e.get("ph") == "X" for e in kept)])
    result = explain_traces([read_trace(write(tmp_path / "t.json", kept))])
    assert (result.runs[0].steps, result.runs[0].steps_left_out) == (3, 1)
    assert "TF_PROFILER_TRACE_VIEWER_MAX_EVENTS" in " ".join(result.notes)


def test_a_jax_call_that_launches_nothing_is_not_missing(run):
    events = recorded_events("jax")
    call = next(
        e for e in events if "correlation_id" in e.get("args", {}) and "kernel_details" not in e["args"]
    )
    host = next(e["pid"] for e in events if "step_num" in e.get("args", {}))
    extra = [
        {**call, "pid": host, "tid": 1, "name": name, "args": {"correlation_id": f"99{len(name)}"}}
        for name in ("cuStreamSynchronize", "cuMemAlloc_v2", "MemoryFree")
    ]
    assert run(events + extra).launches_without_work == 0


@pytest.mark.parametrize("overtaken", [False, True])
def test_a_wait_behind_work_from_before_the_trace_is_not_idle_time(tmp_path, overtaken):
    events = [*launch("k", 100, 50_000, 1000), *launch("k", 110, 51_000, 1000)]
    events += launch("on another stream", 10, 20, 2) * overtaken
    result = explain_traces([read_trace(write(tmp_path / "t.json", events))])
    assert (result.runs[0].wall_us, result.runs[0].largest) == (2000, None)
    assert "work from before it" in result.notes[0]


def test_a_short_wait_after_long_host_work_hides_none_of_it(run):
    result = run([region("load_batch", 10, 9000), *launch("k", 9100, 9500, 500)])
    assert (result.largest.cause, result.largest.us) == ("loader", 9000)
