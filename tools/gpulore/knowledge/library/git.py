"""Reads a knowledge base's history: where a branch forked, and the files of a commit."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from gpulore.knowledge import limits
from gpulore.knowledge.library.layout import LOCK, METADATA
from gpulore.support.errors import GpuloreError
from gpulore.support.git import ask_git, find_commit, require_commit

_LINK_MODE = b"120000"
_READ_SUFFIXES = (".md", ".markdown", ".yaml", ".lock", ".json")


def merge_base(root: Path, base: str | None = None) -> str | None:
    """Return the commit where HEAD forked from ``base``: by default origin/main, or None without that."""
    commit = require_commit(root, base) if base else find_commit(root, "origin/main")
    found = commit and ask_git(root, "merge-base", commit, "HEAD")
    return found.decode().strip() if found else commit  # a shallow clone may not reach the fork


def last_change(root: Path, path: str, commit: str | None = None) -> str | None:
    """Return the newest commit that changed ``path``, up to ``commit`` or HEAD. None if there is none."""
    found = ask_git(root, "rev-list", "--max-count=1", commit or "HEAD", "--", path)
    return found.decode().strip() if found else None


def _files(root: Path, commit: str) -> dict[str, list[bytes]]:
    """The mode, kind, hash and size of each file in a commit, by path."""
    listing = (ask_git(root, "ls-tree", "-r", "-l", "-z", commit) or b"").split(b"\0")[:-1]
    entries = (entry.partition(b"\t") for entry in listing)
    return {os.fsdecode(name): details.split() for details, _, name in entries}


def _base_files(files: Mapping[str, list[bytes]]) -> Collection[str]:
    """The files in the root, and in the top folders that hold the knowledge files or a skill's metadata.

    All files, if the root is a skill or a symbolic link among those could lead to the others.
    """
    parts = [LOCK, *(name for name in files if name.endswith(f"/{METADATA}"))]
    tops = {name.partition("/")[0] for name in parts}
    kept = [name for name in files if "/" not in name or name.partition("/")[0] in tops]
    return files if METADATA in files or any(files[name][0] == _LINK_MODE for name in kept) else kept


def export(
    root: Path, commit: str, copy: Path, *, base_only: bool = False, only: Collection[str] = ()
) -> None:
    """Write the files of ``commit`` into ``copy``. Those of a kind that gpulore never reads are left empty.

    With ``base_only``, folders that hold no part of the knowledge base may be left out. With ``only``, just
    those files are written, whatever their kind.
    `git archive` will not do, since a repository's .gitattributes can make it omit or change files.
    """
    wanted: list[tuple[Path, bytes, bool]] = []
    files = _files(root, commit)
    for name in files.keys() & only if only else _base_files(files) if base_only else files:
        mode, kind, blob, size = files[name]
        file = copy / name
        if only and (mode == _LINK_MODE or not file.resolve().is_relative_to(copy.resolve())):
            continue
        if kind != b"blob" or {"..", ".git"} & set(file.relative_to(copy).parts):
            continue
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        link = mode == _LINK_MODE
        if (link or only or file.suffix.lower() in _READ_SUFFIXES) and int(size) <= limits.GENERATED_BYTES:
            wanted.append((file, blob, link))
    wanted.sort(key=lambda each: each[2])  # links come last, so that nothing is written through one
    output = ask_git(root, "cat-file", "--batch", stdin=b"".join(blob + b"\n" for _, blob, _ in wanted))
    if output is None:
        raise GpuloreError(f"git cannot read commit {commit}", path=root, hint="Run `git fetch`.")
    at = 0
    for file, _, link in wanted:
        start = output.index(b"\n", at) + 1
        at = start + int(output[at:start].split()[2]) + 1
        if link:
            file.unlink()
            file.symlink_to(os.fsdecode(output[start : at - 1]))
        else:
            file.write_bytes(output[start : at - 1])
