"""The ranks of one run: reading a folder of traces, and finding the straggler that the others wait for."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from gpulore.bench.analysis.traces.events import Cause, NotATrace, too_large
from gpulore.bench.analysis.traces.notes import run_notes
from gpulore.bench.analysis.traces.parts import Part, Split, in_number_order
from gpulore.bench.analysis.traces.read import read_trace
from gpulore.bench.analysis.traces.summary import RunSummary, summarise
from gpulore.bench.analysis.traces.timeline import step_timeline
from gpulore.support.errors import GpuloreError
from gpulore.support.process import map_in_processes
from gpulore.support.report import Timeline, code_span

MOST_RANKS = 1024
STRAGGLER_SHARE = 0.05
"""A rank is a straggler if the others wait for it for more than this share of a step."""
_MOST_WORKERS = 8
_SUFFIXES = (".json", ".json.gz", ".sqlite")
_PLACE = re.compile(r"(?<=-)[TDPE]P-\d+")
"""SGLang names a file by its place in each kind of parallelism."""


class RankRow(Struct, frozen=True):
    """One GPU's average step."""

    rank: int
    path: str
    step: Split
    waits_us: float | None
    """How much longer it spends in collectives than the rank that spends least."""


class Straggler(Struct, frozen=True):
    rank: int
    others_wait_us: float
    excess: Part | None
    """The part of a step in which it most exceeds the other ranks, and by how much."""


class Job(Struct, frozen=True):
    path: str
    ranks: list[RankRow]
    straggler: Straggler | None


class Rank(NamedTuple):
    run: RunSummary
    notes: list[str]
    timeline: Timeline | None
    processes: list[str]
    """The id of each, without the label that merging gives it."""


class Folder(NamedTuple):
    path: Path
    ranks: list[Rank]
    notes: list[str]


def read_folder(folder: Path, *, step: str | None, steps: int | None, draw: bool = False) -> Folder:
    """Summarise each trace of a folder in a process of its own, which also bounds the memory."""
    paths = traces_in(folder)
    try:
        read = partial(_read_rank, step=step, steps=steps, draw=draw)
        results = map_in_processes(read, paths, _MOST_WORKERS)
    except BrokenExecutor:  # the system ended a worker, as it does when memory runs out
        raise too_large(folder) from None
    ranks = [result for result in results if isinstance(result, Rank)]
    notes = [
        f"{code_span(str(result.path))} is left out: {result.cause}."
        for result in results
        if isinstance(result, NotATrace)
    ]
    if not ranks:
        raise next(result for result in results if isinstance(result, NotATrace))
    repeats = dict(_repeats(ranks))
    notes += [f"{code_span(path)} is left out: {why}." for path, why in repeats.items()]
    ranks = [rank for rank in ranks if rank.run.path not in repeats]
    _require_each_once(ranks, folder)
    if any(rank.run.rank is None for rank in ranks):
        if len(ranks) > 1 and not set.intersection(
            *({row.name for row in rank.run.by_kernel} for rank in ranks)
        ):
            cause = "its traces name no rank and share no kernel, so they are not the ranks of one run"
            raise GpuloreError(cause, path=folder, hint="Give one of its files, or two to compare.")
        ranks = [rank._replace(run=replace(rank.run, rank=index)) for index, rank in enumerate(ranks)]
        notes += ["The traces do not say which rank they are, so they are numbered by name."] * (
            len(ranks) > 1
        )
    ranks.sort(key=lambda rank: rank.run.rank or 0)
    return Folder(folder, ranks, notes)


def _repeats(ranks: Sequence[Rank]) -> Iterator[tuple[str, str]]:
    """The files whose processes others hold too, and why. SGLang writes a merged trace beside its ranks'."""
    for merged in (rank for rank in ranks if len(rank.processes) > 1):
        own = [rank for rank in ranks if len(rank.processes) == 1 and rank.processes[0] in merged.processes]
        if len(own) >= len(merged.processes):
            yield merged.run.path, "it merges the traces of several ranks"
        else:
            yield from ((rank.run.path, "the merged trace holds it too") for rank in own)


