"""Showing why the GPU waits: the parts of a step, the largest of them, and the ranks side by side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gpulore.bench.analysis.traces.causes import WORDS, part_name
from gpulore.bench.analysis.traces.code_blocks import largest_operator, operator_advice, whereabouts
from gpulore.bench.analysis.traces.events import Cause
from gpulore.bench.analysis.traces.parts import WORTH_REMOVING, Largest, Part, Split
from gpulore.bench.analysis.traces.ranks import Job
from gpulore.bench.analysis.traces.summary import RunSummary
from gpulore.support.report import Block, Heading, Table, Text, as_typed
from gpulore.support.units import duration, percent, scaled


def diagnosis(run: RunSummary) -> Iterator[Block]:
    """What to change, the largest first: a part of the step besides compute, or some of its operators."""
    if not run.per_step.parts or (run.lost_work and not run.largest):
        return
    found, worst, in_doubt = list(operator_advice(run)), run.largest, list(_launches_in_doubt(run))
    if worst and worst.certain_share >= WORTH_REMOVING:
        found.append((worst.certain_share, list(_largest_part(run, worst, in_doubt=bool(in_doubt)))))
    for _, blocks in sorted(found, key=lambda each: -each[0]):
        yield from blocks
    if not found:
        words = WORDS[Cause.COMPUTE]
        rest = f"No other part {'is certain to take' if in_doubt else 'takes'} {WORTH_REMOVING:.0%}."
        yield Text(f"{_compute(run)} {rest}{largest_operator(run)}", "warn" if in_doubt else "good")
        yield Text(f"{words.advice} See {words.claim.section}.")
    yield from in_doubt


def _launches_in_doubt(run: RunSummary) -> Iterator[Block]:
    """A remark where launches are the largest part, and stacks were recorded."""
    worst = run.largest
    launches = sum(part.us for part in run.per_step.parts or () if part.cause is Cause.LAUNCHES)
    if worst and worst.share >= WORTH_REMOVING and worst.launches_in_doubt_us and launches >= worst.us:
        yield Text(
            f"Recording stacks slows the host, and may have caused {duration(worst.launches_in_doubt_us)} of "
            f"the {duration(launches)} for launches. "
            "To tell, give a step's time without a profiler: `--untraced US`.",
            "muted",
        )


def _compute(run: RunSummary) -> str:
    share = (run.per_step.compute_us or 0) / sum(part.us for part in run.per_step.parts or ())
    return f"Compute is {percent(share)} of {'a step' if run.steps else 'the trace'}."


def _largest_part(run: RunSummary, worst: Largest, *, in_doubt: bool) -> Iterator[Block]:
    step, whole = run.per_step, "a step" if run.steps else "the trace"
    words = WORDS[worst.cause]
    lead = (
        "The largest part" if worst.us > (step.compute_us or 0) else f"{_compute(run)} The largest other part"
    )
    lead += " that is certain" if in_doubt and worst.cause is not Cause.LAUNCHES else ""
    gain = f" Removing it would gain at most {worst.speedup:.2f}×." if worst.speedup else ""
    size = f"{duration(worst.us)}, or {percent(worst.share)} of {whole}"
    yield Text(f"{lead} is {part_name(worst)}: {size}.{whereabouts(worst)}{gain}", "warn")
    yield Text(f"{words.advice} See {words.claim.section}.")
    is_lengthened = worst.cause in (Cause.LAUNCHES, Cause.SYNCHRONISATION, Cause.ALLOCATION)
    if is_lengthened and not (worst.untraced or in_doubt):
        yield Text(
            "The profiler lengthens this part. To correct for that, give a step's time without it: "
            "`--untraced US`.",
            "muted",
        )


def parts_table(run: RunSummary, top: int) -> Iterator[Block]:
    if not (parts := run.per_step.parts):
        return
    idle = {(part.cause, part.name): part.us for part in run.per_step.idle or ()}
    rows = [(part_name(part), part.us, idle.get((part.cause, part.name), 0.0), part.source) for part in parts]
    if rest := rows[top:]:
        rows[top:] = [(f"{len(rest):,} more", sum(row[1] for row in rest), sum(row[2] for row in rest), None)]
    wall_us = sum(part.us for part in parts)
    rows.append(("in all", wall_us, sum(idle.values()), None))
    columns = ["Part", "Time", "Share", "GPU idle", *["Most of it at"] * any(part.source for part in parts)]
    cells: list[list[str | Text]] = [
        [name, duration(us), percent(us / wall_us), duration(waits) if waits else "", as_typed(source or "")]
        for name, us, waits, source in rows
    ]
    yield Heading("Where a step's time goes" if run.steps else "Where the time goes")
    yield Table(columns, [row[: len(columns)] for row in cells])


def copies_table(run: RunSummary) -> Iterator[Block]:
    if run.by_copy:
        yield Heading("By kind of copy")
        yield Table(
            ["Copy", "Count", "Time", "Bytes", "Rate"],
            [
                [
                    row.name,
                    f"{row.count:,}",
                    duration(row.sum_us),
                    "missing" if row.bytes is None else scaled(row.bytes, "B"),
                    "missing" if row.bytes_per_second is None else scaled(row.bytes_per_second, "B/s"),
                ]
                for row in run.by_copy
            ],
        )


def changed_parts(before: Split, after: Split, top: int) -> Iterator[Block]:
    sides = [{part_name(part): part.us for part in step.parts or ()} for step in (before, after)]
    rows = [(name, sides[0].get(name, 0.0), sides[1].get(name, 0.0)) for name in sides[0] | sides[1]]
    if rows:
        rows.sort(key=lambda row: -abs(row[2] - row[1]))
        yield Heading("By part of the wall time")
        yield Table(
            ["Part", "Baseline", "Candidate", "Difference"],
            [[name, duration(old), duration(new), duration(new - old)] for name, old, new in rows[:top]],
        )


def ranks_table(job: Job, title: str) -> Iterator[Block]:
    yield Heading(title)
    if late := job.straggler:
        why = (
            f" It spends {duration(late.excess.us)} more than they do on {part_name(late.excess)}."
            if late.excess
            else ""
        )
        wait = duration(late.others_wait_us)
        yield Text(
            f"Rank {late.rank} is the straggler: the others wait {wait} a step for it in collectives.{why}",
            "warn",
        )
    elif job.ranks[0].waits_us is None:
        yield Text(
            "No straggler can be named: that needs collectives, like steps and sound times on every rank.",
            "muted",
        )
    else:
        yield Text("No rank keeps the others waiting.", "good")
    yield Table(
        ["Rank", "Step", "Compute", "Exposed communication", "Copies", "Idle", "Waits", "Idle mostly for"],
        [
            [
                str(row.rank),
                *map(_time, (_sum(row.step.parts), row.step.compute_us, row.step.exposed_communication_us)),
                *map(_time, (row.step.exposed_copy_us, _sum(row.step.idle), row.waits_us)),
                part_name(row.step.idle[0]) if row.step.idle else "",
            ]
            for row in job.ranks
        ],
    )


def _sum(parts: Sequence[Part] | None) -> float | None:
    return None if parts is None else sum(part.us for part in parts)


def _time(microseconds: float | None) -> str:
    return "–" if microseconds is None else duration(microseconds)
