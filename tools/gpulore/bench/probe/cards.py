"""Checks a card's name against the properties that were recorded with it. An unknown name passes.

The facts are NVIDIA's: compute capabilities from its list of CUDA GPUs, and sizes of memory from the table
of supported GPUs in its MIG user guide and the support matrices of NIM.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from gpulore.bench.analysis.machine import Environment

_CAPABILITIES = {
    "T4": "7.5",
    "A100|A30": "8.0",
    "A2|A10|A16|A40|RTX A[2-6]000|RTX 30[5-9]0": "8.6",
    "L4|L40S?|RTX 40[5-9]0|RTX [2-6][05]00 (?:SFF )?Ada": "8.9",
    "H20|H100|H200|GH200": "9.0",
    "G?B200": "10.0",
    "G?B300": "10.3",
    "RTX 50[5-9]0|RTX PRO [2-6][05]00 Blackwell": "12.0",
    "GB10": "12.1",
}
_MEMORY_GB = {"A30": (24,), "A100": (40, 80), "H100": (80, 94, 96), "H200": (141,), "GH200": (96, 144)}
"""For cards that their compute capability does not tell apart."""
_USABLE = (0.85, 1.05)
"""The GiB that the driver reports, for each GB that a card is sold with. It keeps some for itself and ECC."""
_SLICE = r"\bMIG\b|\bGRID\b|-\d+[ABCQ]\b"
"""A part of a card, under MIG or as a virtual GPU. It has less memory than the card."""


def contradictions(environment: Environment) -> Iterator[str]:
    """Each recorded property that the named card cannot have, in words."""
    name, capability = environment.model, environment.capability
    for cards, expected in _CAPABILITIES.items():
        if capability and capability != expected and _names(name, cards):
            yield f"compute capability {capability}, but that card has {expected}"
    if not environment.memory_bytes:
        return
    gib = environment.memory_bytes / 2**30
    least = 0 if environment.mig or re.search(_SLICE, name) else _USABLE[0]
    for card, sizes in _MEMORY_GB.items():
        if _names(name, card) and not any(least <= gib / size <= _USABLE[1] for size in sizes):
            yield f"{gib:.0f} GiB of memory, but that card has {' or '.join(map(str, sizes))} GB"


def cards_in(text: str) -> set[str]:
    """The cards that a text names. "L2" and "P99" are none, and neither is "A2", which is also a cell."""
    known = "|".join(_CAPABILITIES).replace("A2|", "")
    return set(re.findall(rf"\b({known}|[PV]100|[AH]800|A10G|B100|MI\d{{3}}[AX]?)s?\b", text))


def _names(name: str, cards: str) -> bool:
    return re.search(rf"\b(?:{cards})\b", name, re.IGNORECASE) is not None
