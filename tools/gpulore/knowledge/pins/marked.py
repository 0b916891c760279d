"""Finds the claims that a document marks, and the words that each one covers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from gpulore.knowledge.library.model import Claim, Library, Use
from gpulore.knowledge.markdown.blocks import Block, read_blocks
from gpulore.knowledge.markdown.prose import split_block
from gpulore.knowledge.markdown.spans import read_spans


def claims_in(library: Library, path: str) -> Sequence[Claim]:
    """The claims that one document marks."""
    return _claims_by_document(library).get(path, ())


def own_words(library: Library, claim: Claim, use: Use) -> str:
    """The sentence that a claim marks. A table cell is locked whole, but its claims each cover only the
    sentences from the marker before to their own."""
    for cell in _cells(library.documents[use.path].text).get(use.line, ()):
        words = []
        for sentence in split_block(replace(cell, kind="paragraph"), read_spans(cell)):
            words.append(sentence.text.replace("\\|", "|"))
            if claim.id in sentence.markers:
                return " ".join(words)
            if sentence.markers:
                words.clear()
    return use.text


@lru_cache(maxsize=64)
def _cells(text: str) -> dict[int, list[Block]]:
    rows: dict[int, list[Block]] = {}
    for cell in (block for block in read_blocks(text) if block.is_cell):
        rows.setdefault(cell.line, []).append(cell)
    return rows


@lru_cache(maxsize=2)  # `gpulore changes` goes back and forth between two libraries
def _claims_by_document(library: Library) -> dict[str, list[Claim]]:
    claims: dict[str, list[Claim]] = {}
    for claim in (claim for skill in library.skills for claim in skill.claims):
        for path in {use.path for use in claim.uses}:
            claims.setdefault(path, []).append(claim)
    return claims
