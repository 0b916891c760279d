"""Copies of a repository's files in a temporary folder. The repository itself is only read."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gpulore.support.errors import GpuloreError

# It removes the folder when its pipe closes, and so even after a kill. A dying build may still be writing.
_JANITOR = """\
import os, shutil, sys, tempfile, time
folder = tempfile.mkdtemp(prefix="gpulore-")
try:
    os.write(1, os.fsencode(folder) + b"\\n")
    sys.stdin.read()
finally:
    for _ in range(20):
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.exists(folder):
            break
        time.sleep(0.1)
"""
_SUBMODULE = b"160000"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that is removed however this process ends."""
    command, pipe = [sys.executable, "-I", "-S", "-c", _JANITOR], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True) as janitor:
        assert janitor.stdout is not None
        if not (folder := os.fsdecode(janitor.stdout.readline().rstrip(b"\n"))):
            raise GpuloreError("no temporary folder could be made", hint="Set TMPDIR to a writable folder.")
        yield Path(folder).resolve()


def find_repository(*folders: Path) -> Path:
    """The top of the working tree around the first folder that lies in one."""
    for folder in folders:
        if top := _git(folder, "rev-parse", "--show-toplevel", may_fail=True):
            return Path(os.fsdecode(top.rstrip(b"\n"))).resolve()
    hint = "Run it in your project, and see what `git status` says there."
    raise GpuloreError("--base needs a git repository, and there is none here", path=folders[0], hint=hint)


def find_commit(repository: Path, revision: str) -> str:
    name = f"{revision}^{{commit}}"
    if commit := _git(repository, "rev-parse", "--verify", "--end-of-options", name, may_fail=True):
        return commit.decode().strip()
    raise GpuloreError(
        f"git knows no revision {revision!r}",
        path=repository,
        hint="Check its name. A clone in CI may need `git fetch origin main`, and then `--base origin/main`.",
    )


def export_commit(repository: Path, commit: str, folder: Path) -> None:
    """Write a commit's files, and those of the submodules that are checked out, through an index of ours."""
    folder.mkdir(parents=True, exist_ok=True)
    index = folder.with_name(f"{folder.name}.gpulore-index")
    plain = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c", "core.fsmonitor=false")
    _git(repository, *plain, "read-tree", "--no-recurse-submodules", commit, index=index)
    _git(repository, *plain, "checkout-index", "--all", f"--prefix={folder}/", index=index)
    index.unlink()
    for entry in filter(None, _git(repository, "ls-tree", "-r", "-z", commit).split(b"\0")):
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


def working_files(folder: Path) -> Iterator[Path]:
    """The files below a folder that git tracks, and the new ones that it does not ignore."""
    listed = _git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for path in {folder / os.fsdecode(name) for name in listed.split(b"\0") if name}:
        if path.is_symlink() or path.is_file():
            yield path
        elif (path / ".git").exists():
            yield from working_files(path)


def _git(folder: Path, *arguments: str, index: Path | None = None, may_fail: bool = False) -> bytes:
    env = os.environ | ({"GIT_INDEX_FILE": str(index)} if index else {})
    try:
        command = ["git", "--no-optional-locks", *arguments]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, check=False)
    except FileNotFoundError:
        raise GpuloreError("--base needs git", hint="Install it.") from None
    if done.returncode and not may_fail:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise GpuloreError(f"git failed: {cause}", path=folder, hint="Fix that and run it again.")
    return b"" if done.returncode else done.stdout
