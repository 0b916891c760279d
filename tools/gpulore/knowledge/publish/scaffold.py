"""Makes the text of the files that start a knowledge base, a skill or a reference. It writes nothing."""

from __future__ import annotations

import os
import posixpath
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gpulore.knowledge.library import layout
from gpulore.knowledge.library.axes import axis_hint
from gpulore.knowledge.library.lock import dump_lock
from gpulore.knowledge.library.matrix import is_task_title
from gpulore.knowledge.library.matrix_edit import Filing, add_cells, add_rows
from gpulore.knowledge.library.model import Library, Skill
from gpulore.knowledge.markdown.document import Document
from gpulore.knowledge.markdown.edit import append_paragraph, escape_markup
from gpulore.knowledge.markdown.elements import composed
from gpulore.knowledge.markdown.parse import read_document
from gpulore.knowledge.publish.guides import REFERENCE_FOLDERS, reference_id, shadowed, undeclared
from gpulore.knowledge.rules.listings import same_title
from gpulore.knowledge.rules.pointers import BLANKET, Pointer, has_blanket, is_mentioned, with_pointer
from gpulore.knowledge.yaml.edit import dump, set_key
from gpulore.support.commands import command_line
from gpulore.support.errors import GpuloreError

_NAME = re.compile(r"[^\W_]+(-[^\W_]+)*")
_ACRONYM = re.compile(r"\b(api|cpu|cuda|gpu|io|llm|nccl)\b", re.IGNORECASE)
_MOST_LINKS = 3
_SOURCES = """\
# What claims cite. `gpulore pin` adds an entry and hashes it: nobody types a hash.
format: 1
tools: []  # a statement about a tool that is named here needs a claim
sources:
"""
_REFERENCE_MATRIX = """\
<!-- format: 1 -->

# Reference matrix

Which reference answers which question. `gpulore new` adds the rows.
"""
_SEARCHSPACE_MATRIX = """\
<!-- format: 1 -->

# Search-space matrix

Where each reference helps: resource layers by stages of the work. A cell that stays empty is a gap.
"""
_ADOPTING = """\
format: 1
# Give one skill at a time an owner and claims, with `gpulore new SKILL`. Drop this when all have them.
ignore: [missing-metadata]
"""
_REFERENCE = """\
# {title}

Write the guidance here. Mark each statement of fact, as in `[^its-id]`, and bind it with `gpulore cite`.
"""


class Request(NamedTuple):
    """The arguments of `gpulore new`. One that is None or empty takes its default."""

    skill: str
    reference: str | None = None
    description: str | None = None
    title: str | None = None
    use_when: str | None = None
    owner: str | None = None
    human_only: bool = False
    section: str | None = None
    scope: str | None = None
    layers: Sequence[str] = ()
    stages: Sequence[str] = ()


def base_files(library: Library, owner: str = "maintainers") -> dict[str, str]:
    """The text of each of a knowledge base's files that does not exist yet, by path."""
    owners = {owner: {"description": "Those who answer for the guidance in this repository."}}
    texts = {
        layout.OWNERS: set_key(dump({"format": 1}), ("owners",), owners),
        layout.SOURCES: _SOURCES,
        layout.REFERENCE_MATRIX: _REFERENCE_MATRIX,
        layout.SEARCHSPACE_MATRIX: _SEARCHSPACE_MATRIX,
    }
    if not library.claims:  # a base that has claims and no lock gets one by migration
        texts[layout.LOCK] = dump_lock(library, {})
    if library.skills and not library.adopted:  # so that adopting turns no passing check into a failing one
        texts[layout.CONFIG] = _ADOPTING
    return {path: text for path, text in texts.items() if not os.path.lexists(library.root / path)}


def new_files(library: Library, *requests: Request) -> dict[str, str]:
    """The files for new skills, metadata or references, by path. Existing text is only added to."""
    _require_own_records(library)
    texts = {**library.texts, **base_files(library)}
    if filings := [filing for request in requests for filing in _serve(library, request, texts)]:
        rows, cells = layout.REFERENCE_MATRIX, layout.SEARCHSPACE_MATRIX
        texts[rows] = add_rows(texts[rows], filings)
        texts[cells] = add_cells(texts[cells], filings, library.config.stages)
    return {path: text for path, text in texts.items() if library.texts.get(path) != text}


