"""``gpulore check --fix``: write the repairs that rules offer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from gpulore.knowledge.derived.decided import with_hashed_decisions
from gpulore.knowledge.derived.migration import upgraded
from gpulore.knowledge.library.cache import Cache
from gpulore.knowledge.library.journal import transaction
from gpulore.knowledge.library.layout import LOCK
from gpulore.knowledge.library.loader import load
from gpulore.knowledge.library.lock import dump_lock
from gpulore.knowledge.library.merging.conflicts import merged_files
from gpulore.knowledge.library.model import Library
from gpulore.knowledge.library.writing import write_files
from gpulore.knowledge.rules.engine import errors_that_block, run_rules
from gpulore.knowledge.rules.facts import gather
from gpulore.knowledge.rules.rule import CheckRule


def repair(root: Path, rules: Sequence[CheckRule], cache: Cache, revision: str | None = None) -> list[str]:
    """Merge conflicts, migrate an old lock, apply each rule's safe repair, and return the changed paths."""
    changed: set[str] = set()
    with transaction(root):
        library = load(root, cache)
        if merged := merged_files(library):
            write_files(root, merged)
            changed.update(merged)
            library = load(root, cache)
        if library.lock_format == 1 and (library.claims or LOCK in library.texts) and not library.problems:
            # A hash in a decision can make its pointer stale, so it is added only if that is repaired too.
            mends_pointers = any(rule.name == "stale-pointer" for rule in rules)
            migrated = with_hashed_decisions(library, revision) if mends_pointers else {}
            migrated[LOCK] = dump_lock(upgraded(library, revision).lock.values())
            write_files(root, migrated)
            changed.update(migrated)
            library = load(root, cache)
        for rule in rules:
            for _ in range(2):  # splitting a footnote from the text below it can expose more markers
                if not (texts := _repaired(library, rule, cache)):
                    break
                write_files(root, texts)
                changed.update(texts)
                library = load(root, cache)
    return sorted(changed)


def _repaired(library: Library, rule: CheckRule, cache: Cache) -> Mapping[str, str]:
    if not rule.repair:
        return {}
    found = run_rules(library, [rule], gather(library, cache), cache)
    if found and rule.family == "records" and errors_that_block(library, cache):
        return {}
    conflicted = {problem.path for problem in library.problems if problem.kind == "merge-marker"}
    texts = rule.repair(library, found) if found else {}
    return {path: text for path, text in texts.items() if path not in conflicted}
