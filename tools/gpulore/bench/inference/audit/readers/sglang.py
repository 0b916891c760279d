"""Reads the JSON Lines of SGLang's serving benchmark, and the table that it prints."""

from __future__ import annotations

import json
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
# All other keys count as settings, so that those which a later SGLang adds are compared too.
_NOT_SETTINGS = re.compile(
    r"_.*|version|status|device|dtype|warmups|launch_command|served_model_name|weight_version"
    r"|(?:model|tokenizer|file_storage)_path|max_total_num_tokens|max_req_input_len"
    r"|(?:.*_)?(?:host|ports?|addr|ip|urls?|endpoints?|dir|folder|id|node_rank|name|seed|time|timeout|key|password)"
    r"|(?:ssl|log|bucket|otlp|last)_.*|.*_log_.*|(?:admin_)?api_.*|fastapi_.*"
)


def _read(run: Entry) -> Iterator[Result]:
    info = run.inner("server_info")
    # A router of disaggregated servers lists each one's settings.
    server = next(iter(info.objects("decode")), info)
    prefill = _settings(next(iter(info.objects("prefill")), info.inner("prefill")))
    version, dtype = server.text("version"), server.text("dtype")
    settings = {
        **_settings(server),
        **{f"prefill_server_{key}": value for key, value in prefill.items()},
        **{key: run.data.get(key) for key in ("backend", "dataset_name", "seed")},
        "pipeline": "sglang" if server.text("model_path") else None,
        "model": server.text("model_path") or run.text("model"),
        "dtype": None if dtype == "auto" else dtype,
        "attention": server.text("attention_backend"),
    }
    result = read_run(run, _TOOL, settings, cache_off=server.data.get("disable_radix_cache") is True)
    build = {"sglang": version} if version else None
    on_gpu = False if server.data.get("device") == "cpu" else None
    yield replace(result, aliases=_ALIASES, build=build, on_gpu=on_gpu)


def _settings(server: Entry) -> dict[str, object]:
    return {
        key: _setting(key, value) for key, value in server.data.items() if not _NOT_SETTINGS.fullmatch(key)
    }


def _setting(key: str, value: object) -> object:
    """Of lists and objects, only names and configurations count: the rest are state or derived sizes."""
    if value is None:
        return "none"
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return ", ".join(sorted(value)) or "none"
    return json.dumps(value, sort_keys=True) if key.endswith("_config") else value


READER = Reader(dict.fromkeys(("total_output_tokens_retokenized", "server_info"), _read))
