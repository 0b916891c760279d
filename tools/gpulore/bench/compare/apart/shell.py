"""Runs a user's shell command."""

from __future__ import annotations

import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import IO

from gpulore.bench.compare.apart.places import Place
from gpulore.bench.compare.options import SIDES
from gpulore.bench.measure.watchdog import Step
from gpulore.support.errors import GpuloreError
from gpulore.support.process import DEVNULL, ending, supervised

_MOST_BYTES = 2**26  # of the output's end
_IN_A_COPY = "It ran in a copy of the files, without `.git` and without the files that git ignores."
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_LAST_LINES, _SHOWN_LINES = 3, 40  # of a failed command: in the error, and before it


def run_shell(who: str, command: str, place: Place, folder: Path) -> tuple[float, str]:
    """The wall time in microseconds, and the end of stdout and stderr. What it leaves running is killed."""
    environ = place.environ() | {"PWD": str(folder)}
    with tempfile.TemporaryFile() as log:
        streams = {"stdin": DEVNULL, "stdout": log, "stderr": log}
        start = perf_counter()
        with supervised(command, shell=True, cwd=folder, env=environ, **streams) as process:
            status = process.wait()
            took_us = (perf_counter() - start) * 1e6
        output = _end_of(log)
    if status:
        if len(lines := output.splitlines()) > _LAST_LINES:  # a compiler names its fault further up
            print(*lines[-_SHOWN_LINES:], sep="\n", file=sys.stderr)
        is_copy = place.tree and place.tree.root != place.tree.repository
        hint = _IN_A_COPY if is_copy else "Run it by itself to see why."
        raise GpuloreError(f"{who} {ending(status)}{last_words(output)}", hint=hint)
    return took_us, output


def build(places: Sequence[Place], step: Step) -> None:
    for side, place in zip(SIDES, places, strict=True):
        if place.setup and place.tree:
            step(f"building the {side}", limited=False)
            run_shell(f"--setup for the {side}", place.setup, place, place.tree.root)


def _end_of(log: IO[bytes]) -> str:
    log.seek(max(0, log.seek(0, 2) - _MOST_BYTES))
    return _COLOUR.sub("", log.read().decode(errors="replace")).replace("\r\n", "\n")


def last_words(output: str) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip()][-_LAST_LINES:]
    return f"; its output ends with {' | '.join(lines)[-400:]!r}" if lines else ", with no output"
