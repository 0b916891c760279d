"""Places a reference in the two matrices, and leaves the rest of their text as it was."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import product, takewhile
from typing import NamedTuple
from urllib.parse import quote

from gpulore.knowledge.library.axes import STAGES, axis_name, layer_label
from gpulore.knowledge.library.layout import REFERENCE_MATRIX, SEARCHSPACE_MATRIX
from gpulore.knowledge.library.matrix import Section
from gpulore.knowledge.library.matrix_parse import read_matrix, read_sections
from gpulore.knowledge.markdown.blocks import Block, read_blocks, without_front_matter
from gpulore.knowledge.markdown.edit import (
    escape_markup,
    escape_pipes,
    escape_words,
    format_row,
    insert_in_order,
    join_lines,
    table_end,
    with_cell,
    with_row,
    without_row,
)
from gpulore.knowledge.markdown.elements import Row, Table, composed
from gpulore.knowledge.markdown.events import label_key, link_definitions
from gpulore.knowledge.markdown.outline import read_tables
from gpulore.knowledge.markdown.parse import resolve_link
from gpulore.knowledge.markdown.prose import shown_text
from gpulore.knowledge.markdown.spans import read_spans
from gpulore.support.errors import GpuloreError

_SEPARATOR = r"\s*(?:[,;]|<br */?>)?\s*"
_HEADER = ("Reference", "Use when")
_DEFINITION = re.compile(r"\[[^\]]+\]: ")


class Filing(NamedTuple):
    """Where a reference belongs in the two matrices."""

    file: str
    title: str
    section: str
    scope: str
    more_cells: Sequence[str]
    layers: Sequence[str]
    stages: Sequence[str]


def add_rows(text: str, filings: Sequence[Filing]) -> str:
    """Do what ``place_row`` does for each, without reading the matrix again for each."""
    listed, unlisted = _by_listing(REFERENCE_MATRIX, text, filings)
    for each in listed:
        text = place_row(text, each.file, each.title, each.section, each.scope, each.more_cells)

    def add(text: str, group: Sequence[Filing]) -> str:
        text, table = _table_under(text, group[0].section, group[0].scope, _HEADER)
        return _with_rows(text, table, [_row(each.file, each.title, each.more_cells) for each in group])

    return _add_by_section(text, unlisted, add)


def add_cells(text: str, filings: Sequence[Filing], columns: Sequence[str]) -> str:
    """Do what ``place_cells`` does for each, without reading the matrix again for each."""
    listed, unlisted = _by_listing(SEARCHSPACE_MATRIX, text, filings)
    for file, title, section, scope, _, layers, stages in listed:
        text = place_cells(text, file, title, section, scope, layers, stages, columns)
    links, definitions = _labels(text, {each.file: each.title for each in unlisted})

    def add(text: str, group: Sequence[Filing]) -> str:
        cells = defaultdict(list)
        for each in group:
            for cell in product(each.layers, each.stages):
                cells[cell].append(links[each.file])
        for (layer, stage), found in cells.items():
            text, table = _table_under(text, group[0].section, group[0].scope, ["Layer", *columns])
            text = _with_link(*_with_column(text, table, stage, columns), layer, stage, ", ".join(found))
        return _with_definitions(text, group[0].section, [definitions.get(each.file) for each in group])

    return _add_by_section(text, unlisted, add)


def place_row(
    text: str, file: str, title: str, section: str, scope: str, more_cells: Sequence[str] = ()
) -> str:
    """Give ``file`` exactly one row in the reference matrix, under ``section``.

    A row that is moved keeps its cells, and a row that also links other files stays for them.
    """
    rows = [row for row in read_matrix(REFERENCE_MATRIX, text)[1] if _same(row.target, file)]
    kept = next((row for row in rows if _same(row.section.title, section)), None)
    header, cells = [*_HEADER], _row(file, title, more_cells)
    for table in reversed(read_tables(text)):
        for row in reversed(table.rows):
            if any(each.line == row.line for each in rows) and not (kept and kept.line == row.line):
                text, link = _without_link(text, row, 0, file)
                shared = any(other.line == row.line for other in read_matrix(REFERENCE_MATRIX, text)[1])
                header = [escape_pipes(cell) for cell in table.header.cells]
                cells = [link if shared else escape_pipes(row.cells[0]), *map(escape_pipes, row.cells[1:])]
                text = text if shared else without_row(text, table, row)
    if kept:
        return text
    return _with_rows(*_table_under(text, section, scope, header), [cells])


def place_cells(
    text: str,
    file: str,
    title: str,
    section: str,
    scope: str,
    layers: Sequence[str],
    stages: Sequence[str],
    columns: Sequence[str] = STAGES,
) -> str:
    """Link ``file`` from these cells of the search-space matrix, under ``section``, and from no others.

    ``columns`` are all the stages that the base has.
    """
    missing = {(axis_name(layer), axis_name(stage)): (layer, stage) for layer in layers for stage in stages}
    link = ""
    for found in read_matrix(SEARCHSPACE_MATRIX, text)[1]:
        if _same(found.target, file):
            table = next(t for t in read_tables(text) if t.header.line < found.line <= table_end(t))
            row = table.rows[found.line - table.header.line - 2]
            names, cells = _axis_names(text, table.header), _cells(text, row)
            named = (at for at, name in enumerate(names) if at and name == found.stage)
            column = next(at for at in named if _find_link(cells[at], file))  # names may repeat
            without, link = _without_link(text, row, column, file)
            cell = (found.layer or "", found.stage or "")
            if _same(found.section.title, section) and cell in missing:
                del missing[cell]
            else:
                text = without
    links, definitions = _labels(text, {file: title} if missing and not link else {})
    for layer, stage in missing.values():
        text, table = _table_under(text, section, scope, ["Layer", *columns])
        text = _with_link(*_with_column(text, table, stage, columns), layer, stage, link or links[file])
    return _with_definitions(text, section, [definitions.get(file)])


def place_note(text: str, note: str, section: str) -> str:
    """Move a paragraph to the end of a section that the matrix has."""
    text = text.replace(f"\n\n{note}", "", 1)
    sections = read_sections(text, read_blocks(text))
    return _extend(text, next(each for each in sections if _same(each.title, section)), note.split("\n"))[0]


def _by_listing(path: str, text: str, filings: Sequence[Filing]) -> tuple[list[Filing], list[Filing]]:
    """Those that the matrix lists already, and the others."""
    files = {composed(found.target) for found in read_matrix(path, text)[1]}
    listed = [each for each in filings if composed(each.file) in files]
    return listed, [each for each in filings if composed(each.file) not in files]


def _add_by_section(text: str, filings: Sequence[Filing], add: Callable[[str, Sequence[Filing]], str]) -> str:
    """Call ``add`` once for each section. New sections are written apart, and appended in one go."""
    groups = defaultdict(list)
    for each in filings:
        groups[composed(each.section)].append(each)
    known = {composed(section.title) for section in read_sections(text, read_blocks(text))}
    new = []
    for title, group in groups.items():
        if title in known:
            text = add(text, group)
        else:
            new.append(add("", group).strip("\n"))
    if not new:
        return text
    return join_lines([text.rstrip("\n"), "", "\n\n".join(new)])


def _row(file: str, title: str, more_cells: Sequence[str]) -> list[str]:
    return [_inline_link(file, title), *map(escape_words, more_cells)]


def _with_rows(text: str, table: Table, rows: Sequence[Sequence[str]]) -> str:
    lines, width = text.split("\n"), len(table.header.cells)
    new = {cells[0]: [format_row(cells, width)] for cells in rows}
    insert_in_order(lines, new, {row.line: row.cells[0] for row in table.rows}, table_end(table))
    return join_lines(lines)


def _inline_link(file: str, title: str) -> str:
    return f"[{escape_words(title)}]({_address(file)})"


def _same(one: str, other: str) -> bool:
    return composed(one) == composed(other)


def _address(file: str) -> str:
    """The target by which a matrix links to ``file``."""
    relative = posixpath.relpath(f"/{file}", "/knowledge")
    return re.sub(r"[\s()#?%|<>&\\]", lambda match: quote(match[0]), relative)


def _cells(text: str, row: Row) -> list[Block]:
    return [block for block in read_blocks(text) if block.is_cell and block.line == row.line]


def _axis_names(text: str, row: Row) -> list[str]:
    return [axis_name(shown_text(cell)) for cell in _cells(text, row)]


def _find_link(cell: Block, file: str) -> tuple[int, int] | None:
    """Where the cell's first link to ``file`` starts and ends."""
    spans = read_spans(cell)
    for span in spans:
        if span.kind == "link" and _same(resolve_link(REFERENCE_MATRIX, 0, span.value).path or "", file):
            return span.start, next(s.end for s in spans if s.kind == "link-end" and s.start > span.start)
    return None


