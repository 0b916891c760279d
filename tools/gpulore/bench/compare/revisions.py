"""Sets a revision up beside the working tree, and makes sure that each side runs its own code."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from gpulore.bench.compare import codes
from gpulore.bench.compare.sides.command import run_shell
from gpulore.bench.compare.sides.places import Place, Tree
from gpulore.bench.compare.sides.side import SIDES
from gpulore.bench.compare.sides.worker import Files
from gpulore.bench.measure import checkout
from gpulore.bench.measure.environment import read_commit
from gpulore.bench.measure.user_code import is_users_file
from gpulore.support.errors import GpuloreError
from gpulore.support.findings import Finding
from gpulore.support.git import ask_git, require_commit
from gpulore.support.process import scratch_folder

_SOURCE_FOLDERS = ("", "src", "python", "lib")


@contextmanager
def at_revision(
    places: Sequence[Place],
    revision: str,
    benchmarks: Sequence[Path],
    setup: str | None,
    step: Callable[[str], object],
) -> Iterator[tuple[Place, ...]]:
    """Put the baseline in a copy of the revision, which gets today's ``benchmarks``.

    The candidate runs in the working tree. It gets a copy too if it is to be built, or if it is a command:
    nobody sees what a command loads, and a file that git ignores would be there on one side only.
    """
    repository = checkout.find_repository(*(file.resolve().parent for file in benchmarks[:1]), Path.cwd())
    commit = require_commit(repository, revision)
    with scratch_folder() as scratch:
        step(f"copying {revision}")
        old = Tree(repository, scratch / "baseline", commit, revision)
        new = Tree(
            repository,
            repository if benchmarks and not setup else scratch / "candidate",
            read_commit(repository),
        )
        checkout.export_commit(repository, commit, old.root)
        if new.root != repository:
            checkout.copy_working_tree(repository, new.root)
        placed = tuple(
            _placed(place, _furnished(tree, benchmarks))
            for place, tree in zip(places, (old, new), strict=True)
        )
        for side, place, tree in zip(SIDES, placed, (old, new), strict=True) if setup else ():
            step(f"building the {side}")
            run_shell(f"--setup for the {side}", setup or "", place, tree.root)
        yield placed


def _placed(place: Place, tree: Tree) -> Place:
    own = (tree.twin(entry) for entry in place.import_path if entry.resolve().is_relative_to(tree.repository))
    return replace(place, tree=tree, import_path=(*own, tree.root))


def _furnished(tree: Tree, benchmarks: Sequence[Path]) -> Tree:
    """Give a copy the working directory and the benchmark's files, with all of any folder that it lacks."""
    if tree.root == tree.repository:
        return tree
    checkout.redirect_links(tree.repository, tree.root)
    files = {file for file in map(Path.resolve, benchmarks) if file.is_relative_to(tree.repository)}
    for folder in {file.parent for file in files if not tree.twin(file.parent).exists()}:
        files |= {file for file in checkout.working_files(folder) if not file.is_symlink()}
    replaced = []
    for file in sorted(files):
        twin = tree.twin(file)
        if file.is_file() and twin.parent.resolve().is_relative_to(tree.root):  # a link may lead out of it
            if twin.is_file() and _differ(twin, file):
                replaced.append(file)
            twin.parent.mkdir(parents=True, exist_ok=True)
            twin.unlink(missing_ok=True)
            shutil.copy2(file, twin)
    tree.twin(Path.cwd()).mkdir(parents=True, exist_ok=True)
    return replace(tree, given=tuple(files), replaced=tuple(replaced))


def _differ(one: Path, other: Path) -> bool:
    return (
        not (one.is_file() and other.is_file())
        or one.read_bytes().splitlines() != other.read_bytes().splitlines()
    )


