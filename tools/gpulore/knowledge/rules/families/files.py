"""Files that cannot be read. These rules are always on, since the others skip such a file."""

from __future__ import annotations

from collections.abc import Iterator

from gpulore.knowledge.derived.migration import has_old_lock
from gpulore.knowledge.library.layout import LOCK
from gpulore.knowledge.library.model import Library, ProblemKind
from gpulore.knowledge.rules.rule import Fault, library_rule


def _problems(library: Library, *kinds: ProblemKind) -> Iterator[Fault]:
    for problem in library.problems:
        if problem.kind in kinds:
            yield Fault(problem.path, problem.line, problem.cause, problem.fix)


@library_rule("error")
def invalid_syntax(library: Library) -> Iterator[Fault]:
    """YAML, JSON or front matter does not parse, repeats a key or holds a merge marker.

    ## Why

    An agent skips a skill whose front matter does not parse, and of two equal keys one is lost in silence.

    ## Example

    ```markdown title="SKILL.md"
    ---
    name: timing
    description: Time GPU kernels. Use when: a speed-up needs checking.
    ---
    ```

    ## Instead

    ```markdown title="SKILL.md"
    ---
    name: timing
    description: "Time GPU kernels. Use when: a speed-up needs checking."
    ---
    ```
    """
    return _problems(library, "syntax", "merge-marker")


@library_rule("error")
def invalid_field(library: Library) -> Iterator[Fault]:
    """One of gpulore's files has an unknown key, or a value of the wrong kind.

    ## Why

    A misspelt key would otherwise be ignored, along with whatever it was meant to declare.

    ## Example

    ```yaml title="metadata.yaml"
    references:
      clocks:
        status: draft
    ```

    ## Instead

    ```yaml title="metadata.yaml"
    references:
      clocks:
        status: candidate
    ```
    """
    return _problems(library, "schema")


@library_rule("error")
def unreadable_file(library: Library) -> Iterator[Fault]:
    """A file is not text, is past a limit, or is a symbolic link that loops or leaves the tree.

    ## Why

    Pull requests come from strangers, so size, nesting and YAML aliases are limited, and nothing outside
    the tree is read. A file that was not read has not been checked.

    ## Example

    ```console
    $ ln -s ../../../../notes.md skills/timing/references/notes.md
    ```

    ## Instead

    Remove the link, and keep a copy of the file in the skill if it is needed.

    ```console
    $ rm skills/timing/references/notes.md
    ```
    """
    return _problems(library, "unreadable", "limit", "symlink")


@library_rule("error")
def old_lock(library: Library) -> Iterator[Fault]:
    """The lock is missing, or is of format 1, which holds pinned claims only.

    No other family runs until `gpulore check --fix` has migrated it, or has restored a newer one from git.

    ## Why

    Without an entry for every claim, nobody would notice one that was reworded.

    ## Example

    ```console
    $ rm knowledge/citations.lock
    ```

    ## Instead

    ```console
    $ gpulore check --fix
    ```
    """
    if has_old_lock(library):
        what = "is of format 1" if LOCK in library.texts else "is missing"
        fix = "Run `gpulore check --fix`, which migrates or restores it, and keeps every hash."
        yield Fault(LOCK, 1, f"the lock {what}, so nothing else was checked", fix)
