"""Edits YAML text, leaving every character outside the edited entry as it was.

PyYAML finds the entry and writes the new value; this module splices that into the text. A round trip through
ruamel.yaml cannot do the job: it respaces and rewraps untouched lines, and it ties a comment to the entry
above, so that removing one entry deletes the comment on the next.
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import yaml

from gpulore.knowledge.yaml.parse import loader_class, parse_yaml
from gpulore.support.errors import GpuloreError

_ONE_LINE_DEPTH = 2  # a mapping this deep, such as a claim, goes on one line if it fits
_ONE_LINE_WIDTH = 80
_INDENT = 2
_NUMBER_IN_YAML_1_2 = re.compile(r"[-+]?[0-9.]+[eE][-+]?[0-9]+|0o?[0-9]+")  # editors read 1.2, PyYAML 1.1


class _Entry(NamedTuple):
    parent: yaml.MappingNode
    key: yaml.Node
    value: yaml.Node


def dump(data: Mapping[str, object]) -> str:
    """Return the text of a new file."""
    return _write(_node(data, 0)) + "\n" if data else ""


def set_key(
    text: str, keys: Sequence[str], value: object, path: str | None = None, *, after: str = ""
) -> str:
    """Add or replace the value at ``keys``, keeping the parts that are equal. Errors name ``path``.

    A new key follows the key ``after``, if its mapping has that.
    """
    expected, parent = _read(text, keys)
    old, parent[keys[-1]] = parent.get(keys[-1], ...), parse_yaml(_inline(value), "").data
    if old == parent[keys[-1]]:
        return text
    if old and isinstance(old, dict) and value and isinstance(value, Mapping):
        for key, item in value.items():
            text = set_key(text, (*keys, key), item, path)
        for key in old.keys() - value.keys():
            text = remove_key(text, (*keys, key), path)
        return text
    return _checked(_set(text, keys, value, after), expected, keys, path)


def remove_key(text: str, keys: Sequence[str], path: str | None = None) -> str:
    """Remove the entry at ``keys``, if there is one. Its comments stay, each on a line of its own."""
    expected, parent = _read(text, keys)
    if parent.pop(keys[-1], ...) is ...:
        return text
    _, found = _find(text, keys)
    return _checked(_remove(text, found) if len(found) == len(keys) else text, expected, keys, path)


def rename_key(text: str, keys: Sequence[str], name: str, path: str | None = None) -> str:
    """Give the entry at ``keys`` another key, and leave it where it is."""
    expected, parent = _read(text, keys)
    parent[name] = parent.pop(keys[-1])
    key = _find(text, keys)[1][-1].key
    renamed = text[: key.start_mark.index] + _inline(name) + text[key.end_mark.index :]
    return _checked(renamed, expected, keys, path)


def _read(text: str, keys: Sequence[str]) -> tuple[Any, Any]:
    """Return the data, and the mapping in it that holds the last key, which is made if it is absent."""
    data = parent = parse_yaml(text, "the YAML").data or {}
    for key in keys[:-1]:
        parent[key] = dict(parent[key]) if isinstance(parent.get(key), dict) else {}  # an alias may share it
        parent = parent[key]
    return data, parent


def _checked(text: str, expected: object, keys: Sequence[str], path: str | None) -> str:
    """Refuse an edit that changed other data too, as it can through an alias."""
    with suppress(GpuloreError):
        if (parse_yaml(text, "").data or {}) == expected:
            return text
    hint = "Write that entry as plain `key: value` lines, without anchors or aliases, and run this again."
    raise GpuloreError(f"cannot change `{'.'.join(keys)}` without changing more", path=path, hint=hint)


def _find(text: str, keys: Sequence[str]) -> tuple[yaml.Node | None, list[_Entry]]:
    """Return the entries for as many of ``keys`` as exist, after the last one's value (or the root)."""
    node, found = next(yaml.compose_all(text, loader_class()), None), []
    for key in keys:
        if not isinstance(node, yaml.MappingNode):
            break
        if not (pair := next((pair for pair in node.value if pair[0].value == key), None)):
            break
        found.append(_Entry(node, *pair))
        node = found[-1].value
    return node, found


def _set(text: str, keys: Sequence[str], value: Any, after: str) -> str:
    node, found = _find(text, keys)
    for key in reversed(keys[len(found) :]):
        value = {key: value}
    if len(found) < len(keys) and isinstance(node, yaml.MappingNode) and node.value:
        return _append(text, node, keys[len(found)], value[keys[len(found)]], len(found) + 1, after)
    if found:
        return _replace(text, found[-1], value, len(found))
    rest = text if node is None else text[: node.start_mark.index] + text[node.end_mark.index :]
    return (f"{rest.rstrip()}\n" if rest.strip() else "") + dump(value)


