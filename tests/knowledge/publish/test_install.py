import json
import os
import sys
from pathlib import Path

import jsonschema
import pytest
import skills_ref

from gpulore.knowledge.library.loader import load
from gpulore.knowledge.publish.install import RECEIPT, bundled
from gpulore.knowledge.yaml.schema import read_schema
from tests.files import snapshot, write
from tests.knowledge.publish.team import GUIDE, SHA256, SKILL, add_to_guide, edit, recorded, settle


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test may touch the real one."""
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home")
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    return tmp_path / "home"


@pytest.fixture
def to(tmp_path):
    return tmp_path / "agent"


@pytest.fixture
def install(cli, team, to):
    def run(*more):
        result = cli("install", team, "--to", to, "--format", "json", *more)
        [skill] = json.loads(result.stdout)["skills"]
        return result.exit_code, skill["state"], skill["edited"]

    return run


def test_the_bundled_skills_are_whole_and_valid(cli, root, to):
    assert bundled().root == root.resolve()  # an editable install must not use the copy made at install time
    assert cli("install", "--to", to).exit_code == 0
    listed = {skill["name"]: skill["files"] for skill in recorded(root)["skills"]}
    assert {folder.name: sorted(snapshot(folder)) for folder in to.iterdir() if folder.is_dir()} == listed
    assert [error for name in listed for error in skills_ref.validate(to / name)] == []
    assert cli("check", to, "--strict").exit_code == 0
    jsonschema.validate(json.loads((to / RECEIPT).read_bytes()), read_schema("install"))


def test_status_and_sources_are_readable(install, to):
    install()
    text = (to / "timing/PROVENANCE.md").read_text("utf-8")
    for expected in ("status: candidate", "not_run", SHA256, "pkg:pypi/timer@1.2.0", "| H100 | reproduced |"):
        assert expected in text


def test_a_page_opens_with_its_conditions_and_the_way_to_its_evidence(cli, to):
    cli("install", "--to", to, "--skill", "gpu-system-bottlenecks")
    top = (to / "gpu-system-bottlenecks/references/several-gpus.md").read_text("utf-8").splitlines()[:8]
    assert [line.partition(":")[0] for line in top[2:6]] == [
        "- status",
        "- use when",
        "- prerequisites",
        "- failure modes",
    ]
    assert top[-1].endswith("[PROVENANCE.md](../PROVENANCE.md).")
    assert "[PROVENANCE.md](PROVENANCE.md)" in (to / "gpu-system-bottlenecks/SKILL.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("python", "expected"),
    [("home/work/.venv/python", "./.venv/python"), ("home/my tools/python", "~/'my tools/python'")],
)
def test_a_skill_says_how_to_start_gpulore_and_names_no_home(
    cli, tmp_path, home, monkeypatch, python, expected
):
    (home / "work").mkdir(parents=True)
    monkeypatch.chdir(home / "work")
    monkeypatch.setattr(sys, "executable", str(tmp_path / python))
    cli("install", "--project", "--agent", "claude", "--skill", "gpu-profiling")
    assert f"run `{expected} -m gpulore` in" in Path(".claude/skills/gpu-profiling/SKILL.md").read_text(
        "utf-8"
    )


def test_footnotes_are_short_labels_and_provenance_has_them_whole(install, team, to):
    install()
    assert (to / "timing/references/flushing.md").read_text("utf-8").splitlines()[-5:] == [
        "[^flush]: Pinned: Timer 1.2.0. Probed: reproduced on H100.",
        "[^order]: Probed: reproduced on H100.",
        "[^clocks]: Unverified, source not pinned: The manual 550.",
        "[^nine]: Unverified, author-reported: never a threshold.",
        "[^pair]: Advice.",
    ]
    provenance = (to / "timing/PROVENANCE.md").read_text("utf-8")
    for line in (team / GUIDE).read_text("utf-8").splitlines()[-5:]:
        assert line.partition("]: ")[2] in provenance


def test_links_resolve_away_from_the_base(install, team, to):
    matrix = "[matrix](../../../knowledge/reference-matrix.md)"
    add_to_guide(team, f"{matrix}, [owner](../metadata.yaml), [top](/skills/timing/SKILL.md#timing)")
    settle(team)
    install()
    expected = "matrix, [owner](../PROVENANCE.md), [top](../SKILL.md#timing)"
    assert expected in (to / "timing/references/flushing.md").read_text("utf-8")
    installed = load(to / "timing")
    assert all(link.path in installed.paths for each in installed.documents.values() for link in each.links)


def test_a_skill_saved_on_windows_passes_the_validator(install, team, to):
    text = (team / SKILL).read_text("utf-8")
    (team / SKILL).write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    install()
    assert skills_ref.validate(to / "timing") == []


@pytest.mark.skipif(os.name != "posix", reason="needs permission bits")
def test_a_plain_skill_is_copied_as_it_is(cli, tmp_path, to):
    source = tmp_path / "plain/.curated/tidy"
    write(
        source, {"SKILL.md": "---\nname: tidy\ndescription: Tidy up.\n---\nRun it.\n", "run.sh": "true\r\n"}
    )
    (source / "run.sh").chmod(0o755)
    assert cli("install", tmp_path / "plain", "--to", to).exit_code == 0
    assert snapshot(to / "tidy") == snapshot(source)
    assert os.access(to / "tidy/run.sh", os.X_OK)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ((), ["home/.agents/skills", "home/.claude/skills"]),
        (("--agent", "codex", "--agent", "gemini"), ["home/.agents/skills"]),
        (("--agent", "claude", "--project"), [".claude/skills"]),
    ],
)
def test_skills_go_where_the_agents_look(cli, team, tmp_path, monkeypatch, options, expected):
    monkeypatch.chdir(tmp_path)
    assert len(cli("install", team, *options).stdout.splitlines()) == len(expected)
    assert sorted(path.parent for path in tmp_path.rglob(RECEIPT)) == [tmp_path / each for each in expected]


def test_a_path_or_a_name_picks_one_skill(cli, team, tmp_path):
    write(team, {"skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidy up.\n---\n"})
    settle(team)
    for number, choice in enumerate([[team / "skills/tidy"], [team, "--skill", "tidy"]]):
        cli("install", *choice, "--to", tmp_path / str(number))
        assert sorted(snapshot(tmp_path / str(number))) == [RECEIPT, "tidy/SKILL.md"]


def test_claude_code_may_have_moved_its_folder(cli, team, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "moved"))
    cli("install", team, "--agent", "claude")
    assert (tmp_path / "moved/skills/timing/SKILL.md").is_file()


def test_a_copy_in_the_base_itself_is_not_taken_for_a_second_skill(cli, team, monkeypatch):
    monkeypatch.chdir(team)
    assert cli("install", ".", "--project").exit_code == 0
    assert cli("generate", "--check").exit_code == 0


def test_an_upgrade_adds_changes_and_removes_files(install, team, to):
    write(team, {"skills/timing/old.txt": "old"})
    settle(team)
    assert install() == (0, "installed", [])
    assert install() == (0, "unchanged", [])
    for path in (to / "timing").rglob("*.md"):  # as a checkout with autocrlf leaves them
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    (team / "skills/timing/old.txt").rename(team / "skills/timing/new.txt")
    add_to_guide(team, "News.")
    settle(team)
    assert install() == (0, "updated", [])
    assert sorted(snapshot(to / "timing")) == recorded(team)["skills"][0]["files"]
    installed, source = (file.read_bytes() for file in (to / "timing/references/flushing.md", team / GUIDE))
    assert source.partition(b"\n")[2].partition(b"[^flush]:")[0] in installed
    assert b"News." in installed


@pytest.mark.parametrize("file", ["SKILL.md", "references/mine.md"])
def test_a_users_edit_is_replaced_only_with_force(install, to, file):
    install()
    clean = snapshot(to)
    write(to / "timing", {file: "Mine."})
    edited = snapshot(to)
    assert (install(), snapshot(to)) == ((1, "kept", [file]), edited)
    assert (install("--force"), snapshot(to)) == ((0, "updated", [file]), clean)


def test_someone_elses_skill_of_the_same_name_is_kept(install, to):
    write(to, {"timing/SKILL.md": "Theirs."})
    assert (install(), snapshot(to)) == ((1, "kept", ["SKILL.md"]), {"timing/SKILL.md": b"Theirs."})


def test_force_replaces_a_link_and_not_what_it_points_to(install, tmp_path, to):
    write(tmp_path, {"dotfiles/SKILL.md": "Theirs."})
    to.mkdir()
    (to / "timing").symlink_to(tmp_path / "dotfiles")
    assert install()[:2] == (1, "kept")
    assert install("--force")[:2] == (0, "updated")
    assert snapshot(tmp_path / "dotfiles") == {"SKILL.md": b"Theirs."}


def test_a_failure_halfway_leaves_the_old_skill(cli, install, team, to, monkeypatch):
    install()
    before = snapshot(to)
    add_to_guide(team, "News.")
    settle(team)
    replace, room = os.replace, iter([True, False])

    def full_disk(draft, path):
        if Path(path).is_relative_to(to) and not next(room, True):
            raise OSError(28, "No space left on device")
        replace(draft, path)

    monkeypatch.setattr(os, "replace", full_disk)
    assert (cli("install", team, "--to", to).exit_code, snapshot(to)) == (2, before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--to", "skills", "--force"), "the skills' own files"),
        (("--to", "skills/timing/references"), "the skills' own files"),
        (("--to", "knowledge/owners.yaml"), "not a folder"),
        (("--skill", "timng"), "Choose from: timing"),
        (("--to", "x", "--project"), "leave out --agent and --project"),
    ],
)
def test_bad_usage_changes_nothing(cli, team, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(team)
    before = snapshot(tmp_path)
    result = cli("install", ".", *options)
    assert (result.exit_code, message in result.stderr, snapshot(tmp_path)) == (2, True, before)


def test_a_damaged_receipt_is_named(cli, install, team, to):
    install()
    write(to, {RECEIPT: '{"format": 1, "kind": "install", "skills": []}'})
    result = cli("install", team, "--to", to)
    assert (result.exit_code, RECEIPT in result.stderr) == (2, True)
    assert install("--force") == (0, "unchanged", [])


def test_a_base_with_errors_or_stale_records_is_not_installed(cli, team, to):
    write(team, {"skills/timing/unlisted.txt": ""})
    assert "gpulore generate" in cli("install", team, "--to", to).stderr
    edit(team, GUIDE, "Unverified, author-reported", "Verified")
    assert (cli("install", team, "--to", to).exit_code, to.exists()) == (1, False)


@pytest.mark.parametrize("name", ["tidy", "timing"])
def test_errors_in_other_skills_do_not_stop_a_sound_one(cli, team, to, name):
    write(team, {"skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidy up.\n---\n"})
    write(team, {"skills/other/SKILL.md": "---\nname: Not Its Folder\n---\n"})
    assert cli("install", team, "--to", to).exit_code == 1
    assert cli("install", team, "--skill", "other", "--to", to).exit_code == 1
    assert cli("install", team / "skills" / name, "--to", to).exit_code == 0
    assert sorted(path.name for path in to.iterdir()) == [RECEIPT, name]


def test_a_chosen_skill_needs_sound_sources_and_a_right_file_list(cli, team, to):
    write(team, {"skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidy up.\n---\n"})
    write(team, {"skills/timing/unlisted.txt": ""})
    assert "gpulore generate" in cli("install", team, "--skill", "timing", "--to", to).stderr
    edit(team, "knowledge/sources.yaml", SHA256, "abc")
    assert cli("install", team, "--skill", "timing", "--to", to).exit_code == 1
    assert cli("install", team, "--skill", "tidy", "--to", to).exit_code == 0
