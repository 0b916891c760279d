"""A finding: one thing that a command reports. ``Rule.finding`` makes one."""

from __future__ import annotations

from typing import Literal, NamedTuple

from gpulore.support.guide import GuideClaim

Severity = Literal["error", "warning", "note"]


class Finding(NamedTuple):
    """Sorts by place. ``message`` says what is wrong and ``fix`` what to do about it.

    One about a measurement has no place: its path is empty.
    """

    path: str
    line: int
    rule: str
    severity: Severity
    message: str
    fix: str
    excerpt: str = ""
    """The code that it is about, with the corrected lines, as in a diff."""
    claim: GuideClaim | None = None
    """What stands behind it in the guides."""
