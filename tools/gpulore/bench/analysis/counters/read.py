"""Reading an ncu report, binary, CSV or text. The form is told from the content, not the file's name."""

from __future__ import annotations

from pathlib import Path

from gpulore.bench.analysis.counters.binary_form import read_binary
from gpulore.bench.analysis.counters.model import CounterReport
from gpulore.bench.analysis.counters.numbers import DecimalMark
from gpulore.bench.analysis.counters.printed import parse_printed
from gpulore.bench.analysis.file_kinds import NCU_REPORT, first_bytes, refuse_known_kind
from gpulore.bench.analysis.other_output import explained
from gpulore.support.errors import GpuloreError
from gpulore.support.files import decode_text, read_limited, require_at_most, within_memory

MOST_MEGABYTES, MOST_BINARY_MEGABYTES = 100, 2000
_SMALLER = "Profile fewer launches with `--launch-count`, or print them with `--print-summary per-kernel`."


def read_report(path: Path, mark: DecimalMark | None = None) -> CounterReport:
    head = first_bytes(path)
    with within_memory(path, _SMALLER):
        if head.startswith(NCU_REPORT):
            require_at_most(path.stat().st_size, MOST_BINARY_MEGABYTES, path, _SMALLER)
            return read_binary(path)
        refuse_known_kind(head, path, "an ncu report")
        # The profiled program's output is mixed in, and may be any bytes.
        text = decode_text(read_limited(path, MOST_MEGABYTES, _SMALLER), path, "replace")
        try:
            return parse_printed(text, path, mark)
        except GpuloreError as error:
            raise explained(error, text, "ncu") from None
