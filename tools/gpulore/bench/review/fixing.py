"""Inserts the corrections that are certain to run into a Python file, and says why it left the others."""

from __future__ import annotations

import ast
import io
import tokenize
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from gpulore.bench.review.parsing import decode_python, parse_source
from gpulore.bench.review.rules.rule import Insertion
from gpulore.support.errors import GpuloreError
from gpulore.support.files import read_bytes, require_writable, write_atomic
from gpulore.support.findings import Finding

_TAKES_A_LINE_BEFORE = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr, ast.Return, ast.If, ast.With)


class Fixed(NamedTuple):
    inserted: int
    left: dict[Finding, str]
    """The findings that were not corrected, each with the reason."""


def fix_file(path: Path, corrections: Mapping[Finding, Sequence[Insertion]]) -> Fixed:
    """Make each finding's insertions, all or none. Every other byte of the file stays as it is."""
    left = {each: why for each, wanted in corrections.items() if (why := _doubt(path, wanted))}
    made = [each for finding, wanted in corrections.items() if finding not in left for each in wanted]
    groups = sorted({(each.before.line, tuple(each.indented)) for each in made}, reverse=True)
    if not groups:
        return Fixed(0, left)
    data = read_bytes(path)
    encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0].removesuffix("-sig")
    lines = data.splitlines(keepends=True)
    for line, group in groups:
        before = lines[line - 2]
        end = before[len(before.rstrip(b"\r\n")) :]
        lines[line - 1] = b"".join(text.encode(encoding) + end for text in group) + lines[line - 1]
    try:
        _require_only_additions(path, made[0].before.source.tree, b"".join(lines), groups)
        require_writable(path)
        write_atomic(path.resolve(), b"".join(lines))
    except GpuloreError as error:
        return Fixed(0, dict.fromkeys(corrections, error.cause) | left)
    return Fixed(len(groups), left)


def _doubt(path: Path, insertions: Sequence[Insertion]) -> str:
    if path.suffix != ".py":
        return "only .py files are edited"
    if not insertions:
        return "there is no line for a wait between the work and the clock"
    for each in insertions:
        source, statement, line = each.before
        if source.path != path:
            return f"the clock is read in {source.path.name}"
        if each.doubt:
            return each.doubt
        text, above = source.rows[line - 1][1], source.rows[line - 2][1]
        starts_line = not text[: statement.col_offset].strip() and not above.endswith("\\")
        if not (starts_line and isinstance(statement, _TAKES_A_LINE_BEFORE)) or text.lstrip()[:5] in (
            "elif ",
            "elif(",
        ):
            return "the clock is not read in a statement that begins its own line"
    return ""


def _require_only_additions(
    path: Path, old: ast.Module, data: bytes, groups: Sequence[tuple[int, Sequence[str]]]
) -> None:
    """Raise unless ``data`` is the old program with one more statement for each group of lines."""
    starts, shift = set(), 0
    for line, group in reversed(groups):
        starts.add(line + shift)
        shift += len(group)
    new = parse_source(path, decode_python(data, path)).tree
    for node in ast.walk(new):
        for block in (each for _, each in ast.iter_fields(node) if isinstance(each, list)):
            block[:] = [each for each in block if not (isinstance(each, ast.stmt) and each.lineno in starts)]
    if _shape(new) != _shape(old):
        raise GpuloreError("the edit would change more than the waits", path=path)


def _shape(tree: ast.AST) -> list[tuple[type, int]]:
    return [(type(node), getattr(node, "col_offset", 0)) for node in ast.walk(tree)]
