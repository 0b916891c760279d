"""A source's address, the options for downloading it, and the file that arrives."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from gpulore.knowledge.library.model import Source

Progress = Callable[[str, int | None], AbstractContextManager[Callable[[int], object]]]
"""Opens a progress bar for a name and a size in bytes. Call what it yields with each chunk's size."""

NEWEST = "newest"
"""In place of a version: the newest final release."""


@dataclass(frozen=True)
class Options:
    allow_private: bool = False
    reuse_archives: bool = True
    """Whether to read a package from the cache if it is there."""
    progress: Progress = lambda name, size: nullcontext(lambda amount: None)
    indexes: set[Path] = field(default_factory=set, compare=False)
    """The channel indexes that this run has downloaded, so that it gets each once."""


class Address(NamedTuple):
    """One download: a web page, a commit or a package. ``field`` is its key in sources.yaml."""

    field: Literal["url", "git", "package"]
    location: str
    commit: str | None = None

    def __str__(self) -> str:
        return f"{self.location}@{self.commit}" if self.commit else self.location

    def of(self, path: str | None) -> str:
        """The name of one file at this address."""
        return f"{self}#{path}" if path else str(self)


class File(NamedTuple):
    path: str | None
    """The whole path in the archive, even if the user gave only its ending."""
    data: bytes


def address_of(source: Source) -> Address | None:
    """None for an unpinned source that only has a title."""
    if source.package:
        return Address("package", source.package)
    if source.git:
        return Address("git", source.git, source.commit)
    return Address("url", source.url) if source.url else None


def file_name(source: Source) -> str:
    return source.member or source.url or source.id
