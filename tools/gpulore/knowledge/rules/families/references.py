"""The references that a skill's metadata.yaml declares, and their versions."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence

from gpulore.knowledge.library.model import Library
from gpulore.knowledge.rules.facts import Facts, text_digest
from gpulore.knowledge.rules.rule import Fault, at, facts_rule, library_rule
from gpulore.support.commands import command_line
from gpulore.support.findings import Finding


@library_rule("error")
def undeclared_reference(library: Library) -> Iterator[Fault]:
    """A Markdown file in `references/` is not declared in its skill's metadata.yaml.

    ## Why

    It would be installed with the skill, yet have no status, no version and no check on its figures.

    ## Example

    ```markdown title="references/power.md"
    # Power limits
    ```

    ## Instead

    Declare it, or let `gpulore new` write the entry and the matrix rows.

    ```markdown title="references/power.md"
    # Power limits
    ```

    ```yaml title="metadata.yaml"
    references:
      power:
        version: 1.0.0
        status: candidate
        empirical: not_run
        scope: general
        matrix: {section: Measurement, layers: [accelerator], stages: [observe]}
    ```
    """
    for skill in library.skills:
        declared = {reference.file for reference in skill.references}
        for document in skill.reference_documents if skill.metadata else ():
            if document.path not in declared:
                name = posixpath.splitext(posixpath.basename(document.path))[0]
                fix = f"Declare it with `{command_line('new', skill.name, name)}`."
                yield Fault(document.path, 1, "this reference is not declared in metadata.yaml", fix)


@library_rule("error")
def incomplete_reference(library: Library) -> Iterator[Fault]:
    """A declared reference has no file, or no `version`.

    ## Why

    The coverage would list guidance that is not there, or whose changes cannot be told apart.

    ## Example

    ```yaml title="metadata.yaml"
    references:
      clocks:
        version:
    ```

    ## Instead

    ```yaml title="metadata.yaml"
    references:
      clocks:
        version: 1.0.0
    ```
    """
    for reference in library.references:
        if reference.file not in library.paths and reference.file not in library.unreadable:
            message = f"`{reference.id}` is declared, but {reference.file} does not exist"
            yield at(reference, "", message, "Write the file, or remove this entry.")
        if not reference.version:
            yield at(reference, "version", f"`{reference.id}` has no version", "Add `version: 1.0.0`.")


def _raise_versions(library: Library, findings: Sequence[Finding], facts: Facts) -> dict[str, str]:
    from gpulore.knowledge.yaml.edit import set_key

    places = {(finding.path, finding.line) for finding in findings}
    faulty = {problem.path for problem in library.problems}
    texts: dict[str, str] = {}
    for each in (each for each in library.references if faulty.isdisjoint((each.path, each.file))):
        before = facts.before.get(each.file, ("", ""))[0]
        last = re.match(r"([vV]?(?:\d+\.)*)(\d{1,18})(?!\d)", before)
        if last and (each.path, each.line_of("version")) in places:
            version = f"{last[1]}{int(last[2]) + 1:0{len(last[2])}}"
            text = texts.get(each.path, library.texts[each.path])
            texts[each.path] = set_key(text, ("references", each.id, "version"), version, each.path)
    return texts


@facts_rule("error", repair=_raise_versions)
def version_not_raised(library: Library, facts: Facts) -> Iterator[Fault]:
    """A reference's text differs from the base revision's, and its version did not go up.

    The base is `--base`, or else the merge base with `origin/main`. Line ends, white space at the end of a
    line and the footnote lines that gpulore writes do not count as changes. `--fix` adds one to the last
    number of the base's version.

    ## Why

    Decisions and installed copies name a version, which is no use if two texts share it.

    ## Example

    ```markdown title="references/clocks.md"
    Record the power limit too.
    ```

    ## Instead

    ```markdown title="references/clocks.md"
    Record the power limit too.
    ```

    ```yaml title="metadata.yaml"
    references:
      clocks:
        version: 1.1.0
    ```
    """
    for reference in library.references:
        if not (reference.version and reference.document and reference.file in facts.before):
            continue
        version, digest = facts.before[reference.file]
        (numbers, suffix), before = _parts(reference.version), _parts(version)
        lowered = numbers < before[0]
        if (lowered or (numbers, suffix) == before) and text_digest(reference.document) != digest:
            how = f"went down to {reference.version}" if lowered else "is unchanged"
            message = f"the text of `{reference.id}` changed since the base revision, but its version {how}"
            yield at(
                reference, "version", message, f"Raise it above {version}, as `gpulore check --fix` does."
            )


def _parts(version: str) -> tuple[list[int], str]:
    """Split a version into numbers and suffix, so that v1.0 and 1.0.0-rc.1 have the same numbers."""
    _, release, suffix = re.split(r"^[vV]?([\d.]*)", version, maxsplit=1)
    numbers = [int(number[:18]) for number in release.split(".") if number]
    while numbers and not numbers[-1]:
        numbers.pop()
    return numbers, suffix
