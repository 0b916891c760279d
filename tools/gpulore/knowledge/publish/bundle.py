"""Builds the installed form of a skill, which needs nothing from its knowledge base."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from gpulore.knowledge.derived import probes
from gpulore.knowledge.derived.footnotes import distinct_names, footnote, is_unverified, label
from gpulore.knowledge.derived.inputs import PROVENANCE, copied_files
from gpulore.knowledge.derived.markup import link, relative_url, table
from gpulore.knowledge.library.layout import METADATA
from gpulore.knowledge.library.model import Library, Reference, Skill, Source
from gpulore.knowledge.markdown.document import Document
from gpulore.knowledge.markdown.edit import append_paragraph, join_lines, set_footnotes
from gpulore.knowledge.markdown.elements import Link, composed
from gpulore.knowledge.markdown.outline import read_headings
from gpulore.knowledge.pins.marked import claims_in
from gpulore.knowledge.publish.relink import relink
from gpulore.support.errors import GpuloreError
from gpulore.support.expectation import EXPECTED
from gpulore.support.files import read_bytes
from gpulore.support.records import dump_json
from gpulore.support.render import markdown_text
from gpulore.support.report import code_span


class Bundled(NamedTuple):
    data: bytes
    executable: bool = False


def bundle(skill: Skill, library: Library, command: str | None = None) -> dict[str, Bundled]:
    """The content of each installed file, by name. Markdown becomes UTF-8, however it was saved.

    ``command`` starts gpulore, and is for a skill that tells the agent to run it.
    """
    notes = _notes(skill, command) if skill.metadata else {}
    documents = {document.path: document for document in skill.documents}
    files = {}
    for file in copied_files(skill, library):
        path = library.root / skill.path_of(file)
        if document := documents.get(skill.path_of(file)):
            text = _self_contained(document, skill, library)
            files[file] = Bundled(_under_title(text, notes.get(document.path)).encode())
        else:
            files[file] = Bundled(read_bytes(path), os.name == "posix" and bool(path.stat().st_mode & 0o100))
    written = {PROVENANCE: "\n\n".join(_provenance(skill, library))} if skill.metadata else {}
    if expect := {claim.check: claim.expect for claim in skill.claims if claim.expect}:
        written[EXPECTED] = dump_json({"format": 1, "kind": "experiments", "expect": expect})
    for file, text in written.items():
        if file in files:
            cause = "installing writes a file of this name"
            raise GpuloreError(cause, path=skill.path_of(file), hint="Rename this one.")
        files[file] = Bundled(f"{text}\n".encode())
    return {composed(file): content for file, content in files.items()}


def _notes(skill: Skill, command: str | None) -> dict[str, str]:
    """By path, what an agent must know before it follows a page, since it will not open the metadata."""

    def evidence(path: str) -> str:
        return f"Each claim's evidence is in {link(PROVENANCE, skill.path_of(PROVENANCE), path)}."

    start = f"If `gpulore` is not on the PATH, run {code_span(command)} in its place. " if command else ""
    notes = {skill.path: start + evidence(skill.path)}
    for each in skill.references:
        conditions = {f"condition {c.number}, open": c.text for c in each.open_conditions}
        facts = _facts({"status": each.status, **conditions, **each.applicability})
        notes[each.file] = f"{facts}\n\n{evidence(each.file)}"
    return notes


def _under_title(text: str, note: str | None) -> str:
    """Without a title line, the note goes at the end."""
    if not note:
        return text
    lines = text.split("\n")
    title = next((each.line for each in read_headings(text) if lines[each.line - 1].startswith("# ")), None)
    if title is None:
        return append_paragraph(text, note)
    return join_lines(
        [*lines[:title], "", note, *([""] if any(lines[title : title + 1]) else []), *lines[title:]]
    )


def _self_contained(document: Document, skill: Skill, library: Library) -> str:
    """Shorten claims' footnotes to labels, and make plain text of links to files that are not installed."""
    files = copied_files(skill, library)
    targets = {found.target: _installed_target(found, document, skill, files) for found in document.links}
    text = relink(document.text, {old: new for old, new in targets.items() if new != old})
    marked = {marker.id for marker in document.markers}
    labels = {claim.id: label(claim, library) for claim in skill.claims if claim.id in marked}
    return set_footnotes(text, labels) if labels else text


