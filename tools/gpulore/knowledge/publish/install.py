"""Copies skills to the folders that agents read, and keeps any skill that the user has edited."""

from __future__ import annotations

import dataclasses
import hashlib
import os
import shlex
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from gpulore.knowledge.derived import generated
from gpulore.knowledge.derived.inputs import installed_files, recorded_files
from gpulore.knowledge.derived.migration import is_as_saved
from gpulore.knowledge.library.journal import Transaction, transaction
from gpulore.knowledge.library.layout import CONFIG, JOURNAL
from gpulore.knowledge.library.loader import load
from gpulore.knowledge.library.model import Library, Skill
from gpulore.knowledge.publish import folders
from gpulore.knowledge.publish.bundle import Bundled, bundle
from gpulore.support.errors import GpuloreError
from gpulore.support.findings import Finding
from gpulore.support.records import dump_json, load_record

RECEIPT = ".gpulore-install.json"

AGENTS = {
    "claude": ".claude",
    "codex": ".agents",
    "copilot": ".agents",
    "cursor": ".agents",
    "gemini": ".agents",
}
"""The folder, in a home or a project, under which each agent reads ``skills/``."""

_Hashes = dict[str, str]


class Receipt(Struct, frozen=True, kw_only=True):
    """The hash of each file as it was installed, by skill. It tells an upgrade from a user's edit."""

    format: int = 1
    kind: str = "install"
    skills: dict[str, _Hashes]
    """By skill and then file, the sha256 of its bytes with CRLF read as LF."""


class State(StrEnum):
    INSTALLED = "installed"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    KEPT = "kept"


class Outcome(NamedTuple):
    name: str
    path: Path
    state: State
    edited: list[str]
    """The user's files that were ``kept``, or that ``force`` replaced."""


def bundled() -> Library:
    """gpulore's own knowledge base: inside an installed wheel, or else the checkout that it runs from."""
    package = Path(__file__).parents[2]
    library = load(package / "bundled" if (package / "bundled").is_dir() else package.parent.parent)
    shipped = tuple(skill for skill in library.skills if skill.folder.startswith("skills/"))
    for problem in library.problems:
        if problem.path.startswith(("skills/", "knowledge/")):
            path = library.root / problem.path
            raise GpuloreError(problem.cause, path=path, line=problem.line, hint=problem.fix)
    return dataclasses.replace(library, skills=shipped)


def require_fresh_records(library: Library, path: Path, skills: Sequence[Skill]) -> None:
    """Refuse stale records. For some skills of many, only the lists of their own files have to be right."""
    if len(skills) == len(library.skills):
        is_stale = library.adopted and bool(generated.stale(library)) and not is_as_saved(library)
    else:
        listed = recorded_files(library)
        is_stale = any(
            each.metadata and listed.get(each.path) != set(installed_files(each, library)) for each in skills
        )
    if is_stale:
        cause = "the records that list each skill's files are stale"
        raise GpuloreError(cause, path=path, hint="Run `gpulore generate`.")


def concerns(finding: Finding, library: Library, skills: Sequence[Skill]) -> bool:
    """Whether a finding bears on these skills: it is in one of them, or in a file that they depend on."""
    holders = [skill for skill in library.skills if finding.path.startswith(skill.path_of(""))]
    shared = finding.path.startswith("knowledge/") or finding.path in (CONFIG, JOURNAL)
    if holders and not shared:
        return max(holders, key=lambda skill: len(skill.folder)).folder in {skill.folder for skill in skills}
    return any(skill.metadata for skill in skills) or finding.path in (CONFIG, JOURNAL)


def skills_folder(agent: str, project: Path | None) -> Path:
    """The folder in which ``agent`` finds a project's skills, or the user's if ``project`` is None."""
    if project is None and agent == "claude" and (moved := os.environ.get("CLAUDE_CONFIG_DIR")):
        return Path(moved).expanduser() / "skills"
    return (project or Path.home()) / AGENTS[agent] / "skills"