def _append(text: str, mapping: yaml.MappingNode, key: str, value: object, depth: int, after: str) -> str:
    """Add an entry in the style of the one before it.

    A claim, source or reference follows its alphabetical neighbour, so that two branches seldom add theirs
    in one place. Anything else goes last.
    """
    is_listed = depth == 2 and all(isinstance(each, yaml.MappingNode) for _, each in mapping.value)
    earlier = [
        pair for pair in mapping.value if (pair[0].value < key if is_listed else pair[0].value == after)
    ]
    last_key, last = max(earlier, key=lambda pair: pair[0].value, default=mapping.value[-1])
    end, margin = text_end(text, last), " " * last_key.start_mark.column
    if mapping.flow_style:
        gap = f"\n{margin}" if last_key.start_mark.line > mapping.start_mark.line else " "
        return f"{text[:end]},{gap}{_inline({key: value})[1:-1]}{text[end:]}"
    one_line = bool(last.flow_style) if isinstance(last, yaml.MappingNode) and is_listed else None
    end = _line_end(text, end)
    if inner_comments := re.compile(rf"(?:(?:\n *)*\n{margin} +#.*)+").match(text, end):
        end = inner_comments.end()  # they belong to the entry above
    return f"{text[:end]}\n{_block_entry(text, margin, key, _node(value, depth, one_line))}" + (
        text[end:] or "\n"
    )


def _replace(text: str, entry: _Entry, value: object, depth: int) -> str:
    """Replace the entry's value, keeping its style and the comment beside it."""
    old, colon = entry.value, _after_colon(text, entry)
    end = max(colon, text_end(text, old))
    if entry.parent.flow_style:
        return f"{text[:colon]} {_inline(value)}{text[end:]}"
    one_line = bool(old.flow_style) if isinstance(old, yaml.MappingNode) and old.value else None
    written = _block_entry(text, " " * entry.key.start_mark.column, "key", _node(value, depth, one_line))
    first, newline, rest = written.partition(":")[2].partition("\n")
    line_end = _line_end(text, end)
    return f"{text[:colon]}{first}{text[end:line_end]}{newline}{rest}{text[line_end:]}"


def _remove(text: str, found: list[_Entry]) -> str:
    parent, key, value = found[-1]
    start, end = key.start_mark.index, text_end(text, value)
    if parent.flow_style:
        if comma := re.compile(r"\s*,\s*").match(text, end):
            return text[:start] + text[comma.end() :]
        return text[:start].rstrip().removesuffix(",") + text[end:]
    end, column = _line_end(text, end), key.start_mark.column
    kept = "".join(f"{' ' * column}{each}\n" for each in comments(text, start, end))
    text = text[: start - column] + kept + text[end + 1 :]
    if len(parent.value) == 1 and len(found) > 1:  # without braces, the emptied parent would be null
        colon = _after_colon(text, found[-2])
        return f"{text[:colon]} {{}}{text[colon:]}"
    return text


def comments(text: str, first: int = 0, last: int | None = None) -> list[str]:
    """The comments between two indexes. A ``#`` in a key or a value begins none."""
    characters = list(text)
    for token in yaml.scan(text, loader_class()):
        if isinstance(token, yaml.ScalarToken):
            start, end = token.start_mark.index, token.end_mark.index
            characters[start:end] = " " * (end - start)
    return re.findall("#.*", "".join(characters[first:last]))


def text_end(text: str, node: yaml.Node) -> int:
    """The index after the node's last character. Its own end mark runs on over blank lines and comments."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return len(text[: node.end_mark.index].rstrip())


def _after_colon(text: str, entry: _Entry) -> int:
    return text.find(":", entry.key.end_mark.index) + 1


def _line_end(text: str, at: int) -> int:
    return end if (end := text.find("\n", at)) >= 0 else len(text)


def _block_entry(text: str, margin: str, key: str, value: yaml.Node) -> str:
    """Write ``key: value`` at the margin, indenting nested lines as ``text`` indents its first mapping."""
    nested = re.search(r"^[^\s#].*\n(?: *(?:#.*)?\n)*( +)[\w.+-]+:\s", text, re.MULTILINE)
    entry = yaml.MappingNode(yaml.SafeDumper.DEFAULT_MAPPING_TAG, [(_node(key), value)])
    return textwrap.indent(_write(entry, len(nested[1]) if nested else _INDENT), margin)


def _inline(value: object) -> str:
    return _write(_node([value], one_line=True))[1:-1]


def _write(node: yaml.Node, indent: int = _INDENT) -> str:
    text: str = yaml.serialize(node, indent=indent, width=2**30, allow_unicode=True)
    return text.removesuffix("\n")


def _node(value: object, depth: int = 0, one_line: bool | None = None) -> yaml.Node:
    """Choose how a value is laid out and quoted. Everything inside a one-line node is on that line too."""
    if isinstance(value, Mapping):
        if one_line is None:
            one_line = depth >= _ONE_LINE_DEPTH and len(_inline(value)) <= _ONE_LINE_WIDTH
        pairs = [(_node(key), _node(item, depth + 1, one_line or None)) for key, item in value.items()]
        return yaml.MappingNode(yaml.SafeDumper.DEFAULT_MAPPING_TAG, pairs, flow_style=one_line)
    if isinstance(value, list | tuple):
        # Names go on one line. Mappings and sentences get lines of their own, unless they all fit on one.
        is_short = all(isinstance(item, int | str) and " " not in str(item) for item in value)
        one_line = one_line or is_short or len(_inline(value)) <= _ONE_LINE_WIDTH
        items = [_node(item, depth + 1, one_line or None) for item in value]
        return yaml.SequenceNode(yaml.SafeDumper.DEFAULT_SEQUENCE_TAG, items, flow_style=one_line)
    quoted = isinstance(value, str) and (not value.isprintable() or _NUMBER_IN_YAML_1_2.fullmatch(value))
    return yaml.representer.SafeRepresenter(default_style='"' if quoted else None).represent_data(value)
