"""``gpulore check --fix``: write the repairs that rules offer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from gpulore.knowledge.derived.migration import has_old_lock, migrated_files
from gpulore.knowledge.library.cache import Cache
from gpulore.knowledge.library.headings import with_headings
from gpulore.knowledge.library.journal import transaction
from gpulore.knowledge.library.layout import BASELINE, LOCK
from gpulore.knowledge.library.loader import load, load_sound
from gpulore.knowledge.library.lock import dump_lock
from gpulore.knowledge.library.merging.conflicts import merged_files
from gpulore.knowledge.library.model import Library
from gpulore.knowledge.library.writing import write_files
from gpulore.knowledge.rules.baseline import baseline_text
from gpulore.knowledge.rules.engine import errors_that_block, run_rules
from gpulore.knowledge.rules.facts import gather
from gpulore.knowledge.rules.rule import CheckRule


def repair(root: Path, rules: Sequence[CheckRule], cache: Cache, revision: str | None = None) -> list[str]:
    """Merge conflicts, migrate, apply each rule's safe repair, and return the changed paths."""
    steps: list[Callable[[Library], Mapping[str, str]]] = [
        merged_files,
        partial(migrated_files, revision=revision),
        _laid_out,
        *(partial(_repaired, rule, cache, revision) for rule in rules if rule.repair),
    ]
    changed: set[str] = set()
    with transaction(root):
        library = load(root, cache)
        for step in steps:
            for _ in range(2):  # splitting a footnote from the text below it can expose more markers
                texts = {
                    path: text for path, text in step(library).items() if text != library.texts.get(path)
                }
                if not texts:
                    break
                write_files(root, texts)
                changed.update(texts)
                library = load(root, cache)
    return sorted(changed)


def set_baseline(root: Path, rules: Sequence[CheckRule], cache: Cache, revision: str | None) -> list[str]:
    """Set the rules' findings aside, write the records that they held up, and return the changed paths."""
    with transaction(root):
        library = load(root, cache)
        findings = run_rules(library, rules, gather(library, cache, revision), cache)
        if has_old_lock(library) or BASELINE in library.unreadable:
            return []
        write_files(root, {BASELINE: baseline_text(library, findings, {rule.name for rule in rules})})
        return [
            BASELINE,
            *repair(root, [rule for rule in rules if rule.family == "records"], cache, revision),
        ]


@contextmanager
def editing(root: Path) -> Iterator[Library]:
    """Lock and load a knowledge base for an edit. An older one is migrated first, as it was saved."""
    with transaction(root):
        library = load_sound(root)
        if migrated := migrated_files(library):
            write_files(root, migrated)
        yield load_sound(root) if migrated else library


def _laid_out(library: Library) -> Mapping[str, str]:
    """The files that all contributions write to, each with a place for every document."""
    if library.problems or not library.adopted:
        return {}
    return with_headings(library) | {LOCK: dump_lock(library, library.lock)}


def _repaired(rule: CheckRule, cache: Cache, revision: str | None, library: Library) -> Mapping[str, str]:
    assert rule.repair
    facts = gather(library, cache, revision)
    found = [each for each in run_rules(library, [rule], facts, cache) if each.rule == rule.name]
    if not found or (rule.family == "records" and errors_that_block(library, cache)):
        return {}
    conflicted = {problem.path for problem in library.problems if problem.kind == "merge-marker"}
    return {path: text for path, text in rule.repair(library, found, facts).items() if path not in conflicted}
