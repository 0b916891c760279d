"""``gpulore check``: choosing and silencing rules, the base revision, the cache and the formats."""

import json
import subprocess
import sys

import pytest

from gpulore.knowledge.rules.registry import RULES
from gpulore.support.records import dump_json
from tests.files import git, write
from tests.knowledge.rules.trees import CLOCKS, METADATA, SKILL, append, findings, read, replace, rules_of

SILENCE = "gpulore: ignore unsupported-figure -- a worked example"


@pytest.fixture
def faulty(sample):
    append(sample, SKILL, "It takes 5 ms. See [more](missing.md) and [this](#missing).")
    return sample


def test_rules_and_families_are_selected_and_ignored(faulty, cli):
    assert rules_of(cli, faulty, "--select", "links") == {"broken-link", "broken-anchor"}
    assert rules_of(cli, faulty, "--select", "links,figures", "--ignore", "broken-link") == {
        "broken-anchor",
        "unsupported-figure",
    }
    write(faulty, {"gpulore.yaml": "format: 1\nselect: [links]\nignore: [broken-anchor]\n"})
    assert rules_of(cli, faulty) == {"broken-link"}
    assert rules_of(cli, faulty, "--select", "broken-anchor") == {"broken-anchor"}


def test_the_manuals_first_example_is_real_output(sample, cli, root):
    replace(sample, CLOCKS, "the mean", "the median")
    replace(sample, CLOCKS, "Keep the raw", "A flush costs 40 µs. Keep the raw")
    assert cli("check", "--select", "pins,figures").stdout in read(root, "docs/check.md")


def test_a_misspelt_rule_is_bad_usage(sample, cli):
    assert cli("check", "--select", "link").exit_code == 2
    write(sample, {"gpulore.yaml": "format: 1\nignore: [broken-links]\n"})
    result = cli("check")
    assert result.exit_code == 2
    assert "gpulore.yaml:2: no rule or family is called `broken-links`" in result.stderr


def test_an_unreadable_file_is_reported_whatever_is_chosen(sample, cli):
    append(sample, METADATA, "owner: maintainers # gpulore: ignore-file invalid-syntax -- no matter")
    assert "invalid-syntax" in rules_of(cli, sample, "--select", "links", "--ignore", "files")


def test_an_excluded_skill_is_not_checked(sample, cli):
    write(
        sample,
        {"vendor/bad/SKILL.md": "No front matter.\n", "gpulore.yaml": "format: 1\nexclude: [vendor]\n"},
    )
    assert findings(cli, sample) == []


def test_a_silence_covers_its_own_place_and_rule(sample, cli):
    append(sample, SKILL, f"<!-- {SILENCE} -->\nIt takes 5 ms, [see](missing.md).")
    append(sample, SKILL, f"It takes 6 ms. <!-- {SILENCE} -->")
    line = append(sample, SKILL, "It takes 7 ms.")
    replace(
        sample, METADATA, "owner: maintainers\n", "owner: TBD  # gpulore: ignore missing-owner -- hiring\n"
    )
    found = findings(cli, sample, "--ignore", "records")
    assert [(each["rule"], each["line"]) for each in found] == [
        ("broken-link", line - 4),
        ("unsupported-figure", line),
    ]


def test_a_silence_without_a_reason_silences_nothing(sample, cli):
    append(sample, SKILL, "It takes 5 ms. <!-- gpulore: ignore unsupported-figure -->")
    assert rules_of(cli, sample) == {"unsupported-figure", "invalid-silence"}


def test_a_silence_of_a_rule_that_did_not_run_is_not_unused(sample, cli):
    append(sample, SKILL, f"It takes 5 ms. <!-- {SILENCE} -->")
    assert rules_of(cli, sample, "--ignore", "figures") == set()


def test_the_version_rule_compares_with_the_merge_base(sample, cli):
    git(sample, "tag", "start")
    append(sample, CLOCKS, "More.")
    git(sample, "commit", "--all", "--message", "More")
    assert rules_of(cli, sample) == {"version-not-raised"}
    assert rules_of(cli, sample, "--base", "HEAD") == set()
    git(sample, "update-ref", "refs/remotes/origin/main", "HEAD")
    assert rules_of(cli, sample) == set()
    assert rules_of(cli, sample, "--base", "start") == {"version-not-raised"}


@pytest.mark.parametrize(
    ("version", "fires"), [("1.0.1", False), ("1.10", False), ("0.9.9", True), ("v1.0", True)]
)
def test_a_version_has_to_go_up(version, fires, sample, cli):
    append(sample, CLOCKS, "More.")
    replace(sample, METADATA, "1.0.0", version)
    assert bool(rules_of(cli, sample)) == fires


