import json

import pytest

from gpulore.knowledge.library.loader import load_sound
from gpulore.knowledge.yaml.edit import remove_key
from tests.files import snapshot, write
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


def test_a_delegate_accepts_a_reference_on_conditions(here, cli):
    decide(cli, "clocks", "--by", "kernel-team", "--conditions", "no: #1")
    (reference,) = load_sound(here).references
    decision = reference.decision
    assert (reference.status, decision.owner, decision.delegate) == ("accepted", "maintainers", "kernel-team")
    assert decision.conditions == "no: #1"
    assert "candidate" not in read(here, SKILL)
    assert cli("check", "--strict").exit_code == 0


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
