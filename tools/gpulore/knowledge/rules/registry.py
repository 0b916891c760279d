"""Finds the rules in the modules of ``families``, and selects rules by name."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from importlib import import_module

from gpulore.knowledge.library.config import Config
from gpulore.knowledge.library.layout import CONFIG
from gpulore.knowledge.rules.rule import CheckRule, suggestion
from gpulore.support.errors import GpuloreError
from gpulore.support.rules import command_of

FAMILIES = {
    name: import_module(f"gpulore.knowledge.rules.families.{name}")
    for name in (
        "files",
        "skills",
        "evals",
        "links",
        "citations",
        "pins",
        "support",
        "figures",
        "experiments",
        "status",
        "owners",
        "decided",
        "references",
        "matrices",
        "evidence",
        "records",  # after every family with a repair, since repairs make the records stale
        "silences",
    )
}
RULES = {
    rule.name: rule
    for module in FAMILIES.values()
    for rule in vars(module).values()
    if isinstance(rule, CheckRule)
}
ALWAYS_ON = frozenset(name for name, rule in RULES.items() if rule.family == "files")
"""The other rules skip what could not be read, so without these a broken file would pass."""


def expand(names: Iterable[str], path: str | None = None, line: int | None = None) -> set[str]:
    """Turn names of rules and families into rule names. An unknown one is an error at ``path``."""
    found: set[str] = set()
    for name in names:
        if name not in RULES and name not in FAMILIES:
            if command := command_of(name):
                cause = f"`{name}` belongs to `gpulore {command}`, and the check does not run it"
                raise GpuloreError(cause, path=path, line=line, hint="Leave it out here.")
            hint = f"{suggestion(name, [*RULES, *FAMILIES])}`gpulore rule` lists them."
            raise GpuloreError(f"no rule or family is called `{name}`", path=path, line=line, hint=hint)
        found.update(rule.name for rule in RULES.values() if name in (rule.name, rule.family))
    return found


def _ours(names: Iterable[str]) -> list[str]:
    """gpulore.yaml also names the rules of `gpulore review`."""
    return [name for name in names if name in RULES or name in FAMILIES or command_of(name) != "review"]


def choose(config: Config, select: Sequence[str] = (), ignore: Sequence[str] = ()) -> list[CheckRule]:
    """The rules to run. ``select`` replaces the config's choice, and ``ignore`` removes rules from it."""
    wanted = expand(_ours(config.select), CONFIG, config.line_of("select")) or set(RULES)
    wanted -= expand(_ours(config.ignore), CONFIG, config.line_of("ignore"))
    wanted = ((expand(select) or wanted) - expand(ignore)) | ALWAYS_ON
    return [rule for name, rule in RULES.items() if name in wanted]
