"""Reads the files of one tree through the cache, and collects what is wrong with them."""

from __future__ import annotations

import hashlib
import io
import os
import stat
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypedDict, TypeVar

from gpulore.knowledge import limits
from gpulore.knowledge.library.cache import Cache
from gpulore.knowledge.library.model import CitedFile, Evidence, Problem, ProblemKind
from gpulore.knowledge.library.tree import Tree
from gpulore.knowledge.markdown.document import Document
from gpulore.knowledge.markdown.elements import Footnote, FrontMatter, Marker
from gpulore.support.errors import GpuloreError
from gpulore.support.files import decode_text
from gpulore.support.records import parse_json
from gpulore.support.silences import Silence

_T = TypeVar("_T")

_Plain = tuple[Any, ...]  # the cache holds built-in types only


class _NotTextError(GpuloreError):
    """The file's bytes are not text."""


class Place(TypedDict):
    """The fields that every ``Entry`` has."""

    path: str
    line: int
    lines: Mapping[str, int]


class Fields(NamedTuple):
    """One mapping of a validated YAML file, from which entries.py builds a typed entry."""

    path: str
    keys: tuple[str, ...]
    data: Mapping[str, Any]
    lines: Mapping[tuple[str, ...], Mapping[str, int]]
    """For each mapping in the file, by its keys: its own line under ``""``, and the lines of its keys."""

    @property
    def place(self) -> Place:
        lines = self.lines.get(self.keys, {})
        return {"path": self.path, "line": lines.get("", 1), "lines": lines}

    def child(self, key: str) -> Fields | None:
        return Fields(self.path, (*self.keys, key), self.data[key], self.lines) if key in self.data else None

    def entries(self, key: str) -> Iterator[tuple[str, Fields]]:
        """The name and the fields of each mapping under ``key``."""
        for name, data in self.data.get(key, {}).items():
            yield name, Fields(self.path, (*self.keys, key, name), data, self.lines)


class Reader:
    def __init__(self, tree: Tree, cache: Cache, unsaved: Mapping[str, str]) -> None:
        self.tree, self.cache, self._unsaved = tree, cache, unsaved
        self.problems = list(tree.problems)
        self.unreadable = {problem.path for problem in tree.problems}
        self.silences: list[Silence] = []
        self.texts: dict[str, str] = {}
        self.digests: dict[str, str] = {}
        self.documents: dict[str, Document] = {}

    def report(self, path: str, line: int, cause: str, fix: str) -> None:
        self.problems.append(Problem(path, line, "schema", cause, fix))

    def _bytes(self, path: str, limit: int = limits.WRITTEN_BYTES) -> bytes | None:
        """Return the file's bytes, or record a problem and return None."""
        if path in self.unreadable:
            return None
        try:
            edited = self._unsaved.get(path)
            data = _read_bytes(self.tree.prefix + path, limit) if edited is None else edited.encode()
        except GpuloreError as error:
            self._give_up(path, error)
            return None
        self.digests[path] = hashlib.sha256(data).hexdigest()
        return data

    def _give_up(self, path: str, error: GpuloreError) -> None:
        kind: ProblemKind = "limit" if isinstance(error, limits.LimitError) else "unreadable"
        self.problems.append(Problem(path, error.line or 1, kind, error.cause, error.hint or ""))
        self.unreadable.add(path)

    def kept_text(self, path: str, limit: int = limits.WRITTEN_BYTES) -> str | None:
        """Read a file that may be absent, and keep its text for ``Library.texts``."""
        unread = path in self.tree.paths and path not in self.texts
        if unread and (data := self._bytes(path, limit)) is not None:
            try:
                self.texts[path] = _decode(data, path)
            except _NotTextError as error:
                self._give_up(path, error)
        return self.texts.get(path)

    def _parsed(self, path: str, parse: Callable[[], tuple[_T, list[GpuloreError]]]) -> _T | None:
        """Call ``parse``, unless its result is cached, and record its errors. None if it raised one."""

        def attempt() -> tuple[_T | None, list[_Plain]]:
            try:
                value, errors = parse()
            except GpuloreError as error:
                return None, [_problem(error)]
            return value, [_problem(error) for error in errors]

        value, problems = self.cache.remember(path, self.digests[path], attempt)
        self.problems += [Problem(path, *problem) for problem in problems]
        if value is None:
            self.unreadable.add(path)
        return value

    def document(self, path: str) -> Document | None:
        if path in self.documents:
            return self.documents[path]
        data = self._bytes(path)
        facts = None if data is None else self._parsed(path, lambda: _parse_markdown(path, data))
        if data is None or facts is None:
            return None
        front_matter, anchors, targets, links, markers, footnotes, silences = facts
        document = self.documents[path] = Document(
            path,
            data,
            front_matter and FrontMatter(*front_matter),
            anchors,
            targets,
            links,
            markers and tuple(map(Marker._make, markers)),
            footnotes and tuple(map(Footnote._make, footnotes)),
            silences and tuple(map(Silence._make, silences)),
        )
        self.silences += document.silences
        return document

    def yaml(self, path: str, schema: str, limit: int = limits.WRITTEN_BYTES) -> Fields | None:
        text = self.kept_text(path, limit)
        parsed = None if text is None else self._parsed(path, lambda: _parse_yaml(path, text, schema))
        if parsed is None:
            return None
        data, lines, silences = parsed
        self.silences += map(Silence._make, silences)
        return Fields(path, (), data, lines)

    def cited_file(self, path: str) -> CitedFile | None:
        on_disk = self.tree.spelling(path)
        if on_disk is None or (data := self._bytes(on_disk, limits.GENERATED_BYTES)) is None:
            return None
        try:
            return CitedFile(data, hashlib.sha256(_decode(data, path).encode()).hexdigest())
        except _NotTextError:
            return CitedFile(data, self.digests[on_disk])

    def evidence(self, path: str) -> Evidence | None:
        text = self.kept_text(path, limits.GENERATED_BYTES)
        parsed = None if text is None else self._parsed(path, lambda: ((path, parse_json(text, path)), []))
        return Evidence(*parsed) if parsed else None


