"""Finds and reads the modules of the same project that a file imports."""

from __future__ import annotations

import ast
import os
from contextlib import suppress
from pathlib import Path

from gpulore.bench.review.parsing import parse_source, read_source_text
from gpulore.bench.review.sources import Source
from gpulore.support.errors import GpuloreError

_LARGEST_HELPER = 80_000  # bytes


class Project:
    """Reads each imported module once."""

    def __init__(self) -> None:
        self._sources: dict[Path, Source | None] = {}
        self._found: dict[tuple[Path, str, int], Path | None] = {}

    def find(self, importer: Path, name: str, level: int) -> Path | None:
        """The file or folder of a module: beside the importer, or above it within its repository."""
        key = importer, name, level
        if key not in self._found:
            self._found[key] = self._search(*key)
        return self._found[key]

    @staticmethod
    def _search(importer: Path, name: str, level: int) -> Path | None:
        folders = importer.absolute().parents
        for folder in folders[level - 1 : level] if level else folders[:4]:
            base = folder.joinpath(*name.split("."))
            bases = [base] if level else [base, folder.joinpath("src", *name.split("."))]
            for path in (
                file for each in bases for file in (each / "__init__.py", each.parent / f"{each.name}.py")
            ):
                if os.path.isfile(path) and path != importer.absolute():  # noqa: PTH113
                    return path
            if os.path.isdir(base) and (level or folder == folders[0]):  # noqa: PTH112
                return base
            if (folder / ".git").exists():
                break
        return None

    def source(self, path: Path) -> Source | None:
        """An imported module, or None if it cannot be read or is too large to be a benchmark's helper."""
        if path not in self._sources:
            self._sources[path] = None
            with suppress(GpuloreError):
                if path.is_dir():
                    self._sources[path] = Source(path, "", [], ast.Module([], []))
                elif path.stat().st_size <= _LARGEST_HELPER:
                    self._sources[path] = parse_source(path, read_source_text(path))
        return self._sources[path]