def choose(library: Library, path: Path, names: Sequence[str]) -> list[Skill]:
    """The skills at or under ``path`` that have these names; all of them if none is named."""
    place = path.resolve()
    near = [skill for skill in library.skills if _overlap(library.root / skill.folder, place)]
    known = sorted({skill.name for skill in near})
    if not known:
        raise GpuloreError("there is no SKILL.md here", path=path, hint="Name a folder of skills.")
    if unknown := [name for name in names if name not in known]:
        raise GpuloreError(f"no skill is named {unknown[0]}", hint=f"Choose from: {', '.join(known)}.")
    skills = [skill for skill in near if not names or skill.name in names]
    name, times = Counter(skill.name for skill in skills).most_common(1)[0]
    if times > 1:
        places = " and ".join(skill.path for skill in skills if skill.name == name)
        raise GpuloreError(f"{places} would install to the same folder", hint="Rename one, or use --skill.")
    return skills


def own_command(project: Path | None) -> str:
    """A shell command that starts this gpulore. A skill may be committed, so it names no home folder."""
    python = Path(sys.executable)
    for prefix, folder in (("./", project and project.absolute()), ("~/", Path.home())):
        if folder and python.is_relative_to(folder):
            return f"{prefix}{shlex.quote(python.relative_to(folder).as_posix())} -m gpulore"
    return f"{shlex.quote(python.as_posix())} -m gpulore"


def install(
    library: Library, skills: Sequence[Skill], folder: Path, *, force: bool, command: str | None = None
) -> list[Outcome]:
    _require_apart(library, skills, folder)
    bundles = {skill.name: bundle(skill, library, command) for skill in skills}
    outcomes = []
    with transaction(folder) as changes:
        recorded = _recorded_hashes(folder / RECEIPT, force)
        for name, files in bundles.items():
            hashes = {file: _hash(content.data) for file, content in files.items()}
            outcomes.append(
                _install_one(changes, folder / name, files, hashes, recorded.get(name, {}), force)
            )
            if outcomes[-1].state != State.KEPT and recorded.get(name) != hashes:
                recorded[name] = hashes
                changes.write(
                    RECEIPT, f"{dump_json(Receipt(skills=dict(sorted(recorded.items()))))}\n".encode()
                )
    return outcomes


def _install_one(
    changes: Transaction,
    target: Path,
    files: Mapping[str, Bundled],
    new: _Hashes,
    before: _Hashes,
    force: bool,
) -> Outcome:
    found = _hashes_in(target)
    if found == new:
        return Outcome(target.name, target, State.UNCHANGED, [])
    edited = [file for file, digest in found.items() if digest not in (before.get(file), new.get(file))]
    if edited and not force:
        return Outcome(target.name, target, State.KEPT, edited)
    if "." in found:
        changes.delete(target.name)
    folders.replace_files(changes, f"{target.name}/", [file for file in found if file != "."], files)
    return Outcome(target.name, target, State.UPDATED if found else State.INSTALLED, edited)


def _hashes_in(target: Path) -> _Hashes:
    """Hash each file under ``target``. A link, or a file in place of the folder, counts as an edit."""
    if target.is_symlink() or target.is_file():
        return {".": ""}
    paths = {file: target / file for file in folders.files_in(target)} if target.exists() else {}
    return {
        file: _hash(path.read_bytes()) if path.is_file() and not path.is_symlink() else ""
        for file, path in paths.items()
    }


def _hash(data: bytes) -> str:
    """Hash a file with CRLF read as LF, so that git changing its line ends does not count as an edit."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()


def _recorded_hashes(path: Path, force: bool) -> dict[str, _Hashes]:
    if not path.exists():
        return {}
    try:
        return load_record(path, Receipt, "install", 1).skills
    except GpuloreError as error:
        if force:
            return {}
        hint = "Delete it and install again; skills that differ from the new ones will count as edited."
        raise GpuloreError(error.cause, path=path, line=error.line, hint=hint) from None


def _require_apart(library: Library, skills: Sequence[Skill], folder: Path) -> None:
    """Refuse a folder in which installing would overwrite the originals, even with ``force``."""
    if folder.exists() and not folder.is_dir():
        raise GpuloreError("it is not a folder", path=folder, hint="Name the folder that holds the skills.")
    originals = [(library.root / skill.folder).resolve() for skill in library.skills]
    for skill in skills:
        target = folder.resolve() / skill.name
        if any(_overlap(target, path) for path in originals):
            raise GpuloreError(
                "installing here would overwrite the skills' own files",
                path=folder,
                hint="Choose a folder outside them.",
            )


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)
