"""From time to code: operators, the user's functions, and CUDA graphs."""

from pathlib import Path

import msgspec
import pytest

from gpulore.bench.analysis.traces.blocks import explanation_blocks
from gpulore.bench.analysis.traces.explain import Explanation, explain_traces
from gpulore.bench.analysis.traces.read import read_trace
from gpulore.bench.analysis.traces.stacks import frame_of
from gpulore.bench.analysis.traces.summary import summarise
from gpulore.bench.analysis.traces.waiting_blocks import diagnosis
from gpulore.support.report import Text
from tests.bench.analysis.traces.building import RECORDED, event, launch, region, write

LLAMA = Path(__file__).parents[4] / "examples/recorded/training.json.gz"
H100 = {"deviceProperties": [{"name": "NVIDIA H100 80GB HBM3"}]}


@pytest.fixture
def run(tmp_path):
    return lambda events, **header: summarise(read_trace(write(tmp_path / "trace.json", events, **header)))


def frame(function, start, length, file="train.py", thread=1):
    return event("python_function", f"{file}(7): {function}", start, length, thread)


def product(m, k, n, dtype, us, kernel="gemm", name="aten::mm"):
    inputs = {"Input Dims": [[m, k], [k, n]], "Input type": [dtype] * 2}
    return [frame("project", 5, 20), event("cpu_op", name, 8, 10, **inputs), *launch(kernel, 10, 12, us)]


def test_a_real_step_is_traced_to_its_function_and_its_operators():
    trace = read_trace(LLAMA)
    result = summarise(trace)
    log_norms = "gpu_training_trace.py:14 in log_norms"
    assert (result.largest.cause, result.largest.source) == ("synchronisation", log_norms)
    assert next(part for part in result.idle if part.cause == "synchronisation").source == log_norms
    assert {row.source: row.synchronisations for row in result.by_source} == {
        "gpu_training_trace.py:25 in <module>": 1,
        log_norms: 39,
    }
    backward, forward = result.by_operator[:2]
    assert (forward.name, forward.shapes, forward.dtypes) == (
        "aten::_log_softmax",
        [[8192, 32000]],
        ["float32"],
    )
    assert "SoftMaxForward" in forward.kernels[0]
    assert forward.share_of_limit == pytest.approx(2 * 8192 * 32000 * 4 / 1.3e-3 / 3.35e12, rel=0.01)
    assert backward.library == forward.library == "transformers/loss/loss_utils.py:32 in fixed_cross_entropy"
    total = sum(item.end - item.start for item in trace.whole.work)
    assert sum(row.sum_us for row in result.by_operator) == pytest.approx(total)
    assert not any(row.advice for row in result.by_operator)
    assert summarise(trace, untraced_us=30_000).largest.cause == "synchronisation"


def planted(fault):
    """The first step of a trace that ``tools/benchmarks/planted_training.py`` recorded on an H200.

    Unread events and arguments are cut, and so are views, and PyTorch's frames of under 250 µs.
    """
    result = explain_traces([read_trace(RECORDED / "planted_training" / f"{fault}.json.gz")])
    return result.runs[0], next(diagnosis(result.runs[0]))


@pytest.mark.parametrize(
    ("fault", "cause", "function"),
    [
        ("slow_loader", "is host work", "verify_shard"),
        ("tiny_launches", "is launches", "augment"),
        ("float32_product", "float32 operators", "feed_forward"),
        ("hidden_syncs", "is synchronisation", "count_hits"),
        ("pageable_copy", "is pageable copies", "log_features"),
        ("allocator_churn", "is allocation", "release_memory"),
        ("none", "No other part takes 5%", "forward"),
    ],
)
def test_a_fault_in_real_training_is_named_first_with_its_function(fault, cause, function):
    said = planted(fault)[1].text
    assert cause in said
    assert f" in {function}`" in said