def test_a_numbered_footnote_is_a_warning_that_no_fix_removes(sample, cli):
    append(sample, SKILL, "Read it twice.[^1]\n\n[^1]: It is short.")
    assert cli("check", "--fix").exit_code == 0
    assert [(each["rule"], each["severity"]) for each in findings(cli, sample)] == [
        ("unknown-claim", "warning")
    ]
    assert "[^1]: It is short." in read(sample, SKILL)


def test_footnote_lines_and_line_ends_need_no_new_version(sample, cli):
    replace(sample, METADATA, "a later run", "another run")
    write(sample, {CLOCKS: read(sample, CLOCKS).replace("\n", "\r\n")})
    cli("cite", "--all")
    assert cli("check", "--fix").exit_code == 0
    assert "another run" in read(sample, CLOCKS)


def test_without_a_base_it_says_so_and_goes_on(sample, cli):
    assert cli("check").stderr == ""
    git(sample, "update-ref", "-d", "refs/remotes/origin/main")
    result = cli("check")
    assert result.exit_code == 0
    assert "versions were not compared" in result.stderr
    assert cli("check", "--ignore", "version-not-raised").stderr == ""


@pytest.mark.parametrize("revision", ["nowhere", "--all"])
def test_a_bad_base_is_bad_usage(revision, sample, cli):
    result = cli("check", f"--base={revision}")
    assert result.exit_code == 2
    assert revision in result.stderr


def test_a_squash_leaves_the_records_fresh(sample, cli):
    git(sample, "commit", "--amend", "--message", "Squashed")
    assert findings(cli, sample) == []


def test_a_record_from_an_older_judge_is_judged_again(sample, cli):
    path = "knowledge/evidence/h100.json"
    record = json.loads(read(sample, path))
    record["checks"][0] |= {"judge": 0, "verdict": "not_reproduced"}
    write(sample, {path: dump_json(record)})
    replace(sample, METADATA, "{advice: a later run can be compared with them}", "{check: run-order}")
    cli("cite", "--all")
    assert cli("check", "--fix", "--strict").exit_code == 0
    assert "`run-order` reproduced on H100" in read(sample, CLOCKS)


def test_the_cache_never_changes_the_findings(sample, cli, tmp_path, monkeypatch):
    edits = [
        lambda: append(sample, SKILL, "It takes 5 ms. See [notes](../../notes.md#one). `tool` lies."),
        lambda: write(sample, {"notes.md": "# Two\n"}),
        lambda: write(sample, {"notes.md": "# One\n"}),
        lambda: replace(sample, "knowledge/sources.yaml", "ncu", "tool"),
        lambda: replace(sample, SKILL, "lies.", f"lies. <!-- {SILENCE} -->"),
        lambda: replace(sample, "knowledge/owners.yaml", "maintainers", "others"),
        lambda: replace(sample, "knowledge/evidence/h100.json", '"reproduced"', '"inconclusive"'),
        lambda: (sample / "skills/timing").rename(sample / "skills/moved"),
    ]
    seen = [findings(cli, sample)]
    for number, edit in enumerate(edits):
        edit()
        seen.append(findings(cli, sample))
        assert seen[-1] != seen[-2]
        with monkeypatch.context() as patch:
            patch.setenv("GPULORE_CACHE", str(tmp_path / f"empty-{number}"))
            assert findings(cli, sample) == seen[-1]


def test_it_imports_nothing_heavy(base):
    heavy = {"torch", "numpy", "requests", "mkdocs", "jsonschema", "pynvml"}
    code = (
        "import sys; from gpulore.cli import main; main(['check'], standalone_mode=False);"
        f"print(sorted({heavy} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=base, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "[]"


def test_nothing_is_generated_while_there_are_errors(faulty, cli):
    before = read(faulty, "knowledge/coverage.json")
    for command in (["generate"], ["check", "--fix"]):
        result = cli(*command)
        assert result.exit_code == 1
        assert "error[broken-link]" in result.stdout
    assert read(faulty, "knowledge/coverage.json") == before


def test_a_listed_rule_that_the_check_does_not_run_names_its_command(cli, sample):
    pages = json.loads(cli("rule", "--format", "json").stdout)["rules"]
    foreign = {page["name"]: page["family"] for page in pages if page["name"] not in RULES}
    for name, command in (foreign | {family: family for family in foreign.values()}).items():
        result = cli("check", "--select", name)
        assert result.exit_code == 2
        assert f"belongs to `gpulore {command}`" in result.stderr
