"""Reading a Chrome trace's events a slice at a time, so that memory does not grow with the file.

msgspec decodes each slice. PyTorch does not always write valid JSON: it leaves quotes, backslashes and
control characters in names as they are, and writes a bare ``inf``, or nothing at all, as the value of an
argument. A slice with such an event is read one event at a time, and the fields of the damaged one are
picked from its text.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import msgspec
from msgspec import Raw, Struct, field

from gpulore.bench.analysis.traces.events import MOST_BYTES, ActivityKind, NotATrace, too_large
from gpulore.support.errors import GpuloreError

CHUNK = 1 << 17
LARGEST_EVENT = 1 << 24
GPU_CATEGORIES: dict[str, ActivityKind] = {
    "kernel": "kernel",
    "Kernel": "kernel",
    "gpu_memcpy": "copy",
    "Memcpy": "copy",
    "gpu_memset": "memset",
    "Memset": "memset",
}


class Args(Struct, frozen=True, gc=False):
    """The arguments that are needed of an event. PyTorch writes the first group, and JAX the second."""

    operator: int | None = field(name="External id", default=None)
    correlation: int | None = None
    device: int | str | None = None
    stream: int | str | None = None
    bytes: Any = None
    size: Any = None
    old_operator: int | None = field(name="external id", default=None)
    dims: Raw = field(name="Input Dims", default=Raw())
    types: Raw = field(name="Input type", default=Raw())
    strides: Raw = field(name="Input Strides", default=Raw())
    values: Raw = field(name="Concrete Inputs", default=Raw())

    name: Any = None
    correlation_id: int | str | None = None
    memcpy_details: str = ""
    step_num: int | str | None = None


class Event(Struct, frozen=True, gc=False):
    ph: str = ""
    cat: str = ""
    name: str = ""
    pid: int | str | None = None
    tid: int | str | None = None
    ts: float | None = None
    dur: float | None = None
    args: Args = Args()
    id: Any = None


_SLICE = msgspec.json.Decoder(list[Event], strict=False)
_LENIENT = json.JSONDecoder(strict=False)
_LIST = re.compile(r'\A\s*\[|"traceEvents"\s*:\s*\[')
_BETWEEN = re.compile(r"[\s,]*")
_NEXT_OBJECT = re.compile(r'\s*\{\s*"')
_KEYS = "ph|cat|name|pid|tid|ts|dur|args"
_EVENT_END = re.compile(
    rf'(?<=[}}l\d])(?:[\s,]*(?=\{{\s*"(?:{_KEYS})"\s*:))|(?<=\}})\s*(?=\]\s*(?:,\s*"traceName"|\}}?\s*\Z))'
)
_NAME = re.compile(r'"name"\s*:\s*"(.*?)"\s*,\s*"(?:ph|cat|pid|tid|ts|dur|args)"\s*:', re.DOTALL)
_FIELD = re.compile(r'"([\w ]+)"\s*:\s*(?:"([^"]*)"|(-?[\d.]+(?:[eE][-+]?\d+)?))\s*(?=[,}])')
_GPU_WORK = re.compile(
    rf'"(?:{"|".join(GPU_CATEGORIES)})"(?!\s*:)|"(?:\w+_details|registers per thread)"|\x00'
)


class TraceStream:
    """Yields the events of ``{"traceEvents": [...], ...}``, or of a bare list."""

    def __init__(self, file: IO[str], path: Path) -> None:
        self.mended = self.skipped = 0
        self._file, self._path = file, path
        self._text, self._at, self._passed = "", 0, 0
        self._around = ""

    def header(self, key: str) -> Any:
        """The value of a key beside the events, once they are read. None if it is absent or damaged."""
        found = re.search(rf'"{key}"\s*:\s*', self._around)
        try:
            return found and _LENIENT.raw_decode(self._around, found.end())[0]
        except (ValueError, RecursionError):
            return None

    def batches(self) -> Iterator[list[Event]]:
        self._open_list()
        while self._peek() != "]":
            yield self._slice() or self._one_by_one()
            if len(self._text) - self._at < CHUNK:
                self._read_more()
        self._close_list()

    def _open_list(self) -> None:
        while not (found := _LIST.search(self._text)):
            opening = self._text.lstrip()[:1]
            if opening not in ("", "{"):
                raise self.foreign("it is not JSON")
            if len(self._text) > LARGEST_EVENT or not self._read_more():
                if re.match(r'\s*\{\s*"(schemaVersion|deviceProperties|displayTimeUnit)"', self._text):
                    raise self._cut_short()
                raise self.foreign('the JSON has no "traceEvents" list' if opening else "it is blank")
        self._around, self._at = self._text[: found.end()], found.end()
        if self._peek() not in "{]":
            raise self.foreign("its list does not hold events")

    def _close_list(self) -> None:
        rest = self._text[self._at + 1 :] + self._file.read(LARGEST_EVENT)
        in_object = self._around.lstrip().startswith("{")
        if re.search(r'"traceEvents"|"ph"\s*:', rest) or (rest.strip() and not in_object):
            raise self._broken("more text follows the trace", "Give each trace a file of its own.")
        if in_object and len(rest) < LARGEST_EVENT and not rest.rstrip().endswith("}"):
            raise self._cut_short()
        self._around += rest

    def _slice(self) -> list[Event]:
        """Decode most of the buffered events in one call.

        It guesses where the last whole event ends. That is safe, because a wrong guess does not parse.
        """
        cut, tries = len(self._text), 2
        while tries and (cut := self._text.rfind("},", self._at, cut)) >= 0:
            if not _NEXT_OBJECT.match(self._text, cut + 2):  # C++ names are full of "},"
                continue
            try:
                events = _SLICE.decode(f"[{self._text[self._at : cut + 1]}]")
            except (ValueError, RecursionError):
                tries -= 1
            else:
                self._at = cut + 2
                return events
        return []

    def _one_by_one(self) -> list[Event]:
        events, stop = [], self._passed + len(self._text)
        while self._passed + self._at < stop and self._peek() != "]":
            if event := self._event():
                events.append(event)
        return events

    def _event(self) -> Event | None:
        while True:
            try:
                value, end = _LENIENT.raw_decode(self._text, self._at)
            except (ValueError, RecursionError):
                # Either the event is damaged, or the buffer ends inside it.
                found = _EVENT_END.search(self._text, self._at + 1)
                if found and self._text[found.end()] == "{":
                    return self._salvage(found.end())
                if not self._read_more():
                    if found:
                        return self._salvage(found.end())
                    raise self._cut_short() from None
                continue
            try:
                (event,) = _SLICE.decode(msgspec.json.encode([value]))
            except (ValueError, RecursionError):
                return self._salvage(end)
            if not (event.ph or value == {}) or not re.match(r"\s*(?:[,\]{]|\Z)", self._text[end : end + 80]):
                # A quote and a brace in a name closed the event early, or this is a piece of one.
                found = _EVENT_END.search(self._text, end)
                return self._salvage(found.end() if found and isinstance(value, dict) else end)
            self._at = end
            return event

    def _salvage(self, end: int) -> Event | None:
        """Mend the damaged event that ends at ``end``, or skip it if it cannot be GPU work."""
        text = self._text[self._at : end]
        event = _picked_fields(text)
        if event is None and _GPU_WORK.search(text):
            cause = "the JSON is damaged where it may describe GPU work"
            raise self._broken(cause, "Copy the file again, or record the trace again.")
        self.mended += event is not None
        self.skipped += event is None
        self._at = end
        return event

    def _peek(self) -> str:
        """Skip to the next event, and return its first character."""
        while True:
            between = _BETWEEN.match(self._text, self._at)
            if between and between.end() < len(self._text):
                self._at = between.end()
                return self._text[self._at]
            if not self._read_more():
                raise self._cut_short()

    def _read_more(self) -> bool:
        left = len(self._text) - self._at
        if left > 2 * LARGEST_EVENT:
            raise self._broken(f"one event is larger than {LARGEST_EVENT >> 20} MB", "Check the file.")
        if self._passed > MOST_BYTES:
            raise too_large(self._path)
        if more := self._file.read(max(CHUNK, left)):
            self._passed += self._at
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _cut_short(self) -> GpuloreError:
        hint = "Copy it again, or let the profiler finish writing it."
        return GpuloreError("the trace is cut short", path=self._path, hint=hint)

    def _broken(self, cause: str, hint: str) -> GpuloreError:
        """The error, with its line. Lines are counted only here, since that would slow every read."""
        self._file.seek(0)
        line, left = 1, self._passed + self._at
        while left > 0 and (text := self._file.read(min(left, CHUNK))):
            line, left = line + text.count("\n"), left - len(text)
        return GpuloreError(cause, path=self._path, line=line, hint=hint)

    def foreign(self, why: str) -> GpuloreError:
        hint = "Give a trace from `export_chrome_trace`, `jax.profiler.trace` or `nsys export --type sqlite`."
        return NotATrace(f"not a profiler trace: {why}", path=self._path, hint=hint)


def _picked_fields(text: str) -> Event | None:
    """The event in a text that is not JSON. None unless the text holds one event, with its times."""
    if not (name := _NAME.search(text)) or "\0" in text:
        return None
    rest = text[: name.start()] + text[name.end(1) + 1 :]
    head, _, tail = rest.partition('"args"')
    fields, args = (
        {key: string or number for key, string, number in _FIELD.findall(part)} for part in (head, tail)
    )
    fields = {key: args[key] for key in ("ph", "cat", "pid", "tid", "ts", "dur") if key in args} | fields
    once = all(len(re.findall(rf'"{key}"\s*:', text)) <= 1 for key in ("ph", "ts"))
    needed = {"ts", "dur", "pid", "tid"} if fields.get("ph") == "X" else {"ph"}
    if (
        not once
        or not needed <= fields.keys()
        or (_GPU_WORK.search(rest) and fields.get("cat") not in GPU_CATEGORIES)
    ):
        return None
    try:
        values = {**_numbered(fields), "name": name[1], "args": _numbered(args)}
        return msgspec.convert(values, Event, strict=False)
    except ValueError:
        return None


def _numbered(fields: dict[str, str]) -> dict[str, str | int]:
    return {key: int(value) if value.isdecimal() else value for key, value in fields.items()}
