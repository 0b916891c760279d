"""Showing summaries of counters as text, tables and a roofline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from gpulore.bench.analysis.counters.bounds import Bound, Shares
from gpulore.bench.analysis.counters.metrics import DEFAULT_METRICS
from gpulore.bench.analysis.counters.roofline import NAMED, roofline
from gpulore.bench.analysis.counters.summary import (
    FROM_FLOPS,
    CounterSummary,
    Launch,
    Total,
    difference,
    total_of,
)
from gpulore.bench.analysis.kernel_names import full_names, short_name, short_names
from gpulore.support.guide import GuideClaim
from gpulore.support.report import Block, Bullets, Code, Heading, Table, Text, as_typed
from gpulore.support.units import count, duration, number, percent, scaled

TOP = 10
_WORTH_A_NOTE = 0.01
_FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "launches": ("Launches", lambda value: f"{value:,.0f}"),
    "duration_ns": ("Duration", lambda value: duration(value / 1e3)),
    "dram_read_bytes": ("DRAM read", lambda value: scaled(value, "B")),
    "dram_write_bytes": ("DRAM written", lambda value: scaled(value, "B")),
    "dram_bytes": ("DRAM traffic", lambda value: scaled(value, "B")),
    "flops": ("FLOPs", lambda value: scaled(value, "").strip()),
    "arithmetic_intensity": ("FLOP/byte", number),
    "dram_bytes_per_second": ("DRAM rate", lambda value: scaled(value, "B/s")),
    "flops_per_second": ("FLOP/s", lambda value: scaled(value, "").strip()),
}
_BOUNDS: dict[Bound | None, str | Text] = {
    Bound.MEMORY: "the memory roof",
    Bound.COMPUTE: "the compute roof",
    Bound.NEITHER: "neither roof: look at latency, occupancy and caches",
    None: Text("cannot tell", "muted"),
}
_CLOCKS = {
    "locked": "It held the clocks fixed, where a benchmark's follow the load.",
    "unlocked": "It left the clocks alone, but a GPU that idles between replays is not one under load.",
    None: "The report does not say whether it fixed the clocks, as it does by default.",
}
_CACHES = {
    "flushed": "It flushed the caches before each replay, so every kernel began cold.",
    "kept": "It left the caches alone, so later replays found them warm.",
    None: "The report does not say whether it flushed the caches, as it does by default.",
}


def counter_blocks(reports: Sequence[CounterSummary], top: int = TOP) -> list[Block]:
    """Show one summary or two. With two, the difference in work comes first."""
    blocks: list[Block] = list(_difference(*reports)) if len(reports) == 2 else []
    groups = [_totals_by_name(report) for report in reports]
    short = short_names((name for grouped in groups for name in list(grouped)[: max(top, NAMED)]), 36)
    for report, grouped in zip(reports, groups, strict=True):
        blocks += [Heading(as_typed(report.source))] if len(reports) > 1 else []
        blocks += _one_report(report, grouped, top, short)
    if plot := roofline(reports, groups, short):
        blocks.append(plot)
    blocks += full_names(short)
    notes = dict.fromkeys(note for report in reports for note in _notes(report))
    return [*blocks, Heading("Notes"), Bullets(list(notes)), *_how_to_collect_missing(reports)]


def _difference(before: CounterSummary, after: CounterSummary) -> Iterator[Block]:
    rows = []
    for key, change in difference(before, after).items():
        title, show = _FIGURES[key]
        first = getattr(before.total, key)
        sign = "+" if change and change > 0 else ""
        amount = "unknown" if change is None else sign + show(change) if change else "none"
        share = percent(change / first, signed=True) if change and first else ""
        rows.append([title, _show(before.total, key), _show(after.total, key), amount, share])
    yield Heading("Difference in work")
    yield Table(["", "Baseline", "Candidate", "Difference", "Change"], rows)
    if before.gpu and after.gpu and before.gpu != after.gpu:
        gpus = f"{before.gpu} against {after.gpu}"
        yield Text(f"The reports differ in GPU ({gpus}), which alone changes traffic and durations.", "warn")


def _one_report(
    report: CounterSummary, groups: dict[str, Total], top: int, short: dict[str, str]
) -> Iterator[Block]:
    total = report.total
    where = f" on {report.gpu}" if report.gpu else ""
    cached = ", from the cache" if report.cached else ""
    yield Text(
        f"{count(total.launches, 'launch', 'launches')} of {count(len(groups), 'kernel')}{where}{cached}."
    )
    rows = [(short[name], group) for name, group in list(groups.items())[:top]]
    if len(groups) > 1:
        rows.append(("Total" + (f", with {len(groups) - top:,} more" if len(groups) > top else ""), total))
    # Two tables, because one would be too wide for a terminal.
    for keys in (
        ("launches", "duration_ns", "dram_read_bytes", "dram_write_bytes", "dram_bytes_per_second"),
        FROM_FLOPS,
    ):
        if any(getattr(group, key) is not None for _, group in rows for key in keys):
            body = [[as_typed(name), *(_show(group, key) for key in keys)] for name, group in rows]
            yield Table(["Kernel", *(_FIGURES[key][0] for key in keys)], body)
    if done := {name: flops for name, flops in total.flops_by_precision.items() if flops}:
        listed = ", ".join(f"{name} {_FIGURES['flops'][1](flops)}" for name, flops in done.items())
        yield Text(f"FLOPs by precision: {listed}.")
    yield from _bounds(report, {name: short[name] for name in list(groups)[:top]})
    if aside := [kernel for kernel in report.kernels if kernel.impossible]:
        launches = count(sum(kernel.launches for kernel in aside), "launch", "launches")
        example = f"{short_name(aside[0].name, 36)}: {aside[0].impossible}"
        yield Text(f"Set aside as impossible, and in no figure above: {launches} ({example}).", "warn")


def _bounds(report: CounterSummary, short: dict[str, str]) -> Iterator[Block]:
    """Which roof bounds each of these kernels, from the shares of its launches."""
    rows = []
    by_name = _by_name(report)
    for name, label in short.items():
        launches = by_name[name]
        reached = Shares(
            _weighted([each.dram_share for each in launches], launches),
            _weighted([each.compute_share for each in launches], launches),
        )
        cells = [Text("unknown", "muted") if share is None else percent(share) for share in reached]
        rows.append([as_typed(label), *cells, _BOUNDS[reached.bound]])
    if any(kernel.dram_share is not None or kernel.compute_share is not None for kernel in report.kernels):
        yield Table(["Kernel", "Of DRAM peak", "Of compute peak", "Bound by"], rows)
    elif rows:
        yield Text("The report lacks the peaks or the work that tell which roof bounds a kernel.", "muted")


def _weighted(shares: Sequence[float | None], launches: Sequence[Launch]) -> float | None:
    """The mean of the launches' shares, by duration. None if any is unknown."""
    known = [share for share in shares if share is not None]
    return fmean(known, [each.duration_ns or 1 for each in launches]) if len(known) == len(shares) else None


