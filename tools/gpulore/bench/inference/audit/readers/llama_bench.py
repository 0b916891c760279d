"""Reads llama-bench's tests: its default table, and ``-o csv``, ``json`` and ``jsonl``."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence

from gpulore.bench.inference.audit import rules
from gpulore.bench.inference.audit.readers.entry import Entry, Reader
from gpulore.bench.inference.audit.result import Metrics, Phase, Result, Tool, as_dimensions
from gpulore.support.records import Json

_TOOL = Tool(
    "llama-bench",
    {
        rules.WARM_UP: "It runs the prompt once and generates one token: check that `samples_ts` is level.",
        rules.RECORD_BUILD: "Build llama.cpp from a git checkout; keep the `build:` line under its table.",
        rules.FIRST_TOKEN: "Time the prompt with `-p N`, and decode after it with `-d N -n M`.",
        rules.DIMENSION_UNKNOWN: "Run it with `-o json`, which records every setting.",
    },
)
# The table's headings, where they are not the JSON's keys.
_KEYS = {
    "model": "model_type",
    "backend": "backends",
    "ngl": "n_gpu_layers",
    "threads": "n_threads",
    "sm": "split_mode",
    "nkvo": "no_kv_offload",
    "fa": "flash_attn",
    "mmap": "use_mmap",
    "lm": "load_mode",
    "dio": "use_direct_io",
    "embd": "embeddings",
    "nopo": "no_op_offload",
    "noh": "no_host",
    "dev": "devices",
    "ts": "tensor_split",
    "ot": "tensor_buft_overrides",
    "fitt": "fit_target",
    "fitc": "fit_min_ctx",
}
_RENAMED = {"model_type": "model", "backends": "provider", "n_threads": "threads", "flash_attn": "attention"}
_ALIASES = {
    **{heading: _RENAMED.get(key, key) for heading, key in _KEYS.items() if _RENAMED.get(key) != heading},
    **_RENAMED,
    "n_prompt": "prompt_tokens",
    "n_gen": "output_tokens",
}
# A generation test has no prompt of its own: it decodes after `-d` tokens of context.
_ALIASES_OF_GENERATION = {**_ALIASES, "prompt_tokens": "n_depth"}
_SWITCHES = ("cpu_strict", "no_kv_offload", "use_mmap", "use_direct_io", "embeddings", "no_host", "f16_kv")
_OLD_BACKENDS = ("cuda", "opencl", "vulkan", "kompute", "metal", "sycl", "rpc", "gpu_blas", "blas")

_TEST = re.compile(r"(?:pp ?(?P<n_prompt>\d+))?\+?(?:tg ?(?P<n_gen>\d+))?(?: ?@ ?(?:d|pp)(?P<n_depth>\d+))?")
_RATE = re.compile(
    r"(?P<avg_ts>[-+\w.]+)(?: (?:\S{1,6} )?(?P<stddev_ts>[-+\w.]+))?", re.ASCII
)  # ± is often garbled
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?) ?(MiB|GiB|M|B)")
_UNITS = {"MiB": 2**20, "GiB": 2**30, "M": 1e6, "B": 1e9}
_CELL_END = re.compile(
    r"\|(?![\w|]{0,99}\)\S{0,99}=)"
)  # not the bars in a value of -ot, as in "(up|down)=CPU"
_BUILD = re.compile(r"\bbuild: (\w+) \(\d+\)")
_DEVICE = re.compile(r"\s*(?:Device (\d+): ([^,]+),|ggml_vulkan: (\d+) = ([^|]+?)(?: \([^()]*\))? \|)")
_CSV_HEADER = re.compile(r'([,;\t|])[" ]*avg_ts[" ]*(?:\1|$)|^[" ]*avg_ts[" ]*([,;\t|])', re.IGNORECASE)
# "llama 8B Q4_K - Medium", "qwen3moe 30B.A3B all F32", "llama 8B IQ3_S mix - 3.66 bpw"
_MODEL_TYPE = re.compile(
    r"(?P<model>.+?) (?:\(guessed\) )?(?:all |mostly )?(?P<dtype>(?:B?F|[IT]?Q|MXFP|NVFP)\d\w*(?: mix)?)"
    r"(?: [-–] (?P<mix>Small|Medium|Large))?(?:[ ,].*)?"
)
_GPU_BACKENDS = re.compile(r"CUDA|ROCm|HIP|Vulkan|SYCL|Metal|MTL|OpenCL|MUSA", re.IGNORECASE)
# All other keys count as settings, so that those which a later llama-bench adds are compared too.
_NOT_SETTINGS = re.compile(
    r"(?:build|model|avg|stddev|samples)_.*|[cg]pu_info|backends|flash_attn|n_(?:prompt|gen|threads)|test_time"
)


def _read(test: Entry) -> Iterator[Result]:
    prompt, output = test.required("n_prompt"), test.required("n_gen")
    if not prompt + output:
        test.reject("the test timed no tokens")
    phase = Phase.BOTH if prompt and output else Phase.PREFILL if prompt else Phase.GENERATION
    samples, commit = list(filter(None, test.numbers("samples_ns"))), test.text("build_commit")
    wants_gpu = str(test.data.get("n_gpu_layers")) != "0" and test.text("devices") != "none"
    gpu, backend = test.text("gpu_info"), _GPU_BACKENDS.search(test.text("backends"))
    only_cpu = re.fullmatch(r"(?:CPU|BLAS|[, ])+", test.text("backends")) or not wants_gpu
    lists_gpus = "gpu_info" in test.data
    mixed = f"`-pg` gives one rate for {prompt:.0f} prompt tokens and {output:.0f} generated ones"
    unused = backend and f"the build has the {backend[0]} backend and was asked to offload, but lists no GPU"
    build = {} if commit in ("", "unknown") else {"llama.cpp": commit}
    yield Result(
        test.path,
        test.line,
        _TOOL,
        _metrics(test, phase, prompt + output, samples),
        phase=phase,
        dimensions=as_dimensions(_dimensions(test, prompt, output)),
        aliases=_ALIASES if prompt else _ALIASES_OF_GENERATION,
        build=build if "build_commit" in test.data else None,
        period=test.period("test_time", after=sum(samples) / 1e9),
        run_times=samples,
        mixed_phases=mixed if phase is Phase.BOTH else None,
        output_tokens=output,
        on_gpu=bool(gpu) and wants_gpu if lists_gpus else False if only_cpu else None,
        cpu_fallback=unused if wants_gpu and lists_gpus and not gpu else None,
    )


def _metrics(test: Entry, phase: Phase, tokens: float, samples: Sequence[float]) -> Metrics:
    size, deviation, mean_ns = test.number("model_size"), test.number("stddev_ts"), test.number("avg_ns")
    quickest = min(samples, default=mean_ns)
    rate = test.rate("avg_ts", tokens, quickest and quickest / 1e9)
    if not rate:
        test.impossible.extend(['"avg_ts" is 0'] if rate == 0 else [])
        return Metrics(model_bytes=size)
    spread = deviation / rate if len(samples) != 1 and deviation is not None else None
    if phase is Phase.GENERATION:
        return Metrics(decode_tokens_per_s=rate, decode_spread=spread, model_bytes=size)
    if phase is Phase.BOTH:
        return Metrics(model_bytes=size, other={"avg_ts": rate})
    ttft_ms = mean_ns / 1e6 if mean_ns else 1000 * tokens / rate
    return Metrics(
        ttft_ms=ttft_ms,
        ttft_spread=spread,
        model_bytes=size,
        other={"avg_ts": rate},
        prefill_tokens_per_s=rate,
    )


def _dimensions(test: Entry, prompt: float, output: float) -> dict[str, object]:
    depth, cpu, gpu = test.number("n_depth") or 0, test.text("cpu_info"), test.text("gpu_info")
    settings = {key: value for key, value in test.data.items() if not _NOT_SETTINGS.fullmatch(key)}
    flash = str(test.data.get("flash_attn")).removesuffix(".0")
    attention = {"1": "flash", "True": "flash", "0": "standard", "False": "standard"}.get(flash, "auto")
    # Before "backends", each backend had a switch of its own.
    switched_on = [name for name in _OLD_BACKENDS if str(settings.pop(name, "")) in ("1", "True")]
    return {
        **settings,
        **{key: str(settings[key]) in ("1", "True") for key in _SWITCHES if key in settings},
        **_model(test),
        "pipeline": "llama.cpp",
        "device": gpu or cpu,
        "cpu": cpu if gpu else None,
        "provider": test.text("backends") or ",".join(switched_on),
        "attention": None if flash == "None" else attention,
        "modality": "text",
        "batch_size": 1,
        "threads": test.data.get("n_threads"),
        "prompt_tokens": prompt or depth,
        "n_depth": depth,
        "output_tokens": output,
    }


def _model(test: Entry) -> dict[str, str]:
    """Split the model from its dtype. The file's name is not used, since it changes with the dtype."""
    described, parameters = test.text("model_type"), test.whole("model_n_params")
    found = _MODEL_TYPE.fullmatch(described)
    model = found["model"] if found else described
    return {
        "model": f"{model} ({parameters:,} parameters)" if model and parameters else model,
        "dtype": found["dtype"] + (f"_{found['mix'][0]}" if found["mix"] else "") if found else "",
    }


