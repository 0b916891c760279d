"""The gate at 3% on the CPU, in one process and with `--base`. Runs go side by side, and load each other."""

import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.calibration.workers import Job

LIBRARY = "def total(values):\n    return [sum(each * each for each in values) for _ in range({steps})][-1]\n"
BENCH = """
import random
import lib, new
def make(): return ([random.random() for _ in range(2000)],)
def old(values): return lib.total(values)
def changed(values): return new.total(values)
"""
STEPS = {"unchanged": (10, 10), "20% more": (10, 12), "three times 1 s": (10_000, 30_000)}


def _gate(change, is_revision):
    old, new = (LIBRARY.format(steps=each) for each in STEPS[change])
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (("lib", old), ("new", new), ("bench", BENCH)):
            Path(folder, f"{name}.py").write_text(text)
        run = partial(subprocess.run, cwd=folder, capture_output=True, check=False)
        for step in ("init -b main", "add .", "-c user.name=a -c user.email=a@example.org commit -m a"):
            run(["git", *step.split()])
        Path(folder, "lib.py").write_text(new if is_revision else old)
        sides = ["bench.py:old", "--base", "main"] if is_revision else ["bench.py:old", "bench.py:changed"]
        options, start = (
            "--inputs bench.py:make --device cpu --max-slowdown 3% --format json",
            time.perf_counter(),
        )
        record = json.loads(
            run([sys.executable, "-m", "gpulore", "compare", *sides, *options.split()]).stdout
        )
    trial = {
        "verdict": "passes" if record["gate"]["passed"] else "fails",
        "seconds": round(time.perf_counter() - start),
    }
    yield f"{change}/{'base' if is_revision else 'one process'}", trial | {"details": record}


def gate(options):
    for turn in range(max(options.trials // 5, 1)):
        for change in list(STEPS)[: 2 if turn else 3]:
            yield from (Job("failure", partial(_gate, change, is_revision)) for is_revision in (False, True))
