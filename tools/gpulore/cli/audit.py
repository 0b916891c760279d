"""``gpulore audit``: check inference benchmark results."""

from __future__ import annotations

from pathlib import Path

import click
from msgspec.structs import replace

from gpulore.bench.inference.audit.judge import audit
from gpulore.bench.inference.audit.read import read_results
from gpulore.bench.inference.audit.report import to_json, to_report
from gpulore.bench.inference.audit.result import dimension_name
from gpulore.bench.inference.audit.rules import RULES
from gpulore.cli._findings import print_findings
from gpulore.cli._output import format_option, html_option, print_report, write_page
from gpulore.support.redaction import redact
from gpulore.support.units import count


@click.command("audit")
@click.argument("files", metavar="RESULT...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--vary",
    metavar="DIMENSION",
    multiple=True,
    help="The dimension under test, such as dtype, pipeline or build. Any other that differs is an error. "
    "Repeat it, or use commas, for several.",
)
@click.option(
    "--ignore",
    metavar="RULE",
    multiple=True,
    type=click.Choice(list(RULES)),
    help="Leave out this rule's findings, such as idle-gpu. May be repeated.",
)
@click.option("--strict", is_flag=True, help="Fail on warnings too, such as a practice that is not recorded.")
@format_option("markdown", "github", "sarif")
@html_option
@click.pass_context
def command(
    ctx: click.Context,
    files: tuple[Path, ...],
    vary: tuple[str, ...],
    ignore: tuple[str, ...],
    strict: bool,
    output_format: str,
    html: Path | None,
) -> None:
    """Is this inference benchmark result sound?

    Reads records of `gpulore.time_generation`, and the output of llama-bench, `vllm bench`, SGLang's serving
    benchmark, guidellm and AIPerf. Reports each of the method's six practices as kept, broken (an error) or
    not recorded (a warning), and flags what makes a server's figures mislead. Given several results, it sets
    them side by side and names every dimension that differs besides the one under test. A file may have up
    to 100 MB and 50,000 results.

    \b
    Examples:
      gpulore audit result.json
      gpulore audit f16.json q4.json --vary dtype
      gpulore audit rate-*.json --vary request_rate --html load.html
    """
    results = [result for path in dict.fromkeys(files) for result in read_results(path)]
    redacted = redact([{"dimensions": result.dimensions, "build": result.build} for result in results])
    results = [replace(result, **fields) for result, fields in zip(results, redacted, strict=True)]
    names = [dimension_name(name) for given in vary for name in given.split(",") if name.strip()]
    done = audit(results, names, ignore)
    if html:
        write_page(html, to_report(done, done.findings))
    if output_format == "markdown":
        print_report(to_report(done, done.findings), None, output_format)
        ctx.exit(int(any(strict or finding.severity == "error" for finding in done.findings)))
    if output_format == "text":
        print_report(to_report(done), None, output_format)
        click.echo()
    status = print_findings(
        done.findings,
        output_format,
        strict=strict,
        summary=f"Audited {count(len(results), 'result')}.",
        data=to_json(done),
    )
    ctx.exit(status)
