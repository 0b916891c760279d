"""Claims: each marker `[^id]` in the text is declared in metadata.yaml, and has a footnote line."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from gpulore.knowledge.library.layout import EVIDENCE, LOCK, METADATA, SOURCES
from gpulore.knowledge.library.model import Claim, Library, Skill, is_id
from gpulore.knowledge.markdown.document import Document
from gpulore.knowledge.rules.facts import Facts
from gpulore.knowledge.rules.rule import Fault, at, library_rule, suggestion
from gpulore.knowledge.rules.wording import is_numbered_note
from gpulore.support.commands import command_line
from gpulore.support.findings import Finding
from gpulore.support.guide import GuideClaim

_GUIDE_CLAIMS = "tools/gpulore/support/guide.py"


def _documents(library: Library) -> Iterator[tuple[Skill, Document]]:
    for skill in library.skills:
        yield from ((skill, document) for document in skill.documents if skill.metadata)


@library_rule("error")
def unknown_claim(library: Library) -> Iterator[Fault]:
    """A marker names no claim of its skill.

    A numbered footnote with text of its own, such as `[^1]`, is only a warning. It backs no figure.

    ## Why

    It looks like a citation, and nothing stands behind it.

    ## Example

    ```markdown title="references/clocks.md"
    Time the two sides in random order.[^random-order]
    ```

    ## Instead

    ```markdown title="references/clocks.md"
    Time the two sides in random order.[^random-order]
    ```

    ```yaml title="metadata.yaml"
    claims:
      random-order: {advice: drift then falls on both sides alike}
    ```
    """
    for skill, document in _documents(library):
        declared = skill.claims_by_id
        for line, id, _ in document.markers:
            if id in declared:
                continue
            if elsewhere := library.claims.get(id):
                message = f"the claim `{id}` belongs to {elsewhere.skill}"
                yield Fault(
                    document.path, line, message, "Skills are installed apart: give this one its own claim."
                )
            elif is_numbered_note(skill, id) and any(note.id == id for note in document.footnotes):
                declare = command_line("cite", id, advice="WHY")
                fix = f"Move its text into the sentence, or make it a claim: `{declare}`."
                yield Fault(document.path, line, f"`[^{id}]` is a footnote, but not a claim", fix, "warning")
            else:
                declare = command_line("cite", id, source="ID", lines="A-B")
                step = (
                    f"Declare it: `{declare}`."
                    if is_id(id)
                    else "Rename it: use letters, digits, dots and dashes."
                )
                fix = f"{suggestion(id, declared)}{step}"
                yield Fault(document.path, line, f"the marker `[^{id}]` names no claim", fix)


@library_rule("error")
def unused_claim(library: Library) -> Iterator[Fault]:
    """A claim is declared, and no marker in its skill names it.

    ## Why

    The coverage would count support for a sentence that is gone, or that has lost its marker.

    ## Example

    ```yaml title="metadata.yaml"
    claims:
      random-order: {advice: drift then falls on both sides alike}
    ```

    ## Instead

    ```yaml title="metadata.yaml"
    claims:
      random-order: {advice: drift then falls on both sides alike}
    ```

    ```markdown title="references/clocks.md"
    Time the two sides in random order.[^random-order]
    ```
    """
    for skill in library.skills:
        if not skill.claims or not library.unreadable.isdisjoint(map(skill.path_of, skill.files)):
            continue
        for claim in (claim for claim in skill.claims if not claim.uses):
            fix = f"Put `[^{claim.id}]` after the sentence that it backs, or remove the claim."
            yield at(claim, "", f"no marker names the claim `{claim.id}`", fix)


@library_rule("error")
def duplicate_claim(library: Library) -> Iterator[Fault]:
    """Two skills declare a claim with the same id.

    ## Why

    The lock, the coverage and `gpulore cite` know a claim by its id alone.

    ## Example

    ```markdown title="skills/tuning/SKILL.md"
    ---
    name: tuning
    description: Tune a kernel. Use when one is too slow.
    ---
    Keep the samples.[^keep-samples]
    ```

    ```yaml title="skills/tuning/metadata.yaml"
    format: 1
    claims:
      keep-samples: {advice: a later run can be compared with them}
    ```

    ## Instead

    ```markdown title="skills/tuning/SKILL.md"
    ---
    name: tuning
    description: Tune a kernel. Use when one is too slow.
    ---
    Keep the samples.[^keep-tuning-samples]
    ```

    ```yaml title="skills/tuning/metadata.yaml"
    format: 1
    claims:
      keep-tuning-samples: {advice: a later run can be compared with them}
    ```
    """
    for claim in (claim for skill in library.skills for claim in skill.claims):
        if (first := library.claims[claim.id]) is not claim:
            message = f"the claim `{claim.id}` is also declared at {first.path}:{first.line}"
            yield at(claim, "", message, "Rename one of them, with its markers.")


@library_rule("error")
def unknown_source(library: Library) -> Iterator[Fault]:
    """A claim or a reference names a source that knowledge/sources.yaml does not list.

    ## Why

    Only a listed source has a version and a hash, or a stated reason for having none.

    ## Example

    ```yaml title="metadata.yaml"
    references:
      clocks:
        sources: [vendor-manual]
    ```

    ## Instead

    ```yaml title="metadata.yaml"
    references:
      clocks:
        sources: [vendor-manual]
    ```

    ```yaml title="knowledge/sources.yaml"
    sources:
      vendor-manual:
        title: The vendor's manual
        version: "4.2"
        url: https://example.org/4.2/manual.html
        unpinned: it is behind a login
    ```
    """
    if SOURCES in library.unreadable:
        return
    named = [(c, "source", c.source) for skill in library.skills for c in skill.claims if c.source]
    for entry, key, source in (*named, *((r, "sources", s) for r in library.references for s in r.sources)):
        if source not in library.sources:
            add = command_line("pin", source, "ADDRESS")
            fix = f"{suggestion(source, library.sources)}Add it with `{add}`."
            yield at(entry, key, f"unknown source `{source}`", fix)


def _expected_footnotes(library: Library, skill: Skill, document: Document) -> dict[str, str | None]:
    """The line that each footnote should have, or None to remove it. Unknown claims are left out."""
    from gpulore.knowledge.derived.footnotes import footnote

    def is_known(claim: Claim) -> bool:
        lost_evidence = claim.check and any(path.startswith(EVIDENCE) for path in library.unreadable)
        lost_lock = claim.kind in ("pinned", "probed") and LOCK in library.unreadable  # it shapes their text
        return not (lost_evidence or lost_lock) and (not claim.source or claim.source in library.sources)

    marked = dict.fromkeys(marker.id for marker in document.markers)
    claims = skill.claims_by_id
    # Keep the footnote of a claim that has no marker: it helps the author to put the marker back.
    unmarked = {note.id for note in document.footnotes if note.id in claims and not claims[note.id].uses}
    expected: dict[str, str | None] = {
        note.id: None
        for note in document.footnotes
        if not (note.id in marked or note.id in unmarked or is_numbered_note(skill, note.id))
    }
    return expected | {
        id: footnote(claims[id], library) for id in marked if id in claims and is_known(claims[id])
    }


def _write_footnotes(library: Library, findings: Sequence[Finding], facts: Facts) -> Mapping[str, str]:
    from gpulore.knowledge.markdown.edit import set_footnotes

    places = {(finding.path, finding.line) for finding in findings}
    faulty = {problem.path for problem in library.problems}  # a misspelt key would change a claim's kind
    texts = {}
    for skill, document in _documents(library):
        if skill.path_of(METADATA) in faulty:
            continue
        expected = _expected_footnotes(library, skill, document)
        wrong = {
            id for id, line, _ in _wrong_footnotes(document, expected) if (document.path, line) in places
        }
        if wrong:
            texts[document.path] = set_footnotes(
                document.text, {i: t for i, t in expected.items() if i in wrong}
            )
    return texts


def _wrong_footnotes(
    document: Document, expected: Mapping[str, str | None]
) -> Iterator[tuple[str, int, str]]:
    seen = set()
    for note in (note for note in document.footnotes if note.id in expected):
        if expected[note.id] is None:
            yield note.id, note.line, "belongs to no marker in this file"
        elif note.id in seen:
            yield note.id, note.line, "is there twice"
        elif note.last_line > note.line and note.text.startswith(f"{expected[note.id]} "):
            yield note.id, note.line, "runs on into the text under it, which needs a blank line above it"
        elif note.text != expected[note.id]:
            yield note.id, note.line, f"should read: {expected[note.id]}"
        seen.add(note.id)
    for marker in document.markers:
        if marker.id in expected and marker.id not in seen:
            yield marker.id, marker.line, "is missing"
            seen.add(marker.id)


@library_rule("error", repair=_write_footnotes)
def stale_footnote(library: Library) -> Iterator[Fault]:
    """A claim's footnote line is missing, doubled, left over, or not the one that gpulore writes.

    ## Why

    Agents read the Markdown raw, so that line is all they see of what stands behind a claim.

    ## Example

    ```yaml title="metadata.yaml"
    claims:
      keep-samples: {advice: a mean hides two modes}
    ```

    ## Instead

    ```console
    $ gpulore check --fix
    ```
    """
    for skill, document in _documents(library):
        for id, line, what in _wrong_footnotes(document, _expected_footnotes(library, skill, document)):
            yield Fault(document.path, line, f"the footnote `[^{id}]` {what}", "Run `gpulore check --fix`.")


@library_rule("error")
def rule_claim_missing(library: Library) -> Iterator[Fault]:
    """gpulore's code names a claim that the guides lack.

    It applies only to gpulore's own repository, which it knows by the file that lists those claims.

    ## Why

    A finding or a piece of advice sends its reader to that claim, to see what stands behind it.

    ## Example

    ```console
    $ mkdir -p tools/gpulore/support && touch tools/gpulore/support/guide.py
    ```

    ## Instead

    ```yaml title="metadata.yaml"
    claims:
      several-readings: {advice: one reading cannot show how far the next would differ}
    ```
    """
    for claim in GuideClaim if _GUIDE_CLAIMS in library.paths else ():
        if claim not in library.claims:
            message = f"`GuideClaim.{claim.name}` names the claim `{claim}`, which no skill declares"
            yield Fault(_GUIDE_CLAIMS, 1, message, "Restore the claim, or name another here.")
