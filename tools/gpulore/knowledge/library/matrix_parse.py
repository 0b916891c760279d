"""Reads the two matrices: their sections, and the places where they link to references."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby

from gpulore.knowledge.library.axes import axis_name
from gpulore.knowledge.library.layout import SEARCHSPACE_MATRIX
from gpulore.knowledge.library.matrix import Placement, Section
from gpulore.knowledge.markdown.blocks import Block, read_blocks
from gpulore.knowledge.markdown.elements import composed
from gpulore.knowledge.markdown.parse import resolve_link
from gpulore.knowledge.markdown.prose import shown_text
from gpulore.knowledge.markdown.spans import read_spans

_SCOPE = re.compile(r"scope ?: *(\w+)", re.IGNORECASE)


def read_sections(text: str, blocks: list[Block]) -> list[Section]:
    """One section for each ``##`` heading, after an untitled one for the text above the first."""
    starts: list[tuple[str, int]] = [("", 1)]
    scopes: dict[int, str] = {}
    for block in blocks:
        if block.kind == "heading" and block.label == "2":
            title = " ".join(shown_text(block).split())
            starts.append((composed(title), block.line))
        elif block.kind in ("paragraph", "item") and (scope := _SCOPE.match(shown_text(block))):
            scopes.setdefault(len(starts) - 1, scope[1].lower())
    ends = [line - 1 for _, line in starts[1:]] + [text.rstrip("\n").count("\n") + 1]
    return [Section(*start, ends[at], scopes.get(at)) for at, start in enumerate(starts)]


def _linked_files(path: str, block: Block) -> Iterator[tuple[int, str]]:
    """The line and path of each link to Markdown that could be a reference."""
    for span in read_spans(block):
        target = resolve_link(path, 0, span.value).path if span.kind == "link" else None
        if target and target.lower().endswith(".md") and not target.startswith("knowledge/"):
            yield block.line_at(span.start), target


def read_matrix(path: str, text: str) -> tuple[list[Section], list[Placement], list[Placement]]:
    """A matrix's sections, the links that list a reference in a table, and its other links (the notes)."""
    body = read_blocks(text)
    sections = read_sections(text, body)
    starts = [section.line for section in sections]
    rows: list[Placement] = []
    notes: list[Placement] = []
    stages: list[str] = []
    for (kind, first_line), group in groupby(body, lambda block: (block.kind, block.line)):
        blocks, section = list(group), sections[bisect_right(starts, first_line) - 1]
        if kind == "header":
            stages = [axis_name(shown_text(cell)) for cell in blocks]
        for column, block in enumerate(blocks):
            for line, target in _linked_files(path, block):
                if kind == "cell" and path == SEARCHSPACE_MATRIX and column:
                    layer = axis_name(shown_text(blocks[0]))
                    rows.append(Placement(line, target, section, layer, stages[column]))
                elif kind == "cell" and path != SEARCHSPACE_MATRIX and not column:
                    rows.append(Placement(line, target, section))
                elif kind in ("paragraph", "item", "cell"):
                    notes.append(Placement(line, target, section))
    return sections, rows, notes
