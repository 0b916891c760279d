"""A decision holds for the text that it names, and SKILL.md says what was decided."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gpulore.knowledge.derived.decided import scope_sha256, text_sha256
from gpulore.knowledge.library.model import Library
from gpulore.knowledge.rules.facts import Facts
from gpulore.knowledge.rules.pointers import relabelled, wrong_labels
from gpulore.knowledge.rules.rule import Fault, at, facts_rule, library_rule
from gpulore.support.commands import command_line
from gpulore.support.findings import Finding


@facts_rule("error")
def changed_after_decision(library: Library, facts: Facts) -> Iterator[Fault]:
    """An accepted reference's text is not the text that its decision names.

    Wrapping, blank lines and the footnote lines of claims do not count. A decision that was typed without
    `content_sha256` is held to the text at the base revision. A skill whose scope was accepted gets a
    warning when its description changes.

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
        for reference in skill.references:
            decision, document = reference.decision, reference.document
            if reference.status != "accepted" or not (decision and document):
                continue
            named = decision.content_sha256 or facts.decided.get(
                (reference.file, decision.date, decision.link)
            )
            if named and named.lower() != text_sha256(document, skill):
                command = command_line("decide", skill.name, reference.id, link="URL")
                message = f"the text of `{reference.id}` changed after it was accepted on {decision.date}"
                fix = f"Have the owner run `{command}` again, or set its status to `candidate`."
                yield at(decision, "content_sha256", message, fix)
        acceptance = skill.metadata.acceptance if skill.metadata else None
        decision = acceptance.decision if acceptance and acceptance.state == "accepted" else None
        if decision and decision.content_sha256 not in (None, scope_sha256(skill)):
            message = f"the description of `{skill.name}` changed after its scope was accepted"
            fix = f"Have the owner run `{command_line('decide', skill.name, link='URL')}` again."
            yield at(decision, "content_sha256", message, fix)._replace(severity="warning")


def _relabel(library: Library, findings: Sequence[Finding]) -> dict[str, str]:
    from gpulore.knowledge.markdown.parse import read_document

    texts = {}
    for skill in (each for each in library.skills if any(found.path == each.path for found in findings)):
        edited = skill
        for reference in skill.references:
            if reference.status and wrong_labels(edited, reference, reference.status):
                texts[skill.path] = relabelled(edited, reference, reference.status)
                edited = skill._replace(document=read_document(skill.path, texts[skill.path]))
    return texts


@library_rule("error", repair=_relabel)
def stale_pointer(library: Library) -> Iterator[Fault]:
    """SKILL.md gives a reference another status than the one that it has.

    It applies to a reference whose decision has a `content_sha256`. The words are those of the paragraph
    or table row that points to it, such as "candidate guidance" or "accepted reference".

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
    for skill in library.skills:
        for reference in skill.references:
            if reference.status and reference.decision and reference.decision.content_sha256:
                for label in wrong_labels(skill, reference, reference.status):
                    line = label.string.count("\n", 0, label.start("status")) + 1
                    message = (
                        f"`{reference.id}` is {reference.status}, but its pointer says {label['status']}"
                    )
                    yield Fault(skill.path, line, message, "Run `gpulore check --fix`, or reword it.")
