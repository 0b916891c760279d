"""A kernel of known length on a second stream, timed with and without joining that stream."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from statistics import median
from typing import TYPE_CHECKING, Literal

from gpulore.bench.measure.device import Unsupported
from gpulore.bench.probe.check import BaseSamples, Check, Judgement, Times
from gpulore.bench.probe.verdict import INCONCLUSIVE, by_size
from gpulore.support.guide import GuideClaim
from gpulore.support.report import Bars, Chart
from gpulore.support.units import duration, percent

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig

LENGTH_US = 1000
LEAST_MISSED = 0.5
LEAST_SEEN_WHEN_JOINED = 0.9

Method = Literal["events", "events_joined", "host", "cupti"]
_NAMES: dict[Method, str] = {
    "events": "events on the main stream",
    "events_joined": "events, streams joined",
    "host": "host clock, device synchronised",
    "cupti": "CUPTI, every stream",
}


class Samples(BaseSamples, frozen=True, kw_only=True):
    length_us: float
    times_us: Mapping[Method, Times]


def measure(rig: Rig) -> Samples:
    import torch

    main, side = torch.cuda.current_stream(), torch.cuda.Stream()
    kernel = rig.spin(LENGTH_US)

    def forked() -> None:
        side.wait_stream(main)
        with torch.cuda.stream(side):
            kernel()

    def joined() -> None:
        forked()
        main.wait_stream(side)

    rig.warm(joined)
    times: dict[Method, Times] = {
        "events": [rig.events([forked], block_us=500)[0] for _ in range(21)],
        "events_joined": rig.events([joined] * 21, block_us=500),
        "host": rig.host([forked] * 21),
    }
    with suppress(Unsupported):
        times["cupti"] = rig.traced([forked] * 21)
    return Samples(length_us=LENGTH_US, times_us=times)


def judge(samples: Samples) -> Judgement:
    length = samples.length_us
    alone, joined = median(samples.times_us["events"]), median(samples.times_us["events_joined"])
    missed = max(0.0, 1 - alone / length)
    summary = (
        f"Events on one stream read {duration(alone)} for {duration(length)} of work on another, and miss "
        f"{percent(missed)}. With the streams joined they read {duration(joined)}."
    )
    verdict = by_size(missed, LEAST_MISSED) if joined >= LEAST_SEEN_WHEN_JOINED * length else INCONCLUSIVE
    return Judgement(verdict, summary, {"events_us": alone, "joined_us": joined, "missed": missed})


def charts(samples: Samples) -> list[Chart]:
    read = {name: median(samples.times_us[key]) for key, name in _NAMES.items() if key in samples.times_us}
    title = f"What each timer reads for {duration(samples.length_us)} on a side stream"
    return [Bars(title, "µs", list(read), [("median", list(read.values()))])]


CHECK = Check(
    question="How much work do events on one stream miss?",
    claim="Events on one stream miss half or more of a kernel on another, and see it once the streams "
    "are joined.",
    advice="Join every stream before the closing event, or time with a trace or a device-wide "
    "synchronisation.",
    basis=GuideClaim.EVENT_ONE_STREAM,
    samples_type=Samples,
    measure=measure,
    judge=judge,
    charts=charts,
)
