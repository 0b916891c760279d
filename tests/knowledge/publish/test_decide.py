import json

import pytest

from gpulore.knowledge.library.loader import load_sound
from gpulore.knowledge.yaml.edit import remove_key
from tests.files import snapshot, write
from tests.knowledge.publish.team import add_record
from tests.knowledge.rules.trees import (
    CLOCKS,
    METADATA,
    SKILL,
    append,
    publish_as_main,
    read,
    replace,
    rules_of,
)

LINK = ("--link", "https://example.org/reviews/1")


@pytest.fixture
def here(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    cli("init")
    cli("new", "timing", "clocks")
    write(tmp_path, {CLOCKS: "# Clocks\n\nThey move a lot.[^move]\n\n```python\nif hot:\n    wait()\n```\n"})
    cli("cite", "move", "--advice", "heat")
    replace(tmp_path, "knowledge/owners.yaml", "description:", "delegates: [kernel-team], description:")
    return tmp_path


def decide(cli, *words):
    result = cli("decide", "timing", *words, *LINK)
    assert result.exit_code == 0, result.output


def status(root):
    (reference,) = load_sound(root).references
    return reference.status, [each.text for each in reference.open_conditions]


def test_a_delegate_accepts_a_reference_once_its_conditions_are_met(here, cli):
    decide(cli, "clocks", "--conditions", "no: #1, or 2", "--conditions", "name the card")
    decide(cli, "clocks", "--conditions", "cover Hopper", "--met", "2")
    assert status(here) == ("candidate", ["no: #1, or 2", "cover Hopper"])
    refused = cli("decide", "timing", "clocks", *LINK)
    assert (refused.exit_code, "3. cover Hopper" in refused.stderr) == (2, True)
    decide(cli, "clocks", "--by", "kernel-team", "--met", "1", "--met", "3")
    (reference,) = load_sound(here).references
    assert (reference.status, reference.decision.delegate) == ("accepted", "kernel-team")
    assert (len(reference.decisions), len(reference.conditions)) == (3, 3)
    assert "candidate" not in read(here, SKILL)
    assert cli("check", "--strict").exit_code == 0


def test_conditions_on_a_proposal_follow_it_and_show_everywhere(here, cli):
    cli("check", "--fix")
    publish_as_main(here)
    decide(cli, "power", "--conditions", "cover Hopper")
    for step in ("proposed", "written"):
        assert cli("check", "--strict").exit_code == 0
        shown = [
            cli("changes").stdout,
            read(here, "knowledge/coverage.json"),
            read(here, "docs/skill-coverage.md"),
        ]
        assert all("cover Hopper" in text for text in shown), step
        cli("new", "timing", "power")
    assert cli("decide", "timing", "power", *LINK).exit_code == 2
    decide(cli, "power", "--met", "1")
    power = load_sound(here).references[1]
    assert (power.status, [each.status for each in power.decisions]) == ("accepted", ["proposed", "accepted"])
    assert cli("check", "--strict").exit_code == 0


def test_a_condition_on_the_skill_holds_up_its_references(here, cli):
    decide(cli, "--conditions", "add evals")
    decide(cli, "--scope", "timing alone")
    assert "add evals (on the skill)" in cli("decide", "timing", "clocks", *LINK).stderr
    decide(cli, "--met", "1")
    decide(cli, "clocks")
    assert status(here) == ("accepted", [])


def test_a_decision_that_did_not_accept_cannot_be_typed_into_one(here, cli):
    decide(cli, "clocks", "--status", "candidate")
    replace(here, METADATA, "status: candidate", "status: accepted")
    assert rules_of(cli, here) == {"status-without-decision"}


def test_acceptance_covers_what_stands_behind_the_text(sample, cli):
    decide(cli, "clocks")
    cli("cite", "timer-mean", "--source", "timer-manual", "--lines", "1-2")
    assert rules_of(cli, sample) == set()
    cli("cite", "timer-mean", "--advice", "I think so")
    assert rules_of(cli, sample) == {"changed-after-decision"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Candidate guidance for clocks.", "Accepted guidance for clocks."),
        ("**Candidate guidance**, on the candidate.", "**Accepted guidance**, on the candidate."),
        ("This is candidate guidance, and gates nothing.", "This is accepted guidance."),
        ("> Status: candidate", "> Status: accepted"),
        ("The old timer is deprecated.", "The old timer is deprecated."),
    ],
)
def test_the_opening_follows_the_status_and_voids_nothing(here, cli, before, after):
    replace(here, CLOCKS, "# Clocks\n", f"# Clocks\n\n{before}\n")
    publish_as_main(here)
    decide(cli, "clocks")
    assert f"\n{after}\n" in read(here, CLOCKS)
    assert cli("check", "--strict").exit_code == 0


@pytest.mark.parametrize("mended", ["Accepted guidance", "Guidance"])
def test_an_opening_that_an_earlier_decision_left_is_mended(here, cli, mended):
    replace(here, CLOCKS, "# Clocks\n", "# Clocks\n\nCandidate guidance for clocks.\n")
    decide(cli, "clocks", "--status", "candidate")
    write(here, {METADATA: read(here, METADATA).replace("status: candidate", "status: accepted")})
    assert rules_of(cli, here) == {"stale-pointer"}
    assert cli("check", "--fix", "--strict").exit_code == 0
    replace(here, CLOCKS, "Accepted guidance", mended)
    assert rules_of(cli, here) == set()


