"""A knowledge base as frozen objects. Paths are from the root, with ``/``; lines count from 1.

An absent value is None or empty. So is a malformed one, which ``Library.problems`` reports.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from gpulore.knowledge.library.config import Config
from gpulore.knowledge.library.entry import Entry, frozen
from gpulore.knowledge.library.layout import experiment_file
from gpulore.knowledge.library.matrix import Matrix
from gpulore.knowledge.markdown.document import Document
from gpulore.knowledge.markdown.elements import Link
from gpulore.support.expectation import Expectation
from gpulore.support.silences import Silence

ProblemKind = Literal["unreadable", "syntax", "schema", "limit", "symlink", "merge-marker"]
ClaimKind = Literal["pinned", "unpinned", "probed", "recorded", "reported", "advice"]
LocatorKind = Literal["lines", "heading", "anchor", "symbol", "assignment", "page"]


def is_id(name: str) -> bool:
    """Whether the schemas allow this name for a claim or a source."""
    return name.isprintable() and re.fullmatch(r"[^\s\[\]^`<>|/\\:,#]+", name) is not None


class Problem(NamedTuple):
    """Why a file, or a part of it, could not be read."""

    path: str
    line: int
    kind: ProblemKind
    cause: str
    fix: str


@frozen
class Owner(Entry):
    """A role or team in owners.yaml."""

    id: str
    description: str | None = None
    contact: str | None = None
    delegates: Sequence[str] = ()
    """Who may decide on its behalf."""


@frozen
class Source(Entry):
    """One file at a fixed version, in sources.yaml."""

    id: str
    title: str | None = None
    version: str | None = None
    licence: str | None = None
    url: str | None = None
    git: str | None = None
    commit: str | None = None
    package: str | None = None
    member: str | None = None
    """The key ``path``: the archive's member, or the file in the commit."""
    sha256: str | None = None
    """In lower case, but not checked to be well formed."""
    unpinned: str | None = None
    link: str | None = None


class Locator(NamedTuple):
    """Where a passage lies in its source: ``Locator("lines", "95-158")``."""

    kind: LocatorKind
    value: str

    def __str__(self) -> str:
        return f"{self.kind} {self.value}"

    @property
    def is_place(self) -> bool:
        """Whether it counts lines or letters, so that it names other text once the source changes."""
        return self.kind in ("lines", "page")

    def as_json(self) -> dict[str, str]:
        """The form that the metadata, the lock and JSON output use: ``{"lines": "95-158"}``."""
        return {self.kind: self.value}


class Use(NamedTuple):
    """One marker of a claim, and the sentence or table cell that holds it."""

    path: str
    line: int
    text: str


@frozen
class Claim(Entry):
    """A claim in metadata.yaml: the source, check or label that supports a marked sentence."""

    id: str
    kind: ClaimKind
    """A claim on an unknown source counts as pinned."""
    skill: str
    """The folder of the skill that declares it."""
    source: str | None = None
    file: str | None = None
    """A file of this repository, in place of a source."""
    at: Locator | None = None
    check: str | None = None
    expect: Expectation | None = None
    """If it is given, ``check`` names an experiment of the claim's skill."""
    reported_by: str | None = None
    advice: str | None = None
    derived: str | None = None
    """How a figure that the evidence does not state was worked out from it."""
    this_version: bool = False
    """Whether it is about the pinned version on purpose, so that newer releases do not concern it."""
    uses: tuple[Use, ...] = ()
    """Its markers in that skill's documents, by path and line."""

    @property
    def text(self) -> str:
        """The text that the lock hashes: the distinct marked sentences, sorted, one on each line."""
        return "\n".join(sorted({use.text for use in self.uses}))


class LockEntry(NamedTuple):
    """What `cite` recorded when a claim was confirmed. Only a claim on a source or a file has more hashes."""

    claim: str
    source: str | None
    """The id of its source, or the path of its file."""
    at: Locator | None
    source_sha256: str | None
    passage_sha256: str | None
    claim_sha256: str
    kind: ClaimKind = "pinned"
    check: str | None = None
    note_sha256: str | None = None
    """Of the claim's ``advice``, ``reported_by``, ``derived`` and ``expect``."""
    figures: tuple[str, ...] = ()
    """The sentence's numbers that were found in the passage."""
    unrelated: bool = False
    """Whether the passage seemed to be about something else."""
    migrated: bool = False
    """Whether its passage was never read for ``figures`` and ``unrelated``, as after a migration."""
    unchanged_in: str | None = None
    """The newest version in which `drift` found the same passage."""
    reader: str | None = None
    """The library that read the passage out of a PDF, with its version."""
    lines: str | None = None
    """Where a passage that ``at`` names by symbol, heading or anchor lies in its source: "95-158"."""
    missing_names: tuple[str, ...] = ()
    """The sentence's names in backticks that the passage lacks."""
    line: int = 1


