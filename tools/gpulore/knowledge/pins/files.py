"""The passage of a claim that rests on a file of the repository: a log, a table, a trace or a record."""

from __future__ import annotations

import gzip
import io
import re
import zlib
from contextlib import suppress

from gpulore.knowledge.library.model import CitedFile, Claim
from gpulore.knowledge.pins import limits
from gpulore.knowledge.pins.errors import NoPassage
from gpulore.knowledge.pins.passages.text import Passage, SourceText

_RECORD = re.compile(rb'\s*\{\s*"format": \d+,\s*"kind": "')
_SAMPLES = re.compile(rb"\[(?:[-+.\de]+, ){8,}[-+.\de]+\]")


def file_text(path: str, file: CitedFile) -> SourceText:
    """A gzipped file is read unpacked. A record's raw samples are left out: one would match any number."""
    data = file.data
    with suppress(OSError, EOFError, zlib.error):
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.FILE_BYTES)
    return SourceText(_SAMPLES.sub(b"[...]", data) if _RECORD.match(data) else data, path)


def file_passage(claim: Claim, file: CitedFile) -> Passage:
    """The passage that the claim names, or the whole file. One that is not text has no lines."""
    text = file_text(claim.file or "", file)
    if claim.at:
        return text.locate(claim.at)
    try:
        return Passage(text.outline.lines)
    except NoPassage:
        return Passage(())
