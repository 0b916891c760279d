import pytest

from gpulore.bench.analysis.statistics import Estimate
from gpulore.bench.probe.registry import CHECK_IDS, EXPERIMENT_IDS, load_check
from gpulore.bench.probe.results import judge_samples
from gpulore.bench.probe.verdict import by_ratio, by_size
from gpulore.support.svg import to_svg
from tests.bench.probe.synthetic import judged, samples_for


def test_every_file_of_checks_is_registered(root):
    files = (root / "tools/gpulore/bench/probe/checks").glob("[a-z]*.py")
    assert {file.stem.replace("_", "-") for file in files} == {*CHECK_IDS, "pairs"} - set(EXPERIMENT_IDS)


@pytest.mark.parametrize("check_id", CHECK_IDS)
@pytest.mark.parametrize(("present", "verdict"), [(True, "reproduced"), (False, "not_reproduced")])
def test_the_verdict_follows_the_effect(check_id, present, verdict):
    for seed in range(3):
        entry, samples = judge_samples(check_id, samples_for(check_id, present, seed))
        assert entry.verdict == verdict
    assert all("<svg" in to_svg(chart) for chart in load_check(check_id).charts(samples))


@pytest.mark.parametrize(
    ("effect", "verdict"),
    [(0.1, "reproduced"), (0.09, "inconclusive"), (0.04, "not_reproduced"), (-1, "not_reproduced")],
)
def test_a_band_lies_between_the_two_verdicts(effect, verdict):
    assert by_size(effect, 0.1) == verdict


@pytest.mark.parametrize("interval", [None, (0.9, 1.5)])
def test_a_large_ratio_in_noise_is_inconclusive(interval):
    assert by_ratio(Estimate(1.3, interval, 8), 0.05) == "inconclusive"


def scale(times, factor):
    times[:] = [time * factor for time in times]


@pytest.mark.parametrize(
    ("check_id", "spoil"),
    [
        ("timers", lambda s: [scale(s["times_us"][timer][-1], 2) for timer in list(s["times_us"])[1:]]),
        ("placement", lambda s: scale(s["times_us"]["control"][0], 1.01)),
        ("warm-up", lambda s: s.update(times_us=[400] + [100, 200, 300] * 20)),
        ("side-stream", lambda s: scale(s["times_us"]["events_joined"], 0.01)),
        ("run-order", lambda s: [scale(trial[0], 1.1) for trial in s["trials_us"]["paired"]]),
        ("carry-over", lambda s: scale(s["pairs_us"]["less_work"][0][0], 0.875)),
        ("amdahl", lambda s: scale(s["pairs_us"]["untouched"][1], 0.8)),
        ("work-counts", lambda s: scale(s["unfused"]["read_bytes"], 0.1)),
        ("launches", lambda s: scale(s["control_us"][0], 1.2)),
        ("page-cache", lambda s: scale(s["control_us"][0], 0.8)),
    ],
)
def test_a_control_that_fails_makes_the_check_inconclusive(check_id, spoil):
    samples = samples_for(check_id)
    spoil(samples)
    assert judged(check_id, samples).verdict == "inconclusive"


def test_exact_events_do_not_reproduce_the_timers_claim():
    samples = samples_for("timers")
    samples["times_us"]["events_blocked"] = samples["times_us"]["cupti"]
    assert judged("timers", samples).verdict == "not_reproduced"


def test_the_machine_slowing_for_good_is_not_blamed_on_the_neighbour():
    samples = samples_for("neighbour")
    samples["after"] = samples["beside"]
    assert judged("neighbour", samples).verdict == "not_reproduced"


@pytest.mark.parametrize(("counts", "noticed"), [((0, 1), True), ((2, 2), False), ((None, None), None)])
def test_whether_the_neighbour_was_noticed(counts, noticed):
    samples = samples_for("neighbour")
    samples["before"]["neighbours"], samples["beside"]["neighbours"] = counts
    assert judged("neighbour", samples).figures["noticed"] is noticed


def test_the_shortfall_of_a_token_rate_is_exact():
    samples = {"prompts": [512], "outputs": [8, 50], "tokens_us": [[[9000] + [1000] * 49]], "telemetry": {}}
    figures = judged("prefill-decode", samples).figures
    assert figures["short_output_shortfall"] == 0.5  # 8 tokens in 16 ms, against one a millisecond
    assert figures["long_output_shortfall"] == pytest.approx(8 / 58, rel=1e-4)
