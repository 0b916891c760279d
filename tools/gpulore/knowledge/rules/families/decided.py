"""A decision holds for the text and evidence that it names, and the guidance says what was decided."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gpulore.knowledge.derived.decided import evidence_sha256, is_text_of, scope_sha256, text_sha256
from gpulore.knowledge.derived.status_words import opening_labels, with_opening
from gpulore.knowledge.library.layout import EVIDENCE, LOCK
from gpulore.knowledge.library.model import Library, Reference, Skill
from gpulore.knowledge.rules.facts import Facts
from gpulore.knowledge.rules.pointers import relabelled, wrong_labels
from gpulore.knowledge.rules.rule import Fault, at, facts_rule, library_rule
from gpulore.support.commands import command_line
from gpulore.support.findings import Finding


@facts_rule("error")
def changed_after_decision(library: Library, facts: Facts) -> Iterator[Fault]:
    """An accepted reference's text, or what stands behind its claims, is not what its decision names.

    Wrapping, blank lines and the status in its opening do not count. Nor do the same passage in another
    release, and another record with the same verdict. A decision that was typed without its hashes is held
    to the base revision. A skill whose scope was accepted gets a warning when its description changes.

    ## Why

    The owner accepted what they read. A later edit would borrow their authority.

    ## Example

    ```console
    $ gpulore decide timing clocks --link https://example.org/reviews/12
    ```

    ```markdown title="references/clocks.md"
    Record the power limit too.
    ```

    ## Instead

    Have the owner read the new text and decide again.

    ```console
    $ gpulore decide timing clocks --link https://example.org/reviews/15
    ```
    """
    for skill in library.skills:
        for reference in (each for each in skill.references if each.status == "accepted"):
            if (decision := reference.status_decision) and (
                what := _change(library, facts, skill, reference)
            ):
                command = command_line("decide", skill.name, reference.id, link="URL")
                message = f"the {what} of `{reference.id}` changed after it was accepted on {decision.date}"
                fix = f"Have the owner run `{command}` again, or set its status to `candidate`."
                yield at(decision, "content_sha256", message, fix)
        acceptance = skill.acceptance
        decision = acceptance.decision if acceptance and acceptance.state == "accepted" else None
        if decision and decision.content_sha256 not in (None, scope_sha256(skill)):
            message = f"the description of `{skill.name}` changed after its scope was accepted"
            fix = f"Have the owner run `{command_line('decide', skill.name, link='URL')}` again."
            yield at(decision, "content_sha256", message, fix)._replace(severity="warning")


def _change(library: Library, facts: Facts, skill: Skill, reference: Reference) -> str | None:
    decision, document = reference.status_decision, reference.document
    if not (decision and document):
        return None
    text, evidence = facts.decided.get((reference.file, decision.date, decision.link), (None, None))
    text, evidence = decision.content_sha256 or text, decision.evidence_sha256 or evidence
    if text and not is_text_of(text, document.text, skill):
        return "text"
    is_known = not any(path.startswith((LOCK, EVIDENCE)) for path in library.unreadable)
    return "evidence" if evidence and is_known and evidence != evidence_sha256(library, reference) else None


@library_rule("error")
def open_condition(library: Library) -> Iterator[Fault]:
    """A reference is `accepted` while a condition is open: its own, or one set earlier on its skill.

    ## Why

    The owner agreed only on those terms, and has not said that they are met.

    ## Example

    ```console
    $ gpulore decide timing clocks --link https://example.org/reviews/12 --conditions "cover Hopper"
    ```

    ```diff title="metadata.yaml"
    -status: candidate
    +status: accepted
    ```

    ## Instead

    ```console
    $ gpulore decide timing clocks --link https://example.org/reviews/15 --met 1
    ```
    """
    for skill in library.skills:
        on_skill = skill.acceptance.open_conditions if skill.acceptance else []
        for reference in (each for each in skill.references if each.status == "accepted"):
            date = (reference.status_decision and reference.status_decision.date) or ""
            earlier = [each for each in on_skill if (each.set_by.date or "") < date]
            for names, conditions in (([reference.id], reference.open_conditions), ([], earlier)):
                for each in conditions:
                    command = command_line("decide", skill.name, *names, link="URL", met=str(each.number))
                    message = f"`{reference.id}` is accepted, but a condition is open: {each.text}"
                    yield at(
                        reference, "status", message, f"Have the owner run `{command}`, or write `candidate`."
                    )


def _relabel(library: Library, findings: Sequence[Finding], facts: Facts) -> dict[str, str]:
    from gpulore.knowledge.markdown.parse import read_document
    from gpulore.knowledge.yaml.edit import set_key

    texts: dict[str, str] = {}
    paths = {finding.path for finding in findings}
    for skill, reference, status in _decided(library):
        page = skill
        if skill.path in texts:
            page = skill._replace(document=read_document(skill.path, texts[skill.path]))
        if skill.path in paths and wrong_labels(page, reference, status):
            texts[skill.path] = relabelled(page, reference, status)
        if reference.document and reference.file in paths:
            old = reference.document.text
            new = texts[reference.file] = with_opening(old, status)
            named = reference.decision and reference.decision.content_sha256
            if named and is_text_of(named, old, skill) and not is_text_of(named, new, skill):
                # Words such as "and gates nothing" went with the old status, and the decision follows.
                path, keys = reference.path, ("references", reference.id, "decision", "content_sha256")
                texts[path] = set_key(
                    texts.get(path, library.texts[path]), keys, text_sha256(new, skill), path
                )
    return texts


def _decided(library: Library) -> Iterator[tuple[Skill, Reference, str]]:
    """Each decided reference with its status, unless it is `accepted` against its decision."""
    for skill in library.skills:
        for each in skill.references:
            made = each.status_decision
            if made and each.status and (each.status != "accepted" or made.status in (None, "accepted")):
                yield skill, each, each.status


@library_rule("error", repair=_relabel)
def stale_pointer(library: Library) -> Iterator[Fault]:
    """SKILL.md, or the reference's own opening, gives a decided reference another status than it has.

    The words, such as "candidate guidance", are those of the paragraph or table row that points to it, and
    of its own first paragraph. Changing them leaves the decision in force.

    ## Why

    Agents read the pointer and not the metadata.

    ## Example

    ```console
    $ gpulore decide timing clocks --link https://example.org/reviews/12
    ```

    ```diff title="metadata.yaml"
    -status: accepted
    +status: deprecated
    ```

    ## Instead

    ```console
    $ gpulore check --fix
    ```
    """
    for skill, reference, status in _decided(library):
        own = opening_labels(reference.document.text) if reference.document else []
        for path, what, labels in (
            (skill.path, "pointer", wrong_labels(skill, reference, status)),
            (reference.file, "opening", [label for label in own if label["status"].lower() != status]),
        ):
            for label in labels:
                line = label.string.count("\n", 0, label.start("status")) + 1
                message = f"`{reference.id}` is {status}, but its {what} says {label['status']}"
                yield Fault(path, line, message, "Run `gpulore check --fix`, or reword it.")
