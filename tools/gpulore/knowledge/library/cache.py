"""Results of earlier runs, so that a check parses only what changed.

A result is looked up by a digest of its input and of gpulore's own code, never by a file's time, so it
cannot be stale. Each tree has one cache file, in the user's cache folder. The file is replaced whole and
has a checksum, so a killed or concurrent run costs at most the time to parse again.
"""

from __future__ import annotations

import hashlib
import marshal
import os
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from io import FileIO
from pathlib import Path
from typing import Any, Self, TypeVar

from gpulore.support.errors import GpuloreError
from gpulore.support.files import cache_dir, write_atomic

_T = TypeVar("_T")

_KEPT_TREES = 32
_PARSERS = {
    "pyyaml": "yaml",
    "pyromark": "pyromark",
    "jsonschema_rs": "jsonschema_rs",
    "msgspec": "msgspec",
}
"""The distributions whose output is cached, each with its import name."""
_UNRELATED = {"__pycache__", "bundled", "cli", "inference", "publish", "review"}
"""gpulore's folders on which no result depends. Reading them would only slow down every run."""


def digest(*parts: str | bytes) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        hasher.update(b"%d:" % len(data))
        hasher.update(data)
    return hasher.hexdigest()


def _parser_versions() -> list[str]:
    """The names of the parsers' ``.dist-info`` folders, which hold their versions.

    Importing the parsers or ``importlib.metadata`` to ask would slow down every cached run.
    """
    specs = map(find_spec, _PARSERS.values())
    folders = {Path(spec.origin).parents[1] for spec in specs if spec and spec.origin}
    installed = (entry.name for folder in folders for entry in os.scandir(folder))
    return sorted(name for name in installed if name.lower().partition("-")[0] in _PARSERS)


def _code_digest() -> str:
    """A digest of what results depend on: gpulore's source, and the versions of Python and the parsers."""
    sources = []
    for folder, folders, names in os.walk(Path(__file__).parents[2]):
        folders[:] = sorted(set(folders) - _UNRELATED)
        for name in sorted(names):
            if name.endswith((".py", ".json")):
                with FileIO(f"{folder}/{name}") as file:  # much quicker than Path.read_bytes
                    sources.append(file.readall())
    return digest(sys.version, *_parser_versions(), *sources)


class Cache:
    """The cache of one tree. Leaving its ``with`` block saves it. ``Cache(None)`` remembers nothing."""

    def __init__(self, root: Path | None) -> None:
        self._file: Path | None = None
        self._code = b""
        self._old: dict[str, tuple[str, bytes]] = {}
        self._used: dict[str, tuple[str, bytes]] = {}
        if root is not None:
            with suppress(OSError, EOFError, ValueError, TypeError):  # an unreadable cache is an empty one
                self._open(root.resolve())

    def _open(self, root: Path) -> None:
        folder = cache_dir().resolve() / "check"
        if folder.is_relative_to(root):  # a pull request could plant results in such a cache
            return
        self._code = _code_digest().encode()
        self._file = folder / digest(os.fspath(root))[:32]
        data = memoryview(self._file.read_bytes())
        header = len(self._header(b""))
        if data[:header] == self._header(data[header:]):
            self._old = marshal.loads(data[header:])

    def _header(self, body: bytes | memoryview) -> bytes:
        return self._code + zlib.crc32(body).to_bytes(4)

    def remember(self, slot: str, key: str, compute: Callable[[], _T]) -> _T:
        """``compute()``, unless ``slot`` holds its result for the same ``key``.

        The result must be made of plain tuples, lists, dicts, sets, strings and numbers.
        """
        entry = self._used.get(slot) or self._old.get(slot)
        if entry is not None and entry[0] == key:
            self._used[slot] = entry
            remembered: _T = marshal.loads(entry[1])
            return remembered
        value: Any = compute()
        if self._file is not None:
            self._used[slot] = key, marshal.dumps(value)
        computed: _T = value
        return computed

    def copy(self) -> Cache:
        """A cache that starts with this one's results and saves nothing, for another revision of the tree."""
        other = Cache(None)
        other._old = self._old | self._used
        return other

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._file is not None and failure is None and self._used != self._old:
            body = marshal.dumps(self._used)
            with suppress(OSError, GpuloreError):
                write_atomic(self._file, self._header(body) + body)
                _keep_newest(self._file.parent)


def _keep_newest(folder: Path) -> None:
    """Delete all but the newest files, since old trees' caches and killed runs' drafts would pile up."""
    for stale in sorted(folder.iterdir(), key=lambda file: file.stat().st_mtime)[:-_KEPT_TREES]:
        stale.unlink()