def _markdown_tables(lines: Sequence[str], path: str) -> Iterator[Entry]:
    """Each row under the JSON's keys, with the GPUs logged above its table and the build printed below."""
    headings: list[str] = []
    rows: list[Entry] = []
    gpus: dict[str, str] = {}
    for at, line in enumerate(lines, 1):
        if line.lstrip().startswith("|"):
            cells = [" ".join(cell.split()) for cell in _CELL_END.split(line.strip().strip("|"))]
            if headings and at == len(lines) and not line.rstrip().endswith("|"):
                Entry({}, path, at, []).reject("the table is cut short")
            if {"test", "t/s"} <= set(cells):
                headings = [_KEYS.get(cell, cell) for cell in cells]
            elif headings and re.search(r"\| *(?:pp|tg) ?\d", line):
                rows.append(
                    row := Entry({"gpu_info": ", ".join(gpus.values())} if gpus else {}, path, at, [])
                )
                row.data.update(_table_row(row, headings, cells))
        elif device := _DEVICE.match(line):
            index, name = filter(None, device.groups())
            gpus = {**(gpus if index != "0" else {}), index: name}
        elif rows and (build := _BUILD.search(line)):
            yield from (row._replace(data={**row.data, "build_commit": build[1]}) for row in rows)
            rows, gpus = [], {}
    yield from rows


