"""Runs every command with ``--format json``, as a user would, on whichever gpulore is imported.

It uses only the public surface, so that the release can run it too.
"""

import json
import os
import re
import shlex
import threading
import zipfile
from contextlib import chdir, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

from click.testing import CliRunner

from gpulore.cli import main
from tests.files import git, write

SAVED, SAVED_LATER = (Path(__file__).parent / "saved" / release for release in ("a9992be", "9a4c151"))
_BENCH = Path(__file__).parents[1] / "bench"

PACKAGE = {
    "stopwatch/timing.py": (
        '"""Times calls."""\n\nREPEATS = 25\n\n\nclass Timer:\n    def run(self, call):\n'
        "        call()  # once, to warm up\n        return [call() for _ in range(REPEATS)]\n"
    ),
    "stopwatch/guide.md": "# Stopwatch\n\n## Clocks\n\nIt reads the host's clock.\n\n## Units\n\nSeconds.\n",
    "stopwatch/manual.html": (
        '<h1>Manual</h1><h2 id="cache">Cache</h2><p>The cache is <b>not</b> flushed &amp; stays warm.</p>'
    ),
}
_REFERENCE = """\
# Timing with Stopwatch

Stopwatch repeats a call 25 times.[^repeats] `Timer.run` warms up
once, e.g. to *compile* a kernel.[^warm-up] It reads the [host's](#settings) clock[^clock].

## Settings

| Setting | Effect |
| --- | --- |
| cache | It is not flushed, so a café-sized input stays warm.[^cache] |

- The paid edition locks the clocks.[^paid]
- A host timer misses queued work.[^queued]
- An unverified report has night runs 3% steadier.[^night]

> Alternate the two sides.[^alternate]
"""
_CITATIONS = (
    "repeats --source code --lines 3-3",
    "warm-up --source code --symbol Timer.run --check warm-up",
    "clock --source guide --heading Clocks",
    "cache --source manual --anchor cache",
    "paid --source brochure",
    "queued --check timers",
    "night --reported-by 'the night shift'",
    "alternate --advice 'drift then falls on both sides'",
)
_TIMED = """\
import time, torch
x = torch.ones(8, device="cuda")
start = time.time()
x @ x
print(time.time() - start)
"""
SIDES = """\
import random


def make():
    return [random.paretovariate(1) for _ in range(2000)],


def slow(values):
    return sorted(values)[-1]


def fast(values):
    return max(values)


def wrong(values):
    return min(values)
"""


class Tour:
    """Runs commands in this process, and keeps what each printed."""

    def __init__(self):
        self.outputs = []

    def __call__(self, line, *paths, status=0, name=None):
        arguments = [*shlex.split(line), *map(str, paths), "--format", "json"]
        done = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert done.exit_code == status, f"gpulore {line}\n{done.output}"
        self.outputs.append((name or arguments[0], json.loads(done.stdout)))
        return self.outputs[-1][1]


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def workplace(folder):
    """Work in ``folder``, with a loopback package index as the only one. Yields a function that publishes."""

    def publish(version, files):
        project = folder / "index" / "stopwatch"
        project.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(project / f"stopwatch-{version}-py3-none-any.whl", "w") as wheel:
            for name, text in files.items():
                wheel.writestr(name, text)

    publish("1.0", PACKAGE)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=folder / "index"))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    environment = {
        **{name: value for name, value in os.environ.items() if not re.search("^PIP_|(?i:_proxy$)", name)},
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_INDEX_URL": f"http://127.0.0.1:{server.server_port}",
        "GPULORE_CACHE": str(folder / "cache"),
    }
    (folder / "base").mkdir(exist_ok=True)
    try:
        with mock.patch.dict(os.environ, environment, clear=True), chdir(folder / "base"):
            yield publish
    finally:
        server.shutdown()
        server.server_close()


