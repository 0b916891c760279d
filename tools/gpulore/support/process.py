"""Starts child processes, and ends them with everything that they started. No other module starts one.

It needs only the standard library, since workers import it in the user's own interpreter.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, CompletedProcess, TimeoutExpired
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from gpulore.support.errors import GpuloreError

if TYPE_CHECKING:
    Process: TypeAlias = subprocess.Popen[bytes]
else:
    Process = subprocess.Popen

__all__ = [
    "DEVNULL",
    "PIPE",
    "Process",
    "TimeoutExpired",
    "ending",
    "kill_sessions",
    "map_in_processes",
    "python_command",
    "run",
    "scratch_folder",
    "session_watchers",
    "sessions",
    "supervised",
]
_T = TypeVar("_T")
_R = TypeVar("_R")

sessions: set[int] = set()
"""The leaders of the sessions that this process supervises now."""
session_watchers: list[Callable[[set[int]], object]] = []
"""Called when ``sessions`` changes. A worker tells its parent, which ends them if the worker is killed."""

# git sets these for a hook. They would point a child's git at the hook's repository, from any folder.
_HOOK_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_DIR",
        "GIT_INDEX_FILE",
        "GIT_NAMESPACE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_QUARANTINE_PATH",
        "GIT_WORK_TREE",
    }
)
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


@contextmanager
def supervised(
    command: Sequence[str], *, env: Mapping[str, str] | None = None, **options: Any
) -> Iterator[Process]:
    """``Popen`` in a session of its own, all of which is killed when the block ends for any reason."""
    process = subprocess.Popen(command, env=_outside_hook(env), start_new_session=True, **options)
    try:
        sessions.add(process.pid)
        _tell_watchers()
        yield process
    finally:
        kill_sessions(process.pid)
        sessions.discard(process.pid)
        _tell_watchers()
        with suppress(TimeoutExpired):  # a process stuck in the driver cannot be reaped
            process.wait(timeout=10)
        for pipe in (process.stdin, process.stdout, process.stderr):
            if pipe is not None:
                with suppress(OSError):
                    pipe.close()


def run(
    command: Sequence[str], *, limit_s: float | None, input: bytes = b"", **options: Any
) -> CompletedProcess[bytes]:
    """Run a command to its end, or kill it and raise ``TimeoutExpired``.

    Its output is captured, unless ``options`` name other streams.
    """
    options = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE} | options
    with _exiting_on_termination() as started, supervised(command, **options) as process:
        started()
        stdout, stderr = process.communicate(input or None, limit_s)
    return CompletedProcess(command, process.returncode, stdout, stderr)


@contextmanager
def _exiting_on_termination() -> Iterator[Callable[[], None]]:
    """Turn SIGTERM and SIGHUP into an exit that cleans up, since they miss a child in its own session.

    An exit from inside ``Popen`` would lose the child, so it waits until what this yields is called.
    """
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGTERM, signal.SIGHUP] if is_main and sys.platform != "win32" else []
    unhandled = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    early: list[int] = []

    def started() -> None:
        for number in unhandled:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
        if early:
            sys.exit(128 + early[0])

    for number in unhandled:
        signal.signal(number, lambda number, _: early.append(number))
    try:
        yield started
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


def _outside_hook(env: Mapping[str, str] | None) -> Mapping[str, str] | None:
    """``env`` without the variables that this process inherited from a git hook."""
    inherited = {(name, os.environ[name]) for name in _HOOK_VARIABLES if name in os.environ}
    return dict((os.environ if env is None else env).items() - inherited) if inherited else env


def _tell_watchers() -> None:
    for watcher in session_watchers:
        watcher(sessions)


def kill_sessions(*leaders: int) -> None:
    for leader in leaders:
        with suppress(OSError):
            if sys.platform == "win32":
                subprocess.run(
                    ["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True, check=False
                )
            else:
                for group in _other_groups(leader):
                    with suppress(OSError):
                        os.killpg(group, signal.SIGKILL)
                os.killpg(leader, signal.SIGKILL)


def _other_groups(leader: int) -> Iterator[int]:
    """The groups that programs such as ``timeout`` made in the leader's session. Only Linux lists them."""
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(pid := int(entry.name)) == leader != (group := os.getpgid(pid)):
                yield group


def python_command(function: Callable[..., object], *args: str) -> list[str]:
    """A command that calls a module-level function in this Python, with this import path."""
    name = function.__name__
    code = f"import sys; sys.path[:] = {[str(entry) for entry in sys.path]!a}"
    return [sys.executable, "-c", f"{code}; from {function.__module__} import {name}; {name}(*{args!a})"]


def ending(status: int | None) -> str:
    """How a process ended, in words."""
    if status is None or status >= 0:
        return f"ended with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"


def map_in_processes(function: Callable[[_T], _R], items: Sequence[_T], most: int) -> list[_R]:
    """Apply ``function`` in at most ``most`` processes. Raises ``BrokenExecutor`` if one is killed."""
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(min(len(items), os.cpu_count() or 1, most)) as pool:
        return list(pool.map(function, items))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that is removed however this process ends."""
    command = [sys.executable, "-I", "-S", "-c", _JANITOR]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, start_new_session=True) as janitor:
        assert janitor.stdout is not None
        if not (folder := os.fsdecode(janitor.stdout.readline().rstrip(b"\n"))):
            raise GpuloreError("no temporary folder could be made", hint="Set TMPDIR to a writable folder.")
        yield Path(folder).resolve()
