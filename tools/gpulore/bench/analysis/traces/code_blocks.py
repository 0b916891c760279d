"""Showing the code behind GPU time: the tables by operator, function and graph, and the advice on them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gpulore.bench.analysis.kernel_names import short_names
from gpulore.bench.analysis.traces.causes import ADVICE
from gpulore.bench.analysis.traces.code_tables import IN_GRAPHS, NO_OPERATOR, Advice, OperatorRow
from gpulore.bench.analysis.traces.parts import WORTH_REMOVING, Part
from gpulore.bench.analysis.traces.summary import RunSummary
from gpulore.support.report import Block, Heading, Table, Text, as_typed, code_span
from gpulore.support.units import count, duration, percent, scaled

_MOST_GRAPHS = 3
_MOST_SHAPES = 3


def amount(value: float) -> str:
    return f"{value:,.0f}" if value == int(value) else f"{value:,.2f}"


def left_out(rows: Sequence[object], top: int, noun: str) -> Iterator[Block]:
    if len(rows) > top:
        yield Text(f"And {count(len(rows) - top, f'more {noun}')}; `--format json` has them all.", "muted")


def whereabouts(row: Part | OperatorRow) -> str:
    """A sentence on where in the code the time goes, after a space. Empty if the trace has no stacks."""
    if not row.source:
        return ""
    much = "It is" if (row.source_share or 0) > 0.995 else f"{row.source_share or 0:.0%} of it is"
    through = f", through {code_span(row.library)}" if row.library else ""
    return f" {much} at {code_span(row.source)}{through}."


def largest_operator(run: RunSummary) -> str:
    """A sentence or two, after a space. Empty if most GPU work has no operator."""
    known = [row for row in run.by_operator if row.name not in (NO_OPERATOR, IN_GRAPHS)]
    if sum(row.sum_us for row in known) < _total_us(run) / 2:
        return ""
    row = known[0]
    share = percent(row.sum_us / _total_us(run))
    return f" The largest operator is {_call(row)}, with {share} of the GPU's work.{whereabouts(row)}"


def operator_advice(run: RunSummary) -> Iterator[tuple[float, list[Block]]]:
    """Each piece of advice that is worth taking, after the share of a step that its operators take."""
    groups: dict[Advice, list[OperatorRow]] = defaultdict(list)
    for row in run.by_operator:
        if row.advice:
            groups[row.advice].append(row)
    busy = (run.per_step.gpu_busy_us or 0) / (run.per_step.wall_us or 1)
    for advice, rows in groups.items():
        share, words, row = sum(row.sum_us for row in rows) / _total_us(run), ADVICE[advice], rows[0]
        if share * busy >= WORTH_REMOVING:
            found = (
                f"{words.noun.capitalize()} take {percent(share)} of the GPU's work. "
                f"The largest is {_call(row)}, at {_rate(row)}.{whereabouts(row)}"
            )
            yield share * busy, [Text(found, "warn"), Text(f"{words.advice} See {words.claim.section}.")]


def code_tables(run: RunSummary, top: int) -> Iterator[Block]:
    yield from _functions(run, top)
    yield from _operators(run, top)
    yield from _graphs(run, top)


def _functions(run: RunSummary, top: int) -> Iterator[Block]:
    if run.by_source:
        yield Heading("By function, per step" if run.steps else "By function")
        yield Table(
            ["Function", "GPU work", "GPU idle", "Kernels", "Synchronisations"],
            [
                [
                    as_typed(row.source),
                    *map(duration, (row.gpu_us, row.idle_us)),
                    *map(amount, (row.kernels, row.synchronisations)),
                ]
                for row in run.by_source[:top]
            ],
        )
        yield from left_out(run.by_source, top, "function")


def _operators(run: RunSummary, top: int) -> Iterator[Block]:
    if not (rows := run.by_operator[:top]):
        return
    has_sources = any(row.source for row in rows)
    columns: dict[str, list[str]] = {
        "#": [str(number) if has_sources else "" for number in range(1, len(rows) + 1)],
        "Operator": [row.name.removeprefix("aten::")[:60] for row in rows],
        "Inputs": list(map(_inputs, rows)),
        "Calls": [amount(row.count) for row in rows],
        "Time": [duration(row.sum_us) for row in rows],
        "Share": [percent(row.sum_us / _total_us(run)) for row in rows],
        "Rate": list(map(_rate, rows)),
        "Of the limit": [f"{row.share_of_limit:.0%}" if row.share_of_limit else "" for row in rows],
    }
    shown = {title: cells for title, cells in columns.items() if any(cells)}
    yield Heading("By operator")
    yield Table(list(shown), [list(map(as_typed, cells)) for cells in zip(*shown.values(), strict=True)])
    yield from left_out(run.by_operator, top, "row")
    if has_sources:
        yield Table(
            ["#", "Called at", "Share of the row", "Through"],
            [
                [
                    str(number),
                    as_typed(row.source),
                    f"{row.source_share or 0:.0%}",
                    as_typed(row.library or ""),
                ]
                for number, row in enumerate(rows, 1)
                if row.source
            ],
        )
    given = {
        "`record_shapes=True` for rates": "Inputs" in shown,
        "`with_stack=True` for your functions": has_sources,
    }
    if options := [option for option, is_given in given.items() if not is_given]:
        yield Text(f"Record with {', and '.join(options)}.", "muted")


def _graphs(run: RunSummary, top: int) -> Iterator[Block]:
    for graph in run.by_graph[:_MOST_GRAPHS]:
        kernels = graph.by_kernel[:top]
        short = short_names(row.name for row in kernels)
        source = f" It is replayed at {code_span(graph.source)}." if graph.source else ""
        each = duration(graph.sum_us / graph.launches)
        yield Heading(f"Inside {graph.name}")
        yield Text(f"{count(graph.launches, 'launch', 'launches')}, with {each} of work each.{source}")
        yield Table(
            ["Kernel", "Count a launch", "Time a launch", "Share"],
            [
                [
                    as_typed(short[row.name]),
                    amount(row.count / graph.launches),
                    duration(row.sum_us / graph.launches),
                    percent(row.sum_us / (graph.sum_us or 1)),
                ]
                for row in kernels
            ],
        )
        yield from left_out(graph.by_kernel, top, "kernel")
    yield from left_out(run.by_graph, _MOST_GRAPHS, "graph")


def _total_us(run: RunSummary) -> float:
    return sum(row.sum_us for row in run.by_operator) or 1


def _call(row: OperatorRow) -> str:
    return code_span(row.name[:80]) + (f" on {code_span(_inputs(row))}" if row.shapes else "")


def _inputs(row: OperatorRow) -> str:
    """The first tensors' shapes, each after its type where that changes."""
    words, last = [], None
    for shape, dtype in list(zip(row.shapes or (), row.dtypes or (), strict=False))[:_MOST_SHAPES]:
        words.append(("" if dtype == last else f"{dtype} ") + ("×".join(map(str, shape)) or "scalar"))
        last = dtype
    return ", ".join(words)


def _rate(row: OperatorRow) -> str:
    if row.flops_per_second and row.limit != "memory":
        return scaled(row.flops_per_second, "FLOP/s")
    return scaled(row.bytes_per_second, "B/s") if row.bytes_per_second else ""
