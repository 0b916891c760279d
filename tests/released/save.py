"""Made saved/9a4c151 and surface.txt, by running that release. Saved files are never edited or made again.

PYTHONPATH=CHECKOUT/tools python -m tests.released.save CHECKOUT
"""

import json
import os
import re
import runpy
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from click.testing import CliRunner

import gpulore
from gpulore.cli import main
from tests.files import git, snapshot, write
from tests.released import bundle, surface, tour
from tests.released.tour import SAVED_LATER

_ON_CPU = "--inputs sides.py:make --device cpu --budget 0.3"
_COMPARISONS = {
    "plain": f"sides.py:slow sides.py:fast {_ON_CPU} --html {SAVED_LATER}/page.html",
    "invalid": f"sides.py:slow sides.py:wrong {_ON_CPU}",
    "workers": f"sides.py:slow sides.py:fast {_ON_CPU} --candidate-env OMP_NUM_THREADS=1",
    "revision": f"bench.py:run {_ON_CPU} --base HEAD",
    "commands": "--command 'sleep 0.06' --command 'sleep 0.01' --budget 0.3",
    "figure": r"--command 'echo rate 10' --command 'echo rate 30' --figure 'rate (\d+)' --higher-is-better",
}
_SWEPT = f"""{tour.SIDES}

def sized(n):
    return (make()[0][:n],)


def quick(values):
    return max(sorted(values[:200]) + values[200:])


def broken(values):
    raise ValueError("no")
"""


def save_comparisons(release):
    write(Path(), {"sides.py": tour.SIDES, "bench.py": "from lib import run\n"})
    write(Path(), {"lib.py": "def run(values):\n    return sorted(values)[-1]\n"})
    for command in ("init", "add .", "commit --message Start"):
        git(".", *command.split())
    write(Path(), {"lib.py": "def run(values):\n    return max(values)\n"})
    for name, arguments in _COMPARISONS.items():
        tour.Tour()(f"compare {arguments} --out", SAVED_LATER / f"comparison-{name}.json")
    # Only a GPU gives device times, telemetry and an explanation, so the release's simulated one stands in.
    gpu = runpy.run_path(release / "tests/bench/compare/simulation.py")["SimulatedGpu"]()
    capped = gpu.compare(gpu.function(4000, power=1.25), gpu.function(3000, power=1.05), claims=("kernel",))
    capped.save(SAVED_LATER / "comparison-simulated.json")
    with tempfile.TemporaryDirectory() as folder:
        on_ranks = [sys.executable, "-m", "tests.bench.compare.on_ranks", folder, "2", "straggler"]
        with chdir(release):
            assert os.spawnv(os.P_WAIT, sys.executable, on_ranks) == 0
        record = json.loads(Path(folder, "straggler-0.json").read_text())
    gpulore.Comparison(record).save(SAVED_LATER / "comparison-ranks.json")


def save_sweeps():
    write(Path(), {"swept.py": _SWEPT})
    sweep = "sweep swept.py:slow swept.py:fast --inputs swept.py:sized --device cpu --budget 0.1"
    others = "swept.py:quick swept.py:wrong swept.py:broken"
    tour.Tour()(f"{sweep} {others} --grid n=2000 --out", SAVED_LATER / "sweep.json")
    for index in (1, 2):
        shard = SAVED_LATER / f"sweep-shard-{index}.json"
        tour.Tour()(f"{sweep} --grid n=1000,2000 --shard {index}/2 --out", shard)


def save_generation():
    def generate():
        for chunk in range(25):
            time.sleep(0.002 if chunk else 0.02)
            yield chunk

    gpulore.time_generation(
        generate,
        device="cpu",
        dimensions={"pipeline": "sleep", "dtype": "fp16", "prompt_tokens": 8, "kv_sharing": False},
        build={"sleep": "1"},
        model_bytes=1000,
        tokens_per_chunk=2,
        runs=3,
        out=SAVED_LATER / "generation.json",
    )


def save_base(folder):
    with tour.workplace(folder):
        tour.write_base(tour.Tour())
    kept = ("base/", "installed/", "site/.gpulore-site.json")
    files = {path: content for path, content in snapshot(folder).items() if path.startswith(kept)}
    assert all(content.endswith(b"\n") for content in files.values())
    (SAVED_LATER / "base.txt").write_text(bundle.pack(files), encoding="utf-8")
    if not os.fork():  # it is killed once its files are written, and so leaves its journal
        sys.addaudithook(lambda event, args: event == "os.remove" and "undo" in str(args[0]) and os._exit(0))
        CliRunner().invoke(main, ["new", "timing", "killed", "--root", str(folder / "base")])
        os._exit(1)
    assert os.wait()[1] == 0
    left = {path: content for path, content in snapshot(folder).items() if path.startswith("base/")}
    changed = {path: content for path, content in left.items() if content != files.get(path)}
    (SAVED_LATER / "killed.txt").write_text(bundle.pack(changed), encoding="utf-8")


def is_shown(subject, word, pages):
    """The site listed every option and rule, and `help` every argument. The rest must be code on a page."""

    def code_of(topic):
        found = (re.findall(r"(?s)```.*?```|`[^`]+`", page) for page in pages if topic in page)
        return set(re.findall(r"\w+", " ".join(code for each in found for code in each)))

    if re.fullmatch(r"--(root|from|inputs|path)\.\.\.", word):  # the release took two only to refuse them
        return (subject, word) == ("gpulore sweep", "--from...")
    if subject.startswith("json of "):
        command = subject.split()[-1].replace("Generation.record", "audit")
        return set(re.findall(r"\w+", word)) <= code_of(f"gpulore {command}")
    if subject in ("api", "reasons") or subject.endswith("()"):
        name = re.findall(r"\w+", subject if subject.endswith("()") else word)[-1]
        return name.startswith("__") or name in code_of("")
    return True


def save_surface(release, folder):
    from gpulore.bench.compare.reasons import ReasonCode

    files = [release / "README.md", *release.glob("docs/*.md"), *release.glob("skills/**/*.md")]
    pages = [file.read_text("utf-8") for file in files if file.stem not in ("architecture", "calibration")]
    pairs = {*surface.facts(folder, ReasonCode), *surface.required_arguments()}
    shown = surface.dump(pair for pair in pairs if is_shown(*pair, pages))
    Path(__file__).with_name("surface.txt").write_text(shown, encoding="utf-8")


def save(release, scratch):
    for name in ("work", "base", "surface"):
        (scratch / name).mkdir()
    with chdir(scratch / "work"):
        save_generation()
        save_comparisons(release)
        save_sweeps()
    checks = "launches allocator page-cache closed-loop alignment"
    tour.Tour()(
        f"probe {checks} --from",
        release / "knowledge/evidence/h100-3.json",
        "--out",
        SAVED_LATER / "probe.json",
    )
    save_base(scratch / "base")
    save_surface(release, scratch / "surface")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        save(Path(sys.argv[1]), Path(scratch))
