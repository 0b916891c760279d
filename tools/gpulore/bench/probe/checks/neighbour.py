"""A matrix product, timed alone, beside a second process that loads the same GPU, and alone again."""

from __future__ import annotations

from statistics import median
from typing import TYPE_CHECKING

from msgspec import Struct

from gpulore.bench.measure.device import Unsupported, open_device
from gpulore.bench.probe.check import BaseSamples, Check, Judgement, Times
from gpulore.bench.probe.verdict import by_size
from gpulore.bench.probe.workloads import matmul, matmul_side
from gpulore.support.errors import GpuloreError
from gpulore.support.guide import GuideClaim
from gpulore.support.report import Axis, Chart, Plot, Series
from gpulore.support.units import number

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig

LEAST_SLOW_DOWN = 0.2


class Phase(Struct, frozen=True):
    times_us: Times
    neighbours: int | None


class Samples(BaseSamples, frozen=True, kw_only=True):
    before: Phase
    beside: Phase
    after: Phase


def start_load(device_name: str, side: int) -> None:
    """Keep the device busy until this process is killed. Runs in the second process."""
    from threading import Thread

    from gpulore.bench.probe.rig import Rig

    try:
        rig = Rig(open_device(device_name))
    except GpuloreError as error:
        raise Unsupported(f"a second process cannot open this GPU ({error.cause})") from None
    block = rig.repeated(matmul(rig, side), 20)
    rig.host([block])

    def load() -> None:
        while True:
            rig.host([block])

    Thread(target=load, daemon=True).start()


def measure(rig: Rig) -> Samples:
    from gpulore.bench.measure.child import Worker

    side = matmul_side(rig)
    call = matmul(rig, side)
    calls = rig.calls_in(call, 15)

    def phase() -> Phase:
        blocks = rig.host([rig.repeated(call, calls)] * rig.effort(30, 12))
        return Phase([block / calls for block in blocks], rig.neighbours())

    before = phase()
    with Worker(quiet=True) as neighbour:
        neighbour.call(start_load, rig.device.name, side, limit_s=100)
        beside = phase()
    return Samples(before=before, beside=beside, after=phase())


def judge(samples: Samples) -> Judgement:
    before, beside, after = (
        median(phase.times_us) for phase in (samples.before, samples.beside, samples.after)
    )
    slow_down = beside / max(before, after)
    usual, loaded = samples.before.neighbours, samples.beside.neighbours
    noticed = None if usual is None or loaded is None else loaded > usual
    seen = {True: "NVML shows it.", False: "NVML does not show it.", None: "NVML lists no processes here."}
    summary = f"Beside a second process, a matmul takes {number(slow_down)}× as long. {seen[noticed]}"
    figures = {"slow_down": slow_down, "noticed": noticed}
    return Judgement(by_size(slow_down - 1, LEAST_SLOW_DOWN), summary, figures)


def charts(samples: Samples) -> list[Chart]:
    series, first = [], 1
    phases = {"alone": samples.before, "beside a neighbour": samples.beside, "alone again": samples.after}
    for name, phase in phases.items():
        series.append(Series(name, list(enumerate(phase.times_us, first)), "dots"))
        first += len(phase.times_us)
    return [
        Plot("A matmul with and without a neighbour", Axis("block"), Axis("µs a call", zero=True), series)
    ]


CHECK = Check(
    question="What does a second process do, and is it noticed?",
    claim="A busy second process makes a matmul at least 20% slower than it is before and after.",
    advice="Measure on an idle GPU. List its processes before and during the run, and record them.",
    basis=GuideClaim.NEIGHBOUR,
    samples_type=Samples,
    measure=measure,
    judge=judge,
    charts=charts,
    starts_a_neighbour=True,
)
