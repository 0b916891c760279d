"""Writes edited files back into a knowledge base."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from gpulore.knowledge.library.journal import transaction
from gpulore.knowledge.library.layout import COVERAGE, COVERAGE_PAGE
from gpulore.support.errors import GpuloreError
from gpulore.support.files import encoded_like, require_writable
from gpulore.support.outputs import require_replaceable

_GENERATED = {COVERAGE: "coverage", COVERAGE_PAGE: "generate page"}


def write_files(root: Path, texts: Mapping[str, str]) -> None:
    """Write all of the files or none, in their own encodings. Symbolic links are followed."""
    files = {path: Path(os.path.realpath(root / path)) for path in texts}
    for path, file in files.items():
        if not file.is_relative_to(root.resolve()):
            raise GpuloreError("a symbolic link leads out of the tree", path=root / path, hint="Remove it.")
        require_writable(file)
        if path in _GENERATED:
            require_replaceable(root / path, _GENERATED[path], hint="Move your file to another path.")
    with transaction(root) as changes:
        for path, file in files.items():
            changes.write(file.relative_to(root.resolve()).as_posix(), encoded_like(file, texts[path]))
