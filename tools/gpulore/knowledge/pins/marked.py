"""Finds the claims of one document without going through all those of its skill."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from gpulore.knowledge.library.model import Claim, Library


def claims_in(library: Library, path: str) -> Sequence[Claim]:
    """The claims that one document marks."""
    return _claims_by_document(library).get(path, ())


@lru_cache(maxsize=2)  # `gpulore changes` goes back and forth between two libraries
def _claims_by_document(library: Library) -> dict[str, list[Claim]]:
    claims: dict[str, list[Claim]] = {}
    for claim in (claim for skill in library.skills for claim in skill.claims):
        for path in {use.path for use in claim.uses}:
            claims.setdefault(path, []).append(claim)
    return claims