def _by_name(report: CounterSummary) -> dict[str, list[Launch]]:
    launches = defaultdict(list)
    for kernel in report.kernels:
        if not kernel.impossible:
            launches[kernel.name].append(kernel)
    return launches


def _totals_by_name(report: CounterSummary) -> dict[str, Total]:
    """Add up the launches of each kernel name, the longest first."""
    totals = {name: total_of(group) for name, group in _by_name(report).items()}
    return dict(sorted(totals.items(), key=lambda item: -(item[1].duration_ns or 0)))


def _show(figures: Total, key: str) -> str | Text:
    if (value := getattr(figures, key)) is None:
        no_traffic = key == "arithmetic_intensity" and figures.dram_bytes == 0
        return Text("no traffic" if no_traffic else "missing", "muted")
    bound = "≥ " if key in FROM_FLOPS and figures.flops_incomplete else ""
    return bound + _FIGURES[key][1](value)


def _notes(report: CounterSummary) -> Iterator[str]:
    total = report.total
    if not report.counts_dram:
        yield "This chip shares its memory with the CPU, and has no counters of DRAM traffic."
    if any(kernel.launches > 1 for kernel in report.kernels):
        yield "The report is a summary: each sum is a rounded average times the number of launches."
    if total.flops is not None and total.flops_incomplete:
        precisions = ", ".join(total.flops_incomplete)
        yield f"FLOPs marked ≥ are lower bounds: counters are missing for {precisions}."
    if any((k.flops_by_precision.get("fp16") or 0) > _WORTH_A_NOTE * (k.flops or 0) for k in report.kernels):
        yield (
            "fp16 counts the HFMA2 instruction, which the compiler also uses to load constants. So a kernel "
            "with no half-precision arithmetic may show a few such FLOPs a thread."
        )
    yield (
        "These durations are not a benchmark's: ncu ran each kernel alone and replayed it. "
        f"{_CLOCKS[report.clocks]} {_CACHES[report.caches]} See {GuideClaim.NCU_REPLAY.section}."
    )


def _how_to_collect_missing(reports: Sequence[CounterSummary]) -> Iterator[Block]:
    if not (missing := [report.missing for report in reports if report.missing]):
        return
    metrics = dict.fromkeys(metric for entry in missing for metric in entry.metrics)
    yield Text(f"Not collected, or not in full: {', '.join(metrics)}. To collect it for a Python function:")
    yield Code(f"gpulore ncu --run FILE:FUNC --metrics {','.join(DEFAULT_METRICS)}")
    if any(report.cached is None for report in reports):  # it came from a file
        yield Text("Or for any program:")
        yield Code(missing[0].command)
