"""The two files that `gpulore generate` writes: the coverage as JSON, and as a page for people.

Branches that change different references must merge into fresh records. So these hold no total and no digest
of the whole, and a line that can change never touches one that another reference or cell can change.
"""

from __future__ import annotations

import html
import json
from collections.abc import Iterable, Iterator

from msgspec import Struct

from gpulore.knowledge.derived import probes
from gpulore.knowledge.derived.coverage import Coverage, ReferenceEntry, SkillEntry, coverage
from gpulore.knowledge.derived.inputs import trimmed
from gpulore.knowledge.derived.markup import link
from gpulore.knowledge.library.axes import layer_label
from gpulore.knowledge.library.layout import COVERAGE, COVERAGE_PAGE
from gpulore.knowledge.library.model import Library
from gpulore.support.records import plain
from gpulore.support.render import markdown_name, markdown_text
from gpulore.support.units import count

KINDS = {
    "pinned": "a hashed passage of a pinned source",
    "probed": "probe records alone",
    "recorded": "a hashed file of the repository, such as a log",
    "advice": "our own reasoning, which its footnote gives",
    "unpinned": "a source that could not be downloaded: unverified",
    "reported": "an author's report with no raw data: unverified, never a threshold",
}
"""What stands behind each kind of claim, the strongest first."""


class Cell(Struct, frozen=True):
    cell: str
    """As layer/stage."""
    gap: bool


class CoverageRecord(Struct, frozen=True, kw_only=True):
    """The content of coverage.json: what each reference covers, and where the gaps are."""

    format: int = 2
    kind: str = "coverage"
    search_space: list[Cell]
    skills: list[SkillEntry]
    references: list[ReferenceEntry]


def records(library: Library, source_revision: str | None = None) -> dict[str, str]:
    """The text that each generated file should have, by path."""
    found = coverage(library, source_revision)
    cells = [
        Cell(f"{layer}/{stage}", gap=not paths)
        for layer, row in found.cells.items()
        for stage, paths in row.items()
    ]
    record = CoverageRecord(search_space=cells, skills=found.skills, references=found.references)
    return {
        COVERAGE: json.dumps(plain(record), indent=2, ensure_ascii=False) + "\n",
        COVERAGE_PAGE: "\n\n".join(_page(found)) + "\n",
    }


def stale(library: Library, source_revision: str | None = None) -> dict[str, str]:
    """The right text of each generated file that is missing or out of date, by path."""
    expected = records(library, source_revision)
    return {
        path: text for path, text in expected.items() if trimmed(library.texts.get(path, "")) != trimmed(text)
    }


def totals(found: Coverage) -> str:
    pinned, cells = sum(source.pinned for source in found.sources), sum(map(len, found.cells.values()))
    return (
        f"{count(len(found.skills), 'skill')}, {count(len(found.references), 'reference')}, "
        f"{count(sum(found.claims.values()), 'claim')} and {count(len(found.sources), 'source')} "
        f"({pinned} pinned). {len(found.gaps)} of the {cells} cells are gaps."
    )


def _page(found: Coverage) -> Iterator[str]:
    yield "<!-- format: 2. Written by `gpulore generate`; do not edit. -->"
    yield "# Skill coverage"
    yield f"{link('coverage.json', COVERAGE, COVERAGE_PAGE)} has the same for programs. The site adds totals."
    yield "## Search space"
    yield "\n".join(_grid(found))
    yield "## References"
    for reference in found.references:
        yield f"### {link(reference.id, reference.path, COVERAGE_PAGE)}"
        yield markdown_name(f"{reference.section} ({reference.scope})")
        yield _list(_facts(reference))
    yield "## Installed files"
    for skill in found.skills:
        yield f"### {link(skill.name, skill.path, COVERAGE_PAGE)}"
        yield markdown_text(
            f"Owner: {skill.owner}. Its scope is {skill.acceptance}." if skill.owner else "No owner."
        )
        yield _list(f"`{file}`" for file in skill.files)
        if decided := [*open_items(skill)]:
            yield "Still to do:"
            yield _list(decided)


def _grid(found: Coverage) -> Iterator[str]:
    """A table in HTML, since in Markdown the cells of a row would share a line."""
    stages = next(iter(found.cells.values()))
    yield "<table>\n<tr><th>Layer" + "".join(f"<th>{html.escape(stage)}" for stage in stages)
    for layer, row in found.cells.items():
        yield f"<tr><th>{html.escape(layer_label(layer))}"
        for stage, paths in row.items():
            yield f'<td title="{html.escape(layer)}/{html.escape(stage)}">\n' + ("✓" if paths else "gap")
    yield "</table>"


def _facts(reference: ReferenceEntry) -> Iterator[str]:
    yield f"Version {reference.version}: {reference.status}, {reference.empirical}. Owner: {reference.owner}"
    yield from (f"Open condition {each}" for each in reference.open_conditions)
    yield f"Claims: {claims_in_words(reference) or 'none'}"
    for check, outcomes in reference.checks.items():
        yield f"Check `{check}`: {probes.in_words(outcomes) or 'no record'}"
    yield f"Cells: {cells_in_words(reference)}"


def open_items(skill: SkillEntry) -> Iterator[str]:
    """The open conditions on a skill's scope, and its proposed references with theirs."""
    yield from (f"Open condition {each}" for each in skill.open_conditions)
    for proposal in skill.proposed:
        yield f"`{proposal.id}` is proposed, and not written yet"
        yield from (f"Open condition on `{proposal.id}`: {each}" for each in proposal.open_conditions)


def claims_in_words(reference: ReferenceEntry) -> str:
    return ", ".join(f"{reference.claims[kind]} {kind}" for kind in KINDS if reference.claims[kind])


def cells_in_words(reference: ReferenceEntry) -> str:
    stages: dict[str, list[str]] = {}
    for cell in reference.cells:
        layer, _, stage = cell.partition("/")
        stages.setdefault(layer_label(layer), []).append(stage)
    return "; ".join(f"{layer}: {', '.join(names)}" for layer, names in stages.items())


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {markdown_text(item)}" for item in items)
