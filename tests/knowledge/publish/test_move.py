"""gpulore move."""

import pytest

from gpulore.knowledge.library.layout import REFERENCE_MATRIX
from gpulore.knowledge.library.loader import load_sound
from tests.files import snapshot
from tests.knowledge.publish.team import edit

NOTE = "[Clocks](../skills/timing/references/clocks.md) holds\nfor any card."


@pytest.fixture
def kb(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    cli("init")
    cli("new", "timing", "clocks", "--use-when", "Runs differ.")
    cli("new", "timing", "speech", "--section", "Speech", "--scope", "task")
    cli("new", "timing", "power", "--section", "Power")
    edit(tmp_path, REFERENCE_MATRIX, "## Speech", f"{NOTE}\n\n## Speech")
    return tmp_path


@pytest.mark.parametrize(
    ("options", "place"),
    [
        ("--section power", ("Power", "general", ("observe",))),
        ("--section New --stage verify --stage profile", ("New", "general", ("verify", "profile"))),
        ("--section Speech --scope task", ("Speech", "task", ("observe",))),
        ("--stage verify", ("Timing", "general", ("verify",))),
    ],
)
def test_one_command_moves_a_reference_with_its_row_and_its_note(kb, cli, options, place):
    assert cli("move", "timing", "clocks", *options.split()).exit_code == 0
    assert cli("check", "--strict").exit_code == 0
    [moved] = (each for each in load_sound(kb).references if each.id == "clocks")
    assert (moved.section, moved.scope, moved.stages) == place
    matrix = (kb / REFERENCE_MATRIX).read_text()
    assert (matrix.count(NOTE), matrix.count("Runs differ.")) == (1, 1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("clocks --section Speech", "add --scope task"),
        ("clocks --stage nowhere", "not one of this base's stages"),
        ("clock --section Power", "declares no reference clock"),
        ("clocks", "Say where to"),
    ],
)
def test_a_doubtful_move_changes_nothing(kb, cli, line, message):
    before = snapshot(kb)
    result = cli("move", "timing", *line.split())
    assert (result.exit_code, message in result.stderr, snapshot(kb)) == (2, True, before)
