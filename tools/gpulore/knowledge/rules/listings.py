"""Where the two matrices list and mention each reference."""

from __future__ import annotations

import posixpath
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gpulore.knowledge.library.layout import REFERENCE_MATRIX, SEARCHSPACE_MATRIX
from gpulore.knowledge.library.matrix import Matrix, Placement
from gpulore.knowledge.library.model import Library, Reference


class Listing(NamedTuple):
    """The rows or cells in which one matrix lists one reference."""

    path: str
    reference: Reference
    rows: Sequence[Placement]

    @property
    def cells(self) -> list[tuple[str | None, str | None]]:
        """The (layer, stage) cells that should list it. The reference matrix has rows, not cells."""
        if self.path == REFERENCE_MATRIX:
            return [(None, None)]
        return [(layer, stage) for layer in self.reference.layers for stage in self.reference.stages]

    def in_section(self, placement: Placement) -> bool:
        return same_title(placement.section.title, self.reference.section)

    def misplaced(self) -> list[Placement]:
        if not (self.reference.section and self.cells):
            return []
        return [r for r in self.rows if not self.in_section(r) or (r.layer, r.stage) not in self.cells]


def same_title(title: str, other: str | None) -> bool:
    return title.casefold().split() == (other or "").casefold().split()


def readable_matrices(library: Library) -> dict[str, Matrix | None]:
    both = {REFERENCE_MATRIX: library.reference_matrix, SEARCHSPACE_MATRIX: library.searchspace_matrix}
    conflicted = {each.path for each in library.problems if each.kind == "merge-marker"}  # it breaks a table
    return {path: matrix for path, matrix in both.items() if path not in library.unreadable | conflicted}


def _by_file(placements: Sequence[Placement]) -> dict[str, list[Placement]]:
    found = defaultdict(list)
    for placement in placements:
        found[placement.target].append(placement)
    return found


def listings(library: Library) -> Iterator[Listing]:
    for path, matrix in readable_matrices(library).items():
        rows = _by_file(matrix.rows if matrix else ())
        yield from (Listing(path, each, rows[each.file]) for each in library.references)


def notes(library: Library) -> Iterator[tuple[str, Reference, Placement]]:
    """Each mention of a reference outside its rows, with the matrix that it is in."""
    references = {reference.file: reference for reference in library.references}
    names = _names(library.references)
    for path, matrix in readable_matrices(library).items():
        if not matrix:
            continue
        mentions = {(link.line, link.path or "") for link in matrix.document.links}
        for sentence in matrix.document.sentences:
            words = re.findall(r"[\w-]+(?:\.md)?", re.sub(r"\]\([^()]*\)", " ", sentence.text))
            mentions.update((sentence.line, names[word]) for word in words if word in names)
        mentions.update((note.line, note.target) for note in matrix.notes)
        starts = [section.line for section in matrix.sections]
        for line, file in mentions - {(row.line, row.target) for row in matrix.rows}:
            if file in references:
                section = matrix.sections[bisect_right(starts, line) - 1]
                yield path, references[file], Placement(line, file, section)


def _names(references: Sequence[Reference]) -> dict[str, str]:
    """Map each unambiguous name to its file: a file name, or an id of three words or more."""
    pairs = [(posixpath.basename(each.file), each.file) for each in references]
    pairs += [(each.id, each.file) for each in references if each.id.count("-") > 1]
    uses = Counter(name for name, _ in pairs)
    return {name: file for name, file in pairs if uses[name] == 1}
