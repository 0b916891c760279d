"""``gpulore time``."""

from __future__ import annotations

from functools import partial
from typing import Any

import click

from gpulore.bench.compare.isolation import Isolated
from gpulore.bench.compare.timing import time_job, timing_report
from gpulore.cli import _comparing
from gpulore.cli._output import format_option, print_report


@click.command("time")
@click.argument("function", metavar="FILE:FUNC")
@_comparing.function_options
@_comparing.field_option("budget", float, "SECONDS", "How long to time it. By default 0.04.")
@click.option(
    "--flops", type=float, metavar="N", help="The FLOPs of a call, for a kernel that torch does not see."
)
@click.option("--bytes", "moved", type=float, metavar="N", help="The bytes that a call must move.")
@format_option("markdown")
@click.pass_context
def command(
    ctx: click.Context,
    /,
    function: str,
    flops: float | None,
    moved: float | None,
    output_format: str,
    **_: Any,
) -> None:
    """How long does a call take in a loop, and how much faster could it be on this card?

    It also takes a KernelBench problem. To tell two functions apart, use `gpulore compare`.

    \b
    Examples:
      gpulore time bench.py:f --inputs bench.py:make
      gpulore time bench.py:my_kernel --inputs bench.py:make --flops 1.4e11
    """
    job = _comparing.job(ctx, _comparing.programs(ctx, [function]))
    with _comparing.progress() as step, Isolated(step) as isolated:
        record = isolated.call(partial(time_job, flops=flops, moved=moved), job)
    print_report(timing_report(record), record, output_format)
