import json

import numpy as np
import pytest

from gpulore import Comparison, GpuloreError
from tests.bench.compare.simulation import SimulatedGpu


@pytest.fixture(scope="module")
def results():
    gpu = SimulatedGpu()
    return {
        "capped": gpu.compare(
            gpu.function(4000, power=1.25), gpu.function(3970, power=0.6, name="frugal"), explain=True
        ),
        "long": gpu.compare(gpu.function(2e6), gpu.function(1e6)),
        "refused early": gpu.compare(lambda: 1, lambda: 2),
        "refused late": gpu.compare(gpu.function(1000), gpu.function(0, launches=0)),
    }


def test_every_kind_of_record_fits_the_schema_and_shows_again_as_it_was(results, root, tmp_path):
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads((root / "tools/gpulore/schemas/comparison.schema.json").read_text())
    for result in results.values():
        result.save(tmp_path / "r.json")
        jsonschema.validate(json.loads((tmp_path / "r.json").read_text()), schema)
        assert Comparison.load(tmp_path / "r.json") == result
        for shown in (str(result), repr(result), result.to_markdown(), result.to_html()):
            assert result.verdict in shown


def test_the_report_says_what_was_timed(results):
    text = " ".join(str(results["capped"]).split())
    for part in ("wall time *", "under sustained load", "kernel time", "Cache warm"):
        assert part in text
    assert results["capped"].to_html().count("<svg") >= 3


def test_each_sides_time_is_offered(results):
    slow, refused = results["long"], results["refused late"]
    assert (slow.baseline_us, slow.candidate_us) == pytest.approx((2e6, 1e6), rel=0.01)
    assert (refused.baseline_us, refused.candidate_us) == (None, None)


def test_an_edited_verdict_does_not_survive_loading(results, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps({**results["refused late"].record, "verdict": "faster"}))
    assert Comparison.load(tmp_path / "r.json").verdict == "invalid"


@pytest.mark.parametrize("value", [None, "x", [], [{}], {}, float("nan")])
def test_a_damaged_record_is_refused_or_still_shows(results, tmp_path, value):
    record, refused = {**results["long"].record}, 0
    damaged = [{**record, key: value} for key in record]
    damaged += [{**record, "passes": [{**record["passes"][0], key: value}]} for key in record["passes"][0]]
    for each in damaged:
        (tmp_path / "r.json").write_text(json.dumps(each))
        try:
            Comparison.load(tmp_path / "r.json").save(tmp_path / "again.json")
        except GpuloreError:
            refused += 1
    assert refused >= 8


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("seconds", "long", "got `str` - at `seconds`"),
        ("seconds", float("inf"), "NaN or an infinity"),
        ("passes", [], "why nothing was timed"),
        ("options", {"alpha": 7}, "alpha cannot be 7"),
        ("baseline", {"name": "f", "launches": 1}, "`device_us`"),
        ("observations", {"counters": {"baseline": {}}}, "missing required field"),
    ],
)
def test_damage_is_named_with_its_file(results, tmp_path, key, value, cause):
    (tmp_path / "r.json").write_text(json.dumps({**results["long"].record, key: value}))
    with pytest.raises(GpuloreError, match=f"r.json: the record is damaged: .*{cause}"):
        Comparison.load(tmp_path / "r.json")


def test_what_its_owner_added_to_a_record_survives_loading(results, tmp_path):
    record = results["long"].record
    noted = Comparison({**record, "commit": "abc", "environment": {**record["environment"], "rack": 7}})
    noted.save(tmp_path / "r.json")
    assert Comparison.load(tmp_path / "r.json") == noted


def test_the_record_is_plain_json_even_from_numpy_options():
    gpu = SimulatedGpu()
    result = gpu.compare(gpu.function(900), gpu.function(800), budget=np.float64(1))
    assert repr(result.record) == repr(json.loads(json.dumps(result.record)))
    assert type(result.verdict) is str
