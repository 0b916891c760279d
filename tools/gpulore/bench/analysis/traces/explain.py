"""Explaining one trace or two: each run's figures, what changed, and the verdict on the user's claims."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from gpulore.bench.analysis.amdahl import Amdahl, AmdahlVerdict, Times, amdahl
from gpulore.bench.analysis.traces.claims import Claim, resolve
from gpulore.bench.analysis.traces.events import Activity, work_cause
from gpulore.bench.analysis.traces.notes import run_notes
from gpulore.bench.analysis.traces.parts import Part
from gpulore.bench.analysis.traces.ranks import Job
from gpulore.bench.analysis.traces.read import Trace
from gpulore.bench.analysis.traces.summary import Number, RunSummary, busy_us, by_kernel, by_region, summarise
from gpulore.support.errors import GpuloreError
from gpulore.support.report import code_span

SIDES = ("baseline", "candidate")
NO_VERDICT = "There is no verdict, since it would rest on steps that have lost work. Record them again."


class Change(Struct, frozen=True):
    """A region's or a kernel's time and kernel count per step, in the baseline and in the candidate."""

    name: str
    before_us: Number
    after_us: Number
    kernels_before: Number
    kernels_after: Number


class Changes(Struct, frozen=True):
    by_region: list[Change]
    by_kernel: list[Change]


class ClaimCheck(Amdahl, frozen=True):
    """The Amdahl check of the user's claims, with the times that went into it."""

    basis: Literal["timed", "wall", "gpu_busy", "sums"]
    before_us: float
    after_us: float
    claimed_before_us: float
    claimed_after_us: float
    claims: list[Claim]


class Explanation(Struct, frozen=True):
    """What ``gpulore explain`` reports. ``changes`` needs two runs, and a verdict also needs a claim."""

    verdict: AmdahlVerdict | None
    amdahl: ClaimCheck | None
    changes: Changes | None
    notes: list[str]
    runs: list[RunSummary]
    """One trace, the ranks of one run, or a baseline and a candidate."""
    jobs: list[Job] = []
    """For each folder, or trace of several GPUs, its ranks side by side."""

    def __post_init__(self) -> None:
        if self.changes and (len(self.runs) != 2 or len({not run.steps for run in self.runs}) > 1):
            raise ValueError("expected two comparable runs with their changes")
        if not self.changes and len(self.runs) != 1 and not (self.runs and self.jobs):
            raise ValueError("expected one run, or the ranks of one")


def explain_traces(
    traces: Sequence[Trace],
    claims: Sequence[str] = (),
    *,
    timed_us: tuple[float, float] | None = None,
    untraced_us: float | None = None,
) -> Explanation:
    """Summarise one trace, or compare a baseline with a candidate.

    Claims are judged against GPU-busy time, or wall time if one is a cause, or against ``timed_us``: each
    side's step without a profiler. ``untraced_us`` is the same for a single trace.
    """
    runs = [summarise(trace, untraced_us) for trace in traces]
    if len(traces) == 1:
        return Explanation(
            None, None, None, [f"The trace {note}" for note in run_notes(traces[0], runs[0])], runs
        )
    _require_like_steps(traces)
    work = [item for trace in traces for item in trace.stepped.work]
    work += [Activity(item.kind, item.name, 0, 0, 0) for trace in traces for _, item in trace.flawed]
    parts = [part for run in runs for part in run.per_step.parts or ()]
    resolved = [resolve(text, work, parts) for text in dict.fromkeys(claims)]
    in_doubt = any(trace.stepped.doubtful for trace in traces)
    check = _check(traces, runs, resolved, timed_us) if resolved and not in_doubt else None
    changes = Changes(_changes(traces, _region_rows), _changes(traces, _kernel_rows))
    notes = [NO_VERDICT] if resolved and in_doubt else []
    for side, trace, run in zip(SIDES, traces, runs, strict=True):
        notes += [f"The {side} {note}" for note in run_notes(trace, run)]
    notes += [*_pair_caveats(traces), *_claim_caveats(traces, resolved)]
    return Explanation(check.verdict if check else None, check, changes, notes, runs)


