"""Turns a Python file, a notebook or a Markdown page into one Python program that knows its lines."""

from __future__ import annotations

import ast
import json
import re
import warnings
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from gpulore.support.errors import GpuloreError
from gpulore.support.files import read_bytes, read_text
from gpulore.support.records import parse_json

SUFFIXES = (".py", ".ipynb", ".md")
OTHER_LANGUAGES = {
    **dict.fromkeys((".cu", ".cuh"), "CUDA C++"),
    **dict.fromkeys((".c", ".cc", ".cpp", ".hip"), "C or C++"),
    **dict.fromkeys((".sh", ".bash"), "a shell script"),
}
MAX_BYTES = 50 * 2**20
_PYTHON_FENCES = ("python", "py", "python3", "ipython", "ipython3")
_TIMING_MAGIC = re.compile(
    r"(\s*)(?:\w+\s*=\s*)?(%%?)(timeit|time)\b((?:\s+-(?:[nrp]\s*\d+|[oqtc]+\b))*)\s*(.*)"
)
_OTHER_MAGIC = re.compile(
    r"(\s*)(?:[\w, ]+=\s*)?(?:![^=]|%[A-Za-z%])|(\s*)(?:\?[\w?]|[\w.]+\?+$|pip install )"
)

_Row = tuple[int, str]
"""A line's number in the file, and its text."""


FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef


class Position(NamedTuple):
    parent: ast.AST
    block: str
    """The field of the parent that holds the statement, such as ``orelse``."""
    at: int


@dataclass(eq=False)
class Source:
    path: Path
    text: str
    rows: list[_Row]
    """For each line of the program, what the user wrote and where."""
    tree: ast.Module
    problems: list[GpuloreError] = field(default_factory=list)
    """The notebook cells that do not parse, and were left out."""
    shown: set[ast.stmt] = field(default_factory=set)
    """The last statement of each notebook cell, whose value the notebook prints."""
    part_starts: list[int] = field(default_factory=list)
    """The line of the program on which each notebook cell begins."""
    _mentions: dict[str, bool] = field(default_factory=dict)

    @cached_property
    def code(self) -> str:
        return "\n".join(text for _, text in self.rows)

    def line_in_file(self, line: int) -> int:
        return self.rows[line - 1][0]

    def cell_of(self, line: int) -> int:
        return bisect(self.part_starts, line)

    def mentions(self, pattern: str) -> bool:
        if pattern not in self._mentions:
            self._mentions[pattern] = bool(re.search(pattern, self.code))
        return self._mentions[pattern]

    @cached_property
    def positions(self) -> dict[ast.AST, Position]:
        """Where each statement stands."""
        found: dict[ast.AST, Position] = {}
        pending: list[ast.AST] = [self.tree]
        for node in pending:
            for block in ("body", "orelse", "finalbody", "handlers", "cases"):
                children = getattr(node, block, ())
                found.update((each, Position(node, block, at)) for at, each in enumerate(children))
                pending += children
        return found

    def ancestry(self, statement: ast.AST) -> Iterator[Position]:
        """The position of a statement, then that of each statement around it."""
        while position := self.positions.get(statement):
            yield position
            statement = position.parent

    def functions_around(self, statement: ast.AST) -> list[FunctionNode]:
        """From the inside out."""
        return [each.parent for each in self.ancestry(statement) if isinstance(each.parent, FunctionNode)]

    def nodes_near(self, pattern: str) -> Iterator[tuple[ast.AST, ast.stmt]]:
        """The nodes of the statements that span a line which matches ``pattern``, each with its statement."""
        search = re.compile(pattern).search
        lines = [at for at, (_, text) in enumerate(self.rows, 1) if search(text)]
        for statement in self.positions if lines else ():
            if isinstance(statement, ast.stmt):
                first = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
                at = bisect(lines, first - 1)
                if at < len(lines) and lines[at] <= (statement.end_lineno or 0):
                    pending: list[ast.AST] = [statement]
                    for node in pending:
                        yield node, statement
                        pending += (each for each in ast.iter_child_nodes(node) if each not in self.positions)

    def words_around(self, statement: ast.stmt) -> str:
        """The comments beside a statement, and the name and summary of its function or module."""
        holder = next(iter(self.functions_around(statement)), None)
        line = getattr(statement, "lineno", 0)
        comments = [text.partition("#")[2] for _, text in self.rows[max(line - 2, 0) : line + 1]]
        summary = (ast.get_docstring(holder or self.tree, clean=False) or "").strip().partition("\n")[0]
        return " ".join([*comments, f"def {holder.name}" if holder else "", summary])

    def is_in_string(self, line: int, column: int) -> bool:
        at = line, len(self.rows[line - 1][1][:column].encode(errors="replace"))
        return any(start <= at < end for start, end in self._strings.get(line, ()))

    @cached_property
    def _strings(self) -> dict[int, list[tuple[tuple[int, int], tuple[int, int]]]]:
        """For each line, where the strings on it begin and end."""
        found = defaultdict(list)
        for each in ast.walk(self.tree):
            if isinstance(each, ast.Constant | ast.JoinedStr) and each.end_lineno:
                span = (each.lineno, each.col_offset), (each.end_lineno, each.end_col_offset or 0)
                for line in range(each.lineno, each.end_lineno + 1):
                    found[line].append(span)
        return found


