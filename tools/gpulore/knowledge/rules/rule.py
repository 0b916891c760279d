"""Defines a rule: a decorated function, whose name is the rule's name and whose docstring is its page."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from gpulore.knowledge.library.entry import Entry
from gpulore.knowledge.library.model import Library, Skill
from gpulore.knowledge.rules.facts import Facts
from gpulore.support.findings import Finding, Severity
from gpulore.support.spelling import did_you_mean


class Fault(NamedTuple):
    """What a rule yields. ``severity`` replaces the rule's own for this one case."""

    path: str
    line: int
    message: str
    fix: str
    severity: Severity | None = None


class Vocabulary(NamedTuple):
    """The base's own words: the only input of a skill rule besides its skill, and part of its cache key."""

    tools: tuple[str, ...]
    front_matter_keys: tuple[str, ...]


Repair = Callable[[Library, Sequence[Finding]], Mapping[str, str]]
"""Takes a rule's findings, and returns the new text of each file that it can safely repair."""
Reads = Literal["skill", "library", "facts", "other_rules"]


class Rule(NamedTuple):
    check: Callable[..., Iterable[Fault]]
    reads: Reads
    severity: Severity
    repair: Repair | None = None
    phrases: Sequence[str] = ()
    """The wording that it looks for, which its page lists."""

    @property
    def name(self) -> str:
        return self.check.__name__.replace("_", "-")

    @property
    def family(self) -> str:
        return self.check.__module__.rpartition(".")[2]

    @property
    def summary(self) -> str:
        return (self.check.__doc__ or self.name).partition("\n")[0]

    def run(self, *inputs: object) -> list[Finding]:
        return [
            Finding(
                fault.path, fault.line, self.name, fault.severity or self.severity, fault.message, fault.fix
            )
            for fault in self.check(*inputs)
        ]


def skill_rule(
    severity: Severity, *, phrases: Sequence[str] = ()
) -> Callable[[Callable[[Skill, Vocabulary], Iterable[Fault]]], Rule]:
    """A rule about one skill. It runs again only when that skill changes, so it may parse prose."""
    return lambda check: Rule(check, "skill", severity, phrases=phrases)


def library_rule(
    severity: Severity, *, repair: Repair | None = None
) -> Callable[[Callable[[Library], Iterable[Fault]]], Rule]:
    """A rule about the whole base. It runs again when anything changes."""
    return lambda check: Rule(check, "library", severity, repair)


def facts_rule(severity: Severity) -> Callable[[Callable[[Library, Facts], Iterable[Fault]]], Rule]:
    """A rule that also needs what git or the download cache knows."""
    return lambda check: Rule(check, "facts", severity)


def at(entry: Entry, key: str, message: str, fix: str) -> Fault:
    """A fault at a key of a YAML entry, or at the entry if it lacks that key."""
    return Fault(entry.path, entry.line_of(key), message, fix)


def suggestion(word: str, choices: Iterable[str], closeness: float = 0.75) -> str:
    """A "Did you mean" question to put before a fix, or an empty string if no choice is close."""
    question = did_you_mean(word, choices, closeness=closeness, quote="`{}`".format)
    return question and f"{question} "
