"""A comparison in the forms that other services take: Markdown for a pull request, and Bencher's JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import median

from gpulore.bench.analysis.statistics import Interval, median_interval
from gpulore.bench.compare.gate import Gate
from gpulore.bench.compare.record import ComparisonRecord
from gpulore.bench.compare.report import details, headline, summary, title
from gpulore.support.records import Json
from gpulore.support.render import markdown_block, markdown_text
from gpulore.support.report import Block, Bullets, Table, Text


def to_markdown(record: ComparisonRecord, gate: Gate | None = None) -> str:
    """The verdict first, then the table and the reasons. The rest is folded."""
    parts = [
        f"### {markdown_text(headline(record))}",
        *_markdown([Text(title(record)), *summary(record, gate)]),
        "<details>\n<summary>Details</summary>",
        *_markdown(details(record)),
        "</details>",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _markdown(blocks: Sequence[Block]) -> Iterator[str]:
    """A table of names and values becomes a list, since a Markdown table needs a header."""
    for block in blocks:
        if isinstance(block, Table) and not block.columns:
            rows = [[cell.text if isinstance(cell, Text) else cell for cell in row] for row in block.rows]
            yield markdown_block(Bullets([": ".join(row) for row in rows]))
        else:
            yield markdown_block(block)


def to_bencher(record: ComparisonRecord) -> Json:
    """The Bencher Metric Format: each side's latency in nanoseconds or its figure, and the speed-up.

    An invalid comparison has no figures, so that it leaves no mark in the history.
    """
    if record.speedup is None:
        return {}
    measure, scale = ("figure", 1) if record.figure else ("latency", 1000)
    old, new = ([scale * us for us in times] for times in record.passes[0].times)
    baseline, candidate = (
        {measure: _metric(median(times), median_interval(times, record.options.alpha))}
        for times in (old, new)
    )
    old_name, name, origin = record.baseline.name, record.candidate.name, record.baseline.origin
    is_revision = origin and origin.commit  # its name changes from run to run, and would split the history
    return {
        f"{name} (baseline)" if is_revision or old_name == name else old_name: baseline,
        name: candidate | {"speedup": _metric(record.speedup, record.interval)},
    }


def _metric(value: float, interval: Interval | None) -> dict[str, float]:
    return {"value": value} | (
        {"lower_value": interval.low, "upper_value": interval.high} if interval else {}
    )
