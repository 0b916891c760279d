"""Times a function that yields tokens, following the practices of the inference method."""

from __future__ import annotations

import gc
import inspect
import math
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from itertools import compress, pairwise
from numbers import Integral, Real
from pathlib import Path
from statistics import fmean
from time import perf_counter
from typing import Any

from msgspec.structs import replace

from gpulore.bench.inference.audit import practices
from gpulore.bench.inference.audit.figures import metric_cells
from gpulore.bench.inference.audit.readers import generation as reader
from gpulore.bench.inference.audit.readers.entry import Entry
from gpulore.bench.inference.audit.result import dimension_name
from gpulore.bench.inference.generation_memory import peak_memory
from gpulore.bench.inference.record import GenerationRecord, Run, SavedMetrics, Scalar, summarise
from gpulore.bench.measure.cuda_driver import CudaDriver
from gpulore.bench.measure.device import Device, open_device, parse_device
from gpulore.bench.measure.environment import read_environment
from gpulore.bench.measure.telemetry import Telemetry
from gpulore.support.errors import GpuloreError
from gpulore.support.outputs import require_replaceable
from gpulore.support.records import Json, plain, write_record
from gpulore.support.redaction import redact
from gpulore.support.units import count, duration

_RUNTIMES = (
    *("torch", "transformers", "bitsandbytes", "flash_attn", "onnxruntime", "onnxruntime_genai"),
    *("vllm", "sglang", "tensorrt_llm", "llama_cpp", "ctranslate2", "jax", "cupy"),
)
_STREAM_IT = "Pass a function without arguments that yields each token as soon as it exists."


@dataclass(frozen=True)
class Generation:
    """What ``time_generation`` measured. Times are medians over the runs, and ``record`` has the details."""

    decode_tokens_per_s: float
    ttft_ms: float
    peak_gpu_bytes: int | None
    model_bytes: int | None
    record: Json = field(repr=False)

    def __str__(self) -> str:
        result = reader.read_record(Entry(self.record, "record", 1, []))
        lines = [f"{name:<17}{value}" for name, value in metric_cells(result.metrics).items() if value]
        for rule, verdict, evidence, fix in practices.assess(result):
            if verdict is practices.BROKEN:
                lines.append(f"Broken: {rule.summary.rstrip('.')} ({evidence}). {fix}")
        return "\n".join(lines)


def time_generation(
    generate: Callable[[], Iterable[object]],
    *,
    device: str = "cuda",
    dimensions: Mapping[str, object] | None = None,
    build: Mapping[str, str] | None = None,
    model_bytes: int | None = None,
    tokens_per_chunk: int | Callable[[Any], int] = 1,
    warmups: int = 3,
    runs: int = 5,
    out: str | os.PathLike[str] | None = None,
) -> Generation:
    """Time ``generate()``, keeping the first token apart from the rest.

    Args:
        generate: Starts a fresh generation and yields once per decode step: a token, or a batch's tokens.
            Rates are therefore those of one sequence. A token that is still on the GPU is waited for.
        device: ``cuda``, ``cuda:N`` or ``cpu``: where the model runs. torch is not needed.
        dimensions: What a comparison must hold fixed or vary, such as ``pipeline``, ``model``, ``dtype``
            and ``prompt_tokens``. ``device`` and ``output_tokens`` are measured.
        build: Versions or commits by name. Those of imported, well-known runtimes are added for you.
        model_bytes: The size of the weights.
        tokens_per_chunk: How many tokens of one sequence each yield holds: a number, or a function of what
            was yielded, such as ``len``. The function is called after the run, outside the timer.
        warmups: Whole generations to run and discard first.
        runs: Generations to time. On a GPU, one more untimed run measures the peak memory.
        out: Where to save the record, for ``gpulore audit``.

    Raises:
        GpuloreError: An argument is wrong, there is no such GPU, or ``generate`` does not stream tokens.
            An exception from ``generate`` itself is not caught.
    """
    if not callable(generate):
        raise GpuloreError(f"generate is a {type(generate).__name__}, not a function", hint=_STREAM_IT)
    warmups, runs = _at_least("warmups", warmups, 0), _at_least("runs", runs, 1)
    model_bytes = None if model_bytes is None else _at_least("model_bytes", model_bytes, 1)
    if not callable(tokens_per_chunk):
        tokens_per_chunk = _at_least("tokens_per_chunk", tokens_per_chunk, 1)
    named = _scalars("dimensions", dimensions)
    versions = {name: str(version) for name, version in _scalars("build", build).items()}
    if out is not None:
        require_replaceable(Path(out), "generation")
    card, wait = _open(str(device))
    time_run = partial(_time_run, generate, wait, tokens_per_chunk)

    started, begun = datetime.now(UTC), perf_counter()
    for _ in range(warmups):
        time_run()
    with Telemetry(card) as telemetry:
        timed = [time_run() for _ in range(runs)]
    readings = telemetry.so_far()
    peak, torch_peak = peak_memory(time_run, card)
    environment = read_environment(card)
    neighbours = [n for n in (environment.neighbours, readings.most_neighbours()) if n is not None]

    rate, first = summarise([run.tokens_per_s for run in timed]), summarise([run.ttft_ms for run in timed])
    tpot = summarise([fmean(run.itl_ms) for run in timed])
    itl = summarise([gap for run in timed for gap in run.itl_ms])
    record = GenerationRecord(
        started=started.isoformat(timespec="seconds"),
        duration_s=round(perf_counter() - begun, 3),
        metrics=SavedMetrics(rate, first, tpot, itl, peak, torch_peak, model_bytes),
        dimensions={dimension_name(name): value for name, value in named.items()},
        build={**_imported_runtimes(), **versions},
        environment=replace(environment, neighbours=max(neighbours, default=None)),
        warmups=warmups,
        runs=tuple(timed),
        telemetry=readings,
    )
    if out is not None:
        write_record(Path(out), record)
    return Generation(rate.median, first.median, peak, model_bytes, redact(plain(record)))


