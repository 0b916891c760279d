"""Small traces written by rule, and the recorded ones."""

import gzip
import json
from pathlib import Path

RECORDED = Path(__file__).with_name("recorded")
CASES = Path(__file__).with_name("cases")


def event(category, name, start, length, thread=1, **args):
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": 9,
        "tid": thread,
        "ts": start,
        "dur": length,
        "args": args,
    }


def region(name, start, length, thread=1):
    return event("user_annotation", name, start, length, thread)


def launch(name, at, start, length, thread=1):
    """A call at ``at`` and its kernel. The moment of the call serves as their correlation id."""
    return [
        event("kernel", name, start, length, 7, correlation=at),
        event("cuda_runtime", "cudaLaunchKernel", at, 1, thread, correlation=at),
    ]


def write(path, events, **header):
    path.write_text(json.dumps({**header, "traceEvents": events}))
    return path


def recorded_events(name):
    return json.loads(gzip.decompress((RECORDED / f"{name}.json.gz").read_bytes()))["traceEvents"]


def regions_of(run):
    return {row.name: row.kernel_sum_us for row in run.by_region}
