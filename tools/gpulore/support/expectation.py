"""What a claim expects of its experiment. The knowledge base stores it, and the probe judges by it."""

from __future__ import annotations

import math
import re
from typing import Literal, NamedTuple

EXPECTED = "experiments/expected.json"
"""Where an installed skill, which has no metadata.yaml, keeps its expectations."""
Direction = Literal["faster", "slower", "within"]
_NUMBER = r"[0-9]{1,6}(?:\.[0-9]{1,6})?"


class Expectation(NamedTuple):
    """The candidate is at least ``size`` times as fast or as slow, or within that share of the baseline."""

    direction: Direction
    size: float

    @classmethod
    def parse(cls, text: str) -> Expectation | None:
        """Read ``2x faster``, ``1.5x slower`` or ``within 5%``. None for anything else."""
        found = None
        if factor := re.fullmatch(rf"({_NUMBER}) ?[x×] (faster|slower)", text):
            found = cls("faster" if factor[2] == "faster" else "slower", float(factor[1]))
        elif share := re.fullmatch(rf"within ({_NUMBER}) ?%", text):
            found = cls("within", float(share[1]) / 100)
        return found if found and found.is_sound else None

    @property
    def written(self) -> str:
        """The form that ``parse`` reads."""
        return (
            f"within {100 * self.size:g}%"
            if self.direction == "within"
            else f"{self.size:g}x {self.direction}"
        )

    def __str__(self) -> str:
        if self.direction == "within":
            return f"within {100 * self.size:g}% of the baseline"
        return f"at least {self.size:g}× as {'fast' if self.direction == 'faster' else 'slow'}"

    @property
    def is_sound(self) -> bool:
        return 1e-5 <= self.size < 0.5 if self.direction == "within" else 1 <= self.size < 1e6

    @property
    def speedups(self) -> tuple[float, float]:
        """The lowest and the highest speed-up that meet it."""
        return {
            "faster": (self.size, math.inf),
            "slower": (0, 1 / self.size),
            "within": (1 / (1 + self.size), 1 + self.size),
        }[self.direction]
