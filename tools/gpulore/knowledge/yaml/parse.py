"""Parses YAML, keeping the line of each key, and explains syntax errors in plain words.

Every scalar stays text, so ``1.10`` does not become 1.1, nor ``no`` false. schema.py converts them later.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, NamedTuple

from gpulore.knowledge import limits
from gpulore.support.errors import GpuloreError

if TYPE_CHECKING:
    import yaml

Keys = tuple[str | int, ...]

_MERGE_MARKER = re.compile(r"^<{7}(?: |$)", re.MULTILINE)
_ANY_MERGE_MARKER = re.compile(r"^(?:<{7}|={7}|>{7})(?: |$)", re.MULTILINE)
DISAGREEMENT = re.compile(r"^<{7} ours, of (.*)", re.MULTILINE)
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_ENTRY = re.compile(r"\s*(?:- +)?([^\s:#][^:]*): +(\S.*)")
_QUOTE_IT = 'Put the value in "quotes", or begin it with `>-` and indent it on the next line.'


class Yaml(NamedTuple):
    data: Any
    lines: dict[Keys, int]

    def line_of(self, keys: Keys) -> int:
        """The line of a key, or of the nearest key above it."""
        while keys and keys not in self.lines:
            keys = keys[:-1]
        return self.lines.get(keys, 1)


class MergeMarkerError(GpuloreError):
    def __init__(self, path: str, line: int, text: str) -> None:
        """``text`` holds the marker, which names the entry if `check --fix` left it."""
        cause = "a merge conflict marker is left in the file"
        hint = "Settle the conflict, and delete the <<<<<<<, ======= and >>>>>>> lines."
        if names := DISAGREEMENT.findall(text):
            cause = f"a merge conflict is left: both sides changed {' and '.join(names)}"
        else:
            hint += " `gpulore check --fix` does that for independent entries."
        super().__init__(cause, path=path, line=line, hint=hint)


def find_merge_marker(text: str) -> int | None:
    match = _MERGE_MARKER.search(text) if "<<<<<<<" in text else None
    return text.count("\n", 0, match.start()) + 1 if match else None


def loader_class() -> Any:
    """PyYAML's parser in C, or the one in Python where PyYAML was built without it."""
    import yaml

    return getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def parse_yaml(text: str, path: str) -> Yaml:
    """Parse one document into dicts, lists, strings and None. Tags are ignored."""
    import yaml

    if marker := _ANY_MERGE_MARKER.search(text):
        raise MergeMarkerError(path, text.count("\n", 0, marker.start()) + 1, text)
    try:
        return _Builder(loader_class()(text), path).document()
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text, path) from None
    except (yaml.reader.ReaderError, UnicodeError):
        bad = yaml.reader.Reader.NON_PRINTABLE.search(text)
        at = bad.start() if bad else 0
        raise GpuloreError(
            f"YAML does not allow the control character U+{ord(text[at]):04X}",
            path=path,
            line=text.count("\n", 0, at) + 1,
            hint="Delete it.",
        ) from None


def _too_deep(path: str, line: int) -> GpuloreError:
    cause = f"the YAML nests more than {limits.NESTING} deep"
    return limits.LimitError(cause, path=path, line=line, hint="Flatten it.")


def _pasted(lines: list[str], at: int) -> tuple[int, str, str] | None:
    """Find a left-over of copying and pasting, on this line or the one above: its line, cause and hint."""
    for near in (at, max(at - 1, 0)):
        if lines[near].startswith("```"):
            return near, "a Markdown code fence is left in the YAML", "Delete the ``` lines."
        if re.match(r" *(?:[\w-]+:)?\xa0", lines[near]):
            return near, "a no-break space (U+00A0) stands where a space belongs", "Type a plain space there."
    return None