def test_work_queued_before_the_recording_is_neither_idle_time_nor_an_operator():
    result, first = planted("float32_product")
    assert result.gpu_busy_us / result.wall_us > 0.98
    assert result.by_operator[0].name == "aten::mm"
    assert "take 70." in first.text


def test_an_explanation_reads_back_as_it_was_saved():
    result = explain_traces([read_trace(LLAMA), read_trace(RECORDED / "training.json.gz")], ["launches"])
    assert msgspec.json.decode(msgspec.json.encode(result), type=Explanation) == result


@pytest.mark.parametrize(
    ("host", "cause"),
    [
        ([], "region"),
        ([frame("sort", 1100, 4000, "numpy/core/fromnumeric.py")], "region"),
        ([event("python_function", "<built-in function collect>", 1010, 4900)], "garbage_collection"),
        ([event("cuda_runtime", "cudaFree", 1010, 4900, correlation=1)], "allocation"),
        ([region("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", 990, 5005)], "loader"),
        ([frame("<listcomp>", 1010, 4900), frame("step", 1020, 4800, "torch/optim/adam.py")], "region"),
    ],
)
def test_a_gap_names_the_users_innermost_function(run, host, cause):
    events = [*launch("a", 10, 10, 990), *launch("b", 6000, 6000, 10), frame("main", 0, 7000)]
    worst = run([*events, frame("slow", 1000, 4990), *host]).largest
    assert (worst.cause, worst.source) == (cause, "train.py:7 in slow")
    assert worst.us > 4800


def test_the_gaps_after_a_wait_belong_to_the_function_that_waited(run):
    events = [*launch("a", 10, 10, 990), *launch("b", 1200, 1200, 10), frame("forward", 1001, 300)]
    wait = event("cuda_runtime", "cudaStreamSynchronize", 20, 980, correlation=1)
    worst = run([*events, wait, frame("log", 15, 985)]).largest
    assert (worst.cause, worst.source, worst.us) == ("synchronisation", "train.py:7 in log", 200)


def test_launches_that_no_faster_host_would_hide_are_named_despite_stacks(run):
    events = [*launch("big", 1, 2, 5000), frame("forward", 0, 3), frame("loop", 5600, 10_000)]
    events += [event("cuda_runtime", "cudaFree", 4000, 1000, correlation=2), region("data", 4600, 1500)]
    events += [item for at in range(6100, 15_600, 20) for item in launch("tiny", at, at, 1)]
    result = run(events)
    assert {part.cause: part.us for part in result.parts}["loader"] > 0.05 * result.wall_us
    assert (result.largest.cause, result.largest.source) == ("launches", "train.py:7 in loop")


def test_launches_that_stacks_may_have_caused_do_not_lead_the_report(tmp_path):
    events = [item for at in range(10, 2000, 100) for item in launch("k", at, at, 80)]
    trace = read_trace(write(tmp_path / "t.json", [*events, frame("forward", 0, 2000)]))
    said = [block.text for block in explanation_blocks(explain_traces([trace])) if isinstance(block, Text)]
    assert "No other part is certain to take 5%" in said[1]
    assert "may have caused 380 µs of the 380 µs" in said[3]


@pytest.mark.parametrize(
    ("name", "is_own"),
    [
        ("train.py(3): main", True),
        ("/home/me/python/train.py(3): main", True),
        ("C:\\work\\model.py(3): forward", True),
        ("/tmp/ipykernel_7/123.py(3): <module>", True),
        ("transformers/trainer.py(3): train", False),
        ("/v/lib/python3.12/site-packages/rare/x.py(3): f", False),
        ("/src/sglang/python/sglang/srt/x.py(3): f", False),
        ("torch/nn/modules/module.py(3): _call_impl", None),
        ("/v/lib/python3.12/site-packages/torch/x.py(3): f", None),
        ("/usr/lib/python3.12/threading.py(3): run", None),
        ("/tmp/torchinductor_me/ab/cabc.py(3): call", None),
        ("<frozen os>(3): get", None),
        ("nn.Module: Linear_0", None),
    ],
)
def test_whose_code_a_frame_is(name, is_own):
    assert (frame_of(name) and frame_of(name).is_own) is is_own


