"""``gpulore review``: timing mistakes in a script, a notebook or a page."""

from __future__ import annotations

import gc
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gpulore.bench.review.engine import Review, review_file
from gpulore.bench.review.project import Project
from gpulore.bench.review.rules.registry import NOT_JUDGED, RULES
from gpulore.bench.review.rules.rule import FAMILY, ReviewRule
from gpulore.bench.review.selection import files_under
from gpulore.cli._findings import findings_format_option, print_findings, rules_option
from gpulore.cli._output import say
from gpulore.support.errors import GpuloreError
from gpulore.support.spelling import did_you_mean
from gpulore.support.units import count

if TYPE_CHECKING:
    from gpulore.knowledge.library.config import Config


@click.command("review")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--strict", is_flag=True, help="Fail on warnings too, and on what could not be judged.")
@click.option("--fix", is_flag=True, help="Insert a missing wait where that is certain, in .py files.")
@click.option(
    "--run", is_flag=True, help="Also run the script and watch its clock. Its arguments follow `--`."
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=3600,
    metavar="SECONDS",
    help="Stop the script of --run after this long. The default is an hour.",
)
@rules_option("--select", "Run only these rules.")
@rules_option("--ignore", "Leave out these rules.")
@findings_format_option
def command(
    paths: Sequence[str],
    strict: bool,
    fix: bool,
    run: bool,
    timeout: float,
    select: list[str],
    ignore: list[str],
    output_format: str,
) -> None:
    """Find timing mistakes in Python files, notebooks and the Python blocks of Markdown pages.

    PATH is a file or a folder, by default the current one. Without --run it only reads the source, and needs
    no GPU and no torch. `gpulore rule NAME` explains a finding. Exit status 1 means an error was found.

    \b
    Examples:
      gpulore review benchmark.py
      gpulore review --fix benchmarks/
      gpulore review --strict --ignore single-sample --format github
      gpulore review --run benchmark.py -- --batch-size 8
    """
    if run and not (paths and paths[0].endswith(".py") and Path(paths[0]).is_file()):
        raise GpuloreError(
            "--run takes one Python script", hint="Write `gpulore review --run SCRIPT.py -- ARGS`."
        )
    gc.set_threshold(200_000, 1000)  # syntax trees are many objects, which need not be scanned often
    selected, ignored = _named(select), _named(ignore)
    project, configs, reviews = Project(), cache(_config), []
    given = [Path(path) for path in (paths[:1] if run else paths or ["."])]
    for file in dict.fromkeys(file for path in given for file in files_under(path)):
        root, config = _nearest(configs, file.absolute().parent)
        if config and config.excludes(file.absolute().relative_to(root).as_posix()) and not run:
            continue
        rules = _choose(config, selected, ignored)
        reviews.append(review_file(file, rules, project, named=file in given))
        if fix and _fix(reviews[-1]):
            reviews[-1] = review_file(file, rules, project)
        strict = strict or bool(config and config.strict)
    if run:
        raise click.exceptions.Exit(_run(reviews[0], paths[1:], rules, output_format, strict, timeout))
    raise click.exceptions.Exit(_print(reviews, output_format, strict))


def _fix(review: Review) -> bool:
    """Correct the file, say what was done and what was left, and return whether it changed."""
    from gpulore.bench.review.fixing import fix_file

    inserted, left = fix_file(review.path, review.corrections)
    if inserted:
        say(f"Fixed {review.path}: inserted {count(inserted, 'wait')}.")
    for finding, why in sorted(left.items()):
        say(f"Left {finding.rule} on line {finding.line} of {review.path}: {why}.")
    return bool(inserted)


