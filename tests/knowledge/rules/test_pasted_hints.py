"""A command that a finding prints does what it says when a shell reads it."""

import re
import subprocess

import pytest

from tests.files import write
from tests.knowledge.rules.trees import CLOCKS, SAMPLE, SKILL, append, findings, replace, rules_of

AWKWARD = ["x;y", "--all", "it's$HOME", "*"]


def pasted(cli, root, rule):
    """The arguments of each command in the rule's hint, as a shell passes them on."""
    [fix] = {finding["fix"] for finding in findings(cli, root) if finding["rule"] == rule}
    scripts = [f"printf '%s\\n' {words}" for words in re.findall("`gpulore ([^`]*)`", fix)]
    return [subprocess.check_output(["sh", "-c", script], text=True).splitlines() for script in scripts]


@pytest.mark.parametrize("claim", AWKWARD)
def test_hints_declare_show_and_confirm_the_claim_that_they_name(claim, sample, cli):
    append(sample, CLOCKS, f"It can also return quantiles.[^{claim}]")
    [declare] = pasted(cli, sample, "unknown-claim")
    filled_in = {"ID": "timer-manual", "A-B": "3-3"}
    assert cli(*(filled_in.get(word, word) for word in declare)).exit_code == 0
    assert not rules_of(cli, sample) - {"version-not-raised"}

    replace(sample, CLOCKS, "It can also return", "It is able to return")
    show, confirm = pasted(cli, sample, "claim-reworded")
    shown = cli(*show).output
    assert f"[^{claim}]" in shown
    assert "timer-mean" not in shown
    assert cli(*confirm).exit_code == 0
    assert "claim-reworded" not in rules_of(cli, sample)


@pytest.mark.parametrize("claim", ["a/b", "a,b", "a#b"])
def test_a_marker_that_cite_would_refuse_gets_no_command(claim, sample, cli):
    append(sample, CLOCKS, f"It can also return quantiles.[^{claim}]")
    assert pasted(cli, sample, "unknown-claim") == []


@pytest.mark.parametrize("source", ["x;y", "--help"])
def test_a_hint_pins_the_source_that_it_names(source, sample, cli):
    append(sample, "knowledge/sources.yaml", f"  {source}: {{title: T, url: 'https://example.org/2/t.txt'}}")
    replace(sample, "skills/timing/metadata.yaml", "source: timer-manual", f"source: {source}")
    rule = next(each["rule"] for each in findings(cli, sample) if "downloads and hashes" in each["fix"])
    [pin] = pasted(cli, sample, rule)
    assert f"Pinned {source}" in cli(*pin).output


def test_a_hint_keeps_a_folder_with_a_space_as_one_argument(sample, cli):
    write(sample, {"skills/my notes/SKILL.md": SAMPLE[SKILL]})
    assert pasted(cli, sample, "missing-metadata") == [["new", "my notes"]]
