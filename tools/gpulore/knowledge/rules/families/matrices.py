"""The two matrices list each reference once, in the section and cells that its metadata declares."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from gpulore.knowledge.library.layout import REFERENCE_MATRIX, SEARCHSPACE_MATRIX
from gpulore.knowledge.library.matrix import Matrix, Placement, is_task_title
from gpulore.knowledge.library.model import Library, Reference
from gpulore.knowledge.markdown.elements import Row
from gpulore.knowledge.rules.facts import Facts
from gpulore.knowledge.rules.listings import Listing, listings, notes, readable_matrices, same_title
from gpulore.knowledge.rules.rule import Fault, at, library_rule
from gpulore.support.findings import Finding


def _cell(placement: Placement) -> str:
    return f"{placement.layer}/{placement.stage}"


@library_rule("error")
def missing_row(library: Library) -> Iterator[Fault]:
    """A reference declares no place in the matrices, or a matrix lacks its row or one of its cells.

    ## Why

    People find guidance through the matrices, and an empty cell tells them that there is none.

    ## Example

    ```yaml title="metadata.yaml"
    references:
      clocks:
        matrix: {stages: [observe, verify]}
    ```

    ## Instead

    ```diff title="knowledge/searchspace-matrix.md"
    -| accelerator | [Clocks] | | | | | |
    +| accelerator | [Clocks] | | | | | [Clocks] |
    ```
    """
    for listing in listings(library):
        reference = listing.reference
        if not (reference.section and reference.layers and reference.stages):
            layer, stage = library.config.layers[0], library.config.stages[0]
            fix = f"Add `matrix: {{section: TITLE, layers: [{layer}], stages: [{stage}]}}`."
            yield at(reference, "matrix", f"`{reference.id}` needs a matrix section, layers and stages", fix)
            continue
        filled = {(row.layer, row.stage) for row in listing.rows}
        empty = [f"{layer}/{stage}" for layer, stage in listing.cells if (layer, stage) not in filled]
        # misplaced-row reports a link in the wrong cell, so its own cell is not reported as empty too.
        if len(empty) > len(filled.difference(listing.cells)):
            where = "row" if listing.path == REFERENCE_MATRIX else f"link in {', '.join(empty)}"
            fix = f'Link {reference.file} there, under "{reference.section}".'
            yield at(reference, "matrix", f"{listing.path} has no {where} for `{reference.id}`", fix)


@library_rule("error")
def duplicate_row(library: Library) -> Iterator[Fault]:
    """A reference has two rows in the reference matrix, or is twice in one cell of the search space.

    ## Why

    It is usually left by a merge, and only one of the two will be kept up to date.

    ## Example

    ```diff title="knowledge/reference-matrix.md"
     | [Clocks] | comparing runs |
    +| [Clocks] | recording a run |
    ```

    ## Instead

    ```diff title="knowledge/reference-matrix.md"
    -| [Clocks] | comparing runs |
    -| [Clocks] | recording a run |
    +| [Clocks] | comparing and recording runs |
    ```
    """
    for listing in listings(library):
        first: dict[str, int] = {}
        for row in sorted(listing.rows, key=lambda row: not listing.in_section(row)):
            if _cell(row) in first:
                what = f"is in {_cell(row)} twice" if row.layer else "has two rows"
                message = f"`{listing.reference.id}` {what}: here and on line {first[_cell(row)]}"
                yield Fault(listing.path, row.line, message, "Remove one of them.")
            first.setdefault(_cell(row), row.line)


@library_rule("error")
def orphaned_row(library: Library) -> Iterator[Fault]:
    """A row or cell of a matrix names a file that is not a declared reference, or has lost its link.

    ## Why

    It shows coverage that no owner answers for, or that is gone.

    ## Example

    ```markdown title="knowledge/reference-matrix.md"
    | Reference | Use it for |
    |---|---|
    | [Timing](../skills/timing/SKILL.md) | everything |
    ```

    ## Instead

    Keep the rows for references, and link anything else from a note.

    ```markdown title="knowledge/reference-matrix.md"
    Start with [the skill](../skills/timing/SKILL.md).
    ```
    """
    declared = {reference.file for reference in library.references}
    unknown = tuple(
        p.path.removesuffix("metadata.yaml") for p in library.problems if "metadata.yaml" in p.path
    )
    for path, matrix in readable_matrices(library).items():
        for row in matrix.rows if matrix else ():
            if row.target not in declared and not row.target.startswith(unknown):
                fix = "Remove it from the matrix, or declare the reference in its skill's metadata.yaml."
                yield Fault(path, row.line, f"{row.target} is not a declared reference", fix)
        for line, text in _unlinked_cells(path, matrix) if matrix else ():
            yield Fault(path, line, f'"{text}" links no reference', "Link its reference, or remove it.")


def _unlinked_cells(path: str, matrix: Matrix) -> Iterator[tuple[int, str]]:
    """Find text that stands where a link to a reference should. A word that marks a gap is allowed."""
    listed = {row.line for row in matrix.rows}
    linked = {link.line for link in matrix.document.links}
    for table in (each for each in matrix.document.tables if any(row.line in listed for row in each.rows)):
        for line, (first, *cells) in (row for row in table.rows if row.line not in linked):
            if path == SEARCHSPACE_MATRIX:
                yield from ((line, cell) for cell in cells if re.search(r"\[[^^].*\]|\.md\b", cell))
            elif re.search(r"\w", first):
                yield line, first


def _destination(listing: Listing, matrix: Matrix, stages: Sequence[str]) -> str | None:
    """The title of the section to move a misplaced row to, or None if a person has to decide."""
    if listing.path == REFERENCE_MATRIX and len(listing.rows) > 1:
        return None  # either row may hold the text to keep
    if any(row.stage not in (None, *stages) for row in listing.rows):
        return None  # the table's header is what is wrong
    # If there is no such section, the mistake may be the metadata's.
    wanted = listing.reference
    matching = (each for each in matrix.sections if same_title(each.title, wanted.section))
    return next((each.title for each in matching if each.scope == wanted.scope), None)


def _move_rows(library: Library, findings: Sequence[Finding], facts: Facts) -> Mapping[str, str]:
    from gpulore.knowledge.library.matrix_edit import place_cells, place_row

    places = {(finding.path, finding.line) for finding in findings}
    faulty = {problem.path for problem in library.problems}  # a row must not follow a misspelt stage
    stages = library.config.stages
    texts: dict[str, str] = {}
    for listing in (each for each in listings(library) if each.reference.path not in faulty):
        path, reference, matrix = listing.path, listing.reference, readable_matrices(library)[listing.path]
        reported = any((path, row.line) in places for row in listing.misplaced())
        if matrix and reported and reference.scope and (section := _destination(listing, matrix, stages)):
            text = texts.get(path, matrix.document.text)
            move = (text, reference.file, reference.title, section, reference.scope)
            if path == REFERENCE_MATRIX:
                texts[path] = place_row(*move)
            else:
                texts[path] = place_cells(*move, reference.layers, reference.stages, stages)
    return texts


@library_rule("error", repair=_move_rows)
def misplaced_row(library: Library) -> Iterator[Fault]:
    """A reference is under another section, or in another cell, than its metadata declares.

    `--fix` moves it only into a section that exists and has the reference's scope.

    ## Why

    The coverage goes by the metadata and readers by the matrix, so one of them is misled.

    ## Example

    ```yaml title="metadata.yaml"
    references:
      clocks:
        matrix: {stages: [profile]}
    ```

    ## Instead

    ```console
    $ gpulore check --fix
    ```
    """
    for listing in listings(library):
        reference = listing.reference
        for row in listing.misplaced():
            if listing.in_section(row):
                message = f"`{reference.id}` is in {_cell(row)}, a cell that its metadata does not declare"
            else:
                message = f'`{reference.id}` is under "{row.section.title}", not "{reference.section}"'
            fix = f"Move it (`--fix` does where that is safe), or correct `matrix` in {reference.path}."
            yield Fault(listing.path, row.line, message, fix)


def _stale_rows(library: Library) -> Iterator[tuple[Reference, Row, int]]:
    """Each reference whose `use_when` is not what its row says, with that row and column."""
    from gpulore.knowledge.markdown.edit import escape_words

    matrix = readable_matrices(library).get(REFERENCE_MATRIX)
    if not matrix:
        return
    references = {each.file: each for each in library.references if "use_when" in each.applicability}
    listed = {row.line: references.get(row.target) for row in matrix.rows}
    links = Counter(row.line for row in matrix.rows)
    for table in matrix.document.tables if references else ():
        for column in (n for n, name in enumerate(table.header.cells) if n and same_title(name, "Use when")):
            for row in (row for row in table.rows if links[row.line] == 1):
                if reference := listed[row.line]:
                    words = " ".join(reference.applicability["use_when"].split())
                    if row.cells[column] not in (words, escape_words(words).replace("\\|", "|")):
                        yield reference, row, column


def _write_rows(library: Library, findings: Sequence[Finding], facts: Facts) -> Mapping[str, str]:
    from gpulore.knowledge.markdown.edit import escape_words, with_cell

    text, lines = library.texts[REFERENCE_MATRIX], {finding.line for finding in findings}
    for reference, row, column in (each for each in _stale_rows(library) if each[1].line in lines):
        text = with_cell(text, row, column, escape_words(reference.applicability["use_when"]))
    return {REFERENCE_MATRIX: text}


@library_rule("error", repair=_write_rows)
def stale_row(library: Library) -> Iterator[Fault]:
    """A row's words under "Use when" are not the `use_when` of its reference's metadata.

    Other columns are yours, and so is this one for a reference without a `use_when`.

    ## Why

    Readers of the matrix and of the site would be told two things.

    ## Example

    ```diff title="knowledge/reference-matrix.md"
    -Use it for
    +Use when
    ```

    ```yaml title="metadata.yaml"
    references:
      clocks:
        applicability: {use_when: Two runs are about to be compared.}
    ```

    ## Instead

    ```console
    $ gpulore check --fix
    ```
    """
    for reference, row, _ in _stale_rows(library):
        message = f"the row of `{reference.id}` should read: {reference.applicability['use_when']}"
        fix = f"Put the right words under `use_when` in {reference.path}, and run `gpulore check --fix`."
        yield Fault(REFERENCE_MATRIX, row.line, message, fix)


@library_rule("error")
def misplaced_note(library: Library) -> Iterator[Fault]:
    """A note on a reference is under another section than the reference's own.

    A note is any text outside its rows that links the reference, or names its file. The text above the
    first section may mention anything.

    ## Why

    A note takes its meaning from its section. Notes are added at the end of a file, whatever section is last.

    ## Example

    ```markdown title="knowledge/searchspace-matrix.md"
    ## Profiling

    Scope: general

    [Clocks] holds for any accelerator.
    ```

    ## Instead

    ```markdown title="knowledge/searchspace-matrix.md"
    [Clocks] holds for any accelerator.

    ## Profiling

    Scope: general
    ```
    """
    for path, reference, (line, _, section, *_) in notes(library):
        if reference.section and section.title and not same_title(section.title, reference.section):
            message = f'this note on `{reference.id}` is under "{section.title}"'
            yield Fault(path, line, message, f'Move it under "{reference.section}".')


@library_rule("error")
def scope_mismatch(library: Library) -> Iterator[Fault]:
    """A row or note files general guidance in a task-specific section, or the reverse.

    It compares the reference's `scope` with the section's `Scope:` line, so it also finds the mistake when
    the metadata names the same wrong section.

    ## Why

    The coverage would label general guidance as task-specific, and whoever has another task would skip it.

    ## Example

    ```yaml title="metadata.yaml"
    references:
      clocks:
        scope: general
        matrix: {section: Task-specific benchmark selection}
    ```

    ```diff title="knowledge/reference-matrix.md"
    -## Measurement
    +## Task-specific benchmark selection

    -Scope: general
    +Scope: task
    ```

    ## Instead

    Give it a section of its own scope, in both matrices and in the metadata.

    ```yaml title="metadata.yaml"
    references:
      clocks:
        matrix: {section: Measurement}
    ```

    ```diff title="knowledge/reference-matrix.md"
    -## Task-specific benchmark selection
    +## Measurement

    -Scope: task
    +Scope: general
    ```
    """
    words = {"general": "general", "task": "task-specific"}
    rows = ((each.path, each.reference, row) for each in listings(library) for row in each.rows)
    for path, reference, (line, _, section, *_) in (*rows, *notes(library)):
        if reference.scope in words and section.scope in words and section.scope != reference.scope:
            message = (
                f"`{reference.id}` is {words[reference.scope]} guidance, "
                f'but "{section.title}" is a {words[section.scope]} section'
            )
            also = (
                f", and name that in {reference.path}" if same_title(section.title, reference.section) else ""
            )
            yield Fault(path, line, message, f"Move it to a section of scope `{reference.scope}`{also}.")


@library_rule("error")
def invalid_section(library: Library) -> Iterator[Fault]:
    """A matrix section that lists references has no valid `Scope:` line, or one that its title contradicts.

    ## Why

    Without the section's true scope, guidance that is filed wrongly cannot be found.

    ## Example

    ```markdown title="knowledge/reference-matrix.md"
    ## Task-specific benchmark selection

    Scope: general
    ```

    ## Instead

    ```markdown title="knowledge/reference-matrix.md"
    ## Task-specific benchmark selection

    Scope: task
    ```
    """
    for path, matrix in readable_matrices(library).items():
        in_use = {placement.section for placement in (*matrix.rows, *matrix.notes)} if matrix else set()
        for section in (section for section in matrix.sections if section.title) if matrix else ():
            if section.scope not in ("general", "task") and (section.scope or section in in_use):
                fix = "Follow the heading with a line `Scope: general` or `Scope: task`."
                yield Fault(path, section.line, f'the section "{section.title}" has no valid scope', fix)
            elif section.scope == "general" and is_task_title(section.title):
                message = f'the section "{section.title}" says `Scope: general`'
                yield Fault(path, section.line, message, "Write `Scope: task`, or retitle the section.")
