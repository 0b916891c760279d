"""A claim's evidence holds its numbers, names and cards, and is about the same thing as its sentence."""

from __future__ import annotations

from collections.abc import Iterator

from gpulore.knowledge.library.layout import EVIDENCE
from gpulore.knowledge.library.model import Claim, Library
from gpulore.knowledge.pins.facts import is_confirmed
from gpulore.knowledge.rules.facts import Facts
from gpulore.knowledge.rules.rule import Fault, facts_rule, library_rule
from gpulore.support.commands import command_line


def _rests_on_a_check(claim: Claim) -> bool:
    """Advice that expects something of an experiment is held to it as well."""
    return claim.kind == "probed" or (claim.kind == "advice" and claim.expect is not None)


def _judged(library: Library, facts: Facts) -> Iterator[tuple[Claim, tuple[str, ...], bool, tuple[str, ...]]]:
    """Each confirmed claim that has evidence, with the fields of its passage's ``Support``.

    Bytes that are at hand count before what the lock remembers. A migrated entry remembers nothing, and only
    `verify` doubts the subject of its passage.
    """
    from gpulore.knowledge.pins.support import sharing  # a cached run never needs it

    for claim in library.claims.values():
        is_pinned = claim.kind == "pinned" and claim.source in library.sources
        has_evidence = is_pinned or claim.kind == "recorded" or _rests_on_a_check(claim)
        if has_evidence and claim.uses and is_confirmed(library, claim):
            entry = library.lock[claim.id]
            if claim.id in facts.support and entry.migrated:  # so are the others that mark its sentence
                others = (facts.support.get(each.id) for each in sharing(library, claim))
                yield claim, tuple(figure for each in others if each for figure in each[0]), False, ()
            elif claim.id in facts.support:
                yield claim, *facts.support[claim.id]
            elif not entry.migrated:
                yield claim, entry.figures, entry.unrelated, entry.missing_names


@facts_rule("error")
def unheld_figure(library: Library, facts: Facts) -> Iterator[Fault]:
    """A number in a pinned, recorded or probed sentence is not in its evidence.

    A passage may give it in any unit. A probe's figure must lie within what the records measured. Both may
    be rounded to the digits that the sentence shows. Digits in a name, such as L2, are not numbers, and the
    source's own version needs no passage.

    ## Why

    The label vouches for the whole sentence, and the number is the part that gets quoted.

    ## Example

    ```diff title="references/clocks.md"
    -the mean of its samples.
    +the mean of its 100 samples.
    ```

    ```console
    $ gpulore cite timer-mean
    ```

    ## Instead

    Correct the number, cite the passage that has it, or say how it was derived. The footnote shows that.

    ```console
    $ gpulore cite timer-mean --derived "100 samples fit in the default time"
    ```
    """
    from gpulore.knowledge.derived import figures, probes

    lost_evidence = any(path.startswith(EVIDENCE) for path in library.unreadable)
    for claim, held, *_ in _judged(library, facts):
        if _rests_on_a_check(claim) and (lost_evidence or not probes.results(library, claim.check)):
            continue  # its footnote says that it is unverified
        if missing := ", ".join(figures.unheld(library, claim, held)):
            places = [claim.file or "its passage"] * (not _rests_on_a_check(claim))
            places += [f"what `{claim.check}` measured"] * bool(claim.check)
            message = f"`{claim.id}` says {missing}, which was not found in {' or in '.join(places)}"
            read = command_line("cite", claim.id, show=True)
            fix = (
                f"Read `{read}`, and correct the number. If it follows from the evidence, "
                f"name it and say how: `{command_line('cite', claim.id, derived='HOW')}`."
            )
            yield Fault(claim.uses[0].path, claim.uses[0].line, message, fix)


