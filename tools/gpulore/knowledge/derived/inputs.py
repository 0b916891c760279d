"""The inputs of the coverage records: a digest of each reference, and the files of each installed skill."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from typing import Any

from gpulore.knowledge.library.entry import Entry
from gpulore.knowledge.library.layout import (
    BASELINE,
    CONFIG,
    COVERAGE,
    COVERAGE_PAGE,
    EVALS,
    EVIDENCE,
    METADATA,
)
from gpulore.knowledge.library.loader import load_revision
from gpulore.knowledge.library.model import Library, Reference, Skill
from gpulore.knowledge.library.tree import KNOWLEDGE_FILES
from gpulore.knowledge.markdown.elements import composed
from gpulore.knowledge.pins.marked import claims_in
from gpulore.support.errors import GpuloreError
from gpulore.support.expectation import EXPECTED
from gpulore.support.git import require_commit

PROVENANCE = "PROVENANCE.md"
_BASE_FILES = (*KNOWLEDGE_FILES, CONFIG, BASELINE, COVERAGE, COVERAGE_PAGE)
_PLACE_FIELDS = frozenset({"path", "line", "lines", "document", "uses"})


def copied_files(skill: Skill, library: Library) -> list[str]:
    """The skill's files that an installed copy holds: all but metadata.yaml and the folder of its evals."""
    files = (file for file in skill.files if not (EVALS in skill.files and file.startswith("evals/")))
    if library.adopted and not skill.folder:  # the root is the skill, so the base's files lie in it
        files = (file for file in files if file not in _BASE_FILES and not file.startswith(f"{EVIDENCE}/"))
    return [file for file in files if not (skill.metadata and file == METADATA)]


def installed_files(skill: Skill, library: Library) -> list[str]:
    """The files of an installed copy, in which PROVENANCE.md takes the place of metadata.yaml."""
    files = {*copied_files(skill, library), *([PROVENANCE] if skill.metadata else [])}
    files |= {EXPECTED for claim in skill.claims if claim.expect}
    return sorted(map(composed, files))


def recorded_files(library: Library) -> dict[str, set[str]]:
    """The recorded files, by SKILL.md path. Empty for a damaged record, which other rules report."""
    try:
        return {skill["path"]: set(skill["files"]) for skill in json.loads(library.texts[COVERAGE])["skills"]}
    except (KeyError, TypeError, ValueError, RecursionError):
        return {}


def recorded_revisions(library: Library) -> dict[str, str | None]:
    """The recorded source revision of each reference, by its recorded digest. Empty for a damaged record."""
    try:
        entries = json.loads(library.texts[COVERAGE])["references"]
        return {each["inputs_sha256"]: each["source_revision"] for each in entries}
    except (KeyError, TypeError, ValueError, RecursionError):
        return {}


def trimmed(text: str) -> str:
    """The text as an editor may save it: no space at the end of a line, and one newline at its own end."""
    if " \n" in text or "\t\n" in text:
        text = "\n".join(line.rstrip(" \t") for line in text.split("\n"))
    return text.rstrip(" \t\n") + "\n"


def reference_sha256(reference: Reference, library: Library) -> str:
    """Hash a reference's text, metadata and claims, without what ``trimmed`` drops or the layout of YAML."""
    claims = {claim.id: claim for claim in claims_in(library, reference.file)}
    return data_sha256([trimmed(reference.document.text) if reference.document else "", reference, claims])


def checked_revision(library: Library, revision: str) -> str:
    """Return the full id of ``revision``. Refuse a commit whose guidance differs from the tree's."""
    commit = require_commit(library.root, revision)
    if _guidance_sha256(load_revision(library.root, commit)) != _guidance_sha256(library):
        raise GpuloreError(
            f"the skills and knowledge files differ from those of {revision} ({commit[:12]})",
            path=library.root,
            hint="Commit them, new files too (see `git status`), and name that commit.",
        )
    return commit


def _guidance_sha256(library: Library) -> str:
    documents = (document for skill in library.skills for document in skill.documents)
    texts = {composed(each.path): trimmed(each.text) for each in documents if each.path != COVERAGE_PAGE}
    return data_sha256([texts, [skill.metadata for skill in library.skills], library.sources])


def data_sha256(value: object) -> str:
    """Hash plain data and model objects. A text is hashed as it is, and anything else as JSON."""
    text = (
        value if isinstance(value, str) else json.dumps(_content(value), sort_keys=True, ensure_ascii=False)
    )
    return hashlib.sha256(composed(text).encode(errors="backslashreplace")).hexdigest()


def _content(value: Any) -> Any:
    """Turn model objects into plain data, without their paths and line numbers.

    Empty fields are left out, so that adding a field to gpulore changes no team's digests.
    """
    if isinstance(value, Entry):
        names = (field.name for field in dataclasses.fields(value) if field.name not in _PLACE_FIELDS)
        return {name: _content(item) for name in names if (item := getattr(value, name))}
    if isinstance(value, tuple | list):
        return [_content(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _content(item) for key, item in value.items()}
    return value
