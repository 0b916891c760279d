"""The two functions of a comparison, with everything that checking and timing them both need."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from functools import cached_property, partial
from random import Random
from typing import Any

from gpulore.bench.compare.gradients import Gradients
from gpulore.bench.compare.held import Held
from gpulore.bench.compare.inputs import Draw, Inputs
from gpulore.bench.compare.options import SIDES, Options
from gpulore.bench.compare.own_settings import OwnSettings
from gpulore.bench.compare.reasons import Findings
from gpulore.bench.measure import values
from gpulore.bench.measure.arrays.torch_tensors import cuda_torch
from gpulore.bench.measure.meter import Meter
from gpulore.bench.measure.observers import Subject
from gpulore.bench.measure.outcome import Outcome, Through, call_once
from gpulore.bench.measure.state import patched_timers
from gpulore.bench.measure.tracing import Call
from gpulore.bench.measure.values import Leaves
from gpulore.bench.measure.watchdog import Step


@dataclass(frozen=True)
class Sides:
    baseline: Subject
    candidate: Subject
    inputs: Inputs
    meter: Meter
    options: Options
    coin: Random
    """The source of every random choice, seeded from the options."""
    step: Step
    """Says what is being done, for the progress line and for the message about a hang."""
    findings: Findings
    settings: OwnSettings = field(default_factory=OwnSettings)
    awaited: set[str] = field(default_factory=set)
    """The sides that have returned arrays for which waiting for the device is not enough."""

    @cached_property
    def held(self) -> Held:
        return Held((self.baseline, self.candidate), self.inputs.timed, self.free_bytes() // 4)

    @cached_property
    def gradients(self) -> Gradients:
        return Gradients(*(self.inputs.timed.parts() | self.held.arrays(side) for side in SIDES))

    @cached_property
    def calls(self) -> tuple[Call, Call]:
        """The baseline and the candidate, bound to the timed arguments. Read it after their first calls."""
        return self.bind(self.baseline, self.inputs.timed), self.bind(self.candidate, self.inputs.timed)

    def is_refused(self) -> bool:
        """Whether a guard has found something that makes the verdict ``invalid``."""
        return any(finding.refuses(self.options.allow) for finding in self.findings.so_far())

    def bind(self, subject: Subject, draw: Draw) -> Call:
        """A call under the side's own settings that waits for its output, if either of these is needed."""
        call, side, enter = draw.bind(subject), subject.side, self.settings.enter
        is_awaited = side in self.awaited
        if not is_awaited and not any(self.settings.own.values()):
            return call

        def prepared() -> Any:
            enter(side)
            return values.wait(call()) if is_awaited else call()

        return prepared

    def call_once(
        self, subject: Subject, draw: Draw, seed: int, spoil_like: Leaves | None, through: Through
    ) -> Outcome:
        """Make one checked call, on whatever the arguments and parameters hold."""
        side, meter = subject.side, self.meter
        call = partial(through, draw.bind(subject))
        with self.settings.learning(side):
            return call_once(
                side,
                call,
                meter.device,
                seed,
                lambda: draw.parts() | self.held.arrays(side),
                spoil_like,
                meter.now,
            )

    def patched_timers(self) -> list[str]:
        return patched_timers()

    def restore(self) -> None:
        """Leave the arguments, parameters, buffers and gradients as they were found."""
        self.settings.enter(None)
        self.inputs.timed.load()
        if "gradients" in vars(self):  # or no side has been called
            self.held.restore()
            self.gradients.restore()

    def free_bytes(self) -> int:
        """About how much more memory there is for copies."""
        device = self.meter.device
        if device.memory_bytes and (torch := cuda_torch()):
            cuda = torch.cuda
            cached = cuda.memory_reserved(device.index) - cuda.memory_allocated(device.index)
            return int(cuda.mem_get_info(device.index)[0] + cached)
        pages = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 2**33
        return pages // 2