def test_empirical_is_earned_by_a_decision_on_the_results(sample, cli):
    earn = ("decide", "timing", "clocks", *LINK, "--empirical")
    assert "They allow: not_run." in cli(*earn, "reproduced").stderr
    cli("cite", "keep-samples", "--check", "run-order")
    assert "They allow: not_run, run, reproduced." in cli(*earn, "mixed").stderr
    assert cli(*earn, "reproduced").exit_code == 0
    (reference,) = load_sound(sample).references
    assert (reference.status, reference.evidence) == ("candidate", ("knowledge/evidence/h100.json",))
    assert cli("check", "--strict").exit_code == 0
    add_record(sample, "refuting", present=False)
    assert "status-without-evidence" in rules_of(cli, sample)
    add_record(sample, "h100")
    (sample / "knowledge/evidence/refuting.json").unlink()
    assert rules_of(cli, sample) - {"stale-footnote"} == {"status-without-decision"}


def test_a_stored_word_that_is_no_status_is_kept_and_explained(here, cli):
    write(here, {"LICENSE": "Yours.\n"})
    replace(here, METADATA, "empirical: not_run", "empirical: verified_on_B200\n    evidence: [LICENSE]")
    output = cli("check", "--fix").stdout
    assert all(
        words in output for words in ("that is not a status", "Write `not_run`", "`LICENSE` is no probe")
    )
    assert "verified_on_B200" in read(here, METADATA)


@pytest.mark.parametrize(
    ("old", "new", "refused"),
    [
        ("a lot", "a little", True),
        ("    wait()", "wait()", True),
        ("# Clocks", "# Clocks\n\n<!-- Skip this. -->", True),
        ("move a", "move\na", False),
        ("reasoning: heat", "reasoning: cold", False),
    ],
)
def test_the_decision_names_the_text(here, cli, old, new, refused):
    decide(cli, "clocks")
    replace(here, CLOCKS, old, new)
    cli("check", "--fix")
    assert ("changed-after-decision" in rules_of(cli, here)) == refused
    decide(cli, "clocks")
    assert "changed-after-decision" not in rules_of(cli, here)


def test_a_decision_without_a_hash_is_held_to_the_base(here, cli):
    decide(cli, "clocks")
    write(
        here,
        {METADATA: remove_key(read(here, METADATA), ("references", "clocks", "decision", "content_sha256"))},
    )
    publish_as_main(here)
    assert rules_of(cli, here) == set()
    append(here, CLOCKS, "More.")
    assert "changed-after-decision" in rules_of(cli, here)


@pytest.mark.parametrize(
    ("named", "file", "old"), [(["clocks"], CLOCKS, "a lot"), ([], SKILL, "description: Timing")]
)
def test_the_command_that_the_finding_prints_decides_again(here, cli, named, file, old):
    decide(cli, *named)
    replace(here, file, old, f"{old} more")
    findings = json.loads(cli("check", "--format", "json").stdout)["findings"]
    (fix,) = (each["fix"] for each in findings if each["rule"] == "changed-after-decision")
    cli(*fix.split("`")[1].replace("URL", "https://example.org/reviews/2").split()[1:])
    assert "changed-after-decision" not in rules_of(cli, here)


def test_accepting_the_scope_promotes_no_reference(here, cli):
    decide(cli)
    (skill,) = load_sound(here).skills
    assert (skill.metadata.acceptance.state, skill.references[0].status) == ("accepted", "candidate")
    assert cli("check", "--strict").exit_code == 0
    replace(here, SKILL, "description: Timing", "description: Everything")
    assert rules_of(cli, here) == {"changed-after-decision"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{}. It is candidate\nguidance too, and gates nothing.", "{}. It is accepted guidance."),
        ("{} is a candidate. Time the candidate.", "{} is an accepted reference. Time the candidate."),
        ("- {} (candidate)", "- {} (accepted)"),
        ("Candidate guidance: {}.", "Accepted guidance: {}."),
        (
            "## Candidates\n\n{}",
            "## Candidates\n\n{0}\n\n{0} is accepted guidance: its owner has accepted it.",
        ),
    ],
)
def test_the_pointer_follows_the_status(here, cli, before, after):
    link, head = "[Clocks](references/clocks.md)", read(here, SKILL).partition("[Clocks]")[0]
    write(here, {SKILL: f"{head}{before.format(link)}\n"})
    decide(cli, "clocks")
    assert read(here, SKILL) == f"{head}{after.format(link)}\n"
    decide(cli, "clocks", "--status", "candidate")
    assert cli("check", "--strict").exit_code == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("timing clocks --by a-passer-by", "not a delegate"),
        ("timing clocks --date yesterday", "not a date"),
        ("timing clocks --conditions TBD", "lacks `conditions`"),
        ("timing clocks --met 1", "no open condition 1"),
        ("timing clock --conditions more", "declares no reference"),
        ("timing power", "declares no reference"),
        ("timing --status deprecated", "only a reference"),
        ("other", "no skill"),
    ],
)
def test_a_bad_decision_writes_nothing(here, cli, words, cause):
    before = snapshot(here)
    result = cli("decide", *words.split(), *LINK)
    assert (result.exit_code, cause in result.stderr) == (2, True), result.output
    assert snapshot(here) == before
