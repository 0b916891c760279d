"""Merges a YAML file key by key. An entry travels as text, so its layout and its comments survive."""

from __future__ import annotations

import re
import textwrap
from itertools import pairwise
from typing import Any

import yaml

from gpulore.knowledge.library.merging.versions import Entries, Versions, merge_lists
from gpulore.knowledge.yaml.edit import comments, set_key
from gpulore.knowledge.yaml.parse import DISAGREEMENT, loader_class, parse_yaml

_Keys = tuple[str, ...]
_OPENING = re.compile(r"(?: *(?:#.*)?\n)*.*?:(?: +\{\})? *(?:#.*)?\n")


class _Disagreement(Exception):
    """Both sides changed one value."""


def merge_yaml(versions: Versions) -> str:
    return _merge_mapping(versions, ())


def _is_whole(keys: _Keys) -> bool:
    """Whether a value is taken from one side only. Half of each side's claim would be nobody's claim."""
    is_entry = len(keys) == 2 and keys[0] in ("claims", "sources")
    return is_entry or keys[-1] in ("acceptance", "authorship", "decision")


def _merge_mapping(versions: Versions, keys: _Keys) -> str:
    merged = {name: _merge_entry(entry, (*keys, name)) for name, entry in versions.by_entry(_entries)}
    closing = merged.pop("", "")
    return "".join(merged.values()) + closing


def _merge_entry(entry: Versions, keys: _Keys) -> str:
    if (text := entry.settled()) is not None:
        return text
    if not keys[-1]:  # the comments at the end
        return "".join(merge_lists(*(re.findall(r".*\n(?: *\n)*", side) for side in entry)))
    return _with_lost_comments(_merge_changed(entry, keys), entry)


def _with_lost_comments(merged: str, entry: Versions) -> str:
    """Put each comment that a side added, and that the merged entry lacks, on a line above it."""
    if not merged or DISAGREEMENT.search(merged):
        return merged
    base, ours, theirs = map(comments, entry)
    kept = comments(merged)
    margin = re.findall(r"(?m)^( *)[^\s#]", merged)[0]
    lost = [each for each in dict.fromkeys([*ours, *theirs]) if each not in base and each not in kept]
    return "".join(f"{margin}{comment}\n" for comment in lost) + merged


def _merge_changed(entry: Versions, keys: _Keys) -> str:
    if not _is_whole(keys) and (parts := _opened(entry)):
        openings, bodies = parts
        opening = _with_lost_comments(openings.settled() or openings.ours, openings)
        return opening + _merge_mapping(bodies, keys)
    for meaning in (_value, _confirmed) if _is_whole(keys) else (_value,):
        if (text := entry.settled(meaning)) is not None and (text or not _gained_comments(entry)):
            return text
    try:
        merged = _merge_values(*map(_value, entry), keys=keys)
    except _Disagreement:
        merged = None
    if merged is None:
        return entry.conflict(f"`{'.'.join(keys)}`")
    margin = re.findall(r"(?m)^( *)[^\s#]", entry.ours)[0]
    return textwrap.indent(set_key(textwrap.dedent(entry.ours), keys[-1:], merged), margin)


def _gained_comments(entry: Versions) -> bool:
    return not {*comments(entry.ours), *comments(entry.theirs)} <= set(comments(entry.base))


def _merge_values(*values: Any, keys: _Keys) -> Any:
    """Merge lists, and mappings that are written on one line. None stands for an absent value."""
    base, ours, theirs = values
    if theirs in (base, ours) or base == ours:
        return theirs if base == ours else ours
    if _is_whole(keys) or type(ours) is not type(theirs) or not isinstance(base, type(ours) | None):
        raise _Disagreement
    if isinstance(ours, list):
        return merge_lists(base or [], ours, theirs)
    if not isinstance(ours, dict):
        raise _Disagreement
    merged = {
        key: _merge_values(*((side or {}).get(key) for side in values), keys=(*keys, key))
        for key in ours | theirs
    }
    return {key: value for key, value in merged.items() if value is not None}


def _value(entry: str) -> Any:
    return next(iter((parse_yaml(entry, "").data or {}).values()), None)


def _confirmed(entry: str) -> Any:
    """An entry's value without the lock's notes on a passage, which can be looked up again."""
    if not isinstance(value := _value(entry), dict):
        return value
    return {key: each for key, each in value.items() if key not in ("lines", "unchanged_in")}


def _opened(entry: Versions) -> tuple[Versions, Versions] | None:
    """Split each version into its key's line and the mapping below. None unless both sides have one."""
    openings, bodies = [], []
    for text in entry:
        opening = match[0] if (match := _OPENING.match(text)) else ""
        if text and not (opening and isinstance(_value(text), dict | None) and not _value(opening)):
            return None
        openings.append(opening)
        bodies.append(text[len(opening) :])
    starts = [re.findall(r"(?m)^( *)([^\s#])", body)[:1] for body in bodies]
    margins = {margin for start in starts for margin, _ in start}
    is_block = all(first != "{" for start in starts for _, first in start)
    if not (bodies[1] and bodies[2] and is_block and len(margins) <= 1):
        return None
    return Versions(*openings), Versions(*bodies)


def _entries(text: str) -> Entries:
    """Split a block mapping into its entries, each with the comments above it. Closing ones have no name."""
    root, lines = next(yaml.compose_all(text, loader_class()), None), text.split("\n")[:-1]
    keys = [key for key, _ in root.value] if isinstance(root, yaml.MappingNode) else []
    margin = keys[0].start_mark.column if keys else 0
    comment = re.compile(rf"\s*$| {{0,{margin}}}#")
    cuts = [0]
    for at in [*(key.start_mark.line for key in keys[1:]), len(lines)] if keys else ():
        start = at
        while comment.match(lines[start - 1]):
            start -= 1
        cuts.append(start)
    names = [*(key.value for key in keys), ""]
    for name, (start, end) in zip(names, pairwise([*cuts, len(lines)]), strict=True):
        yield name, "".join(f"{line}\n" for line in lines[start:end])
