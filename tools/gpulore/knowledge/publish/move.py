"""Moves a reference to another section or other cells: in its metadata and in both matrices."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gpulore.knowledge.library.layout import REFERENCE_MATRIX, SEARCHSPACE_MATRIX
from gpulore.knowledge.library.matrix_edit import place_cells, place_note, place_row
from gpulore.knowledge.library.model import Library, Reference
from gpulore.knowledge.library.writing import write_files
from gpulore.knowledge.publish.create import refresh_records
from gpulore.knowledge.publish.decide import find_owned_skill, find_reference
from gpulore.knowledge.publish.scaffold import base_files, require_known, section_and_scope
from gpulore.knowledge.rules.listings import notes, same_title
from gpulore.knowledge.rules.repairs import editing
from gpulore.knowledge.yaml.edit import set_key
from gpulore.support.errors import GpuloreError


class Move(NamedTuple):
    """The arguments of `gpulore move`. What is None or empty stays as it is."""

    skill: str
    reference: str
    section: str | None
    scope: str | None
    layers: Sequence[str]
    stages: Sequence[str]


def move(root: Path, request: Move) -> list[str]:
    """Write the reference's new place, and return the paths written."""
    with editing(root) as library:
        reference = find_reference(find_owned_skill(library, request.skill), request.reference)
        texts = _moved(library, reference, request)
        changed = {path: text for path, text in texts.items() if library.texts.get(path) != text}
        write_files(root, changed)
        return sorted({*changed, *refresh_records(root)})


def _moved(library: Library, reference: Reference, request: Move) -> dict[str, str]:
    config, wanted = library.config, request.section or reference.section
    if not wanted:
        raise GpuloreError(f"{reference.id} has no section", path=reference.path, hint="Give --section.")
    section, scope = section_and_scope(library, wanted, request.scope, reference.scope)
    if request.scope is None and scope == "task" and reference.scope == "general":
        cause = f'{reference.id} is general guidance, and "{section}" is for task-specific guidance'
        raise GpuloreError(cause, hint="If it holds for one kind of task only, add --scope task.")
    require_known("layers", request.layers, config.layers)
    require_known("stages", request.stages, config.stages)
    layers = [*dict.fromkeys(request.layers or reference.layers or config.layers[:1])]
    stages = [*dict.fromkeys(request.stages or reference.stages or config.stages[:1])]

    texts = {**library.texts, **base_files(library)}
    metadata, keys = texts[reference.path], ("references", reference.id)
    matrix = {"section": section, "layers": layers, "stages": stages}
    for key, value in {"scope": scope, "matrix": matrix}.items():
        metadata = set_key(metadata, (*keys, key), value, reference.path)
    place = (reference.file, reference.title, section, scope)
    moved = {
        reference.path: metadata,
        REFERENCE_MATRIX: place_row(texts[REFERENCE_MATRIX], *place),
        SEARCHSPACE_MATRIX: place_cells(texts[SEARCHSPACE_MATRIX], *place, layers, stages, config.stages),
    }
    for path, note in _own_notes(library, reference, section):
        moved[path] = place_note(moved[path], note, section)
    return moved


def _own_notes(library: Library, reference: Reference, section: str) -> list[tuple[str, str]]:
    """The matrix and text of each paragraph outside ``section`` that is about this reference alone."""
    mentions = [*notes(library)]
    found = []
    for path in (REFERENCE_MATRIX, SEARCHSPACE_MATRIX):
        first = 1
        for paragraph in library.texts.get(path, "").split("\n\n"):
            lines = range(first, first + paragraph.count("\n") + 1)
            first = lines.stop + 1
            here = [
                (each, at.section.title) for where, each, at in mentions if where == path and at.line in lines
            ]
            is_own = all(
                each is reference and title and not same_title(title, section) for each, title in here
            )
            if here and is_own and not paragraph.lstrip().startswith(("|", "#")):
                found.append((path, paragraph.strip("\n")))
    return found
