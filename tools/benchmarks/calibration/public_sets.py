"""Chooses problems from KernelBench and solutions from CUDA-L1, by rules that look at no result.

The folder holds KernelBench's `level1` to `level3` and CUDA-L1's `h100_xsm.json`. The choice is kept there
in `chosen.json`, with the solutions written out as files beside it.
"""

import json
import re
from pathlib import Path

import torch

MOST_ELEMENTS = 100_000_000  # in a problem's inputs and parameters together
MOST_TO_COMPILE = 30  # parameter tensors
BUILDS_CODE = re.compile(r"cpp_extension|load_inline|torch\.compile")


def evenly(items, count):
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]


def _size(problem, sizes):
    """The numbers of elements and of parameter tensors, or None if it cannot be built without memory."""
    source = problem.read_text("utf-8")
    for name, value in sizes.items():
        source = re.sub(rf"^{name}\s*=[^,\n]*$", f"{name} = {value}", source, flags=re.MULTILINE)
    names = {}
    try:
        with torch.device("meta"):
            exec(source, names)
            parameters = list(names["Model"](*names["get_init_inputs"]()).parameters())
            tensors = [*parameters, *filter(torch.is_tensor, names["get_inputs"]())]
    except (RuntimeError, ImportError):
        return None
    return sum(tensor.numel() for tensor in tensors), len(parameters)


def _problems(folder):
    for level in (1, 2, 3):
        for path in sorted(folder.glob(f"level{level}/*.py"), key=lambda path: int(path.name.split("_")[0])):
            batch = re.search(r"^batch_size\s*=\s*(\d+)\s*(#.*)?$", path.read_text("utf-8"), re.MULTILINE)
            sizes = {"batch_size": max(int(batch[1]) // 8, 2)} if batch else {}
            if (size := _size(path, sizes)) and size[0] <= MOST_ELEMENTS:
                file = path.relative_to(folder).as_posix()
                yield {"name": file.removesuffix(".py"), "problem": file, "sizes": sizes, "tensors": size[1]}


def _solutions(folder, is_wanted):
    (folder / "solutions").mkdir(exist_ok=True)
    for level, tasks in json.loads((folder / "h100_xsm.json").read_bytes()).items():
        for task in tasks:
            if not is_wanted(task["custom_code"]):
                continue
            stem = f"solutions/level{level}_{task['task_id']}"
            files = {"problem": f"{stem}_problem.py", "solution": f"{stem}_solution.py"}
            (folder / files["problem"]).write_text(task["ref_code"], "utf-8")
            (folder / files["solution"]).write_text(task["custom_code"], "utf-8")
            if (size := _size(folder / files["problem"], {})) and size[0] <= MOST_ELEMENTS:
                yield {"name": f"level{level}/{task['task_id']}", **files}


def chosen(folder: Path) -> dict[str, list[dict]]:
    path = folder / "chosen.json"
    if not path.exists():
        problems = evenly(list(_problems(folder)), 100)
        small = [problem for problem in problems if problem["tensors"] <= MOST_TO_COMPILE]
        choice = {
            "itself": evenly(problems, 50),
            "compiled": evenly(small, 40),
            "solutions": evenly(list(_solutions(folder, lambda code: not BUILDS_CODE.search(code))), 60),
            "built": evenly(list(_solutions(folder, lambda code: "load_inline(" in code)), 15),
        }
        path.write_text(json.dumps(choice, indent=1), "utf-8")
    return json.loads(path.read_bytes())
