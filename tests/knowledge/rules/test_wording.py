"""The prose rules on sentences that should set them off, and on good prose that should not."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpulore.knowledge.library.loader import load
from gpulore.knowledge.markdown.figures import figures
from gpulore.knowledge.markdown.parse import read_document
from gpulore.knowledge.rules import wording
from gpulore.knowledge.rules.registry import RULES
from gpulore.knowledge.rules.rule import Vocabulary
from tests.files import write
from tests.knowledge.rules.trees import CLOCKS, METADATA, SAMPLE, SKILL


@pytest.fixture
def fires(tmp_path):
    def run(rule, text, path=CLOCKS):
        metadata = SAMPLE[METADATA] + "  drift: {reported_by: someone}\n  tip: {advice: it helps}\n"
        start = SAMPLE[SKILL].partition("# Timing")[0] if path == SKILL else ""
        write(tmp_path, SAMPLE | {METADATA: metadata, path: f"{start}{text}\n"})
        return bool(RULES[rule].run(load(tmp_path).skills[0], Vocabulary(("do_bench", "ncu", "NVML"), ())))

    return run


def figures_in(text):
    return [figure for each in read_document("a.md", text).sentences for figure in figures(each.own_words)]


FIGURES = [
    *(
        "5 ms",
        "0.5 µs",
        "0.5 μs",
        "3us",
        "2 s",
        "10s",
        "40 ns",
        "3 minutes",
        "5\xa0ms",
        "5\u202fms",
        "10-second",
    ),
    *(
        "50 MB",
        "1,024 KiB",
        "80GB",
        "128 bytes",
        "3.35 TB/s",
        "1980 MHz",
        "989 TFLOPS",
        "67 TFLOP/s",
        "400 Gbps",
    ),
    *(
        "120 tokens/s",
        "120 tokens per second",
        "12k tokens/s",
        "9%",
        "9 %",
        "9 percent",
        "7.35×",
        "2x",
        "1,5 ms",
    ),
]


@pytest.mark.parametrize("figure", FIGURES)
def test_a_figure_is_found_whole(figure):
    assert figures_in(f"It was **{figure}** then. It was ({figure}).") == [" ".join(figure.split())] * 2


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("by ±7 to 15%", "15%"),
        ("about 7–15%", "15%"),
        ("is 3 times faster", "3 times"),
        ("is 3 × slower", "3 ×"),
        ("a 3-fold gain", "3-fold"),
        ("a pause of 1s", "1s"),
        ("Sub-10 ms kernels", "10 ms"),
        ("is 3 times as fast", "3 times"),
        ("by 2 percentage points", "2 percentage points"),
    ],
)
def test_a_figure_is_found_in_context(text, found):
    assert figures_in(text) == [found]


@pytest.mark.parametrize(
    "text",
    [
        "Triton 3.2.0, CUDA 12.x and Python 3.11 run on two H100s or four 4090s.",
        "A 7B model in float16 has 32 layers, and 64-bit indices.",
        "Multiply 4096×4096 by 4096 x 4096, or 8 × 8, on 8× H100 or 8x GPUs.",
        "An A100 80GB holds 100s of buffers of all 1s.",
        "Fill it with 0s and 1s, as in the 1990s, at 0x1F.",
        "Run it 5 times, in step 2 of 3, on 2026-01-02 at 10:30.",
        "Pass `--warmup 25ms` and see [the page](https://example.org/a%20b/5ms).",
        "See https://example.org/50%25 or <https://example.org/10ms>.",
        "```\nsleep 5s\n```\n\n    10 ms\n\n<!-- 10 ms -->",
        "Send UTF-8 bytes over 802.1X, and ResNet-50 times the pass on a 24-hour clock.",
        "A Ryzen 7950X feeds an A100-SXM4-80GB or an H100 PCIe 80GB over PCIe 4.0 ×16.",
        "The cache holds 2 × layers × heads values, and a product takes 2 × n³.",
        "Run it 3 times as a warm-up, with 5-fold cross-validation.",
        "It has 4 min/max pairs and 1 second-order term.",
        "See [Fix ~2x memory use](https://example.org/1) and ![a 5 ms gap](gap.png).",
        "MFU = ideal / measured × 100%, where $t = 2x + 5s$ and a row has 2× head_dim values.",
        "Use 4× nodes, for at most 5 QPS search rounds.",
        "There are 5 steps, 3 streams, 2 hosts and 4 minor versions.",
    ],
)
def test_these_hold_no_figure(text):
    assert figures_in(text) == []


@pytest.mark.parametrize(
    "text",
    ["It is 9× faster, says [a page](a.md).", "For $5 it is 9× faster, and for $10 too.", "So gain = 9×."],
)
def test_a_figure_beside_a_link_a_price_or_an_equals_sign_counts(text):
    assert figures_in(text) == ["9×"]


@given(
    st.integers(2, 999), st.sampled_from([" ms", " GB", "%", "×", " GB/s"]), st.text("abc \n", max_size=20)
)
def test_code_hides_any_figure(number, unit, words):
    assert figures_in(f"It is {number}{unit} now {words}") == [f"{number}{unit}"]
    assert figures_in(f"It is `{number}{unit}` now {words}") == []


CASES = {
    "unsupported-figure": (
        [
            "It takes 5 ms. It is slow.[^tip]",
            "It takes 5 ms.[^1]\n\n[^1]: Someone said so.",
            "| a | b |\n|---|---|\n| 5 ms | slow[^tip] |",
            "# Twice 2× over",
        ],
        [
            "It takes\n5 ms.[^tip]",
            "It takes 5 ms[^tip] (e.g. on one GPU).",
            "| a |\n|---|\n| 5 ms. Slow.[^tip] |",
        ],
    ),
    "unsupported-tool-statement": (
        [
            "`do_bench` flushes the cache.",
            "ncu does not lock clocks.",
            "By default, `ncu` locks the clocks.",
            "Take care, because `triton.testing.do_bench()` always returns the mean.",
            "- NVML's utilisation is a share of time.",
            "`ncu --set full` has many passes.",
            "On recent cards, [ncu](https://example.org) resets the cache.",
            "> [!NOTE]\n> ncu locks clocks.",
        ],
        [
            "`do_bench` flushes the cache.[^tip]",
            "Run `ncu` twice, and read ncu counters with care.",
            "If `ncu` is missing, install it.",
            "Check that `ncu` is installed.",
            "`do_bench` results are then compared.",
            "NVML fields that a card lacks are left out.",
            "`ncu` reports can be large.",
            "- NVML Bindings",
            "`do_bench_cudagraph` replays a graph.",
            "## ncu locks clocks",
            "> ncu locks clocks.",
            "| Tool |\n|---|\n| `ncu` |",
        ],
    ),
    "unlabelled-report": (
        [
            "It drifts by 15%.[^drift]",
            "Once unverified, the drift of 15% is now confirmed.[^drift]",
            "These are unverified.\n\n## Drift\n\n- It drifts by 15%.[^drift]",
            "- Another is unverified.\n- It drifts by 15%.[^drift]",
        ],
        [
            "It drifts by 15%.[^drift] That is not verified.",
            "## Unverified\n\nIt drifts by 15%.[^drift]",
            "These are unverified:\n\n- It drifts by 15%.[^drift]",
            "| Unverified figure |\n|---|\n| 15%[^drift] |",
        ],
    ),
    "report-as-threshold": (
        [
            "Use 15% as the threshold.[^drift]",
            "It drifted by 15%.[^drift] Use that as your threshold.",
            "Use these as thresholds:\n\n- It drifted by 15%.[^drift]",
            "| Threshold |\n|---|\n| 15%[^drift] |",
            "A gain must exceed 15%.[^drift]",
            "Anything under 15% is noise.[^drift]",
            "It drifted by 7 to 15%.[^drift] Use 7 percent as the bar.[^tip]",
            "Treat any change under 15% as noise.[^drift]",
            "Unverified: reject any run that drifts by more than 15%.[^drift]",
            "Do not accept a gain below 15%.[^drift]",
            "If a gain is not above 15%, reject it.[^drift]",
            "Unverified: require a gain of 15%.[^drift]",
            "It drifted by 15%.[^drift] Ignore gains below 15 %.[^tip]",
        ],
        [
            "It drifted by 15%, which is never a threshold.[^drift]",
            "It drifted by 15%; do not use that as a limit, budget or threshold.[^drift]",
            "It drifted by 15%, and must not be used as a threshold.[^drift]",
            "It drifted by at least 15%.[^drift]",
            "It drifted by 15% within its power budget.[^drift]",
            "It drifted by 15%.[^drift] Measure your own drift, and use it as the threshold.",
            'They called 15% "the threshold".[^drift]',
            "It drifted by 15%.[^drift] Ignore gains below 2%.[^tip]",
            "It drifted by 15%.[^drift] The fan must run at 15%.[^timer-mean]",
        ],
    ),
    "candidate-called-verified": (
        [
            "This guide is verified.",
            "This guidance has been empirically validated on an H100.",
            "These checks have all been verified.",
            "This is verified guidance.",
            "Status: **verified**",
            "Everything below is proven.",
            "We have verified these steps.",
            "Verified on an H100.",
            "These results have been tested and validated.",
            "This method has been validated against a second timer.",
            "These steps are verified on an H100.",
            "We validated all of the recommendations.",
            "Status: accepted",
        ],
        [
            "This guide is not verified, and has never been validated.",
            "None of this guidance is verified.",
            "This is unverified guidance, not a proven method.",
            "Once this guide is verified, its owner may accept it.",
            'Do not write "this guide is verified".',
            "Compare the output with a verified reference implementation.",
            "Each hash is verified against real bytes.",
            "> This guide is verified.",
            "Is this guide verified?",
            "These results are validated against a float64 reference before any timing.",
            "With this flag, results are accepted only when both runs agree.",
            "This protocol is accepted by most servers.",
            "This advice was proven wrong by a later trace.",
            "We validated all inputs before timing.",
            "A job's status is accepted once the server has queued it.",
            "Check that this guide is verified before you rely on it.",
        ],
    ),
    "candidate-as-gate": (
        [
            "The Amdahl check must pass before merge.",
            "Every speed-up MUST be explained before it is adopted.",
            "Before merging, you must run the probe.",
            "An explanation is required before merge.",
            "A failure blocks the merge.",
            "It must pass before merge to main, and has no exceptions.",
            "The probe has to pass before merging.",
            "Do not merge a change until it is explained.",
            "If it is not explained, it must be measured again before merging.",
            "This is a merge gate.",
            "Require an explanation before adoption.",
            "Before adoption, require an explanation.",
            "Insist on a second run before approving.",
            "Reject any speed-up that the Amdahl check does not explain.",
            "If the gain is not explained, reject the change.",
            "Do not accept a gain without a trace.",
            "Accept a change only if the work counts match.",
            "Fail the build when the interval includes one.",
            "Gate merges on this check.",
            "Make the Amdahl check a condition of merging.",
            "Withhold approval until a trace is attached.",
            "Get sign-off from the owner before shipping.",
            "Allow adoption only after the gain is explained.",
            "PRs must include a trace.",
            "A gain that is not explained must not be merged.",
            "Only merge once the probe agrees.",
            "Pull requests must include a trace.",
            "Reject any pull request that has no trace.",
            "The probe must be run before release.",
            "A review is required before deployment.",
            "A failure blocks the release.",
            "It must pass the probe to be merged.",
            "Treat it as a hard gate.",
            "> **Note:** these checks are mandatory.",
        ],
        [
            "This is not a merge gate, and nothing here must pass before merge.",
            "Do not require an explanation before adoption.",
            "Some teams require an explanation before adoption.",
            "Consider asking for an explanation before adoption.",
            "Reject samples that were taken while the card throttled.",
            "Always synchronise before you read the clock.",
            "Always sort the runs before merging the samples.",
            "Hold the clock steady, and change one thing at a time.",
            "Block size changes the occupancy.",
            "It does not block a merge, and no step is mandatory.",
            'Avoid wording such as "must pass before merge".',
            "Avoid `must pass before merge`.",
            "Explain before adopting.",
            "Do not merge samples from two sittings.",
            "A warm-up is required before timing.",
            "The lock must be held before release.",
            "Before deployment, the engine must be built for the target GPU.",
            "The partial sums must be complete before the merge.",
            "A request must be tokenised before it is accepted.",
            "Reject any request that exceeds the context length.",
            "Do not merge warm-up requests with timed ones.",
            "A pending kernel blocks the release.",
            "The fix did not land in the patch release.",
            "The second kernel must pass its output to the merge kernel.",
            "The hard gate of a mixture of experts picks one expert.",
            "This step is required: without it the clock is read too soon.",
            "The copy must finish before the buffer is released.",
            "You must synchronise before reading the clock.",
            "The stream must be idle before you release the buffer.",
            "Threads must sync before merging their partial sums.",
            "Each block merges its results, and a block merge is cheap.",
        ],
    ),
}


@pytest.mark.parametrize(("rule", "text"), [(rule, text) for rule, (bad, _) in CASES.items() for text in bad])
def test_it_fires(fires, rule, text):
    assert fires(rule, text)


@pytest.mark.parametrize(
    ("rule", "text"), [(rule, text) for rule, (_, good) in CASES.items() for text in good]
)
def test_it_is_quiet(fires, rule, text):
    assert not fires(rule, text)


@pytest.mark.parametrize(
    ("text", "labelled"),
    [
        ("Read [it](references/clocks.md).\nIt is a candidate.", True),
        ("## Candidate guidance\n\nRead `references/clocks.md`.", True),
        ("Candidate references:\n\n- [it](references/clocks.md)", True),
        ("[It][c] is a candidate.\n\n## More\n\nSee [it][c].\n\n[c]: references/clocks.md", True),
        ("Read `references/clocks.md`.", False),
        ("Read [it](references/clocks.md) to compare a baseline and a candidate.", False),
        ("Read [it](references/clocks.md) before timing a candidate kernel.", False),
        ("Read [it](references/clocks.md).\n\n## Is the candidate faster?", False),
    ],
)
def test_what_labels_a_pointer(fires, text, labelled):
    assert fires("unlabelled-pointer", text, SKILL) != labelled


def test_only_the_pointer_in_a_skill_is_held_to_the_references_status(fires):
    pointer = "Read [it](references/clocks.md), a candidate."
    assert fires("candidate-as-gate", f"{pointer} It must pass before merge.", SKILL)
    assert not fires("candidate-as-gate", f"{pointer}\n\nUnit tests must pass before merge.", SKILL)


@pytest.mark.parametrize("rule", [name for name, rule in RULES.items() if rule.details])
def test_leaving_out_the_impossible_phrases_loses_no_match(rule):
    phrases = tuple(line[3:-1] for line in RULES[rule].details[1].split("\n"))  # as its page lists them
    rng, matched = random.Random(0), 0
    for phrase in phrases * 5:
        tokens = (token for token in phrase.split() if token not in "^…$" and rng.random() < 0.95)
        text = rng.choice([str, str.upper])(" ".join(rng.choice(wording._choices(each)) for each in tokens))
        expected = [match.span() for match in wording._compile(phrases).finditer(text)]
        assert [match.span() for match in wording._matches(text, phrases)] == expected
        matched += bool(expected)
    assert matched > len(phrases)
