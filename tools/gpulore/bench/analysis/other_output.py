"""Names the text that a command could not read, and says which command reads it or what to export instead."""

from __future__ import annotations

import re

from gpulore.bench.analysis.file_kinds import EXPORT_SQLITE, EXPORT_TRACE
from gpulore.support.errors import GpuloreError

_HEAD = 200_000  # characters searched
_WANTED = {"explain": "a profiler trace", "ncu": "an ncu report", "audit": "a result that the audit reads"}
_READS = "`gpulore {}` reads it."
_A_CLIENT = "Measure the server with `vllm bench serve`, guidellm or AIPerf."
_AIPERF = "`gpulore audit` reads `profile_export_aiperf.json`, which is in the same artifact folder."
_GUIDELLM = "`gpulore audit` reads the JSON report, `benchmarks.json`."
_KINDS = (
    (r'"kind": "comparison"', "a comparison that gpulore saved", "`gpulore compare --from` shows it."),
    (
        r"\balgbw +busbw\b|^# nThread \d|^# nccl-tests",
        "the output of nccl-tests, which times collectives and no model",
        "To see what communication costs a model, give a profiler trace to `gpulore explain`.",
    ),
    # Profilers
    (r'"traceEvents"', "a profiler trace", _READS.format("explain")),
    (r"Self CPU %|Self CUDA", "the table of PyTorch's `key_averages()`", EXPORT_TRACE),
    (r'"schema": *"[\d.]+(-chakra[\d.]*)?"', "a PyTorch execution trace, with no GPU times", EXPORT_TRACE),
    (
        r"Time ?\(%\) +Total Time",
        "a table from `nsys stats`",
        "Add `--format csv`, or give `gpulore explain` the report's .sqlite.",
    ),
    (r"Time ?\(%\)\S+Total Time", "the CSV of `nsys stats`", _READS.format("explain")),
    (
        r"Start \(\w+\)\W+Duration \(",
        "a list of events from `nsys stats`",
        "Give `gpulore explain` the .sqlite that it wrote beside the report.",
    ),
    (r'\A\{"(type":"String"|data":\[|Type":\d)', "an Nsight Systems export as JSON", EXPORT_SQLITE),
    (r"==\d+== (NVPROF|Profiling)", "nvprof's output", "Record with `nsys profile` instead."),
    (
        r'==PROF==|^==(ERROR|WARNING)== |gpu__time_duration|"?ID"?,"?Process ID|^ *Section: ',
        "Nsight Compute's output",
        _READS.format("ncu"),
    ),
    # Inference benchmarks
    (r"^INSERT INTO (?:llama_bench|test) ", "llama-bench's SQL", "Run it with `-o json`."),
    (r'S_PP t/s|"speed_pp"', "the output of llama-batched-bench or a sweep", "Use llama-bench with `-d`."),
    (r"^llama_(?:perf_context_print|print_timings):", "llama.cpp's timings of one run", "Use llama-bench."),
    (r'^"?Metric"?,"?avg\b', "the CSV of AIPerf or GenAI-Perf", _AIPERF),
    (r"NVIDIA (?:AIPerf|GenAI-Perf) \|", "the console table of AIPerf or GenAI-Perf", _AIPERF),
    (r'"x_request_id"', "AIPerf's record of each request", _AIPERF),
    (r"type_: generative_benchmark|guidellm_version:", "guidellm's YAML report", _GUIDELLM),
    (r"^Type,Run Id,|^Run Info,", "guidellm's CSV report", _GUIDELLM),
    (r"Benchmarks Stats:|Run Summary Info", "guidellm's console tables", _GUIDELLM),
    (
        r"^Throughput: [\d.]+ requests/s|^Avg latency: ",
        "the log of `vllm bench`",
        "Add `--output-json FILE`.",
    ),
    (r'"results_ttft_s_|"inter_token_latency_s"', "a result of LLMPerf", _A_CLIENT),
    (r"\bload_summary\b", "a report of inference-perf", _A_CLIENT),
    (r"PERFORMANCE OVERVIEW", "the output of trtllm-bench", _A_CLIENT),
    (r"MLPerf Results Summary|^:::MLLOG", "an MLPerf log", _A_CLIENT),
    (
        r'Serving Benchmark Result|_ttft_ms|"request_throughput',
        "a serving benchmark's result",
        _READS.format("audit"),
    ),
)


def explained(error: GpuloreError, text: str, command: str) -> GpuloreError:
    """Replace a reader's error with one that names the kind of text, if it is not a kind for ``command``."""
    kinds = [(kind, hint) for pattern, kind, hint in _KINDS if re.search(pattern, text[:_HEAD], re.MULTILINE)]
    if not kinds or any(hint == _READS.format(command) for _, hint in kinds):
        return error
    kind, hint = kinds[0]
    return type(error)(f"not {_WANTED[command]}: it is {kind}", path=error.path, hint=hint)