def _open(name: str) -> tuple[Device, Callable[[], None]]:
    """Open the device, and return it with a function that waits until its work is done."""
    name = parse_device(name)
    if name == "cpu":
        return open_device(name), lambda: None
    torch = sys.modules.get("torch")
    current = torch.cuda.current_device() if torch and torch.cuda.is_initialized() else 0
    driver = CudaDriver(int(name.partition(":")[2] or current))
    return driver.describe(), driver.synchronize


def _time_run(
    generate: Callable[[], Iterable[object]], wait: Callable[[], None], size: int | Callable[[Any], int]
) -> Run:
    gc.collect()  # so that freeing the previous run's cache is not timed
    wait()
    chunks, stamps = [], [perf_counter()]
    for token in _stream(generate()):
        # A token on the host needs no wait, which would stall a runtime that has begun its next step.
        if not _is_on_host(token):
            wait()
        stamps.append(perf_counter())
        if callable(size):
            chunks.append(token)
    ended = perf_counter()
    wait()
    unfinished = perf_counter() - ended
    sizes = [size] * (len(stamps) - 1) if isinstance(size, int) else _chunk_sizes(chunks, size)
    # A chunk without a token, such as a server's greeting, is no step: its time goes to the next one.
    stamps, sizes = [stamps[0], *compress(stamps[1:], sizes)], list(filter(None, sizes))
    if len(stamps) < 3:
        yielded = count(len(sizes), "token" if size == 1 else "chunk")
        raise GpuloreError(
            f"generate yielded {yielded}, and a decode rate needs two",
            hint=f"Make each call start afresh and yield {practices.FEWEST_TOKENS} tokens or more.",
        )
    # Some work may remain: a runtime can run a few steps ahead, and the host can stall briefly.
    step, whole = (stamps[-1] - stamps[1]) / (len(stamps) - 2), ended - stamps[0]
    if unfinished > max(3 * step, whole / 4, 0.02):
        raise GpuloreError(
            f"the GPU worked for {duration(unfinished * 1e6)} after the last token, so the tokens were "
            "yielded before they existed",
            hint="Yield the token itself, as a tensor or its value, and not a counter.",
        )
    # A coarse clock can read the same twice. A gap of at least a nanosecond keeps the rate finite.
    first, *gaps = (
        max(round((after - before) * 1e3 / tokens, 6), 1e-6)
        for (before, after), tokens in zip(pairwise(stamps), [1, *sizes[1:]], strict=True)
    )
    per_token = (gap for gap, tokens in zip(gaps, sizes[1:], strict=True) for _ in range(tokens))
    return Run(first, tuple(per_token), sizes[0])


def _chunk_sizes(chunks: Sequence[object], size: Callable[[Any], int]) -> list[int]:
    return [_at_least("the result of tokens_per_chunk", size(chunk), 0) for chunk in chunks]


def _stream(tokens: object) -> Iterable[object]:
    if inspect.iscoroutine(tokens):
        tokens.close()  # so that Python does not also warn that it was never awaited
    if isinstance(tokens, Sequence | Mapping) or hasattr(tokens, "shape") or not isinstance(tokens, Iterable):
        cause = f"generate returned {type(tokens).__name__}, not a stream of tokens"
        raise GpuloreError(cause, hint=_STREAM_IT)
    return tokens


def _is_on_host(token: object) -> bool:
    """Whether the token is in host memory, which shows that the GPU has finished making it."""
    if isinstance(token, list | tuple):
        return all(map(_is_on_host, token))
    is_host_array = getattr(token, "is_cpu", False) is True or type(token).__module__ == "numpy"
    return isinstance(token, int | str | bytes) or is_host_array


def _imported_runtimes() -> dict[str, str]:
    versions = {}
    for name in _RUNTIMES:
        if version := getattr(sys.modules.get(name), "__version__", None):
            commit = getattr(sys.modules[name], "__commit__", None)
            versions[name] = f"{version} ({commit})" if commit else str(version)
    return versions


def _at_least(name: str, value: object, least: int) -> int:
    if isinstance(value, float) and value.is_integer():  # a size is often written as 2.7e9
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise GpuloreError(f"{name} is {value!r}", hint=f"Pass a whole number, {least} or more.")
    return int(value)


def _scalars(name: str, values: Mapping[str, object] | None) -> dict[str, Scalar]:
    """Convert an argument's values to what JSON can hold, so that ``torch.float16`` becomes its text."""
    if values is not None and not isinstance(values, Mapping):
        raise GpuloreError(f"{name} is a {type(values).__name__}", hint="Pass a dict of names and values.")
    return {str(key): _scalar(value) for key, value in (values or {}).items() if value is not None}


def _scalar(value: object) -> Scalar:
    if isinstance(value, Integral):
        return value if isinstance(value, bool) else int(value)
    return float(value) if isinstance(value, Real) and math.isfinite(value) else str(value)
