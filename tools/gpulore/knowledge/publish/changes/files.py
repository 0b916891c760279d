"""Reads the files of a knowledge base as they were at a commit, and as they are."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping
from typing import NamedTuple

from gpulore.knowledge.library.layout import BASELINE, CONFIG
from gpulore.knowledge.library.model import Library
from gpulore.knowledge.library.tree import KNOWLEDGE_FILES
from gpulore.support.errors import GpuloreError
from gpulore.support.files import decode_text, read_bytes
from gpulore.support.git import ask_git


class File(NamedTuple):
    content: str | bytes
    """Bytes, if the file is not text."""
    executable: bool


def files_now(library: Library) -> Mapping[str, File]:
    files = {}
    for path in _watched(library):
        if (file := library.root / path).is_file():
            executable = not file.is_symlink() and bool(file.stat().st_mode & 0o100)
            files[path] = _file(path, read_bytes(file), executable)
    return files


def files_at(commit: str, old: Library, new: Library) -> Mapping[str, File]:
    """The files of ``old``, which was loaded from ``commit`` in the repository of ``new``."""
    paths = [path for path in _watched(old) if "\n" not in path]  # git takes one name on each line
    prefix = _prefix(new)
    wanted = os.fsencode("".join(f"{commit}:{prefix}{path}\n" for path in paths))
    answers = ask_git(new.root, "cat-file", "--batch", "--follow-symlinks", stdin=wanted)
    listing = ask_git(new.root, "ls-tree", "-r", "-z", commit)
    if answers is None or listing is None:
        raise GpuloreError(f"git cannot read commit {commit}", path=new.root, hint="Run `git fetch`.")
    entries = os.fsdecode(listing).split("\0")
    executables = {entry.partition("\t")[2] for entry in entries if entry.startswith("100755")}
    files, stream = {}, io.BytesIO(answers)
    for path in paths:
        *_, kind, size = stream.readline().split()
        data = stream.read(int(size) + 1)[:-1] if size.isdigit() else b""
        if kind == b"blob":
            files[path] = _file(path, data, path in executables)
    return files


def _prefix(library: Library) -> str:
    """The path from the top of the repository to the knowledge base."""
    return os.fsdecode(ask_git(library.root, "rev-parse", "--show-prefix") or b"").removesuffix("\n")


def _watched(library: Library) -> list[str]:
    """Every file that is installed with a skill or stands behind one. Generated records are left out."""
    paths = {
        CONFIG,
        BASELINE,
        *KNOWLEDGE_FILES,
        *library.cited_files,
        *(evidence.path for evidence in library.evidence),
    }
    paths.update(skill.path_of(file) for skill in library.skills for file in skill.files)
    paths.update(path for reference in library.references for path in reference.evidence)
    return sorted(paths & library.paths)


def _file(path: str, data: bytes, executable: bool) -> File:
    executable = executable and os.name == "posix"
    try:
        text = decode_text(data, path)
    except GpuloreError:
        return File(data, executable)
    return File(data if "\0" in text else text, executable)
