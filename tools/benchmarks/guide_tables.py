"""Writes the guides' measured tables from the records that guide_figures.py left in knowledge/measured.

Run it without arguments, and then `gpulore cite --all`. A table is known by the first cell of its header.
"""

import json
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
RECORDS = {
    file.stem: [json.loads(line) for line in file.read_text("utf-8").splitlines()]
    for file in sorted(ROOT.glob("knowledge/measured/*.jsonl"))
}
FIGURES = {
    "copy on the GPU": "Copy on the GPU, reads and writes together",
    "float32": "Product in float32",
    "TF32": "Product in TF32",
    "float16": "Product in float16",
    "bfloat16": "Product in bfloat16",
    "bfloat16, sustained": "The same, kept up for two seconds",
    "FP8": "Product in FP8",
    "pageable copy to the GPU": "Copy to the GPU, pageable",
    "pinned copy to the GPU": "Copy to the GPU, pinned",
    "pageable copy from the GPU": "Copy to the host, pageable",
    "pinned copy from the GPU": "Copy to the host, pinned",
    "launch": "A tiny kernel, launched from PyTorch",
    "launch and read": "The same with `.item()`",
    "kernel in a graph": "The same in a CUDA graph, without `.item()`",
}


def table(header, rows):
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, ["---"] * len(header), *rows))


def figure(record, name):
    ((unit, value),) = next(each for each in record if each.get("figure") == name).items() - {
        ("figure", name)
    }
    return f"{value:.0f} {unit}" if value > 100 else f"{value:.3g} {unit}"


def tables():
    header = ["Measured", *(f"{card.upper()}[^good-measured-{card}]" for card in RECORDS)]
    rows = [[words, *(figure(each, name) for each in RECORDS.values())] for name, words in FIGURES.items()]
    yield "gpu-profiling/references/what-is-good.md", table(header, rows)


def stale():
    """The right text of each guide whose table differs from the records."""
    for path, new in tables():
        file, start = ROOT / "skills" / path, re.escape(new[: new.index(" | ")])
        old = file.read_text("utf-8")
        found = re.search(rf"(?m)^{start} \|.*\n(\|.*\n)*", old)
        if found[0] != new:
            yield file, old.replace(found[0], new)


if __name__ == "__main__":
    for file, text in stale():
        file.write_text(text, "utf-8")
