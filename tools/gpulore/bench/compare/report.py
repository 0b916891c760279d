"""Turns a comparison's record into a report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import median
from textwrap import shorten

from msgspec.structs import astuple

from gpulore.bench.analysis.counters.blocks import counter_blocks
from gpulore.bench.analysis.machine import POWER_CAP, known
from gpulore.bench.analysis.statistics import Interval, SpeedVerdict, estimate_speedup
from gpulore.bench.analysis.traces.blocks import explanation_blocks
from gpulore.bench.compare.gate import Gate
from gpulore.bench.compare.judge import ratio
from gpulore.bench.compare.options import SIDES
from gpulore.bench.compare.reasons import Reason, ReasonCode
from gpulore.bench.compare.record import ComparisonRecord, Origin, Pass
from gpulore.support.records import dump_json
from gpulore.support.report import (
    Axis,
    Block,
    Bullets,
    Heading,
    Plot,
    Report,
    Series,
    Table,
    Text,
    Tone,
    code_span,
)
from gpulore.support.units import count, duration, number, percent

_TONES: dict[SpeedVerdict, Tone] = {
    SpeedVerdict.FASTER: "good",
    SpeedVerdict.SLOWER: "bad",
    SpeedVerdict.EQUIVALENT: "plain",
    SpeedVerdict.INCONCLUSIVE: "warn",
    SpeedVerdict.INVALID: "bad",
}
_MEDIANS = "Each {} is a median. The speed-up is the median over pairs, and may differ from their ratio."
_MOST_DOTS = 400
_MOST_ARGUMENTS = 6


def comparison_report(record: ComparisonRecord, gate: Gate | None = None) -> Report:
    verdict = Text(headline(record), _TONES[record.verdict])
    return Report(title(record), [verdict, *summary(record, gate), *details(record)])


def title(record: ComparisonRecord) -> str:
    return f"{code_span(record.candidate.name)} against {code_span(record.baseline.name)}"


def summary(record: ComparisonRecord, gate: Gate | None) -> list[Block]:
    """What a reader needs beside the verdict."""
    blocks: list[Block] = [Text(gate.message, "plain" if gate.passed else "bad")] if gate else []
    if record.verdict is not SpeedVerdict.INVALID:
        blocks += [_passes(record), Text(_MEDIANS.format("figure" if record.figure else "time"), "muted")]
    return [*blocks, Bullets([_reason(reason) for reason in record.reasons])]


def details(record: ComparisonRecord) -> list[Block]:
    blocks: list[Block] = [Table((), list(_facts(record)))]
    if record.verdict is not SpeedVerdict.INVALID:
        blocks += _plots(record)
        if record.explanation:
            blocks += [Heading("Explanation"), *explanation_blocks(record.explanation)]
    return [*blocks, *_observations(record)]


def headline(record: ComparisonRecord) -> str:
    if record.speedup is None:
        if {each.code for each in record.reasons if each.severity == "error"} == {ReasonCode.INSENSITIVE}:
            return "invalid: the problem is at fault, since its output all but ignores its input"
        return "invalid: the candidate does not do the baseline's work, or cannot be shown to"
    confidence = f"{100 * (1 - record.options.alpha):g}%"
    interval = f" ({confidence} interval {_span(record.interval)})" if record.interval else ""
    return f"{record.verdict}: speed-up {ratio(record.speedup)}{interval}, {_label(record)}"


def _label(samples: Pass | ComparisonRecord) -> str:
    if samples.clock == "figure":
        return "printed figure"
    return f"{samples.clock} time" + (" under sustained load" if samples.regime == "sustained" else "")


def _span(interval: Interval | None) -> str:
    return " to ".join(ratio(end).rstrip("×") for end in interval) if interval else "–"


def _passes(record: ComparisonRecord) -> Table:
    rows: list[list[str | Text]] = [
        [
            (samples.clock if record.unit == "commands" else f"{samples.clock}, {samples.regime}")
            + ("" if index else " *"),
            *((number if record.figure else duration)(median(times)) for times in samples.times),
            ratio(samples.speedup),
            _span(samples.interval),
            f"{len(samples.baseline_us):,}",
            Text(samples.verdict.value, _TONES[samples.verdict]),
        ]
        for index, samples in enumerate(record.passes)
    ]
    return Table(
        ("Timed (* decides)", "Baseline", "Candidate", "Speed-up", "Interval", "Pairs", "Verdict"), rows
    )


def _reason(reason: Reason) -> str:
    if reason.code is ReasonCode.INTERVAL:
        return reason.message
    return f"{reason.severity} ({reason.code}): {reason.message} See `{reason.guide}`."


def _facts(record: ComparisonRecord) -> Iterator[tuple[str, str]]:
    for name, side in record.sides.items():
        if side.origin and (origin := _origin(side.origin)):
            yield name.title(), origin
    if record.passes and record.unit == "commands":
        better = "higher" if record.passes[0].higher_is_better else "lower"
        figure = f"what {code_span(record.figure or '')} finds in the output; {better} is better"
        yield ("Figure", figure) if record.figure else ("Clock", "from the start of the shell to its end")
    elif record.passes:
        yield "Clock", _why_this_clock(record)
        if record.unit == "workers":
            yield "Pairs", "each is two freshly started processes that take turns"
        yield "Cache", record.passes[0].cache
        if placement := "; ".join(_placement(record)):
            yield "Placement", placement
    if arguments := record.inputs.arguments:
        more = len(arguments) - _MOST_ARGUMENTS
        yield "Inputs", "; ".join(arguments[:_MOST_ARGUMENTS]) + (f"; and {more} more" if more > 0 else "")
    outputs = record.outputs
    if outputs.compared and record.verdict is not SpeedVerdict.INVALID:
        yield "Outputs", f"{count(outputs.rounds, 'check')}, largest accepted error {outputs.error:.2g}"
    if clocks := known(record.telemetry.sm_mhz):
        capped = record.telemetry.throttle_shares().get(POWER_CAP)
        cap = f", power cap in {percent(capped)} of the readings" if capped else ""
        yield "SM clock", f"{min(clocks)} to {max(clocks)} MHz{cap}"
    has_commit = record.candidate.origin and record.candidate.origin.commit
    yield from (row for row in record.environment.rows() if not (has_commit and row[0] == "Commit"))
    yield "Took", duration(record.seconds * 1e6)


def _origin(origin: Origin) -> str:
    forms = ("commit {}", "in `{}`", "Python {}", "torch {}")
    return ", ".join(form.format(fact) for form, fact in zip(forms, astuple(origin), strict=True) if fact)


def _placement(record: ComparisonRecord) -> Iterator[str]:
    if record.weights_shared:
        yield "both sides read one copy of their equal weights"
    if allowance := record.passes[0].allowance:
        yield f"the interval is widened by {percent(allowance)} at each end, for memory that a side has alone"


def _why_this_clock(record: ComparisonRecord) -> str:
    what = {
        "device": "the union of GPU activity on every stream",
        "wall": "untraced calls from start to finish, launches and waits included",
    }[record.passes[0].clock]
    if record.traced_before:
        what += " (an earlier trace in this process left each launch a few µs dearer)"
    busy = [
        f"{percent(min(side.device_us / side.wall_us, 1))} of the {name}'s time "
        f"({count(side.launches, 'launch', 'launches')})"
        for name, side in record.sides.items()
        if side.device_us is not None and side.launches is not None
    ]
    return f"{what}; the GPU is busy for {' and '.join(busy)}" if busy else what


def _plots(record: ComparisonRecord) -> Iterator[Plot]:
    for index, samples in enumerate(record.passes):
        if index == 0 or samples.regime != record.regime:
            series = [
                Series(side, _thinned(us), "dots") for side, us in zip(SIDES, samples.times, strict=True)
            ]
            times = [time for each in series for _, time in each.points]
            axis = Axis("figure" if record.figure else "µs a call", log=0 < 10 * min(times) < max(times))
            yield Plot(f"Samples, {_label(samples)}", Axis("pair"), axis, series)
    yield from _narrowing(record)
    readings = record.telemetry
    points = [(time, mhz) for time, mhz in zip(readings.time_s, readings.sm_mhz, strict=False) if mhz]
    if len(points) > 2:
        yield Plot("SM clock during the timing", Axis("seconds"), Axis("MHz"), [Series("SM clock", points)])


def _thinned(times: Sequence[float]) -> list[tuple[float, float]]:
    return [(pair + 1, times[pair]) for pair in range(0, len(times), -(-len(times) // _MOST_DOTS))]


def _narrowing(record: ComparisonRecord) -> Iterator[Plot]:
    """A plot of the deciding interval after more and more pairs."""
    old, new = record.passes[0].terms
    sizes = sorted({round(len(old) * (step / 40) ** 2) or 1 for step in range(1, 41)})
    alpha, allowance = record.options.alpha, record.passes[0].allowance
    estimates = [estimate_speedup(old[:n], new[:n], alpha).widened(allowance) for n in sizes]
    bounded = [(each.pairs, each.speedup, each.interval) for each in estimates if each.interval]
    # The first intervals may be so wide that the last would vanish beside them.
    shown = [(n, speedup, ends) for n, speedup, ends in bounded if ends.width <= 10 * bounded[-1][2].width]
    if len(shown) > 1:
        series = [
            Series("speed-up", [(n, speedup) for n, speedup, _ in shown]),
            Series("lower bound", [(n, ends.low) for n, _, ends in shown], "dashed"),
            Series("upper bound", [(n, ends.high) for n, _, ends in shown], "dashed"),
        ]
        marks = [("no difference", 1.0)]
        yield Plot("The interval as pairs came in", Axis("pairs"), Axis("speed-up"), series, y_marks=marks)


def _observations(record: ComparisonRecord) -> Iterator[Block]:
    for name, seen in record.observations.items():
        yield Heading(f"Observed by {name}")
        if name == "counters":
            yield from counter_blocks(record.counters())
        else:
            yield Table((), [(key, shorten(dump_json(value), 300)) for key, value in seen.items()])
