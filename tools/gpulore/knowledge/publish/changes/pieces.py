"""Cuts a file into the pieces that a reviewer compares: sentences, table cells and other lines.

Every character but white space lands in a piece, whatever the Markdown means. So two files with the same
pieces differ only in how paragraphs are wrapped, tables are padded and blocks are spaced.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise

from gpulore.knowledge.markdown.blocks import Block, body_start, read_blocks
from gpulore.knowledge.markdown.prose import sentence_ends
from gpulore.knowledge.markdown.spans import read_spans

_BREAK = "¶"


class Part(StrEnum):
    SENTENCE = "sentence"
    CELL = "cell"
    ROW = "row"
    HEADING = "heading"
    FRONT_MATTER = "front matter"
    FOOTNOTE = "footnote"
    LINE = "line"
    """Of code, HTML or anything else. Its indentation counts."""
    STRUCTURE = "structure"
    """A blank line, the mark of a list or quotation, or the frame of a table."""


@dataclass(frozen=True)
class Piece:
    text: str
    part: Part
    line: int = field(compare=False)
    context: str | None = field(default=None, compare=False)
    """For a cell, the first cell of its row."""


def line_pieces(text: str) -> list[Piece]:
    return [Piece(line, Part.LINE, number) for number, line in enumerate(text.split("\n"), 1)]


def markdown_pieces(text: str) -> list[Piece]:
    blocks = {block.line: block for block in read_blocks(text)}
    lines = text.rstrip().split("\n")
    front_matter_lines = text.count("\n", 0, body_start(text))
    pieces: list[Piece] = []
    number = 1
    while number <= len(lines):
        line, block = lines[number - 1], blocks.get(number)
        if block and block.kind in ("paragraph", "item"):
            pieces += _sentences(block, text)
            number = block.last_line
        elif block and block.is_cell:
            pieces += _cells(line, number)
        elif block and block.kind in ("heading", "footnote"):
            pieces.append(Piece(line.rstrip(), Part(block.kind), number))
        elif re.fullmatch(r"[-:| ]+", line) and pieces and pieces[-1].text == "|":
            pieces.append(Piece(re.sub("-+", "-", line.replace(" ", "")), Part.STRUCTURE, number))
        elif line.strip():
            part = Part.FRONT_MATTER if number <= front_matter_lines else Part.LINE
            pieces.append(Piece(line.rstrip(), part, number))
        elif not pieces or pieces[-1].text != _BREAK:
            pieces.append(Piece(_BREAK, Part.STRUCTURE, number))
        number += 1
    return pieces


def _sentences(block: Block, text: str) -> Iterator[Piece]:
    if margin := text[text.rfind("\n", 0, block.start) + 1 : block.start]:
        yield Piece(margin, Part.STRUCTURE, block.line)
    for start, end in pairwise([0, *sentence_ends(block, read_spans(block))]):
        yield Piece(" ".join(block.text[start:end].split()), Part.SENTENCE, block.line_at(start))
    if rest := text[block.start + len(block.text) :].partition("\n")[0].strip():
        yield Piece(rest, Part.LINE, block.last_line)


def _cells(row: str, number: int) -> Iterator[Piece]:
    cells = [" ".join(cell.split()) for cell in re.split(r"(?<!\\)\|", row)]
    first = next(filter(None, cells), None)
    for cell in cells:
        yield Piece(cell, Part.CELL if cell else Part.STRUCTURE, number, first if cell != first else None)
    yield Piece("|", Part.STRUCTURE, number)
