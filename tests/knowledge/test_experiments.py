"""A claim on an experiment, from `cite` through `probe` to `check`, the site and an installed skill."""

import json
from random import Random

import pytest

from gpulore.knowledge.markdown.code_blocks import blocks_titled, with_code
from gpulore.support.records import dump_json
from tests.bench.probe.synthetic import experiment_record, gpu_record
from tests.files import snapshot, write
from tests.knowledge.rules.trees import (
    CLOCKS,
    CODE,
    EXPERIMENT,
    EXPERIMENT_RECORD,
    METADATA,
    SENTENCE,
    add_experiment,
    read,
    replace,
    rules_of,
)


@pytest.fixture
def base(sample, cli):
    add_experiment(cli, sample)
    assert rules_of(cli, sample) == set()
    return sample


def left_after_confirming(cli, base):
    """What an author cannot get past by confirming the claim again and repairing."""
    cli("cite", "--all")
    return rules_of(cli, base, "--fix")


def add_record(base, card="H200", seed=1, code=CODE, **measured):
    record = experiment_record("one-pass", code, seed=seed, **measured)
    if card == "H200":
        record["environment"] |= {"model": "NVIDIA H200", "memory_bytes": 140 * 2**30}
    write(base, {f"knowledge/evidence/more-{seed}.json": dump_json(record)})


def change_the_code(base, chance):
    old, new = chance.choice([("1000", "10"), ("max(", "min("), ("import random", "import random  # new")])
    replace(base, EXPERIMENT, old, new)
    return "stale-evidence"


def change_the_record(base, chance):
    record = json.loads(read(base, EXPERIMENT_RECORD))
    times = record["checks"][0]["samples"]["pairs"][chance.choice(["baseline_us", "candidate_us"])]
    times[chance.randrange(len(times))] *= chance.choice([0.9, 1.1])
    write(base, {EXPERIMENT_RECORD: dump_json(record)})
    return "edited-evidence"


def change_the_number(base, chance):
    replace(base, CLOCKS, "is 4×", "is " + chance.choice(["3×", "4.5×", "40×", "1000×", "40%", "30 µs"]))
    return "unheld-figure"


def change_the_direction(base, chance):
    wording = chance.choice(["4× slower than", "4× as slow as", "not faster than", "as fast as"])
    replace(base, CLOCKS, "4× faster than", wording)
    return "wrong-direction"


def change_the_card(base, chance):
    replace(base, CLOCKS, "an H100", chance.choice(["an H200", "a B200", "an A100", "an H100 or L40S"]))
    return "unrecorded-card"


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "change", [change_the_code, change_the_record, change_the_number, change_the_direction, change_the_card]
)
def test_each_change_fails_even_if_the_claim_is_confirmed_again(base, cli, change, seed):
    rule = change(base, Random(seed))
    assert cli("check").exit_code == 1
    assert rule in left_after_confirming(cli, base)


@pytest.mark.parametrize(
    ("sentence", "left"),
    [
        ("It is at least twice as fast.", set()),
        ("It takes 25 µs, and is not slower than the 100 µs of sorting.", set()),
        ("It takes 75% less time, as long as the list is shuffled.", set()),
        ("It no longer sorts, and takes half as long.", set()),
        ("It takes 4× as long as sorting.", {"wrong-direction"}),
        ("It is safe to use as long as it is faster.", set()),
        ("It may slow down a loop.", {"wrong-direction"}),
        ("It takes **longer**.", {"wrong-direction"}),
        ("It isn't any faster.", {"wrong-direction"}),
        ("It is faster on 2,000 values.", {"unheld-figure"}),
    ],
)
def test_the_sentence_is_read_as_being_about_the_candidate(base, cli, sentence, left):
    replace(base, CLOCKS, SENTENCE, sentence)
    assert left_after_confirming(cli, base) == left


@pytest.mark.parametrize(
    ("sentence", "left"),
    [
        (SENTENCE, set()),
        ("It is faster.", set()),
        ("On an H200 it is faster.", {"refuted-claim"}),
        ("On an H100 it is 1.5× faster.", {"unheld-figure"}),
    ],
)
def test_each_card_answers_for_itself(base, cli, sentence, left):
    add_record(base, speedup=1.5)
    replace(base, CLOCKS, SENTENCE, sentence)
    assert left_after_confirming(cli, base) == left
    footnote = read(base, CLOCKS).partition("[^one-pass]: ")[2]
    assert "reproduced on H100; not reproduced on H200." in footnote
    assert all(words in footnote for words in ("On H100: By wall", "On H200: By wall", "1.50× as fast"))


@pytest.mark.parametrize(
    ("options", "rule"),
    [("--at-least 5", "refuted-claim"), ("--within 5%", "refuted-claim"), ("--at-least 4", "unprobed-claim")],
)
def test_the_samples_are_judged_by_what_is_expected_now(base, cli, options, rule):
    cli("cite", "one-pass", *options.split())
    assert rule in left_after_confirming(cli, base)


def test_an_expectation_that_is_typed_must_be_confirmed(base, cli):
    replace(base, METADATA, "2x faster", "3x faster")
    assert "unconfirmed-claim" in rules_of(cli, base, "--fix")


def test_results_of_earlier_code_stop_counting(base, cli):
    write(base, {EXPERIMENT: (code := CODE.replace("max(values)", "max(iter(values))"))})
    add_record(base, card="H100", code=code, speedup=3)
    assert left_after_confirming(cli, base) == {"unheld-figure"}
    assert "max(iter(values))" in read(base, CLOCKS)


