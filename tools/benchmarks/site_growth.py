"""Measures how the site's CPU time and size grow with references: `python tools/benchmarks/site_growth.py`.

Each reference has 60 lines and five claims, and is filed in both matrices. They are spread four to a skill,
and then all put in one skill. Growth is linear if the larger site costs no more for each reference than the
smaller does, once the cost of a site without references is taken off both.
"""

from __future__ import annotations

import argparse
import os
import random
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from linter import Run, alternate, fill, run, sections, sentence

from gpulore.support.render import to_markdown
from gpulore.support.report import Report, Table

CLAIMS = 5
SKILL = "---\nname: {0}\ndescription: Measure. Use when you time a kernel.\n---\n# {0}\n"


def gpulore(root: Path, *words: str) -> Run:
    return run([sys.executable, "-m", "gpulore", *words], root)


def generate(root: Path, references: int, per_skill: int) -> None:
    rng, claims = random.Random(0), {}
    for first in range(0, max(references, 1), per_skill):
        skill = root / "skills" / f"skill-{first:05}"
        (skill / "references").mkdir(parents=True)
        lines = [SKILL.format(skill.name), *(f"## Step {step}" for step in range(1, 5))]
        for number in range(first, min(first + per_skill, references)):
            ids = [f"claim-{number}-{each}" for each in range(CLAIMS)]
            claims.setdefault(skill / "metadata.yaml", []).extend(ids)
            head = [f"# Guide {number}", "", *(f"{sentence(rng)}[^{id}]" for id in ids), ""]
            (skill / f"references/guide-{number}.md").write_text(fill(head, sections(rng, "../SKILL.md"), 60))
            lines.append(f"[Candidate guide {number}](references/guide-{number}.md)")
        (skill / "SKILL.md").write_text("\n".join(lines) + "\n")
    gpulore(root, "adopt")
    for path, ids in claims.items():
        entries = "".join(f"  {id}: {{advice: it is cheap}}\n" for id in ids)
        path.write_text(path.read_text().replace("claims: {}\n", "") + f"claims:\n{entries}")
    gpulore(root, "cite", "--all")
    gpulore(root, "generate")


def build(root: Path) -> Run:
    """Build a site from nothing: no earlier site, and no cached findings."""
    for folder in (root / "site", os.environ["GPULORE_CACHE"]):
        shutil.rmtree(folder, ignore_errors=True)
    if not (built := gpulore(root, "site")).output.startswith("Built"):
        sys.exit(built.output)
    return built


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--references", type=int, nargs="+", default=[100, 1000], metavar="N")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    layouts = {"none": 1, "four to a skill": 4, "one skill": max(options.references)}
    cases = [("none", 0), *((layout, count) for layout in list(layouts)[1:] for count in options.references)]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GPULORE_CACHE"] = f"{scratch}/cache"
        roots = [Path(scratch, f"{layouts[layout]}-{count}") for layout, count in cases]
        for root, (layout, count) in zip(roots, cases, strict=True):
            generate(root, count, layouts[layout])
        runs = alternate({root.name: partial(build, root) for root in roots}, options.repeats)
        sizes = [sum(path.stat().st_size for path in root.glob("site/**/*.*")) for root in roots]
    times = [each.cpu_seconds for each in runs.values()]
    rows = []
    for (layout, count), seconds, size in zip(cases, times, sizes, strict=True):
        each = ["", ""]
        if count:
            each = [
                f"{(seconds - times[0]) / count * 1e3:.0f} ms",
                f"{(size - sizes[0]) / count / 1e3:.0f} kB",
            ]
        rows.append([layout, f"{count:,}", f"{seconds:.1f} s", f"{size / 1e6:.1f} MB", *each])
    columns = ["Layout", "References", "CPU time", "Size", "Time for each", "Size for each"]
    print(to_markdown(Report("The site's growth", [Table(columns, rows)])))


if __name__ == "__main__":
    main()
