"""What a reader of one run's figures must know about its trace."""

from __future__ import annotations

import math
from collections.abc import Iterator

from gpulore.bench.analysis.kernel_names import short_name
from gpulore.bench.analysis.traces.impossible import Flaw
from gpulore.bench.analysis.traces.read import Trace
from gpulore.bench.analysis.traces.summary import RunSummary
from gpulore.support.report import code_span
from gpulore.support.units import count, duration, percent

_WORTH_A_NOTE = 0.01
_FLAWS = {
    Flaw.NO_TIME: "without a possible timestamp or duration",
    Flaw.NEGATIVE: "with a negative duration",
    Flaw.OFF_THE_CLOCK: "with a timestamp that is impossible beside the rest of the trace",
    Flaw.OVERRUN: "with an impossible duration, which overruns the stream's next operation or wait",
    Flaw.DUPLICATE: "recorded twice",
    Flaw.TOO_FAST: "with a rate of copying that is impossible on this hardware",
}


def run_notes(trace: Trace, run: RunSummary) -> Iterator[str]:
    """Each note completes a sentence that begins "The trace", "The baseline" or "Rank 3"."""
    yield from _damage(trace, run)
    yield from trace.events.notes
    if trace.events.sums_only:
        yield (
            "is a summary from `nsys stats`, with sums and no timeline, so it cannot show overlap, "
            "regions or idle time. For those, give the file from `nsys export --type sqlite`."
        )
        return
    work = trace.whole.work
    outside = 1 - (run.per_step.gpu_busy_us or 0) * (trace.steps or 1) / (run.gpu_busy_us or 1)
    if outside > _WORTH_A_NOTE and not trace.spoilt_steps:
        yield f"has {percent(outside)} of its GPU time outside its steps; per-step figures leave that out."
    if lost := len([item for item in work if item.launch is None]):
        yield (
            f"lacks the launch of {count(lost, 'GPU operation')}, "
            "so they have no region or operator, and count in the step in which they run."
        )
    if graphs := len([item for item in work if item.kind == "graph"]):
        yield (
            f"has {count(graphs, 'graph launch', 'graph launches')} without their kernels. "
            "Record with `nsys profile --cuda-graph-trace node` to see inside."
        )
    if (devices := len({item.device for item in work})) > 1:
        yield f"uses {devices} GPUs. Busy means that at least one is; the parts are those of the average GPU."
    if run.copy_bytes is None:
        yield "does not record the size of every copy, so the bytes copied are missing."


def _damage(trace: Trace, run: RunSummary) -> Iterator[str]:
    events = trace.events
    total = len(events.activities) + len(trace.flawed)
    for flaw, number in run.set_aside.items():
        example = next(item.name for found, item in trace.flawed if found is flaw)
        yield (
            f"has {number:,} of {count(total, 'GPU operation')} {_FLAWS[flaw]}, "
            f"such as {code_span(short_name(example))}. They are set aside, and are in no figure."
        )
    if lacking := run.launches_without_work:
        launches = count(int((run.launches or 0) + (run.graph_launches or 0)), "launch", "launches")
        why = (
            "The profiler dropped them; record again, with fewer steps."
            if trace.missing.dropped
            else "The recording ended first; wait for the GPU before you stop it, or record fewer steps."
        )
        yield f"has no kernel for {lacking:,} of {launches}. {why}"
    if math.isfinite(trace.missing.backlog_until):
        wait = duration(trace.missing.backlog_until - events.start())
        yield f"opens with a wait of {wait}, as behind work from before it. That time is left out."
    if trace.spoilt_steps:
        yield f"has {count(trace.spoilt_steps, 'step')} with lost work, left out of the per-step figures."
    if trace.stepped.doubtful:
        yield "shows too little GPU time and too much idle time without that work, so no cause is named."
    if events.mended:
        yield f"has {count(events.mended, 'damaged event')} of invalid JSON, mended on reading."
    if events.skipped:
        yield f"has {count(events.skipped, 'damaged host event')}, skipped. No GPU work is lost."
