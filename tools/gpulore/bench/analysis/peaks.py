"""The peak rates of common GPUs, for dense work, by the name that the driver gives a card.

They are the makers' figures, as collected in Stas Bekman's "Machine Learning Engineering"
(compute/accelerator/README.md at 744d01e). Variants whose rates differ, such as NVL cards and MIG slices, do
not match.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

_CARDS = {
    # TB/s of memory; then TFLOP/s in float32, TF32, 16-bit and 8-bit floats, or 0 where it has none.
    r"NVIDIA H100 80GB HBM3": (3.35, 67, 494.5, 989, 1979),
    r"NVIDIA H100 PCIe": (2.0, 51, 378, 756, 1513),
    r"NVIDIA H200": (4.8, 67, 494.5, 989, 1979),
    r"NVIDIA B200": (8.0, 80, 1125, 2250, 4500),
    r"NVIDIA GB200": (8.0, 80, 1250, 2500, 5000),
    r"NVIDIA A100-SXM4-80GB": (2.0, 19.5, 156, 312, 0),
    r"NVIDIA A100 80GB PCIe": (1.94, 19.5, 156, 312, 0),
    r"NVIDIA L40S": (0.86, 91.6, 183, 362, 733),
    r"AMD Instinct MI300X( VF)?": (5.3, 163.4, 653.7, 1307, 2610),
    r"AMD Instinct MI325X( VF)?": (6.0, 163.4, 653.7, 1307, 2610),
    r"AMD Instinct MI355X( VF)?": (8.0, 157.3, 0, 2500, 5000),
}


class Peaks(NamedTuple):
    bytes_per_second: float
    flops_per_second: Mapping[str, float]
    """By torch's name for a type, with ``tf32``, and ``float8`` for all its kinds."""


def peaks_of(card: str) -> Peaks | None:
    for pattern, (memory, single, tf32, half, eighth) in _CARDS.items():
        if re.fullmatch(pattern, card):
            rates = {"float32": single, "tf32": tf32, "float16": half, "bfloat16": half, "float8": eighth}
            return Peaks(memory * 1e12, {name: rate * 1e12 for name, rate in rates.items() if rate})
    return None
