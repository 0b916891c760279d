"""Showing an explanation as text, tables and charts."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from gpulore.bench.analysis.amdahl import AmdahlVerdict
from gpulore.bench.analysis.kernel_names import full_names, short_names
from gpulore.bench.analysis.traces.claims import Claim
from gpulore.bench.analysis.traces.code_blocks import amount, code_tables, left_out
from gpulore.bench.analysis.traces.explain import NO_VERDICT, SIDES, Change, Changes, ClaimCheck, Explanation
from gpulore.bench.analysis.traces.summary import NO_REGION, RegionRow, RunSummary, Totals
from gpulore.bench.analysis.traces.waiting_blocks import (
    changed_parts,
    copies_table,
    diagnosis,
    parts_table,
    ranks_table,
)
from gpulore.support.guide import GuideClaim
from gpulore.support.report import (
    Bars,
    Block,
    Bullets,
    Heading,
    Table,
    Text,
    Timeline,
    Tone,
    as_typed,
    code_span,
)
from gpulore.support.units import count, duration, percent, scaled

TOP = 10
_BASES = {
    "timed": "Step time, timed",
    "wall": "Step time, traced",
    "gpu_busy": "GPU-busy time",
    "sums": "GPU time, summed",
}
_TONES: dict[AmdahlVerdict, Tone] = {
    AmdahlVerdict.EXPLAINED: "good",
    AmdahlVerdict.PARTLY_EXPLAINED: "warn",
    AmdahlVerdict.UNEXPLAINED: "bad",
    AmdahlVerdict.DRIFT: "bad",
}


def _size(value: float) -> str:
    return scaled(value, "B")


_FIGURES: Sequence[tuple[str, Callable[[Totals], float | None], Callable[[float], str]]] = (
    ("Wall time, traced", lambda totals: totals.wall_us, duration),
    ("GPU busy", lambda totals: totals.gpu_busy_us, duration),
    ("Kernel time, overlap once", lambda totals: totals.kernel_union_us, duration),
    ("Kernel time, summed", lambda totals: totals.kernel_sum_us, duration),
    ("Kernels", lambda totals: totals.kernels, amount),
    ("Kernel launches", lambda totals: totals.launches, amount),
    ("Graph launches", lambda totals: totals.graph_launches, amount),
    ("Synchronisations", lambda totals: totals.synchronisations, amount),
    ("Memsets", lambda totals: totals.memsets, amount),
    ("Copies", lambda totals: totals.copies, amount),
    ("Bytes copied", lambda totals: totals.copy_bytes, _size),
    ("Bytes to the device", lambda totals: totals.copy_bytes_to_device, _size),
    ("Bytes to the host", lambda totals: totals.copy_bytes_to_host, _size),
)


def explanation_blocks(
    result: Explanation, top: int = TOP, timelines: Sequence[Timeline] = ()
) -> list[Block]:
    """``top`` limits the rows of the tables by part, by region and by kernel."""
    changes = result.changes
    blocks = list(_two_runs(result, changes, top, timelines) if changes else _one_job(result, top, timelines))
    if result.notes:
        blocks += [Heading("Notes"), Bullets(result.notes)]
    return blocks


def _one_job(result: Explanation, top: int, timelines: Sequence[Timeline]) -> Iterator[Block]:
    """One trace; or the ranks of a run, and then the straggler or the first of them in detail."""
    run = result.runs[0]
    for job in result.jobs:
        yield from ranks_table(job, "By rank")
        path = next(row.path for row in job.ranks if not job.straggler or row.rank == job.straggler.rank)
        run = next(run for run in result.runs if run.path == path)
        yield Heading(f"Rank {run.rank}" if len(result.runs) > 1 else "All GPUs")
    steps = count(run.steps, "step") if run.steps else "no steps marked"
    yield Text(f"{', '.join([run.profiler, *run.gpus, steps])}.{_busy(run)}")
    yield from _warning(result)
    yield from diagnosis(run)
    yield from parts_table(run, top)
    yield from timelines
    yield from code_tables(run, top)
    yield from _tables(run, top)
    yield from copies_table(run)


def _busy(run: RunSummary) -> str:
    """Lost work would read as idle time, so only what is whole counts."""
    shown, when = run.per_step if run.lost_work else run, "of the time"
    if not (shown.gpu_busy_us and shown.wall_us) or (run.lost_work and not run.largest):
        return ""
    if run.steps and run.lost_work:
        when += f" in the {count(run.steps - run.steps_left_out, 'whole step')}"
    return f" The GPU is busy {percent(shown.gpu_busy_us / shown.wall_us)} {when}."


def _warning(result: Explanation) -> Iterator[Block]:
    if number := sum(sum(run.set_aside.values()) for run in result.runs):
        yield Text(
            f"Set aside for impossible values: {count(number, 'GPU operation')}. See the notes.", "bad"
        )
    if number := sum(run.launches_without_work for run in result.runs):
        yield Text(f"Missing: the kernels of {count(number, 'launch', 'launches')}. See the notes.", "bad")


def _tables(run: RunSummary, top: int) -> Iterator[Block]:
    yield Heading("Totals")
    columns = [run, run.per_step] if run.steps else [run]
    yield Table(["", "Whole trace", "Per step"][: len(columns) + 1], [row for row, _ in _figures(columns)])
    if _has_regions(regions := run.by_region):
        yield Heading("By region")
        yield Table(
            ["Region, with those inside it", "Kernels", "Kernel time", "GPU busy", "Share"],
            [
                [
                    as_typed(row.name),
                    amount(row.kernels),
                    duration(row.kernel_sum_us),
                    duration(row.gpu_busy_us),
                    percent(row.gpu_busy_us / (run.gpu_busy_us or 1)),
                ]
                for row in regions[:top]
            ],
        )
        yield from left_out(regions, top, "region")
    if run.kernel_sum_us:
        kernels = run.by_kernel[:top]
        short = short_names(row.name for row in kernels)
        yield Heading("By kernel")
        yield Table(
            ["Kernel", "Count", "Time", "Mean", "Share"],
            [
                [
                    as_typed(short[row.name]),
                    amount(row.count),
                    duration(row.sum_us),
                    duration(row.sum_us / row.count),
                    percent(row.sum_us / run.kernel_sum_us),
                ]
                for row in kernels
            ],
        )
        yield from left_out(run.by_kernel, top, "kernel")
        yield Bars("Time by kernel", "µs", list(short.values()), [("time", [row.sum_us for row in kernels])])
        yield from full_names(short)


def _two_runs(
    result: Explanation, changes: Changes, top: int, timelines: Sequence[Timeline]
) -> Iterator[Block]:
    if result.amdahl:
        yield from _verdict(result.amdahl)
    elif NO_VERDICT in result.notes:
        yield Text(NO_VERDICT, "bad")
    else:
        yield Text(
            "No verdict without a claim, since regions picked from the data explain anything. "
            "Name what you changed with `--claim NAME`.",
            "muted",
        )
    yield from _warning(result)
    for side, job in zip(SIDES, result.jobs, strict=False):
        yield from ranks_table(job, f"The {side}, by rank")
    before, after = result.runs
    old, new = ((run.steps or 0) - run.steps_left_out for run in result.runs)
    yield Heading(f"Per step ({old:,} and {new:,} steps)" if before.steps else "In all")
    rows = [[*row, _change(*values)] for row, values in _figures([before.per_step, after.per_step])]
    yield Table(["", "Baseline", "Candidate", "Change"], rows)
    yield from changed_parts(before.per_step, after.per_step, top)
    yield from timelines
    if _has_regions(changes.by_region):
        yield from _changed(changes.by_region, "region", top, str)
    if kernels := changes.by_kernel:
        short = short_names((row.name for row in kernels[:top]), 45)
        yield from _changed(kernels, "kernel", top, short.__getitem__)
        yield from full_names(short)


def _verdict(check: ClaimCheck) -> Iterator[Block]:
    def gain(microseconds: float, speedup: float | None) -> str:
        return duration(microseconds) + (f" ({speedup:.3f}×)" if speedup else "")

    claims = ", ".join(map(_claimed, check.claims))
    basis = _BASES[check.basis]
    drift = "unknown: too little untouched work" if check.drift is None else percent(check.drift, signed=True)
    yield Text(f"{check.verdict}: {check.reason}.", _TONES[check.verdict])
    yield Table(
        [],
        [
            ["Claimed", f"{claims}: {percent(check.claimed_share)} of the baseline"],
            [
                "Claimed part",
                f"{duration(check.claimed_before_us)} → {duration(check.claimed_after_us)}",
            ],
            [basis, f"{duration(check.before_us)} → {duration(check.after_us)}"],
            ["Predicted gain", gain(check.predicted_gain_us, check.predicted_speedup)],
            ["Observed gain", gain(check.observed_gain_us, check.observed_speedup)],
            ["Remainder", duration(check.remainder_us)],
            ["Drift of untouched kernels", drift],
        ],
    )
    if check.verdict is AmdahlVerdict.DRIFT:
        yield Text(f"Record both again, back to back in one process. See {GuideClaim.RUN_ORDER.section}.")
    elif check.verdict is not AmdahlVerdict.EXPLAINED:
        yield Text(f"Look for the remainder in the tables below. See {GuideClaim.AMDAHL.section}.")


def _claimed(claim: Claim) -> str:
    name = code_span(claim.text)
    if claim.kernels:
        return f"{name} ({count(len(claim.kernels), 'kernel')})"
    return f"{'cause' if claim.cause else 'region'} {name}"


def _changed(rows: Sequence[Change], noun: str, top: int, label: Callable[[str], str]) -> Iterator[Block]:
    shown = rows[:top]
    yield Heading(f"By {noun}")
    yield Table(
        [noun.capitalize(), "Kernels", "Baseline", "Candidate", "Change"],
        [
            [
                as_typed(label(row.name)),
                f"{amount(row.kernels_before)} → {amount(row.kernels_after)}",
                duration(row.before_us),
                duration(row.after_us),
                _change(row.before_us, row.after_us),
            ]
            for row in shown
        ],
    )
    yield from left_out(rows, top, noun)
    series = [
        ("baseline", [row.before_us for row in shown]),
        ("candidate", [row.after_us for row in shown]),
    ]
    yield Bars(f"Time by {noun}", "µs", [label(row.name) for row in shown], series)


def _figures(columns: Sequence[Totals]) -> Iterator[tuple[list[str], list[float | None]]]:
    """Each row of the table of totals, as text and as numbers. Unused directions of copying are left out."""
    for title, figure, show in _FIGURES:
        values = [figure(column) for column in columns]
        if any(values) or not title.startswith("Bytes to"):
            yield [title, *("missing" if value is None else show(value) for value in values)], values


def _change(before: float | None, after: float | None) -> str:
    if before is None or after is None or before == after:
        return ""
    return "new" if not before else "gone" if not after else percent(after / before - 1, signed=True)


def _has_regions(rows: Sequence[RegionRow | Change]) -> bool:
    return any(row.name != NO_REGION for row in rows)
