"""Turns what the user names into a job: the programs, their names, and the places where they run."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gpulore.bench.compare.checks.quality import METRICS
from gpulore.bench.compare.jobs import Job
from gpulore.bench.compare.revisions import at_revision
from gpulore.bench.compare.sides.kernelbench import KernelBench
from gpulore.bench.compare.sides.places import Place
from gpulore.bench.compare.sides.programs import Given, Program, Target
from gpulore.bench.measure.target import short_names
from gpulore.bench.measure.user_code import is_users_file
from gpulore.support.errors import GpuloreError


def program(value: Any) -> Program:
    """A function of the caller's, or ``FILE:FUNC``."""
    return Target.parse(value) if isinstance(value, str) else Given(value)


def metric(quality: str | Callable[..., Any] | None) -> tuple[str | None, Program | None]:
    """The name of a measure of quality, and its program unless it is built in."""
    if quality is None or quality in METRICS:
        return quality, None
    if isinstance(quality, str) and ":" not in quality:
        raise GpuloreError(
            f"quality cannot be {quality!r}", hint=f"Choose from {', '.join(METRICS)}, or give FILE:FUNC."
        )
    own = program(quality)
    return own.name, own


def names(programs: Sequence[Program]) -> list[str]:
    """A program in a file is called ``FILE:FUNC``, with only as many folders as tell it from the others."""
    in_files = [each for each in programs if isinstance(each, Target | KernelBench)]
    short = iter(short_names([(each.file, each.name) for each in in_files]))
    return [next(short) if isinstance(each, Target | KernelBench) else each.name for each in programs]


@dataclass(frozen=True)
class Where:
    """The options that give each side processes of its own."""

    places: tuple[Place, Place] = (Place(), Place())
    base: str | None = None
    setup: str | None = None

    def __post_init__(self) -> None:
        if self.setup is not None and self.base is None:
            raise GpuloreError("--setup builds the sides of --base", hint="Add --base, or build beforehand.")

    def __bool__(self) -> bool:
        """Whether the sides differ by where they run, so that one function or command may serve both."""
        return self.base is not None or any(place != Place() for place in self.places)

    @contextmanager
    def placed(self, job: Job, step: Callable[[str], object]) -> Iterator[Job]:
        """The job in its places, which last as long as the block. The first program is the baseline."""
        if not self:
            yield job
            return
        places: Sequence[Place] = self.places
        if any(isinstance(each, Given) for each in job.programs):  # pytest, for one, adds to the import path
            own = tuple(
                Path(entry).absolute() for entry in sys.path if is_users_file(str(Path(entry, "any.py")))
            )
            places = [replace(place, import_path=own) for place in places]
        job = replace(
            job,
            programs=[_findable(each) for each in job.programs],
            inputs=job.inputs and _findable(job.inputs),
        )
        if self.base is None:
            yield _in(job, places)
        else:
            with at_revision(places, self.base, job.files, self.setup, step) as checked_out:
                yield _in(job, checked_out)


def _findable(each: Program) -> Program:
    return each.findable() if isinstance(each, Given) else each


def _in(job: Job, places: Sequence[Place]) -> Job:
    return replace(
        job, places=places, names=[places[index > 0].label(name) for index, name in enumerate(job.names)]
    )
