"""Sets a revision up beside the working tree, and makes sure that each side has run its own code."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from gpulore.bench.compare.apart.places import Place, Tree
from gpulore.bench.compare.reasons import Findings, ReasonCode
from gpulore.bench.measure import checkout
from gpulore.bench.measure.environment import read_commit
from gpulore.bench.measure.hosting.start import Files
from gpulore.support.errors import GpuloreError
from gpulore.support.git import require_commit
from gpulore.support.process import scratch_folder

_SOURCE_FOLDERS = ("", "src", "python", "lib")


@contextmanager
def at_revision(places: Sequence[Place], revision: str, benchmarks: Sequence[Path]) -> Iterator[list[Place]]:
    """Put the baseline in a copy of the revision, which gets today's ``benchmarks``.

    The candidate runs in the working tree, or in a copy of it if it is to be built.
    """
    repository = checkout.find_repository(*(file.resolve().parent for file in benchmarks[:1]), Path.cwd())
    commit = require_commit(repository, revision)
    with scratch_folder() as scratch:
        old = Tree(repository, scratch / "baseline", commit, revision)
        new = Tree(
            repository, scratch / "candidate" if places[1].setup else repository, read_commit(repository)
        )
        checkout.export_commit(repository, commit, old.root)
        if new.root != repository:
            checkout.copy_working_tree(repository, new.root)
        trees = (_furnished(tree, benchmarks) for tree in (old, new))
        yield [replace(place, tree=tree) for place, tree in zip(places, trees, strict=True)]


def _furnished(tree: Tree, benchmarks: Sequence[Path]) -> Tree:
    """Give a copy the working directory and the benchmark's files, with all of any folder that it lacks."""
    if tree.root == tree.repository:
        return tree
    files = {file for file in map(Path.resolve, benchmarks) if file.is_relative_to(tree.repository)}
    for folder in {file.parent for file in files if not tree.twin(file.parent).exists()}:
        files |= {file for file in checkout.working_files(folder) if not file.is_symlink()}
    replaced = []
    for file in sorted(files):
        twin = tree.twin(file)
        if file.is_file() and twin.parent.resolve().is_relative_to(tree.root):  # a link may lead out of it
            if twin.is_file() and twin.read_bytes().splitlines() != file.read_bytes().splitlines():
                replaced.append(file)
            twin.parent.mkdir(parents=True, exist_ok=True)
            twin.unlink(missing_ok=True)
            shutil.copy2(file, twin)
    tree.twin(Path.cwd()).mkdir(parents=True, exist_ok=True)
    return replace(tree, given=tuple(files), replaced=tuple(replaced))


def check_replaced_files(tree: Tree, findings: Findings) -> None:
    """Changes in a file that ran on both sides are not measured. In a package, they are what matters."""
    for file in tree.replaced:
        name = file.relative_to(tree.repository)
        cause = f"differs at {tree.revision}, but today's version runs on both sides"
        if (file.parent / "__init__.py").is_file() and "bench" not in str(name).lower():
            raise GpuloreError(
                f"both sides loaded the same files: this one {cause}",
                path=name,
                hint="Write a benchmark file outside the package that imports the function, and name that.",
            )
        message = f"`{name}` {cause}, so its changes are not measured. To measure them, import it."
        findings.add(ReasonCode.SAME_FILE, message, about=str(name))


def check_command(command: str, place: Place, findings: Findings) -> None:
    """Nobody sees what a command loads, so look for ways by which it would find the working tree."""
    if not (tree := place.tree):
        return
    for path in map(Path, re.findall(rf"""{re.escape(str(tree.repository))}[^\s'";]*""", command)):
        if tree.has_a_twin_of(path):
            message = (
                f"The command names `{path}` on both sides. To use each side's own, give a relative path."
            )
            findings.add(ReasonCode.SAME_FILE, message, about="path")
    entries = [Path(entry) for entry in place.environ().get("PYTHONPATH", "").split(os.pathsep) if entry]
    for entry in entries:
        if entry.is_absolute() and tree.has_a_twin_of(entry):
            raise GpuloreError(
                f"both sides would load the same files: PYTHONPATH names this for {tree.revision} too",
                path=entry,
                hint="Give it a relative path, as in `PYTHONPATH=src gpulore compare ...`.",
            )
    installs = (each.read_text("direct_url.json") or "" for each in metadata.distributions())
    if not entries and any(tree.repository.as_uri() in install for install in installs):
        findings.add(
            ReasonCode.SAME_FILE,
            "Your project is installed, so a Python command may load that one copy on both sides. Put its "
            "folder first with a relative path, as in `PYTHONPATH=src gpulore compare ...`.",
        )


def require_own_code(trees: Sequence[Tree], files: Sequence[Files], benchmarks: Sequence[Path]) -> None:
    """Refuse to time a revision against the working tree if both have run the same code."""
    old, new = files
    for name, file in old.modules.items():
        if new.modules.get(name) == file and file not in benchmarks and _has_its_own(trees[0], name, file):
            raise GpuloreError(
                f"both sides loaded the same files: {name!r} comes from here for {trees[0].revision} too",
                path=file,
                hint="An install of your project does that, editable or not. Put its folder first with a "
                "relative path, as in `PYTHONPATH=src gpulore compare ...`, and build it with --setup.",
            )
    old_files, new_files = ({*each.modules.values(), *each.opened} for each in files)
    for tree, alone in zip(trees, (old_files - new_files, new_files - old_files), strict=True):
        others = alone - set(map(tree.twin, (*benchmarks, *trees[0].given)))
        if any(file.is_relative_to(tree.root) and "site-packages" not in file.parts for file in others):
            return
    raise GpuloreError(
        "both sides loaded the same files: this one runs on both, and uses no other file of the revision",
        path=benchmarks[0],
        hint="Write a benchmark file that imports the code which you changed, or compare a --command.",
    )


def _has_its_own(tree: Tree, name: str, file: Path) -> bool:
    """Whether the tree holds a version of a module that was loaded from elsewhere."""
    if file.is_relative_to(tree.repository) and tree.twin(file).is_file():
        return True
    return any((tree.root / folder / name / "__init__.py").is_file() for folder in _SOURCE_FOLDERS)