@frozen
class Decision(Entry):
    """An owner's recorded decision."""

    owner: str | None = None
    delegate: str | None = None
    date: str | None = None
    link: str | None = None
    scope: str | None = None
    status: str | None = None
    """The status that it gave a reference. One that was typed by hand may not say."""
    conditions: str | tuple[str, ...] | None = None
    """The conditions that it sets. Text in their place, such as "none", is a remark that blocks nothing."""
    met: tuple[int, ...] = ()
    """The numbers of the earlier conditions that it finds met."""
    content_sha256: str | None = None
    evidence_sha256: str | None = None
    """Of what stood behind the reference's claims."""
    empirical: str | None = None
    results_sha256: str | None = None
    """Of the files that showed its ``empirical``."""


class Condition(NamedTuple):
    number: int
    text: str
    set_by: Decision
    met_by: Decision | None

    def __str__(self) -> str:
        return f"{self.number}. {self.text}"


@frozen
class Subject(Entry):
    """What an owner decides on: a skill's scope, or a reference that is written or proposed."""

    decision: Decision | None = None
    """The latest."""
    earlier_decisions: tuple[Decision, ...] = ()

    @property
    def decisions(self) -> tuple[Decision, ...]:
        return (*self.earlier_decisions, self.decision) if self.decision else self.earlier_decisions

    @property
    def status_decision(self) -> Decision | None:
        """The latest decision that is not about ``empirical`` alone."""
        return next((each for each in reversed(self.decisions) if each.status or not each.empirical), None)

    @property
    def conditions(self) -> list[Condition]:
        """Those of every decision, numbered from 1."""
        found: list[Condition] = []
        for decision in self.decisions:
            found = [c._replace(met_by=decision) if c.number in decision.met else c for c in found]
            texts = decision.conditions if isinstance(decision.conditions, tuple) else ()
            found += [Condition(at, text, decision, None) for at, text in enumerate(texts, len(found) + 1)]
        return found

    @property
    def open_conditions(self) -> list[Condition]:
        return [each for each in self.conditions if not each.met_by]


@frozen
class Proposal(Subject):
    """A reference that was decided on, and is not written yet."""

    id: str


@frozen
class Reference(Subject):
    """A reference as metadata.yaml declares it: ``path`` and ``line`` are in that file."""

    id: str
    skill: str
    """The folder of its skill."""
    file: str
    """Where its Markdown is, or should be."""
    document: Document | None = field(repr=False)
    version: str | None
    status: str | None
    empirical: str | None
    scope: str | None
    section: str | None
    layers: tuple[str, ...]
    stages: tuple[str, ...]
    applicability: Mapping[str, str]
    sources: tuple[str, ...]
    evidence: tuple[str, ...]

    @property
    def title(self) -> str:
        headings = self.document.headings if self.document else ()
        return headings[0].text if headings else self.id


@frozen
class Acceptance(Subject):
    """Whether a contribution's scope is accepted."""

    state: str | None
    owner: str | None


class Authorship(NamedTuple):
    human_only: bool | None = None
    ai_assisted: bool | None = None


@frozen
class Metadata(Entry):
    """A skill's metadata.yaml."""

    owner: str | None
    acceptance: Acceptance | None
    authorship: Authorship | None
    references: tuple[Reference, ...]
    claims: tuple[Claim, ...]
    proposed: tuple[Proposal, ...] = ()

    @cached_property
    def claims_by_id(self) -> Mapping[str, Claim]:
        return {claim.id: claim for claim in self.claims}


