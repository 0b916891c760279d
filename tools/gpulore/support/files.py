"""Reads text files, and writes files so that a crash or a second run cannot corrupt them."""

from __future__ import annotations

import codecs
import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Literal

from gpulore.support.errors import GpuloreError

BadBytes = Literal["strict", "replace"]

_SAVE_AS_UTF8 = "If this is the right file, save it as UTF-8."


def open_text(file: IO[bytes], path: str | Path, errors: BadBytes = "strict") -> io.TextIOWrapper:
    """Read a seekable ``file`` as text, from its start, with ``\\n`` line ends. ``path`` is for messages.

    The text is UTF-8, UTF-16 or UTF-32, which its first bytes tell apart.
    """
    file.seek(0)
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    return io.TextIOWrapper(file, encoding, errors)


def decode_text(data: bytes, path: str | Path, errors: BadBytes = "strict") -> str:
    """All the text that ``open_text`` reads from ``data``. An invalid byte is reported with its line."""
    stream = open_text(io.BytesIO(data), path, errors)
    try:
        return stream.read()
    except UnicodeDecodeError as error:
        name = stream.encoding.removesuffix("-sig").upper()
        raise GpuloreError(
            f"byte 0x{error.object[error.start]:02x} is not valid {name} text",
            path=path,
            line=error.object[: error.start].decode(stream.encoding, "replace").count("\n") + 1,
            hint=_SAVE_AS_UTF8,
        ) from None


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise _unreadable(path, error) from None


def read_limited(path: Path, megabytes: int, hint: str) -> bytes:
    """Read a file or a pipe of at most ``megabytes``. ``hint`` says how to get a smaller one."""
    limit = megabytes * 1_000_000
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # zero for a pipe
            data = b"" if size > limit else file.read(size or limit + 1)
    except OSError as error:
        raise _unreadable(path, error) from None
    require_at_most(max(size, len(data)), megabytes, path, hint)
    return data


def require_at_most(size: int, megabytes: int, path: Path, hint: str) -> None:
    if size > megabytes * 1_000_000:
        raise GpuloreError(f"it is larger than the limit of {megabytes:,} MB", path=path, hint=hint)


def _unreadable(path: Path, error: OSError) -> GpuloreError:
    return GpuloreError(f"cannot read it: {error.strerror}", path=path, hint="Check the path.")


@contextmanager
def within_memory(path: Path, hint: str) -> Iterator[None]:
    """Turn running out of memory while ``path`` is read into an error that names it."""
    try:
        yield
    except MemoryError:
        raise GpuloreError("there is too little memory to read it", path=path, hint=hint) from None


def read_text(path: Path, errors: BadBytes = "strict") -> str:
    return decode_text(read_bytes(path), path, errors)


def write_atomic(path: Path, content: str | bytes) -> None:
    """Replace the file that ``path`` leads to, whole or not at all, keeping its permissions."""
    # UTF-8 cannot hold a lone surrogate, so it is written as \udXXX, which JSON reads back unchanged.
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    require_writable(path)
    try:
        if path.is_char_device() or path.is_fifo():  # /dev/stdout and the like must not be replaced
            path.write_bytes(data)
            return
        file = Path(os.path.realpath(path))
        draft = file.with_name(f".gpulore.{os.urandom(4).hex()}.tmp")
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(data)
            if file.exists():
                draft.chmod(file.stat().st_mode)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error.strerror) from None


def encoded_like(path: Path, text: str) -> bytes:
    """``text`` in the encoding and with the line ends of the file at ``path``, if there is one."""
    old = read_bytes(path) if path.exists() else b""
    # Python's "utf-16" writes this machine's byte order, whichever it read.
    encoding = "utf-16-be" if old.startswith(codecs.BOM_UTF16_BE) else json.detect_encoding(old)
    old_text = old.decode(encoding, "replace")
    mark = "\ufeff" if old_text.startswith("\ufeff") else ""
    return (mark + _with_line_ends(text, old_text.removeprefix(mark))).encode(encoding)


def _with_line_ends(text: str, old: str) -> str:
    """Give ``text`` the line ends of ``old``: unchanged lines keep theirs, new lines get the commonest."""
    parts = re.split(r"(\r\n?|\n)", old)
    old_lines, old_ends = parts[:-1:2], parts[1::2]
    kinds = dict.fromkeys(old_ends)
    usual = max(kinds, key=old_ends.count, default="\n")
    if len(kinds) < 2:
        return text.replace("\n", usual)
    from difflib import SequenceMatcher

    *lines, last = text.split("\n")
    ends = [usual] * len(lines)
    for was, now, size in SequenceMatcher(None, old_lines, lines).get_matching_blocks():
        ends[now : now + size] = old_ends[was : was + size]
    for at in range(1, len(lines)):
        if (ends[at - 1], lines[at], ends[at]) == ("\r", "", "\n"):  # these would read as one line end
            ends[at] = "\r"
    return "".join(line + end for line, end in zip(lines, ends, strict=True)) + last


def require_writable(path: Path) -> None:
    """Raise if ``path`` cannot be written. Call it before long work, so that the result is not lost."""
    if path.is_char_device() or path.is_fifo():
        return
    file = Path(os.path.realpath(path))
    if file.is_dir():
        raise _unwritable(path, "it is a folder")
    if file.is_symlink():
        raise _unwritable(path, "its links form a loop")
    # The superuser has access to every file, so the mode counts too.
    if file.exists() and not (file.stat().st_mode & 0o222 and os.access(file, os.W_OK)):
        raise _unwritable(path, "it is read-only")
    folder = next(parent for parent in file.parents if parent.exists())
    if not folder.is_dir():
        raise _unwritable(path, f"{folder} is not a folder")
    if not os.access(folder, os.W_OK):
        raise _unwritable(path, "permission denied")


def _unwritable(path: Path, why: str | None) -> GpuloreError:
    return GpuloreError(f"cannot write it: {why}", path=path, hint="Choose another path, or fix this one.")


def cache_dir() -> Path:
    """``GPULORE_CACHE``, or the user's cache folder. Everything in it can be made again."""
    if chosen := os.environ.get("GPULORE_CACHE"):
        return Path(chosen)
    try:
        import platformdirs
    except ImportError:  # a bare GPU host
        return Path.home() / ".cache" / "gpulore"
    return platformdirs.user_cache_path("gpulore")


def exclusive(name: str | Path) -> AbstractContextManager[object]:
    """Wait for the lock called ``name``, which all of this user's gpulore processes share.

    Use it in a ``with`` statement, once, around a whole operation: it is not re-entrant.
    """
    import hashlib

    from filelock import FileLock  # slow to import, and most commands take no lock

    key = str(name.resolve()) if isinstance(name, Path) else name
    path = cache_dir() / "locks" / hashlib.sha256(os.fsencode(key)).hexdigest()[:32]
    try:
        return FileLock(path).acquire()
    except OSError as error:
        raise GpuloreError(
            f"cannot take a lock: {error.strerror}", path=path, hint="Set GPULORE_CACHE to a writable folder."
        ) from None
