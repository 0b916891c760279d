"""Works out the verdict, the gate and the reasons.

It is pure, so a saved record is judged as a new one is.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import asdict, replace

from gpulore.bench.analysis.statistics import Estimate, Interval, SpeedVerdict
from gpulore.bench.compare import codes
from gpulore.bench.compare.conditions import disturbances, limits
from gpulore.bench.compare.options import Options
from gpulore.bench.compare.plan import gate_state
from gpulore.bench.compare.record import ComparisonRecord, Gate, Measurement, Pass, Reason, Samples
from gpulore.support.findings import Finding
from gpulore.support.units import count, number, percent

_CLEAR = 0.02  # another pass contradicts the first only if it is off by more than this
_SEVERITIES = ("error", "warning", "note")


def judge(measured: Measurement) -> ComparisonRecord:
    options = measured.options
    passes = tuple(_judge_pass(samples, options) for samples in measured.passes)
    first = None if measured.is_refused else passes[0]
    findings = list(measured.findings)
    if first:
        found = [
            _why_sampling_stopped(first, options),
            *_disagreements(passes),
            *disturbances(measured),
            *limits(measured),
        ]
        findings += map(stored, found)
    reasons = sorted(
        (_reason(each, options) for each in findings), key=lambda each: _SEVERITIES.index(each.severity or "")
    )
    fields: dict[str, Any] = {name: getattr(measured, name) for name in Measurement.__struct_fields__}
    fields |= dict.fromkeys(("speedup", "interval", "clock", "regime"))
    fields |= {"passes": passes, "verdict": SpeedVerdict.INVALID, "reasons": tuple(reasons)}
    if first:
        fields |= {
            name: getattr(first, name) for name in ("verdict", "speedup", "interval", "clock", "regime")
        }
        fields["baseline_us"], fields["candidate_us"] = first.typical
    record = ComparisonRecord(**fields)
    if measured.format == 1 and isinstance(measured, ComparisonRecord):  # its reasons describe another method
        unsaid = {each.code for each in measured.findings} - {each.code for each in measured.reasons}
        record = replace(
            record, reasons=(*(each for each in reasons if each.code in unsaid), *measured.reasons)
        )
    return replace(record, gate=gate(record, options.require, options.max_slowdown))


def stored(finding: Finding) -> Reason:
    return Reason(finding.rule, finding.message, finding.fix)


def ratio(speedup: float) -> str:
    """A speed-up as text, with enough digits to tell it from 1 at the default margin."""
    if not 0.1 <= speedup < 2:
        return f"{number(speedup)}×"
    return f"{speedup:.{4 if abs(speedup - 1) < 0.01 else 3}f}×"


def label(samples: Samples) -> str:
    """What a pass measured, in words."""
    clock = {"wall": "wall time", "device": "kernel time", "figure": "printed figure"}[samples.clock]
    copies = {None: "", True: " with the caller's copy", False: " without the caller's copy"}[
        samples.with_copies
    ]
    return clock + (" under sustained load" if samples.regime == "sustained" else "") + copies


def contradicting(passes: Sequence[Pass]) -> list[Pass]:
    """The passes that point clearly the other way than the first does."""
    first, *others = passes
    return [
        other
        for other in others
        if other.interval and other.with_copies == first.with_copies
        if (first.verdict is SpeedVerdict.FASTER and other.interval.high < 1 / (1 + _CLEAR))
        or (first.verdict is SpeedVerdict.SLOWER and other.interval.low > 1 + _CLEAR)
    ]


def gate(record: ComparisonRecord, verdicts: Sequence[str], max_slowdown: float | None) -> Gate | None:
    """Hold the record to one of ``verdicts`` and to ``max_slowdown``. None if neither is asked for."""
    Options(require=tuple(verdicts), max_slowdown=max_slowdown)  # checks them
    if not verdicts and max_slowdown is None:
        return None
    if record.verdict is SpeedVerdict.INVALID:
        return Gate(False, "The gate fails: the verdict is invalid.")
    first, *others = (each for each in record.passes if each.with_copies == record.passes[0].with_copies)
    for each in (first, *contradicting(record.passes)) if verdicts else ():
        if each.verdict not in verdicts:
            what = "the verdict" if each is first else f"by {label(each)}, the verdict"
            return Gate(False, f"The gate fails: {what} is {each.verdict}, not {' or '.join(verdicts)}.")
    if max_slowdown is None:
        return Gate(True, f"The gate passes: the verdict is {record.verdict}.")
    beyond = (each for each in others if gate_state(_estimate(each), max_slowdown) == "beyond")
    return _within(next(beyond, first), max_slowdown)


def _estimate(timed: Pass) -> Estimate:
    return Estimate(timed.speedup, timed.interval, len(timed.baseline_us))


def _within(timed: Pass, max_slowdown: float) -> Gate:
    limit, state = percent(max_slowdown), gate_state(_estimate(timed), max_slowdown)
    if timed.interval is None:
        return Gate(False, "The gate fails: it could not tell, since so few pairs give no interval.")
    most, least = (1 / end - 1 for end in timed.interval)
    if state == "beyond":
        slower = " to ".join(dict.fromkeys(map(percent, (least, most))))
        return Gate(
            False,
            f"The gate fails: by {label(timed)} the candidate is slower by {slower}, and {limit} is allowed.",
        )
    if state == "unknown":
        span = f"{percent(least, signed=True)} and {percent(most, signed=True)}"
        message = (
            f"The gate fails: it could not tell. The change in time lies between {span}, and {limit} is "
            "allowed."
        )
        return Gate(False, f"{message} Use a quieter machine, or a larger `--budget`.")
    missed = f"a slowdown of up to {percent(most)}" if most > 0 else "no slowdown"
    return Gate(
        True, f"The gate passes: no slowdown above {limit} is shown. This run could have missed {missed}."
    )


def _judge_pass(samples: Samples, options: Options) -> Pass:
    estimate = samples.estimate(options.alpha)
    judged: dict[str, Any] = {
        "verdict": estimate.outcome(samples.margin(options)),
        "speedup": estimate.speedup,
        "interval": estimate.interval,
    }
    return Pass(**asdict(samples) | judged)


def _reason(finding: Reason, options: Options) -> Reason:
    rule = codes.RULES.get(finding.code, codes.UNCHECKED)
    severity, message = rule.severity, finding.message
    if finding.refuses(options.allow):
        message += " " + (finding.remedy or f"If that is intended, pass `--allow {finding.code}`.")
    elif severity == "error":
        severity, message = "warning", f"{message} (Allowed.)"
    return Reason(finding.code, message, severity=severity, guide=rule.section)


def _why_sampling_stopped(first: Pass, options: Options) -> Finding:
    pairs, margin = count(len(first.baseline_us), "pair"), first.margin(options)
    if first.interval is None or first.verdict is SpeedVerdict.INCONCLUSIVE:
        reach = (
            f"at most {percent(max(first.interval.high, 1 / first.interval.low) - 1)}"
            if first.interval
            else "unknown"
        )
        more = "Raise `--budget`" if options.budget else "Give a `--budget` to sample for longer"
        if first.allowance:
            more = f"Placement in memory takes {percent(first.allowance)} of that. {more}"
        return codes.BUDGET.finding(
            f"After {pairs} the difference is {reach}, and may be none or beyond the margin of "
            f"{percent(margin)}. "
            f"{more}, or raise `--margin` if so small a difference does not matter."
        )
    if first.verdict is SpeedVerdict.EQUIVALENT:
        why = f", of which placement in memory takes {percent(first.allowance)}" if first.allowance else ""
        return codes.INTERVAL.finding(
            f"After {pairs} the whole interval lies within {percent(margin)} of 1{why}."
        )
    side, nearest = ("above", first.interval.low) if first.speedup > 1 else ("below", first.interval.high)
    in_margin = 1 / (1 + options.margin) <= nearest <= 1 + options.margin
    caveat = (
        f", though the difference may be smaller than the margin of {percent(options.margin)}"
        if in_margin
        else ""
    )
    return codes.INTERVAL.finding(f"After {pairs} the whole interval lies {side} 1{caveat}.")


def _disagreements(passes: Sequence[Pass]) -> Iterator[Finding]:
    first = passes[0]
    for other in passes[1:]:
        both = (
            f"By {label(first)} the candidate is {in_words(first)}; by {label(other)} it is "
            f"{in_words(other)}."
        )
        if other.regime != first.regime and abs(other.speedup / first.speedup - 1) > _CLEAR:
            if first.interval and other.interval and not _narrowed(first).overlaps(_narrowed(other)):
                yield codes.REGIMES_DISAGREE.finding(f"{both} `--regime {other.regime}` decides by that.")
        elif other.regime == first.regime and other in contradicting(passes):
            yield codes.CLOCKS_DISAGREE.finding(f"{both} `--clock {other.clock}` decides by that.")


def _narrowed(timed: Pass) -> Interval:
    """Placement moves both regimes alike, so they are compared without the allowance for it."""
    low, high = timed.interval or (0, 0)
    return Interval(low * (1 + timed.allowance), high / (1 + timed.allowance))


def in_words(timed: Pass) -> str:
    verdict = "not told apart" if timed.verdict is SpeedVerdict.INCONCLUSIVE else timed.verdict
    return f"{verdict} ({ratio(timed.speedup)})"
