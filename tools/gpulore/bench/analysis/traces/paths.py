"""From the paths that the user gives, files or folders, to an explanation and its timelines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from gpulore.bench.analysis.traces.events import too_large
from gpulore.bench.analysis.traces.explain import SIDES, Explanation, explain_traces
from gpulore.bench.analysis.traces.ranks import Folder, job, read_folder, traces_in
from gpulore.bench.analysis.traces.read import Trace, read_trace, without_cycle_collection
from gpulore.bench.analysis.traces.timeline import on_one_scale, step_timeline
from gpulore.support.errors import GpuloreError
from gpulore.support.report import Timeline

_MOST_TIMELINES = 4


@dataclass(frozen=True)
class Request:
    paths: Sequence[Path]
    steps: Sequence[int | None]
    """For each path, how many steps the user says that it holds."""
    step: str | None = None
    claims: Sequence[str] = ()
    timed_us: tuple[float, float] | None = None
    untraced_us: float | None = None
    draw: bool = False


@without_cycle_collection()
def explain_paths(request: Request) -> tuple[Explanation, list[Timeline]]:
    paths = request.paths
    try:
        if not any(path.is_dir() for path in paths):
            return _files(request, paths)
        if not all(path.is_dir() for path in paths):
            raise GpuloreError(
                "a folder cannot be compared with a file", hint="Give two folders, or two traces."
            )
        if all(len(traces_in(path)) == 1 for path in paths):
            return _files(request, [traces_in(path)[0] for path in paths])
        draw = request.draw and len(paths) == 1
        folders = [
            read_folder(path, step=request.step, steps=n, draw=draw)
            for path, n in zip(paths, request.steps, strict=True)
        ]
        return _one_folder(request, folders[0]) if len(folders) == 1 else _two_folders(request, folders)
    except MemoryError:
        pass  # leaving this block frees what was read, which makes room for the message
    raise too_large(max(paths, key=lambda path: path.stat().st_size))


def _files(request: Request, paths: Sequence[Path]) -> tuple[Explanation, list[Timeline]]:
    traces = [
        read_trace(path, step=request.step, steps=n) for path, n in zip(paths, request.steps, strict=True)
    ]
    _refuse_ranks_of_one_run(traces)
    result = explain_traces(
        traces, request.claims, timed_us=request.timed_us, untraced_us=request.untraced_us
    )
    timelines = [step_timeline(trace) if request.draw else None for trace in traces]
    named = [
        _titled(side.capitalize(), line) if len(traces) > 1 else line
        for side, line in zip(SIDES, timelines, strict=False)
        if line
    ]
    jobs = [job(run.path, [run]) for run in result.runs] if all(run.by_gpu for run in result.runs) else []
    return structs.replace(result, jobs=jobs), on_one_scale(named)


def _refuse_ranks_of_one_run(traces: Sequence[Trace]) -> None:
    ranks = {trace.events.rank for trace in traces}
    if len(ranks - {None}) == 2 and len({trace.path.resolve().parent for trace in traces}) == 1:
        first, second = (trace.events.rank for trace in traces)
        raise GpuloreError(
            f"these are ranks {first} and {second} from one folder, not a baseline and a candidate",
            path=traces[0].path.parent,
            hint="Give the folder to see its ranks. To compare two runs, give each a folder of its own.",
        )


def _one_folder(request: Request, folder: Folder) -> tuple[Explanation, list[Timeline]]:
    runs = [rank.run for rank in folder.ranks]
    if len(runs) == 1:
        result, timelines = _files(request, [Path(runs[0].path)])
        return structs.replace(result, notes=[*folder.notes, *result.notes]), timelines
    if request.untraced_us:
        raise GpuloreError("--untraced needs one trace", path=folder.path, hint="Give the file of one rank.")
    found = job(folder.path, runs)
    late = found.straggler and found.straggler.rank
    drawn = sorted(folder.ranks, key=lambda rank: rank.run.rank != late)[:_MOST_TIMELINES]
    timelines = [_titled(f"Rank {rank.run.rank}", rank.timeline) for rank in drawn if rank.timeline]
    notes = [*folder.notes, *_rank_notes(folder)]
    return Explanation(None, None, None, notes, runs, [found]), on_one_scale(timelines)


def _two_folders(request: Request, folders: Sequence[Folder]) -> tuple[Explanation, list[Timeline]]:
    """Compare the same rank of both runs: the baseline's straggler, which set its pace, or else the first."""
    jobs = [job(folder.path, [rank.run for rank in folder.ranks]) for folder in folders]
    paths = [{row.rank: Path(row.path) for row in found.ranks} for found in jobs]
    wanted = [jobs[0].straggler.rank] if jobs[0].straggler else []
    shared = next((rank for rank in [*wanted, *paths[0]] if rank in paths[1]), None)
    result, timelines = _files(request, [side[min(side) if shared is None else shared] for side in paths])
    notes = [note for folder in folders for note in folder.notes]
    if max(map(len, paths)) == 1:
        return structs.replace(result, notes=[*notes, *result.notes]), timelines
    if shared is not None:
        notes.append(f"The changes and any verdict are those of rank {shared}.")
    if len(paths[0]) != len(paths[1]):
        notes.append(f"The runs differ in their number of ranks: {len(paths[0])} and {len(paths[1])}.")
    return structs.replace(result, notes=[*notes, *result.notes], jobs=jobs), timelines


def _rank_notes(folder: Folder) -> list[str]:
    """Each note once, with the ranks that it is about."""
    about = defaultdict(list)
    for rank in folder.ranks:
        for note in rank.notes:
            about[note].append(str(rank.run.rank))
    return [
        f"{'Rank' if len(ranks) == 1 else 'Each of ranks'} {', '.join(ranks)} {note}"
        for note, ranks in about.items()
    ]


def _titled(name: str, timeline: Timeline) -> Timeline:
    return replace(timeline, title=f"{name}: {timeline.title[0].lower()}{timeline.title[1:]}")