def check_command(command: str, place: Place) -> Iterator[Finding]:
    """Nobody sees what a command loads, so refuse the ways by which it would find the working tree."""
    if not (tree := place.tree):
        return
    named = map(Path, re.findall(rf"""{re.escape(str(tree.repository))}[^\s'";]*""", command))
    entries = [Path(entry) for entry in place.environ().get("PYTHONPATH", "").split(os.pathsep) if entry]
    for entry in entries:
        if entry.is_absolute() and tree.has_a_twin_of(entry):
            raise GpuloreError(
                f"both sides would load the same files: PYTHONPATH names this for {tree.revision} too",
                path=entry,
                hint="Give it a relative path, as in `PYTHONPATH=src gpulore compare ...`.",
            )
    for path in [path for path in named if tree.has_a_twin_of(path)][:1]:
        changed = (
            each
            for each in ([path] if path.is_file() else checkout.working_files(path))
            if _differ(each, tree.twin(each))
        )
        if next(changed, None):
            cause = f"the command names this on both sides, and it differs at {tree.revision}"
            raise GpuloreError(cause, path=path, hint="To use each side's own, give a relative path.")
    installs = (each.read_text("direct_url.json") or "" for each in metadata.distributions())
    if not entries and any(tree.repository.as_uri() in install for install in installs):
        yield codes.SAME_FILE.finding(
            "Your project is installed, so a Python command may load that one copy on both sides. Put its "
            "folder first with a relative path, as in `PYTHONPATH=src gpulore compare ...`."
        )


def check_loaded_files(
    trees: Sequence[Tree], files: Sequence[Files], benchmarks: Sequence[Path]
) -> Iterator[Finding]:
    """Refuse to time a revision against the working tree unless what differs is what git says differs."""
    _require_own_modules(trees[0], files, benchmarks)
    repository, given = trees[0].repository, {*benchmarks, *trees[0].given}
    old, new = (
        {
            repository / file.relative_to(tree.root)
            for file in {*each.modules.values(), *each.opened}
            if _is_in(tree, file)
        }
        for tree, each in zip(trees, files, strict=True)
    )
    shared = {*files[0].modules.values(), *files[0].opened}  # data that both name by an absolute path
    if trees[1].root == repository:
        _refuse_ignored(trees[0], sorted(new - old - shared - given))
    if not (used := (old | (new - shared)) - given):
        raise GpuloreError(
            "both sides loaded the same files: this one runs on both, and uses no other file of the revision",
            path=benchmarks[0],
            hint="Write a benchmark file that imports the code which you changed, or compare a --command.",
        )
    has_other_changes = any(_differ(*(tree.twin(file) for tree in trees)) for file in used)
    for file in trees[0].replaced:
        name, cause = (
            file.relative_to(repository),
            f"differs at {trees[0].revision}, but today's version runs on both sides",
        )
        is_library = (file.parent / "__init__.py").is_file() and "bench" not in str(name).lower()
        if is_library or not has_other_changes:
            hint = (
                "Move the changed code into a module that a benchmark file imports, or compare a --command."
            )
            raise GpuloreError(f"both sides loaded the same files: this one {cause}", path=name, hint=hint)
        yield codes.SAME_FILE.finding(
            f"`{name}` {cause}, so its changes are not measured. To measure them, import it."
        )


def _is_in(tree: Tree, file: Path) -> bool:
    return file.is_relative_to(tree.root) and is_users_file(str(file)) and ".git" not in file.parts


def _refuse_ignored(tree: Tree, files: Sequence[Path]) -> None:
    names = b"\0".join(map(os.fsencode, files))
    if files and (ignored := ask_git(tree.repository, "check-ignore", "-z", "--stdin", stdin=names)):
        raise GpuloreError(
            f"the candidate uses this file, which git ignores, so {tree.revision} runs without it",
            path=Path(os.fsdecode(ignored.split(b"\0")[0])).relative_to(tree.repository),
            hint="Build it on both sides with --setup, or name it by an absolute path if it is data.",
        )


def _require_own_modules(tree: Tree, files: Sequence[Files], benchmarks: Sequence[Path]) -> None:
    old, new = files
    for name, file in old.modules.items():
        has_twin = file.is_relative_to(tree.repository) and tree.twin(file).is_file()
        has_package = any((tree.root / folder / name / "__init__.py").is_file() for folder in _SOURCE_FOLDERS)
        if new.modules.get(name) == file and file not in benchmarks and (has_twin or has_package):
            raise GpuloreError(
                f"both sides loaded the same files: {name!r} comes from here for {tree.revision} too",
                path=file,
                hint="An install of your project does that, editable or not. Put its folder first with a "
                "relative path, as in `PYTHONPATH=src gpulore compare ...`, and build it with --setup.",
            )
