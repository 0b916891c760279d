"""``gpulore check``: every rule, offline."""

from __future__ import annotations

import gc
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from gpulore.cli._findings import findings_format_option, print_findings, rules_option
from gpulore.cli._output import say
from gpulore.knowledge.library import git
from gpulore.knowledge.library.cache import Cache
from gpulore.knowledge.library.layout import BASELINE
from gpulore.knowledge.library.loader import load
from gpulore.knowledge.library.model import Library
from gpulore.knowledge.library.tree import find_root
from gpulore.knowledge.rules.baseline import not_in_baseline
from gpulore.knowledge.rules.engine import errors_that_block, run_rules
from gpulore.knowledge.rules.facts import gather
from gpulore.knowledge.rules.registry import RULES, choose
from gpulore.knowledge.rules.rule import CheckRule
from gpulore.support.errors import GpuloreError
from gpulore.support.findings import Finding
from gpulore.support.units import count


@click.command("check")
@click.argument("path", type=click.Path(path_type=Path), default=".")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option(
    "--fix",
    is_flag=True,
    help="First merge git's conflicts, migrate, and write footnotes, versions, matrix rows and records.",
)
@click.option(
    "--baseline", is_flag=True, help=f"Set today's findings aside in {BASELINE}, so that only new ones fail."
)
@click.option(
    "--base",
    metavar="REV",
    help="Compare versions with this revision.  [default: the merge base with origin/main]",
)
@rules_option("--select", "Run only these rules or families.")
@rules_option("--ignore", "Leave out these rules or families.")
@findings_format_option
def command(
    path: Path,
    strict: bool,
    fix: bool,
    baseline: bool,
    base: str | None,
    select: list[str],
    ignore: list[str],
    output_format: str,
) -> None:
    """Run every rule on the skills repository or knowledge base that holds PATH, offline.

    Any repository of agent skills is checked against the Agent Skills specification, with its links and
    anchors. Skills with a metadata.yaml are also checked for citations, status, owners, matrices and
    records. `gpulore rule NAME` explains a finding. Exit status 1 means an error was found.

    \b
    Examples:
      gpulore check
      gpulore check --fix
      gpulore check --baseline
      gpulore check --strict --format github
      gpulore check ../our-skills --select links,invalid-name
    """
    gc.disable()  # a run makes many objects and no cycles, so collecting only costs time
    click.get_current_context().call_on_close(_resume_collecting)
    root = find_root(path)
    with Cache(root) as cache:
        library = load(root, cache)
        require_skills(library)
        rules = choose(library.config, select, ignore)
        revision = _base_revision(library, rules, base)
        fixed: list[str] = []
        if fix:
            from gpulore.knowledge.rules.repairs import repair

            fixed = repair(root, rules, cache, revision)
        if baseline:
            from gpulore.knowledge.rules.repairs import set_baseline

            for file in set_baseline(root, rules, cache, revision):
                say(f"Wrote {file}")
        library = load(root, cache) if fix or baseline else library
        every = run_rules(library, rules, gather(library, cache, revision), cache)
        findings = not_in_baseline(library, every)
    for file in fixed:
        left = any(each.path == file and each.kind == "merge-marker" for each in library.problems)
        say(f"Merged {file}, but for what both sides changed" if left else f"Fixed {file}")
    checked = {
        "skill": len(library.skills),
        "reference": len(library.references),
        "claim": len(library.claims),
    }
    sizes = ", ".join(count(number, noun) for noun, number in checked.items() if number or noun == "skill")
    strict = strict or library.config.strict
    aside = len(every) - len(findings)
    summary = f"Checked {sizes}." + (f" The baseline sets {count(aside, 'finding')} aside." if aside else "")
    raise click.exceptions.Exit(
        print_findings(
            findings, output_format, root=root, strict=strict, summary=summary, data={"set_aside": aside}
        )
    )


def require_skills(library: Library) -> None:
    if not (library.skills or library.adopted or library.problems):
        hint = "Name a folder that holds skills, or start one with `gpulore init`."
        raise GpuloreError("there is no SKILL.md in it", path=library.root, hint=hint)


def require_no_errors(
    library: Library, output_format: str = "text", counts: Callable[[Finding], bool] | None = None
) -> None:
    """For commands that publish: print the errors that stand in the way, if any, and exit 1."""
    if errors := list(filter(counts, errors_that_block(library, Cache(None)))):
        status = print_findings(errors, output_format, root=library.root, summary="Nothing was written.")
        raise click.exceptions.Exit(status)


def _resume_collecting() -> None:
    gc.freeze()  # or the first collection would walk everything that the run made
    gc.enable()


def _base_revision(library: Library, rules: Sequence[CheckRule], base: str | None) -> str | None:
    wanted = bool(library.references) and RULES["version-not-raised"] in rules
    revision = git.merge_base(library.root, base) if wanted or base is not None else None
    if wanted and revision is None:
        say("note: no merge base with origin/main, so versions were not compared. Name one with --base.")
    return revision
