"""A probe's results in plain words: the noise floor, each verdict, and what to do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from gpulore.bench.analysis.machine import POWER_CAP
from gpulore.bench.probe.registry import CHECK_IDS, load_check
from gpulore.bench.probe.results import Result, Run
from gpulore.bench.probe.verdict import (
    INCONCLUSIVE,
    NOT_REPRODUCED,
    REPRODUCED,
    SKIPPED,
    ProbeVerdict,
    ResultState,
)
from gpulore.support.report import Block, Detail, Heading, Report, Table, Text, Tone
from gpulore.support.units import duration, percent

if TYPE_CHECKING:
    from gpulore.bench.probe.check import Check
    from gpulore.bench.probe.experiment import Experiment

# The same colours as the site's badges: a reproduced check bears out the guide's claim.
_TONES: dict[ProbeVerdict, Tone] = {
    REPRODUCED: "good",
    NOT_REPRODUCED: "warn",
    INCONCLUSIVE: "plain",
    SKIPPED: "muted",
}
_TIMERS = {
    "host": "Host clock",
    "events_idle": "Events on an idle GPU",
    "events_blocked": "Events behind other work",
    "cupti": "CUPTI",
}
_MOST_SPIN_ERROR_US = 2


def run_report(run: Run) -> Report:
    blocks: list[Block] = [Table((), run.environment.rows()), *_cautions(run)]
    if floor := list(_noise_floor(run)):
        blocks += [Heading("Noise floor"), Table((), floor)]
    rows = [
        (Text(each.id, anchor=each.id), Text(each.verdict.words, _TONES[each.verdict]), each.summary)
        for each in run.results
    ]
    blocks += [Heading("Checks"), Table(("Check", "Verdict", "Measured"), rows), Text(_tally(run), "muted")]
    traps = (each.id for each in run.results if each.samples and each.verdict is not NOT_REPRODUCED)
    checks = {name: load_check(name) for name in traps if name in CHECK_IDS}
    advice = [(name, check.advice + _see(check)) for name, check in checks.items()]
    if advice:
        blocks += [Heading("What to do"), Table(("Trap", "Remedy"), advice)]
    blocks += map(_detail, run.results)
    title = "Experiments" if all(each.code_sha256 for each in run.results) else "Timing traps"
    return Report(f"{title} on {run.gpu or 'the CPU'}", blocks)


def _see(check: Check[Any]) -> str:
    return f" See `{check.basis.section}`." if check.basis else ""


def _detail(result: Result) -> Detail:
    """One check's question, verdict and plots."""
    verdict = Text(f"{result.verdict.words.capitalize()}. {result.summary}", _TONES[result.verdict])
    blocks: list[Block] = [verdict, *result.charts()]
    if (check := result.check) and check.claim:
        blocks = [Text(check.question), *blocks, Text(f"Reproduced means: {check.claim}{_see(check)}")]
    if skipped := "; ".join(
        f"{each.check} ({each.reason})" for each in getattr(result.samples, "skipped", ())
    ):
        blocks.append(Text(f"Not checked: {skipped}.", "muted"))
    return Detail(result.id, result.id, blocks)


def list_report() -> Report:
    rows = []
    for check_id in CHECK_IDS:
        check = load_check(check_id)
        runs = ("GPU, CPU" if check.on_cpu else "GPU") + ("; not in --quick" if check.slow else "")
        rows.append((check_id, check.question, runs))
    return Report("The probe's checks", [Table(("Check", "Question", "Runs on"), rows)])


def experiments_report(experiments: Sequence[Experiment]) -> Report:
    rows = [(e.name, e.question, str(e.expect), "GPU" if e.needs_gpu else "CPU") for e in experiments]
    return Report("Experiments", [Table(("Name", "Question", "The candidate should be", "Runs on"), rows)])


def _tally(run: Run) -> str:
    counts = Counter(result.verdict for result in run.results)
    parts = [f"{counts[verdict]} {verdict.words}" for verdict in _TONES if counts[verdict]]
    return f"{', '.join(parts) or 'No checks'}{' (a quick run)' if run.quick else ''}."


def _cautions(run: Run) -> Iterator[Text]:
    if run.gpu is None:
        never = "" if all(each.code_sha256 for each in run.results) else " and never counts as evidence"
        yield Text(f"This ran on a CPU. It says nothing about any GPU{never}.", "warn")
    if any(getattr(each.samples, "refused", ()) for each in run.results):
        yield Text('If what a guard refused is intended, list it in OPTIONS, as in {"allow": ["precision"]}.')
    crowded, hot = [], []
    for result in run.results:
        if result.check and result.samples:
            telemetry = result.samples.telemetry
            if telemetry.most_neighbours() and not result.check.starts_a_neighbour:
                crowded.append(result.id)
            if telemetry.throttle_shares().keys() - {POWER_CAP}:
                hot.append(result.id)
    if run.environment.neighbours:
        yield Text("Other processes were using this GPU, so these figures include their load.", "warn")
    elif crowded:
        yield Text(f"Another process used this GPU during {', '.join(crowded)}. Run those again.", "warn")
    if hot:
        yield Text(f"Heat or the power supply slowed this GPU during {', '.join(hot)}.", "warn")
    if edited := [result.id for result in run.results if result.state is ResultState.EDITED]:
        yield Text(
            f"What is stored for {', '.join(edited)} does not follow from the samples: the record was "
            "edited. The results below are judged from the samples.",
            "bad",
        )


def _noise_floor(run: Run) -> Iterator[tuple[str, str]]:
    figures = {
        result.id: {name: value for name, value in result.figures.items() if value is not None}
        for result in run.results
    }
    if order := figures.get("run-order"):
        worst = percent(order["sequential_worst_error"])
        yield "One run after the other", f"a difference of up to {worst} can be noise"
        yield "Coin-flip pairs", f"a difference of up to {percent(order['paired_worst_error'])} can be noise"
    if placement := figures.get("placement"):
        yield "Separate allocations", f"the same weights can differ by {percent(placement['spread'])}"
    timers = figures.get("timers", {})
    if abs(timers.get("cupti_error_us", 0)) > _MOST_SPIN_ERROR_US:
        return  # this card's clock ticks too coarsely for the spin's length to be known
    for key, name in _TIMERS.items():
        if (error := timers.get(f"{key}_error_us")) is not None:
            yield name, f"off by {duration(abs(error))} a call"
