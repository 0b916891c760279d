"""The two files that `gpulore generate` writes: the coverage as JSON, and as a page for people."""

from __future__ import annotations

from collections.abc import Iterator

from gpulore.knowledge.derived import probes
from gpulore.knowledge.derived.coverage import CheckEntry, Coverage, ReferenceEntry, coverage
from gpulore.knowledge.derived.inputs import trimmed
from gpulore.knowledge.derived.markup import link, table
from gpulore.knowledge.library.axes import layer_label
from gpulore.knowledge.library.layout import COVERAGE, COVERAGE_PAGE
from gpulore.knowledge.library.model import Library
from gpulore.support.records import dump_json
from gpulore.support.render import markdown_name, markdown_text
from gpulore.support.units import count

KINDS = {
    "pinned": "a hashed passage of a pinned source",
    "probed": "probe records alone",
    "advice": "our own reasoning, which its footnote gives",
    "unpinned": "a source that could not be downloaded: unverified",
    "reported": "an author's report with no raw data: unverified, never a threshold",
}
"""What stands behind each kind of claim, the strongest first."""


def records(library: Library, source_revision: str | None = None) -> dict[str, str]:
    """The text that each generated file should have, by path."""
    record = coverage(library, source_revision)
    return {COVERAGE: dump_json(record) + "\n", COVERAGE_PAGE: coverage_page(record)}


def stale(library: Library, source_revision: str | None = None) -> dict[str, str]:
    """The right text of each generated file that is missing or out of date, by path."""
    expected = records(library, source_revision)
    return {
        path: text for path, text in expected.items() if trimmed(library.texts.get(path, "")) != trimmed(text)
    }


def coverage_page(record: Coverage) -> str:
    return "\n\n".join(_parts(record)) + "\n"


def _parts(record: Coverage) -> Iterator[str]:
    yield "<!-- format: 1. Written by `gpulore generate`; do not edit. -->"
    yield "# Skill coverage"
    pinned = sum(source.pinned for source in record.sources)
    yield (
        f"{count(len(record.skills), 'skill')}, {count(len(record.references), 'reference')}, "
        f"{count(sum(record.claims.values()), 'claim')} and {count(len(record.sources), 'source')} "
        f"({pinned} pinned). {link('coverage.json', COVERAGE, COVERAGE_PAGE)} has the same for programs."
    )
    yield "## Search space"
    rows = record.cells.values()
    yield f"References in each cell. {len(record.gaps)} of the {sum(map(len, rows))} cells are gaps."
    yield table(
        ["Layer", *next(iter(rows))],
        (
            [layer_label(layer), *(len(paths) or "gap" for paths in row.values())]
            for layer, row in record.cells.items()
        ),
    )
    yield "## Claims"
    yield table(
        ["Kind", "Claims", "What stands behind them"], ([k, record.claims[k], KINDS[k]] for k in KINDS)
    )
    if record.references:
        yield "## References"
        columns = ["Reference", "Owner", "Status", "Section", "Cells", "Claims"]
        yield table(columns, map(_reference_row, record.references))
    if record.checks:
        yield "## Probe results"
        yield "Judged from the samples in the GPU records. No result changes a reference's status."
        yield table(["Check", "Result", "Claims"], map(_check_row, record.checks))
    yield "## Installed files"
    for skill in record.skills:
        files = markdown_text(", ".join(f"`{file}`" for file in skill.files))
        yield f"- {link(skill.name, skill.path, COVERAGE_PAGE)}: {files}"
    revision = f", at source revision `{record.source_revision}`" if record.source_revision else ""
    yield f"Digest of the inputs: `{record.inputs_sha256}`{revision}."


def _reference_row(reference: ReferenceEntry) -> list[str]:
    stages: dict[str, list[str]] = {}
    for cell in reference.cells:
        layer, _, stage = cell.partition("/")
        stages.setdefault(layer_label(layer), []).append(stage)
    cells = "; ".join(f"{layer}: {', '.join(names)}" for layer, names in stages.items())
    return [
        f"{link(reference.id, reference.path, COVERAGE_PAGE)} {markdown_text(reference.version or '')}",
        markdown_text(reference.owner or ""),
        markdown_text(f"{reference.status}, {reference.empirical}"),
        markdown_name(f"{reference.section} ({reference.scope})"),
        markdown_text(cells),
        ", ".join(f"{reference.claims[kind]} {kind}" for kind in KINDS if reference.claims[kind]),
    ]


def _check_row(check: CheckEntry) -> list[str]:
    found = "; ".join(probes.phrase(*item) for item in check.outcomes.items()) or "no GPU record"
    return [markdown_text(text) for text in (f"`{check.id}`", found, ", ".join(check.claims))]
