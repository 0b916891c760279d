"""Makes a whole skills repository a knowledge base: each skill gets an owner, and its guidance a status."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from gpulore.knowledge.derived import generated
from gpulore.knowledge.library.cache import Cache
from gpulore.knowledge.library.journal import transaction
from gpulore.knowledge.library.layout import CONFIG, METADATA
from gpulore.knowledge.library.loader import load
from gpulore.knowledge.library.model import Library, Skill
from gpulore.knowledge.library.writing import write_files
from gpulore.knowledge.publish.create import own_root, refresh_records
from gpulore.knowledge.publish.guides import guidance, shadowed, undeclared
from gpulore.knowledge.publish.scaffold import Request, base_files, new_files
from gpulore.support.errors import GpuloreError


class Adopted(NamedTuple):
    written: list[str]
    skills: list[str]
    """The folders of the skills that were given metadata or references."""
    references: list[str]
    """The files that were declared."""
    left: dict[str, str]
    """Why a skill or a file was left as it is, by path."""


def adopt(path: Path, owner: str | None, *, human_only: bool) -> Adopted:
    root = own_root(path)
    with transaction(root), Cache(root) as cache:
        library = load(root, cache)
        _require_adoptable(library)
        left = {skill.path: why for skill in library.skills if (why := _obstacle(library, skill))}
        start = base_files(library, owner or "maintainers")
        if not any(skill.path in left and skill.metadata is None for skill in library.skills):
            start.pop(CONFIG, None)  # it only excuses plain skills
        write_files(root, start)
        library = load(root, cache)
        skills = [s for s in library.skills if s.path not in left and (s.metadata is None or undeclared(s))]
        requests = []
        for skill in skills:
            request = Request(skill.folder or skill.name)
            requests.append(
                request if skill.metadata else request._replace(owner=owner, human_only=human_only)
            )
        texts = new_files(library, *requests) if requests else {}
        write_files(root, texts)
        written = sorted({*start, *texts, *_write_records(library, cache)})
    for skill in library.skills:
        nameless = sorted(shadowed(skill).intersection(document.path for document in guidance(skill)))
        left |= dict.fromkeys(nameless, "a reference needs a name of its own that ends in .md")
    references = [document.path for skill in skills for document in undeclared(skill)]
    return Adopted(written, [skill.folder for skill in skills], references, left)


def _write_records(before: Library, cache: Cache) -> list[str]:
    """Write the first records despite findings in the text, so that `check` then lists only those."""
    written, library = refresh_records(before.root, cache), load(before.root, cache)
    is_first = not (library.problems or any(skill.metadata for skill in before.skills))
    records = generated.stale(library) if is_first else {}
    write_files(before.root, records)
    return [*written, *records]


def _require_adoptable(library: Library) -> None:
    for problem in library.problems:
        if problem.path == CONFIG or problem.path.startswith("knowledge/"):
            raise GpuloreError(problem.cause, path=problem.path, line=problem.line, hint=problem.fix)
    if not library.skills:
        hint = "Name a repository of skills, or start one with `gpulore init`."
        raise GpuloreError("there is no SKILL.md in it", path=library.root, hint=hint)


def _obstacle(library: Library, skill: Skill) -> str | None:
    """Why the skill cannot be adopted yet, if there is a reason."""
    for problem in library.problems:
        if problem.path in (skill.path, skill.path_of(METADATA)):
            return f"{problem.path}:{problem.line}: {problem.cause}"
    if skill.metadata is None and METADATA in skill.files:
        return f"its {METADATA} belongs to another tool"
    return None
