"""A matrix as it was read: its sections, and its links to references."""

from __future__ import annotations

from typing import NamedTuple

from gpulore.knowledge.markdown.document import Document


class Section(NamedTuple):
    """A ``##`` heading of a matrix. The text above the first one is a section with an empty title."""

    title: str
    line: int
    last_line: int
    scope: str | None
    """The word after ``Scope:``, in lower case."""


def is_task_title(title: str) -> bool:
    """Whether a section's title says that it is task-specific, whatever its ``Scope:`` line says."""
    return title.lower().startswith(("task-specific", "task specific"))


class Placement(NamedTuple):
    """A matrix's link to a file: in a row or cell, or in a note (any other text)."""

    line: int
    target: str
    """The linked path, to compare with ``Reference.file``; it may name nothing."""
    section: Section
    layer: str | None = None
    """The row in the search-space matrix, as metadata spells it. ``stage`` is the column."""
    stage: str | None = None


class Matrix(NamedTuple):
    document: Document
    sections: tuple[Section, ...]
    rows: tuple[Placement, ...]
    notes: tuple[Placement, ...]