def test_a_kernel_counts_for_the_innermost_operator_in_any_order_of_events(run):
    events = [event("cpu_op", "aten::t", 10, 2), event("cpu_op", "aten::mm", 20, 9)]
    events += [event("cpu_op", "aten::linear", 10, 40), event("cpu_op", "aten::add", 0, 99, thread=2)]
    events += launch("a", 21, 100, 1) + launch("b", 25, 110, 2) + launch("c", 35, 120, 4)
    rows = run(events + launch("d", 60, 130, 8)).by_operator
    assert [(row.name, row.count, row.sum_us) for row in rows] == [
        ("(no operator)", 1, 8),
        ("aten::linear", 1, 4),
        ("aten::mm", 1, 3),
    ]


@pytest.mark.parametrize(
    ("events", "share", "advice"),
    [
        (product(4096, 4096, 4096, "float", 2700), 0.76, "mixed_precision"),
        (
            product(4096, 4096, 4096, "float", 400, "sm90_xmma_gemm_f32f32_tf32f32_f32"),
            0.69,
            "mixed_precision",
        ),
        (product(2, 8192, 8192, "float", 100), 0.80, None),
        (product(4096, 4096, 4096, "c10::BFloat16", 180), 0.77, None),
        (product(4096, 4096, 4095, "c10::Half", 800), 0.17, "padding"),
        (product(4095, 4096, 4096, "c10::Half", 800), 0.17, None),
        (product(4096, 4096, 4096, "c10::Half", 10), None, None),
        (product(4096, 4096, 4096, "float", 2700, name="mine::mm"), None, None),
    ],
)
def test_an_operator_is_set_against_the_cards_limit(run, events, share, advice):
    (row,) = run(events, **H100).by_operator
    assert (row.share_of_limit, row.advice) == (pytest.approx(share, abs=0.01), advice)


def test_advice_comes_first_with_its_function_and_claim_on_any_card(tmp_path):
    result = explain_traces(
        [read_trace(write(tmp_path / "t.json", product(4096, 4096, 4096, "float", 2700)))]
    )
    _, found, advice, *_ = (block.text for block in explanation_blocks(result) if isinstance(block, Text))
    assert result.runs[0].by_operator[0].share_of_limit is None
    assert "50.9 TFLOP/s. It is at `train.py:7 in project`" in found
    assert ("mixed precision" in advice, "kernel-bounds.md#" in advice) == (True, True)


@pytest.mark.parametrize(
    "dims", ["[[2, 2]]", [[2, "x"], [2, 2]], [[[2], [2]], 5], [[10**200] * 2] * 2, [[-2, 2]] * 2]
)
def test_shapes_that_cannot_be_read_give_no_rate(run, dims):
    operator = event("cpu_op", "aten::mm", 8, 10, **{"Input Dims": dims, "Input type": ["float"] * 2})
    (row,) = run([operator, *launch("k", 10, 12, 5)], **H100).by_operator
    assert (row.sum_us, row.flops_per_second) == (5, None)


def test_kernels_are_grouped_by_graph_and_by_name(run):
    events = []
    for at, names in ((10, "aab"), (20, "c"), (30, "aba")):
        events.append(event("cuda_runtime", "cudaGraphLaunch", at, 1, correlation=at))
        events += [event("kernel", name, 10 * at + 9 * n, 4, correlation=at) for n, name in enumerate(names)]
    graphs = run(events + launch("a", 40, 900, 1)).by_graph
    assert [(row.launches, {k.name: k.count for k in row.by_kernel}) for row in graphs] == [
        (2, {"a": 4, "b": 2}),
        (1, {"c": 1}),
    ]
    (real,) = summarise(read_trace(RECORDED / "training.json.gz")).by_graph
    assert (real.launches, sum(row.count for row in real.by_kernel)) == (3, 9)
