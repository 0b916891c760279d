"""Which of a skill's Markdown files are guidance, and the id that each has as a reference."""

from __future__ import annotations

import re

from gpulore.knowledge.library.layout import COVERAGE_PAGE
from gpulore.knowledge.library.model import Skill
from gpulore.knowledge.markdown.document import Document
from gpulore.knowledge.markdown.elements import composed

REFERENCE_FOLDERS = ("references/", "reference/", "")
"""Where the file of a reference is looked for, in this order."""

# What a skill holds for people, or for its own output, and an agent does not read as guidance.
_NOT_GUIDANCE = re.compile(
    r"(assets|evals|templates)/|(readme|licen[cs]e|notice|changelog|contributing)\.md$", re.IGNORECASE
)


def reference_id(skill: Skill, document: Document) -> str:
    file = document.path.removeprefix(skill.path_of(""))
    folder = next(filter(file.startswith, REFERENCE_FOLDERS))
    return composed(file.removeprefix(folder).removesuffix(".md"))


def shadowed(skill: Skill) -> set[str]:
    """The documents whose id would name another file, as that of notes.md names references/notes.md."""
    files, paths = set(map(composed, skill.files)), set()
    for document in skill.documents:
        named = (f"{folder}{reference_id(skill, document)}.md" for folder in REFERENCE_FOLDERS)
        found = next(filter(files.__contains__, named), None)
        if found != composed(document.path.removeprefix(skill.path_of(""))):
            paths.add(document.path)
    return paths


def guidance(skill: Skill) -> list[Document]:
    """The Markdown files that SKILL.md may send an agent to, wherever they lie in the skill."""
    return [
        document
        for document in skill.documents
        if document.path not in (skill.path, COVERAGE_PAGE)
        and not document.path.startswith("knowledge/")
        and not _NOT_GUIDANCE.match(document.path.removeprefix(skill.path_of("")))
    ]


def undeclared(skill: Skill) -> list[Document]:
    """The guidance that the metadata does not declare yet, and could."""
    settled = {reference.file for reference in skill.references} | shadowed(skill)
    return [each for each in guidance(skill) if each.path not in settled]
