"""Reads the conflicts of a merge or a rebase from git's index, and merges those in gpulore's files."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gpulore.knowledge.library import layout, model
from gpulore.knowledge.library.loader import load
from gpulore.knowledge.library.merging.markdown_files import merge_markdown
from gpulore.knowledge.library.merging.versions import Versions
from gpulore.knowledge.library.merging.yaml_files import merge_yaml
from gpulore.knowledge.yaml.parse import DISAGREEMENT, find_merge_marker, parse_yaml
from gpulore.support.errors import GpuloreError
from gpulore.support.files import decode_text, read_text
from gpulore.support.git import ask_git

_YAML = (layout.CONFIG, layout.OWNERS, layout.SOURCES, layout.LOCK)


def merged_files(library: model.Library) -> dict[str, str]:
    """The merged text of each conflicted file, by path. A real disagreement keeps its markers.

    The records are only taken from our side, for `generate` to write again once the rest is settled.
    """
    yaml_files = {*_YAML, *(skill.path_of(layout.METADATA) for skill in library.skills)}
    records = (layout.COVERAGE, layout.COVERAGE_PAGE)
    conflicted = dict(_conflicts(library, {*yaml_files, *records, *_markdown_files(library)}))
    texts = {path: conflicted.pop(path).ours for path in records if path in conflicted}
    for path in yaml_files & conflicted.keys():
        with suppress(GpuloreError):  # a side that does not parse, or uses aliases: git's markers stay
            texts[path] = _checked_yaml(conflicted[path], path)
    if not conflicted:
        return texts
    merged = load(library.root, unsaved=texts)
    for path in conflicted.keys() - yaml_files:
        texts[path] = merge_markdown(path, conflicted[path], merged.claims)
    return texts


def _markdown_files(library: model.Library) -> Iterator[str]:
    yield from (layout.REFERENCE_MATRIX, layout.SEARCHSPACE_MATRIX)
    for skill in (skill for skill in library.skills if layout.METADATA in skill.files):
        yield from (skill.path_of(file) for file in skill.files if file.lower().endswith(".md"))


def _checked_yaml(versions: Versions, path: str) -> str:
    for side in versions:
        parse_yaml(side, path)
    text = merge_yaml(versions)
    if not DISAGREEMENT.search(text):
        parse_yaml(text, path)
    return text


def _conflicts(library: model.Library, paths: set[str]) -> Iterator[tuple[str, Versions]]:
    """Those of ``paths`` that both sides changed, and that nobody has begun to settle."""
    blobs: dict[str, dict[str, str]] = defaultdict(dict)
    for entry in os.fsdecode(ask_git(library.root, "ls-files", "--unmerged", "-z") or b"").split("\0")[:-1]:
        details, _, path = entry.partition("\t")
        _, blob, stage = details.split()
        blobs[path][stage] = blob
    for path, stages in blobs.items():
        if path in paths & library.paths and {"2", "3"} <= stages.keys():
            with suppress(GpuloreError):  # `check` reports a file that is not text
                versions = Versions(*(_text(library.root, stages.get(stage), path) for stage in "123"))
                if _is_as_git_left_it(read_text(library.root / path), versions):
                    yield path, versions


def _text(root: Path, blob: str | None, path: str) -> str:
    data = ask_git(root, "cat-file", "blob", blob) if blob else b""
    if data is None:
        raise GpuloreError(f"git cannot read {blob}", path=path)
    return decode_text(data, path).removesuffix("\n") + "\n" if data else ""


def _is_as_git_left_it(text: str, versions: Versions) -> bool:
    """Whether the file has git's markers, and no line that someone typed: merging would lose it."""
    known = {line for side in versions for line in side.split("\n")}
    typed = (line for line in text.split("\n") if line not in known)
    markers = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")
    is_untouched = not DISAGREEMENT.search(text) and all(line.startswith(markers) for line in typed)
    return find_merge_marker(text) is not None and is_untouched
