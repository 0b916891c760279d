"""What git and the download cache know, read here once so that no rule does I/O."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from gpulore.knowledge.derived.decided import Decided, decided_hashes
from gpulore.knowledge.derived.status_words import with_opening
from gpulore.knowledge.library.cache import Cache, digest
from gpulore.knowledge.library.loader import load_revision
from gpulore.knowledge.library.model import Library
from gpulore.knowledge.markdown.document import Document
from gpulore.knowledge.markdown.elements import composed
from gpulore.knowledge.pins.facts import Judged, cached_facts


class Facts(NamedTuple):
    served: Mapping[str, str]
    """By source id: the sha256 of the cached download, if it differs from the recorded one."""
    passages: Mapping[str, str | None]
    """By claim whose source is cached: the sha256 of its passage, or None if it is not there."""
    before: Mapping[str, tuple[str, str]]
    """By file: each reference's version and ``text_digest`` at the base revision."""
    support: Mapping[str, Judged]
    """By claim whose passage is at hand: what it holds of the sentence."""
    decided: Decided
    """The hashes of each decided reference's text and evidence at the base revision."""
    reader: str | None = None
    """The library that read any cached PDFs, with its version."""


def gather(library: Library, cache: Cache, revision: str | None = None) -> Facts:
    """Collect the facts. ``revision`` is the full id of the commit to compare versions with, if any."""
    before: Mapping[str, tuple[str, str]] = {}
    decided: Decided = {}
    if revision and library.references:
        before, decided = cache.remember(
            "versions",
            revision,
            lambda: _versions(load_revision(library.root, revision, cache, base_only=True)),
        )
    if not (library.sources or library.cited_files):
        return Facts({}, {}, before, {}, decided)
    cached = cached_facts(library, cache)
    return Facts(cached.sources, cached.passages, before, cached.support, decided, cached.reader)


def text_digest(document: Document) -> str:
    """Hash the text that the author wrote, without footnotes, blank lines, trailing spaces and its status."""
    footnotes = {line for note in document.footnotes for line in range(note.line, note.last_line + 1)}
    numbered = enumerate(composed(document.text).split("\n"), 1)
    text = "\n".join(text.rstrip() for line, text in numbered if line not in footnotes)
    return digest(*filter(None, with_opening(text, "accepted").split("\n")))


def _versions(base: Library) -> tuple[dict[str, tuple[str, str]], Decided]:
    versions = {
        reference.file: (reference.version, text_digest(reference.document))
        for reference in base.references
        if reference.version and reference.document
    }
    return versions, decided_hashes(base)