def _serve(library: Library, request: Request, texts: dict[str, str]) -> list[Filing]:
    """Put one skill's files in ``texts``, and return what the matrices have yet to list."""
    skill = find_skill(library, request.skill) or _start_skill(library, request, texts)
    if skill.metadata is None:
        if layout.METADATA in skill.files:
            path = skill.path_of(layout.METADATA)
            raise GpuloreError("this file belongs to another tool", path=path, hint="Rename it first.")
        texts[skill.path_of(layout.METADATA)] = _metadata(library, request)
    documents = undeclared(skill)
    if request.reference:
        named = _find_reference(library, skill, request, texts)
        documents = [named, *(each for each in documents if each.path != named.path and not skill.metadata)]
    elif skill.metadata and not documents:
        raise GpuloreError(
            "that skill exists",
            path=skill.path,
            hint=f"To add a reference: `{command_line('new', skill.name, 'NAME')}`.",
        )
    _require_used(request, skill, is_new=skill not in library.skills, declares=bool(documents))
    return _declare(library, skill, documents, request, texts) if documents else []


def _require_used(request: Request, skill: Skill, *, is_new: bool, declares: bool) -> None:
    """Refuse an option that would have no effect, so that nobody thinks it was applied."""
    unused = {} if is_new else {"description": skill.path}
    if skill.metadata:
        unused |= dict.fromkeys(("owner", "human_only"), skill.metadata.path)
    for name in (name for name in unused if getattr(request, name)):
        cause = f"--{name.replace('_', '-')} changes nothing in a skill that has this file"
        raise GpuloreError(cause, path=unused[name], hint="Leave it out, and edit the file.")
    about = (request.title, request.use_when, request.section, request.scope, request.layers, request.stages)
    if any(about) and not declares:
        hint = f"Name one: `{command_line('new', skill.name, 'NAME')}`."
        raise GpuloreError("these options describe a reference, and there is none", hint=hint)


def _require_own_records(library: Library) -> None:
    page = library.texts.get(layout.COVERAGE_PAGE)
    if page is not None and layout.COVERAGE not in library.texts and "gpulore generate" not in page:
        raise GpuloreError(
            "gpulore generates a page of this name", path=layout.COVERAGE_PAGE, hint="Move yours first."
        )


def find_skill(library: Library, name: str) -> Skill | None:
    wanted = composed(name.rstrip("/"))
    found = [skill for skill in library.skills if wanted in map(composed, (skill.name, skill.folder))]
    if len(found) > 1:
        folders = " or ".join(skill.folder for skill in found)
        raise GpuloreError(f"{len(found)} skills are called {name}", hint=f"Name the folder: {folders}.")
    return found[0] if found else None


def _start_skill(library: Library, request: Request, texts: dict[str, str]) -> Skill:
    name = composed(request.skill)
    require_name(name)
    homes = Counter(posixpath.dirname(skill.folder) for skill in library.skills if skill.folder)
    folder = posixpath.join(homes.most_common(1)[0][0] if homes else "skills", name)
    path, title = f"{folder}/SKILL.md", _words(name)
    for taken in (path, f"{folder}/{layout.METADATA}"):
        _require_absent(library, taken)
    description = request.description or f"{title}. Say here what the skill does, and when to use it."
    if len(description) > 1024:
        raise GpuloreError("the description is over 1,024 characters", hint="Shorten it.")
    texts[path] = f"---\n{dump({'name': name, 'description': description})}---\n\n# {title}\n"
    return Skill(name, folder, path, read_document(path, texts[path]), (), (), None, "")


def _metadata(library: Library, request: Request) -> str:
    owners = list(library.owners) if layout.OWNERS in library.texts else ["maintainers"]
    owner = request.owner or (owners[0] if len(owners) == 1 else None)
    if owner not in owners:
        raise GpuloreError(
            f"{owner} is not a listed owner" if owner else "the skill needs an owner",
            path=layout.OWNERS,
            hint=f"List one there, and name it with --owner. Listed: {', '.join(owners) or 'none'}.",
        )
    return dump(
        {
            "format": 1,
            "owner": owner,
            "acceptance": {"state": "proposed", "owner": owner},
            "authorship": {"human_only": request.human_only, "ai_assisted": not request.human_only},
        }
    )


def _find_reference(library: Library, skill: Skill, request: Request, texts: dict[str, str]) -> Document:
    name = composed(request.reference or "").removesuffix(".md")
    if any(composed(reference.id).casefold() == name.casefold() for reference in skill.references):
        raise GpuloreError(f"{skill.name} already declares the reference {name}", hint="Choose another name.")
    nameless = shadowed(skill)
    for document in skill.documents[1:]:
        if reference_id(skill, document).casefold() == name.casefold() and document.path not in nameless:
            return document
    require_name(name)
    folder = "reference" if any(file.startswith("reference/") for file in skill.files) else "references"
    path = skill.path_of(f"{folder}/{name}.md")
    for taken in REFERENCE_FOLDERS:  # a new file would hide one of the same name
        _require_absent(library, skill.path_of(f"{taken}{name}.md"))
    texts[path] = _REFERENCE.format(title=escape_markup(request.title or _words(name)))
    return read_document(path, texts[path])