def _read_bytes(path: str, limit: int) -> bytes:
    """Read a regular file of at most ``limit`` bytes."""
    try:
        status = os.stat(path)  # noqa: PTH116 - pathlib is slow over thousands of files
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would hang
            raise GpuloreError("it is not a plain file", hint="Replace it with one.")
        if status.st_size > limit:
            cause = f"the file is too large: {status.st_size:,} bytes, and the limit is {limit >> 20} MiB"
            raise limits.LimitError(cause, hint="Split it, or list it under `exclude` in gpulore.yaml.")
        with io.FileIO(path) as file:
            return file.readall()
    except OSError as error:
        raise GpuloreError(f"cannot read it: {error.strerror}", hint="Fix the file's permissions.") from None


def _decode(data: bytes, path: str) -> str:
    try:
        text = decode_text(data, path)
    except GpuloreError as error:
        raise _NotTextError(error.cause, line=error.line, hint=error.hint) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        cause = "the file is binary, not text: this line holds a NUL character"
        raise _NotTextError(cause, line=line, hint="Save it as UTF-8 text.")
    return text


# The parsers are imported only when the cache lacks a file.


def _problem(error: GpuloreError) -> _Plain:
    from gpulore.knowledge.yaml.parse import MergeMarkerError
    from gpulore.knowledge.yaml.schema import SchemaError

    kinds = {
        _NotTextError: "unreadable",
        limits.LimitError: "limit",
        MergeMarkerError: "merge-marker",
        SchemaError: "schema",
    }
    return error.line or 1, kinds.get(type(error), "syntax"), error.cause, error.hint or ""


def _parse_markdown(path: str, data: bytes) -> tuple[_Plain, list[GpuloreError]]:
    from gpulore.knowledge.markdown.parse import parse_document

    found, errors = parse_document(path, _decode(data, path))
    front_matter = found.front_matter and tuple(found.front_matter)
    rows = (tuple(map(tuple, each)) for each in (found.markers, found.footnotes, found.silences))
    return (front_matter, found.anchors, found.targets, found.packed_links, *rows), errors


def _parse_yaml(path: str, text: str, schema: str) -> tuple[_Plain, list[GpuloreError]]:
    from gpulore.knowledge.markdown.silences import yaml_silences
    from gpulore.knowledge.yaml.parse import parse_yaml
    from gpulore.knowledge.yaml.schema import conform

    parsed = parse_yaml(text, path)
    data, errors = conform(parsed, schema)
    lines: dict[tuple[str, ...], dict[str, int]] = {}
    for place, line in parsed.lines.items():
        keys = tuple(map(str, place))
        # Entries lie at most three keys deep. A reference, at depth 2, asks for lines at any depth below it.
        for depth in range(min(len(keys), 3) + 1):
            if len(keys) - depth <= 2 or depth == 2:
                lines.setdefault(keys[:depth], {})[".".join(keys[depth:])] = line
    return (data, lines, [tuple(silence) for silence in yaml_silences(text, path)]), errors
