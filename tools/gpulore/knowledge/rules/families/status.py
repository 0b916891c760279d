"""A reference is a `candidate` that is `not_run` until its owner decides otherwise, and must read as one."""

from __future__ import annotations

from collections.abc import Iterator

from gpulore.knowledge.library.layout import EVIDENCE
from gpulore.knowledge.library.model import Library, Reference, Skill
from gpulore.knowledge.markdown.document import Document
from gpulore.knowledge.markdown.elements import Sentence
from gpulore.knowledge.rules.decisions import decision_faults
from gpulore.knowledge.rules.phrases import GATE, VERIFIED
from gpulore.knowledge.rules.pointers import pointers
from gpulore.knowledge.rules.rule import Fault, Vocabulary, at, library_rule, skill_rule
from gpulore.knowledge.rules.wording import find_phrase, is_labelled

# "Candidate" is also what a comparison calls the code under test, so it counts only as a status.
_CANDIDATE = (
    r"(?i)(?<!not )(?<!no longer )\bcandidate[ -](?:guid|reference|advice|status|document|material|note)"
    r"|(?:^|[(\[]|(?:[:;,—–-]|\b(?:is|are|as|remains?|still|only|marked|labell?ed|status)) )"
    r"(?:an? )?(?:unverified )?candidates?(?=$|[.,:;)\]]| [(—–]| (?:only|for|that|until|and not)\b)"
)


def _candidates(skill: Skill) -> list[Reference]:
    return [reference for reference in skill.references if reference.status == "candidate"]


def _candidate_wording(skill: Skill, phrases: tuple[str, ...]) -> Iterator[tuple[str, int, str]]:
    """Where candidates, or the paragraphs that point to them, use one of the phrases."""
    for reference in _candidates(skill):
        passages: list[tuple[Document, Sentence]] = []
        if reference.document:
            passages += [(reference.document, sentence) for sentence in reference.document.sentences]
        if skill.document:
            blocks = {pointer.block for pointer in pointers(skill, reference)}
            passages += [(skill.document, each) for each in skill.document.sentences if each.block in blocks]
        for document, sentence in passages:
            if phrase := find_phrase(document, sentence, phrases):
                yield document.path, sentence.line, phrase


@library_rule("error")
def status_without_evidence(library: Library) -> Iterator[Fault]:
    """A reference's `empirical` is not `not_run` and it lists no evidence, or what it lists is no result.

    ## Why

    "It was run" is a claim like any other. `evidence` lists, from the root, the files that show it.

    ## Example

    ```yaml title="metadata.yaml"
    references:
      clocks:
        empirical: reproduced
    ```

    ## Instead

    ```yaml title="metadata.yaml"
    references:
      clocks:
        empirical: not_run
    ```
    """
    for reference in library.references:
        if reference.empirical not in (None, "not_run") and not reference.evidence:
            message = f"`{reference.id}` is `{reference.empirical}`, but lists no evidence"
            yield at(reference, "empirical", message, "List the files under `evidence`, or write `not_run`.")
        for path in reference.evidence:
            if flaw := _not_evidence(library, reference, path):
                fix = "Commit the results of the run, and give that file's path from the root."
                yield at(reference, "evidence", f"the evidence `{path}` {flaw}", fix)


def _not_evidence(library: Library, reference: Reference, path: str) -> str | None:
    if path not in library.paths:
        return "is not in the tree"
    if path == "." or any(other.startswith(f"{path}/") for other in library.paths):
        return "is a folder"
    own = (reference.file, *(skill.path for skill in library.skills))
    if path in own or (path in library.texts and not path.startswith(EVIDENCE)):
        return "is part of the guidance, not a result"
    return None