def _require_like_steps(traces: Sequence[Trace]) -> None:
    if len(sums := [trace for trace in traces if trace.events.sums_only]) == 1:
        cause = "it has only sums, so it cannot be compared with a timeline"
        raise GpuloreError(cause, path=sums[0].path, hint="Give two `nsys stats` summaries, or two traces.")
    unmarked = [trace for trace in traces if trace.steps is None]
    if len(unmarked) == 1:
        raise GpuloreError(
            "it marks no steps, but the other trace does, so their times cannot be compared",
            path=unmarked[0].path,
            hint="Say how many steps each holds, as in `--steps 10 --steps 20`.",
        )


_Rows = list[tuple[str, float, int]]
"""Each has a name, a time and a number of kernels."""


def _region_rows(work: Iterable[Activity]) -> _Rows:
    return [(row.name, row.gpu_busy_us, row.kernels) for row in by_region(work)]


def _kernel_rows(work: Iterable[Activity]) -> _Rows:
    return [(row.name, row.sum_us, row.count) for row in by_kernel(work)]


def _changes(traces: Sequence[Trace], rows: Callable[[Iterable[Activity]], _Rows]) -> list[Change]:
    """Join the rows of both runs by name, per step, with the largest change first."""

    def per_step(trace: Trace) -> dict[str, tuple[float, float]]:
        steps = trace.steps or 1
        return {name: (time / steps, kernels / steps) for name, time, kernels in rows(trace.stepped.work)}

    before, after = map(per_step, traces)
    changes = []
    for name in before | after:
        before_us, kernels_before = before.get(name, (0, 0))
        after_us, kernels_after = after.get(name, (0, 0))
        changes.append(Change(name, before_us, after_us, kernels_before, kernels_after))
    return sorted(changes, key=lambda row: -abs(row.before_us - row.after_us))


def _check(
    traces: Sequence[Trace],
    runs: Sequence[RunSummary],
    claims: list[Claim],
    timed_us: tuple[float, float] | None,
) -> ClaimCheck:
    def is_claimed(item: Activity) -> bool:
        return any(claim.covers(item) for claim in claims)

    def busy(keep: Callable[[Activity], bool]) -> Times:
        times = (busy_us(i for i in t.stepped.work if keep(i)) / (t.steps or 1) for t in traces)
        return Times(*times)

    def wall(keep: Callable[[Part], bool]) -> Times:
        return Times(*(sum(part.us for part in run.per_step.parts or () if keep(part)) for run in runs))

    causes = {claim.cause for claim in claims} - {None}
    whole = Times(*timed_us) if timed_us else wall(lambda part: True) if causes else busy(lambda item: True)
    of_work = busy(lambda item: is_claimed(item) and work_cause(item.kind, item.name) not in causes)
    of_parts = wall(lambda part: any(claim.covers_part(part) for claim in claims))
    claimed = Times(of_work.before + of_parts.before, of_work.after + of_parts.after)
    rest = _changes(
        traces,
        lambda work: _kernel_rows(
            item for item in work if not is_claimed(item) and work_cause(item.kind, item.name) not in causes
        ),
    )
    # A kernel that runs more or less often does other work, so it says nothing of the machine's speed.
    untouched = [Times(r.before_us, r.after_us) for r in rest if r.kernels_before == r.kernels_after]
    return ClaimCheck(
        **asdict(amdahl(whole, claimed, untouched)),
        basis="timed"
        if timed_us
        else "wall"
        if causes
        else "sums"
        if traces[0].events.sums_only
        else "gpu_busy",
        before_us=whole.before,
        after_us=whole.after,
        claimed_before_us=claimed.before,
        claimed_after_us=claimed.after,
        claims=claims,
    )


def _pair_caveats(traces: Sequence[Trace]) -> Iterator[str]:
    before, after = traces
    if before.steps is None:
        yield "Neither trace marks steps, so they are compared whole. If lengths differ, give `--steps`."
    old, new = before.events, after.events
    if old.gpus and new.gpus and old.gpus != new.gpus:
        yield f"The runs used different GPUs: {', '.join(old.gpus)} and {', '.join(new.gpus)}."
    if None not in (old.rank, new.rank) and old.rank != new.rank:
        yield (
            f"These are different ranks, {old.rank} and {new.rank}. "
            "If they are of one run, put them in one folder and give that."
        )


def _claim_caveats(traces: Sequence[Trace], claims: Sequence[Claim]) -> Iterator[str]:
    for claim in claims:
        for side, trace in zip(SIDES, traces, strict=True):
            if not claim.cause and not any(map(claim.covers, trace.stepped.work)):
                name = code_span(claim.text)
                yield f"{name} matches nothing in the {side}. If it was renamed, claim both names."
