"""Merges the entries of a Markdown file: rows, cells, pointers, footnotes and link definitions.

Git merges the lines first. Prose that both sides changed in one place is left for a person.
"""

from __future__ import annotations

import re
import tempfile
from collections.abc import Collection
from functools import partial
from pathlib import Path

from gpulore.knowledge.library.layout import REFERENCE_MATRIX, SEARCHSPACE_MATRIX
from gpulore.knowledge.library.merging.versions import Entries, Versions, merge_lists
from gpulore.knowledge.markdown.edit import format_row
from gpulore.support.errors import GpuloreError
from gpulore.support.git import ask_git

_MATRICES = (REFERENCE_MATRIX, SEARCHSPACE_MATRIX)
_PROSE, _TABLE_HEAD = "the text", "the head of the table"
_HUNK = re.compile(r"^<{40} ours\n(.*?)^\|{40} base\n(.*?)^={40}\n(.*?)^>{40} theirs\n", re.M | re.S)
_DEFINITION = r"\[[^\]\n]+\]:"
_RULE = r"\|[ :|-]*-[ :|-]*\n"
_OPENER = rf" *(?:\||{_DEFINITION}|[-*+] |\d+[.)] |#)"
# Blank lines, and then a table's head, or a line with the lines that continue it.
_UNIT = re.compile(rf"(?: *\n)*(?:\|.*\n{_RULE}|.+\n(?:(?!{_OPENER}| *\n).+\n)*)|(?: *\n)+")
_TARGET = re.compile(r"\]\(<?([^:#)>]+\.md)\b|`([^`\s]+\.md)`")
_LINK_OR_WORDS = re.compile(r"(?:\[(?:\\.|[^\]\\])*\](?:\([^)]*\))?|[^,])+")


def merge_markdown(path: str, versions: Versions, claims: Collection[str]) -> str:
    """``claims`` are the ids whose footnotes gpulore writes, so that either side's line will do."""
    if path not in _MATRICES:
        return _merge_lines(path, versions, claims)
    parts = []
    for name, section in versions.by_entry(_sections):
        text = section.settled()
        if text is None and not (section.ours and section.theirs):
            text = section.conflict(name)
        parts.append(_merge_lines(path, section, claims) if text is None else text)
    return "\n".join(filter(None, parts))


def _sections(text: str) -> Entries:
    for section in filter(str.strip, re.split(r"(?m)^(?=## )", text)):
        title = section.partition("\n")[0] if section.startswith("## ") else ""
        yield " ".join(title.casefold().split()), section.strip("\n") + "\n"


def _merge_lines(path: str, versions: Versions, claims: Collection[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in versions._asdict().items():
            Path(folder, name).write_bytes(text.encode())
        clean = ask_git(Path(folder), "merge-file", "--diff3", "--marker-size=40", "ours", "base", "theirs")
        merged = Path(folder, "ours").read_bytes().decode()
    if clean is None and not _HUNK.search(merged):
        raise GpuloreError("git could not merge it", path=path, hint="Settle the conflict by hand.")
    return _HUNK.sub(lambda hunk: _merge_hunk(path, Versions(hunk[2], hunk[1], hunk[3]), claims), merged)


def _merge_hunk(path: str, hunk: Versions, claims: Collection[str]) -> str:
    split = partial(_units, path)
    base, ours, theirs = ({name for name, _ in split(side)} - {""} for side in hunk)
    prose = Versions(*("".join(text for name, text in split(side) if name == _PROSE) for side in hunk))
    replaced_twice = base - ours - theirs and ours - base and theirs - base
    if prose.settled() is None or (replaced_twice and path not in _MATRICES):
        return hunk.conflict(_PROSE)
    entries = [(name, each, _merge_unit(path, name, each, claims)) for name, each in hunk.by_entry(split)]
    has_rows = any(name.startswith("the row") and text for name, _, text in entries)
    merged = ""  # a matrix's link definitions must follow all of its rows
    for name, entry, text in sorted(
        entries, key=lambda each: (not each[0], path in _MATRICES and each[0][:1] == "[")
    ):
        if name == _TABLE_HEAD and has_rows and not text:  # one side removed the table, the other added a row
            merged += entry.ours or entry.theirs
        elif merged.strip() and text.strip() and not re.match(rf"\n|{_OPENER}|<<<", text):
            merged += f"\n{text}"  # a paragraph must not run into the one above
        else:
            merged += text
    return merged


def _merge_unit(path: str, name: str, entry: Versions, claims: Collection[str]) -> str:
    if not name:
        return entry.ours or entry.theirs
    if (text := entry.settled()) is not None:
        return text
    if name.startswith("[^") and name[2:-1] in claims:
        return entry.ours or entry.theirs
    if path == SEARCHSPACE_MATRIX and name.startswith("the row") and (row := _merge_cells(entry)):
        return row
    return entry.conflict(name)


def _units(path: str, text: str) -> Entries:
    """Name each paragraph, list item, row and definition. Blank lines at the end have no name."""
    has_pointers = path in _MATRICES or path.rpartition("/")[2].lower() == "skill.md"
    for unit in _UNIT.findall(text):
        body = unit.lstrip()
        link = _TARGET.search(body) if has_pointers else None
        if not body:
            yield "", unit
        elif definition := re.match(_DEFINITION, body):
            yield definition[0].removesuffix(":"), unit
        elif path in _MATRICES and re.search(rf"\n{_RULE}", body):
            yield _TABLE_HEAD, unit
        elif path in _MATRICES and body.startswith("|"):
            first = "".join(_cells(body)[:1])
            yield f"the row of {found[1] or found[2] if (found := _TARGET.search(first)) else first}", unit
        else:
            yield f"the pointer to {link[1] or link[2]}" if link else _PROSE, unit


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", row.strip().removesuffix("|"))[1:]]


def _merge_cells(row: Versions) -> str | None:
    """Merge the links in each cell of a search-space row. None if the sides have different columns."""
    base, ours, theirs = map(_cells, row)
    base = base or [""] * len(ours)
    if not len(base) == len(ours) == len(theirs):
        return None
    cells = [
        merge_lists(*([item.strip() for item in _LINK_OR_WORDS.findall(side)] for side in cell))
        for cell in zip(base, ours, theirs, strict=True)
    ]
    return format_row([", ".join(links) for links in cells]) + "\n"
