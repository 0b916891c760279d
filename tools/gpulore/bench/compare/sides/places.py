"""Where each side runs: in which Python, with which variables, and on which revision's files."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Tree:
    """One version of a repository's files."""

    repository: Path
    root: Path
    """The repository itself, or a copy."""
    commit: str | None
    revision: str | None = None
    """As the user named it. None stands for the working tree."""
    given: tuple[Path, ...] = ()
    """The benchmark's files in the repository, of which this copy has today's version."""
    replaced: tuple[Path, ...] = ()
    """Those among them of which it had another."""

    def twin(self, path: Path) -> Path:
        """The place in this tree of a path in the repository. Any other path stays as it is."""
        real = path.resolve()
        return self.root / real.relative_to(self.repository) if real.is_relative_to(self.repository) else path

    def has_a_twin_of(self, path: Path) -> bool:
        """Whether this tree holds its own version of a file or folder of the repository."""
        twin = self.twin(path)
        return twin != path and twin.exists()


@dataclass(frozen=True)
class Place:
    python: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    tree: Tree | None = None
    import_path: tuple[Path, ...] = ()
    """Folders to import from before any other."""

    @property
    def folder(self) -> Path:
        """The working directory."""
        return self.twin(Path.cwd())

    def twin(self, path: Path) -> Path:
        return self.tree.twin(path) if self.tree else path

    def environ(self) -> dict[str, str]:
        return os.environ | {"PWD": str(self.folder)} | dict(self.env)

    def label(self, name: str) -> str:
        """A side's name, with what sets this place apart."""
        words = [name]
        if self.tree and self.tree.revision:
            words.append(f"at {self.tree.revision}")
        if self.python:
            words.append(f"in {self.python}")
        if self.env:
            words += ["with", *(f"{key}={value}" for key, value in self.env.items())]
        return " ".join(words)
