"""Refuses a candidate that gains its speed by computing less precisely."""

import re

from gpulore.bench.compare.guards.base import Guard, Messages
from gpulore.bench.compare.outputs.rounds import Round
from gpulore.bench.compare.outputs.tolerance import Gap
from gpulore.bench.compare.pilot import Sketch
from gpulore.bench.measure.closeness import TOLERANCES
from gpulore.bench.measure.settings import allows_tf32_convolutions, is_about_precision

_CONVOLUTION = re.compile("fprop|dgrad|wgrad|convolve")
_FULL_PRECISION = (False, None, "highest", "ieee", "none", "float32")


class Precision(Guard):
    def after_step(self) -> Messages:
        changed = self.sides.settings.own["candidate"]
        for name, (old, new) in self.sides.settings.differences().items():
            if name in changed and is_about_precision(name) and new not in _FULL_PRECISION:
                yield f"The candidate changes `{name}` from {old} to {new}."

    def after_round(self, round_: Round) -> Messages:
        return (misfit.message for misfit in round_.misfits() if misfit.only_narrower)

    def explain_gap(self, round_: Round, gap: Gap) -> Messages:
        if gap.tolerance and not gap.is_discrete and gap.error <= TOLERANCES["bfloat16"] * gap.found.spread:
            yield f"{gap}, as from lower precision or a small bug. `--tolerance` sets what is acceptable."

    def after_trace(self, baseline: Sketch, candidate: Sketch) -> Messages:
        """Look for TF32 in the kernels' names: on inputs of one sign its error stays within the tolerance."""
        old, new = _tf32_kernels(baseline), _tf32_kernels(candidate)
        if allows_tf32_convolutions(self.sides.settings.callers | self.sides.settings.of("baseline")):
            new = [name for name in new if not _CONVOLUTION.search(name)]
        if new and not old and self.sides.options.tolerance is None:
            yield f"The candidate runs a TF32 kernel, `{new[0][:60]}`, and the baseline none."


def _tf32_kernels(side: Sketch) -> list[str]:
    return [name for name in sorted(side.kernels) if "tf32" in name.lower()]
