"""The sentences of SKILL.md that point to a reference, and the status that they give it."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from gpulore.knowledge.derived.status_words import GLOSSES, STATUS, reworded
from gpulore.knowledge.library.model import Reference, Skill
from gpulore.knowledge.markdown.document import Document
from gpulore.knowledge.markdown.elements import Sentence, composed

BLANKET = "Every reference of this skill is candidate guidance, unless its pointer says otherwise."
"""One sentence that stands for a status in each pointer."""


class Pointer(NamedTuple):
    title: str
    file: str
    """From the skill's folder."""
    status: str
    use_when: str | None = None

    @property
    def link(self) -> str:
        from gpulore.support.render import markdown_name

        return f"[{markdown_name(self.title)}]({quote(self.file)})"


def has_blanket(skill: Skill) -> bool:
    """Whether SKILL.md calls all of its references candidates at once, in ``BLANKET`` or words like it."""
    pattern = r"(?i)(?:every|each|all)(?: the)? references?(?: (?!not)\w+){0,4} (?:is|are) (?:a )?candidate"
    return any(re.match(pattern, each.prose) for each in (skill.document.sentences if skill.document else ()))


def is_mentioned(skill: Skill, document: Document) -> bool:
    """Whether other Markdown of the skill links the document, or names it or its folder."""
    *folders, name = composed(document.path.removeprefix(skill.path_of(""))).split("/")
    others = [other for other in skill.documents if other is not document]
    if any(document.path in other.targets for other in others):
        return True
    # A folder counts when it is named alone, or with a wildcard or placeholder for the file.
    folder = rf"\b(?:{'|'.join(map(re.escape, folders))})/(?![\w.-])" if folders else "(?!)"
    return any(posixpath.splitext(name)[0] in other.text or re.search(folder, other.text) for other in others)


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


def with_pointer(skill: Skill, text: str, pointer: Pointer) -> str:
    """Add a pointer to the text of SKILL.md: as a row of its table of references, or else as a sentence."""
    from gpulore.knowledge.markdown.edit import after_neighbour, append_paragraph

    if with_a_row := _with_row(skill, text, pointer):
        return with_a_row
    lines = text.split("\n")
    sentence = f"{pointer.link} is {pointer.status} guidance: {GLOSSES[pointer.status]}."
    endings = tuple(f" guidance: {gloss}." for gloss in GLOSSES.values())
    others = {
        number: line
        for number, line in enumerate(lines[:-1], 1)
        if line.startswith("[") and line.endswith(endings) and not lines[number]
    }
    if not (at := after_neighbour(sentence, others, 0)):
        return append_paragraph(text, sentence)
    return "\n".join([*lines[:at], "", sentence, *lines[at:]])


def _with_row(skill: Skill, text: str, pointer: Pointer) -> str | None:
    """Add a row to the table that links the most references, if one links any."""
    from gpulore.knowledge.markdown.edit import escape_words, with_row
    from gpulore.knowledge.markdown.parse import read_document

    document, files = read_document(skill.path, text), {composed(each.file) for each in skill.references}
    targets = {link.line: link.target for link in document.links if composed(link.path or "") in files}
    table = max(document.tables, key=lambda each: sum(row.line in targets for row in each.rows), default=None)
    model = table and next((row for row in reversed(table.rows) if row.line in targets), None)
    if not (table and model):
        return None
    linking = (at for at, cell in enumerate(model.cells) if targets[model.line] in cell)
    link_at = next(linking, next((at for at, cell in enumerate(model.cells) if "[" in cell), 0))
    cells = [pointer.status if cell.strip("`*_").lower() in GLOSSES else "" for cell in model.cells]
    cells[link_at] = pointer.link.replace("|", "\\|") + ("" if any(cells) else f" ({pointer.status})")
    if "" in cells:
        cells[cells.index("")] = escape_words(pointer.use_when or "")
    return with_row(text, table, cells)


def wrong_labels(skill: Skill, reference: Reference, status: str) -> list[re.Match[str]]:
    """The words in SKILL.md, such as "candidate guidance", that give the reference another status."""
    return [label for label in _labels(skill, reference) if label["status"].lower() != status]


def relabelled(skill: Skill, reference: Reference, status: str) -> str:
    """The text of SKILL.md, with ``status`` as the reference's. A pointer is added if none has a label."""
    text = skill.document.text if skill.document else ""
    if not any(_labels(skill, reference)):
        if status == "candidate" and has_blanket(skill):
            return text
        file, use_when = (
            reference.file.removeprefix(skill.path_of("")),
            reference.applicability.get("use_when"),
        )
        return with_pointer(skill, text, Pointer(reference.title, file, status, use_when))
    return reworded(text, _labels(skill, reference), status)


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
        yield from re.compile(STATUS).finditer(text, starts[block - 1], starts[last])