@library_rule("error")
def status_without_decision(library: Library) -> Iterator[Fault]:
    """A reference is not `candidate`, or not `not_run`, and its owner's decision is absent or incomplete.

    A decision has `owner`, `date`, `link`, `scope` and `conditions`, and stands on the reference itself.

    ## Why

    Only a reference's owner promotes it. A probe record does not, and nor does accepting the skill's scope.

    ## Example

    ```yaml title="metadata.yaml"
    references:
      clocks:
        status: accepted
    ```

    ## Instead

    ```yaml title="metadata.yaml"
    references:
      clocks:
        status: accepted
        decision:
          owner: maintainers
          date: 2026-03-02
          link: https://example.org/reviews/12
          scope: single-GPU kernel timing
          conditions: none
    ```
    """
    for skill in library.skills:
        for reference in skill.references:
            for key, value, default in (
                ("status", reference.status, "candidate"),
                ("empirical", reference.empirical, "not_run"),
            ):
                if value in (None, default):
                    continue
                if reference.decision and skill.metadata:
                    yield from decision_faults(reference.decision, skill.metadata.owner, library)
                else:
                    message = f"`{reference.id}` is `{value}` with no decision by its owner"
                    fix = f"Record the decision with `gpulore decide`, or write `{default}`."
                    yield at(reference, key, message, fix)


@skill_rule("error", phrases=VERIFIED)
def candidate_called_verified(skill: Skill, vocabulary: Vocabulary) -> Iterator[Fault]:
    """A candidate reference, or the paragraph that points to it, calls it verified.

    ## Why

    Agents read the text and not the metadata, so the text must not claim more than the status does.

    ## Example

    ```markdown title="references/clocks.md"
    This guide has been verified on several GPUs.
    ```

    ## Instead

    ```markdown title="references/clocks.md"
    This guide has not been verified on other GPUs.
    ```
    """
    for path, line, phrase in _candidate_wording(skill, VERIFIED):
        fix = "Reword it, or have the owner accept the reference."
        yield Fault(path, line, f'candidate guidance is called verified ("{phrase}")', fix)


@skill_rule("error", phrases=GATE)
def candidate_as_gate(skill: Skill, vocabulary: Vocabulary) -> Iterator[Fault]:
    """A candidate reference, or the paragraph that points to it, is worded as a gate.

    An order counts too, as in "Require an explanation before adoption" or "Reject a gain that has no trace".

    ## Why

    An agent obeys "must", and would hold up other people's work for a policy that nobody has accepted.

    ## Example

    ```markdown title="references/clocks.md"
    This check must pass before merge.
    ```

    ## Instead

    ```markdown title="references/clocks.md"
    Consider this check before you adopt a change. It is not a merge gate.
    ```
    """
    for path, line, phrase in _candidate_wording(skill, GATE):
        fix = "Word it as a recommendation, or have the owner accept the reference."
        yield Fault(path, line, f'candidate guidance is worded as a gate ("{phrase}")', fix)


@skill_rule("error")
def unlabelled_pointer(skill: Skill, vocabulary: Vocabulary) -> Iterator[Fault]:
    """SKILL.md points to a candidate reference without saying "candidate".

    One labelled pointer is enough. The word may be in its paragraph or table row, in its heading, or in the
    text that leads into its list or table.

    ## Why

    The pointer is where an agent learns how much weight to give the reference.

    ## Example

    ```markdown title="skills/timing/SKILL.md"
    ---
    name: timing
    description: Time GPU kernels. Use when a speed-up needs checking.
    ---
    Follow [the guide to clocks](references/clocks.md).
    ```

    ## Instead

    ```markdown title="skills/timing/SKILL.md"
    ---
    name: timing
    description: Time GPU kernels. Use when a speed-up needs checking.
    ---
    See [the guide to clocks](references/clocks.md), which is candidate guidance.
    ```
    """
    for reference in _candidates(skill):
        document, found = skill.document, pointers(skill, reference)
        if document and found and not any(is_labelled(document, each, _CANDIDATE) for each in found):
            message = f"the pointer to `{reference.id}` does not say that it is a candidate"
            yield Fault(skill.path, found[0].line, message, 'Call it "candidate guidance" in this paragraph.')
