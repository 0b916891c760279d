"""Edits to Markdown that leave the rest of the text as it was: footnotes, paragraphs and table rows."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile

from gpulore.knowledge.markdown.blocks import read_blocks
from gpulore.knowledge.markdown.elements import Footnote, Row, Table
from gpulore.knowledge.markdown.parse import read_document
from gpulore.knowledge.markdown.spans import read_spans

_PIPE = re.compile(r"(?<!\\)\|")


def set_footnotes(text: str, footnotes: Mapping[str, str | None]) -> str:
    """Set the text of each footnote in ``footnotes``, or remove it if the text is None.

    A footnote is rewritten where it stands, a new one goes after the last, and repeats are removed.
    """
    found = read_document("", text).footnotes
    lines = text.rstrip("\n").split("\n")
    first = {footnote.id: footnote for footnote in reversed(found)}
    for footnote in reversed(found):
        line = footnotes.get(footnote.id, footnote.text)
        if footnote.id in footnotes and (line is None or first[footnote.id] is not footnote):
            _replace_footnote(lines, footnote, None)
        elif line != footnote.text:
            _replace_footnote(lines, footnote, line)
    edited = text if lines == text.rstrip("\n").split("\n") else join_lines(lines)
    new = [f"[^{id}]: {line}" for id, line in footnotes.items() if line and id not in first]
    return _with_footnotes(edited, new) if new else edited


def append_paragraph(text: str, paragraph: str) -> str:
    """Add a paragraph at the end of the file, but above any closing footnotes."""
    body, *footnotes = re.split(r"(\n\n(?:\[\^.*\n)+)\Z", text, maxsplit=1)
    return _append(body, [paragraph]) + "".join(footnotes)[1:]


def join_lines(lines: list[str]) -> str:
    return "\n".join(lines).rstrip("\n") + "\n"


def _delete(lines: list[str], first: int, last: int) -> None:
    """Delete lines ``first`` to ``last``, without leaving two blank lines in a row."""
    spaced = first > 1 and not lines[first - 2] and lines[last : last + 1] == [""]
    del lines[first - 1 : last + spaced]


def _replace_footnote(lines: list[str], footnote: Footnote, new: str | None) -> None:
    """Rewrite or remove a footnote. Comments in it and text typed under it are kept, as a paragraph."""
    opening, *rest = lines[footnote.line - 1 : footnote.last_line]
    margin = opening[: opening.index("[^")]  # the marks of a list or quotation around it
    below = re.sub("[^>]", " ", margin)
    wrapped = [*takewhile(lambda line: re.match(rf"{below}[ \t]+\S", line), rest)]
    own = read_blocks(" ".join([opening.removeprefix(margin), *wrapped]))
    kept = [f"{below}<!--{s.value}-->" for block in own for s in read_spans(block) if s.kind == "comment"]
    kept += [re.sub(rf"^{below}(?: {{1,4}}|\t)", below, line) for line in rest[len(wrapped) :]]
    blank = [below.rstrip()]
    written = [] if new is None else [f"{margin}[^{footnote.id}]: {new}"]
    if kept:
        written += blank * bool(kept[0].strip("> \t")) + kept
        written += blank * any(line.strip("> \t") for line in lines[footnote.last_line :][:1])
    if written:
        lines[footnote.line - 1 : footnote.last_line] = written
    else:
        _delete(lines, footnote.line, footnote.last_line)


def _with_footnotes(text: str, new: list[str]) -> str:
    lines = text.split("\n")
    for last in reversed(read_document("", text).footnotes):
        if lines[last.line - 1].startswith("[^"):
            lines[last.last_line : last.last_line] = new
            return join_lines(lines)
    return _append(text, new)


def _append(text: str, new: list[str]) -> str:
    """Add lines at the end, or above an unclosed code block or comment that would swallow them."""
    lines = text.rstrip().split("\n")
    blocks = read_blocks(join_lines([*lines, "", *new]))
    at = max((block.last_line for block in blocks if block.kind != "html"), default=len(lines))
    if at >= len(lines):
        return join_lines([*lines, "", *new])
    while (
        lines[at].strip() and not lines[at].lstrip().startswith(("```", "~~~", "<")) and at + 1 < len(lines)
    ):
        at += 1  # step over a heading's underline or a table's row of dashes
    return join_lines([*lines[:at], "", *new, *([""] if lines[at].strip() else []), *lines[at:]])


def escape_pipes(markdown: str) -> str:
    """Markdown made safe for a table cell."""
    return markdown.replace("|", "\\|")


def escape_words(words: str) -> str:
    """Words made to show as typed in a table cell."""
    return escape_pipes(escape_markup(" ".join(words.split())))


def escape_markup(words: str) -> str:
    """Words made to show exactly as typed, with their backticks, stars and tildes."""
    return re.sub(r"[\\`*~\[\]<]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|#$", r"\\\g<0>", words)


def after_neighbour(new: str, others: Mapping[int, str], default: int) -> int:
    """The number of the line that ``new`` follows in the alphabet, where a merge conflict is least likely."""
    earlier = (line for line, text in others.items() if text < new)
    return max(earlier, key=others.__getitem__, default=default)


def insert_in_order(
    lines: list[str], new: Mapping[str, Sequence[str]], others: Mapping[int, str], default: int
) -> None:
    """Insert each of ``new``'s runs of lines after the neighbour of its key among ``others``."""
    for at, key in sorted(((after_neighbour(key, others, default), key) for key in new), reverse=True):
        lines[at:at] = new[key]


def format_row(cells: Sequence[str], width: int = 0) -> str:
    """A table's row, filled up to ``width`` with empty cells."""
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells) + " |" * (width - len(cells))


def table_end(table: Table) -> int:
    return table.header.line + 1 + len(table.rows)


def with_row(text: str, table: Table, cells: Sequence[str]) -> str:
    """Add a row at the table's end."""
    lines = text.split("\n")
    lines.insert(table_end(table), format_row(cells, len(table.header.cells)))
    return join_lines(lines)


def without_row(text: str, table: Table, row: Row) -> str:
    """Remove the row, and the table too if it has no other."""
    lines = text.split("\n")
    _delete(lines, table.header.line if len(table.rows) == 1 else row.line, row.line)
    return join_lines(lines)


def with_cell(text: str, row: Row, column: int, content: str) -> str:
    """Replace one cell's content. The other cells keep their padding."""
    lines = text.split("\n")
    line = lines[row.line - 1].rstrip()
    parts = _PIPE.split(line)
    if not (line.lstrip().startswith("|") and not parts[-1] and len(parts) - 2 > column):
        parts = _PIPE.split(format_row([escape_pipes(cell) for cell in row.cells]))
    width = len(parts[column + 1]) if parts[column + 1].endswith("  ") else 0
    parts[column + 1] = (f" {content} " if content else " ").ljust(width)
    lines[row.line - 1] = "|".join(parts)
    return "\n".join(lines)
