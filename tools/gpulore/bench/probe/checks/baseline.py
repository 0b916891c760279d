"""A hand-fused GELU against the formula in eager mode, and against the same formula compiled."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from statistics import median
from typing import TYPE_CHECKING, Literal

from gpulore.bench.analysis.statistics import estimate_speedup
from gpulore.bench.measure.device import Unsupported
from gpulore.bench.probe.check import BaseSamples, Check, Judgement, Times
from gpulore.bench.probe.verdict import by_ratio
from gpulore.bench.probe.workloads import Tensor, beyond_cache, weights
from gpulore.support.guide import GuideClaim
from gpulore.support.report import Bars, Chart
from gpulore.support.units import duration, number

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig

LEAST_INFLATION = 0.25
Variant = Literal["eager", "compiled", "candidate"]
_NAMES: dict[Variant, str] = {
    "eager": "eager baseline",
    "compiled": "compiled baseline",
    "candidate": "hand-fused candidate",
}


class Samples(BaseSamples, frozen=True, kw_only=True):
    first_compiled_call_us: float
    times_us: Mapping[Variant, Times]


def _gelu(x: Tensor) -> Tensor:
    return 0.5 * x * (1 + (0.7978845608 * (x + 0.044715 * x * x * x)).tanh())


def measure(rig: Rig) -> Samples:
    import torch

    inputs = weights(rig, beyond_cache(rig))
    try:
        # Compile in this process: starting a pool of compilers would disturb the checks that follow.
        compiled = partial(torch.compile(_gelu, options={"compile_threads": 1}), inputs)
        first_call = rig.host([compiled])[0]
    except RuntimeError as error:
        if isinstance(error, torch.cuda.OutOfMemoryError):
            raise
        cause = str(error).strip().partition("\n")[0]
        raise Unsupported(f"torch.compile does not work here: {cause}") from None
    calls = [partial(_gelu, inputs), compiled, partial(torch.nn.functional.gelu, inputs, approximate="tanh")]
    rig.host(calls * 3)
    times = rig.shuffled(lambda order: rig.events(order, block_us=500), calls, 20)
    return Samples(first_compiled_call_us=first_call, times_us=dict(zip(_NAMES, times, strict=True)))


def judge(samples: Samples) -> Judgement:
    eager, compiled, candidate = (samples.times_us[name] for name in _NAMES)
    over_eager, over_compiled = (estimate_speedup(base, candidate).speedup for base in (eager, compiled))
    first_call = samples.first_compiled_call_us
    summary = (
        f"One fused kernel is {number(over_eager)}× as fast as eager code and {number(over_compiled)}× as "
        f"fast as the same code compiled, whose first call takes {duration(first_call)}."
    )
    figures = {"speedup_over_eager": over_eager, "speedup_over_compiled": over_compiled}
    return Judgement(by_ratio(estimate_speedup(eager, compiled), LEAST_INFLATION), summary, figures)


def charts(samples: Samples) -> list[Chart]:
    medians = [median(samples.times_us[name]) for name in _NAMES]
    return [Bars("One candidate and its two baselines", "µs", list(_NAMES.values()), [("median", medians)])]


CHECK = Check(
    question="How large is one speed-up against eager and against compiled code?",
    claim="A fused kernel's speed-up over eager code is at least 1.25 times its speed-up over compiled code.",
    advice="Compare against the best baseline that a user gets for free, and name it.",
    basis=GuideClaim.BASELINE_CHOICE,
    samples_type=Samples,
    measure=measure,
    judge=judge,
    charts=charts,
    slow=True,
)
