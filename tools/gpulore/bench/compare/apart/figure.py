"""Reads the figure that a command prints."""

from __future__ import annotations

import re

from gpulore.bench.compare.apart.shell import last_words
from gpulore.support.errors import GpuloreError

_GROUPED = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_NEXT_WORD = re.compile(r" ?([\w/]*)")
_SCALE = re.compile(r"([nuµμmkKMGT]i?)?(s|sec|B|b|Hz)?|(nano|micro|milli)?seconds?|min(utes?)?|hours?")
_LEAST, _MOST = 1e-9, 1e18


class Figure:
    """The number in the first group of a pattern's last match, or in the whole match if it has no group."""

    def __init__(self, pattern: str) -> None:
        try:
            self._pattern = re.compile(pattern, re.MULTILINE)
        except re.error as error:
            hint = "Put the number in parentheses, as in --figure 'tokens/s: ([0-9.]+)'."
            raise GpuloreError(f"--figure is no regular expression: {error}", hint=hint) from None
        self._first_unit: str | None = None

    def read(self, who: str, output: str) -> float:
        if not (matches := list(self._pattern.finditer(output))):
            raise GpuloreError(
                f"{who} printed no figure that matches `{self._pattern.pattern}`{last_words(output)}",
                hint="Run it by itself, and fit --figure to what it prints.",
            )
        match = matches[-1]
        group = next((number for number, text in enumerate(match.groups(), start=1) if text), 0)
        after = _NEXT_WORD.match(output, match.end(group))
        self._require_one_unit(who, after[1] if after else "")
        return _number(who, match[group].strip())

    def _require_one_unit(self, who: str, unit: str) -> None:
        """Many tools print 900us one time and 1.8ms the next."""
        if self._first_unit is None:
            self._first_unit = unit
        elif _scale(unit) != _scale(self._first_unit):
            raise GpuloreError(
                f"the figure of {who} is followed by {unit!r}, and an earlier one by {self._first_unit!r}",
                hint="Make the commands print one unit, by an option for raw or JSON output, or through awk.",
            )


def _scale(unit: str) -> list[str]:
    """What sets a unit's size, above and below its slash. `tok/s` and `tokens/s` have the same."""
    return [part if _SCALE.fullmatch(part) else "" for part in unit.partition("/")[::2]]


def _number(who: str, text: str) -> float:
    try:
        figure = float(text.replace(",", "") if _GROUPED.fullmatch(text) else text)
    except ValueError:
        hint = "Put only the number in the parentheses of --figure. Its decimal mark must be a point."
        raise GpuloreError(f"the figure of {who} is {text[:80]!r}, which is no number", hint=hint) from None
    if not _LEAST <= figure <= _MOST:
        hint = f"A ratio needs figures from {_LEAST:g} to {_MOST:g}. Check that the command did its work."
        raise GpuloreError(f"the figure of {who} is {text[:80]}", hint=hint)
    return figure
