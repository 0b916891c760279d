import gzip
import json

import pytest

from gpulore.bench.analysis.traces.read import read_trace
from gpulore.bench.analysis.traces.summary import KernelRow, summarise
from gpulore.support.errors import GpuloreError
from tests.bench.analysis.traces.building import (
    RECORDED,
    event,
    launch,
    recorded_events,
    region,
    regions_of,
    write,
)


@pytest.fixture
def run(tmp_path):
    return lambda events, **options: summarise(read_trace(write(tmp_path / "trace.json", events), **options))


@pytest.mark.parametrize(
    ("name", "kernels", "summed", "union", "regions"),
    [
        ("block_baseline", 100, 9082.4, 9082.4, {"norm": 5239.2, "matmul": 3419.3, "act": 423.9}),
        ("block_candidate", 30, 4400.5, 4400.5, {"norm": 554.0, "matmul": 3426.1, "act": 420.4}),
        ("overlap", 20, 20219.5, 10266.3, {}),
        ("copies", 10, 57.6, 57.6, {}),
    ],
)
def test_recorded_traces(name, kernels, summed, union, regions):
    run = summarise(read_trace(RECORDED / f"{name}.json.gz"))
    assert (run.kernels, run.launches, run.steps) == (kernels, kernels, 10)
    assert (run.kernel_sum_us, run.kernel_union_us) == pytest.approx((summed, union), abs=0.05)
    assert regions_of(run) == pytest.approx({"step": summed, **regions}, abs=0.05)


def test_copies_and_synchronisations():
    run = summarise(read_trace(RECORDED / "copies.json.gz"))
    assert (run.copy_bytes, run.copy_bytes_to_device, run.copy_bytes_to_host) == (
        41943080,
        41943040,
        40,
    )
    assert (run.synchronisations, run.per_step.synchronisations, run.per_step.copies) == (
        31,
        2,
        2,
    )


def test_a_training_step_with_autograd_a_graph_and_a_second_thread():
    run = summarise(read_trace(RECORDED / "training.json.gz"))
    kernels = {row.name: row.kernels / 3 for row in run.by_region}
    # The second thread ran while the first was in the region "waiting", which gets none of its work.
    assert kernels == {"ProfilerStep": 11, "forward": 2, "backward": 6, "graph": 3, "(no region)": 1}
    assert [getattr(run.per_step, key) for key in ("kernels", "launches", "graph_launches")] == [12, 9, 1]


def test_a_trace_from_2023(samples):
    run = summarise(read_trace(samples / "third-party" / "torch2023_a100_alexnet.json.gz"))
    figures = run.kernels, run.kernel_sum_us, run.kernel_union_us, run.copy_bytes
    assert figures == (79, 10692, 10630, 244403360)


def test_the_first_kineto_format_gives_the_same_answers(run):
    old = {"kernel": "Kernel", "gpu_memset": "Memset", "cuda_runtime": "Runtime", "cuda_driver": "Runtime"}
    old |= {"cpu_op": "Operator", "user_annotation": "Operator"}
    events = recorded_events("block_baseline")
    aged = [{**e, "cat": old[e["cat"]], "tid": str(e["tid"])} for e in events if e.get("cat") in old]
    # That format has no events for the profiler's own overhead.
    assert run(aged) == run([e for e in events if e.get("cat") != "overhead"])


def test_rocm(run):
    result = run(
        [
            region("load", 0, 10),
            event("cuda_runtime", "hipMemcpyWithStream", 1, 2, correlation=1, size="4096"),
            event("kernel", "CopyHostToDevice", 2, 3, correlation=1),
            event("cuda_runtime", "hipExtModuleLaunchKernel", 5, 1, correlation=2),
            event("kernel", "Cijk_Ailk_Bljk", 20, 30, correlation=2),
            event("kernel", "Marker", 50, 1),
            event("cuda_runtime", "hipDeviceSynchronize", 11, 40, correlation=3),
        ]
    )
    assert [getattr(result, key) for key in ("kernels", "launches", "copy_bytes", "synchronisations")] == [
        1,
        1,
        4096,
        2,
    ]
    assert regions_of(result) == {"load": 30}


def test_what_is_not_recorded_is_missing_and_not_zero(run):
    result = run([event("gpu_memcpy", "Memcpy HtoD", 0, 1)])
    assert (result.copies, result.copy_bytes, result.launches) == (1, None, None)


def test_a_kernel_belongs_to_the_regions_and_thread_that_launched_it(run):
    events = [
        region("outer", 0, 100),
        region("first", 0, 10),
        region("second", 10, 90),
        region("other", 0, 9, 2),
    ]
    events += (
        launch("a", 5, 50, 1) + launch("b", 10, 60, 2) + launch("c", 6, 70, 4, 2) + launch("d", 7, 80, 8, 3)
    )
    assert regions_of(run(events)) == {"outer": 3, "first": 1, "second": 2, "other": 4, "(no region)": 8}