class Skill(NamedTuple):
    name: str
    """The name of its folder, whatever SKILL.md says."""
    folder: str
    """Empty if the root itself is the skill."""
    path: str
    """The path of its SKILL.md, spelled as on disk."""
    document: Document | None
    """SKILL.md; None if it could not be read."""
    documents: tuple[Document, ...]
    """Every readable Markdown file in it, SKILL.md first."""
    files: tuple[str, ...]
    """The sorted paths of its files, relative to its folder, without those of nested skills."""
    metadata: Metadata | None
    """None for a plain skill, and if metadata.yaml is in ``Library.unreadable``."""
    digest: str
    """A key for cached results. It changes with the list of files, the Markdown and metadata.yaml."""

    def path_of(self, file: str) -> str:
        """Turn a path from this skill's folder into a path from the root."""
        return f"{self.folder}/{file}" if self.folder else file

    @property
    def references(self) -> tuple[Reference, ...]:
        return self.metadata.references if self.metadata else ()

    @property
    def proposed(self) -> tuple[Proposal, ...]:
        return self.metadata.proposed if self.metadata else ()

    @property
    def acceptance(self) -> Acceptance | None:
        return self.metadata.acceptance if self.metadata else None

    @property
    def claims(self) -> tuple[Claim, ...]:
        return self.metadata.claims if self.metadata else ()

    @property
    def claims_by_id(self) -> Mapping[str, Claim]:
        return self.metadata.claims_by_id if self.metadata else {}

    @property
    def reference_documents(self) -> tuple[Document, ...]:
        """The Markdown under ``references/`` or ``reference/``, declared or not."""
        folders = (self.path_of("references/"), self.path_of("reference/"))
        return tuple(document for document in self.documents if document.path.startswith(folders))


class Evidence(NamedTuple):
    """A JSON file in knowledge/evidence. It is validated as a probe record only when it is judged."""

    path: str
    record: Any


class CitedFile(NamedTuple):
    """A file of the repository that a claim rests on."""

    data: bytes
    sha256: str
    """Of its text, whatever its encoding and line ends, or else of its bytes."""


class ExperimentFile(NamedTuple):
    path: str
    code: str
    claim: Claim
    """The first that says what to expect of it."""

    @property
    def title(self) -> str:
        """Its path within the skill, which the block that shows it bears."""
        return experiment_file(self.claim.check or "")


class SetAside(NamedTuple):
    """A finding in the baseline. ``about`` hashes what it is about, so that it outlasts edits nearby."""

    path: str
    rule: str
    about: str


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Library:
    """Everything that was read from one tree."""

    root: Path
    adopted: bool
    """Whether it has any of gpulore's knowledge files, or a skill with metadata."""
    config: Config
    skills: tuple[Skill, ...]
    owners: Mapping[str, Owner]
    sources: Mapping[str, Source]
    tools: tuple[str, ...]
    lock: Mapping[str, LockEntry]
    lock_format: int
    """1 if the lock is absent, or holds pinned claims only. Only the migration asks."""
    reference_matrix: Matrix | None
    searchspace_matrix: Matrix | None
    evidence: tuple[Evidence, ...]
    cited_files: Mapping[str, CitedFile]
    """By path, those that exist."""
    experiments: Mapping[str, ExperimentFile]
    """By name, those that exist and of which a claim expects something."""
    baseline: tuple[SetAside, ...]
    texts: Mapping[str, str]
    """The text of gpulore.yaml, each metadata.yaml, the experiments, knowledge/ and the coverage page."""
    documents: Mapping[str, Document]
    """The skills' Markdown, the matrices, and any other Markdown whose anchors they link."""
    paths: frozenset[str]
    """Every file and folder in the tree, and whatever else the documents link that exists."""
    silences: tuple[Silence, ...]
    problems: tuple[Problem, ...]
    unreadable: frozenset[str]
    """Files that could not be read at all. Each has a problem, so rules need not report it again."""
    unsaved: Mapping[str, str] = field(default_factory=dict)
    """Edited texts that were read in place of the files, by path."""

    def doubtful_links(self, document: Document) -> tuple[Link, ...]:
        """The document's links, or none if a quick test shows that all their paths and anchors exist."""
        for path, anchors in document.targets.items():
            target = self.documents.get(path)
            if not (anchors <= target.anchors if target else path in self.paths):
                return document.links
        return ()

    @cached_property
    def references(self) -> tuple[Reference, ...]:
        return tuple(reference for skill in self.skills for reference in skill.references)

    @cached_property
    def claims(self) -> Mapping[str, Claim]:
        """The claims by id. If two skills declare the same id, the first one counts."""
        found: dict[str, Claim] = {}
        for skill in self.skills:
            for claim in skill.claims:
                found.setdefault(claim.id, claim)
        return found
