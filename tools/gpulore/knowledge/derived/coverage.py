"""What a knowledge base covers, with which claims, and where the gaps are.

The record holds a digest of its inputs and no time, so only a change of content makes it stale.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import get_args

from msgspec import Struct

from gpulore.knowledge.derived import probes
from gpulore.knowledge.derived.inputs import inputs_digest, installed_files
from gpulore.knowledge.library.config import Config
from gpulore.knowledge.library.layout import COVERAGE
from gpulore.knowledge.library.model import Claim, ClaimKind, Library, Reference, Skill
from gpulore.knowledge.markdown.elements import composed
from gpulore.knowledge.pins.marked import claims_in

_REVISION = re.compile(r'"source_revision": "([0-9a-f]{40}|[0-9a-f]{64})"')


class SkillEntry(Struct, frozen=True):
    name: str
    path: str
    owner: str | None
    acceptance: str | None
    files: list[str]
    """Exactly what an installed copy holds."""


class ReferenceEntry(Struct, frozen=True):
    id: str
    skill: str
    path: str
    version: str | None
    owner: str | None
    status: str | None
    empirical: str | None
    scope: str | None
    section: str | None
    cells: list[str]
    claims: dict[str, int]


class SourceEntry(Struct, frozen=True):
    id: str
    pinned: bool
    claims: list[str]


class CheckEntry(Struct, frozen=True):
    id: str
    claims: list[str]
    outcomes: dict[str, list[str]]
    """The GPUs, by outcome. A GPU whose records disagree is mixed, and CPU records never count."""


class Coverage(Struct, frozen=True, kw_only=True):
    """The content of coverage.json: what a knowledge base covers, and where its gaps are."""

    format: int = 1
    kind: str = "coverage"
    inputs_sha256: str
    """A digest of the content that this record was made from."""
    source_revision: str | None
    """The commit given to --source-revision. Freshness does not depend on it."""
    claims: dict[str, int]
    """The number of claims of each kind."""
    skills: list[SkillEntry]
    references: list[ReferenceEntry]
    cells: dict[str, dict[str, list[str]]]
    """By layer and then stage, the paths of the references there that are not deprecated."""
    gaps: list[str]
    """The empty cells, each as layer/stage."""
    sources: list[SourceEntry]
    checks: list[CheckEntry]


def coverage(library: Library, source_revision: str | None = None) -> Coverage:
    """Work out a library's coverage. A recorded source revision is kept until the inputs change."""
    digest, recorded = inputs_digest(library), library.texts.get(COVERAGE, "")
    if source_revision is None and digest in recorded and (match := _REVISION.search(recorded)):
        source_revision = match[1]
    cells, by_source = _cells(library), _claim_ids(library, "source")
    return Coverage(
        inputs_sha256=digest,
        source_revision=source_revision,
        claims=_by_kind(library.claims.values()),
        skills=[_skill(skill, library) for skill in library.skills],
        references=[_reference(ref, skill, library) for skill in library.skills for ref in skill.references],
        cells=cells,
        gaps=[
            f"{layer}/{stage}" for layer, row in cells.items() for stage, paths in row.items() if not paths
        ],
        sources=[
            SourceEntry(id, pinned=source.unpinned is None, claims=by_source.get(id, []))
            for id, source in sorted(library.sources.items())
        ],
        checks=[
            CheckEntry(id, claims, probes.outcomes(library, id))
            for id, claims in sorted(_claim_ids(library, "check").items())
        ],
    )


def _by_kind(claims: Iterable[Claim]) -> dict[str, int]:
    counts = Counter(claim.kind for claim in claims)
    return {kind: counts[kind] for kind in get_args(ClaimKind)}


def _skill(skill: Skill, library: Library) -> SkillEntry:
    acceptance = skill.metadata.acceptance if skill.metadata else None
    return SkillEntry(
        name=composed(skill.name),
        path=composed(skill.path),
        owner=skill.metadata.owner if skill.metadata else None,
        acceptance=acceptance.state if acceptance else None,
        files=installed_files(skill, library),
    )


def _reference(reference: Reference, skill: Skill, library: Library) -> ReferenceEntry:
    return ReferenceEntry(
        id=reference.id,
        skill=composed(skill.name),
        path=composed(reference.file),
        version=reference.version,
        owner=skill.metadata.owner if skill.metadata else None,
        status=reference.status,
        empirical=reference.empirical,
        scope=reference.scope,
        section=reference.section,
        cells=[f"{layer}/{stage}" for layer, stage in _cells_of(reference, library.config)],
        claims=_by_kind(claims_in(library, reference.file)),
    )


def _cells_of(reference: Reference, config: Config) -> list[tuple[str, str]]:
    layers = [layer for layer in config.layers if layer in reference.layers]
    return [(layer, stage) for layer in layers for stage in config.stages if stage in reference.stages]


def _cells(library: Library) -> dict[str, dict[str, list[str]]]:
    """The paths of the references in each cell. A deprecated reference fills no gap."""
    config = library.config
    cells: dict[str, dict[str, list[str]]] = {
        layer: {stage: [] for stage in config.stages} for layer in config.layers
    }
    for reference in library.references:
        for layer, stage in _cells_of(reference, config) if reference.status != "deprecated" else ():
            cells[layer][stage].append(composed(reference.file))
    return cells


def _claim_ids(library: Library, field: str) -> dict[str, list[str]]:
    """Group the claim ids by the value of ``field``, such as by source."""
    found: dict[str, list[str]] = {}
    for id, claim in sorted(library.claims.items()):
        if value := getattr(claim, field):
            found.setdefault(value, []).append(id)
    return found
