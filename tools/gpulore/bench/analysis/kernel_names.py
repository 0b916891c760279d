"""Kernel names short enough for a table."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile

from gpulore.support.report import Detail, Table, as_typed

# ncu cuts namespaces short, and can leave `unnamed>::` of `<unnamed>::`.
_QUALIFIER = re.compile(
    r"\bvoid (?=\w|[<(]\w)|(?:<?unnamed>|\b\w+|\(anonymous namespace\))::"
    r"|\((?:unsigned )?(?:int|long|bool)\)(?=\d)"
)
ELLIPSIS = "…"


def unqualified(name: str) -> str:
    """Drop the namespaces and casts, which fill the start of a C++ kernel's name and say little."""
    return _QUALIFIER.sub("", name)


def short_name(name: str, width: int = 60) -> str:
    return _cut(unqualified(name), width)


def short_names(names: Iterable[str], width: int = 60) -> dict[str, str]:
    """A different short name for each kernel.

    Names that begin alike skip to where they differ. Those that differ only in a namespace keep it.
    """
    plain = {name: unqualified(name) for name in names}
    for alike in _sharing_a_name(plain):
        shared = set.intersection(*(set(_qualifiers(name)) for name in alike)) | {(0, "void ")}
        plain |= {name: _without(shared, name) for name in alike}
    short = {name: _cut(text, width) for name, text in plain.items()}
    for kept in (width // 3, width * 4 // 5):  # the second round also keeps what the first one found
        for alike in _sharing_a_name(short):
            start = _first_different_word([plain[name] for name in alike], width // 3)
            if start > kept:
                for name in alike:
                    short[name] = _cut(short[name][:kept] + ELLIPSIS + plain[name][start:], width)
    for alike in _sharing_a_name(short):  # they differ in several far places
        for number, name in enumerate(alike, 1):
            short[name] += f" ({number})"
    return short


def is_named_by(text: str, name: str) -> bool:
    """Whether ``text`` is part of a kernel's name, in any case. It may be a short name, with its gaps."""
    pieces = [piece.strip() for piece in text.casefold().split(ELLIPSIS)]
    left_out = {each for each in _qualifiers(name) if each[1].casefold() not in text.casefold()}
    spellings = (name, unqualified(name), _without(left_out, name))
    return any(pieces) and any(_in_order(pieces, whole.casefold()) for whole in spellings)


def full_names(short: Mapping[str, str]) -> list[Detail]:
    """A page's section that spells out each name that was shortened."""
    rows = [[as_typed(label), as_typed(name)] for name, label in short.items() if label != name]
    return (
        [Detail("Kernel names in full", "kernel-names", [Table(["Shown as", "Name"], rows)])] if rows else []
    )


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + ELLIPSIS


def _qualifiers(name: str) -> Iterator[tuple[int, str]]:
    """Each namespace or cast, after its place in the unqualified name."""
    dropped = 0
    for found in _QUALIFIER.finditer(name):
        yield found.start() - dropped, found[0]
        dropped += len(found[0])


def _without(qualifiers: Container[tuple[int, str]], name: str) -> str:
    own = _qualifiers(name)
    return _QUALIFIER.sub(lambda found: "" if next(own) in qualifiers else found[0], name)


def _sharing_a_name(short: Mapping[str, str]) -> list[list[str]]:
    groups = defaultdict(list)
    for name, label in short.items():
        groups[label].append(name)
    return [names for names in groups.values() if len(names) > 1]


def _first_different_word(texts: Sequence[str], reach: int) -> int:
    """Where the word in which the texts first differ begins, looking back no further than ``reach``."""
    columns = takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    shared = "".join(letters[0] for letters in columns)
    return len(shared) - len(re.split(r"\W", shared[-reach:])[-1])


def _in_order(pieces: Iterable[str], whole: str) -> bool:
    start = 0
    for piece in pieces:
        if (start := whole.find(piece, start)) < 0:
            return False
        start += len(piece)
    return True