def _declare(
    library: Library, skill: Skill, documents: Sequence[Document], request: Request, texts: dict[str, str]
) -> list[Filing]:
    """Add references to the metadata and to SKILL.md, in ``texts``, and say where they are filed."""
    wanted = request.section or next((each.section for each in skill.references), None) or _words(skill.name)
    section, scope = section_and_scope(library, wanted, request.scope, "general")
    require_known("layers", request.layers, library.config.layers)
    require_known("stages", request.stages, library.config.stages)
    layers = [*dict.fromkeys(request.layers or library.config.layers[:1])]
    stages = [*dict.fromkeys(request.stages or library.config.stages[:1])]
    entry: dict[str, object] = {"version": "0.1.0", "status": "candidate", "empirical": "not_run"}
    entry |= {"scope": scope, "matrix": {"section": section, "layers": layers, "stages": stages}}
    use_when = [request.use_when] if request.use_when else []
    entry |= {"applicability": {"use_when": request.use_when}} if use_when else {}
    metadata = skill.path_of(layout.METADATA)
    names = {reference_id(skill, document): document for document in documents}
    if skill.metadata:
        for name in names:
            texts[metadata] = set_key(texts[metadata], ("references", name), entry, metadata)
    else:  # a new file has no entries to keep, so one edit does
        texts[metadata] = set_key(texts[metadata], ("references",), dict.fromkeys(sorted(names), entry))

    titles = {
        each.path: each.headings[0].text if each.headings else _words(name) for name, each in names.items()
    }
    page = texts.get(skill.path) or (skill.document.text if skill.document else "")
    links = {
        each: Pointer(
            titles[each.path], each.path.removeprefix(skill.path_of("")), "candidate", request.use_when
        )
        for each in documents
    }
    named = links.pop(documents[0]) if request.reference else None
    edited = _with_blanket(skill, page, links) if links else page
    if named and not (skill.document and documents[0].path in skill.document.targets):
        edited = with_pointer(skill, edited, named)
    elif named and not re.search(rf"{re.escape(named.link)}.*candidate", edited):
        edited = _with_blanket(skill, edited, {})
    if edited != page:
        texts[skill.path] = edited
    return [Filing(file, title, section, scope, use_when, layers, stages) for file, title in titles.items()]


def _with_blanket(skill: Skill, page: str, links: Mapping[Document, Pointer]) -> str:
    """Add one line that gives existing references their status, and leads to those that nothing mentions."""
    lost = [link for document, link in links.items() if not is_mentioned(skill, document)]
    folders = [f"`{each.file.partition('/')[0]}/`" if "/" in each.file else each.link for each in lost]
    more = [each.link for each in lost] if len(lost) <= _MOST_LINKS else dict.fromkeys(folders)
    sentences = [] if has_blanket(skill) or BLANKET in page else [BLANKET]
    sentences += [f"See also {', '.join(more)}."] if more else []
    return append_paragraph(page, " ".join(sentences)) if sentences else page


def section_and_scope(
    library: Library, section: str, asked: str | None, usual: str | None
) -> tuple[str, str]:
    """A section's title as the matrix spells it, and its scope. A new one has the ``asked`` or ``usual``."""
    sections = library.reference_matrix.sections if library.reference_matrix else ()
    known = next((each for each in sections if same_title(each.title, section)), None)
    scope = "task" if is_task_title(section) else known.scope if known else None
    if scope and asked not in (None, scope):
        raise GpuloreError(
            f'the section "{section}" is for {scope} guidance', hint="Choose another with --section."
        )
    return known.title if known else section, scope or asked or usual or "general"


def _words(name: str) -> str:
    return _ACRONYM.sub(lambda match: match[0].upper(), name.replace("-", " ").capitalize())


def require_name(name: str) -> None:
    if not _NAME.fullmatch(name) or name != name.lower() or len(name) > 64:
        raise GpuloreError(
            f"{name!r} is not a name", hint="Use up to 64 lower-case letters, digits and hyphens: gpu-timing."
        )


def _require_absent(library: Library, path: str) -> None:
    if os.path.lexists(library.root / path):
        raise GpuloreError(
            "it exists, but is excluded or not part of a skill", path=path, hint="Choose another name."
        )


def require_known(axis: str, names: Sequence[str], known: Sequence[str]) -> None:
    for name in (name for name in names if name not in known):
        raise GpuloreError(f"{name!r} is not one of this base's {axis}", hint=axis_hint(axis, name, known))