def _without_link(text: str, row: Row, column: int, file: str) -> tuple[str, str]:
    """The text without the cell's first link to ``file``, and that link as it was written."""
    cell = _cells(text, row)[column]
    start, end = _find_link(cell, file) or (0, 0)
    before, after = cell.text[:start], re.sub(f"^{_SEPARATOR}", "", cell.text[end:])
    rest = before + after if after else re.sub(f"{_SEPARATOR}$", "", before)
    return with_cell(text, row, column, rest), cell.text[start:end]


def _with_column(text: str, table: Table, stage: str, stages: Sequence[str]) -> tuple[str, Table]:
    """Give the table a column for ``stage``, unless it has one, or one that may be that stage misspelt."""
    present = _axis_names(text, table.header)[1:]
    if axis_name(stage) in present:
        return text, table
    if not set(present) <= set(map(axis_name, stages)):
        hint = f"Give the table the columns Layer, {', '.join(stages)}."
        raise GpuloreError(f"no column `{stage}`", path=SEARCHSPACE_MATRIX, line=table.header.line, hint=hint)
    lines, first = text.split("\n"), table.header.line - 1
    for index, cell in enumerate([f" {stage} |", " --- |", *[" |"] * len(table.rows)], first):
        lines[index] = lines[index].rstrip().removesuffix("|").rstrip() + f" |{cell}"
    text = "\n".join(lines)
    return text, next(each for each in read_tables(text) if each.header.line == table.header.line)


