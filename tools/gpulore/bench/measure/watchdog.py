"""Turn a call that never returns into an error, within the caller's own process and thread."""

from __future__ import annotations

import ctypes
import signal
import sys
import threading
from collections.abc import Callable
from time import perf_counter
from types import TracebackType
from typing import Any, Protocol, Self

from gpulore.support.errors import GpuloreError

GRACE_S = 3.0
"""How long an interrupted call has to give way."""
IMPORTS_S = 30
"""The extra time for a step that loads torch, which is slow on a cold disk."""


class Step(Protocol):
    """Announces the next step.

    One that is not ``limited`` may take any time, and ``extra_s`` is for imports.
    """

    def __call__(self, doing: str, *, limited: bool = True, extra_s: float = 0) -> None: ...


class _Expired(BaseException):
    """Not an ``Exception``, so that the code under test does not swallow it."""


def hang_error(step: str, limit_s: float) -> GpuloreError:
    return GpuloreError(
        f"timed out: no progress for {limit_s:g} s while {step}",
        hint="If it is slow and does not hang, raise --timeout (timeout=).",
        kind="timeout",
        side=side_in(step),
    )


class Watchdog:
    """Within its block, each ``step`` must follow the last within ``limit_s``.

    The code stays on its thread, because torch keeps autograd, autocast and stream state there. Python code
    and sleeps can be interrupted. Native code cannot, and is only reported on stderr.
    """

    def __init__(self, limit_s: float, on_step: Callable[[str], object] = lambda _: None) -> None:
        self.doing = "starting"
        self._limit_s = limit_s
        self._on_step = on_step
        self._limited, self._progress_at = False, perf_counter()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, args=[threading.get_ident()], daemon=True)
        self._use_signal = sys.platform != "win32" and threading.current_thread() is threading.main_thread()
        self._previous: Any = None

    def step(self, doing: str, *, limited: bool = True, extra_s: float = 0) -> None:
        self.doing = doing
        self._progress_at, self._limited = perf_counter() + extra_s, limited
        self._on_step(doing)

    def __enter__(self) -> Self:
        if self._use_signal:  # SIGURG is ignored by default, and SIGALRM may be in use
            self._previous = signal.signal(signal.SIGURG, self._on_signal)
        self._thread.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self._done.set()
        self._thread.join()
        if self._use_signal:
            signal.signal(signal.SIGURG, self._previous or signal.SIG_DFL)
        if isinstance(error, _Expired):
            raise hang_error(self.doing, self._limit_s) from None

    def _is_overdue(self) -> bool:
        return (
            self._limited and perf_counter() > self._progress_at + self._limit_s and not self._done.is_set()
        )

    def _on_signal(self, *_: object) -> None:
        if self._is_overdue():
            raise _Expired

    def _watch(self, thread: int) -> None:
        while not self._done.wait(min(self._limit_s / 4, 1)):
            if not self._limited or perf_counter() < self._progress_at:
                self._on_step(self.doing)  # so that a supervisor does not take it for a hang either
            elif self._is_overdue():
                self._interrupt(thread)
                if not self._done.wait(2 * GRACE_S) and self._is_overdue():
                    error = hang_error(self.doing, self._limit_s)
                    print(f"gpulore: {error} It cannot be interrupted: end this process.", file=sys.stderr)
                    return

    def _interrupt(self, thread: int) -> None:
        if self._use_signal:
            signal.pthread_kill(thread, signal.SIGURG)
        else:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(_Expired))


def side_in(doing: str) -> str | None:
    """The side that a step is about. Its words are all that outlasts a process which has crashed."""
    return next((side for side in ("baseline", "candidate") if f"the {side}" in doing), None)