def _explain(error: yaml.MarkedYAMLError, text: str, path: str) -> GpuloreError:
    """Say what the writer did wrong. The parser's own message describes only the parser's state."""
    lines = text.split("\n")
    problem, context = error.problem or "", error.context or ""
    unclosed = "quoted scalar" in context or "flow" in context or "simple key" in context
    mark = (unclosed and error.context_mark) or error.problem_mark
    at = min(mark.line, len(lines) - 1) if mark else 0
    line = lines[at]
    entry = _ENTRY.match(line)
    if "nesting" in problem:  # libyaml looks ahead, and has a higher limit of its own
        return _too_deep(path, at + 1)
    if pasted := _pasted(lines, at):
        return GpuloreError(pasted[1], path=path, line=pasted[0] + 1, hint=pasted[2])
    if "\t" in line[: len(line) - len(line.lstrip())] or "tab char" in problem or r"'\t'" in problem:
        cause, hint = "a tab indents this line", "Indent with spaces: YAML does not allow tabs there."
    elif "mapping values" in problem and entry and re.search(r":(\s|$)", entry[2]):
        cause, hint = f"the value of `{entry[1]}` holds a colon but is not quoted", _QUOTE_IT
    elif "mapping values" in problem:
        cause = "this line holds a colon, but continues the unquoted value above it"
        hint = "Correct its indentation, or put the whole value in quotes."
    elif "escape" in problem or "hexdecimal" in problem:
        cause, hint = "a backslash in double quotes begins no escape", "Use single quotes, or double it."
    elif "quoted scalar" in context:
        cause, hint = "a quotation mark opened here is never closed", "Close it."
    elif "flow" in context:
        cause = "a bracket opened here is not closed, or a value in it needs quotes"
        hint = "Close it, and quote each value that holds a comma, colon or bracket."
    elif "simple key" in context:
        cause, hint = "this line is not `key: value`", "Add the colon and a space, or indent the line."
    elif entry and entry[2][0] in "[{\"'`@%*&!|>":
        cause, hint = f"the value of `{entry[1]}` begins with {entry[2][0]} but is meant as text", _QUOTE_IT
    else:
        cause, hint = f"not valid YAML: {problem}", "Check the indentation and quotes here and just above."
    return GpuloreError(cause, path=path, line=at + 1, hint=hint)


class _Builder:
    """Builds values from the parser's events, and stops as soon as the nesting or aliases pass a limit."""

    def __init__(self, parser: Any, path: str) -> None:
        self.next, self.path = parser.get_event, path
        self.lines: dict[Keys, int] = {}
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # the value, its size and its depth
        self.values = self.aliased = self.deepest = 0

    def error(self, event: Any, cause: str, hint: str, kind: type[GpuloreError] = GpuloreError) -> Exception:
        return kind(cause, path=self.path, line=event.start_mark.line + 1, hint=hint)

    def document(self) -> Yaml:
        data = None
        self.next()
        while _kind(start := self.next()) == "DocumentStartEvent":
            value = self.value(self.next(), ())
            if value is not None and data is not None:
                raise self.error(start, "`---` begins a second YAML document", "Delete that line.")
            data = data if value is None else value
            self.next()
        return Yaml(data, self.lines)

    def check_depth(self, event: Any, depth: int) -> None:
        self.deepest = max(self.deepest, depth)
        if depth > limits.NESTING:
            raise _too_deep(self.path, event.start_mark.line + 1)

    def value(self, event: Any, keys: Keys) -> Any:
        kind, before = _kind(event), self.values
        if kind == "AliasEvent":
            return self.alias(event, keys)
        self.values += 1
        value: Any
        if kind == "ScalarEvent":
            value, depth = (None if not event.style and event.value in _NULLS else event.value), 0
        else:
            outer, self.deepest = self.deepest, 0
            self.check_depth(event, len(keys) + 1)
            value = self.mapping(keys) if kind == "MappingStartEvent" else self.sequence(keys)
            depth, self.deepest = self.deepest - len(keys), max(outer, self.deepest)
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - before, depth
        return value

    def alias(self, event: Any, keys: Keys) -> Any:
        if event.anchor not in self.anchors:
            raise self.error(event, f"`*{event.anchor}` names no finished anchor", _QUOTE_IT)
        value, size, depth = self.anchors[event.anchor]
        self.check_depth(event, len(keys) + depth)
        self.values += size
        self.aliased += size
        if self.aliased > limits.ALIASED_VALUES:
            cause = f"the YAML aliases expand to more than {limits.ALIASED_VALUES:,} values"
            raise self.error(event, cause, "Use fewer aliases.", limits.LimitError)
        return value

    def sequence(self, keys: Keys) -> list[Any]:
        items: list[Any] = []
        while _kind(event := self.next()) != "SequenceEndEvent":
            self.lines[*keys, len(items)] = event.start_mark.line + 1
            items.append(self.value(event, (*keys, len(items))))
        return items

    def mapping(self, keys: Keys) -> dict[str, Any]:
        items: dict[str, Any] = {}
        while _kind(event := self.next()) != "MappingEndEvent":
            if _kind(event) != "ScalarEvent":
                raise self.error(event, "a list or mapping stands where a key belongs", _QUOTE_IT)
            place = (*keys, event.value)
            if event.value in items:
                cause = f"duplicate key `{event.value}`: it is also on line {self.lines[place]}"
                # Two branches that pin the same file merge into a list that has its entry twice.
                if keys == ("sources",) and self.value(self.next(), place) == items[event.value]:
                    continue
                raise self.error(event, cause, "Keep one of the two.")
            self.lines[place] = event.start_mark.line + 1
            items[event.value] = self.value(self.next(), place)
        merged = items.get("<<")
        others: list[Any] = merged if isinstance(merged, list) else [merged]
        if all(isinstance(other, dict) for other in others) and "<<" in items:
            del items["<<"]
            for other in others:
                items = other | items
        return items


def _kind(event: Any) -> str:
    return type(event).__name__
