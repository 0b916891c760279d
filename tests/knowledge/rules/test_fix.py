"""``gpulore check --fix`` makes the safe repairs, keeps everything else, and is done after one run."""

import pytest

from gpulore.knowledge.library.layout import LOCK, REFERENCE_MATRIX, SEARCHSPACE_MATRIX
from tests.files import snapshot, write
from tests.knowledge.rules.trees import CLOCKS, METADATA, append, read, replace, rules_of

TASK_SECTION = "## Task-specific benchmark selection\n\nScope: task\n\n"


def misfile(root, matrix):
    """Leave the table under a task-specific section, and its own section empty but for a comment."""
    replace(root, matrix, "Scope: general\n\n", f"Scope: general\n\n<!-- keep me -->\n\n{TASK_SECTION}")


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_one_run_repairs_all_and_keeps_the_files_form(encoding, newline, sample, cli):
    clean = read(sample, CLOCKS)
    replace(sample, CLOCKS, "Pinned", "Measured")
    append(sample, CLOCKS, "[^left-over]: From a claim that is gone.")
    for matrix in (REFERENCE_MATRIX, SEARCHSPACE_MATRIX):
        misfile(sample, matrix)
    edited = (CLOCKS, REFERENCE_MATRIX, SEARCHSPACE_MATRIX)
    for path in edited:
        (sample / path).write_text(read(sample, path), encoding=encoding, newline=newline)
    assert rules_of(cli, sample) == {"stale-footnote", "misplaced-row", "scope-mismatch"}

    result = cli("check", "--fix", "--strict")

    assert result.exit_code == 0, result.output
    assert all(f"Fixed {path}" in result.stderr for path in edited)
    assert (sample / CLOCKS).read_bytes() == clean.replace("\n", newline).encode(encoding)
    own_section = (sample / REFERENCE_MATRIX).read_bytes().decode(encoding).partition("## Task")[0]
    assert f"<!-- keep me -->{newline}" in own_section
    assert f"| [Clocks] | comparing runs |{newline}" in own_section
    after = snapshot(sample)
    assert cli("check", "--fix").stderr == ""
    assert snapshot(sample) == after


@pytest.mark.parametrize("section", ["Task-specific benchmark selection", "Mesurement"])
def test_a_row_does_not_follow_a_mistake_in_the_metadata(section, sample, cli):
    append(sample, REFERENCE_MATRIX, TASK_SECTION)
    replace(sample, METADATA, "Measurement", section)
    before = snapshot(sample)
    assert cli("check", "--fix").exit_code == 1
    assert snapshot(sample) == before


@pytest.mark.parametrize(
    ("old", "new"), [("[accelerator]", "[acelerator]"), ("[observe]", "[obsreve]"), ("source:", "sorce:")]
)
def test_nothing_follows_a_misspelling_in_the_metadata(old, new, sample, cli):
    replace(sample, METADATA, old, new)
    before = snapshot(sample)
    assert cli("check", "--fix").exit_code == 1
    assert snapshot(sample) == before


def test_a_link_is_not_moved_in_a_table_whose_header_is_wrong(sample, cli):
    replace(sample, SEARCHSPACE_MATRIX, "| Layer | observe |", "| | |")
    before = snapshot(sample)
    assert cli("check", "--fix").exit_code == 1
    assert snapshot(sample) == before


def test_it_never_confirms_a_claim_or_drops_a_persons_text(sample, cli):
    replace(sample, CLOCKS, "the mean", "the median")
    replace(sample, CLOCKS, "samples.[^keep-samples]", "samples.")
    append(sample, CLOCKS, "An aside.[^1]\n\n[^1]: A note by hand.")
    misfile(sample, REFERENCE_MATRIX)
    replace(sample, REFERENCE_MATRIX, "runs |\n", "runs |\n| [Clocks] | other words |\n")
    before = snapshot(sample)
    assert "claim-reworded" in cli("check", "--fix").stdout
    assert {path for path, data in snapshot(sample).items() if data != before[path]} == {METADATA, LOCK}
    assert read(sample, METADATA) == before[METADATA].decode().replace("1.0.0", "1.0.1")
    assert sorted(read(sample, LOCK).split("\n")) == sorted(before[LOCK].decode().split("\n"))


def test_it_leaves_what_is_silenced_or_ignored(sample, cli):
    replace(sample, CLOCKS, "Pinned", "Measured")
    cli("check", "--fix", "--ignore", "stale-footnote")
    append(sample, CLOCKS, "<!-- gpulore: ignore-file stale-footnote -- written by hand -->")
    cli("check", "--fix")
    assert "Measured" in read(sample, CLOCKS)


def test_it_writes_nothing_outside_the_tree(sample, cli, tmp_path):
    outside = write(tmp_path / "outside", {"skill-coverage.md": "Someone's file.\n"})
    (sample / "docs/skill-coverage.md").unlink()
    (sample / "docs").rmdir()
    (sample / "docs").symlink_to(outside)
    assert cli("check", "--fix").exit_code != 0
    assert read(outside, "skill-coverage.md") == "Someone's file.\n"


def test_a_sentence_typed_under_a_footnote_is_set_free(sample, cli):
    (sample / CLOCKS).write_text(read(sample, CLOCKS).rstrip() + "\nKeep the order too.[^keep-order]\n")
    append(sample, METADATA, "  keep-order: {advice: it shows drift}")
    assert "runs on into the text under it" in cli("check").stdout
    cli("check", "--fix")
    assert "\n\nKeep the order too.[^keep-order]\n" in read(sample, CLOCKS)
    assert "[^keep-order]: Advice" in read(sample, CLOCKS)


def test_a_file_with_a_merge_conflict_is_left_as_it_is(sample, cli):
    conflict = "<<<<<<< HEAD\nOurs.\n=======\nTheirs.\n>>>>>>> topic\n"
    (sample / CLOCKS).write_text(f"{read(sample, CLOCKS).rstrip()}\n{conflict}")
    before = snapshot(sample)
    assert "merge conflict marker" in cli("check", "--fix").stdout
    assert snapshot(sample) == before


@pytest.mark.parametrize(
    "saved", [lambda text: text.rstrip("\n"), lambda text: text.replace("\n\n", " \n\n")]
)
def test_an_editors_white_space_leaves_the_records_fresh(sample, cli, saved):
    for path in [*sample.rglob("*.md"), sample / "knowledge/coverage.json"]:
        path.write_text(saved(path.read_text("utf-8")), "utf-8")
    assert (cli("check", sample, "--strict").exit_code, cli("generate", sample, "--check").exit_code) == (
        0,
        0,
    )
