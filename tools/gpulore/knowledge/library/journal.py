"""Changes several files of a folder, all or none. Every command that writes more than one file uses it.

Before a file changes, its old content is added to a journal in the folder, and deleting the journal commits
the change. A failure undoes it at once. After a kill, the next transaction in that folder undoes it.
"""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from gpulore.knowledge.library.layout import JOURNAL
from gpulore.support.errors import GpuloreError
from gpulore.support.files import exclusive, read_bytes
from gpulore.support.records import check_record, parse_json, typed

_DRAFT = ".gpulore.00000000.tmp"  # one name, so that undoing finds the draft of a killed run
_GIVE_UP = f"To keep the files as they are, delete {JOURNAL}, and look them over."
_open: dict[Path, Transaction] = {}


class Step(msgspec.Struct, frozen=True, kw_only=True):
    """One line of the journal. None stands for a file that is absent."""

    format: int = 1
    kind: str = "undo"
    path: str
    old: bytes | None
    """The file's bytes, or the target of a symbolic link."""
    old_mode: int
    """Its type and permissions before, as ``stat`` gives them."""
    new_sha256: str | None


class Transaction:
    def __init__(self, folder: Path) -> None:
        self._folder, self._journal = folder, folder / JOURNAL

    def write(self, path: str, data: bytes, *, executable: bool | None = None) -> None:
        """Replace or add a file. It keeps its permissions, but for ``executable`` if that is given."""
        old, old_mode = _read(self._place(path))
        mode = old_mode if stat.S_ISREG(old_mode) else _new_file_mode()
        if executable is not None:
            mode = mode | (mode & 0o444) >> 2 if executable else mode & ~0o111
        if (data, mode) != (old, old_mode):
            self._do(Step(path=path, old=old, old_mode=old_mode, new_sha256=_sha256(data)), data, mode)

    def delete(self, path: str) -> None:
        """Delete a file or a link, and the folders that this empties."""
        old, old_mode = _read(self._place(path))
        self._do(Step(path=path, old=old, old_mode=old_mode, new_sha256=None), None, 0)

    def commit(self) -> None:
        _discard(self._journal)

    def undo(self) -> None:
        """Take back the journal's steps, the last one first. A file that was edited since is never lost."""
        if not os.path.lexists(self._journal):
            return
        if self._journal.is_symlink() or not self._journal.is_file():
            raise GpuloreError("it is not a plain file", path=self._journal, hint="Delete it.")
        lines = read_bytes(self._journal).split(b"\n")[:-1]  # a line that was cut short was never acted on
        steps = [self._step(line) for line in lines]
        known = {(step.path, digest) for step in steps for digest in (_sha256(step.old), step.new_sha256)}
        size = sum(len(line) + 1 for line in lines)
        for line, step in zip(reversed(lines), reversed(steps), strict=True):
            file = self._place(step.path)
            found, mode = _read(file)
            if found is not None and (step.path, _sha256(found)) not in known:
                cause = (
                    "it was edited after a gpulore command was cut short, so that command cannot be undone"
                )
                raise GpuloreError(
                    cause, path=file, hint=f"Take the edit back and run this again. {_GIVE_UP}"
                )
            if step.old is None or (found, mode) != (step.old, step.old_mode):
                self._put(file, step.old, step.old_mode)
            _discard(file.with_name(_DRAFT))
            size -= len(line) + 1
            os.truncate(self._journal, size)  # so that a killed undo goes on where it stopped
        self._journal.unlink()

    def _step(self, line: bytes) -> Step:
        try:
            data = parse_json(line.decode(errors="replace"), self._journal)
            return typed(check_record(data, "undo", 1, self._journal), Step, self._journal)
        except GpuloreError as error:
            raise GpuloreError(error.cause, path=self._journal, hint=_GIVE_UP) from None

    def _place(self, path: str) -> Path:
        """The file at ``path``. A journal may come in a stranger's branch, so it must lie in the folder."""
        file = self._folder / path
        folder = Path(os.path.realpath(file.parent))
        inside = folder.is_relative_to(self._folder) and file.name != ".." and file != self._folder
        if not inside or ".git" in str(folder.relative_to(self._folder) / file.name).lower().split(os.sep):  # noqa: PTH206
            raise GpuloreError(f"{path} is not a file of this folder", path=self._journal, hint=_GIVE_UP)
        return folder / file.name

    def _do(self, step: Step, data: bytes | None, mode: int) -> None:
        file = self._place(step.path)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with self._journal.open("ab") as journal:
                journal.write(msgspec.json.encode(step) + b"\n")
            self._put(file, data, mode)
        except OSError as error:
            hint = "Fix that and run it again: no file was changed."
            raise GpuloreError(f"cannot write it: {error.strerror}", path=file, hint=hint) from None

    def _put(self, file: Path, data: bytes | None, mode: int) -> None:
        draft = file.with_name(_DRAFT)
        _discard(draft)
        if data is None:
            if _read(file)[0] is not None:
                file.unlink()
            with suppress(OSError):  # it stops at the first folder that holds something
                for folder in file.relative_to(self._folder).parents[:-1]:
                    (self._folder / folder).rmdir()
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISLNK(mode):
            draft.symlink_to(os.fsdecode(data))
        else:
            draft.write_bytes(data)
            draft.chmod(mode & 0o777)
        draft.replace(file)


@contextmanager
def transaction(folder: Path) -> Iterator[Transaction]:
    """Lock ``folder``, and keep the block's changes only if it succeeds. A nested block joins the outer."""
    folder = folder.resolve()
    if folder in _open:
        yield _open[folder]
        return
    with exclusive(folder / JOURNAL):
        changes = _open[folder] = Transaction(folder)
        try:
            changes.undo()
            try:
                yield changes
            except BaseException:
                changes.undo()
                raise
            changes.commit()
        finally:
            del _open[folder]


def is_open(folder: Path) -> bool:
    """Whether this process is in a transaction on ``folder``, so that the journal there is its own."""
    return folder.resolve() in _open


def _read(file: Path) -> tuple[bytes | None, int]:
    if file.is_symlink():
        return os.fsencode(file.readlink()), file.lstat().st_mode
    return (read_bytes(file), file.stat().st_mode) if file.is_file() else (None, 0)


def _discard(file: Path) -> None:
    if os.path.lexists(file):
        file.unlink()


def _new_file_mode() -> int:
    umask = os.umask(0o077)  # the only way to read it is to set it
    os.umask(umask)
    return stat.S_IFREG | 0o666 & ~umask


def _sha256(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()
