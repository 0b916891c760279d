"""An output replaces only an earlier output of its kind."""

import json
import shlex
import shutil

import click
import pytest

import gpulore
from gpulore.cli import main
from tests.files import snapshot, write
from tests.released.tour import SAVED

STRANGERS = {
    "script": "print('mine')\n",
    "json": '{"mine": 1, "format": 1, "kind": "comparison"}\n',
    "page": '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<title>Mine</title>\n',
    "binary": b"\0\xff\0\xfe",
    "another kind": '{"format": 1, "kind": "install"}\n',
}
FILE_OPTIONS = [
    (name, option.opts[0])
    for name in main.list_commands(None)
    for option in main.get_command(None, name).params
    if isinstance(option, click.Option) and option.opts[0] in ("--out", "--html") and option.metavar != "DIR"
]
SKILL = {"skills/a/SKILL.md": "---\nname: a\ndescription: Times a kernel. Use when timing.\n---\n\n# A\n"}
# What prepares the folder, and then the command. The others only edit files that gpulore has read as its own.
WRITERS = {
    "init": ([], "init"),
    "adopt": ([], "adopt"),
    "new skill": (["init"], "new b --description 'Times a copy. Use when copying.'"),
    "new reference": (["adopt"], "new a guide"),
    "generate": (["adopt", "forget"], "generate"),
    "check --fix": (["adopt", "forget"], "check --fix"),
    "install": ([], "install . --to agent"),
}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(("command", "flag"), FILE_OPTIONS)
def test_an_option_refuses_a_strangers_file_before_any_work(cli, here, command, flag):
    before = snapshot(write(here, STRANGERS))
    for name in STRANGERS:
        result = cli(command, flag, name)
        assert (result.exit_code, "would overwrite" in result.stderr) == (2, True), result.stderr
    assert snapshot(here) == before


@pytest.mark.parametrize("name", WRITERS)
def test_a_strangers_file_survives_at_each_path_that_a_command_writes(cli, here, monkeypatch, name):
    steps, command = WRITERS[name]
    monkeypatch.chdir(start := write(here / "start", SKILL))
    for step in steps:
        if step == "forget":
            for record in ("knowledge/coverage.json", "docs/skill-coverage.md"):
                (start / record).unlink()
        else:
            assert cli(step).exit_code == 0

    def run(folder, planted):
        monkeypatch.chdir(write(shutil.copytree(start, here / folder), planted))
        cli(*shlex.split(command))
        return snapshot(here / folder)

    written = run("clean", {}).keys() - snapshot(start).keys()
    assert written
    for number, path in enumerate(sorted(written)):
        assert b"A stranger's words." in run(str(number), {path: "A stranger's words.\n"})[path], path


def test_the_site_leaves_a_folder_with_a_strangers_file(cli, here):
    pytest.importorskip("material")
    before = snapshot(write(here, SKILL | {"public/index.html": STRANGERS["page"]}))
    assert cli("site", "--out", "public").exit_code == 2
    assert snapshot(here) == before


def test_the_python_api_refuses_too(here):
    write(here, STRANGERS)
    with pytest.raises(gpulore.GpuloreError, match="would overwrite"):
        gpulore.Comparison.load(SAVED / "comparison-plain.json").save("script")
    with pytest.raises(gpulore.GpuloreError, match="would overwrite"):
        gpulore.time_generation(lambda: pytest.fail("it measured"), device="cpu", out="json")


def show(cli, *options):
    return cli("compare", "--from", SAVED / "comparison-plain.json", *options)


def test_an_empty_file_and_an_earlier_output_are_replaced_but_not_another_commands_page(cli, here):
    write(here, {"r.json": "", "r.html": ""})
    for _ in range(2):
        assert show(cli, "--out", "r.json", "--html", "r.html").exit_code == 0
    assert "would overwrite gpulore's compare page" in cli("probe", "--list", "--html", "r.html").stderr


def test_a_write_follows_a_link_and_respects_a_read_only_file(cli, here):
    (here / "link.json").symlink_to("real.json")
    assert show(cli, "--out", "link.json").exit_code == 0
    assert (here / "link.json").is_symlink()
    assert json.loads((here / "real.json").read_text())["kind"] == "comparison"
    (here / "real.json").chmod(0o444)
    assert "read-only" in show(cli, "--out", "link.json").stderr


def test_a_file_that_appears_while_measuring_survives_and_the_result_is_still_printed(cli, here):
    sides = ["--command", "echo mine > r.json", "--command", "true"]
    result = cli("compare", *sides, "--budget", "0.1", "--out", "r.json", "--format", "json")
    assert (result.exit_code, (here / "r.json").read_text()) == (2, "mine\n")
    assert json.loads(result.stdout).keys() >= {"verdict", "error"}


def test_records_that_were_appended_to_one_file_are_not_replaced(cli, here):
    (history := here / "history.json").write_text('{"format": 1, "kind": "comparison"}\n' * 2)
    result = cli("compare", "--command", "true", "--command", "true", "--out", history)
    assert "would overwrite a collection of records" in result.stderr
    assert history.read_text().count("\n") == 2
