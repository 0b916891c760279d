"""The error that users see."""

from __future__ import annotations

import os
from typing import Any


class GpuloreError(Exception):
    """Bad usage or unreadable input: where, why and what to do next. The CLI exits 2 on it.

    ``kind`` sorts failures for programs, ``side`` names the side of a comparison that failed, and
    ``traceback`` is that of the code which failed.
    """

    def __init__(
        self,
        cause: str,
        *,
        path: str | os.PathLike[str] | None = None,
        line: int | None = None,
        hint: str | None = None,
        kind: str = "input",
        side: str | None = None,
        traceback: str | None = None,
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.path = None if path is None else os.fspath(path)
        self.line = line
        self.hint = hint
        self.kind = kind
        self.side = side
        self.traceback = traceback

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle it without calling ``__init__``, to which a subclass may give other arguments."""
        return type(self).__new__, (type(self), *self.args), vars(self)

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part is not None)
        text = f"{place}: {self.cause}" if place else self.cause
        return f"{text.rstrip('.')}. {self.hint}" if self.hint else text
