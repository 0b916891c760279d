"""What a check is made of: a claim, the type of its samples, and functions to measure, judge and plot."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Generic, NamedTuple, TypeVar

from msgspec import Meta, Struct

from gpulore.bench.analysis.machine import Readings
from gpulore.bench.probe.verdict import ProbeVerdict
from gpulore.support.guide import GuideClaim
from gpulore.support.report import Chart

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig

_T = TypeVar("_T")
NonEmpty = Annotated[Sequence[_T], Meta(min_length=1)]
Times = NonEmpty[float]
"""In microseconds."""
PairedTimes = tuple[Times, Times]
"""The times of two calls. Those at the same index were measured one right after the other."""
Figures = Mapping[str, int | float | bool | None]


class BaseSamples(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a check measured. Each check adds its own fields, and the runner fills in ``telemetry``."""

    telemetry: Readings = Readings()


_S = TypeVar("_S", bound=BaseSamples)


class Judgement(NamedTuple):
    verdict: ProbeVerdict
    summary: str
    figures: Figures


class Check(NamedTuple, Generic[_S]):
    question: str
    claim: str
    """What ``reproduced`` means, with its tolerance."""
    advice: str
    basis: GuideClaim | None
    """The claim of our guides that it tests."""
    samples_type: type[_S]
    measure: Callable[[Rig], _S] | None
    """None for an experiment, which has a file instead."""
    judge: Callable[[_S], Judgement]
    charts: Callable[[_S], Sequence[Chart]]
    judge_version: int = 1
    """Raise it whenever ``judge`` changes its answer for the same samples, or old records look edited."""
    on_cpu: bool = False
    slow: bool = False
    """``--quick`` leaves it out unless it is named."""
    fresh_process: bool = False
    """Whether it needs a process that no earlier check has traced."""
    starts_a_neighbour: bool = False
    """Whether it starts a second process on the GPU. The report then does not warn of that process."""
