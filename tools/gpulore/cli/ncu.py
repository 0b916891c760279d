"""``gpulore ncu``"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from contextlib import chdir, redirect_stdout
from pathlib import Path

import click
from click.core import ParameterSource
from msgspec.structs import replace

from gpulore.bench.analysis.counters.blocks import TOP, counter_blocks
from gpulore.bench.analysis.counters.metrics import DEFAULT_METRICS, METRICS, parse_metrics
from gpulore.bench.analysis.counters.numbers import MARKS, DecimalMark
from gpulore.bench.analysis.counters.read import read_report
from gpulore.bench.analysis.counters.summary import CounterSummary, difference, summarise
from gpulore.bench.measure.counters.collect import Request, collect, open_for_counters
from gpulore.bench.measure.ncu import CACHE_CONTROLS, CLOCK_CONTROLS
from gpulore.bench.measure.state import seeded
from gpulore.bench.measure.target import absolute_target, load_target, require_own_imports, split_target
from gpulore.bench.measure.user_code import make_arguments
from gpulore.cli._output import format_option, html_option, print_report, say
from gpulore.support.report import Report, as_typed

_FOR_RUN = ("inputs", "metrics", "device", "clock_control", "cache_control", "no_cache")


@click.command("ncu")
@click.argument("paths", metavar="[REPORT [REPORT]]", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--run",
    "targets",
    metavar="FILE:FUNC",
    multiple=True,
    help="Collect the counters of one warm call of this function. Give it twice for the difference.",
)
@click.option("--inputs", metavar="FILE:FUNC", help="A function that makes the arguments.")
@click.option(
    "--metrics",
    metavar="NAMES",
    default=",".join(DEFAULT_METRICS),
    show_default=True,
    help=f"What to collect, with commas between: {', '.join(METRICS)}.",
)
@click.option("--device", default="cuda", show_default=True, help="cuda or cuda:N.")
@click.option(
    "--clock-control",
    type=click.Choice(CLOCK_CONTROLS),
    default="none",
    show_default=True,
    help="Whether ncu fixes the GPU's clocks while it profiles.",
)
@click.option(
    "--cache-control",
    type=click.Choice(CACHE_CONTROLS),
    default="all",
    show_default=True,
    help="Whether ncu flushes the GPU's caches before each replay.",
)
@click.option("--no-cache", is_flag=True, help="Profile again, even if nothing has changed.")
@click.option(
    "--decimal-mark",
    type=click.Choice(MARKS),
    help="How to read a number such as 1,234, if nothing else in a report settles it.",
)
@click.option(
    "--top", type=click.IntRange(min=1), metavar="N", default=TOP, show_default=True, help="Kernels shown."
)
@format_option("markdown")
@html_option
@click.pass_context
def command(
    context: click.Context,
    paths: tuple[Path, ...],
    targets: tuple[str, ...],
    inputs: str | None,
    metrics: str,
    device: str,
    clock_control: str,
    cache_control: str,
    no_cache: bool,
    decimal_mark: DecimalMark | None,
    top: int,
    output_format: str,
    html: Path | None,
) -> None:
    """Show each kernel's bytes, FLOPs and arithmetic intensity from Nsight Compute's counters.

    Reads .ncu-rep files and what ncu prints, as CSV or text, without a GPU; or collects the counters of a
    Python function with --run. With two, the baseline first, it shows the difference in work.
    It says which roof bounds each kernel, and the page from --html draws the roofline. A report may have up
    to 100 MB as text, or 2,000 MB as .ncu-rep.

    \b
    Examples:
      gpulore ncu report.ncu-rep --html roofline.html
      gpulore ncu unfused.csv fused.csv
      gpulore ncu --run bench.py:candidate --inputs bench.py:inputs --metrics memory_traffic
    """
    if not 1 <= len(paths) + len(targets) <= 2:
        raise click.UsageError("Give one or two reports, or --run FILE:FUNC once or twice.")
    for name in () if targets else _FOR_RUN:
        if context.get_parameter_source(name) is not ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name.replace('_', '-')} is for --run; a report is shown as it is.")
    reports = [summarise(read_report(path, decimal_mark), str(path)) for path in paths]
    if targets:
        request = Request(parse_metrics(metrics), clock_control, cache_control, not no_cache)
        reports += _collect(targets, inputs, device, request)
    data = {"difference": difference(*reports) if len(reports) == 2 else None, "reports": reports}
    title = as_typed(" → ".join(report.source for report in reports))
    print_report(Report(title, counter_blocks(reports, top)), data, output_format, html)


def _collect(
    targets: Sequence[str], inputs: str | None, device: str, request: Request
) -> list[CounterSummary]:
    places, maker = [absolute_target(target) for target in targets], inputs and absolute_target(inputs)
    gpu = open_for_counters(device)
    reports = []
    # Seeded, so that random inputs are the same next time and the cache knows them.
    with chdir(Path.cwd()), seeded(gpu, 0), redirect_stdout(sys.stderr), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        functions = [load_target(place) for place in places]
        require_own_imports([split_target(place)[0] for place in places])
        args, kwargs = make_arguments(load_target(maker) if maker else None)
        for target, function in zip(targets, functions, strict=True):
            say(f"Profiling {target}")
            reports.append(replace(collect(function, args, kwargs, gpu, request), source=target))
    return reports
