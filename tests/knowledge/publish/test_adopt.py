"""gpulore adopt."""

import json

import pytest

from gpulore.knowledge.library import matrix_edit
from gpulore.knowledge.library.loader import load, load_sound
from gpulore.knowledge.rules.pointers import BLANKET
from tests.files import snapshot, write
from tests.knowledge.publish.team import edit


def skill(name, text="Follow it.\n"):
    return f"---\nname: {name}\ndescription: Use it to {name}.\n---\n{text}"


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "skills/debug/SKILL.md": skill("debug", "See `tracing.md`.\n"),
        "skills/debug/tracing.md": "# Tracing\n\nFollow the call.\n",
        "skills/debug/LOG.md": "No heading.\n",
        "skills/debug/examples/one.md": "# One\n",
        "skills/debug/references/tools.md": "# Tools\n",
        "skills/debug/README.md": "# For people\n",
        "skills/debug/assets/form.md": "# A form\n",
        "plugins/p/skills/plan/SKILL.md": skill("plan"),
        "plugins/p/skills/plan/tracing.md": "# Tracing plans\n",
    }
    return write(tmp_path, files)


def rules(cli):
    return {each["rule"] for each in json.loads(cli("check", "--format", "json").stdout)["findings"]}


@pytest.mark.parametrize("first", [[], ["init --owner us"], ["init --owner us", "new plan"]])
def test_one_command_adopts_every_skill_with_its_markdown(repo, cli, first):
    before = snapshot(repo)
    for line in [*first, "adopt --owner us"]:
        assert cli(*line.split()).exit_code == 0
    assert rules(cli) == set()
    declared = {each.name: sorted(ref.id for ref in each.references) for each in load_sound(repo).skills}
    assert declared == {"debug": ["LOG", "examples/one", "tools", "tracing"], "plan": ["tracing"]}
    after = snapshot(repo)
    assert all(after[path].startswith(data) for path, data in before.items())
    assert (cli("adopt").exit_code, snapshot(repo)) == (0, after)


def test_only_the_repositorys_own_findings_are_left(repo, cli):
    write(repo, {"skills/debug/tracing.md": "# Tracing\n\nIt is 40% faster.\n"})
    assert (cli("adopt").exit_code, rules(cli)) == (0, {"unsupported-figure"})


def test_what_cannot_be_adopted_is_named_and_stops_nothing_else(repo, cli):
    odd = {
        "skills/bad/SKILL.md": "---\nname: bad\ndescription: Use when: never\n---\n",
        "skills/theirs/SKILL.md": skill("theirs"),
        "skills/theirs/metadata.yaml": "vendor: other\n",
        "skills/debug/tools.md": "# The same name as references/tools.md\n",
    }
    result = cli("adopt", write(repo, odd), "--format", "json")
    left = {"skills/bad/SKILL.md", "skills/theirs/SKILL.md", "skills/debug/tools.md"}
    assert (result.exit_code, json.loads(result.stdout)["left"].keys()) == (1, left)
    assert {each.name for each in load(repo).skills if each.metadata} == {"debug", "plan"}
    assert all((repo / path).read_text() == text for path, text in odd.items())


def test_an_unlisted_owner_changes_nothing(repo, cli):
    cli("init", "--owner", "us")
    before = snapshot(repo)
    assert (cli("adopt", "--owner", "them").exit_code, snapshot(repo)) == (2, before)


@pytest.mark.parametrize(("name", "file"), [("tracing", "tracing.md"), ("log", "LOG.md")])
def test_new_declares_the_file_beside_the_skill_and_writes_no_stub(repo, cli, name, file):
    cli("init")
    assert cli("new", "debug", name).exit_code == 0
    assert f"skills/debug/{file}" in {each.file for each in load_sound(repo).references}
    assert not (repo / f"skills/debug/references/{name}.md").exists()


def test_new_hides_no_excluded_file(repo, cli):
    write(repo, {"gpulore.yaml": "format: 1\nexclude: [tracing.md]\n"})
    cli("init")
    assert "it exists" in cli("new", "debug", "tracing").stderr


def test_a_repository_that_is_one_skill(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "tidy", {"SKILL.md": skill("tidy"), "how.md": "# How\n"}))
    assert (cli("adopt").exit_code, rules(cli)) == (0, set())
    assert cli("install", ".", "--to", tmp_path / "agent").exit_code == 0
    assert sorted(snapshot(tmp_path / "agent/tidy")) == ["PROVENANCE.md", "SKILL.md", "how.md"]


def test_the_matrices_are_read_no_more_for_many_references_than_for_few(tmp_path, cli, monkeypatch):
    reads, counts, real = [], [], matrix_edit.read_matrix
    monkeypatch.setattr(matrix_edit, "read_matrix", lambda *given: reads.append(given) or real(*given))
    for size in (1, 4):
        files = {f"s{s}/SKILL.md": skill(f"s{s}") for s in range(size)}
        files |= {f"s{s}/r{r}.md": f"# R{r}\n" for s in range(size) for r in range(size)}
        monkeypatch.chdir(write(tmp_path / str(size), files))
        reads.clear()
        assert cli("adopt").exit_code == 0
        assert rules(cli) == set()
        counts.append(len(reads))
    assert counts[0] == counts[1]


def test_a_skill_gains_one_line_that_leads_only_to_what_nothing_mentions(repo, cli):
    write(repo, {f"skills/debug/history/{number}/notes.md": "# Notes\n" for number in range(30)})
    write(repo, {"skills/debug/tracing.md": "See [the tools](references/tools.md), and `LOG.md`.\n"})
    cli("adopt")
    added = (repo / "skills/debug/SKILL.md").read_text().removeprefix(skill("debug", "See `tracing.md`.\n"))
    assert added == f"\n{BLANKET} See also `examples/`, `history/`.\n"
    assert rules(cli) == set()


def test_a_baseline_lets_old_findings_wait_and_fails_on_new_ones(repo, cli):
    guide, old = repo / "skills/debug/tracing.md", "It is 900% faster. See [more](gone.md).\n"
    guide.write_text(old)
    write(repo, {"skills/debug/SKILL.md": skill("debug", "Go on.\n" * 500)})
    cli("adopt")
    assert rules(cli) == {"unsupported-figure", "broken-link", "long-skill"}
    assert cli("check", "--baseline", "--strict").exit_code == 0
    guide.write_text(f"# Moved down\n\nA new sentence. {old.replace('is ', 'is' + chr(10))}")
    edit(repo, "skills/debug/SKILL.md", "---\nGo on.", "---\nFirst this.\nGo on.")
    assert "sets 3 findings aside. No findings" in cli("check", "--fix", "--strict").stdout
    for text in (f"{old}\nIt is 900% faster.\n", old.replace("It is", "Ours is"), old.replace("900", "950")):
        guide.write_text(text)
        assert rules(cli) == {"unsupported-figure", "stale-record"}
