"""The options of ``gpulore compare`` that put its sides in their own processes."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

import click

from gpulore.bench.compare.apart.figure import Figure
from gpulore.bench.compare.apart.places import Place
from gpulore.bench.compare.apart.revisions import at_revision
from gpulore.support.errors import GpuloreError

_F = TypeVar("_F", bound=Callable[..., Any])
_ENV = "Set a variable for the {}. Repeatable."
_PYTHON = "The interpreter that runs the {}. It needs no gpulore."
_OPTIONS = (
    click.option("--base", metavar="REV", help="Time the working tree against this git revision."),
    click.option("--setup", metavar="COMMAND", help="With --base: build each side, in a copy of its files."),
    click.option("--baseline-env", multiple=True, metavar="NAME=VALUE", help=_ENV.format("baseline")),
    click.option("--candidate-env", multiple=True, metavar="NAME=VALUE", help=_ENV.format("candidate")),
    click.option("--baseline-python", metavar="PYTHON", help=_PYTHON.format("baseline")),
    click.option("--candidate-python", metavar="PYTHON", help=_PYTHON.format("candidate")),
    click.option(
        "--command",
        "commands",
        multiple=True,
        metavar="COMMAND",
        help="A shell command to time. Give the baseline's, then the candidate's.",
    ),
    click.option(
        "--figure", metavar="REGEX", help="Judge commands by the number that this finds in their output."
    ),
    click.option("--higher-is-better", is_flag=True, help="The figure is a rate, not a time."),
)


def sides_options(command: _F) -> _F:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@dataclass(frozen=True)
class Apart:
    """The values of these options."""

    base: str | None
    setup: str | None
    baseline_env: Sequence[str]
    candidate_env: Sequence[str]
    baseline_python: str | None
    candidate_python: str | None
    commands: Sequence[str]
    figure: str | None
    higher_is_better: bool

    @classmethod
    def take(cls, options: dict[str, Any]) -> Apart:
        """Remove them from all of the command's options."""
        return cls(**{field.name: options.pop(field.name) for field in fields(cls)})

    def __post_init__(self) -> None:
        if self.setup is not None and self.base is None:
            raise GpuloreError("--setup builds the sides of --base", hint="Add --base, or build beforehand.")
        if self.figure is not None and not self.commands:
            raise GpuloreError("--figure reads what a command prints", hint="Give two with --command.")
        if self.higher_is_better and not self.figure:
            raise GpuloreError("--higher-is-better needs a figure", hint="Say how to find it with --figure.")
        if self.figure:
            Figure(self.figure)
        if self.commands and (self.baseline_python or self.candidate_python):
            raise GpuloreError("a command names its own interpreter", hint="Write it in each --command.")
        if len(self.commands) > 2 or (len(self.commands) == 1 and not self.has_places):
            hint = "Give --command twice, or once with --base or a variable for a side."
            raise GpuloreError("two commands are needed", hint=hint)

    @property
    def has_places(self) -> bool:
        """Whether the sides differ by where they run, so that one function or command may serve both."""
        given = (self.baseline_env, self.candidate_env, self.baseline_python, self.candidate_python)
        return self.base is not None or any(given)

    @contextmanager
    def places(self, benchmarks: Sequence[Path]) -> Iterator[Sequence[Place]]:
        places = [
            Place(_interpreter(self.baseline_python), _variables(self.baseline_env), setup=self.setup),
            Place(_interpreter(self.candidate_python), _variables(self.candidate_env), setup=self.setup),
        ]
        if self.base is None:
            yield places
        else:
            with at_revision(places, self.base, benchmarks) as checked_out:
                yield checked_out


def _interpreter(name: str | None) -> str | None:
    """Links are not followed, since a virtual environment is found by the link's place."""
    if not name:
        return None
    path = Path(name).expanduser()
    if found := shutil.which(os.path.expanduser(name)) or shutil.which(path / "bin" / "python"):  # noqa: PTH111
        return str(Path(found).absolute())
    raise GpuloreError("no such program", path=name, hint="Name a Python, such as .venv/bin/python.")


def _variables(assignments: Sequence[str]) -> dict[str, str]:
    for assignment in assignments:
        if assignment.find("=") < 1:
            hint = "Write NAME=VALUE, as in OMP_NUM_THREADS=4."
            raise GpuloreError(f"{assignment!r} sets no variable", hint=hint)
    return dict(assignment.split("=", 1) for assignment in assignments)