def _table_row(row: Entry, headings: Sequence[str], cells: Sequence[str]) -> Json:
    if len(cells) != len(headings):
        row.reject(f"the row has {len(cells)} cells, and the table {len(headings)} columns")
    data: Json = dict(zip(headings, cells, strict=True))
    test, rate = _TEST.fullmatch(data.pop("test")), _RATE.fullmatch(data.pop("t/s"))
    if not test or not rate:
        row.reject("the row's test or t/s is not as llama-bench prints it")
    for heading, key in (("size", "model_size"), ("params", "model_n_params")):
        if amount := _AMOUNT.fullmatch(data.pop(heading, "")):
            data[key] = round(float(amount[1][:20]) * _UNITS[amount[2]])
    return data | test.groupdict("0") | rate.groupdict()


def _csv_tables(lines: Sequence[str], path: str) -> Iterator[Entry]:
    keys: list[str] = []
    delimiter = ","
    for at, line in enumerate(lines, 1):
        if "n_prompt" in line.lower() and (header := _CSV_HEADER.search(line)):
            delimiter = header[1] or header[2]
            keys = [key.strip('" ').lower() for key in line.split(delimiter)]
        elif keys and (
            line.startswith('"') or line.count(delimiter) > len(keys) / 2
        ):  # else it is a log line
            row = Entry({}, path, at, [])
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            except csv.Error as error:
                row.reject(f"the row is not CSV ({error})")
            if len(cells) < len(keys) or any(cells[len(keys) :]) or line.count('"') % 2:
                row.reject(f"the row is cut short, or does not have the header's {len(keys)} fields")
            row.data.update((key, cell.strip()) for key, cell in zip(keys, cells, strict=False) if key)
            if row.data.get("model_type", True):  # a blank row or a spreadsheet's total has no model
                yield row


READER = Reader({"avg_ts": _read}, tables=[_markdown_tables, _csv_tables])
