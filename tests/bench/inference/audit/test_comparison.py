import pytest

from gpulore import GpuloreError
from gpulore.bench.inference.audit.comparison import compare
from gpulore.bench.inference.audit.judge import audit
from gpulore.bench.inference.audit.read import read_results
from gpulore.bench.inference.audit.report import to_json
from tests.bench.inference.audit.fixtures import DATA, REMOVE, llama, record, results_of, serve


@pytest.fixture
def said(tmp_path):
    return lambda *objects, vary=(): [
        f"{finding.severity}[{finding.rule}] {finding.message}"
        for finding in compare(results_of(tmp_path, *objects), vary)
    ]


def test_every_difference_besides_the_one_under_test_is_named(said):
    other = record(dimensions={"dtype": "nf4", "cache": "static", "prompt_tokens": 512, "threads": 8})
    assert said(record(), other, vary=["dtype"]) == [
        "error[dimension-differs] prompt_tokens differs: 64 against 512",
        "error[dimension-differs] cache differs: dynamic against static",
        "error[dimension-differs] threads differs: 1 against 8",
    ]


def test_with_nothing_under_test_one_difference_warns_and_two_fail(said):
    assert said(llama(), llama(flash_attn=True)) == [
        "warning[dimension-differs] attention differs: standard against flash"
    ]
    assert [line[:5] for line in said(llama(), llama(type_k="q8_0", n_depth=512))] == ["error", "error"]


def test_spelling_is_no_difference(said):
    other = record(dimensions={"dtype": "fp32", "provider": "CPU", "prompt_tokens": "64", "threads": 1.0})
    assert said(record(), other) == []


def test_a_servers_mean_length_may_wander_by_one_percent(said):
    assert said(serve(), serve(total_output_tokens=257)) == []
    assert "64 against 70" in said(serve(), serve(total_output_tokens=280))[0]
    assert "128 against 129" in said(llama(n_gen=128), llama(n_gen=129))[0]


def test_prefill_and_decode_tests_are_compared_apart():
    assert list(compare(read_results(DATA / "llama-bench.json"), ["dtype"])) == []


def test_a_setting_of_a_later_llama_bench_is_compared_too(said):
    assert said(llama(n_new=1), llama(n_new=2)) == ["warning[dimension-differs] n_new differs: 1 against 2"]


def test_what_is_not_recorded_is_not_taken_to_be_equal(said):
    unknown = "warning[dimension-unknown] not recorded, so they may differ unseen: "
    assert said(record(), record(dimensions={"cache": REMOVE})) == [unknown + "cache"]
    assert said(serve(dtype=REMOVE), serve(dtype=REMOVE)) == [unknown + "dtype"]


def test_two_tools_are_not_asked_for_each_others_settings(said):
    lines = said(llama(), record(), vary=["pipeline"])
    assert "warning[mixed-tools] llama-bench and gpulore put different work inside their timers" in lines
    assert not any("n_ubatch" in line for line in lines)


@pytest.mark.parametrize("name", ["dtype", "build"])
def test_a_dimension_under_test_that_stays_the_same(said, name):
    (line,) = said(record(), record(), vary=[name])
    assert line.startswith(f"warning[nothing-varies] {name} is under test")


@pytest.mark.parametrize(
    ("name", "other"), [("build", llama(build_commit="abcdef0")), ("device", llama(cpu_info="another"))]
)
def test_the_build_or_the_device_may_be_under_test(tmp_path, name, other):
    found = audit(results_of(tmp_path, llama(), other), [name]).findings
    assert {finding.rule for finding in found} == {"warm-up", "noisy-runs"}


def test_a_misspelt_dimension(tmp_path):
    with pytest.raises(GpuloreError, match="Did you mean dtype"):
        audit(results_of(tmp_path, record(), record()), ["dtpye"])


def test_only_results_of_the_same_workload_are_compared(tmp_path):
    grid = [
        record(dimensions={"dtype": dtype, "prompt_tokens": tokens})
        for dtype in ("f32", "nf4")
        for tokens in (64, 512)
    ]
    done = audit(results_of(tmp_path, *grid), ["dtype"])
    assert (done.findings, [bool(each["ratios"]) for each in to_json(done)["results"]]) == (
        [],
        [False, False, True, True],
    )
    for unmatched in (grid[:3], [grid[0], grid[0], grid[3], grid[3]]):
        (error,) = audit(results_of(tmp_path, *unmatched), ["dtype"]).findings
        assert (error.severity, error.message) == ("error", "prompt_tokens differs: 64 against 512")


def test_each_thing_is_said_once_and_none_about_a_gpu_to_a_cpu():
    names = (
        "genai-fp32.json",
        "genai-int4.json",
        "transformers-f32.json",
        "llama-bench.json",
        "llama-bench.csv",
    )
    found = audit([result for name in names for result in read_results(DATA / name)]).findings
    assert len({(finding.rule, finding.message) for finding in found}) == len(found)
    assert [finding.rule for finding in found].count("warm-up") == 1
    assert not [finding for finding in found if "gpu" in f"{finding.rule} {finding.claim}"]
