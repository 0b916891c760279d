"""A comparison in the forms that other services take: Markdown for a pull request, and Bencher's JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gpulore.bench.analysis.statistics import Interval, mean_interval, median_interval
from gpulore.bench.compare.record import ComparisonRecord
from gpulore.bench.compare.report import details, headline, summary, title
from gpulore.support.records import Json
from gpulore.support.render import markdown_block, markdown_text
from gpulore.support.report import Block, Bullets, Code, Table, Text


def to_markdown(record: ComparisonRecord) -> str:
    """The verdict first, then the table, the reasons and the command that repeats it. The rest is folded."""
    parts = [
        f"### {markdown_text(headline(record))}",
        *_markdown(
            [Text(title(record)), *summary(record), *([Code(record.command)] if record.command else [])]
        ),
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


def to_bencher(record: ComparisonRecord, version: int) -> Json:
    """The Bencher Metric Format: each side's latency in nanoseconds or its figure, and the speed-up.

    An invalid comparison has no figures, so that it leaves no mark in the history.
    """
    if record.speedup is None:
        return {}
    measure, scale = ("figure", 1) if record.figure else ("latency", 1000)
    first, alpha = record.passes[0], record.options.alpha
    interval = median_interval if first.statistic == "median" else mean_interval
    baseline, candidate = (
        {measure: _metric(scale * typical, interval([scale * each for each in times], alpha))}
        for typical, times in zip(first.typical, first.times, strict=True)
    )
    old_name, name, origin = record.baseline.name, record.candidate.name, record.baseline.origin
    is_revision = origin and origin.commit  # its name changes from run to run, and would split the history
    benchmarks = {
        f"{name} (baseline)" if is_revision or old_name == name else old_name: baseline,
        name: candidate | {"speedup": _metric(record.speedup, record.interval)},
    }
    return (
        {key: [{"measures": measures}] for key, measures in benchmarks.items()}
        if version
        else dict(benchmarks)
    )


def _metric(value: float, interval: Interval | None) -> dict[str, float]:
    return {"value": value} | (
        {"lower_value": interval.low, "upper_value": interval.high} if interval else {}
    )
