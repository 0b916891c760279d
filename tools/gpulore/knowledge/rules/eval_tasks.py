"""Finds the faults in an evals/evals.json."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

from gpulore.knowledge.library.layout import EVALS
from gpulore.knowledge.library.model import Library, Skill
from gpulore.knowledge.markdown.elements import composed
from gpulore.knowledge.rules.rule import Fault
from gpulore.support.errors import GpuloreError
from gpulore.support.records import parse_json

_FIX = "`gpulore rule invalid-evals` shows the layout."


class _Task(msgspec.Struct, frozen=True):
    """The convention has no schema and each runner adds to it, so other keys are allowed."""

    id: int | float | str | None = None
    prompt: str = ""
    query: str = ""  # what the convention calls a prompt that tests triggering
    files: tuple[str | dict[str, Any], ...] | None = None
    assertions: tuple[str | dict[str, Any], ...] | None = None
    should_trigger: bool | None = None


class _Evals(msgspec.Struct, frozen=True):
    evals: tuple[_Task, ...]
    skill_name: str | None = None


def faults(skill: Skill, library: Library) -> Iterator[Fault]:
    path = skill.path_of(EVALS)
    try:
        data = parse_json(library.texts[path], path)
        if isinstance(data, dict) and "evals" in data:
            for message in _mistakes(msgspec.convert(data, _Evals), skill, library):
                yield Fault(path, 1, message, _FIX)
        elif library.adopted:
            yield Fault(path, 1, "it has no list of `evals`, so its tasks were not checked", _FIX, "warning")
    except GpuloreError as error:
        yield Fault(path, error.line or 1, error.cause, _FIX)
    except msgspec.ValidationError as error:
        yield Fault(path, 1, str(error), _FIX)


def _mistakes(file: _Evals, skill: Skill, library: Library) -> Iterator[str]:
    if file.skill_name is not None and composed(file.skill_name) != composed(skill.name):
        yield f"`skill_name` is `{file.skill_name}`, but the skill is `{skill.name}`"
    if not file.evals:
        yield "`evals` is empty"
    for id, count in Counter(task.id for task in file.evals if task.id is not None).items():
        if count > 1:
            yield f"{count} tasks have the id `{id}`"
    for index, task in enumerate(file.evals):
        if not (task.prompt or task.query).strip():
            yield f"`evals[{index}]` has no `prompt`"
        for name in task.files or ():
            if isinstance(name, str) and not _exists(name, skill, library):
                yield f"`evals[{index}]` needs `{name}`, which does not exist"


def _exists(name: str, skill: Skill, library: Library) -> bool:
    """The convention starts a path at the skill's folder. Some runners start it beside the file."""
    starts = (skill.folder, posixpath.dirname(skill.path_of(EVALS)))
    return any(posixpath.normpath(posixpath.join(start, name)) in library.paths for start in starts)
