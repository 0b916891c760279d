"""Copies of a repository's files in a temporary folder. The repository itself is only read."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from gpulore.support.errors import GpuloreError
from gpulore.support.git import ask_git, run_git

_SUBMODULE = b"160000"


def find_repository(*folders: Path) -> Path:
    """The top of the working tree around the first folder that lies in one."""
    for folder in folders:
        if top := ask_git(folder, "rev-parse", "--show-toplevel"):
            return Path(os.fsdecode(top.rstrip(b"\n"))).resolve()
    hint = "Run it in your project, and see what `git status` says there."
    raise GpuloreError("--base needs a git repository, and there is none here", path=folders[0], hint=hint)


def export_commit(repository: Path, commit: str, folder: Path) -> None:
    """Write a commit's files, and those of the submodules that are checked out, through an index of ours."""
    folder.mkdir(parents=True, exist_ok=True)
    index = folder.with_name(f"{folder.name}.gpulore-index")
    plain = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")
    run_git(repository, *plain, "read-tree", "--no-recurse-submodules", commit, index=index)
    run_git(repository, *plain, "checkout-index", "--all", f"--prefix={folder}/", index=index)
    index.unlink()
    for entry in filter(None, run_git(repository, "ls-tree", "-r", "-z", commit).split(b"\0")):
        facts, name = entry.split(b"\t", 1)
        mode, _, pinned = facts.split()
        if mode == _SUBMODULE and (repository / os.fsdecode(name) / ".git").exists():
            export_commit(repository / os.fsdecode(name), pinned.decode(), folder / os.fsdecode(name))


def copy_working_tree(repository: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for file in working_files(repository):
        copy = folder / file.relative_to(repository)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, copy, follow_symlinks=False)


def redirect_links(repository: Path, folder: Path) -> None:
    """Point each link of a copy where it would lead in the repository: into the copy, if that is inside."""
    for parent, folders, files in os.walk(folder):
        for link in (Path(parent, name) for name in (*folders, *files)):
            if link.is_symlink():
                target = (repository / link.relative_to(folder).parent / link.readlink()).resolve()
                new = folder / target.relative_to(repository) if target.is_relative_to(repository) else target
                if not link.resolve().is_relative_to(folder):
                    link.unlink()
                    link.symlink_to(new)


def working_files(folder: Path) -> Iterator[Path]:
    """The files below a folder that git tracks, and the new ones that it does not ignore."""
    listed = run_git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for path in {folder / os.fsdecode(name) for name in listed.split(b"\0") if name}:
        if path.is_symlink() or path.is_file():
            yield path
        elif (path / ".git").exists():
            yield from working_files(path)
