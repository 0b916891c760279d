"""Gives each document a place of its own in the files that all contributions write to.

Git stops at two insertions between the same two lines. So the lock, sources.yaml and a skill's `claims` have
a comment for each reference and each SKILL.md, and what is added for a document goes under its comment. A
skill's SKILL.md comes last, which keeps the new references of two skills apart.
"""

from __future__ import annotations

from gpulore.knowledge.library.layout import SOURCES
from gpulore.knowledge.library.model import Claim, Library, Skill
from gpulore.knowledge.markdown.elements import composed


def headings(skill: Skill) -> list[str]:
    paths = [*sorted(reference.file for reference in skill.references), skill.path]
    return [_heading(path) for path in paths] if skill.metadata else []


def heading_of(library: Library, claim: Claim) -> str:
    """That of the first reference that marks the claim, or else of its skill's SKILL.md."""
    skill = next(each for each in library.skills if each.folder == claim.skill)
    files = {reference.file for reference in skill.references}
    return _heading(next((use.path for use in claim.uses if use.path in files), skill.path))


def with_headings(library: Library) -> dict[str, str]:
    """The text of sources.yaml and each metadata.yaml with all of its headings, by path."""
    from gpulore.knowledge.yaml.groups import add_headings, without_repeats

    texts = {
        skill.metadata.path: add_headings(library.texts[skill.metadata.path], "claims", headings(skill))
        for skill in library.skills
        if skill.metadata
    }
    if SOURCES in library.texts:
        every = [heading for skill in library.skills for heading in headings(skill)]
        texts[SOURCES] = add_headings(without_repeats(library.texts[SOURCES], "sources"), "sources", every)
    return texts


def _heading(path: str) -> str:
    return "Added for " + "".join(each if each.isprintable() else "?" for each in composed(path))
