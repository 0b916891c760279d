"""What a knowledge base covers, with which claims, and where the gaps are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from gpulore.knowledge.derived import probes
from gpulore.knowledge.derived.inputs import installed_files, recorded_revisions, reference_sha256
from gpulore.knowledge.library.config import Config
from gpulore.knowledge.library.model import Claim, ClaimKind, Library, Reference, Skill, Subject
from gpulore.knowledge.markdown.elements import composed
from gpulore.knowledge.pins.marked import claims_in


class ProposalEntry(Struct, frozen=True):
    id: str
    open_conditions: list[str]


class SkillEntry(Struct, frozen=True):
    name: str
    path: str
    owner: str | None
    acceptance: str | None
    open_conditions: list[str]
    proposed: list[ProposalEntry]
    files: list[str]
    """Exactly what an installed copy holds."""


class ReferenceEntry(Struct, frozen=True):
    id: str
    skill: str
    path: str
    inputs_sha256: str
    """A digest of its text, metadata and claims."""
    source_revision: str | None
    """The commit given to --source-revision. Freshness does not depend on it."""
    version: str | None
    owner: str | None
    status: str | None
    empirical: str | None
    open_conditions: list[str]
    scope: str | None
    section: str | None
    cells: list[str]
    sources: list[str]
    checks: dict[str, dict[str, list[str]]]
    """For each probe check that its claims name, the GPUs by outcome."""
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
    """The whole picture, with its totals. ``generated`` stores the parts that branches can merge."""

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
    """Work out a library's coverage. A reference keeps its recorded source revision until it changes."""
    revisions = recorded_revisions(library)
    references = [_reference(ref, skill, library) for skill in library.skills for ref in skill.references]
    cells, by_source = _cells(library), _claim_ids(library, "source")
    return Coverage(
        claims=_by_kind(library.claims.values()),
        skills=[_skill(skill, library) for skill in library.skills],
        references=[
            replace(each, source_revision=revisions.get(each.inputs_sha256) or source_revision)
            for each in references
        ],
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
    return SkillEntry(
        name=composed(skill.name),
        path=composed(skill.path),
        owner=skill.metadata.owner if skill.metadata else None,
        acceptance=skill.acceptance.state if skill.acceptance else None,
        open_conditions=_open_conditions(skill.acceptance),
        proposed=[ProposalEntry(each.id, _open_conditions(each)) for each in skill.proposed],
        files=installed_files(skill, library),
    )


def _open_conditions(subject: Subject | None) -> list[str]:
    return [str(each) for each in subject.open_conditions] if subject else []


def _reference(reference: Reference, skill: Skill, library: Library) -> ReferenceEntry:
    claims = claims_in(library, reference.file)
    checks = sorted({claim.check for claim in claims if claim.check})
    return ReferenceEntry(
        id=reference.id,
        skill=composed(skill.name),
        path=composed(reference.file),
        inputs_sha256=reference_sha256(reference, library),
        source_revision=None,
        version=reference.version,
        owner=skill.metadata.owner if skill.metadata else None,
        status=reference.status,
        empirical=reference.empirical,
        open_conditions=_open_conditions(reference),
        scope=reference.scope,
        section=reference.section,
        cells=[f"{layer}/{stage}" for layer, stage in _cells_of(reference, library.config)],
        sources=sorted({claim.source for claim in claims if claim.source}),
        checks={check: probes.outcomes(library, check) for check in checks},
        claims=_by_kind(claims),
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
