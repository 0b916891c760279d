import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpulore.bench.analysis.traces.events import call_kind, host_cause, work_cause
from gpulore.bench.analysis.traces.read import read_trace
from gpulore.bench.analysis.traces.summary import summarise
from tests.bench.analysis.traces.building import CASES, RECORDED, event, launch, region, write

PLANTED = json.loads((RECORDED / "planted" / "times.json").read_text())


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("parts") / "trace.json"
    return lambda events: summarise(read_trace(write(path, events)))


def times(parts):
    return {part.name or part.cause: part.us for part in parts}


@pytest.mark.parametrize("cause", PLANTED)
def test_a_cause_planted_on_a_real_gpu_is_named_first_and_sized(cause):
    trace, timed = read_trace(RECORDED / "planted" / f"{cause}.json.gz"), PLANTED[cause]
    traced, corrected = summarise(trace), summarise(trace, timed["with_us"])
    gain = pytest.approx(timed["with_us"] - timed["without_us"], rel=0.2)
    assert (traced.largest.cause, corrected.largest.cause, corrected.largest.us) == (cause, cause, gain)
    if cause != "pageable_copy":  # the GPU is not idle while it copies
        assert traced.idle[0].cause == traced.per_step.idle[0].cause == cause
    if cause not in ("launches", "allocation"):  # the profiler lengthens these by more than a fifth
        assert traced.largest.us == gain


@pytest.mark.parametrize("stall_at", [0, 1000], ids=["before each step", "after each step"])
def test_the_gaps_between_steps_are_part_of_a_step(run, stall_at):
    events = []
    for at in range(100, 63100, 21000):
        step = at + (0 if stall_at else 20000)
        events += [
            region("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__", at + stall_at, 20000)
        ]
        events += [region("step", step, 1000), *launch("k", step, step + 10, 990)]
    step = run(events).per_step
    assert (step.wall_us, times(step.parts)) == (21000, {"loader": 20000, "compute": 990, "launches": 10})


@pytest.mark.parametrize(("names", "largest"), [(range(4), ("IO", 2000)), ([0, 1, 0, 1], ("IO 0", 1000))])
def test_regions_that_are_numbered_by_round_are_one_cause(run, names, largest):
    events = []
    for at, number in zip(range(1000, 5000, 1000), names, strict=True):
        events += [region(f"IO {number}", at, 500), *launch("k", at + 500, at + 500, 500)]
    worst = run(events).largest
    assert (worst.name, worst.us) == largest


def test_compute_hides_communication_and_both_hide_copies(run):
    copy = event("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", 250, 150, bytes=3_000_000)
    result = run(
        [event("kernel", "gemm", 100, 100), event("kernel", "ncclDevKernel_AllReduce", 150, 150), copy]
    )
    assert times(result.parts) == {"compute": 100, "communication": 100, "pinned_copy": 100}
    assert (result.communication_us, result.exposed_communication_us) == (150, 100)
    assert result.by_copy[0].bytes_per_second == pytest.approx(20e9)


@pytest.mark.parametrize(
    ("host", "idle"),
    [
        ([], {"unknown": 5000}),
        ([region("tokenise", 1000, 4000)], {"tokenise": 4000, "unknown": 1000}),
        ([region("outer", 500, 5501), region("inner", 900, 5101)], {"inner": 5000}),
        ([event("cpu_op", "aten::randn", 1000, 5000)], {"aten::randn": 5000}),
        ([region("tokenise", 1000, 5000, thread=2)], {"unknown": 5000}),
        (
            [region("log", 1000, 5000), event("python_function", "Python GC", 1000, 3000)],
            {"garbage_collection": 3000, "log": 2000},
        ),
        (
            [event("cuda_runtime", "cudaMalloc", 1000, 4900, correlation=1)],
            {"allocation": 4900, "launches": 100},
        ),
        (
            [event("cuda_runtime", "cudaStreamSynchronize", 300, 700, correlation=1)],
            {"synchronisation": 750, "unknown": 4250},
        ),
    ],
)
def test_a_gap_goes_to_what_the_launching_thread_did(run, host, idle):
    assert times(run([*launch("a", 10, 10, 990), *launch("b", 6000, 6000, 10), *host]).idle) == idle


