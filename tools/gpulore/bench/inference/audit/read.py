"""Reads a file's results: finds its tables and JSON objects, and hands each to the reader of its tool."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from gpulore.bench.analysis.file_kinds import refuse_known_kind
from gpulore.bench.analysis.other_output import explained
from gpulore.bench.inference.audit.plausible import screened
from gpulore.bench.inference.audit.readers import aiperf, generation, guidellm, llama_bench, sglang, vllm
from gpulore.bench.inference.audit.readers.entry import Entry
from gpulore.bench.inference.audit.result import Result
from gpulore.support.errors import GpuloreError
from gpulore.support.files import decode_text, read_limited, within_memory
from gpulore.support.records import Json, parse_json

MOST_MEGABYTES, MOST_RESULTS = 100, 50_000

# An object goes to the first reader whose key it has. SGLang writes vLLM's keys too, and vLLM's metadata
# may use the others' keys.
_READERS = [module.READER for module in (sglang, vllm, llama_bench, guidellm, aiperf, generation)]
_BY_KEY = {key: read for reader in _READERS for key, read in reader.by_key.items()}
_HINT = (
    "Name a record of `gpulore.time_generation`, the output of llama-bench, `vllm bench` or SGLang's serving "
    "benchmark, or the JSON report of guidellm or AIPerf."
)
_SMALLER = "Split it, or save the results without each request's details."
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_KEY = re.compile(rf'(?:{"|".join(key for key in _BY_KEY if key != "kind")})"\s*:')
# A brace or bracket begins JSON only before a key or an object: "[12:00] INFO" and "{'a': 1}" are log lines.
_TOKEN = re.compile(
    r'\s*+(?:(?P<object>(?=\{\s*+(?:["}]|\Z)))'
    r"|(?P<open>\[(?=[ \t]*+(?:[{\]\n]|\Z)))|(?P<close>\])|,|(?P<log>.+))"
)
_LOG_KEYS = ("level", "levelname", "severity")
_DECODER = json.JSONDecoder()


def read_results(path: Path) -> list[Result]:
    """Read any number of tables, objects and lists of objects, with log lines between them."""
    with within_memory(path, _SMALLER):
        text = _text(path)
        try:
            results = list(islice(_results(text, str(path)), MOST_RESULTS + 1))
            if not results:
                raise GpuloreError("it holds no benchmark result", path=path, hint=_HINT)
        except GpuloreError as error:
            raise explained(error, text, "audit") from None
    if len(results) > MOST_RESULTS:
        raise GpuloreError(
            f"it has more than the limit of {MOST_RESULTS:,} results", path=path, hint=_SMALLER
        )
    return results


def _text(path: Path) -> str:
    refuse_known_kind(data := read_limited(path, MOST_MEGABYTES, _SMALLER), path, "a benchmark result")
    text = decode_text(data, path, "replace")  # a log may hold any bytes
    return _COLOUR.sub("", text).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page


def _results(text: str, path: str) -> Iterator[Result]:
    lines = text.split("\n")
    scanned = (entry for reader in _READERS for scan in reader.tables for entry in scan(lines, path))
    tables = sorted(islice(scanned, MOST_RESULTS + 1), key=lambda entry: entry.line)
    for entry in tables:
        yield from _read(entry)
    if not tables or _KEY.search(text):  # any other JSON beside a table is part of the log
        for entry in _objects(text, path):
            if entry.data.keys() & _BY_KEY or not (tables or entry.data.keys() & _LOG_KEYS):
                yield from _read(entry)


def _read(entry: Entry) -> Iterator[Result]:
    read = next((read for key, read in _BY_KEY.items() if key in entry.data), None)
    if read is None:
        cause = "not a benchmark result that gpulore knows"
        raise GpuloreError(cause, path=entry.path, line=entry.line, hint=_HINT)
    for result in read(entry):
        yield screened(replace(result, impossible=tuple(entry.impossible)))
        entry.impossible.clear()


def _objects(text: str, path: str) -> Iterator[Entry]:
    """Yield each JSON object that stands alone or in a list. Log lines may come between items too."""
    line, counted, offset, in_list = 1, 0, 0, False
    while token := _TOKEN.match(text, offset):
        offset = token.end()
        line, counted = line + text.count("\n", counted, offset), offset
        if token.lastgroup == "object":
            data, offset = _decode(text, offset, line, path)
            yield Entry(data, path, line, [])
        elif token.lastgroup in ("open", "close"):
            in_list = token.lastgroup == "open"
        elif token.lastgroup == "log" and _KEY.search(token["log"]):
            hint = "Restore its beginning, or remove what stands before it on the line."
            raise GpuloreError("not JSON, though it has part of a result", path=path, line=line, hint=hint)
    if in_list:
        line += text.count("\n", counted)
        raise GpuloreError("the JSON is cut short", path=path, line=line, hint="Write the file again.")


def _decode(text: str, start: int, line: int, path: str) -> tuple[Json, int]:
    try:
        return _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        # parse_json raises with the cause. The blanks keep the line and column right.
        column = start - text.rfind("\n", 0, start) - 1
        parse_json("\n" * (line - 1) + " " * column + text[start:], path)
        raise
