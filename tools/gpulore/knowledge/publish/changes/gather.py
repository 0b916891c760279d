"""Gathers everything that differs between the working tree and a base revision."""

from __future__ import annotations

import dataclasses

from msgspec import Struct

from gpulore.knowledge.library import git
from gpulore.knowledge.library.cache import Cache
from gpulore.knowledge.library.loader import load_revision
from gpulore.knowledge.library.model import Library, Proposal, Reference, Subject
from gpulore.knowledge.pins.address import Options
from gpulore.knowledge.publish.changes import fields
from gpulore.knowledge.publish.changes.claims import ClaimChange, with_evidence
from gpulore.knowledge.publish.changes.fields import Change, differences
from gpulore.knowledge.publish.changes.files import files_at, files_now
from gpulore.knowledge.publish.changes.text import Side, TextChange, compare_files
from gpulore.knowledge.rules.engine import run_rules
from gpulore.knowledge.rules.facts import gather
from gpulore.knowledge.rules.registry import RULES
from gpulore.support.errors import GpuloreError
from gpulore.support.findings import Finding


class NewFinding(Struct, frozen=True):
    path: str
    line: int
    rule: str
    severity: str
    message: str


class OpenCondition(Struct, frozen=True):
    skill: str
    reference: str | None
    """None for a condition on the skill's scope."""
    number: int
    text: str


class Changes(Struct, frozen=True, kw_only=True):
    base: str
    findings: list[NewFinding]
    silences: list[Change]
    settings: list[Change]
    claims: list[ClaimChange]
    conditions: list[OpenCondition]
    text: list[TextChange]
    records: list[Change]
    verdicts: list[Change]
    status: list[Change]
    sources: list[Change]
    files: list[Change]
    """Every file that changed in more than layout. It is empty only if nothing changed."""


def changes_since(
    library: Library, base: str | None, *, passages: bool = True, download: Options | None = None
) -> Changes:
    """Compare the working tree with the commit at which it left ``base`` (by default origin/main)."""
    revision = git.merge_base(library.root, base)
    if revision is None:
        raise GpuloreError("there is no origin/main to compare with", hint="Name a revision with --base.")
    old = load_revision(library.root, revision)
    claims = differences(fields.claims, old, library)
    sides = Side(old, files_at(revision, old, library)), Side(library, files_now(library))
    files, text = compare_files(*sides, {claim.id for claim in claims})
    findings = _new_findings(old, library, revision) if files else []
    return Changes(
        base=revision,
        findings=[NewFinding(f.path, f.line, f.rule, f.severity, f.message) for f in findings],
        silences=differences(fields.silences, old, library),
        settings=differences(fields.settings, old, library),
        claims=with_evidence(claims, old, library, findings, passages=passages, download=download),
        conditions=_open_conditions(library),
        text=text,
        records=differences(fields.records, old, library),
        verdicts=differences(fields.verdicts, old, library),
        status=differences(fields.statuses, old, library),
        sources=differences(fields.sources, old, library),
        files=files,
    )


def _open_conditions(library: Library) -> list[OpenCondition]:
    found = []
    for skill in library.skills:
        references: list[Reference | Proposal] = [*skill.references, *skill.proposed]
        subjects = [(None, skill.acceptance or Subject()), *((each.id, each) for each in references)]
        for name, subject in subjects:
            found += [OpenCondition(skill.name, name, *each[:2]) for each in subject.open_conditions]
    return found


def _new_findings(old: Library, new: Library, revision: str) -> list[Finding]:
    """What the rules find on the branch and not on its base, errors first, and last what `--fix` repairs."""
    known = {(each.path, each.rule, each.message) for each in _unsilenced(old, None)}
    found = (each for each in _unsilenced(new, revision) if (each.path, each.rule, each.message) not in known)
    return sorted(
        found, key=lambda finding: (RULES[finding.rule].repair is not None, finding.severity != "error")
    )


def _unsilenced(library: Library, revision: str | None) -> list[Finding]:
    """Run the rules with no regard to silences and settings, since the branch can change those too."""
    rules = [rule for rule in RULES.values() if rule.family != "records"]
    memo = Cache(None)
    return run_rules(dataclasses.replace(library, silences=()), rules, gather(library, memo, revision), memo)
