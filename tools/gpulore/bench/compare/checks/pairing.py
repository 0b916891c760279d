"""Finds each of the baseline's weights among the candidate's: the same array, or an equal copy."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import takewhile

from gpulore.bench.compare.sides.side import Value


def pair_weights(ours: Mapping[str, Value], theirs: Mapping[str, Value]) -> dict[str, str]:
    """For each of the candidate's names that has a counterpart, the baseline's name."""
    by_place = {value.place: name for name, value in ours.items()}
    pairs = {name: by_place.pop(value.place) for name, value in theirs.items() if value.place in by_place}
    equal = defaultdict(list)
    for name, value in theirs.items():
        if name not in pairs:
            equal[value.description, value.fingerprint].append(name)
    left = [name for name in ours if name not in set(pairs.values())] if pairs else list(ours)
    for is_exact in (True, False):  # so that no array takes the counterpart of a better match
        for name in left[:]:
            alike = equal[ours[name].description, ours[name].fingerprint]
            best = max(alike, key=lambda other: _common_ending(name, other), default=None)
            if best and _common_ending(name, best) >= _least_likeness(name, ours[name], is_exact):
                pairs[best] = name
                alike.remove(best)
                left.remove(name)
    return pairs


def _least_likeness(name: str, value: Value, is_exact: bool) -> int:
    """Equal values say little about a constant, so one outside a module needs the same last name."""
    if is_exact:
        return max(len(words(name)) - 1, 1)
    return int(value.pattern in ("constant", "zeros") and not value.is_registered)


def _common_ending(name: str, other: str) -> int:
    pairs = zip(reversed(words(name)), reversed(words(other)), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def words(name: str) -> list[str]:
    return re.findall(r"\w+", name) or [""]