def _with_link(text: str, table: Table, layer: str, stage: str, link: str) -> str:
    """Add ``link`` to the table's cell for this layer and stage, in a new row if the layer has none."""
    column = _axis_names(text, table.header).index(axis_name(stage), 1)
    for row in table.rows:
        if _axis_names(text, row)[0] == axis_name(layer):
            return with_cell(
                text, row, column, ", ".join(filter(None, (escape_pipes(row.cells[column]), link)))
            )
    return with_row(text, table, [layer_label(layer), *[""] * (column - 1), link])


def _labels(text: str, titles: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """For each file in ``titles``, the link to put in cells, and the definition that this needs, if any.

    A short ``[label]`` keeps the grid readable. If the label cannot be used, the link is an inline one.
    """
    targets = dict(link_definitions(without_front_matter(text)))
    links, definitions = {}, {}
    for file, title in titles.items():
        label = escape_words(posixpath.basename(file).removesuffix(".md"))
        if label_key(label) not in targets and "\\" not in label and not label.startswith("^"):
            targets[label_key(label)] = _address(file)
            definitions[file] = f"[{label}]: {_address(file)}"
        is_defined = targets.get(label_key(label)) == _address(file)
        links[file] = f"[{label}]" if is_defined else _inline_link(file, title)
    return links, definitions


def _with_definitions(text: str, title: str, definitions: Sequence[str | None]) -> str:
    """Add link definitions at the end of a section, where those of other sections never meet them."""
    if not (new := {each: [each] for each in definitions if each}):
        return text
    named = (each for each in read_sections(text, read_blocks(text)) if _same(each.title, title))
    section, lines = min(named, key=lambda each: each.scope is None), text.split("\n")
    filled = [
        (at, lines[at - 1]) for at in range(section.last_line, section.line, -1) if lines[at - 1].strip()
    ]
    if not (closing := dict(takewhile(lambda each: _is_link_definition(each[1]), filled))):
        return _extend(text, section, sorted(new))[0]
    insert_in_order(lines, new, closing, max(closing))
    return join_lines(lines)


def _is_link_definition(line: str) -> bool:
    return bool(_DEFINITION.match(line)) and not line.startswith("[^")


def _table_under(text: str, title: str, scope: str, header: Sequence[str]) -> tuple[str, Table]:
    """The text and the section's first table. The section and the table are added if they are absent."""
    sections = read_sections(text, read_blocks(text))
    named = (each for each in sections if _same(each.title, title))
    section = min(named, key=lambda each: each.scope is None, default=None)  # a heading may be repeated
    table = [format_row(header), format_row(["---"] * len(header))]
    if section is None:
        text = join_lines(
            [text.rstrip("\n"), "", f"## {escape_markup(title)}", "", f"Scope: {scope}", "", *table]
        )
        line = text.count("\n")
    else:
        for found in read_tables(text):
            if section.line < found.header.line <= section.last_line:
                return text, found
        text, line = _extend(text, section, table)
    return text, Table(Row(line - 1, tuple(header)), ())


def _extend(text: str, section: Section, new: list[str]) -> tuple[str, int]:
    """Add lines at the section's end, above link definitions. Return the text and the last new line."""
    lines = text.rstrip("\n").split("\n")
    at = section.last_line
    while at > section.line and (not lines[at - 1].strip() or _DEFINITION.match(lines[at - 1])):
        at -= 1
    lines[at:at] = ["", *new, *([""] if any(lines[at : at + 1]) else [])]
    return join_lines(lines), at + 1 + len(new)
