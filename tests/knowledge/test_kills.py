"""A command that is killed at any of its renames is undone by the next run, and then does its work."""

import itertools
import json
import os
import shutil
from pathlib import Path

import jsonschema
import pytest

from gpulore.knowledge.library.journal import transaction
from gpulore.knowledge.library.layout import COVERAGE, COVERAGE_PAGE, JOURNAL
from gpulore.knowledge.publish import folders
from gpulore.knowledge.yaml.schema import read_schema
from gpulore.support.errors import GpuloreError
from tests.files import snapshot, write
from tests.knowledge.pins.conftest import kb, names, server  # noqa: F401
from tests.knowledge.publish.team import GUIDE, add_to_guide, edit, settle


@pytest.fixture
def kills(monkeypatch, tmp_path):
    """Run an action, and return the folder as a kill before or after each rename would leave it."""
    numbers = itertools.count()

    def run(folder, action):
        copies, replace = [], os.replace

        def keep(path):
            if Path(path).is_relative_to(folder):
                copies.append(shutil.copytree(folder, tmp_path / f"killed-{next(numbers)}", symlinks=True))

        def watched(draft, path):
            keep(path)
            replace(draft, path)
            keep(path)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", watched)
            action(folder)
        assert len(copies) >= 4
        return copies

    return run


def survives(kills, folder, action):
    old = snapshot(folder)
    copies = kills(folder, action)
    new = snapshot(folder)
    assert (JOURNAL in new, new == old) == (False, False)
    for copy in copies:
        action(copy)
        assert snapshot(copy) == new


def command(cli, line):
    def run(folder):
        result = cli(*(word.replace("@", str(folder)) for word in line.split()))
        assert result.exit_code == 0, result.output

    return run


@pytest.mark.parametrize(
    "line",
    [
        "new timing warm-up --root @",
        "decide timing --link https://example.org/1 --root @",
        "generate @",
        "move timing flushing --section Other --root @",
    ],
)
def test_a_command_on_a_base(cli, kills, team, line):
    (team / COVERAGE).unlink()
    (team / COVERAGE_PAGE).unlink()
    survives(kills, team, command(cli, line))


def test_check_fix(cli, kills, team):
    edit(team, GUIDE, "Unverified, author-reported", "Verified")
    (team / COVERAGE).unlink()
    survives(kills, team, command(cli, "check --fix @"))


def test_adopt(cli, kills, tmp_path):
    plain = write(
        tmp_path / "plain", {"skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidy up.\n---\n"}
    )
    survives(kills, plain, command(cli, "adopt @"))


def test_init(cli, kills, tmp_path):
    survives(kills, write(tmp_path / "new", {"README.md": "Ours.\n"}), command(cli, "init @"))


@pytest.mark.parametrize("line", ["pin tool --to 2.0.1", "cite warm --source tool --lines 6"])
def test_pin_and_cite(cli, kills, kb, line):  # noqa: F811
    survives(kills, kb, command(cli, f"{line} --root @"))


def test_a_first_install_never_shows_half_a_skill(cli, kills, team, tmp_path):
    to = write(tmp_path / "agent", {"notes.txt": "Mine."})
    install = command(cli, f"install {team} --to @")
    for copy in kills(to, install):
        found = [path.parent for path in copy.rglob("SKILL.md")]
        assert [snapshot(skill) for skill in found] in ([], [snapshot(to / "timing")])
        install(copy)
        assert snapshot(copy) == snapshot(to)


def test_an_upgrade_never_takes_the_skill_away(cli, kills, team, tmp_path):
    to, install = tmp_path / "agent", command(cli, f"install {team} --to @")
    settle(write(team, {"skills/timing/data": "A file, and then a folder."}))
    install(to)
    (team / "skills/timing/data").unlink()
    add_to_guide(write(team, {"skills/timing/data/a.txt": "New."}), "News.")
    settle(team)
    for copy in kills(to, install):
        assert list(copy.rglob("SKILL.md")) == [copy / "timing/SKILL.md"]
        install(copy)
        assert snapshot(copy) == snapshot(to)


def test_the_folder_of_a_site(kills, tmp_path):
    def build(out):
        folders.recover(out)
        with folders.replacing(out) as draft:
            write(draft, {"index.html": "New.", "a/b/index.html": "Added."})

    survives(kills, write(tmp_path / "site", {"index.html": "Old.", "gone/index.html": "Gone."}), build)


def test_check_names_a_killed_run_and_fix_undoes_it(cli, kills, team):
    old = snapshot(team)
    copy = kills(team, command(cli, "new timing warm-up --root @"))[-4]
    for line in (copy / JOURNAL).read_bytes().splitlines():
        jsonschema.validate(json.loads(line), read_schema("undo"))
    assert "was cut short" in cli("check", copy).stdout
    for again in kills(copy, command(cli, "check --fix @")):  # the undoing may be killed too
        assert (cli("check", "--fix", again).exit_code, snapshot(again)) == (0, old)


def test_an_edit_made_after_the_kill_is_never_lost(cli, kills, team):
    copy = kills(team, command(cli, "new timing warm-up --root @"))[-1]
    write(copy, {"skills/timing/references/warm-up.md": "An hour's work."})
    result = cli("check", "--fix", copy)
    assert (result.exit_code, "warm-up.md" in result.stderr, JOURNAL in result.stderr) == (2, True, True)
    assert (copy / "skills/timing/references/warm-up.md").read_text() == "An hour's work."


@pytest.mark.parametrize("refused", ["metadata.yaml", "searchspace-matrix.md", "skill-coverage.md"])
def test_a_file_that_cannot_be_written_changes_no_other(cli, team, monkeypatch, refused):
    old, replace = snapshot(team), os.replace

    def read_only(draft, path):
        if Path(path).name == refused:
            raise PermissionError(13, "Permission denied")
        replace(draft, path)

    monkeypatch.setattr(os, "replace", read_only)
    result = cli("new", "timing", "warm-up", "--root", team)
    assert (result.exit_code, refused in result.stderr, snapshot(team)) == (2, True, old)


@pytest.mark.parametrize("path", ["../outside.txt", ".git/config", "link/outside.txt"])
def test_a_journal_reaches_nothing_outside_its_folder(tmp_path, path):
    step = {
        "format": 1,
        "kind": "undo",
        "path": path,
        "old": "eA==",
        "old_mode": 0o100644,
        "new_sha256": None,
    }
    folder = write(tmp_path / "base", {JOURNAL: json.dumps(step) + "\n"})
    (folder / "link").symlink_to(tmp_path)
    with pytest.raises(GpuloreError, match="not a file of this folder"), transaction(folder):
        pass
    assert not (folder / path).exists()
