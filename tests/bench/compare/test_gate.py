"""The gate, and the forms in which a result is shared."""

import json

import pytest

from gpulore import GpuloreError
from tests.bench.compare.simulation import SimulatedGpu


def compared(slowdown, seed=0, noise=0.002, us=1000, **options):
    gpu = SimulatedGpu(seed, noise)
    return gpu.compare(gpu.function(us), gpu.function(us * (1 + slowdown)), **options)


def passes(result):
    try:
        result.require(max_slowdown=0.03)
    except AssertionError:
        return False
    return True


def test_on_a_noisy_machine_unchanged_code_passes_and_a_slowdown_fails():
    for seed in range(10):
        assert passes(compared(0, seed, noise=0.3, budget=1, max_slowdown=0.03))
        assert not passes(compared(0.2, seed, noise=0.3, budget=1, max_slowdown=0.03))


def test_a_limit_that_is_known_beforehand_is_sampled_for():
    result = compared(0.04, noise=0.05, max_slowdown=0.03)
    with pytest.raises(AssertionError, match=r"(?s)slower by 3.* and 3.0% is allowed.*wall time"):
        result.require()


def test_a_pass_says_what_it_could_have_missed(capsys):
    compared(0.02).require(max_slowdown=0.03)
    assert "could have missed a slowdown of up to 2." in capsys.readouterr().out


@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_long_call_that_triples_fails(noise):
    result = compared(2, noise=noise, us=8e5, max_slowdown=0.03)
    assert result.record["gate"]["passed"] is False


def test_a_gate_that_cannot_tell_fails_and_says_so():
    gate = compared(0, noise=1, us=2e6, max_slowdown=0.03).record["gate"]
    assert (gate["passed"], "could not tell" in gate["message"]) == (False, True)


def test_an_invalid_result_and_another_verdict_fail():
    assert not passes(SimulatedGpu().compare(lambda: 1, lambda: 2))
    with pytest.raises(AssertionError, match="is equivalent, not faster"):
        compared(0).require("faster")


@pytest.mark.parametrize(("verdicts", "limit"), [((), None), (("quick",), None), ((0.03,), None), ((), 3)])
def test_a_gate_that_makes_no_sense_is_an_error(verdicts, limit):
    with pytest.raises(GpuloreError):
        compared(0).require(*verdicts, max_slowdown=limit)


def test_markdown_begins_with_the_verdict_and_folds_the_rest():
    shown, folded = compared(0.1).to_markdown().split("<details>")
    assert shown.startswith("### slower: speed-up 0.9")
    assert "| wall time" in shown
    assert "- Cache: warm" in folded
    assert "|  |" not in shown + folded


def test_the_command_gates_a_saved_record_and_feeds_bencher(cli, tmp_path):
    compared(0.1).save(saved := tmp_path / "r.json")
    assert cli("compare", "--from", saved, "--max-slowdown", "0.2").exit_code == 0
    run = cli("compare", "--from", saved, "--max-slowdown", "3%", "--format", "bencher")
    assert (run.exit_code, "The gate fails" in run.stderr) == (1, True)
    metrics = json.loads(run.stdout)
    assert metrics["<lambda> (baseline)"]["latency"]["value"] == pytest.approx(1e6, rel=0.01)
    newer = json.loads(cli("compare", "--from", saved, "--format", "bencher-v1").stdout)
    assert newer == {name: [{"measures": measures}] for name, measures in metrics.items()}
    speedup = metrics["<lambda>"]["speedup"]
    assert speedup["lower_value"] < speedup["value"] < speedup["upper_value"] < 0.92