def write_base(run):
    """Make a knowledge base with a claim of every kind, install its skill and build its site."""
    run("init")
    run("new timing stopwatch --description 'Time kernels. Use when timing.' --use-when 'A call is timed.'")
    Path("skills/timing/references/stopwatch.md").write_text(_REFERENCE, encoding="utf-8")
    for source, file in zip(("code", "guide", "manual"), PACKAGE, strict=True):
        run(f"pin {source} pkg:pypi/stopwatch@1.0 --path {file} --title Stopwatch --licence MIT")
    run("pin brochure https://example.org/brochure-2.pdf --version 2 --licence none --unpinned 'it is sold'")
    run("probe warm-up timers --out knowledge/evidence/h100.json --from", SAVED / "probe.json")
    for citation in _CITATIONS:
        run(f"cite {citation}")
    metadata = Path("skills/timing/metadata.yaml")
    evidence = "status: candidate\n    evidence: [knowledge/evidence/h100.json]"
    metadata.write_text(metadata.read_text().replace("status: candidate", evidence))
    link = "https://example.org/decisions/1"
    run(f"decide timing stopwatch --link {link} --date 2026-12-25 --conditions 'one GPU'")
    run("generate")
    run("check --strict")
    run("install . --to ../installed")
    run("site --out ../site")


def change_base(run, publish):
    """Read the base, then move a source, reword a claim and let a source change behind its pin."""
    git(".", "init", "--quiet")
    git(".", "add", ".")
    git(".", "commit", "--quiet", "--message", "Start")
    run("verify")
    run("cite --all --show")
    run("pin code --find REPEATS", name="pin --find")
    run("pin guide --show", name="pin --show")
    code = "stopwatch/timing.py"
    publish("2.0", {code: "\n" + PACKAGE[code].replace("once", "first").replace("call()  #", "call(0)  #")})
    run("drift code --to 2.0", status=1)
    run("pin code --to 2.0", name="pin --to")
    for file, old, new in (
        ("references/stopwatch.md", "Alternate", "Shuffle"),
        ("metadata.yaml", "scope: general", "scope: task"),
        ("metadata.yaml", "state: proposed", "state: accepted"),
    ):
        path = Path("skills/timing", file)
        path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    run("changes --base HEAD")
    run("check", status=1)
    publish("1.0", {"stopwatch/guide.md": "# Stopwatch\n"})
    run("verify", status=1)


def measure(run):
    """Run the commands that measure, on the CPU or from recorded files."""
    write(Path(), {"sides.py": SIDES})
    options = "--inputs sides.py:make --device cpu --budget 0.5"
    compared = run(f"compare sides.py:slow sides.py:fast {options}")
    assert compared["verdict"] != "invalid", compared["reasons"]
    for saved in sorted(SAVED.parent.glob("*/comparison-*.json")):
        run("compare --from", saved, name="compare --from")
    run("sweep --from", SAVED_LATER / "sweep.json")
    run("review", write(Path(), {"timed.py": _TIMED}) / "timed.py", status=1)
    run("probe --list", name="probe --list")
    run("probe --from", SAVED / "probe.json")
    traces, reports = _BENCH / "analysis/traces/recorded", _BENCH / "analysis/counters/recorded"
    for trace in ("training", "copies", "overlap"):
        run("explain", traces / f"{trace}.json.gz")
    pair = traces / "block_baseline.json.gz", traces / "block_candidate.json.gz"
    run("explain --claim norm", *pair, name="explain A B")
    run("ncu", reports / "gemm.full-set.raw.csv")
    run("ncu", reports / "fused.basic-set.csv")
    run("ncu", reports / "unfused.raw-base.csv", reports / "fused.raw-base.csv", name="ncu A B")
    results = _BENCH / "inference/audit/data"
    run("audit", SAVED / "generation.json", results / "llama-bench.json", status=1)
    run("audit --vary dtype", results / "vllm-serve.json", status=1)
    run("audit --vary dtype,max_concurrency", results / "vllm-serve.json", name="audit")
