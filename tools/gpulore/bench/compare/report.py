"""Turns a comparison's record into a report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from textwrap import shorten

from msgspec.structs import astuple

from gpulore.bench.analysis.counters.blocks import counter_blocks
from gpulore.bench.analysis.machine import POWER_CAP, known
from gpulore.bench.analysis.statistics import Interval, SpeedVerdict
from gpulore.bench.analysis.traces.blocks import explanation_blocks
from gpulore.bench.compare import codes
from gpulore.bench.compare.judge import contradicting, in_words, label, ratio
from gpulore.bench.compare.record import ComparisonRecord, Origin, Quality, Reason, Samples
from gpulore.bench.compare.sides.side import SIDES
from gpulore.bench.compare.summary import NEVER_TRIED
from gpulore.bench.compare.work import why_above_the_limit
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
from gpulore.support.units import count, duration, number, percent, scaled

TONES: dict[str, Tone] = {
    SpeedVerdict.FASTER: "good",
    SpeedVerdict.SLOWER: "bad",
    SpeedVerdict.EQUIVALENT: "plain",
    SpeedVerdict.INCONCLUSIVE: "warn",
    SpeedVerdict.INVALID: "bad",
}
_MOST_DOTS = 400
_MOST_LISTED = 6


def comparison_report(record: ComparisonRecord) -> Report:
    verdict = Text(
        headline(record),
        "warn" if record.speedup and contradicting(record.passes) else TONES[record.verdict],
    )
    return Report(title(record), [verdict, *summary(record), *details(record)])


def title(record: ComparisonRecord) -> str:
    return f"{code_span(record.candidate.name)} against {code_span(record.baseline.name)}"


def summary(record: ComparisonRecord) -> list[Block]:
    """What a reader needs beside the verdict, and nothing that every report would repeat."""
    blocks: list[Block] = (
        [Text(record.gate.message, "plain" if record.gate.passed else "bad")] if record.gate else []
    )
    if record.quality:
        blocks.append(
            Text(f"Quality: {quality_in_words(record.quality)}, over {count(record.quality.draws, 'draw')}.")
        )
    if record.verdict is not SpeedVerdict.INVALID:
        checks: dict[str, list[str]] = {}
        for each in record.skipped:
            checks.setdefault(each.reason, []).append(each.check)
        checks.pop(NEVER_TRIED.reason, None)
        if skipped := [f"{' and '.join(names)} ({reason})" for reason, names in checks.items()]:
            blocks.append(Text(f"Not checked: {'; '.join(skipped)}.", "warn"))
        blocks.append(_passes(record))
    said = {codes.INTERVAL.name, codes.UNCHECKED.name if record.format > 1 else ""}
    reasons = [_reason(reason) for reason in record.reasons if reason.code not in said]
    return [*blocks, Bullets(reasons)] if reasons else blocks


def quality_in_words(quality: Quality) -> str:
    if quality.value is None:
        return f"{quality.name} is not a number"
    span = f" ({quality.interval.low:.5g} to {quality.interval.high:.5g})" if quality.interval else ""
    return f"{quality.name} {quality.value:.5g}{span}"


def details(record: ComparisonRecord) -> list[Block]:
    blocks: list[Block] = [Table((), list(_facts(record)))]
    if record.verdict is not SpeedVerdict.INVALID:
        blocks += _plots(record)
        if record.explanation:
            blocks += [Heading("Explanation"), *explanation_blocks(record.explanation)]
    return [*blocks, *_observations(record)]


def headline(record: ComparisonRecord) -> str:
    if record.speedup is None:
        if {each.code for each in record.reasons if each.severity == "error"} == {"insensitive"}:
            return "invalid: the problem is at fault, since its output all but ignores its input"
        return "invalid: the candidate does not do the baseline's work, or cannot be shown to"
    confidence = f"{100 * (1 - record.options.alpha):g}%"
    interval = f" ({confidence} interval {interval_text(record.interval)})" if record.interval else ""
    others = "".join(f", but {in_words(each)} by {label(each)}" for each in contradicting(record.passes))
    return f"{record.verdict}: speed-up {ratio(record.speedup)}{interval}, {label(record.passes[0])}{others}"


def interval_text(interval: Interval | None) -> str:
    return " to ".join(ratio(end).rstrip("×") for end in interval) if interval else "–"


def _passes(record: ComparisonRecord) -> Table:
    rows: list[list[str | Text]] = [
        [
            label(samples) + ("" if index else " *"),
            *map(number if record.figure else duration, samples.typical),
            ratio(samples.speedup),
            interval_text(samples.interval),
            f"{len(samples.baseline_us):,}",
            Text(samples.verdict.value, TONES[samples.verdict]),
        ]
        for index, samples in enumerate(record.passes)
    ]
    return Table(
        ("Timed (* decides)", "Baseline", "Candidate", "Speed-up", "Interval", "Pairs", "Verdict"), rows
    )


def _reason(reason: Reason) -> str:
    return f"{reason.severity} ({reason.code}): {reason.message}"


def _facts(record: ComparisonRecord) -> Iterator[tuple[str, str]]:
    for name, side in record.sides.items():
        if side.origin and (origin := _origin(side.origin)):
            yield name.title(), origin
    if record.passes and record.unit == "commands":
        better = "higher" if record.passes[0].higher_is_better else "lower"
        figure = f"what {code_span(record.figure or '')} finds in the output; {better} is better"
        yield ("Figure", figure) if record.figure else ("Clock", "from the start of the shell to its end")
    elif record.passes:
        yield from _resources(record)
        if record.unit == "workers":
            yield "Pairs", "each is two freshly started processes that take turns"
        yield "Cache", record.passes[0].cache
        if placement := "; ".join(_placement(record)):
            yield "Placement", placement
    if record.inputs.arguments:
        yield "Inputs", _listed(record.inputs.arguments)
    yield from _checks(record)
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


def _listed(items: Sequence[str]) -> str:
    more = len(items) - _MOST_LISTED
    return "; ".join(items[:_MOST_LISTED]) + (f"; and {more} more" if more > 0 else "")


def _checks(record: ComparisonRecord) -> Iterator[tuple[str, str]]:
    outputs = record.outputs
    if outputs.compared and record.verdict is not SpeedVerdict.INVALID:
        error = "not a number" if outputs.error is None else f"{outputs.error:.2g}"
        own = (
            ""
            if outputs.baseline_error is None
            else f", where the baseline's own is {outputs.baseline_error:.2g}"
        )
        yield "Outputs", f"{count(outputs.rounds, 'check')}, largest accepted error {error}{own}"
        if outputs.tried:
            yield "Tried", _listed(outputs.tried)
        yield from (
            ("Never tried", each.check) for each in record.skipped if each.reason == NEVER_TRIED.reason
        )


def _resources(record: ComparisonRecord) -> Iterator[tuple[str, str]]:
    """The baseline's figure, then the candidate's."""
    old, new = record.sides.values()
    calls = (len(record.passes[0].baseline_us) * each for each in record.passes[0].calls_per_sample)
    attached = (
        "; an earlier trace in this process left each launch a few µs dearer" if record.traced_before else ""
    )
    yield "Calls timed", " and ".join(f"{each:,}" for each in calls) + attached
    if old.launches is not None and new.launches is not None:
        yield "Launches", f"{old.launches:,} and {new.launches:,}"
    if old.peak_bytes is not None and new.peak_bytes is not None:
        yield "Peak memory", f"{scaled(old.peak_bytes, 'B')} and {scaled(new.peak_bytes, 'B')}"
    if (work := record.work) and old.share_of_limit and new.share_of_limit:
        amount = (
            scaled(work.bytes, "B") if work.least_us == work.memory_us else scaled(work.flops or 0, "FLOP")
        )
        why = (
            f"; above 100%, {why_above_the_limit(work)}"
            if max(old.share_of_limit, new.share_of_limit) > 1
            else ""
        )
        yield (
            "Share of limit",
            f"{percent(old.share_of_limit)} and {percent(new.share_of_limit)}, for the baseline's "
            f"{amount}{why}",
        )


def _plots(record: ComparisonRecord) -> Iterator[Plot]:
    for index, samples in enumerate(record.passes):
        if index == 0 or samples.regime != record.regime:
            series = [
                Series(side, _thinned(us), "dots") for side, us in zip(SIDES, samples.times, strict=True)
            ]
            times = [time for each in series for _, time in each.points]
            axis = Axis("figure" if record.figure else "µs a call", log=0 < 10 * min(times) < max(times))
            yield Plot(f"Samples, {label(samples)}", Axis("pair"), axis, series)
    yield from _narrowing(record)
    readings = record.telemetry
    points = [(time, mhz) for time, mhz in zip(readings.time_s, readings.sm_mhz, strict=False) if mhz]
    if len(points) > 2:
        yield Plot("SM clock during the timing", Axis("seconds"), Axis("MHz"), [Series("SM clock", points)])


def _thinned(times: Sequence[float]) -> list[tuple[float, float]]:
    return [(pair + 1, times[pair]) for pair in range(0, len(times), -(-len(times) // _MOST_DOTS))]


def _narrowing(record: ComparisonRecord) -> Iterator[Plot]:
    """A plot of the deciding interval after more and more pairs."""
    first: Samples = record.passes[0]
    sizes = sorted({round(len(first.baseline_us) * (step / 40) ** 2) or 1 for step in range(1, 41)})
    estimates = [first.estimate(record.options.alpha, pairs) for pairs in sizes]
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
