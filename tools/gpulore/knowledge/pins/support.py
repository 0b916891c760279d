"""Judges what a program can of a passage: whether it holds a sentence's numbers, and shares its subject."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from gpulore.knowledge.library.model import Claim, Library
from gpulore.knowledge.pins.marked import claims_in
from gpulore.knowledge.pins.quantities import Quantity, claimed, stated
from gpulore.knowledge.pins.relevance import is_unrelated


class Support(NamedTuple):
    figures: tuple[str, ...]
    """The sentence's numbers that the passage holds, as the sentence writes them."""
    unrelated: bool


def judge(claim: Claim, passage: str) -> Support:
    figures = claimed(claim.text)
    evidence = stated(passage) if figures else []
    held = (each.written for each in figures if any(map(each.is_stated_by, evidence)))
    return Support(tuple(dict.fromkeys(held)), is_unrelated(claim.text, passage))


def sharing(library: Library, claim: Claim) -> list[Claim]:
    """The claim, and any other that marks the same sentence or cell. Their evidence counts together."""
    others = {
        each.id: each for use in claim.uses for each in claims_in(library, use.path) if use in each.uses
    }
    return [claim, *(each for each in others.values() if each.id != claim.id)]


def lacking(library: Library, claim: Claim, held: Collection[str]) -> list[Quantity]:
    """The sentence's numbers that are not ``held``, not derived, and not in a source's title or version."""
    figures = [figure for figure in claimed(claim.text) if figure.written not in held]
    for each in sharing(library, claim) if figures else ():
        source, entry = library.sources.get(each.source or ""), library.lock.get(each.id)
        names = stated(f"{source.title} {source.version}") if source else []
        derived = stated(each.derived or "")
        figures = [
            figure
            for figure in figures
            if not (each is not claim and entry and figure.written in entry.figures)
            and not any(map(figure.is_stated_by, derived))
            and not any(map(figure.is_short_for, names))
        ]
    return figures
