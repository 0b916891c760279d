import pytest

from gpulore.bench.inference.audit import rules
from gpulore.bench.inference.audit.judge import audit
from gpulore.bench.inference.audit.read import read_results
from tests.bench.inference.audit.fixtures import (
    DATA,
    REMOVE,
    latency,
    llama,
    record,
    results_of,
    runs,
    serve,
    throughput,
)

_IDLE = {"device": "cuda", "neighbours": 0, "driver": "580"}
_LATER = "2026-12-25T08:30:00+00:00"
_BURST = [{"ttft_ms": 900, "itl_ms": [0.002] * 63}]
_UNLABELLED = dict.fromkeys(("version", "warmups", "device", "pipeline"), REMOVE)

_CASES = {
    "one-sitting": {
        "kept": [
            [record(), record()],
            [record(), record(build={"bitsandbytes": "0.50.2"})],
            [record(duration_s=7000), record(started=_LATER)],
            [serve(), serve(pipeline="another", version="0.5")],
        ],
        "broken": [
            [record(), record(started=_LATER)],
            [record(), record(build={"torch": "2.7.0"})],
            [record(environment=_IDLE), record(environment={**_IDLE, "driver": "570"})],
            [record(), record(environment={"model": "another"})],
            [llama(), llama(build_commit="abcdef0")],
            [serve(**_UNLABELLED), serve(date="20261201-000000", **_UNLABELLED)],
        ],
        "not_recorded": [
            [record()],
            [throughput(), throughput()],
            [serve(version=REMOVE), serve()],
            [serve(device=REMOVE), serve()],
            [serve(date="2026-12-25"), serve()],
            [serve(device="AMD EPYC", date="20261225-130000"), record()],  # local time against UTC
        ],
    },
    "warm-up": {
        "kept": [[record(warmups=2)], [serve()], [record(runs=runs(140, 100, 100))]],
        "broken": [
            [record(warmups=1)],
            [record(warmups=0)],
            [serve(warmups="1")],
            [record(runs=runs(160, 100, 100))],
            [llama(samples_ns=[9e9, 2e9, 2e9])],
            [latency([5.0, 1.0, 1.0])],
        ],
        "not_recorded": [[llama()], [serve(warmups=REMOVE)], [latency()], [throughput()]],
    },
    "record-build": {
        "kept": [[record()], [llama()], [serve()]],
        "broken": [[record(build={})], [llama(build_commit="unknown")]],
        "not_recorded": [[serve(version=REMOVE, cuda_version="13.0")], [serve(version=" ")], [latency()]],
    },
    "first-token": {
        "kept": [[record()], [llama()], [llama(n_prompt=512, n_gen=0)], [serve()]],
        "broken": [
            [record(runs=_BURST)],
            [llama(n_prompt=512)],
            [serve(median_tpot_ms=REMOVE)],
            [serve(median_tpot_ms=0)],
            [throughput()],
            [latency()],
        ],
    },
    "output-length": {
        "kept": [[record(runs=runs(100, tokens=50))], [llama(n_gen=50)], [serve(total_output_tokens=200)]],
        "broken": [
            [record(runs=runs(100, 100) + runs(100, tokens=49))],
            [llama(n_gen=49)],
            [serve(total_output_tokens=199)],
        ],
        "not_recorded": [[throughput()], [latency()]],
    },
    "idle-gpu": {
        "kept": [[record(environment=_IDLE)]],
        "broken": [[record(environment={**_IDLE, "neighbours": 1})]],
        "not_recorded": [
            [record(environment={"device": "cuda"})],
            [llama(gpu_info="a card")],
            [serve()],
        ],
    },
}


@pytest.mark.parametrize(
    ("rule", "status", "objects"),
    [(rule, status, case) for rule in _CASES for status, cases in _CASES[rule].items() for case in cases],
)
def test_practice(tmp_path, rule, status, objects):
    done = audit(results_of(tmp_path, *objects))
    assert [each.verdict for each in done.assessments if each.rule.name == rule] == [status]
    alone = rule == "one-sitting" and len(objects) == 1
    severities = {"kept": [], "broken": ["error"], "not_recorded": [] if alone else ["warning"]}
    assert [finding.severity for finding in done.findings if finding.rule == rule] == severities[status]


def test_every_practice_has_a_case_that_breaks_it():
    assert [rule for rule, cases in _CASES.items() if cases["broken"]] == [
        each.name for each in rules.PRACTICES
    ]


def test_a_record_from_an_idle_gpu_has_no_findings():
    assert audit(read_results(DATA / "spin-h200.json")).findings == []


def test_a_prefill_test_is_not_too_short(tmp_path):
    done = audit(results_of(tmp_path, llama(n_prompt=512, n_gen=0)))
    assert rules.OUTPUT_LENGTH not in [each.rule for each in done.assessments]


@pytest.mark.parametrize(
    ("make", "falls_back"),
    [
        (lambda: llama(backends="CUDA"), True),
        (lambda: llama(backends="CUDA", gpu_info="a card"), False),
        (lambda: llama(backends="CUDA", n_gpu_layers=0), False),
        (llama, False),
        (lambda: record(metrics={"peak_gpu_bytes": 1e6}), True),
        (lambda: record(metrics={"peak_gpu_bytes": 1e9}), False),
    ],
)
def test_a_fall_back_to_the_cpu(tmp_path, make, falls_back):
    found = [finding.rule for finding in audit(results_of(tmp_path, make())).findings]
    assert ("cpu-fallback" in found) == falls_back


@pytest.mark.parametrize(
    ("result", "noisy"),
    [
        (record(runs=runs(80, 100, 120)), True),
        (record(runs=runs(95, 100, 105)), False),
        (serve(std_tpot_ms=9), False),
    ],
)
def test_runs_that_disagree(tmp_path, result, noisy):
    found = [finding.rule for finding in audit(results_of(tmp_path, result)).findings]
    assert ("noisy-runs" in found) == noisy


def test_requests_that_a_file_does_not_account_for_are_not_called_failed():
    done = audit(read_results(DATA / "vllm-serve-e2el.json"))
    errors = {finding.rule: finding.message for finding in done.findings if finding.severity == "error"}
    assert (set(errors), done.results[0].serving.failed) == ({"first-token"}, None)
    (warning,) = (finding for finding in done.findings if finding.rule == "uncounted-requests")
    assert warning.message.startswith("3 of the 4 requests asked for completed")
