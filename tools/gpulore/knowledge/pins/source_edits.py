"""Edits a source's entry in sources.yaml, and whatever names its id."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from gpulore.knowledge.library.layout import SOURCES
from gpulore.knowledge.library.model import Claim, Library, Source
from gpulore.knowledge.pins.edits import with_keys, with_texts
from gpulore.knowledge.yaml.edit import remove_key, rename_key, set_key
from gpulore.knowledge.yaml.groups import without_repeats
from gpulore.support.errors import GpuloreError

Fields = Mapping[str, str | None]
"""Keys of a source's entry. None removes one."""

_ABOUT = ("title", "version", "licence")
_ORDER = (*_ABOUT, "url", "git", "commit", "package", "path", "sha256", "unpinned", "link")


def with_source(library: Library, source_id: str, fields: Fields) -> Library:
    text = _listed(library)
    if source_id not in library.sources:
        fields = {"title": source_id, **fields}
        entry = {key: fields[key] for key in _ORDER if fields.get(key)}
        text = set_key(text, ("sources", source_id), entry, SOURCES)
    else:
        present = library.sources[source_id].lines
        for key in (key for key in _ORDER if fields.get(key)):
            text = set_key(text, ("sources", source_id, key), fields[key], SOURCES)
        for key in (key for key, value in fields.items() if not value and key in present):
            text = remove_key(text, ("sources", source_id, key), SOURCES)
    return with_texts(library, {SOURCES: text})


def _listed(library: Library) -> str:
    return without_repeats(library.texts.get(SOURCES, "format: 1\n"), "sources")


def id_at(source: Source, version: str | None) -> str:
    """The source's id with ``version`` in place of its own, to as many parts: tool-1.2-cli, tool-3.0-cli."""
    old, new = (source.version or "").split("."), (version or "").split(".")
    for parts in range(len(old), 0, -1) if source.version and version else ():
        written = rf"(?:(?<=[-_])|(?<=\bv)){re.escape('.'.join(old[:parts]))}(?:\.[0-9]+)*(?![^-_])"
        if found := re.search(written, source.id):
            number = ".".join(new[: found[0].count(".") + 1] if parts < len(old) else new)
            return source.id[: found.start()] + number + source.id[found.end() :]
    return source.id


def renamed(library: Library, old: str, new: str) -> Library:
    """Give a source another id, in its claims, the references that list it and the lock too."""
    _require_free(library, new)
    library = with_texts(library, {SOURCES: rename_key(_listed(library), ("sources", old), new, SOURCES)})
    lists = [
        (
            each.path,
            ("references", each.id, "sources"),
            [new if name == old else name for name in each.sources],
        )
        for each in library.references
        if old in each.sources
    ]
    claims = [claim for claim in library.claims.values() if claim.source == old]
    return _repointed(with_keys(library, lists), claims, new)


def set_aside(library: Library, source: Source, claims: Iterable[Claim], copy_id: str) -> Library:
    """List ``source`` a second time as ``copy_id``, for claims that stay behind when it moves."""
    _require_free(library, copy_id)
    fields = {key: getattr(source, "member" if key == "path" else key) for key in _ORDER}
    return _repointed(with_source(library, copy_id, fields), claims, copy_id)


def _repointed(library: Library, claims: Iterable[Claim], source_id: str) -> Library:
    lock, changes = dict(library.lock), []
    for claim in claims:
        changes.append((claim.path, ("claims", claim.id, "source"), source_id))
        if claim.id in lock and lock[claim.id].source == claim.source:
            lock[claim.id] = lock[claim.id]._replace(source=source_id)
    return with_keys(replace(library, lock=lock), changes)


def _require_free(library: Library, source_id: str) -> None:
    if taken := library.sources.get(source_id):
        raise GpuloreError(
            f"the move needs the id {source_id}, which another source has",
            path=SOURCES,
            line=taken.line,
            hint="Give that source another id, or cite it in place of this one.",
        )
