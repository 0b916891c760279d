"""Writes the text of knowledge/citations.lock."""

from __future__ import annotations

from collections.abc import Mapping

from gpulore.knowledge.library.headings import heading_of, headings
from gpulore.knowledge.library.model import Library, LockEntry
from gpulore.knowledge.yaml.edit import dump

_HEADER = "# Written by `gpulore cite`; do not edit. `gpulore check --fix` settles a merge conflict.\n"


def dump_lock(library: Library, lock: Mapping[str, LockEntry]) -> str:
    """Write each entry under the heading of the document that marks its claim."""
    groups = {heading: f"  # {heading}\n" for skill in library.skills for heading in headings(skill)}
    for name, entry in sorted(lock.items()):
        heading = heading_of(library, library.claims[name]) if name in library.claims else ""
        text = dump({"claims": {name: _fields(entry)}}).removeprefix("claims:\n")
        groups[heading] = groups.get(heading, "") + text
    return f"{_HEADER}format: 2\nclaims:\n" + "\n".join(groups.values())


def _fields(entry: LockEntry) -> dict[str, object]:
    # `lines` stands between the two keys that it follows from, so git never merges it with a change to them.
    first = dict.fromkeys(("source", "at", "lines", "source_sha256"))
    fields: dict[str, object] = {**first, **entry._asdict(), "at": entry.at and entry.at.as_json()}
    fields |= {"figures": list(entry.figures), "missing_names": list(entry.missing_names)}
    fields["kind"] = fields.pop("kind")  # last, so that no hash touches a new neighbour in a merge
    return {key: value for key, value in fields.items() if value and key not in ("claim", "line")}
