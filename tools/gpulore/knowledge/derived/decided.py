"""The hashes by which a decision names the text that was decided on."""

from __future__ import annotations

from collections.abc import Mapping

from gpulore.knowledge.derived.migration import is_as_saved, past_commit
from gpulore.knowledge.library.loader import load_revision
from gpulore.knowledge.library.model import Library, Skill
from gpulore.knowledge.markdown.document import Document
from gpulore.knowledge.markdown.elements import composed
from gpulore.knowledge.pins.cache import sha256

Decided = Mapping[tuple[str, str | None, str | None], str]


def text_sha256(document: Document, skill: Skill) -> str:
    """Hash a reference's text. Wrapping, blank lines and the footnote lines of its claims do not count."""
    from gpulore.knowledge.markdown.blocks import read_blocks

    text = document.text
    lines = dict(enumerate(text.split("\n"), 1))
    for block in read_blocks(text):
        if block.kind in ("paragraph", "item"):
            for number in range(block.line + 1, block.last_line + 1):
                del lines[number]
            margin = text[text.rfind("\n", 0, block.start) + 1 : block.start]
            lines[block.line] = margin + " ".join(block.text.split())
    claims = skill.claims_by_id
    for note in (note for note in document.footnotes if note.id in claims):
        for number in range(note.line, note.last_line + 1):
            lines.pop(number, None)
    return sha256(composed("\n".join(line.rstrip() for line in lines.values() if line.strip())))


def decided_texts(library: Library) -> Decided:
    """The hash of each decided reference's text, by its file and its decision's date and link."""
    return {
        (each.file, each.decision.date, each.decision.link): text_sha256(each.document, skill)
        for skill in library.skills
        for each in skill.references
        if each.decision and each.document
    }


def with_hashed_decisions(library: Library, revision: str | None) -> dict[str, str]:
    """The metadata files of an old base, with a hash in each decision whose text at the time is known."""
    from gpulore.knowledge.yaml.edit import set_key

    commit = past_commit(library, revision)
    if commit is None and not is_as_saved(library):
        return {}
    known = decided_texts(load_revision(library.root, commit) if commit else library)
    texts: dict[str, str] = {}
    for reference in library.references:
        path, decision = reference.path, reference.decision
        content = decision and known.get((reference.file, decision.date, decision.link))
        if decision and content and not decision.content_sha256:
            keys = ("references", reference.id, "decision", "content_sha256")
            texts[path] = set_key(texts.get(path, library.texts[path]), keys, content, path)
    return texts


def scope_sha256(skill: Skill) -> str:
    """Hash a skill's description, which says what it is for."""
    front_matter = skill.document and skill.document.front_matter
    description = front_matter.data.get("description") if front_matter else ""
    return sha256(composed(" ".join(str(description).split())))
