"""The sentences of SKILL.md that point to a reference, and the status that they give it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache
from urllib.parse import quote

from gpulore.knowledge.library.model import Reference, Skill
from gpulore.knowledge.markdown.document import Document
from gpulore.knowledge.markdown.elements import Sentence, composed

_GLOSSES = {
    "candidate": "its owner has not accepted it",
    "accepted": "its owner has accepted it",
    "deprecated": "its owner has withdrawn it",
}
_STATUS = (
    r"(?P<alone>(?<=\bis\s)|(?<=[,|]\s)|(?<=\())?"
    rf"(?P<article>\b[Aa]n? )?\b(?P<status>(?i:{'|'.join(_GLOSSES)}))"
    # Without a noun, "candidate" is a status only where it stands alone, and not in "time the candidate".
    r"(?: (?P<noun>guidance|guide|reference|advice)\b(?: too\b)?|(?(alone)(?=\s*[.;)|])|(?!)))"
    rf"(?P<gloss>: (?:{'|'.join(_GLOSSES.values())}))?(?:,? and (?:it )?gates nothing)?"
).replace(" ", r"\s+")


def pointers(skill: Skill, reference: Reference) -> list[Sentence]:
    """The sentences of SKILL.md that link the reference or give its path."""
    if not skill.document:
        return []
    linking = _linking(skill.document).get(composed(reference.file), ())
    file = composed(reference.file.removeprefix(skill.path_of("")))
    return [each for at, each in enumerate(skill.document.sentences) if at in linking or file in each.text]


@lru_cache(maxsize=1)  # it is asked once for each of a skill's references
def _linking(document: Document) -> dict[str, set[int]]:
    """For each linked file, the indexes of the sentences that share a line with a link to it."""
    files, found = defaultdict(list), defaultdict(set)
    for link in document.links:
        files[link.line].append(composed(link.path or ""))
    for index, sentence in enumerate(document.sentences):
        for file in (file for line in range(sentence.line, sentence.last_line + 1) for file in files[line]):
            found[file].add(index)
    return found


def new_pointer(title: str, file: str, status: str) -> str:
    """A sentence that links ``file``, a path from the skill's folder, and gives its status."""
    from gpulore.support.render import markdown_name

    return f"[{markdown_name(title)}]({quote(file)}) is {status} guidance: {_GLOSSES[status]}."


def with_pointers(text: str, pointers: Collection[str]) -> str:
    """Add pointers to the text of a SKILL.md: among those that gpulore wrote, or else at the end."""
    from gpulore.knowledge.markdown.edit import after_neighbour, append_paragraph, insert_in_order

    lines = text.split("\n")
    endings = tuple(f" guidance: {gloss}." for gloss in _GLOSSES.values())
    others = {
        number: line
        for number, line in enumerate(lines[:-1], 1)
        if line.startswith("[") and line.endswith(endings) and not lines[number]
    }
    last = {pointer for pointer in pointers if not after_neighbour(pointer, others, 0)}
    insert_in_order(lines, {each: ["", each] for each in pointers if each not in last}, others, 0)
    text = "\n".join(lines)
    return append_paragraph(text, "\n\n".join(sorted(last))) if last else text


def wrong_labels(skill: Skill, reference: Reference, status: str) -> list[re.Match[str]]:
    """The words in SKILL.md, such as "candidate guidance", that give the reference another status."""
    return [label for label in _labels(skill, reference) if label["status"].lower() != status]


def relabelled(skill: Skill, reference: Reference, status: str) -> str:
    """The text of SKILL.md, with ``status`` as the reference's. A pointer is added if none has a label."""
    text = skill.document.text if skill.document else ""
    if not any(_labels(skill, reference)):
        file = reference.file.removeprefix(skill.path_of(""))
        return with_pointers(text, [new_pointer(reference.title, file, status)])
    for label in reversed(wrong_labels(skill, reference, status)):
        article = ("an " if status == "accepted" else "a ") if label["article"] else ""
        noun = label["noun"] or ("reference" if article else "")
        words = f"{article}{status} {noun}".strip() + (f": {_GLOSSES[status]}" if label["gloss"] else "")
        words = words.capitalize() if label[0][0].isupper() else words
        text = text[: label.start()] + words + text[label.end() :]
    return text


def _labels(skill: Skill, reference: Reference) -> Iterator[re.Match[str]]:
    """The words for a status in each paragraph or row that points to this reference and to no other."""
    if not skill.document:
        return
    others = (other for other in skill.references if other.id != reference.id)
    shared = {pointer.block for other in others for pointer in pointers(skill, other)}
    text = skill.document.text
    starts = [0, *(end.end() for end in re.finditer("\n", text)), len(text)]
    for block in sorted({pointer.block for pointer in pointers(skill, reference)} - shared):
        last = max(each.last_line for each in skill.document.sentences if each.block == block)
        yield from re.compile(_STATUS).finditer(text, starts[block - 1], starts[last])
