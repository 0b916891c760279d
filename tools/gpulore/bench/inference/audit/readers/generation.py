"""Reads a record of ``time_generation``, and works its figures out again from the raw times."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean, median

from gpulore.bench.analysis.machine import Environment
from gpulore.bench.inference.audit import rules
from gpulore.bench.inference.audit.plausible import burst
from gpulore.bench.inference.audit.readers.entry import Entry, Reader
from gpulore.bench.inference.audit.result import Metrics, Result, Tool, as_dimensions, one_line
from gpulore.bench.inference.record import FORMAT, KIND, GenerationRecord, Run, summarise
from gpulore.support.errors import GpuloreError
from gpulore.support.records import check_record, typed
from gpulore.support.units import scaled

_TOOL = Tool(
    "gpulore",
    {
        rules.RECORD_BUILD: 'Pass `build={"NAME": "VERSION"}` to time_generation.',
        rules.FIRST_TOKEN: "Yield each token as soon as it exists.",
        rules.IDLE_GPU: "Install nvidia-ml-py. If a container hides the processes, ask on the host.",
        rules.DIMENSION_UNKNOWN: "Pass them to time_generation in `dimensions`.",
    },
)
_UNKNOWN_MACHINE = Environment(device="cuda", model="")


def read_record(entry: Entry) -> Result:
    check_record(entry.data, KIND, FORMAT, entry.path)
    try:
        record = typed(entry.data, GenerationRecord, entry.path)
    except GpuloreError as error:
        entry.reject(error.cause)  # adds the line, since a file may hold several records
    runs, machine = record.runs, record.environment or _UNKNOWN_MACHINE
    rate, first = summarise([run.tokens_per_s for run in runs]), summarise([run.ttft_ms for run in runs])
    peak, size = record.metrics.peak_gpu_bytes, record.metrics.model_bytes
    tokens = min(run.first_chunk_tokens + len(run.itl_ms) for run in runs)
    fallback = None
    if peak is not None and size and peak < size:
        fallback = f"the GPU never held more than {scaled(peak, 'B')}, and the model has {scaled(size, 'B')}"
    measured = {"device": machine.model, "output_tokens": tokens}
    return Result(
        entry.path,
        entry.line,
        _TOOL,
        Metrics(rate.median, rate.spread, first.median, first.spread, peak, size),
        dimensions=as_dimensions({"power_limit_w": machine.power_limit_w, **record.dimensions, **measured}),
        build={name: one_line(version) for name, version in record.build.items() if version.strip()},
        driver=machine.driver,
        period=entry.period("started", after=record.duration_s),
        warmups=record.warmups,
        run_times=[run.ttft_ms + sum(run.itl_ms) for run in runs],
        mixed_phases=_burst(runs),
        output_tokens=tokens,
        on_gpu=machine.device == "cuda" if record.environment else None,
        neighbours=machine.neighbours,
        cpu_fallback=fallback,
    )


def _burst(runs: Sequence[Run]) -> str | None:
    gap, first = median(fmean(run.itl_ms) for run in runs), median(run.ttft_ms for run in runs)
    return burst(first, gap, median(sum(run.itl_ms) for run in runs))


READER = Reader({"kind": lambda entry: [read_record(entry)]})
