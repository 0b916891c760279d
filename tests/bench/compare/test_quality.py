"""The price of a lossy change."""

import numpy as np
import pytest

import gpulore
from tests.bench.compare.simulation import SimulatedGpu, codes, message


def logits():
    return np.random.default_rng().standard_normal((200, 16))


def compare(candidate, **options):
    gpu = SimulatedGpu()
    old, new = (
        lambda x, f=f, us=us: (gpu.launch(us), f(x))[1] for f, us in ((np.copy, 8000), (candidate, 4000))
    )
    return gpu.compare(old, new, logits, **options)


def coarse(x):
    return x.round(1)


@pytest.mark.parametrize(
    ("quality", "limit"),
    [("cosine", {"min_quality": 0.99}), ("top1", {"min_quality": 0.8}), ("kl", {"max_quality": 0.01})],
)
def test_a_limit_takes_the_place_of_the_check_on_values(quality, limit):
    result = compare(coarse, quality=quality, **limit)
    low, high = result.quality["interval"]
    assert (result.verdict, low < result.quality["value"] < high) == ("faster", True)
    assert f"Quality: {quality}" in result.to_markdown()
    assert codes(compare(np.sign, quality=quality, **limit), "error") == {"quality"}


def test_without_a_limit_the_price_is_shown_and_the_values_still_decide():
    result = compare(coarse, quality="cosine")
    assert (result.verdict, result.quality["value"]) == ("invalid", pytest.approx(0.9996, abs=2e-4))


def test_an_output_that_the_measure_does_not_read_is_named():
    gpu = SimulatedGpu()
    result = gpu.compare(
        *[lambda x: (x + 1, -x, gpu.launch(4000))] * 2, logits, quality="cosine", min_quality=0.9
    )
    assert "the values of all outputs but the first" in [each["check"] for each in result.skipped]


def test_the_other_guards_stay():
    spoiling = compare(lambda x: (coarse(x), x.fill(0))[0], quality="cosine", min_quality=0.9)
    assert codes(spoiling, "error") == {"mutation"}


def test_the_users_own_measure_serves_outputs_that_are_equal_up_to_sign():
    def distance(old, new):
        return np.abs(np.abs(old) - np.abs(new)).max()

    assert compare(np.negative, quality=distance, max_quality=0).verdict == "faster"


def test_a_hint_leads_to_quality_and_an_accepted_error_is_shown():
    said = message(compare(np.sign), "mismatch")
    assert ("--quality" in said, "--allow" in said) == (True, False)
    assert compare(lambda x: x * 1.7, allow=("mismatch",)).record["outputs"]["error"] == pytest.approx(0.7)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"quality": "psnr"}, "cosine"),
        ({"min_quality": 1}, "needs a measure"),
        ({"quality": "kl", "min_quality": 1}, "worse output"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(gpulore.GpuloreError, match=cause):
        gpulore.compare(int, int, device="cpu", **options)
