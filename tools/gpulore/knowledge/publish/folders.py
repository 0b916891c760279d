"""Replaces the files of a whole folder, as one transaction."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from gpulore.knowledge.library.journal import Transaction, transaction
from gpulore.knowledge.library.layout import JOURNAL

_LITTER = frozenset({".DS_Store", "Thumbs.db", "__pycache__", JOURNAL})


def replace_files(
    changes: Transaction, prefix: str, old: list[str], new: Mapping[str, tuple[bytes, bool]]
) -> None:
    """Replace the ``old`` files under ``prefix``. ``new`` has each one's bytes and executable bit.

    SKILL.md comes last, so that no agent finds a new skill before all of its files are there.
    """
    for file in (file for file in old if file not in new):
        changes.delete(prefix + file)
    for file in sorted(new, key=lambda file: (file.rpartition("/")[2].lower() == "skill.md", file)):
        data, executable = new[file]
        changes.write(prefix + file, data, executable=executable)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files take the place of those in ``target`` if the block succeeds."""
    with tempfile.TemporaryDirectory() as draft:
        yield Path(draft)
        new = {file: (Path(draft, file).read_bytes(), False) for file in files_in(Path(draft))}
    with transaction(target) as changes:
        replace_files(changes, "", files_in(target) if target.exists() else [], new)


def recover(target: Path) -> None:
    """Undo a replacement of ``target`` that was cut short."""
    with transaction(target):
        pass


def files_in(folder: Path) -> list[str]:
    """List the files and symbolic links under ``folder``, except litter such as .DS_Store."""
    found = []
    for entry in folder.iterdir():
        if entry.name in _LITTER:
            continue
        if entry.is_dir() and not entry.is_symlink():
            found += [f"{entry.name}/{file}" for file in files_in(entry)]
        else:
            found.append(entry.name)
    return sorted(found)


def write_file(path: Path, content: str | bytes) -> None:
    """Write a file into a draft folder. A failed draft is discarded, so the write need not be atomic."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
