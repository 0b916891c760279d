"""``gpulore install``: copy skills to where agents read them."""

from __future__ import annotations

from pathlib import Path

import click

from gpulore.cli._output import format_option, print_json, say
from gpulore.cli.check import require_no_errors
from gpulore.knowledge.library.loader import load
from gpulore.knowledge.library.tree import find_root
from gpulore.knowledge.publish.install import (
    AGENTS,
    Outcome,
    State,
    bundled,
    choose,
    concerns,
    install,
    own_command,
    require_fresh_records,
    skills_folder,
)


@click.command("install")
@click.argument("path", type=click.Path(path_type=Path), required=False)
@click.option(
    "--agent",
    "agents",
    type=click.Choice(list(AGENTS)),
    multiple=True,
    help="Install for this agent alone. May be repeated.",
)
@click.option("--project", is_flag=True, help="Install into the current folder, not your home folder.")
@click.option(
    "--to", type=click.Path(path_type=Path), metavar="DIR", help="Install into this folder instead."
)
@click.option("--skill", "names", metavar="NAME", multiple=True, help="Only this skill. May be repeated.")
@click.option("--force", is_flag=True, help="Replace a skill that you have edited, and lose the edits.")
@format_option()
def command(
    path: Path | None,
    agents: tuple[str, ...],
    project: bool,
    to: Path | None,
    names: tuple[str, ...],
    force: bool,
    output_format: str,
) -> None:
    """Give gpulore's skills, or those of the knowledge base at PATH, to coding agents.

    They go to ~/.claude/skills (Claude Code) and ~/.agents/skills (Codex, Copilot, Cursor and Gemini CLI).
    Run it again to upgrade. A skill that you have edited is kept, and the exit status is then 1.
    Errors that `gpulore check` finds in the chosen skills stop it; errors in other skills do not.

    \b
    Examples:
      gpulore install
      gpulore install --agent claude --project
      gpulore install ../our-skills --to ~/agent/skills
    """
    if to is not None and (agents or project):
        raise click.UsageError("--to names the folder itself, so leave out --agent and --project.")
    library = bundled() if path is None else load(find_root(path))
    skills = choose(library, path or library.root, names)
    if path is not None:
        everything = len(skills) == len(library.skills)
        require_no_errors(
            library, output_format, lambda found: everything or concerns(found, library, skills)
        )
        require_fresh_records(library, path, skills)
    scope = Path() if project else None
    folders = [to.expanduser()] if to else [skills_folder(agent, scope) for agent in agents or AGENTS]
    distinct = {folder.resolve(): folder for folder in folders}.values()
    start = own_command(scope) if path is None else None
    outcomes = [
        each for folder in distinct for each in install(library, skills, folder, force=force, command=start)
    ]
    if output_format == "json":
        print_json({"skills": [outcome._asdict() | {"path": str(outcome.path)} for outcome in outcomes]})
    else:
        for outcome in outcomes:
            click.echo(_line(outcome))
    if any(outcome.state is State.KEPT for outcome in outcomes):
        say("Move your edits elsewhere and run it again, or pass --force to replace them.")
        raise click.exceptions.Exit(1)


def _line(outcome: Outcome) -> str:
    edits = ", ".join("a link or file in its place" if file == "." else file for file in outcome.edited)
    remark = f" ({'yours' if outcome.state is State.KEPT else 'replaced yours'}: {edits})" if edits else ""
    return f"{outcome.state:<9}  {outcome.path}{remark}"
