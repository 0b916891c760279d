"""A worker that hosts one side, as the comparing process sees it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from gpulore.bench.compare.apart.places import Place
from gpulore.bench.measure.child import ChildError, Worker
from gpulore.bench.measure.hosting import host
from gpulore.bench.measure.hosting.host import Host, Work
from gpulore.bench.measure.hosting.start import worker_command
from gpulore.bench.measure.user_code import FIX_IT
from gpulore.bench.measure.watchdog import IMPORTS_S, hang_error
from gpulore.support.errors import GpuloreError

_T = TypeVar("_T")


class SideWorker:
    """Its process starts at once. ``send`` returns without waiting, so that many can work side by side."""

    def __init__(self, place: Place, work: Work, timeout: float, hash_seed: int, *, quiet: bool) -> None:
        self.side, self._place, self._work, self._timeout = work.side, place, work, timeout
        # Equal hashes put a set in the same order on both sides. JAX would take most of the GPU for itself.
        defaults = {"PYTHONHASHSEED": str(hash_seed), "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        command = worker_command(place.python or sys.executable)
        self._worker = Worker(quiet=quiet, command=command, env=defaults | place.environ(), cwd=place.folder)
        self._limits: list[float] = []
        self._has_answered = False
        self._failure: GpuloreError | None = None
        self._submit(timeout + IMPORTS_S, host.import_ahead, work.device)

    def close(self) -> None:
        self._worker.close()

    def load(self, kind: type[Host]) -> None:
        self._submit(self._timeout + IMPORTS_S, host.load, kind, self._work)

    def send(self, method: Callable[..., Any], *args: Any) -> None:
        self._submit(self._timeout, host.ask, method, *args)

    def ask(self, method: Callable[..., _T], *args: Any) -> _T:
        self.send(method, *args)
        answer: _T = self.wait()
        return answer

    def wait(self) -> Any:
        """Wait for all that has been sent, and return the last answer."""
        answer = None
        while self._limits:
            try:
                answer = self._worker.result(limit_s=self._limits.pop(0))
            except ChildError as error:
                self._failure = self._explain(error)
                raise self._failure from None
            except GpuloreError as error:
                raise self._in_users_terms(error) from None
            self._has_answered = True
        return answer

    def _submit(self, limit_s: float, function: Callable[..., Any], *args: Any) -> None:
        if self._failure:  # a check may have caught it, but the process is gone
            raise self._failure
        self._worker.submit(function, *args)
        self._limits.append(limit_s)

    def _explain(self, error: ChildError) -> GpuloreError:
        if error.how == "hung":
            return hang_error(f"running the {self.side}", self._timeout)
        if not self._has_answered and self._place.python:
            cause = f"it cannot run the {self.side}: {error.cause}"
            return GpuloreError(cause, path=self._place.python, hint="Name a Python 3.11 or newer.")
        hint = "A crash in native code or a lack of memory ends a process so. Try the function by itself."
        return GpuloreError(
            f"{error.cause} while running the {self.side}", hint=hint if error.how == "died" else None
        )

    def _in_users_terms(self, error: GpuloreError) -> GpuloreError:
        """Say which side failed and where it ran, with paths that outlast the temporary copy."""
        tree, path = self._place.tree, error.path
        if tree and path:
            path = path.removeprefix(f"{tree.root}/")
        where = self._place.label(f"the {self.side}")
        who = f"the {self.side}"
        cause = error.cause.replace(who, where, 1) if who in error.cause else f"for {where}, {error.cause}"
        hint = error.hint
        if tree and tree.revision and hint == FIX_IT:
            hint = (
                f"Today's benchmark file must also work with the other files of {tree.revision}. Files that "
                "git ignores are not copied there: make them with --setup, or name them by absolute paths."
            )
        return type(error)(cause, path=path, line=error.line, hint=hint)


def ask_all(workers: Sequence[SideWorker], method: Callable[..., _T], *args: Any) -> list[_T]:
    for worker in workers:
        worker.send(method, *args)
    return [worker.wait() for worker in workers]
