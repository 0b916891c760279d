"""Writes the text of knowledge/citations.lock."""

from __future__ import annotations

from collections.abc import Iterable

from gpulore.knowledge.library.model import LockEntry
from gpulore.knowledge.yaml.edit import dump

FORMAT = 2
_HEADER = "# Written by `gpulore cite`; do not edit. In a merge conflict, keep the entries of both sides.\n"


def dump_lock(entries: Iterable[LockEntry]) -> str:
    """Write the entries sorted and with blank lines between, so that git can merge changes to neighbours."""
    ordered = sorted(entries, key=lambda entry: entry.claim)
    claims = [dump({"claims": {entry.claim: _fields(entry)}}).removeprefix("claims:\n") for entry in ordered]
    return f"{_HEADER}format: {FORMAT}\nclaims:" + ("".join(f"\n{claim}" for claim in claims) or " {}\n")


def _fields(entry: LockEntry) -> dict[str, object]:
    # `lines` stands between the two keys that it follows from, so git never merges it with a change to them.
    first = dict.fromkeys(("kind", "source", "at", "lines", "source_sha256"))
    fields: dict[str, object] = {**first, **entry._asdict(), "at": entry.at and entry.at.as_json()}
    fields["figures"] = list(entry.figures)
    return {key: value for key, value in fields.items() if value and key not in ("claim", "line")}
