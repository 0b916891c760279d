"""Starts the watcher on a script, and reads back what it saw."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from gpulore.support import process
from gpulore.support.errors import GpuloreError


class Sample(msgspec.Struct, frozen=True):
    """One subtraction of two clock readings. Each is known by the script's lines, innermost first."""

    start: tuple[int, ...]
    stop: tuple[int, ...]
    read_us: float
    took_us: float | None
    """The GPU's own time from the one reading to the other. None if the script had not yet used a GPU."""
    busy_at_start: bool
    busy_at_stop: bool


class Watched(msgspec.Struct, frozen=True):
    samples: tuple[Sample, ...]
    reads: int
    cost_us: float
    exit_status: int = 0


def read_watched(result: Path) -> Watched:
    return msgspec.json.decode(result.read_bytes(), type=Watched)


def watch(script: Path, arguments: Sequence[str], *, keep_stdout_clean: bool, limit_s: float) -> Watched:
    """Run ``script`` with this Python. What it prints goes to stderr if stdout is kept clean."""
    with TemporaryDirectory(prefix="gpulore-") as folder:
        result = Path(folder, "watched.json")
        command = [
            sys.executable,
            str(Path(__file__).with_name("watcher.py")),
            str(result),
            str(script),
            *arguments,
        ]
        streams: dict[str, Any] = {"stdin": None, "stdout": 2 if keep_stdout_clean else None, "stderr": None}
        try:
            status = process.run(command, limit_s=limit_s, **streams).returncode
        except process.TimeoutExpired:
            cause, hint = f"it did not end within {limit_s:g} s", "Give it less work, or raise --timeout."
            raise GpuloreError(cause, path=script, hint=hint) from None
        if not result.exists():
            cause = f"it {process.ending(status)} before its readings were saved"
            raise GpuloreError(cause, path=script, hint="See that it runs to its end under plain Python.")
        return msgspec.structs.replace(read_watched(result), exit_status=status)
