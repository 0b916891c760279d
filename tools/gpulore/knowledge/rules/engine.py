"""Runs rules on a library. Findings are cached until the files that a rule reads change."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from gpulore.knowledge.derived.migration import has_old_lock
from gpulore.knowledge.library.cache import Cache, digest
from gpulore.knowledge.library.model import Library
from gpulore.knowledge.rules.baseline import not_in_baseline
from gpulore.knowledge.rules.facts import Facts, gather
from gpulore.knowledge.rules.families.silences import OtherRules
from gpulore.knowledge.rules.registry import ALWAYS_ON, RULES, choose
from gpulore.knowledge.rules.rule import CheckRule, Reads, Vocabulary
from gpulore.support.findings import Finding
from gpulore.support.silences import apply_silences


def run_rules(library: Library, rules: Sequence[CheckRule], facts: Facts, cache: Cache) -> list[Finding]:
    """Every finding that is not silenced, sorted by place."""
    if has_old_lock(library):  # the other rules would report what the migration mends
        rules = [rule for rule in rules if rule.name in ALWAYS_ON]
    found = {*_by_skill(library, _reading(rules, "skill"), cache)}
    library_rules = _reading(rules, "library", "facts")

    def run_library_rules() -> list[tuple[Any, ...]]:
        return _run(_reading(rules, "library"), library) + _run(_reading(rules, "facts"), library, facts)

    key = digest(*_names(library_rules), repr(facts), *_contents(library))
    found.update(map(Finding._make, cache.remember("findings", key, run_library_rules)))

    # Where a value could not be read, report that alone, and not also that the value is missing.
    unread = {(problem.path, problem.line) for problem in library.problems}
    found = {each for each in found if each.rule in ALWAYS_ON or (each.path, each.line) not in unread}

    # What git and the cache know differs between machines, so a silence of those rules is never unused.
    decided = frozenset(rule.name for rule in _reading(rules, "skill", "library"))
    kept, used = apply_silences(library.silences, found, exempt=ALWAYS_ON)
    others = OtherRules(frozenset(RULES), ALWAYS_ON, decided, used)
    return sorted([*kept, *map(Finding._make, _run(_reading(rules, "other_rules"), library, others))])


def errors_that_block(library: Library, cache: Cache) -> list[Finding]:
    """The errors that stop `generate`, `site` and `install`.

    The rules on the coverage records are left out, since stale records must not stop their own repair.
    """
    rules = [rule for rule in choose(library.config) if rule.family != "records"]
    findings = not_in_baseline(library, run_rules(library, rules, gather(library, cache), cache))
    return [finding for finding in findings if finding.severity == "error"]


def _by_skill(library: Library, rules: Sequence[CheckRule], cache: Cache) -> Iterable[Finding]:
    vocabulary = Vocabulary(library.tools, library.config.front_matter_keys)
    # The key can leave out the sources, since no skill rule asks whether a claim is pinned.
    shared = digest(*_names(rules), repr(vocabulary))
    for skill in library.skills if rules else ():
        key = f"{shared} {skill.digest} {skill.name}"
        rows = cache.remember(f"findings:{skill.folder}", key, partial(_run, rules, skill, vocabulary))
        yield from map(Finding._make, rows)


def _reading(rules: Sequence[CheckRule], *reads: Reads) -> list[CheckRule]:
    return [rule for rule in rules if rule.reads in reads]


def _names(rules: Sequence[CheckRule]) -> list[str]:
    return [rule.name for rule in rules]


def _run(rules: Sequence[CheckRule], *inputs: object) -> list[tuple[Any, ...]]:
    """Run the rules, and return their findings as plain tuples, which the cache can store."""
    return [tuple(finding) for rule in rules for finding in rule.run(*inputs)]


def _contents(library: Library) -> Iterable[str]:
    """Everything that a library rule can read, for the cache key. A skill's digest covers its files."""
    in_skills = {document.path for skill in library.skills for document in skill.documents}
    others = {path: document.text for path, document in library.documents.items() if path not in in_skills}
    yield repr([(skill.folder, skill.name, skill.digest) for skill in library.skills])
    yield repr(library.problems)
    yield repr({path: file.sha256 for path, file in library.cited_files.items()})
    yield "\0".join(sorted(library.paths))
    for path, text in (others | dict(library.texts)).items():
        yield from (path, text)
