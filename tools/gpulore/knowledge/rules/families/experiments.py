"""A claim's experiment can be run, is shown as it is, and has results that bear the claim out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from gpulore.knowledge.derived import probes, shown_code
from gpulore.knowledge.library.layout import experiment_file
from gpulore.knowledge.library.model import Library
from gpulore.knowledge.rules.rule import Fault, at, library_rule
from gpulore.support.errors import GpuloreError

_DIRECTION = re.compile(
    r"(?P<denied>(?:\b(?:no|not|never|neither|hardly)|n['’]t)(?: \S+){0,2}? )?"
    r"(?:(?:(?P<part>\bhalf|\b0\.\d+ ?[×x])|(?P<multiple>[\d ][×x]|times|twice|fold)) )?\b"
    r"(?:(?P<faster>faster|quicker|as (?:fast|quick)\w*|speed(?:s |-| )?up|less time)"
    r"|(?P<slower>slower|slows|slow[- ]?down|as slow\w*"
    r"|as long(?(part)|(?(multiple)|(?! as)))|(?<!no )longer|more time))\b",
    re.IGNORECASE,
)


@library_rule("error")
def invalid_experiment(library: Library) -> Iterator[Fault]:
    """A claim has `expect`, but its `check` names no experiment that could run, or one with another `expect`.

    The experiment is the file experiments/CHECK.py of the claim's skill. `check` only reads it.

    ## Why

    No record will ever test the claim.

    ## Example

    ```diff title="experiments/one-pass.py"
    -def make():
    +def inputs():
    ```

    ## Instead

    ```diff title="experiments/one-pass.py"
    -def inputs():
    +def make():
    ```
    """
    for claim in (each for each in library.claims.values() if each.expect):
        experiment, file = library.experiments.get(claim.check or ""), experiment_file(claim.check or "CHECK")
        if experiment is None:
            if not any(path.endswith(file) for path in library.unreadable):
                fix = "Restore the file, name another with `gpulore cite --experiment`, or remove `expect`."
                yield at(claim, "expect", f"`{claim.id}` expects a result, but its skill has no {file}", fix)
        elif (experiment.claim.skill, experiment.claim.expect) != (claim.skill, claim.expect):
            message = f"`{experiment.claim.id}` already says what to expect of {experiment.path}"
            yield at(claim, "expect", message, "Remove this `expect`, or give this experiment another name.")
        elif experiment.claim is claim:
            try:
                probes.read_experiment(experiment)
            except GpuloreError as error:
                yield Fault(experiment.path, error.line or 1, error.cause, error.hint or "")


def _write_code(library: Library, *_: object) -> Mapping[str, str]:
    return shown_code.with_current_code(library)


@library_rule("error", repair=_write_code)
def stale_code(library: Library) -> Iterator[Fault]:
    """A guide does not show its experiment's code, or shows other code than the file has.

    The block is the one titled experiments/NAME.py. You may move it anywhere in the skill's Markdown.

    ## Why

    Readers judge the claim by the code that they see, and agents copy it.

    ## Example

    ```diff title="references/clocks.md"
    -    return max(values)
    +    return min(values)
    ```

    ## Instead

    Edit the file, and let gpulore write the block.

    ```console
    $ gpulore check --fix
    ```
    """
    for experiment in library.experiments.values():
        from gpulore.knowledge.markdown.code_blocks import is_same_code

        for path, line, shown in shown_code.places(library, experiment):
            if not is_same_code(shown, experiment.code):
                what = "differs from" if shown else "is missing here: the guide does not show"
                yield Fault(path, line, f"the code {what} {experiment.path}", "Run `gpulore check --fix`.")


@library_rule("error")
def stale_evidence(library: Library) -> Iterator[Fault]:
    """An experiment was edited, and no record is of its present code.

    Results of other code never count. Any change does that, even to a comment.

    ## Why

    The records would vouch for code that has never run.

    ## Example

    ```diff title="experiments/one-pass.py"
    -range(1000)
    +range(10)
    ```

    ## Instead

    Run `gpulore probe .` again, or undo the edit.

    ```console
    $ git restore skills/timing/experiments/one-pass.py
    ```
    """
    for name, experiment in library.experiments.items():
        if paths := probes.records_of_other_code(library, name):
            fix = f"Run `{probes.command(library, name)}`, or undo the edit."
            yield Fault(experiment.path, 1, f"it has changed since {paths[-1]} measured it", fix)


@library_rule("error")
def refuted_claim(library: Library) -> Iterator[Fault]:
    """Every run of a claim's experiment that could tell has missed what the claim expects.

    If the sentence names cards, each is judged by its own runs.

    ## Why

    The base would publish a sentence that its own measurements contradict.

    ## Example

    ```console
    $ gpulore cite one-pass --at-least 50
    ```

    ## Instead

    Claim what was measured.

    ```console
    $ gpulore cite one-pass --at-least 2
    ```
    """
    for claim in (
        each for each in library.claims.values() if each.check in library.experiments and each.uses
    ):
        expect = library.experiments[claim.check or ""].claim.expect
        for card in sorted(probes.cards_in(claim.text)) or [""]:
            found = [(path, each) for path, _, each in probes.results_on(library, claim.check, card)]
            told = [(path, result) for path, result in found if result.verdict != "inconclusive"]
            if told and all(result.verdict == "not_reproduced" for _, result in told):
                path, result = told[0]
                message = f"`{claim.id}` expects a candidate {expect}, and {path} says: {result.summary}"
                fix = "Correct the sentence, and give `gpulore cite` an expectation that holds."
                yield Fault(claim.uses[0].path, claim.uses[0].line, message, fix)


@library_rule("error")
def wrong_direction(library: Library) -> Iterator[Fault]:
    """A sentence says faster where its claim expects slower or no difference, or the other way round.

    The sentence is read as being about the candidate, by its first word such as "faster" or "as long".

    ## Why

    The label would say "reproduced" beside the opposite of what was measured.

    ## Example

    ```diff title="references/clocks.md"
    -faster than sorting
    +slower than sorting
    ```

    ## Instead

    Write the sentence about the candidate, or swap the two functions.

    ```diff title="references/clocks.md"
    -slower than sorting
    +quicker than sorting
    ```
    """
    for claim in (each for each in library.claims.values() if each.check in library.experiments):
        expect = library.experiments[claim.check or ""].claim.expect
        for use in claim.uses if expect else ():
            found = _DIRECTION.search(re.sub(r"`[^`]*`|[*_]", "", use.text))
            if found and expect and (_direction(found) == expect.direction) == bool(found["denied"]):
                message = f'`{claim.id}` says "{found[0].strip()}", but expects a candidate {expect}'
                fix = "Write the sentence about the candidate, or give `gpulore cite` another expectation."
                yield Fault(use.path, use.line, message, fix)


def _direction(found: re.Match[str]) -> str:
    """ "Half as long" is faster, and "as fast" with no factor is neither."""
    if (found["faster"] or found["slower"]).lower().startswith("as ") and not (
        found["part"] or found["multiple"]
    ):
        return "within"
    return "faster" if bool(found["faster"]) != bool(found["part"]) else "slower"
