"""How much placement in memory may favour a side that holds weights of its own.

Equal copies of the same weights differ in speed by where they lie, and no number of samples removes that. The
sides read one copy where that can be arranged, and the interval is widened where it cannot.
"""

from __future__ import annotations

from collections.abc import Sequence

from gpulore.bench.compare.sides.side import Reading, Side

# Equal copies have differed by up to 2.3% on an H100, and by 7% on a CPU whose cache they nearly filled.
_ALLOWANCE, _CPU_ALLOWANCE = 0.015, 0.08
_NEGLIGIBLE_BYTES = 2**18


def allowance(sides: Sequence[Side], costs: Sequence[Reading], has_shared: bool) -> float:
    """Where the host sets the pace, it also matters where each side's Python objects lie.

    Fresh workers get none: each pair lies elsewhere, so placement is part of their spread.
    """
    if sides[0].unit != "calls":
        return 0.0
    inventories = [side.inventory() for side in sides]
    old, new = ({each.place: each.nbytes for each in inventory.weights.values()} for inventory in inventories)
    alone = [
        sum(own[place] for place in own.keys() - other.keys()) for own, other in ((old, new), (new, old))
    ]
    if min(alone) > _NEGLIGIBLE_BYTES and not inventories[0].device.is_gpu:
        return _CPU_ALLOWANCE
    is_host_bound = not all(cost.has_a_queue for cost in costs)
    return (
        _ALLOWANCE
        if max(alone) > _NEGLIGIBLE_BYTES or (is_host_bound and (has_shared or any(alone)))
        else 0.0
    )