def read_source_text(path: Path) -> str:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise GpuloreError("it is larger than 50 MiB", path=path, hint="Review a copy with the code alone.")
    if path.suffix.lower() in (".ipynb", ".md", *OTHER_LANGUAGES):
        return read_text(path, "replace")
    return decode_python(read_bytes(path), path)


def decode_python(data: bytes, path: Path) -> str:
    try:
        return decode_source(data)
    except (SyntaxError, UnicodeError, LookupError) as error:
        hint = "Save it as UTF-8, or name its encoding in a `# coding:` line."
        raise GpuloreError(f"Python cannot decode it: {error}", path=path, hint=hint) from None


def parse_source(path: Path, text: str) -> Source:
    suffix = path.suffix.lower()
    if suffix == ".ipynb":
        return _from_parts(path, text, _cells(path, text), fragments=False)
    if suffix == ".md":
        return _from_parts(path, text, _fences(text), fragments=True)
    rows = list(enumerate(text.split("\n"), 1))
    return Source(path, text, rows, _parse(path, text, rows))


def _parse(path: Path, code: str, rows: list[_Row]) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):  # such as invalid escapes in the user's strings
            return ast.parse(code)
    except SyntaxError as error:
        cause, line = error.msg, min(error.lineno or 1, len(rows))
    except (ValueError, RecursionError, MemoryError):
        cause, line = "it holds a zero byte, or is nested too deeply", 1
    hint = "Correct it, or run gpulore with a Python that is as new as the file's."
    raise GpuloreError(
        f"this does not parse as Python: {cause}", path=path, line=rows[line - 1][0], hint=hint
    )


def _from_parts(path: Path, text: str, parts: Iterator[list[_Row]], *, fragments: bool) -> Source:
    """Join the parts that parse. With ``fragments`` it is no fault that one does not."""
    source = Source(path, text, [], ast.Module([], []))
    for written in filter(None, parts):
        rows = [*written, (written[0][0], "")]  # a spare line, where the clock of a `%%time` cell stops
        try:
            tree = _parse(path, dedent("\n".join(line for _, line in rows)), rows)
        except GpuloreError:
            try:
                tree = _parse(path, "\n".join(_without_magics([line for _, line in rows])), rows)
            except GpuloreError as error:
                source.problems += [] if fragments else [error]
                continue
        source.tree.body += ast.increment_lineno(tree, len(source.rows)).body
        source.part_starts += [] if fragments else [len(source.rows) + 1]
        source.rows += rows
        source.shown.update([] if fragments else tree.body[-1:])
    return source


def _without_magics(lines: list[str]) -> list[str]:
    """Rewrite IPython's timing magics as calls that the interpreter knows, and blank the others."""
    code, last, continued = [], "", False
    for line in lines[:-1]:
        if continued:
            code.append("")
        elif timed := _TIMING_MAGIC.fullmatch(line):
            indent, percent, magic, options, statement = timed.groups()
            number = re.search(r"-n\s*(\d+)", options)
            start = f"__ipython__.{magic}({int(number[1]) if number else None})"
            if percent == "%%":
                code.append(f"{statement}; {start}" if statement and statement[0] != "#" else start)
                last = "__ipython__.stop()"
            else:
                code.append(f"{indent}with {start}: {statement if statement[:1] not in '#' else 'pass'}")
            continue
        elif line.startswith("%%") and not line.startswith(("%%capture", "%%prun")):
            return [""]  # the cell is in another language
        elif other := _OTHER_MAGIC.match(line):
            code.append(f"{other[1] or other[2] or ''}pass")
        else:
            code.append(line)
            continue
        continued = line.endswith("\\")
    return [*code, last]


def _cells(path: Path, text: str) -> Iterator[list[_Row]]:
    """The code cells. Each line is numbered by where it stands in the notebook's JSON."""
    notebook = parse_json(text, path)
    try:
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in notebook["cells"]]
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python").lower()
    except (TypeError, KeyError, AttributeError):
        raise GpuloreError(
            "it is not a notebook of format 4", path=path, hint="Save it from Jupyter."
        ) from None
    if not language.startswith("python"):
        return
    keys = re.finditer(r'(?<!\\)"source"\s*:\s*(\[[ \t]*\n)?', text)
    line, offset = 1, 0
    for kind, code in cells:
        key = next((each for each in keys if _holds(text, each, code)), None)
        if key:
            line, offset = line + text.count("\n", offset, key.end()), key.end()
        if kind == "code":
            lines = re.split(r"\r\n?|\n", code.rstrip())
            yield [(line + (at if key and key[1] else 0), each) for at, each in enumerate(lines)]


def _holds(text: str, key: re.Match[str], code: str) -> bool:
    """Whether this ``source`` key is the cell's own, and not one in metadata or an output."""
    value = json.JSONDecoder().raw_decode(text, key.start(1) if key[1] else key.end())[0]
    return isinstance(value, str | list) and "".join(map(str, value)) == code


def _fences(text: str) -> Iterator[list[_Row]]:
    from markdown_it import MarkdownIt

    for token in MarkdownIt().disable("inline").parse(text):
        language = re.match(r"[\s{.]*(\w*)", token.info.lower())
        if token.type == "fence" and token.map and language and language[1] in _PYTHON_FENCES:
            yield list(enumerate(token.content.rstrip().split("\n"), token.map[0] + 2))