def test_a_built_in_checks_older_records_do_not_vouch_for_an_experiment(sample, cli):
    def footnote(*options):
        cli("cite", "graph", *options)
        return read(sample, CLOCKS).partition("[^graph]: ")[2]

    file = EXPERIMENT.replace("one-pass", "launches")
    write(sample, {file: CODE, "knowledge/evidence/old.json": dump_json(gpu_record("launches"))})
    replace(sample, CLOCKS, "Keep the raw", "It is slower.[^graph] Keep the raw")
    assert footnote("--check", "launches").startswith("Probed: `launches` reproduced on H100.")
    assert footnote("--experiment", file, "--slower-by", "2").startswith("Unverified")
    write(sample, {EXPERIMENT_RECORD: dump_json(experiment_record("launches", CODE))})
    assert footnote().startswith("Probed: `launches` not reproduced on H100. On H100: By wall time")


def test_an_experiment_on_the_cpu_says_nothing_of_the_card_beside_it(sample, cli):
    add_experiment(cli, sample, on_cpu=True)
    assert "unrecorded-card" in rules_of(cli, sample)
    assert "`one-pass` reproduced on a CPU." in read(sample, CLOCKS)
    replace(sample, CLOCKS, "On an H100, ", "")
    assert left_after_confirming(cli, sample) == set()
    cli("decide", "timing", "clocks", "--link", "https://example.org/1", "--empirical", "reproduced")
    assert (rules_of(cli, sample), "empirical: reproduced" in read(sample, METADATA)) == (set(), True)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (f"--experiment {EXPERIMENT}", "needs --at-least"),
        (f"--experiment {EXPERIMENT} --at-least 0.5", "a factor from 1"),
        (f"--experiment {EXPERIMENT} --at-least nan", "a factor from 1"),
        (f"--experiment {EXPERIMENT} --within 5", "such as 5%"),
        (f"--experiment {EXPERIMENT} --at-least 2 --slower-by 2", "Give one of"),
        (f"--experiment {EXPERIMENT} --at-least 3", "one-pass already says"),
        ("--experiment absent.py --at-least 2", "no such file"),
        ("--experiment loose.py --at-least 2", "Move it to skills/timing/experiments/loose.py"),
        ("--experiment skills/timing/experiments/timers.py --at-least 2", "cannot be called"),
        ("--experiment skills/timing/experiments/broken.py --at-least 2", "broken.py:1: not valid Python"),
        ("--check one-pas", "Did you mean one-pass?"),
        ("--check amdahl --at-least 2", "no experiment 'amdahl'"),
        ("--at-least 2", "has no experiment yet"),
    ],
)
def test_cite_refuses_what_could_not_be_measured(base, cli, options, said):
    folder = EXPERIMENT.removesuffix("one-pass.py")
    write(base, {"loose.py": CODE, f"{folder}timers.py": CODE, f"{folder}broken.py": "def (:\n"})
    before = snapshot(base)
    result = cli("cite", "keep-samples", *options.split())
    assert (result.exit_code, snapshot(base)) == (2, before)
    assert said in " ".join(result.stderr.split())


def test_check_and_site_run_nothing_and_show_each_card(sample, cli, tmp_path):
    pytest.importorskip("material")
    add_experiment(cli, sample)
    code = f"{CODE}\n\nopen({str(tmp_path / 'ran')!r}, 'w')\n"
    write(sample, {EXPERIMENT: code})
    add_record(sample, card="H100", code=code)
    add_record(sample, code=code, seed=2, speedup=1.5)
    assert left_after_confirming(cli, sample) == set()
    assert cli("site", "--out", tmp_path / "site").exit_code == 0
    (page,) = (
        each.read_text() for each in (tmp_path / "site").rglob("*.html") if "references/clocks" in str(each)
    )
    assert all(words in page for words in ("gpulore probe . one-pass", "not reproduced on H200", "1.50× as"))
    assert (page.count('class="gl-run"'), (tmp_path / "ran").exists()) == (2, False)


def test_an_installed_skill_knows_what_to_expect(base, cli, tmp_path):
    assert cli("install", ".", "--to", tmp_path / "agent").exit_code == 0
    for path in (base, base / "skills/timing", tmp_path / "agent", tmp_path / "agent/timing"):
        (listed,) = json.loads(cli("probe", path, "--list", "--format", "json").stdout)["checks"]
        assert (listed["id"], listed["claim"], listed["cpu"]) == ("one-pass", "at least 2× as fast", True)


TITLE = "experiments/a.py"
BLOCK = f'```python title="{TITLE}"\nnew = 1\n```\n'


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Claim.\nMore.\n\nNext.\n", f"Claim.\nMore.\n\n{BLOCK}\nNext.\n"),
        ("- Claim.\n- More.\n# Next\n", f"- Claim.\n- More.\n\n{BLOCK}\n# Next\n"),
        ("| Claim |\n|---|\n| é |\n", f"| Claim |\n|---|\n| é |\n\n{BLOCK}"),
        (f"Claim.\n\n<!--\n{BLOCK}-->\n", f"Claim.\n\n{BLOCK}\n<!--\n{BLOCK}-->\n"),
        (
            f'- Claim.\n\n  ~~~python title="{TITLE}"\n  old = 0\n  ~~~\n',
            f'- Claim.\n\n  ```python title="{TITLE}"\n  new = 1\n  ```\n',
        ),
    ],
)
def test_the_code_goes_where_a_reader_sees_it(text, wanted):
    assert with_code(text, TITLE, "new = 1\n", 1) == with_code(wanted, TITLE, "new = 1\n", 1) == wanted


def test_code_cannot_close_its_own_block():
    code = '"""\n```\n[^a]\n"""\n'
    assert [each.code for each in blocks_titled(with_code("Claim.\n", TITLE, code, 1), TITLE)] == [code]
