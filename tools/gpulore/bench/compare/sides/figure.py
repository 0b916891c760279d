"""Reads the figure that a command prints."""

from __future__ import annotations

import re

from gpulore.support.errors import GpuloreError

_NUMBER = re.compile(r"(?:(?<![\w.])-)?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_NEXT_WORD = re.compile(r" ?([\w/]*)")
_LABEL, _UNIT = re.compile(r"[^\d,;|\n]*\Z"), re.compile(r" ?[\w/]*(?: per \w+)?")
_SCALE = re.compile(r"([nuµμmkKMGT]i?)?(s|sec|B|b|Hz)?|(nano|micro|milli)?seconds?|min(utes?)?|hours?")
_RATE = re.compile(
    r"(?i)/s(ec(ond)?)?\b|per[ _-]?sec|throughput|bandwidth|(?<![a-z])([tqrf]ps|[gt]?flops|[gm]bps)(?![a-z])"
)
_LEAST, _MOST = 1e-9, 1e18


class Figure:
    """The number in the first group of a pattern's last match, or in the whole match if it has no group."""

    def __init__(self, pattern: str, higher_is_better: bool | None) -> None:
        """With None, lower is better, and a figure that reads as a rate is refused."""
        try:
            self._pattern = re.compile(pattern, re.MULTILINE)
        except re.error as error:
            hint = "Put the number in parentheses, as in --figure 'tokens/s: ([0-9.]+)'."
            raise GpuloreError(f"--figure is no regular expression: {error}", hint=hint) from None
        self.higher_is_better = higher_is_better
        self._first_unit: str | None = None

    def read(self, who: str, output: str) -> float:
        if not (matches := list(self._pattern.finditer(output))):
            raise GpuloreError(
                f"{who} printed no figure that matches `{self._pattern.pattern}`{last_words(output)}",
                hint="Run it by itself, and fit --figure to what it prints.",
            )
        match = matches[-1]
        group = next((number for number, text in enumerate(match.groups(), start=1) if text), 0)
        start, end = _whole_number(output, *match.span(group))
        before, after = output[max(start - 40, 0) : start], output[end : end + 40]
        if (re.match(r",\d", after) and match.end() <= end) or (
            re.search(r"\d,$", before) and match.start() >= start
        ):
            raise GpuloreError(
                f"the figure of {who} is cut at a comma in {output[max(start - 10, 0) : end + 10].strip()!r}",
                hint="If the comma groups digits, let --figure take it, as ([0-9.,]+) does. If it ends the "
                "figure, put it after the parentheses.",
            )
        if re.search(r"(?<![\w])\d+(?:[hm:]\d+)?[hm:]$", before):
            cause = f"the figure of {who} is only the end of {output[max(start - 6, 0) : end + 1].strip()!r}"
            raise GpuloreError(cause, hint="Make the command print one number, as `time -p` does.")
        self._require_one_unit(who, _NEXT_WORD.findall(after)[0])
        words = f"{_LABEL.findall(before)[0]} {_UNIT.findall(after)[0]}"
        if self.higher_is_better is None and (rate := _RATE.search(words)):
            hint = "Pass --higher-is-better, or --lower-is-better if it is not one."
            raise GpuloreError(f"the figure of {who} looks like a rate, by {rate[0]!r}", hint=hint)
        return _number(who, output[start:end].strip())

    def _require_one_unit(self, who: str, unit: str) -> None:
        """Many tools print 900us one time and 1.8ms the next."""
        if self._first_unit is None:
            self._first_unit = unit
        elif _scale(unit) != _scale(self._first_unit):
            raise GpuloreError(
                f"the figure of {who} is followed by {unit!r}, and an earlier one by {self._first_unit!r}",
                hint="Make the commands print one unit, by an option for raw or JSON output, or through awk.",
            )


def _whole_number(output: str, start: int, end: int) -> tuple[int, int]:
    """Widen a span that cuts a number, as ``[0-9.]+`` cuts 9.5e-05."""
    for number in _NUMBER.finditer(output, max(start - 40, 0), end + 40):
        if number.start() < end and number.end() > start:
            start, end = min(start, number.start()), max(end, number.end())
    return start, end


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


def last_words(output: str) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip()][-3:]
    return f"; its output ends with {' | '.join(lines)[-400:]!r}" if lines else ", with no output"
