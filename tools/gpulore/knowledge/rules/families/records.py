"""The generated records, knowledge/coverage.json and docs/skill-coverage.md, match their inputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import zip_longest

from gpulore.knowledge.derived.inputs import (
    installed_files,
    recorded_files,
    recorded_revisions,
    reference_sha256,
    trimmed,
)
from gpulore.knowledge.derived.migration import is_as_saved
from gpulore.knowledge.library.layout import COVERAGE, COVERAGE_PAGE
from gpulore.knowledge.library.model import Library
from gpulore.knowledge.rules.rule import Fault, library_rule

_GENERATE = "Run `gpulore generate`, or `gpulore check --fix`."


def _can_check(library: Library) -> bool:
    """Whether the base should have generated records, and all of their inputs could be read."""
    wanted = COVERAGE in library.texts or any(skill.metadata for skill in library.skills)
    return wanted and all(problem.path in (COVERAGE, COVERAGE_PAGE) for problem in library.problems)


def _generate(library: Library, *_: object) -> Mapping[str, str]:
    return _stale(library)


@lru_cache(maxsize=1)  # two rules ask
def _stale(library: Library) -> Mapping[str, str]:
    from gpulore.knowledge.derived.generated import stale  # slow to import; a cached run never needs it

    return stale(library) if _can_check(library) else {}


def _is_edited(library: Library) -> bool:
    """Whether one record is wrong, though the other and every reference's digest are right."""
    if len(_stale(library)) != 1 or not _stale(library).keys() <= library.texts.keys():
        return False
    return recorded_revisions(library).keys() == {reference_sha256(r, library) for r in library.references}


@library_rule("error", repair=_generate)
def stale_record(library: Library) -> Iterator[Fault]:
    """A generated record is missing, or was made from other content than the tree now has.

    Only content counts: line ends, spaces at the end of a line, comments in YAML, a rebase and a squash leave
    the records fresh.

    ## Why

    The site and its readers take the records for the present state of the guidance.

    ## Example

    ```markdown title="references/clocks.md"
    Say which GPU you used.
    ```

    ## Instead

    ```console
    $ gpulore generate
    ```
    """
    missing = [path for path in _stale(library) if path not in library.texts]
    for path in missing:
        yield Fault(path, 1, "this generated record is missing", _GENERATE)
    if _stale(library) and not missing and is_as_saved(library):
        yield Fault(COVERAGE, 1, "an earlier gpulore wrote it, from this content", _GENERATE, "note")
    elif _stale(library) and not (missing or _is_edited(library)):
        message = "the skills or the knowledge files changed since it was generated"
        yield Fault(next(iter(_stale(library))), 1, message, _GENERATE)


@library_rule("error", repair=_generate)
def edited_record(library: Library) -> Iterator[Fault]:
    """A generated record is not what its unchanged inputs give.

    ## Why

    The edit says something that no rule has checked, and the next `gpulore generate` undoes it.

    ## Example

    ```markdown title="docs/skill-coverage.md"
    Storage is covered too.
    ```

    ## Instead

    Change the metadata or the guidance, and generate the records from that.

    ```console
    $ gpulore generate
    ```
    """
    for path, expected in _stale(library).items() if _is_edited(library) else ():
        pairs = zip_longest(trimmed(library.texts[path]).split("\n"), trimmed(expected).split("\n"))
        line = next(number for number, (found, wanted) in enumerate(pairs, 1) if found != wanted)
        yield Fault(path, line, "it was edited by hand, or written by another gpulore release", _GENERATE)


@library_rule("error", repair=_generate)
def stale_file_list(library: Library) -> Iterator[Fault]:
    """The files that coverage.json lists for a skill are not those that an installed copy would hold.

    ## Why

    The list shows a reviewer what will reach users' agents, and whether a stray file is among it.

    ## Example

    ```console
    $ touch skills/timing/scratch.py
    ```

    ## Instead

    Remove the file, or generate the records again if it is meant to be installed.

    ```console
    $ rm skills/timing/scratch.py
    ```
    """
    if not _can_check(library):
        return
    recorded = recorded_files(library)
    for skill in (skill for skill in library.skills if skill.path in recorded):
        files = set(installed_files(skill, library))
        for file in files - recorded[skill.path]:
            fix = "Remove the file, or run `gpulore generate` if it is meant to be installed."
            yield Fault(
                skill.path_of(file), 1, f"it would be installed, but {COVERAGE} does not list it", fix
            )
        for file in recorded[skill.path] - files:
            message = f"it lists {file} for `{skill.name}`, which has no such file"
            yield Fault(COVERAGE, 1, message, "Restore the file, or run `gpulore generate`.")
