"""Turns a Python file, a notebook or a Markdown page into one Python program."""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections.abc import Iterator
from importlib.util import decode_source
from pathlib import Path
from textwrap import dedent

from gpulore.bench.review.sources import Row, Source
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


def _parse(path: Path, code: str, rows: list[Row]) -> ast.Module:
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


def _from_parts(path: Path, text: str, parts: Iterator[list[Row]], *, fragments: bool) -> Source:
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


def _cells(path: Path, text: str) -> Iterator[list[Row]]:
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


def _fences(text: str) -> Iterator[list[Row]]:
    from markdown_it import MarkdownIt

    for token in MarkdownIt().disable("inline").parse(text):
        language = re.match(r"[\s{.]*(\w*)", token.info.lower())
        if token.type == "fence" and token.map and language and language[1] in _PYTHON_FENCES:
            yield list(enumerate(token.content.rstrip().split("\n"), token.map[0] + 2))
