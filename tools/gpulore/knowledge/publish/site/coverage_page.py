"""The site's coverage page: the committed records' facts as tables, with the totals that they leave out."""

from __future__ import annotations

from collections.abc import Iterator

from gpulore.knowledge.derived import probes
from gpulore.knowledge.derived.coverage import CheckEntry, Coverage, ReferenceEntry
from gpulore.knowledge.derived.generated import KINDS, cells_in_words, claims_in_words, open_items, totals
from gpulore.knowledge.derived.markup import link, table
from gpulore.knowledge.library.axes import layer_label
from gpulore.knowledge.library.layout import COVERAGE, COVERAGE_PAGE
from gpulore.knowledge.library.model import Library
from gpulore.knowledge.markdown.document import Document
from gpulore.knowledge.markdown.elements import composed
from gpulore.support.render import markdown_name, markdown_text


def coverage_page(found: Coverage, library: Library) -> str:
    return "\n\n".join(_parts(found, library)) + "\n"


def _parts(found: Coverage, library: Library) -> Iterator[str]:
    yield "# Skill coverage"
    yield f"{totals(found)} {link('coverage.json', COVERAGE, COVERAGE_PAGE)} is for programs."
    yield "## Search space"
    yield table(
        ["Layer", *next(iter(found.cells.values()))],
        (
            [layer_label(layer), *(len(paths) or "gap" for paths in row.values())]
            for layer, row in found.cells.items()
        ),
    )
    yield "## Claims"
    yield table(
        ["Kind", "Claims", "What stands behind them"], ([k, found.claims[k], KINDS[k]] for k in KINDS)
    )
    if found.references:
        yield "## References"
        columns = ["Reference", "Owner", "Status", "Section", "Cells", "Claims", "Unlabelled"]
        documents = {composed(each.file): each.document for each in library.references}
        yield table(
            columns, ([*_reference_row(each), _unlabelled(documents[each.path])] for each in found.references)
        )
        yield "Unlabelled counts the sentences and table rows without a footnote, signposts among them."
    if pending := [*_pending(found)]:
        yield "## Open conditions and proposals"
        yield "\n".join(pending)
    if found.checks:
        yield "## Probe results"
        yield "Judged from the samples in the probe records. No result changes a reference's status."
        yield table(["Check", "Result", "Claims"], map(_check_row, found.checks))
    yield "## Installed files"
    for skill in found.skills:
        files = markdown_text(", ".join(f"`{file}`" for file in skill.files))
        yield f"- {link(skill.name, skill.path, COVERAGE_PAGE)}: {files}"


def _pending(found: Coverage) -> Iterator[str]:
    for skill in found.skills:
        for item in open_items(skill):
            yield f"- {link(skill.name, skill.path, COVERAGE_PAGE)}: {markdown_text(item)}"
    for each in found.references:
        for condition in each.open_conditions:
            yield f"- {link(each.id, each.path, COVERAGE_PAGE)}: Open condition {markdown_text(condition)}"


def _reference_row(reference: ReferenceEntry) -> list[str]:
    return [
        f"{link(reference.id, reference.path, COVERAGE_PAGE)} {markdown_text(reference.version or '')}",
        markdown_text(reference.owner or ""),
        markdown_text(f"{reference.status}, {reference.empirical}"),
        markdown_name(f"{reference.section} ({reference.scope})"),
        markdown_text(cells_in_words(reference)),
        claims_in_words(reference),
    ]


def _unlabelled(document: Document | None) -> str:
    """Such as "3 of 40". A marker anywhere in a row, or in its table's header, labels the row."""
    if document is None:
        return ""
    labelled = [bool(each.markers) for each in document.sentences if each.kind in ("paragraph", "item")]
    marked = {marker.line for marker in document.markers}
    labelled += [bool({row.line, each.header.line} & marked) for each in document.tables for row in each.rows]
    return f"{labelled.count(False)} of {len(labelled)}"


def _check_row(check: CheckEntry) -> list[str]:
    found = probes.in_words(check.outcomes) or "no record"
    return [markdown_text(text) for text in (f"`{check.id}`", found, ", ".join(check.claims))]
