"""Comments that silence a rule in place: `<!-- gpulore: ignore RULE -- REASON -->`, or after `#` in YAML."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from gpulore.knowledge.library.model import Library
from gpulore.knowledge.rules.rule import CheckRule, Fault, define
from gpulore.support.findings import Severity
from gpulore.support.silences import Used, invalid_silences, unused_silences


class OtherRules(NamedTuple):
    """The names and results of the other rules, against which silencing comments are checked."""

    known: frozenset[str]
    always_on: frozenset[str]
    decided: frozenset[str]
    """The rules that ran, and whose findings depend on the tree alone."""
    used: Used


def _silence_rule(
    severity: Severity,
) -> Callable[[Callable[[Library, OtherRules], Iterable[Fault]]], CheckRule]:
    return lambda check: define(check, "other_rules", severity)


@_silence_rule("error")
def invalid_silence(library: Library, others: OtherRules) -> Iterator[Fault]:
    """A silencing comment gives no reason, names no rule, or names one that is unknown or always on.

    ## Why

    The next reader has to judge whether the exception still holds, and can only do so from its reason.

    ## Example

    ```markdown title="references/clocks.md"
    Suppose that a call takes 10 ms. <!-- gpulore: ignore unsupported-figure -->
    ```

    ## Instead

    ```markdown title="references/clocks.md"
    Suppose that a call takes 10 ms. <!-- gpulore: ignore unsupported-figure -- a worked example -->
    ```
    """
    for each in invalid_silences(library.silences, others.known, others.always_on):
        yield Fault(each.path, each.line, each.message, each.fix)


@_silence_rule("warning")
def unused_silence(library: Library, others: OtherRules) -> Iterator[Fault]:
    """A silencing comment names a rule that finds nothing there.

    ## Why

    It will hide the next real fault in that place, for a reason that no longer applies.

    ## Example

    ```markdown title="references/clocks.md"
    Suppose that a call is slow. <!-- gpulore: ignore unsupported-figure -- a worked example -->
    ```

    ## Instead

    ```markdown title="references/clocks.md"
    Suppose that a call is slow.
    ```
    """
    # A rule that skipped an unreadable file may have had something to find.
    silences = library.silences if not library.unreadable else ()
    for each in unused_silences(silences, others.decided - others.always_on, others.used):
        yield Fault(each.path, each.line, each.message, each.fix)