def test_a_kernel_without_a_recorded_call_is_placed_by_its_operator(run):
    link = {"External id": 4}
    events = [
        region("r", 0, 9),
        event("cpu_op", "triton_poi", 1, 2, **link),
        event("kernel", "k", 20, 5, **link),
    ]
    assert regions_of(run(events)) == {"r": 5}


def test_a_driver_call_inside_a_runtime_call_is_one_launch(run):
    assert (
        run([*launch("k", 1, 5, 5), event("cuda_driver", "cuLaunchKernel", 1, 1, correlation=1)]).launches
        == 1
    )


def merged(*lateness):
    """Processes that use the same ids, and each call their GPU device 0."""
    events = []
    for rank, late in enumerate(lateness):
        kernel, call = launch("k", 10, 20 + late, 1 + rank)
        events += [{**kernel, "pid": rank, "args": {**kernel["args"], "device": 0}}]
        events += [{**item, "pid": 80 + rank, "ts": 10 + late} for item in (call, region(f"r{rank}", 0, 5))]
    return events


def test_merged_processes_keep_their_own_ids_and_gpus(run):
    result = run(merged(0, 50))
    assert (regions_of(result), len(result.by_gpu)) == ({"r0": 1, "r1": 2}, 2)
    with pytest.raises(GpuloreError, match="which of them used which GPU"):
        run(merged(0, 0))


def test_steps_leave_out_warm_up_and_an_empty_last_step(run):
    events = [
        region("ProfilerStep#3", 10, 10),
        region("ProfilerStep#4", 20, 10),
        region("ProfilerStep#5", 30, 1),
    ]
    events += launch("warm", 1, 2, 7) + launch("k", 11, 12, 4) + launch("k", 21, 30, 4, thread=2)
    result = run(events)
    assert (result.steps, result.kernels) == (2, 3)
    assert [getattr(result.per_step, key) for key in ("kernels", "gpu_busy_us", "wall_us")] == [1, 4, 12]
    assert run(events, steps=3).per_step.gpu_busy_us == 5
    with pytest.raises(GpuloreError, match=r"no region called 'iteration'.*'ProfilerStep'"):
        run(events, step="iteration")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_bare_list_in_another_encoding_under_another_name(tmp_path, encoding):
    path = tmp_path / "trace.txt"
    path.write_bytes(gzip.compress(json.dumps(launch("é", 1, 2, 3), ensure_ascii=False).encode(encoding)))
    assert summarise(read_trace(path)).by_kernel == [KernelRow(name="é", count=1, sum_us=3)]


PACKED = (RECORDED / "overlap.json.gz").read_bytes()
REFUSED = {
    "is empty": b"",
    "is blank": b" \n",
    "gzip data is cut short": PACKED[:-4],
    "gzip data is damaged": PACKED[:-8] + bytes(8),
    "trace is cut short": gzip.decompress(PACKED)[:30000],
    "more text follows": gzip.decompress(PACKED) * 2,
    "not JSON": b"ID,Kernel Name\n",
    'no "traceEvents"': b'{"duration": 1}',
    "does not hold events": b"[1, 2]",
    "list does not hold": b"[" * 100000,
    "holds no GPU work": json.dumps([event("cpu_op", "aten::mm", 0, 1)]).encode(),
    "negative duration": json.dumps([event("kernel", "k", 0, -1)]).encode(),
    "no time": b'[{"ph": "X", "cat": "kernel", "name": "k"}]',
    "`gpulore ncu` reads it": b"NVR\0....",
    "execution trace": b'{"schema": "1.1.1-chakra.0.0.4", "nodes": []}',
    "key_averages": b"-----\n Name  Self CPU %  Self CPU\n",
    "Add `--format csv`": b" ** CUDA GPU Kernel Summary:\n\n Time (%)  Total Time (ns)  Instances\n",
    "no table of kernels": b"Time (%),Total Time (ns),Num Calls,Name\n100,5,1,cudaMalloc\n",
    "memory snapshot": b"\x80\x04\x95....",
    "`gpulore audit` reads it": b'{"mean_ttft_ms": 3}',
    "MTIA": json.dumps([event("mtia_ccp_events", "k", 1, 1)]).encode(),
    "its list does not": b'[{"a": 1}, {"a": 2}]',
    "Unpack it first": b"\xfd7zXZ\0...",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_files_are_refused_with_the_cause(tmp_path, cause):
    (path := tmp_path / "trace.json").write_bytes(REFUSED[cause])
    with pytest.raises(GpuloreError, match=cause) as caught:
        read_trace(path)
    assert caught.value.path == str(path)
    assert caught.value.hint
