"""A shell command as a side, judged by its wall time or by a figure that it prints."""

from __future__ import annotations

import re
import shlex
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gpulore.bench.compare.sides.figure import Figure, last_words
from gpulore.bench.compare.sides.places import Place
from gpulore.bench.compare.sides.programs import Point, Program
from gpulore.bench.compare.sides.side import Block, Inventory, Reading, Side
from gpulore.bench.measure.device import open_device
from gpulore.support.errors import GpuloreError
from gpulore.support.process import DEVNULL, ending, supervised

_MOST_BYTES = 2**26  # of the output's end
_SHOWN_LINES = 40
_IN_A_COPY = "It ran in a copy of the files, without `.git` and without the files that git ignores."
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_UNCHECKED = {"outputs": "a command that does less work, or other work, can seem faster"}


@dataclass(frozen=True)
class Command(Program):
    text: str

    @property
    def name(self) -> str:
        return self.text

    def at(self, point: Point) -> str:
        return filled(self.text, point, shlex.quote)


def filled(text: str, point: Point, quote: Callable[[str], str] = str) -> str:
    """With each ``{name}`` of the grid replaced by its value.

    Other braces stay, as those of JSON or awk must.
    """
    return re.sub(
        r"(?<!\$)\{(\w+)\}",
        lambda found: quote(str(point[found[1]])) if found[1] in point else found[0],
        text,
    )


class CommandSide(Side):
    unit = "commands"

    def __init__(
        self, role: str, command: str, place: Place, figure: Figure | None, now: Callable[[], float]
    ) -> None:
        self.role, self._command, self._place, self._figure, self._now = role, command, place, figure, now

    def inventory(self) -> Inventory:
        direction = bool(self._figure.higher_is_better) if self._figure else None
        return Inventory(open_device("cpu"), cannot=_UNCHECKED, higher_is_better=direction)

    def time(self, block: Block) -> Reading:
        who = f"the {self.role} command"
        try:
            seconds, output = run_shell(who, self._command, self._place, self._place.folder, self._now)
            return Reading(self._figure.read(who, output()) if self._figure else seconds * 1e6)
        except GpuloreError as error:
            error.side = self.role
            raise


def run_shell(
    who: str, command: str, place: Place, folder: Path, now: Callable[[], float] = float
) -> tuple[float, Callable[[], str]]:
    """The seconds that it took, and the end of stdout and stderr. What it leaves running is killed."""
    environ = place.environ() | {"PWD": str(folder)}
    with tempfile.TemporaryFile() as log:
        shell, start = _shell(command), now()
        with supervised(shell, cwd=folder, env=environ, stdin=DEVNULL, stdout=log, stderr=log) as process:
            status = process.wait()
            seconds = now() - start
        log.seek(max(0, log.seek(0, 2) - _MOST_BYTES))
        data = log.read()

    def output() -> str:
        return _COLOUR.sub("", data.decode(errors="replace")).replace("\r\n", "\n")

    # `head` ends what feeds it with SIGPIPE. That is no failure, unless it keeps a later part from running.
    if status and (status != 128 + signal.SIGPIPE or re.search(r"\|.*(;|&&|\n)", command.strip(), re.DOTALL)):
        if len(lines := output().splitlines()) > 3:  # a compiler names its fault further up
            print(*lines[-_SHOWN_LINES:], sep="\n", file=sys.stderr)
        is_copy = place.tree and place.tree.root != place.tree.repository
        hint = _IN_A_COPY if is_copy else "Run it by itself to see why."
        cause, whole = f"{who} {ending(status)}{last_words(output())}", "\n".join(lines[-1000:])
        raise GpuloreError(cause, hint=hint, kind="exception", traceback=whole)
    return seconds, output


def _shell(command: str) -> list[str]:
    """A command that fails midway or inside a pipe must fail the whole, or it would count as quick."""
    if bash := shutil.which("bash"):
        return [bash, "-eo", "pipefail", "-c", command]
    return ["sh", "-ec", f"set -o pipefail; {command}" if "|" in command else command]