@facts_rule("warning")
def unrelated_passage(library: Library, facts: Facts) -> Iterator[Fault]:
    """A pinned claim's passage shares too few of the sentence's words to be about the same thing.

    It compares words, not meaning: it finds a wrong locator, but not a sentence that reverses its passage.

    ## Why

    A hash shows that a passage exists. It does not show that anyone chose the right one.

    ## Example

    ```diff title="references/clocks.md"
    -The timer returns the mean of its samples.
    +The driver lowers clocks to stay under the power limit.
    ```

    ```console
    $ gpulore cite timer-mean
    ```

    ## Instead

    Cite the passage that says it, or write what this one says, in its own terms.

    ```diff title="references/clocks.md"
    -The driver lowers clocks to stay under the power limit.
    +The timer returns its samples' mean.
    ```

    ```console
    $ gpulore cite timer-mean
    ```
    """
    for claim, _, unrelated, _ in _judged(library, facts):
        if unrelated:
            message = (
                f"the passage of `{claim.id}` ({claim.at or claim.file}) seems to be about something else"
            )
            read = command_line("cite", claim.id, show=True)
            fix = f"Read `{read}`. Cite another passage, or use this one's terms."
            yield Fault(claim.uses[0].path, claim.uses[0].line, message, fix)


@facts_rule("warning")
def unheld_name(library: Library, facts: Facts) -> Iterator[Fault]:
    """A name in backticks in a pinned sentence is not in its passage.

    The function or section that the passage lies in counts, and so do the source's own name and path, the
    `tools` of sources.yaml and the claim's `derived`. Of a dotted name only the last part is looked for.

    ## Why

    An agent types the name as it stands, and one that was misremembered looks as pinned as the rest.

    ## Example

    ```diff title="references/clocks.md"
    -the mean of its samples.
    +the mean of its samples, as `result_ms`.
    ```

    ```console
    $ gpulore cite timer-mean
    ```

    ## Instead

    Correct the name, cite a passage that has it, or move it to a sentence of its own.

    ```diff title="references/clocks.md"
    -the mean of its samples, as `result_ms`.
    +the `mean` of its samples.
    ```

    ```console
    $ gpulore cite timer-mean
    ```
    """
    from gpulore.knowledge.pins.support import lacking_names

    for claim, _, _, missing in _judged(library, facts):
        if names := ", ".join(f"`{name}`" for name in lacking_names(library, claim, missing)):
            read = command_line("cite", claim.id, show=True)
            fix = f"Read `{read}`. Correct the name, cite lines that have it, or explain it with --derived."
            yield Fault(
                claim.uses[0].path, claim.uses[0].line, f"the passage of `{claim.id}` lacks {names}", fix
            )


@library_rule("error")
def unrecorded_card(library: Library) -> Iterator[Fault]:
    """A probed sentence names a card on which no record has a result for its check.

    ## Why

    The label would vouch for a machine that nobody measured.

    ## Example

    ```markdown title="references/clocks.md"
    On a B200, the order of runs matters.[^order]
    ```

    ```yaml title="metadata.yaml"
    claims:
      order: {check: run-order}
    ```

    ## Instead

    ```markdown title="references/clocks.md"
    On an H100, the order of runs matters.[^order]
    ```

    ```yaml title="metadata.yaml"
    claims:
      order: {check: run-order}
    ```
    """
    from gpulore.knowledge.derived import probes
    from gpulore.knowledge.pins.support import sharing

    for claim in (each for each in library.claims.values() if _rests_on_a_check(each) and each.uses):
        others = sharing(library, claim)
        runs = [run for each in others for _, run, _ in probes.results(library, each.check)]
        if runs and not any(each.source or each.file for each in others):
            recorded = probes.cards_in(" ".join(run.environment.model for run in runs))
            if cards := ", ".join(sorted(probes.cards_in(claim.text) - recorded)):
                fix = f"Run `{probes.command(library, claim.check)}` on it, or name a card with a record."
                message = f"no record of `{claim.check}`, which `{claim.id}` rests on, is from {cards}"
                yield Fault(claim.uses[0].path, claim.uses[0].line, message, fix)