def _run(
    review: Review,
    arguments: Sequence[str],
    rules: Sequence[ReviewRule],
    output_format: str,
    strict: bool,
    timeout: float,
) -> int:
    from msgspec import to_builtins

    from gpulore.bench.review.watching import judge
    from gpulore.bench.review.watching.run import watch

    watched = watch(review.path, arguments, keep_stdout_clean=output_format != "text", limit_s=timeout)
    regions, disturbance = judge.regions(watched), judge.disturbance(watched)
    click.echo("\n".join(["", *map(str, regions), disturbance, ""]), err=output_format != "text")
    seen = {"regions": to_builtins(regions), "reads": watched.reads, "cost_us": watched.cost_us}
    settled = judge.settle(review, watched, [rule.name for rule in rules])
    status = _print([settled], output_format, strict, seen | {"exit_status": watched.exit_status})
    if watched.exit_status:
        cause = f"it ended with status {watched.exit_status}, so only the regions before that were watched"
        raise GpuloreError(cause, path=review.path, hint="See its own message above.")
    return status


def _named(names: Sequence[str]) -> set[str]:
    for name in names:
        if name not in RULES and name != FAMILY:
            hint = f"{did_you_mean(name, RULES)} `gpulore rule {FAMILY}` lists them.".lstrip()
            raise GpuloreError(f"no rule of `review` is called `{name}`", hint=hint)
    return set(RULES) if FAMILY in names else set(names)


def _choose(config: Config | None, selected: set[str], ignored: set[str]) -> list[ReviewRule]:
    """gpulore.yaml serves `check` too, so only the names in it that are ours count here."""
    select, ignore = (
        _named([name for name in names if name in RULES or name == FAMILY])
        for names in ((config.select, config.ignore) if config else ((), ()))
    )
    wanted = (selected or (select or set(RULES)) - ignore) - ignored
    return [rule for name, rule in RULES.items() if name in wanted]


def _nearest(
    configs: Callable[[Path], tuple[bool, Config | None]], folder: Path
) -> tuple[Path, Config | None]:
    for root in (folder, *folder.parents):
        is_root, config = configs(root)
        if is_root:
            return root, config
    return folder, None


def _config(folder: Path) -> tuple[bool, Config | None]:
    """Whether ``folder`` is a project's root, and its gpulore.yaml. Only that loads the YAML tools."""
    if not (folder / "gpulore.yaml").is_file():
        return (folder / ".git").exists(), None
    from gpulore.knowledge.library.cache import Cache
    from gpulore.knowledge.library.from_yaml import read_config
    from gpulore.knowledge.library.reader import Reader
    from gpulore.knowledge.library.tree import Tree

    reader = Reader(Tree(folder), Cache(None), {})
    reader.tree.paths.add("gpulore.yaml")
    config = read_config(reader)
    for problem in reader.problems:
        raise GpuloreError(problem.cause, path=folder / problem.path, line=problem.line, hint=problem.fix)
    return True, config


def _print(reviews: Sequence[Review], output_format: str, strict: bool, run: object = None) -> int:
    readings = [
        {"path": review.path.as_posix(), "line": line, "verdict": each.verdict, "reason": each.reason}
        for review in reviews
        for line, each in review.readings.items()
    ]
    regions = [(review, line, each) for review in reviews for line, each in review.regions.items()]
    unjudged = [
        {"path": review.path.as_posix(), "line": line, "reason": each.reason}
        for review, line, each in regions
        if each.verdict == "not-judged"
    ]
    unread = [
        {"path": review.path.as_posix(), "reason": review.unread} for review in reviews if review.unread
    ]
    files = len(reviews) - len(unread)
    summary = f"Reviewed {count(files, 'file')} with {count(len(regions), 'timed region')}."
    summary += f" Could not judge {len(unjudged):,} of them." if unjudged else ""
    summary += f" {count(len(unread), 'file')} not read." if unread else ""
    findings = [
        finding._replace(severity="warning") if strict and finding.rule == NOT_JUDGED.name else finding
        for review in reviews
        for finding in review.findings
    ]
    data = {
        "files": files,
        "regions": len(regions),
        "unjudged": unjudged,
        "unread": unread,
        "readings": readings,
    }
    return print_findings(
        findings, output_format, strict=strict, summary=summary, data=data | ({"run": run} if run else {})
    )
