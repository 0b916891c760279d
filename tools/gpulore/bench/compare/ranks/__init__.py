"""Compares on every rank of a ``torch.distributed`` job at once.

A collective needs all ranks to make the same calls in the same order. ``group`` lets them exchange values,
``meter`` gives them one clock and one time for each sample, and ``checks`` keeps the output checks in step.
The sampler and the judge then decide alike everywhere, since they see the same figures.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from gpulore.bench.compare.options import Options
from gpulore.bench.compare.protocol import run_comparison
from gpulore.bench.compare.ranks.checks import ChecksInStep
from gpulore.bench.compare.ranks.group import Group, meet
from gpulore.bench.compare.ranks.meter import GroupMeter
from gpulore.bench.compare.record import ComparisonRecord
from gpulore.bench.measure.meter import Meter
from gpulore.bench.measure.observers import Observer
from gpulore.support.errors import GpuloreError


def compare_on_ranks(
    functions: Sequence[Callable[..., Any]],
    inputs: Any,
    meter: Meter,
    options: Options,
    observers: Sequence[Observer] = (),
    *,
    names: Sequence[str] | None = None,
    on_step: Callable[[str], object],
) -> ComparisonRecord:
    """``run_comparison`` on all ranks together, or by itself outside a process group."""
    if (group := meet(options.timeout)) is None:
        return run_comparison(functions, inputs, meter, options, observers, names=names, on_step=on_step)
    with group.failing_together():
        record = run_comparison(
            functions,
            inputs,
            GroupMeter(meter.device, group),
            _agreed(group, options),
            observers,
            names=names,
            on_step=on_step if group.rank == 0 else lambda _: None,
            make_checks=ChecksInStep,
        )
        return group.gather(record if group.rank == 0 else None)[0] or record


def _agreed(group: Group, options: Options) -> Options:
    """The first rank's seed, and the wall clock: a collective's kernel also runs while it waits."""
    if options.clock == "device":
        raise GpuloreError("several ranks are timed by the wall clock", hint='Leave out clock="device".')
    options = replace(options, clock="wall", seed=group.gather(options.seeded().seed)[0])
    if len(set(group.gather(options))) > 1:
        raise GpuloreError("the ranks were given different options", hint="Pass the same on every rank.")
    return options
