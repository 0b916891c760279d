"""A reference is a `candidate` that is `not_run` until its owner decides otherwise, and must read as one."""

from __future__ import annotations

from collections.abc import Iterator

from gpulore.knowledge.derived import empirical, probes
from gpulore.knowledge.library.model import Decision, Library, Reference, Skill
from gpulore.knowledge.markdown.document import Document
from gpulore.knowledge.markdown.elements import Sentence
from gpulore.knowledge.rules.decisions import decision_faults
from gpulore.knowledge.rules.phrases import GATE, VERIFIED
from gpulore.knowledge.rules.pointers import has_blanket, pointers
from gpulore.knowledge.rules.rule import Fault, Vocabulary, at, library_rule, skill_rule
from gpulore.knowledge.rules.wording import find_phrase, is_labelled
from gpulore.support.commands import command_line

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
    """A reference's `empirical` says more than its results show, or it lists as evidence what is no result.

    The results are the probe records of the checks that its claims name, and the files that its claims cite.
    `run` needs any result. `reproduced` and `not_reproduced` need that verdict, and no other, for every
    check; `mixed` needs both. No other word is allowed, but for `not_run`.

    ## Why

    "It was run" is a claim like any other.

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
    for skill in library.skills:
        for reference in skill.references:
            value, results = reference.empirical, empirical.result_files(library, reference)
            if value and value not in (shown := empirical.shown(library, reference)):
                why = "its results do not show that" if value in empirical.VALUES else "that is not a status"
                fix = "Write `not_run`, and keep your own words under `applicability`."
                if len(shown) > 1:
                    command = command_line(
                        "decide", skill.name, reference.id, link="URL", empirical=shown[-1]
                    )
                    fix += f" Or have the owner run `{command}`."
                yield at(reference, "empirical", f"`{reference.id}` is `{value}`, but {why}", fix)
            for path in reference.evidence:
                if path not in results and path not in probes.runs(library):
                    flaw = (
                        "is no probe record, and no claim cites it"
                        if path in library.paths
                        else "is not in the tree"
                    )
                    fix = f"Remove it, or rest a claim on it: `{command_line('cite', 'ID', file=path)}`."
                    yield at(reference, "evidence", f"the evidence `{path}` {flaw}", fix)


@library_rule("error")
def status_without_decision(library: Library) -> Iterator[Fault]:
    """A reference is not `candidate`, or not `not_run`, and its owner's decision is absent or incomplete.

    A decision has `owner`, `date`, `link`, `scope` and `conditions`, and stands on the reference itself.
    One on `empirical` also holds a hash of the files under `evidence`, and lapses when they change.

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
            on_results = next((each for each in reversed(reference.decisions) if each.empirical), None)
            for key, value, default, decision in (
                ("status", reference.status, "candidate", reference.status_decision),
                ("empirical", reference.empirical, "not_run", on_results),
            ):
                if value in (None, default) or not skill.metadata:
                    continue
                command = command_line("decide", skill.name, reference.id, link="URL", **{key: value})
                fix = f"Have the owner run `{command}`, or write `{default}`."
                if decision is None or getattr(decision, key) not in (None, value):
                    yield at(
                        reference, key, f"`{reference.id}` is `{value}` with no decision by its owner", fix
                    )
                    continue
                yield from decision_faults(decision, skill.metadata.owner, library)
                if key == "empirical" and not _results_stand(library, reference, decision):
                    yield at(
                        reference, key, f"the results that made `{reference.id}` `{value}` have changed", fix
                    )


def _results_stand(library: Library, reference: Reference, decision: Decision) -> bool:
    return decision.results_sha256 == empirical.results_sha256(library, reference.evidence)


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
    text that leads into its list or table. So is one sentence for all: "Every reference is a candidate."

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
    for reference in _candidates(skill) if not has_blanket(skill) else ():
        document, found = skill.document, pointers(skill, reference)
        if document and found and not any(is_labelled(document, each, _CANDIDATE) for each in found):
            message = f"the pointer to `{reference.id}` does not say that it is a candidate"
            yield Fault(skill.path, found[0].line, message, 'Call it "candidate guidance" in this paragraph.')
