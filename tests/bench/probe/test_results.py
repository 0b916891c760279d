import contextlib
import copy
import re
import subprocess
import sys

import pytest

from gpulore.bench.probe.registry import CHECK_IDS
from gpulore.bench.probe.report import run_report
from gpulore.bench.probe.results import read_run
from gpulore.support.errors import GpuloreError
from gpulore.support.render import to_html
from tests.bench.probe.synthetic import experiment_record, gpu_record, samples_for


def read_changed(**changes):
    record = gpu_record("input-data")
    record["checks"][0].update(changes)
    return read_run(record, "r.json").results[0]


@pytest.mark.parametrize(
    ("changes", "edited", "verdict"),
    [
        ({}, (), "reproduced"),
        ({"verdict": "not_reproduced"}, ("verdict",), "reproduced"),
        ({"verdict": "skipped"}, ("verdict",), "reproduced"),
        ({"summary": "Zeros run twice as fast."}, ("summary",), "reproduced"),
        ({"figures": {"random_us": 1600, "zeros_us": 800, "speedup": 2}}, ("figures",), "reproduced"),
        ({"samples": samples_for("input-data", False)}, ("verdict", "summary", "figures"), "not_reproduced"),
        ({"samples": None}, ("verdict",), "skipped"),
    ],
)
def test_an_edit_is_named_and_the_samples_decide(changes, edited, verdict):
    result = read_changed(**changes)
    assert (result.state, result.edited, result.verdict) == (
        "edited" if edited else "current",
        edited,
        verdict,
    )


def test_an_older_judges_verdict_is_replaced_without_blame():
    result = read_changed(judge=0, verdict="inconclusive", summary="Other words.")
    assert (result.state, result.edited, result.verdict) == ("older", (), "reproduced")


@pytest.mark.parametrize("changes", [{"judge": 99}, {"id": "a-later-check"}])
def test_what_this_release_cannot_judge_is_no_evidence(changes):
    result = read_changed(**changes)
    assert (result.state, result.verdict, result.charts()) == ("newer", "inconclusive", ())


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("NVIDIA H100 80GB HBM3", "H100"),
        ("NVIDIA H200", "H200"),
        ("NVIDIA A100-SXM4-40GB MIG 1g.5gb", "A100"),
        ("Tesla T4", "T4"),
        ("NVIDIA GeForce RTX 3050 Laptop GPU", "RTX 3050 Laptop GPU"),
    ],
)
def test_the_cards_short_name(model, name):
    record = gpu_record("timers")
    record["environment"]["model"] = model
    assert read_run(record, "r.json").gpu == name


@pytest.mark.parametrize("changes", [{"device": "cpu"}, {"capability": None}])
def test_a_cpu_record_is_no_gpu_evidence(changes):
    record = gpu_record("timers")
    record["environment"].update(changes)
    assert read_run(record, "r.json").gpu is None


def test_what_this_release_does_not_know_is_saved_again_as_it_was():
    record = gpu_record("timers", "amdahl") | {"comment": "rack 4"}
    record["checks"][0] |= {"judge": 99, "samples": {"layout": ["new"], "telemetry": {}}}
    assert read_run(copy.deepcopy(record), "r.json").record == record


def test_samples_of_the_wrong_type_are_refused_with_their_place():
    with pytest.raises(GpuloreError, match=r"check input-data cannot be judged .*`pairs_us\[1\]\[0\]`"):
        read_changed(samples={"pairs_us": [[1], ["fast"]], "telemetry": {}})


def test_judging_loads_no_timers_and_no_child_processes():
    code = (
        "import sys; from gpulore.bench.probe.results import CHECK_IDS, load_check; "
        "list(map(load_check, CHECK_IDS)); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True, text=True).stdout
    assert re.findall(r"gpulore\.bench\.measure\.(\w+)", loaded) == ["device"]


def test_a_check_recorded_twice_is_refused():
    record = gpu_record("timers")
    record["checks"] *= 2
    with pytest.raises(GpuloreError, match=r"r\.json: check timers is there twice"):
        read_run(record, "r.json")


@pytest.mark.parametrize(
    ("check_id", "readings", "cautions"),
    [
        ("amdahl", {"neighbours": [0, 1]}, ["Another process used this GPU during amdahl. Run those again."]),
        ("amdahl", {"throttle": [4, 0x20]}, ["Heat or the power supply slowed this GPU during amdahl."]),
        ("neighbour", {"neighbours": [0, 1]}, []),
    ],
)
def test_the_report_warns_of_what_telemetry_saw(check_id, readings, cautions):
    record = gpu_record(check_id)
    record["checks"][0]["samples"]["telemetry"].update(readings)
    blocks = run_report(read_run(record, "r.json")).blocks
    assert [block.text for block in blocks if getattr(block, "tone", "") == "warn"] == cautions


def places(value, at=()):
    """The path to every part of a record, with one item standing for each list."""
    yield at
    if isinstance(value, dict | list) and value:
        for key in value if isinstance(value, dict) else [0]:
            yield from places(value[key], (*at, key))


@pytest.mark.parametrize("check_id", [*CHECK_IDS, "an-experiment"])
def test_damage_anywhere_is_shown_or_refused_but_never_a_traceback(check_id):
    sound = gpu_record(check_id) if check_id in CHECK_IDS else experiment_record(check_id, "")
    refused = 0
    for *parents, key in list(places(sound))[1:]:
        if check_id != "timers" and parents[2:3] != ["samples"]:
            continue  # the rest of a record is the same for every check
        for junk in (None, "x", [], {}, 0, -1, float("nan"), 10**400):
            record = holder = copy.deepcopy(sound)
            for parent in parents:
                holder = holder[parent]
            holder[key] = junk
            refused += 1
            with contextlib.suppress(GpuloreError):
                to_html(run_report(read_run(record, "r.json")))
                refused -= 1
    assert refused
