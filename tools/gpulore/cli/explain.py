"""``gpulore explain``"""

from __future__ import annotations

import math
from pathlib import Path

import click

from gpulore.bench.analysis.amdahl import AmdahlVerdict
from gpulore.bench.analysis.traces.blocks import TOP, explanation_blocks
from gpulore.bench.analysis.traces.paths import Request, explain_paths
from gpulore.cli._output import format_option, html_option, print_report
from gpulore.support.report import Report, as_typed


@click.command("explain")
@click.argument("paths", metavar="TRACE [TRACE]", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--claim",
    "claims",
    metavar="NAME",
    multiple=True,
    help="What you changed: a region's name, a cause such as `loader`, or part of a kernel's name. "
    "Repeat it for several.",
)
@click.option(
    "--step", metavar="NAME", help="The region that marks a step.  [default: ProfilerStep, or step]"
)
@click.option(
    "--steps",
    type=click.IntRange(min=1),
    metavar="N",
    multiple=True,
    help="Take the whole trace as N steps. Give it twice if the traces differ.",
)
@click.option(
    "--timed",
    type=float,
    nargs=2,
    metavar="US US",
    help="Each side's step time in µs without a profiler. The claim must then explain this gain, "
    "not the gain in GPU-busy time.",
)
@click.option(
    "--untraced",
    type=float,
    metavar="US",
    help="One trace's step time in µs without a profiler. It takes the profiler's overhead out of the gain.",
)
@click.option(
    "--top", type=click.IntRange(min=1), metavar="N", default=TOP, show_default=True, help="Rows a table."
)
@format_option("markdown")
@html_option
def command(
    paths: tuple[Path, ...],
    claims: tuple[str, ...],
    step: str | None,
    steps: tuple[int, ...],
    timed: tuple[float, float] | None,
    untraced: float | None,
    top: int,
    output_format: str,
    html: Path | None,
) -> None:
    """Show why the GPU waits in a profiler trace, or where the gain lies between two.

    Reads the traces of PyTorch and JAX (.json, .json.gz), Nsight Systems exports (.sqlite) and the CSV of
    `nsys stats`, up to 4 GB each, without a GPU. A folder holds the ranks of one run.
    With two paths, the baseline first, --claim asks whether what you changed accounts for the gain:
    explained, partly_explained, unexplained or drift. It then exits 1 unless the verdict is explained.

    \b
    Examples:
      gpulore explain trace.json.gz --html step.html
      gpulore explain folder-of-ranks/
      gpulore explain before.json.gz after.json.gz --claim norm
    """
    if len(paths) > 2:
        raise click.UsageError(
            "Give one trace, or a baseline and a candidate. For the ranks of a run, give their folder."
        )
    if claims and len(paths) == 1:
        raise click.UsageError("--claim needs two traces: the baseline, then the candidate.")
    if len(steps) > len(paths) or (steps and step):
        raise click.UsageError("Give --steps once, or once for each trace, and not together with --step.")
    if timed and not (claims and all(0 < time < math.inf for time in timed)):
        raise click.UsageError("--timed takes two times above zero, and needs a --claim to judge.")
    if untraced is not None and not (len(paths) == 1 and 0 < untraced < math.inf):
        raise click.UsageError("--untraced takes a time above zero, for one trace. For two, use --timed.")
    counts = [*steps, *steps] if steps else [None, None]
    request = Request(paths, counts[: len(paths)], step, claims, timed, untraced, draw=html is not None)
    result, timelines = explain_paths(request)
    title = as_typed(" → ".join(map(str, paths)))
    print_report(Report(title, explanation_blocks(result, top, timelines)), result, output_format, html)
    if claims and result.verdict is not AmdahlVerdict.EXPLAINED:
        raise SystemExit(1)
