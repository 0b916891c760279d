"""The hashes by which a decision names what was decided on."""

from __future__ import annotations

import re
from collections.abc import Mapping

from gpulore.knowledge.derived import probes
from gpulore.knowledge.derived.inputs import data_sha256
from gpulore.knowledge.derived.status_words import GLOSSES, with_opening
from gpulore.knowledge.library.model import Library, Reference, Skill
from gpulore.knowledge.pins.marked import claims_in

Decided = Mapping[tuple[str, str | None, str | None], tuple[str, str]]


def text_sha256(text: str, skill: Skill) -> str:
    """Hash a reference's text. Wrapping, blank lines and the footnote lines of its claims do not count."""
    from gpulore.knowledge.markdown.blocks import read_blocks
    from gpulore.knowledge.markdown.parse import read_document

    lines = dict(enumerate(text.split("\n"), 1))
    for block in read_blocks(text):
        if block.kind in ("paragraph", "item"):
            for number in range(block.line + 1, block.last_line + 1):
                del lines[number]
            margin = text[text.rfind("\n", 0, block.start) + 1 : block.start]
            lines[block.line] = margin + " ".join(block.text.split())
    claims = skill.claims_by_id
    for note in (note for note in read_document("", text).footnotes if note.id in claims):
        for number in range(note.line, note.last_line + 1):
            lines.pop(number, None)
    return data_sha256("\n".join(line.rstrip() for line in lines.values() if line.strip()))


def is_text_of(digest: str, text: str, skill: Skill) -> bool:
    """Whether ``digest`` is the hash of the text, whatever status it opens with, or if it has dropped it."""
    labelled = re.sub(r"(?m)^Guidance\b", "Candidate guidance", text, count=1)
    forms = dict.fromkeys([text, labelled, *(with_opening(text, status) for status in GLOSSES)])
    return any(text_sha256(form, skill) == digest.lower() for form in forms)


def evidence_sha256(library: Library, reference: Reference) -> str:
    """Hash what stands behind the reference's claims, as the lock has it, and what their checks found.

    The same passage in another release, or one more record with the same verdict, leaves it as it is.
    """
    entries = (library.lock.get(claim.id) for claim in claims_in(library, reference.file))
    return data_sha256(
        {
            each.claim: [
                each.kind,
                each.passage_sha256 or each.source,
                each.note_sha256,
                each.check,
                sorted(probes.decisive_verdicts(library, each.check)),
            ]
            for each in entries
            if each
        }
    )


def decided_hashes(library: Library) -> Decided:
    """The hashes of each decided reference's text and evidence, by file and the decision's date and link."""
    return {
        (each.file, made.date, made.link): (
            text_sha256(each.document.text, skill),
            evidence_sha256(library, each),
        )
        for skill in library.skills
        for each in skill.references
        if each.document and (made := each.status_decision)
    }


def scope_sha256(skill: Skill) -> str:
    """Hash a skill's description, which says what it is for."""
    front_matter = skill.document and skill.document.front_matter
    description = front_matter.data.get("description") if front_matter else ""
    return data_sha256(" ".join(str(description).split()))
