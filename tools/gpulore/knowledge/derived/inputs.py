"""The inputs of the coverage record: their digest, and the files of each installed skill."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from gpulore.knowledge.library.config import Config
from gpulore.knowledge.library.entry import Entry
from gpulore.knowledge.library.layout import CONFIG, COVERAGE, COVERAGE_PAGE, EVALS, EVIDENCE, METADATA
from gpulore.knowledge.library.loader import load_revision
from gpulore.knowledge.library.model import Library, Skill
from gpulore.knowledge.library.tree import KNOWLEDGE_FILES
from gpulore.knowledge.markdown.elements import composed
from gpulore.support.errors import GpuloreError
from gpulore.support.git import require_commit

PROVENANCE = "PROVENANCE.md"
_BASE_FILES = (*KNOWLEDGE_FILES, CONFIG, COVERAGE, COVERAGE_PAGE)
_FORMAT_1_FIELDS = 6
_FORMAT_2_FIELDS = 12  # the rest say where an entry is and how it was read, not what was confirmed
_PLACE_FIELDS = frozenset({"path", "line", "lines", "document", "uses"})


def copied_files(skill: Skill, library: Library) -> list[str]:
    """The skill's files that an installed copy holds: all but metadata.yaml and the folder of its evals.

    A base of format 1 keeps its evals, since its coverage record lists them.
    """
    drops_evals = EVALS in skill.files and (library.lock_format > 1 or not library.adopted)
    files = (file for file in skill.files if not (drops_evals and file.startswith("evals/")))
    if library.adopted and not skill.folder:  # the root is the skill, so the base's files lie in it
        files = (file for file in files if file not in _BASE_FILES and not file.startswith(f"{EVIDENCE}/"))
    return [file for file in files if not (skill.metadata and file == METADATA)]


def installed_files(skill: Skill, library: Library) -> list[str]:
    """The files of an installed copy, in which PROVENANCE.md takes the place of metadata.yaml."""
    files = {*copied_files(skill, library), *([PROVENANCE] if skill.metadata else [])}
    return sorted(map(composed, files))


def recorded_files(library: Library) -> dict[str, set[str]]:
    """The recorded files, by SKILL.md path. Empty for a damaged record, which other rules report."""
    try:
        return {skill["path"]: set(skill["files"]) for skill in json.loads(library.texts[COVERAGE])["skills"]}
    except (KeyError, TypeError, ValueError, RecursionError):
        return {}


def trimmed(text: str) -> str:
    """The text as an editor may save it: no space at the end of a line, and one newline at its own end."""
    if " \n" in text or "\t\n" in text:
        text = "\n".join(line.rstrip(" \t") for line in text.split("\n"))
    return text.rstrip(" \t\n") + "\n"


@lru_cache(maxsize=1)  # several rules ask
def inputs_digest(library: Library) -> str:
    """Hash the Markdown, the probe records and the YAML values, without what ``trimmed`` drops.

    YAML comments and layout do not count. A record that holds a digest of the untrimmed texts, as older
    releases wrote it, keeps that digest for as long as it is right.
    """
    digest, recorded = _digest(library, trimmed), library.texts.get(COVERAGE, "")
    if recorded and digest not in recorded and (untrimmed := _digest(library, str)) in recorded:
        return untrimmed
    return digest


def _digest(library: Library, tidy: Callable[[str], str]) -> str:
    matrices = (library.reference_matrix, library.searchspace_matrix)
    documents = [document for skill in library.skills for document in skill.documents]
    documents += [matrix.document for matrix in matrices if matrix]
    texts = {document.path: document.text for document in documents if document.path != COVERAGE_PAGE}
    texts |= {evidence.path: library.texts.get(evidence.path, "") for evidence in library.evidence}
    locked = _FORMAT_1_FIELDS if library.lock_format == 1 else _FORMAT_2_FIELDS
    inputs = {
        "texts": {composed(path): _sha256(composed(tidy(text))) for path, text in texts.items()},
        "skills": {
            composed(s.folder): [installed_files(s, library), _content(s.metadata)] for s in library.skills
        },
        "owners": _content(library.owners),
        "sources": _content(library.sources),
        "tools": library.tools,
        "lock": {claim: [*entry[:locked], 0] for claim, entry in library.lock.items()},
    }
    axes = (library.config.layers, library.config.stages)
    if axes != (Config().layers, Config().stages):
        inputs["axes"] = axes
    return _sha256(composed(json.dumps(inputs, sort_keys=True, ensure_ascii=False)))


def checked_revision(library: Library, revision: str) -> str:
    """Return the full id of ``revision``. Refuse a commit whose inputs differ from those of the tree."""
    commit = require_commit(library.root, revision)
    if _digest(load_revision(library.root, commit), trimmed) != _digest(library, trimmed):
        raise GpuloreError(
            f"the skills and knowledge files differ from those of {revision} ({commit[:12]})",
            path=library.root,
            hint="Commit them, new files too (see `git status`), and name that commit.",
        )
    return commit


def _content(value: Any) -> Any:
    """Turn model objects into plain data, without their paths and line numbers.

    Empty fields are left out, so that adding a field to gpulore changes no team's digest.
    """
    if isinstance(value, Entry):
        names = (field.name for field in dataclasses.fields(value) if field.name not in _PLACE_FIELDS)
        return {name: _content(item) for name in names if (item := getattr(value, name))}
    if isinstance(value, tuple):
        return [_content(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _content(item) for key, item in value.items()}
    return value


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
