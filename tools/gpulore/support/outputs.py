"""Saves what a command made. An output replaces only an earlier output of the same kind.

A kind is a record's ``kind``, such as ``comparison``, or ``COMMAND page`` for the page of a command.
"""

from __future__ import annotations

import re
from pathlib import Path

from gpulore.support.errors import GpuloreError
from gpulore.support.files import open_text, read_bytes, require_writable, write_atomic

# How each kind of file begins. Only the beginning is read, so a damaged or conflicted one is still known.
_RECORD = re.compile(r'\s*\{\s*"format":\s*\d+,\s*"kind":\s*"(\w+)"')
_NEXT_RECORD = re.compile(rb'\}\s*\{\s*"format":')  # as after `>> history.json`
_MARKDOWN = re.compile(r"<!-- format: \d+\. Written by `gpulore (\w+)`")
_HTML = re.compile(
    r'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<meta name="viewport" [^>]*>\n'
    r'(?:<meta name="generator" content="gpulore ?(\w*)">'
    # Releases up to 9a4c151 named no generator.
    r"|<title>[^<]*</title>\n<style>\n:root \{ color-scheme: light dark; --(?:good: #0a7355|line: #8884);)"
)
_ANY_PAGE = "page"  # it does not say which command it is from


def kind_of(path: Path) -> str | None:
    """The kind of output that a file is, or None if gpulore did not write it."""
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file, open_text(file, path, "replace") as text:
            head = text.read(2**16)
    except (OSError, GpuloreError):
        return None
    if record := _RECORD.match(head):
        return record[1]
    page = _MARKDOWN.match(head) or _HTML.match(head)
    return page and (f"{page[1]} page" if page[1] else _ANY_PAGE)


def require_replaceable(
    path: Path, kind: str, hint: str = "Choose another path, or delete the file."
) -> None:
    """Raise unless an output of this kind may be written to ``path``. Call it before long work.

    An empty file may be, since ``mktemp`` leaves one.
    """
    require_writable(path)
    if not path.is_file() or not path.stat().st_size:
        return
    found = kind_of(path)
    if found != kind and not (found == _ANY_PAGE and kind.endswith(_ANY_PAGE)):
        what = f"gpulore's {_noun(found)}" if found else "a file that gpulore did not write"
        raise GpuloreError(f"the {_noun(kind)} would overwrite {what}", path=path, hint=hint, kind="usage")
    if not kind.endswith(_ANY_PAGE) and _NEXT_RECORD.search(read_bytes(path)):
        cause = f"the {_noun(kind)} would overwrite a collection of records"
        raise GpuloreError(cause, path=path, hint=hint, kind="usage")


def write_output(path: Path, kind: str, text: str) -> None:
    require_replaceable(path, kind)
    write_atomic(path, text)


def _noun(kind: str) -> str:
    return kind if kind.endswith(_ANY_PAGE) else f"{kind} record"
