"""Messages between a process and its worker, through a pipe."""

from __future__ import annotations

import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

Frame = list[bytes]
"""A pickled message, and the buffers that it refers to."""


def send(pipe: IO[bytes], message: object) -> None:
    """Pickle twice, so that the reading thread imports nothing. A ``PickleBuffer`` crosses uncopied."""
    buffers: list[pickle.PickleBuffer] = []
    head = pickle.dumps(message, protocol=5, buffer_callback=buffers.append)
    pickle.dump([head, *buffers], pipe, protocol=5)
    pipe.flush()


def opened(frame: Frame) -> Any:
    return pickle.loads(frame[0], buffers=frame[1:])


def relay(
    descriptor: int, deliver: Callable[[Frame], object], at_end: Callable[[], object], after: bytes = b""
) -> None:
    """Read frames in a thread, so that waiting for one can time out and the pipe's end is seen at once.

    They begin ``after`` a line, since a wrapper around the interpreter may print first.
    """

    def read() -> None:
        with open(descriptor, "rb") as pipe, suppress(EOFError, pickle.UnpicklingError):
            while after and (line := pipe.readline()) and not line.endswith(after):
                pass
            while True:
                deliver(pickle.load(pipe))
        at_end()

    threading.Thread(target=read, daemon=True).start()
