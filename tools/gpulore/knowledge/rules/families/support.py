"""A claim's evidence holds its numbers, and is about the same thing as its sentence."""

from __future__ import annotations

from collections.abc import Iterator

from gpulore.knowledge.library.layout import EVIDENCE
from gpulore.knowledge.library.model import Claim, Library
from gpulore.knowledge.pins.facts import is_confirmed
from gpulore.knowledge.rules.facts import Facts
from gpulore.knowledge.rules.rule import Fault, facts_rule
from gpulore.support.commands import command_line


def _judged(library: Library, facts: Facts) -> Iterator[tuple[Claim, tuple[str, ...], bool]]:
    """Each confirmed claim that has evidence, the numbers that its passage holds, and if that is unrelated.

    Cached bytes count before what the lock remembers. A lock of format 1 remembers nothing, and only
    `verify` doubts the subject of a passage that was confirmed in that format.
    """
    from gpulore.knowledge.pins.support import sharing  # a cached run never needs it

    for claim in library.claims.values() if library.lock_format > 1 else ():
        has_evidence = claim.kind == "probed" or (claim.kind == "pinned" and claim.source in library.sources)
        if has_evidence and claim.uses and is_confirmed(library, claim):
            entry = library.lock[claim.id]
            if claim.id in facts.support:
                held, unrelated = facts.support[claim.id]
                if entry.migrated:  # the others that mark its sentence remember nothing either
                    others = (facts.support.get(each.id) for each in sharing(library, claim))
                    held, unrelated = tuple(figure for each in others if each for figure in each[0]), False
                yield claim, held, unrelated
            elif not entry.migrated:
                yield claim, entry.figures, entry.unrelated


@facts_rule("error")
def unheld_figure(library: Library, facts: Facts) -> Iterator[Fault]:
    """A number in a pinned or probed sentence is not in its evidence.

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
    for claim, held, _ in _judged(library, facts):
        if claim.kind == "probed" and (lost_evidence or not probes.results(library, claim.check)):
            continue  # its footnote says that it is unverified
        if missing := ", ".join(figures.unheld(library, claim, held)):
            places = ["its passage"] * (claim.kind == "pinned")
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
    for claim, _, unrelated in _judged(library, facts):
        if unrelated:
            message = f"the passage of `{claim.id}` ({claim.at}) seems to be about something else"
            read = command_line("cite", claim.id, show=True)
            fix = f"Read `{read}`. Cite another passage, or use this one's terms."
            yield Fault(claim.uses[0].path, claim.uses[0].line, message, fix)
