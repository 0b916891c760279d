"""What makes a recorded decision complete, whether it accepts a skill or promotes a reference."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date

from gpulore.knowledge.library.layout import OWNERS
from gpulore.knowledge.library.model import Decision, Library
from gpulore.knowledge.rules.rule import Fault, at

_FIELDS = ("owner", "date", "link", "scope")


def is_placeholder(value: str) -> bool:
    pattern = r"(?i)[ <\[(]*(?:t\.?b\.?[dac]\b|todo\b|to be (?:decided|determined|confirmed|assigned)|\?+$)"
    return re.match(pattern, value) is not None


def decision_faults(decision: Decision, owner: str | None, library: Library) -> Iterator[Fault]:
    """Report what a decision lacks, and whether someone other than ``owner`` or its delegate made it."""
    given = {key: value for key in _FIELDS if (value := getattr(decision, key)) and not is_placeholder(value)}
    if lacking := [f"`{key}`" for key in _FIELDS if key not in given]:
        fix = "Fill in what was decided."
        yield at(decision, "", f"the decision lacks {', '.join(lacking)}", fix)
    conditions = [decision.conditions] if isinstance(decision.conditions, str) else decision.conditions
    if not conditions or any(map(is_placeholder, conditions)):
        yield at(decision, "conditions", "the decision lacks `conditions`", "Say what they are, or `none`.")
    if owner and given.get("owner", owner) != owner:
        message = f"the decision is by `{decision.owner}`, but the owner is `{owner}`"
        yield at(decision, "owner", message, "Record the owner's own decision.")
    listed = library.owners.get(owner or "")
    if decision.delegate and listed and decision.delegate not in listed.delegates:
        fix = f"The owner decides, or lists them under its `delegates` in {OWNERS}."
        yield at(decision, "delegate", f"`{decision.delegate}` is not a delegate of `{owner}`", fix)
    if "date" in given and not _is_date(given["date"]):
        yield at(decision, "date", f"`{decision.date}` is not a date", "Write it as YYYY-MM-DD.")


def _is_date(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return True
