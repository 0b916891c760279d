"""Defines a rule: a decorated function, whose name is the rule's name and whose docstring is its page."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from gpulore.knowledge.library.entry import Entry
from gpulore.knowledge.library.model import Library, Skill
from gpulore.knowledge.rules.facts import Facts
from gpulore.support.findings import Finding, Severity
from gpulore.support.rules import Rule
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


Repair = Callable[[Library, Sequence[Finding], Facts], Mapping[str, str]]
"""Takes a rule's findings, and returns the new text of each file that it can safely repair."""
Reads = Literal["skill", "library", "facts", "other_rules"]
_HOW_PHRASES_MATCH = (
    "The rule looks for these phrases, in any case, and skips those that are negated, quoted or in code. "
    "`a|b` is either word, `a_b` is two words, `a?` is optional, `…` is a few words, `^` starts a clause and "
    "`$` ends one."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class CheckRule(Rule):
    """A rule with the function that finds its faults."""

    check: Callable[..., Iterable[Fault]]
    reads: Reads
    repair: Repair | None

    def run(self, *inputs: object) -> list[Finding]:
        return [
            self.finding(fault.message, fault.fix, fault.path, fault.line, fault.severity)
            for fault in self.check(*inputs)
        ]


def define(
    check: Callable[..., Iterable[Fault]],
    reads: Reads,
    severity: Severity,
    repair: Repair | None = None,
    phrases: Sequence[str] = (),
) -> CheckRule:
    """``phrases`` is the wording that the rule looks for, which its page lists."""
    return CheckRule(
        name=check.__name__.replace("_", "-"),
        family=check.__module__.rpartition(".")[2],
        severity=severity,
        page=check.__doc__ or "",
        repaired_by="check" if repair else "",
        details=[_HOW_PHRASES_MATCH, "\n".join(f"- `{phrase}`" for phrase in phrases)] if phrases else [],
        check=check,
        reads=reads,
        repair=repair,
    )


def skill_rule(
    severity: Severity, *, phrases: Sequence[str] = ()
) -> Callable[[Callable[[Skill, Vocabulary], Iterable[Fault]]], CheckRule]:
    """A rule about one skill. It runs again only when that skill changes, so it may parse prose."""
    return lambda check: define(check, "skill", severity, phrases=phrases)


def library_rule(
    severity: Severity, *, repair: Repair | None = None
) -> Callable[[Callable[[Library], Iterable[Fault]]], CheckRule]:
    """A rule about the whole base. It runs again when anything changes."""
    return lambda check: define(check, "library", severity, repair)


def facts_rule(
    severity: Severity, *, repair: Repair | None = None
) -> Callable[[Callable[[Library, Facts], Iterable[Fault]]], CheckRule]:
    """A rule that also needs what git or the download cache knows."""
    return lambda check: define(check, "facts", severity, repair)


def at(entry: Entry, key: str, message: str, fix: str) -> Fault:
    """A fault at a key of a YAML entry, or at the entry if it lacks that key."""
    return Fault(entry.path, entry.line_of(key), message, fix)


def suggestion(word: str, choices: Iterable[str], closeness: float = 0.75) -> str:
    """A "Did you mean" question to put before a fix, or an empty string if no choice is close."""
    question = did_you_mean(word, choices, closeness=closeness, quote="`{}`".format)
    return question and f"{question} "