def _installed_target(found: Link, document: Document, skill: Skill, files: list[str]) -> str | None:
    if found.path is None:
        return found.target
    if skill.metadata and found.path == skill.path_of(METADATA):
        return relative_url(skill.path_of(PROVENANCE), document.path)
    paths = map(skill.path_of, files)
    wanted = composed(f"{found.path}/")
    if not wanted.startswith(composed(skill.path_of(""))) or not any(
        composed(f"{path}/").startswith(wanted) for path in paths
    ):
        return None
    direct = relative_url(wanted, composed(document.path))
    if found.target.startswith("/") or found.target.count("..") > direct.count(".."):
        return direct + "".join(found.target.partition("#")[1:])
    return found.target


def _provenance(skill: Skill, library: Library) -> Iterator[str]:
    assert skill.metadata is not None
    acceptance, authorship = skill.metadata.acceptance, skill.metadata.authorship
    yield f"# Provenance of {markdown_text(skill.name)}"
    yield markdown_text(
        f"Written by `gpulore install`. Owner: {skill.metadata.owner}. "
        + (f"Acceptance: {acceptance.state}. " if acceptance else "")
        + ("Written with AI assistance. " if authorship and authorship.ai_assisted else "")
        + "A claim's footnote says what kind of evidence it has; the details are below."
    )
    if acceptance and acceptance.open_conditions:
        yield _facts({f"condition {each.number}, open": each.text for each in acceptance.open_conditions})
    for reference in skill.references:
        yield from _reference(reference, skill, library)
    if skill.claims:
        yield "## Claims"
        yield "\n".join(f"- `{claim.id}`: {footnote(claim, library)}" for claim in skill.claims)
    used = {claim.source for claim in skill.claims}.union(*(ref.sources for ref in skill.references))
    if sources := [source for id, source in sorted(library.sources.items()) if id in used]:
        yield "## Sources"
        names = distinct_names(sources)
        for source in sources:
            yield f"### {markdown_text(names[source.id])}"
            yield _source(source)
    rows = [
        [markdown_text(text) for text in (f"`{r.id}`", run.place, r.verdict.words, r.summary)]
        for check in {claim.check for claim in skill.claims}
        for _, run, r in probes.results(library, check)
    ]
    if rows:
        yield "## Probe results"
        yield "What these GPUs did, not thresholds. `gpulore probe` runs the same checks on yours."
        if any(claim.expect for claim in skill.claims):
            yield "For the experiments, give it this skill's folder."
        yield table(["Check", "GPU", "Verdict", "Measured"], sorted(rows))


def _reference(reference: Reference, skill: Skill, library: Library) -> Iterator[str]:
    yield f"## {link(reference.title, reference.file, skill.path_of(PROVENANCE))}"
    claims, decision = claims_in(library, reference.file), reference.status_decision
    unverified = sum(is_unverified(claim, library) for claim in claims)
    yield _facts(
        {
            "status": reference.status,
            "empirical status": reference.empirical,
            "decision": f"by {decision.owner} on {decision.date}, {decision.link}" if decision else None,
            "decided for the owner by": decision.delegate if decision else None,
            "conditions": decision.conditions if decision and isinstance(decision.conditions, str) else None,
            **{
                f"condition {c.number}, {'met' if c.met_by else 'open'}": c.text for c in reference.conditions
            },
            "version": reference.version,
            "scope": reference.scope,
            "claims": f"{len(claims)}, {unverified} of them unverified",
            **reference.applicability,
        }
    )


def _source(source: Source) -> str:
    address = source.package or source.url or source.git or source.link
    return _facts(
        {
            "unpinned": source.unpinned,
            "address": address and f"`{address}`",
            "commit": source.commit,
            "file": source.member and f"`{source.member}`",
            "sha256": source.sha256,
            "licence": source.licence,
        }
    )


def _facts(facts: dict[str, str | None]) -> str:
    lines = (f"{name.replace('_', ' ')}: {value}" for name, value in facts.items() if value)
    return "\n".join(f"- {markdown_text(line)}" for line in lines)