def _require_each_once(ranks: Sequence[Rank], folder: Path) -> None:
    seen: dict[str, str] = {}
    for rank in ranks:
        name = Path(rank.run.path).name
        place = "-".join(_PLACE.findall(name)) if rank.run.rank is None else str(rank.run.rank)
        if place in seen:
            hint = "Keep one trace of each rank in a folder. To compare two runs, give both paths."
            raise GpuloreError(f"{seen[place]} and {name} are both rank {place}", path=folder, hint=hint)
        if place:
            seen[place] = name


def traces_in(folder: Path) -> list[Path]:
    """The traces at the first depth that has any. JAX puts two copies three folders down."""
    for depth in range(4):
        found = [path for path in folder.glob("*/" * depth + "*") if path.name.endswith(_SUFFIXES)]
        found = [path for path in found if path.is_file() and not path.name.startswith(".")]
        found = [path for path in found if path.name != "perfetto_trace.json.gz"] or found
        if len(found) > MOST_RANKS:
            raise GpuloreError(
                f"it has more than {MOST_RANKS:,} traces", path=folder, hint="Keep a sample of the ranks."
            )
        if found:
            return sorted(found, key=lambda path: in_number_order(str(path)))
    hint = "Give a folder with one .json, .json.gz or .sqlite trace for each rank."
    raise GpuloreError("the folder holds no trace", path=folder, hint=hint)


def _read_rank(path: Path, *, step: str | None, steps: int | None, draw: bool) -> Rank | NotATrace:
    try:
        trace = read_trace(path, step=step, steps=steps)
    except NotATrace as error:
        return error
    run = summarise(trace)
    processes = [str(each).rpartition(" ")[2] for each in {call.thread[0] for call in trace.events.calls}]
    return Rank(run, list(run_notes(trace, run)), step_timeline(trace) if draw else None, processes)


def job(path: Path | str, runs: Sequence[RunSummary]) -> Job:
    """Set the GPUs of these runs side by side. Where a trace has several, all are numbered in order."""
    steps = [(run, step) for run in runs for step in _steps(run)]
    numbers = [run.rank or 0 for run in runs] if len(steps) == len(runs) else range(len(steps))
    # A collective ends on all ranks together, so the rank that joins last spends least time in it. That holds
    # whatever the ranks' clocks say, but only for like steps that have lost no work.
    times = [step.communication_us or 0.0 for _, step in steps]
    comparable = (
        len(steps) > 1
        and all(times)
        and all(run.largest for run in runs)
        and len({not run.steps for run in runs}) == 1
    )
    rows = [
        RankRow(number, run.path, _only_split(step), round(time - min(times), 3) if comparable else None)
        for number, (run, step), time in zip(numbers, steps, times, strict=True)
    ]
    return Job(str(path), rows, _straggler(rows) if comparable else None)


def _steps(run: RunSummary) -> Sequence[Split]:
    return run.by_gpu or [run.per_step]


def _only_split(step: Split) -> Split:
    return Split(**{field: getattr(step, field) for field in Split.__struct_fields__})


def _straggler(rows: Sequence[RankRow]) -> Straggler | None:
    last, *others = sorted(rows, key=lambda row: row.waits_us or 0)
    wait_us = mean(row.waits_us or 0 for row in others)
    parts = last.step.parts or []
    if wait_us <= STRAGGLER_SHARE * sum(part.us for part in parts):
        return None

    def excess(part: Part) -> Part:
        label = part.cause, part.name
        times = (sum(p.us for p in row.step.parts or () if (p.cause, p.name) == label) for row in others)
        return replace(part, us=round(part.us - median(times), 3))

    worst = max(
        (excess(part) for part in parts if part.cause is not Cause.COMMUNICATION),
        key=lambda part: part.us,
        default=None,
    )
    return Straggler(last.rank, round(wait_us, 3), worst if worst and worst.us > 0 else None)
