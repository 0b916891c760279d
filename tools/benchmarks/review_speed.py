"""How long does `gpulore review` take, beside parsing the same files and beside Python's own start?

    python tools/benchmarks/review_speed.py FOLDER...

Each figure is the CPU time of a fresh process.
"""

import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from gpulore.bench.review.rules.registry import RULES

PARSE = """
import ast, pathlib, sys
for folder in sys.argv[1:]:
    for path in pathlib.Path(folder).rglob("*.py"):
        try:
            ast.parse(path.read_bytes())
        except SyntaxError:
            pass
"""


def run(*arguments: str) -> tuple[float, str]:
    """The CPU seconds and the output of Python with these arguments."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, done.stdout


def main(folders: list[str]) -> int:
    with TemporaryDirectory() as folder:
        script = Path(folder, "script.py")
        script.write_text(RULES["no-warm-up"].markdown().split("```python")[1].split("```")[0])
        cached = ("-E", "-X", f"pycache_prefix={folder}")  # as an installed package has its bytecode
        pairs = [
            (run(*cached, "-m", "gpulore", "review", str(script))[0], run(*cached, "-c", "import click")[0])
            for _ in range(10)
        ]
    one, start = map(min, zip(*pairs, strict=True))
    print(f"one script: {one * 1e3:.0f} ms, {one / start:.1f}× Python's start with click (target: under 3×)")
    (whole, report), (parse, _) = run("-m", "gpulore", "review", *folders), run("-c", PARSE, *folders)
    print(report.splitlines()[-1])
    print(f"the folders: {whole:.1f} s, {whole / parse:.2f}× ast.parse (target: at most 2×)")
    return one >= 3 * start or whole > 2 * parse


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
