"""Brings a base that an earlier release saved up to date. Nothing else knows the earlier formats.

A lock of format 1 holds pinned claims only, and older decisions lack their hashes. Neither says how things
stood when the base last passed its check. Git does, in the commit that last wrote coverage.json. Without
git, the digest in that file says whether anything has changed since.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from gpulore.knowledge.derived.decided import decided_hashes
from gpulore.knowledge.derived.inputs import data_sha256, installed_files, trimmed
from gpulore.knowledge.library import git
from gpulore.knowledge.library.config import Config
from gpulore.knowledge.library.layout import COVERAGE, COVERAGE_PAGE, LOCK
from gpulore.knowledge.library.loader import load_revision
from gpulore.knowledge.library.model import Library, LockEntry, Skill
from gpulore.knowledge.markdown.elements import composed
from gpulore.knowledge.pins.facts import entry_of


def has_old_lock(library: Library) -> bool:
    """Whether the lock is of format 1, or is absent though there are claims."""
    needed = bool(library.claims) or LOCK in library.texts
    return library.lock_format == 1 and needed and LOCK not in library.unreadable


def is_as_saved(library: Library) -> bool:
    """Whether the records are of format 1, and have the digest of this content."""
    digests = (_digest(library, tidy) for tidy in (trimmed, str))  # the first release did not trim the texts
    return _has_old_records(library) and any(each in library.texts[COVERAGE] for each in digests)


def _has_old_records(library: Library) -> bool:
    return re.match(r'\s*\{\s*"format": 1,', library.texts.get(COVERAGE, "")) is not None


def migrated_files(library: Library, revision: str | None = None) -> dict[str, str]:
    """The new text of the lock and the metadata, by path. ``revision`` is where the branch forked.

    The coverage records are left to `generate`.
    """
    if library.problems or not (has_old_lock(library) or _has_old_records(library)):
        return {}
    from gpulore.knowledge.library.lock import dump_lock  # it loads the YAML library

    commit = _past_commit(library, revision)
    past = load_revision(library.root, commit) if commit else library if is_as_saved(library) else None
    if not has_old_lock(library):
        return _with_hashed_decisions(library, past)
    lock = _lock(library, past)
    return {LOCK: dump_lock(library, lock), **_with_hashed_decisions(replace(library, lock=lock), past)}


def _past_commit(library: Library, revision: str | None) -> str | None:
    fork = revision or git.merge_base(library.root)
    commits = (
        git.last_change(library.root, path, start) for start in (fork, None) for path in (COVERAGE, ".")
    )
    return next(filter(None, commits), None)


def _lock(library: Library, past: Library | None) -> Mapping[str, LockEntry]:
    """The lock with every claim in it. One that has changed since ``past`` stays unconfirmed."""
    if past and past.lock_format > 1:  # the lock was deleted or lowered, so no claim is taken on trust
        return past.lock
    lock = _completed(library, _completed(past, {}) if past else {})
    if past is None and COVERAGE in library.texts:  # any of the claims that it lacks may have changed
        return {claim: lock[claim] for claim in library.lock}
    return lock


def _completed(library: Library, past: Mapping[str, LockEntry]) -> dict[str, LockEntry]:
    """Complete a lock of format 1 from ``past``, and take the claims that it lacks as they stand."""
    lock = dict(library.lock)
    for claim in library.claims.values() if library.lock_format == 1 else ():
        known = past.get(claim.id) or entry_of(claim)
        if entry := lock.get(claim.id):
            known = known if known.kind == "pinned" else entry_of(claim)
            lock[claim.id] = entry._replace(check=known.check, note_sha256=known.note_sha256, migrated=True)
        elif claim.kind != "pinned":
            lock[claim.id] = known
    return lock


def _with_hashed_decisions(library: Library, past: Library | None) -> dict[str, str]:
    """The metadata in which each decision has its hashes, as far as they are known."""
    from gpulore.knowledge.yaml.edit import set_key

    then = decided_hashes(replace(past, lock=_completed(past, {}))) if past else {}
    now = decided_hashes(library)
    texts: dict[str, str] = {}
    for reference in library.references:
        path, decision = reference.path, reference.decision
        if not (decision and reference.document) or decision.status or decision.empirical:
            continue
        name = reference.file, decision.date, decision.link
        # A decision that names its text is held to today's evidence, if nothing earlier is known.
        hashes = then.get(name) or (now[name] if decision.content_sha256 else (None, None))
        for key, value in zip(("content_sha256", "evidence_sha256"), hashes, strict=True):
            if value and not getattr(decision, key):
                keys = ("references", reference.id, "decision", key)
                texts[path] = set_key(texts.get(path, library.texts[path]), keys, value, path)
    return texts


def _digest(library: Library, tidy: Callable[[str], str]) -> str:
    """The ``inputs_sha256`` of a coverage record of format 1."""
    matrices = (library.reference_matrix, library.searchspace_matrix)
    documents = [document for skill in library.skills for document in skill.documents]
    documents += [matrix.document for matrix in matrices if matrix]
    texts = {document.path: document.text for document in documents if document.path != COVERAGE_PAGE}
    texts |= {evidence.path: library.texts.get(evidence.path, "") for evidence in library.evidence}

    def files(skill: Skill) -> list[str]:
        evals = (file for file in skill.files if file.startswith("evals/") and library.lock_format == 1)
        return sorted({*installed_files(skill, library), *map(composed, evals)})

    locked = {1: 6, 2: 12}[library.lock_format]  # how many fields of an entry were hashed
    inputs = {
        "texts": {composed(path): data_sha256(tidy(text)) for path, text in texts.items()},
        "skills": {composed(skill.folder): [files(skill), skill.metadata] for skill in library.skills},
        "owners": library.owners,
        "sources": library.sources,
        "tools": library.tools,
        "lock": {claim: [*entry[:locked], 0] for claim, entry in library.lock.items()},
    }
    axes = (library.config.layers, library.config.stages)
    return data_sha256(inputs | ({"axes": axes} if axes != (Config().layers, Config().stages) else {}))
