"""Brings a lock of format 1, which holds pinned claims only, to the format that holds every claim.

The old lock does not say how the other claims were worded when the base last passed its check. Git does,
in the commit that last wrote coverage.json. Without git, that file's digest says whether anything changed.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from gpulore.knowledge.derived.inputs import inputs_digest
from gpulore.knowledge.library import git
from gpulore.knowledge.library.layout import COVERAGE, LOCK
from gpulore.knowledge.library.loader import load_revision
from gpulore.knowledge.library.model import Library, LockEntry
from gpulore.knowledge.pins.facts import entry_of


class Past(NamedTuple):
    lock_format: int
    entries: Mapping[str, LockEntry]
    """What each claim stood on and how it was worded."""


def past_commit(library: Library, revision: str | None = None) -> str | None:
    """The commit that tells how an old lock's claims were worded: at or before the merge base, or HEAD."""
    fork = revision or git.merge_base(library.root)
    commits = (
        git.last_change(library.root, path, start) for start in (fork, None) for path in (COVERAGE, ".")
    )
    return next(filter(None, commits), None)


def read_past(library: Library, commit: str) -> Past:
    return past_of(load_revision(library.root, commit))


def past_of(old: Library) -> Past:
    return Past(old.lock_format, _with_every_claim(old, {}).lock if old.lock_format == 1 else old.lock)


def is_as_saved(library: Library) -> bool:
    """Whether nothing has changed since the coverage records were written."""
    return inputs_digest(library) in library.texts.get(COVERAGE, "")


def upgraded(library: Library, revision: str | None = None) -> Library:
    """The library with its lock migrated, in memory. A claim that has changed stays unconfirmed."""
    if library.lock_format > 1 or LOCK in library.unreadable:
        return library
    if commit := past_commit(library, revision):
        return with_past(library, read_past(library, commit))
    if COVERAGE in library.texts and not is_as_saved(library):  # any of the other claims may have changed
        everything = _with_every_claim(library, {})
        return replace(everything, lock={claim: everything.lock[claim] for claim in library.lock})
    return _with_every_claim(library, {})


def with_past(library: Library, past: Past) -> Library:
    if past.lock_format > 1:  # the lock was deleted or lowered, so no claim is taken on trust
        return replace(library, lock=past.entries, lock_format=2)
    return _with_every_claim(library, past.entries)


def _with_every_claim(library: Library, past: Mapping[str, LockEntry]) -> Library:
    """Complete the lock from ``past``, and take the claims that it lacks as they stand."""
    lock = dict(library.lock)
    for claim in library.claims.values():
        known = past.get(claim.id) or entry_of(claim)
        if entry := lock.get(claim.id):
            known = known if known.kind == "pinned" else entry_of(claim)
            lock[claim.id] = entry._replace(check=known.check, note_sha256=known.note_sha256, migrated=True)
        elif claim.kind != "pinned":
            lock[claim.id] = known
    return replace(library, lock=lock, lock_format=2)
