"""Reads the JSON Lines of SGLang's serving benchmark, and the table that it prints."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec.structs import replace

from gpulore.bench.inference.audit import rules
from gpulore.bench.inference.audit.readers.entry import Entry, Reader
from gpulore.bench.inference.audit.readers.serving_script import read_run
from gpulore.bench.inference.audit.result import Result, Tool

_TOOL = Tool(
    "SGLang bench_serving",
    {
        rules.WARM_UP: "Pass `--warmup-requests 2`, and state that beside the result.",
        rules.RECORD_BUILD: "Audit the file of `--output-file`: it has the version, if the server is SGLang.",
        rules.FAILED_REQUESTS: "Read the errors with `--output-details`, remove the cause and measure again.",
        rules.PREFIX_CACHE: "Pass `--flush-cache`, or start the server with `--disable-radix-cache`.",
    },
)
_ALIASES = {"model_path": "model", "attention_backend": "attention"}
# The server's settings that change its speed. It also lists hundreds of ports, paths and derived sizes.
_SETTINGS = re.compile(
    r"[tpde]p_size|nnodes|quantization|kv_cache_dtype|context_length|chunked_prefill_size|page_size"
    r"|max_running_requests|schedule_policy|stream_interval|disaggregation_mode|torchao_config"
    r"|speculative_(?:algorithm|num_steps|num_draft_tokens)|moe_(?:a2a|runner)_backend"
    r"|disable_(?:radix_cache|cuda_graph|overlap_schedule)|enable_(?:torch_compile|dp_attention|mixed_chunk)"
)


def _read(run: Entry) -> Iterator[Result]:
    server = run.inner("server_info")
    # A router of disaggregated servers lists each one's settings.
    server = next(iter(server.objects("decode")), server)
    version, dtype = server.text("version"), server.text("dtype")
    settings = {
        **{
            key: "none" if value is None else value
            for key, value in server.data.items()
            if _SETTINGS.fullmatch(key)
        },
        **{key: run.data.get(key) for key in ("backend", "dataset_name", "seed")},
        "pipeline": "sglang" if server.text("model_path") else None,
        "model": server.text("model_path") or run.text("model"),
        "dtype": None if dtype == "auto" else dtype,
        "attention": server.text("attention_backend"),
    }
    result = read_run(run, _TOOL, settings, cache_off=server.data.get("disable_radix_cache") is True)
    build = {"sglang": version} if version else None
    yield replace(result, aliases=_ALIASES, build=build)


READER = Reader(dict.fromkeys(("total_output_tokens_retokenized", "server_info"), _read))
