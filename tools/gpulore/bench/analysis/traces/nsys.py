"""Nsight Systems' SQLite export. It has a table only for the kinds of event that occurred."""

from __future__ import annotations

import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from sys import intern
from typing import Any

from gpulore.bench.analysis.traces.events import (
    MOST_OPERATIONS,
    Activity,
    ActivityKind,
    Events,
    Span,
    Thread,
    call_kind,
    host_cause,
    region_name,
    too_large,
)
from gpulore.support.errors import GpuloreError

_TABLES: dict[ActivityKind, str] = {
    "kernel": "CUPTI_ACTIVITY_KIND_KERNEL",
    "copy": "CUPTI_ACTIVITY_KIND_MEMCPY",
    "memset": "CUPTI_ACTIVITY_KIND_MEMSET",
    "graph": "CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
}
_DIRECTIONS = {1: "HtoD", 2: "DtoH", 8: "DtoD", 9: "HtoH", 10: "PtoP", 11: "HtoD", 12: "DtoH", 13: "DtoD"}
_MEMORIES = {0: "Pageable", 1: "Pinned", 2: "Device", 3: "Array", 4: "Managed", 5: "Device"}
_NVTX_RANGES = (59, 60, 70, 71)  # push/pop and start/end, each also from a text file
_EXPORT = "Export it again with `nsys export --type sqlite`."

_Launches = dict[tuple[Any, Any], Span]


def read_nsys(path: Path, head: bytes) -> Events:
    # SQLite notices a missing page only when it reads it, so check the header's page size times its count.
    if path.stat().st_size < int.from_bytes(head[16:18]) * int.from_bytes(head[28:32]):
        raise GpuloreError("the export is cut short", path=path, hint=_EXPORT)
    try:
        # Immutable: read it without locks or side files, as a read-only folder demands.
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            export = _Export(connection)
            if "StringIds" not in export.tables:
                _refuse_other_profilers(export.tables, path)
                raise GpuloreError("this database is not an Nsight Systems export", path=path, hint=_EXPORT)
            if export.operations() > MOST_OPERATIONS:
                raise too_large(path)
            return export.events()
    except (sqlite3.DatabaseError, TypeError, ValueError) as error:
        raise GpuloreError(f"the export is cut short or damaged ({error})", path=path, hint=_EXPORT) from None


def _refuse_other_profilers(tables: set[str], path: Path) -> None:
    if "StringTable" in tables:
        raise GpuloreError(
            "it is nvprof's database, which is not read", path=path, hint="Record with `nsys profile`."
        )
    if any(table.startswith("rocpd_") for table in tables):
        hint = "On ROCm, record with PyTorch's profiler."
        raise GpuloreError("it is a ROCm profiler's database, which is not read", path=path, hint=hint)


def _us(nanoseconds: int | None) -> float:
    return math.nan if nanoseconds is None else nanoseconds / 1e3


@lru_cache(maxsize=1024)
def _thread(global_id: int | None) -> Thread:
    """The low 24 bits of a global id are the thread, and the rest are the process."""
    return divmod(global_id or 0, 1 << 24)


class _Export:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
        self._strings: dict[int, str] = dict(self._rows("StringIds", "id", "value"))
        # Each process numbers the GPUs that it can see from 0.
        devices = self._rows("TARGET_INFO_CUDA_DEVICE", "pid", "cudaId", "gpuId")
        self._gpus = {(pid, number): gpu for pid, number, gpu in devices if gpu is not None}
        self._unmapped: dict[Any, set[Any]] = defaultdict(set)

    def operations(self) -> int:
        tables = self.tables & set(_TABLES.values())
        return sum(
            self._connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables
        )

    def events(self) -> Events:
        events = Events("Nsight Systems")
        events.gpus = sorted({name for (name,) in self._rows("TARGET_INFO_GPU", "name") if name})
        launches = self._read_calls(events)
        for kind in _TABLES:
            events.activities.extend(self._activities(kind, launches))
        if any(len(processes) > 1 for processes in self._unmapped.values()):
            events.notes.append(
                "has several processes with the same device number, and no table that maps those to cards. "
                "They are read as one GPU; if they are not, record each process in a file of its own."
            )
        columns = ("start", "end", "eventType", "text", "textId", "globalTid")
        for start, end, event_type, text, text_id, thread in self._rows("NVTX_EVENTS", *columns):
            name = text or self._strings.get(text_id)
            if event_type in _NVTX_RANGES and name and end is not None:
                events.spans.append(Span(intern(region_name(name)), _us(start), _us(end), _thread(thread)))
        events.helper_threads = {
            _thread(thread)
            for name, thread in self._rows("ThreadNames", "nameId", "globalTid")
            if self._strings.get(name, "").startswith("pt_autograd")
        }
        return events

    def _read_calls(self, events: Events) -> _Launches:
        launches: _Launches = {}
        columns = ("start", "end", "globalTid", "correlationId", "nameId", "returnValue")
        for start, end, thread, correlation, name, error in self._rows(
            "CUPTI_ACTIVITY_KIND_RUNTIME", *columns
        ):
            call = Span(self._strings.get(name, ""), _us(start), max(_us(start), _us(end)), _thread(thread))
            # Each process numbers its calls from one; a driver call shares its runtime call's number.
            if launches.setdefault((call.thread[0], correlation), call) is not call:
                continue
            if call_kind(call.name):
                events.calls += [] if error and "Launch" in call.name else [call]
            elif host_cause(call.name):
                events.functions.append(call)
        return launches

    def _activities(self, kind: ActivityKind, launches: _Launches) -> Iterator[Activity]:
        place = ("start", "end", "deviceId", "globalPid", "contextId", "streamId", "correlationId")
        for row in self._rows(
            _TABLES[kind], *place, "demangledName", "graphId", "bytes", "copyKind", "srcKind", "dstKind"
        ):
            (
                start,
                end,
                device,
                process,
                context,
                stream,
                correlation,
                name_id,
                graph,
                size,
                way,
                *memories,
            ) = row
            if kind == "copy":
                name = f"Memcpy {_DIRECTIONS.get(way, '')}".strip()
                if all(memory in _MEMORIES for memory in memories):
                    name += f" ({' -> '.join(_MEMORIES[memory] for memory in memories)})"
            else:
                name, size = self._strings.get(name_id) or kind.capitalize(), None
                name += f" {graph}" if kind == "graph" and graph else ""
            times = (_us(start), _us(end)) if start or end else (math.nan, math.nan)
            queue = None if stream is None else (process, context, stream)
            pid = _thread(process)[0]
            if (gpu := self._gpus.get(((process or 0) >> 24 & 0xFFFFFF, device))) is None:
                self._unmapped[gpu := device].add(pid)
            launch = launches.get((pid, correlation)) if correlation else None
            yield Activity(kind, name, *times, gpu, queue, size, launch, unnumbered=not correlation)

    def _rows(self, table: str, *columns: str) -> Iterator[Any]:
        """No rows for an absent table, and None for a column that this version or table lacks."""
        if table not in self.tables:
            return iter(())
        present = {row[1] for row in self._connection.execute(f"PRAGMA table_info({table})")}
        wanted = ", ".join(f'"{column}"' if column in present else "NULL" for column in columns)
        return self._connection.execute(f"SELECT {wanted} FROM {table}")
