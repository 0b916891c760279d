"""Loads a folder of skills and knowledge files as a ``Library``."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gpulore.knowledge import limits
from gpulore.knowledge.library import from_yaml, git, layout
from gpulore.knowledge.library.axes import axis_name
from gpulore.knowledge.library.cache import Cache, digest
from gpulore.knowledge.library.config import Config
from gpulore.knowledge.library.matrix import Matrix, Placement, Section
from gpulore.knowledge.library.model import Evidence, ExperimentFile, Library, Skill
from gpulore.knowledge.library.reader import Reader
from gpulore.knowledge.library.tree import KNOWLEDGE_FILES, Tree, find_root
from gpulore.support.errors import GpuloreError
from gpulore.support.git import require_commit

_MARKDOWN = (".md", ".markdown", ".MD")
_FORMAT_KEY = re.compile(r"^format *: *[0-9]", re.MULTILINE)
_TOP_KEY = re.compile(r"^([\w-]+) *:", re.MULTILINE)
_FORMAT_COMMENT = re.compile(r"<!-- *format: *([0-9]{1,9}) *-->")
_METADATA_PATH = re.compile(rf"skills/[^/]+/{re.escape(layout.METADATA)}")


def load(root: Path, cache: Cache | None = None, unsaved: Mapping[str, str] | None = None) -> Library:
    """Read every file under ``root``. A bad file raises nothing, and is listed in ``problems``.

    Texts in ``unsaved`` stand in for their files, so that a command can see its edits before it writes any.
    """
    unsaved = unsaved or {}
    tree = Tree(root.resolve()).walk()
    tree.paths.update(unsaved)
    reader = Reader(tree, cache or Cache(None), unsaved)
    is_base = any(path in tree.paths for path in KNOWLEDGE_FILES)
    config = from_yaml.read_config(reader)
    sources, tools = from_yaml.read_sources(reader)
    skills = []
    for folder in sorted(tree.skills):
        if not config.excludes(folder):
            skill = _read_skill(reader, config, folder)
            if _has_metadata(reader, skill, is_base=is_base):
                skill = skill._replace(
                    metadata=from_yaml.read_metadata(reader, config, skill, sources),
                    digest=digest(skill.digest, reader.digests[skill.path_of(layout.METADATA)]),
                )
            skills.append(skill)
    owners, (lock, lock_format) = from_yaml.read_owners(reader), from_yaml.read_lock(reader)
    matrices = [
        _read_matrix(reader, config, path) for path in (layout.REFERENCE_MATRIX, layout.SEARCHSPACE_MATRIX)
    ]
    evidence = _read_evidence(reader, config) if is_base else ()
    if is_base:
        _report_orphaned_metadata(reader)
    reader.kept_text(layout.COVERAGE, limits.GENERATED_BYTES)
    reader.kept_text(layout.COVERAGE_PAGE, limits.GENERATED_BYTES)
    adopted = is_base or any(skill.metadata for skill in skills)
    for skill in skills:
        if not config.excludes(evals := skill.path_of(layout.EVALS)):
            reader.kept_text(evals)
    cited = {claim.file for skill in skills for claim in skill.claims if claim.file}
    cited_files = {path: file for path in sorted(cited) if (file := reader.cited_file(path))}
    experiments = _read_experiments(reader, skills)
    baseline = from_yaml.read_baseline(reader)
    linked = _follow_links(reader)
    return Library(
        root=tree.root,
        adopted=adopted,
        config=config,
        skills=tuple(skills),
        owners=owners,
        sources=sources,
        tools=tools,
        lock=lock,
        lock_format=lock_format,
        reference_matrix=matrices[0],
        searchspace_matrix=matrices[1],
        evidence=evidence,
        cited_files=cited_files,
        experiments=experiments,
        baseline=baseline,
        texts=reader.texts,
        documents=reader.documents,
        paths=frozenset(tree.paths | linked),
        silences=tuple(reader.silences),
        problems=tuple(sorted(each for each in set(reader.problems) if not config.excludes(each.path))),
        unreadable=frozenset(reader.unreadable),
        unsaved=unsaved,
    )


def load_sound(path: Path, unsaved: Mapping[str, str] | None = None) -> Library:
    """Load the library that holds ``path``, and raise its first problem if it has any."""
    library = load(find_root(path), unsaved=unsaved)
    for problem in library.problems:
        more = " `gpulore check` lists the other problems." if len(library.problems) > 1 else ""
        raise GpuloreError(problem.cause, path=problem.path, line=problem.line, hint=problem.fix + more)
    return library


def load_revision(
    root: Path, revision: str, cache: Cache | None = None, *, base_only: bool = False
) -> Library:
    """Load the knowledge base as it was committed. The result's ``root`` is a folder that is already gone.

    With the working tree's ``cache``, only the files that differ from it are parsed. ``base_only`` is much
    quicker in a large repository, and gives the same references and claims, but may lack what they link to.
    """
    import tempfile  # slow to import, and most runs compare no revisions

    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, root.resolve().name or "root")
        copy.mkdir()
        commit, parsed = require_commit(root, revision), cache.copy() if cache else Cache(None)
        git.export(root, commit, copy, base_only=base_only)
        library = load(copy, parsed)
        cited = {claim.file for claim in library.claims.values() if claim.file}
        if unread := {
            name for name in cited if not (name in library.cited_files and library.cited_files[name].data)
        }:
            git.export(root, commit, copy, only=unread)
            return load(copy, parsed)
        return library


def _read_skill(reader: Reader, config: Config, folder: str) -> Skill:
    tree = reader.tree
    prefix = f"{folder}/" if folder else ""
    path, files = prefix + tree.skills[folder], tuple(sorted(tree.files[folder]))
    others = (prefix + file for file in files if file.endswith(_MARKDOWN) and prefix + file != path)
    read = [each for each in (path, *others) if each == path or not config.excludes(each)]
    documents = [reader.document(each) for each in read]
    return Skill(
        name=folder.rpartition("/")[2] or tree.root.name,
        folder=folder,
        path=path,
        document=documents[0],
        documents=tuple(filter(None, documents)),
        files=files,
        metadata=None,
        digest=digest("\0".join([*files, *(reader.digests.get(each, "") for each in read)])),
    )


def _has_metadata(reader: Reader, skill: Skill, *, is_base: bool) -> bool:
    """Whether the skill has a metadata.yaml that is gpulore's, since other tools use that name too.

    It is if it states a format. In a knowledge base it also is if it has gpulore's keys, or no keys at all.
    """
    text = reader.kept_text(skill.path_of(layout.METADATA)) if layout.METADATA in skill.files else None
    if text is None or _FORMAT_KEY.search(text):
        return text is not None
    keys = set(_TOP_KEY.findall(text)) - {"owner", "references"}  # those two are common elsewhere
    return is_base and (not keys or not keys.isdisjoint(("format", "acceptance", "authorship", "claims")))


def _read_matrix(reader: Reader, config: Config, path: str) -> Matrix | None:
    document = reader.document(path) if path in reader.tree.paths else None
    if document is None:
        return None
    reader.texts[path] = document.text
    if (version := _FORMAT_COMMENT.match(document.text)) and int(version[1]) != 1:
        cause = f"format {version[1]} is not one that this gpulore reads (1)"
        reader.report(path, 1, cause, "Upgrade gpulore.")

    def parse() -> list[list[tuple[Any, ...]]]:
        """The sections, rows and notes as plain tuples, which the cache can hold."""
        from gpulore.knowledge.library.matrix_parse import read_matrix

        sections, *placements = read_matrix(path, document.text)
        index = {section: at for at, section in enumerate(sections)}
        flat = [[(p.line, p.target, index[p.section], p.layer, p.stage) for p in each] for each in placements]
        return [[tuple(section) for section in sections], *flat]

    plain, *placements = reader.cache.remember(f"matrix:{path}", reader.digests[path], parse)
    sections = tuple(map(Section._make, plain))
    layers, stages = ({axis_name(name): name for name in axis} for axis in (config.layers, config.stages))
    rows, notes = (
        tuple(
            Placement(
                line,
                reader.tree.spelling(to) or to,
                sections[at],
                layers.get(row, row),
                stages.get(column, column),
            )
            for line, to, at, row, column in each
        )
        for each in placements
    )
    return Matrix(document, sections, rows, notes)


def _read_evidence(reader: Reader, config: Config) -> tuple[Evidence, ...]:
    folder = f"{layout.EVIDENCE}/"
    paths = sorted(path for path in reader.tree.paths if path.startswith(folder) and path.endswith(".json"))
    return tuple(filter(None, (reader.evidence(path) for path in paths if not config.excludes(path))))


def _read_experiments(reader: Reader, skills: Sequence[Skill]) -> dict[str, ExperimentFile]:
    found: dict[str, ExperimentFile] = {}
    for skill in skills:
        for claim in (each for each in skill.claims if each.expect):
            path = skill.path_of(layout.experiment_file(claim.check or ""))
            if claim.check and (code := reader.kept_text(path)) is not None:
                found.setdefault(claim.check, ExperimentFile(path, code, claim))
    return found


def _report_orphaned_metadata(reader: Reader) -> None:
    """Report metadata whose SKILL.md is gone, since its claims would silently go unchecked."""
    for path in filter(_METADATA_PATH.fullmatch, reader.tree.paths):
        if path.rpartition("/")[0] not in reader.tree.skills:
            reader.report(
                path, 1, "there is no SKILL.md beside it", "Add the SKILL.md, or delete the folder."
            )


def _follow_links(reader: Reader) -> set[str]:
    """Read Markdown outside the skills if a link names its anchors. Return the linked paths that exist."""
    tree = reader.tree
    linked = [target for document in reader.documents.values() for target in document.targets.items()]
    targets = {path for path, _ in linked}
    anchored = {path for path, anchors in linked if anchors}
    problems, silences = len(reader.problems), len(reader.silences)
    unlisted = set()
    for path in sorted((targets - tree.paths) | (anchored - reader.documents.keys())):
        on_disk = tree.spelling(path) or (path if _exists_unlisted(tree, path) else None)
        if on_disk is None:
            continue
        unlisted.add(path)
        wanted = path in anchored and path.endswith(_MARKDOWN) and tree.holds(on_disk)
        if wanted and (document := reader.document(on_disk)):
            reader.documents[path] = document
    del reader.problems[problems:], reader.silences[silences:]  # those files are not being checked
    return unlisted


def _exists_unlisted(tree: Tree, path: str) -> bool:
    """Whether a path that the walk skipped exists, in exactly this case: some file systems ignore case."""
    folder, _, name = path.rpartition("/")
    try:
        return os.path.exists(tree.prefix + path) and name in ("..", *os.listdir(tree.prefix + folder))  # noqa: PTH110, PTH208
    except (OSError, ValueError):
        return False
