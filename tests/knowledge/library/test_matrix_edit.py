import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpulore.knowledge.library.axes import LAYERS, STAGES
from gpulore.knowledge.library.layout import REFERENCE_MATRIX, SEARCHSPACE_MATRIX
from gpulore.knowledge.library.matrix_edit import place_cells, place_row
from gpulore.knowledge.library.matrix_parse import read_matrix
from gpulore.support.errors import GpuloreError

ROWS = """\
## General

Scope: general

| Reference | Use when |
| --- | --- |
| [A](../skills/s/references/a.md) | Always |

A note.

## Task

Scope: task

| Reference | Use when |
| --- | --- |
| [B](../skills/s/references/b.md) | With a \\| pipe |
"""
GRID = """\
## General

Scope: general

| Layer       | observe  | profile | diagnose | configure | optimise | verify |
| ----------- | -------- | ------- | -------- | --------- | -------- | ------ |
| accelerator | [a], [b] | [a]     |          |           |          |        |

[a]: ../skills/s/references/a.md
[b]: ../skills/s/references/b.md
"""
A, B = "skills/s/references/a.md", "skills/s/references/b.md"


def test_a_row_joins_the_repeated_heading_that_has_a_scope():
    rows = read_matrix(REFERENCE_MATRIX, place_row(f"## General\n\n{ROWS}", B, "B", "General", "general"))[1]
    assert [(row.target, row.section.line) for row in rows] == [(A, 3), (B, 3)]


def test_a_moved_row_keeps_its_cells():
    row = "| [B](../skills/s/references/b.md) | With a \\| pipe |\n"
    moved = ROWS.replace("Always |\n", f"Always |\n{row}").partition("Scope: task\n")
    assert place_row(ROWS, B, "Other title", "General", "general") == moved[0] + moved[1]


def test_a_doubled_row_goes_and_a_right_one_stays():
    assert (
        place_row(ROWS + "| [A](../skills/s/references/a.md) | Again |\n", A, "A", "General", "general")
        == ROWS
    )


def test_a_new_section_gets_its_scope_and_table():
    added = place_row(ROWS, "skills/s/references/c d.md", "C [1]", "New", "task", ["x | y"]).removeprefix(
        ROWS
    )
    assert added == (
        "\n## New\n\nScope: task\n\n| Reference | Use when |\n| --- | --- |\n"
        "| [C \\[1\\]](../skills/s/references/c%20d.md) | x \\| y |\n"
    )


def test_a_link_moves_between_cells_and_the_padding_stays():
    moved = place_cells(GRID, A, "A", "General", "general", ["accelerator"], ["observe", "verify"])
    assert moved == GRID.replace("| [a]     |", "|         |").replace("|        |\n", "| [a]    |\n")


def test_a_grid_without_column_names_is_refused():
    blank = GRID.replace("observe", "").replace("profile", "")
    with pytest.raises(GpuloreError, match="no column `observe`"):
        place_cells(blank, A, "A", "General", "general", ["accelerator"], ["observe"])


FILES = st.sampled_from([A, B, "skills/t/references/a.md", "skills/é/reference/c (d).md"])
SECTIONS = st.sampled_from(["General", "Task", "Über"])


@settings(max_examples=40)
@given(st.lists(st.tuples(FILES, SECTIONS), max_size=5))
def test_rows_end_where_they_were_last_placed(moves):
    text = ROWS
    for file, section in moves:
        text = place_row(text, file, "Title", section, "general")
    found = [(row.target, row.section.title) for row in read_matrix(REFERENCE_MATRIX, text)[1]]
    assert sorted(found) == sorted(({A: "General", B: "Task"} | dict(moves)).items())
    assert "\nA note.\n" in text


def some(names):
    return st.lists(st.sampled_from(list(names)), max_size=2, unique=True)


@settings(max_examples=40)
@given(st.lists(st.tuples(FILES, SECTIONS, some(LAYERS), some(STAGES)), max_size=4))
def test_cells_end_where_they_were_last_placed(moves):
    text = GRID
    wanted = {A: ("General", ["accelerator"], STAGES[:2]), B: ("General", ["accelerator"], STAGES[:1])}
    for file, section, layers, stages in moves:
        text = place_cells(text, file, "Title", section, "general", layers, stages)
        wanted[file] = section, layers, stages
    found = [(c.target, c.section.title, c.layer, c.stage) for c in read_matrix(SEARCHSPACE_MATRIX, text)[1]]
    assert sorted(found) == sorted(
        (file, section, layer, stage)
        for file, (section, layers, stages) in wanted.items()
        for layer in layers
        for stage in stages
    )
