"""Keeps the entries of a top-level mapping in groups, each under a comment that is its heading.

A mapping in braces has no room for comments, and is left as it is.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import yaml

from gpulore.knowledge.yaml.edit import text_end
from gpulore.knowledge.yaml.parse import loader_class, parse_yaml
from gpulore.support.errors import GpuloreError


class _Mapping(NamedTuple):
    """Where a mapping lies among a text's lines, which count from 0."""

    margin: str
    body: range
    entries: list[tuple[str, range]]


def add_headings(text: str, key: str, headings: Sequence[str]) -> str:
    """Add each heading that the mapping at ``key`` lacks, above the next one that it has, or at its end."""
    edited = re.sub(rf"(?m)^({key}:) *\{{\}}", r"\1", text.removesuffix("\n") + "\n")
    if key not in parse_yaml(edited, "").data:
        edited += f"{key}:\n"
    if not headings or not (mapping := _find(edited, key)):
        return text
    lines, present = edited.split("\n"), _comments(edited, mapping)
    at = mapping.body.stop
    for heading in reversed(headings):
        if heading in present:
            at = present[heading]
        else:
            lines[at:at] = [f"{mapping.margin}# {heading}", *[""] * bool(lines[at])]
    return _if_same_data(text, "\n".join(lines), key) if len(lines) > edited.count("\n") + 1 else text


def move_under(text: str, key: str, name: str, heading: str) -> str:
    """Move the entry ``name`` to the end of the heading's group, if there is one. A blank line ends it."""
    mapping = _find(text, key)
    if not mapping or heading not in (present := _comments(text, mapping)):
        return text
    lines, moved = text.split("\n"), dict(mapping.entries)[name]
    at, starts = present[heading] + 1, {entry.start: entry for _, entry in mapping.entries}
    while at in starts:
        at = starts[at].stop
    before, after = (
        [lines[n] for n in part if n not in moved] for part in (range(at), range(at, len(lines)))
    )
    return _if_same_data(text, "\n".join([*before, *lines[moved.start : moved.stop], *after]), key)


def without_repeats(text: str, key: str) -> str:
    """Remove each entry whose name an earlier one has. ``parse_yaml`` allows only equal ones."""
    mapping, lines = _find(text, key), text.split("\n")
    first = dict(reversed(mapping.entries)) if mapping else {}
    for name, entry in reversed(mapping.entries) if mapping else ():
        if entry != first[name]:
            del lines[entry.start : entry.stop]
    return "\n".join(lines)


def _find(text: str, key: str) -> _Mapping | None:
    try:
        root = next(yaml.compose_all(text, loader_class()))
    except yaml.YAMLError:  # an anchor that is defined twice
        return None
    found = [pair for pair in root.value if pair[0].value == key]
    if getattr(root, "flow_style", False) or not found or getattr(found[0][1], "flow_style", False):
        return None
    (name, value), lines = found[0], text.split("\n")

    def last_line(node: yaml.Node) -> int:
        return text.count("\n", 0, text_end(text, node))

    pairs = value.value if isinstance(value, yaml.MappingNode) else []
    entries = [(each.value, range(each.start_mark.line, last_line(item) + 1)) for each, item in pairs]
    end = last_line(value) + 1
    for at in range(end, len(lines)):
        if re.match(r" +#", lines[at]):
            end = at + 1
        elif lines[at].strip():
            break
    margin = " " * (pairs[0][0].start_mark.column if pairs else 2)
    return _Mapping(margin, range(name.start_mark.line + 1, end), entries)


def _comments(text: str, mapping: _Mapping) -> dict[str, int]:
    lines = text.split("\n")
    return {lines[at].strip().removeprefix("# "): at for at in mapping.body if re.match(" *#", lines[at])}


def _if_same_data(text: str, edited: str, key: str) -> str:
    """``edited``, unless it means something else, as it can with aliases and blocks of text."""
    try:
        before, after = ({**data, key: data.get(key) or {}} for data in map(_data, (text, edited)))
    except GpuloreError:
        return text
    return edited if before == after else text


def _data(text: str) -> dict[str, object]:
    return dict(parse_yaml(text, "").data)
