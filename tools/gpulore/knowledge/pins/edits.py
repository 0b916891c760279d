"""Edits for `pin` and `cite`. Each returns a new library, whose ``unsaved`` texts are written together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from gpulore.knowledge.library.layout import LOCK
from gpulore.knowledge.library.loader import load_sound
from gpulore.knowledge.library.lock import dump_lock
from gpulore.knowledge.library.model import Library, LockEntry, is_id
from gpulore.knowledge.pins import cache
from gpulore.knowledge.pins.address import file_name
from gpulore.knowledge.pins.passages.text import SourceText
from gpulore.knowledge.yaml.edit import set_key
from gpulore.support.errors import GpuloreError


def require_id(name: str) -> None:
    """Refuse a name that the schemas do not allow as the id of a claim or a source."""
    if not is_id(name):
        raise GpuloreError(
            f"{name!r} is not an id", hint="Use letters, digits, dots and dashes: triton-3.2.0."
        )


def with_texts(library: Library, texts: Mapping[str, str]) -> Library:
    """Read the library again with these texts. It keeps its lock, which ``with_lock`` writes."""
    edited = load_sound(library.root, {**library.unsaved, **texts})
    return replace(edited, lock=library.lock)


def with_keys(library: Library, changes: Iterable[tuple[str, tuple[str, ...], object]]) -> Library:
    """Apply changes, each a (YAML file, path of keys, new value), keeping comments and layout."""
    texts: dict[str, str] = {}
    for path, keys, value in changes:
        texts[path] = set_key(texts.get(path, library.texts[path]), keys, value, path)
    return with_texts(library, texts) if texts else library


def with_lock(library: Library, entries: Mapping[str, LockEntry]) -> Library:
    """Add ``entries``, and drop those of claims that are gone."""
    lock = {claim: entry for claim, entry in {**library.lock, **entries}.items() if claim in library.claims}
    lock |= {entry.claim: entry for entry in _with_lines(library, lock.values())}
    text = dump_lock(library, lock)
    if text == library.texts.get(LOCK, dump_lock(library, {})):
        return library
    texts, unsaved = {**library.texts, LOCK: text}, {**library.unsaved, LOCK: text}
    return replace(library, lock=lock, texts=texts, unsaved=unsaved)


def _with_lines(library: Library, entries: Iterable[LockEntry]) -> Iterator[LockEntry]:
    """Look up the lines of each named passage that lacks them, if its source is in the cache."""
    texts: dict[str, SourceText] = {}
    for entry in entries:
        source = library.sources.get(entry.source or "")
        if entry.lines or not entry.at or entry.at.is_place or not source:
            continue
        digest = entry.source_sha256 or ""
        if digest not in texts and (data := cache.load(digest)):
            texts[digest] = SourceText(data, file_name(source))
        passage = texts[digest].passage_at(entry.at) if digest in texts else None
        if passage and passage.sha256 == entry.passage_sha256:
            yield entry._replace(lines=passage.at.value)
