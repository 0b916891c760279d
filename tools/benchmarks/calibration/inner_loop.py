"""The parts on `gpulore.time`, its counts of work, and a stream of candidates."""

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from subprocess import PIPE

import torch
from torch.nn import functional

import gpulore
from benchmarks.calibration import peers
from benchmarks.calibration.cases import loop_us
from benchmarks.calibration.workers import Job
from benchmarks.calibration.workloads import WORKLOADS

BASELINE = """
import torch
def make(): return torch.randn(2**22, device="cuda")
def f(x): return x * torch.sigmoid(x)
"""
KERNEL = """
import os, time, torch, triton, triton.language as tl
@triton.jit
def kernel(x, y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + at, at < n)
    tl.store(y + at{offset}, v * {gate}, at < n)
def f(x):
    {first}
    y = torch.empty_like(x)
    kernel[(triton.cdiv(len(x), {block}),)](x, y, len(x), {block}, num_warps={warps})
    return y
"""
FAULTS = {
    7: {"first": "os.abort()"},
    15: {"first": "time.sleep(999)"},
    23: {"first": "def"},
    31: {"offset": " + 2**40"},
    **{number: {"gate": "0.5"} for number in (3, 11, 19, 35)},
}
CANDIDATES = 40


def _time(name, device):
    workload = WORKLOADS[name](device)
    call = partial(workload.function(), *workload.inputs())
    gpulore.time(call, device=device)
    for _ in range(3):
        loop, start = loop_us(call, 0.3), time.perf_counter()
        timed, middle = gpulore.time(call, device=device), time.perf_counter()
        peers.do_bench(call)
        seconds = {"seconds": round(middle - start, 3), "do_bench_s": round(time.perf_counter() - middle, 3)}
        yield name, {"call_us": timed.call_us, "kernel_us": timed.kernel_us, "loop_us": loop} | seconds


def one_function(options):
    return (Job(name, partial(_time, name, options.device)) for name in WORKLOADS)


@cache
def _operators():
    """Those whose FLOPs are compared, and those whose bytes are. The latter's data far exceed L2."""
    draw = partial(torch.randn, device="cuda", dtype=torch.bfloat16)
    a, batch, x, y = draw(4096, 4096), draw(16, 1024, 1024), draw(32768, 8192), draw(32768, 8192)
    images, filters = (
        draw(*shape).to(memory_format=torch.channels_last) for shape in ((32, 256, 56, 56), (256, 256, 3, 3))
    )
    wide = a.float()
    products = {
        "mm": lambda: a @ a,
        "mm in float32": lambda: wide @ wide,
        "bmm": lambda: batch @ batch,
        "linear": lambda: functional.linear(a, a, a[0]),
        "conv 3×3": lambda: functional.conv2d(images, filters, padding=1),
        "conv with stride 2": lambda: functional.conv2d(images, filters, padding=1, stride=2),
    }
    return products, {
        "add": lambda: x + y,
        "gelu": lambda: functional.gelu(x),
        "sum": lambda: x.sum(1),
        "softmax": lambda: x.softmax(1),
        "layer_norm": lambda: functional.layer_norm(x, (8192,)),
        "mv": lambda: x @ y[0],
        "cast": x.float,
        "cat": lambda: torch.cat([x, y]),
        "argmax": lambda: x.argmax(1),
    }


def all_operators():
    for group in _operators():
        for call in group.values():
            torch.cuda._sleep(1)  # marks its start in the report
            call()


def _counts():
    kernels = gpulore.collect_counters(all_operators, (), metrics="arithmetic_intensity")["kernels"]
    groups = (
        list(run) for is_mark, run in groupby(kernels, lambda each: "spin" in each["name"]) if not is_mark
    )
    for calls, ours, theirs in zip(_operators(), ("flops", "bytes"), ("flops", "dram_bytes"), strict=True):
        for name, call in calls.items():
            measured = sum(each[theirs] for each in next(groups))
            yield name, {"of": ours, "counted": getattr(gpulore.time(call), ours), "measured": measured}


def counts(options):
    yield Job("failure", _counts)


def _write_candidates(folder):
    Path(folder, "base.py").write_text(BASELINE)
    for number in range(CANDIDATES):
        sizes = {"block": 128 << number % 7, "warps": 1 << number % 4}
        parts = {"first": "pass", "offset": "", "gate": "tl.sigmoid(v)"} | sizes | FAULTS.get(number, {})
        Path(folder, f"k{number}.py").write_text(KERNEL.format(**parts))
        yield f"k{number}.py:f"


def _stream():
    """One by one first, which also fills Triton's cache.

    Those runs share the GPU, so only a refusal or a failure counts.
    """
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(14) as threads:
        start = partial(
            subprocess.Popen, stdin=PIPE, stdout=PIPE, stderr=subprocess.DEVNULL, text=True, cwd=folder
        )
        command, inputs = [sys.executable, "-m", "gpulore"], ["--inputs", "base.py:make"]

        def alone(name):
            options = "--budget", "0.05", "--timeout", "15", "--format", "json"
            answer = json.loads(
                start([*command, "compare", "base.py:f", name, *inputs, *options]).communicate()[0]
            )
            return answer["error"]["kind"] if "error" in answer else answer["verdict"]

        names = list(_write_candidates(folder))
        verdicts = list(threads.map(alone, names))
        with start(
            [*command, "sweep", "base.py:f", "-", *inputs, "--timeout", "3", "--format", "jsonl"]
        ) as stream:
            for name, verdict in zip(names, verdicts, strict=True):
                sent = time.perf_counter()
                print(name, file=stream.stdin, flush=True)
                cell = json.loads(stream.stdout.readline())
                found = cell["failure"]["kind"] if cell["failure"] else cell["verdict"]
                yield (
                    name,
                    {
                        "verdict": found,
                        "alone": verdict,
                        "seconds": round(time.perf_counter() - sent, 3),
                        "details": cell,
                    },
                )


def stream(options):
    yield Job("failure", _stream)