def test_the_host_is_not_blamed_for_work_that_it_launched_in_time(run):
    events = [*launch("a", 10, 10, 990), *launch("b", 20, 6000, 10), region("log", 1000, 5000)]
    assert times(run(events).idle) == {"queued": 5000}


def test_one_wait_is_not_blamed_for_a_long_run_of_tiny_launches(run):
    events = [
        *launch("a", 10, 10, 9990),
        event("cuda_runtime", "cudaDeviceSynchronize", 20, 9980, correlation=1),
    ]
    events += [item for at in range(10010, 11010, 10) for item in launch("tiny", at, at, 1)]
    assert times(run(events).idle) == {"launches": 864, "synchronisation": 37}


moments = st.tuples(st.integers(1, 5000), st.integers(1, 900))
names = st.sampled_from(["k", "ncclKernel"])


@given(
    st.lists(st.tuples(names, moments), min_size=1, max_size=8),
    st.lists(st.tuples(st.sampled_from(["step", "data", "r"]), moments), max_size=6),
)
def test_the_parts_add_up(run, work, regions):
    events = [item for name, (at, length) in work for item in launch(name, at, at + length % 400, length)]
    result = run(events + [region(name, *place) for name, place in regions])
    for totals in (result, result.per_step):
        assert sum(part.us for part in totals.parts) == pytest.approx(totals.wall_us, abs=0.01)
    assert sum(part.us for part in result.idle) == pytest.approx(
        result.wall_us - result.gpu_busy_us, abs=0.01
    )


@pytest.mark.parametrize(
    "name",
    [
        "cudaGraphAddMemcpyNode",
        "cudaGraphExecMemcpyNodeSetParams1D",
        "hipGraphAddMemcpyNodeToSymbol",
        "cuGraphMemcpyNodeGetParams",
        "__hipPushCallConfiguration",
    ],
)
def test_calls_that_only_describe_work_are_not_counted(name):
    assert call_kind(name) is None


@pytest.mark.parametrize(
    "name",
    [
        "Torch-Compiled Region: 0/0",
        "CompiledFunctionBackward",
        "## Call CompiledFxGraph f ##",
        "gcn",
        "metadata",
    ],
)
def test_running_compiled_code_and_like_names_are_no_cause(name):
    assert host_cause(name) is None


@pytest.mark.parametrize("file", ["trace.json", "deep_ep.json"])
def test_expert_parallel_traffic_is_communication(file):
    worst = summarise(read_trace(CASES / "trace-deepep" / file)).largest
    assert (worst.cause, worst.us) == ("communication", 3050)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("void dpsk::ep::internode::cached_notify<false>(int)", "communication"),
        ("dpsk::ep::internode_ll::dispatch", "communication"),
        ("mori::moe::EpCombineIntraNodeKernel", "communication"),
        ("multimem_all_gather_kernel", "communication"),
        ("a2a_dispatch_send_kernel", "communication"),
        ("void mooncake::combine<7168>", "communication"),
        ("prep_dispatch_indices", "compute"),
        ("rcclGenericKernel", "communication"),
        ("dpsk::ep::cuda::get_dispatch_layout", "compute"),
        ("deep_ep::layout::get_dispatch_layout", "compute"),
        ("triton_poi_fused_all_gather_into_tensor_0", "compute"),
        ("ReduceKernel<SmallReduce>", "compute"),
        ("flash_fwd_splitkv_combine_kernel", "compute"),
        ("cub::CCCL_300_NS::DeviceScanKernel", "compute"),
    ],
)
def test_what_communicates(name, cause):
    assert work_cause("kernel", name) == cause
