"""Stages the skills' tasks for a model, and scores its answers.

    python tools/benchmarks/skill_evals.py stage RUNS [TIMES]   # prints each run's folder and prompt
    python tools/benchmarks/skill_evals.py score RUNS           # prints the scores as JSON

Give each prompt to a model in a new session, which may use only that folder.
"""

import json
import math
import shutil
import subprocess
import sys
from pathlib import Path

TASKS = {
    task["id"]: task | {"skill": file.parents[1]}
    for file in sorted(Path(__file__).parents[2].glob("skills/*/evals/evals.json"))
    for task in json.loads(file.read_bytes())["evals"]
    if "answer" in task
}
ARMS = ("with", "without")
Z = 1.96


def stage(runs, times=3):
    """A folder for each run, with the task's files and no answer. Only one arm's has the skill."""
    for name, task in TASKS.items():
        skill, installed = task["skill"].name, runs / "skills"
        if not (installed / skill).exists():
            install = [sys.executable, "-m", "gpulore", "install", "--to", installed]
            subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
        for arm in ARMS:
            for number in range(1, int(times) + 1):
                (folder := runs / f"{name}.{arm}.{number}").mkdir()
                for file in task["files"]:
                    shutil.copy(task["skill"] / file, folder)
                if arm == "with":
                    shutil.copytree(installed / skill, folder / skill)
                first = f"First read {skill}/SKILL.md. " if arm == "with" else ""
                print(f"{folder}\t{first}{task['prompt']}")
    shutil.rmtree(installed)


def is_right(found, expected):
    if isinstance(expected, dict):
        least, most = expected["between"]
        return type(found) in (int, float) and least <= found <= most
    if isinstance(expected, list):
        return isinstance(found, list) and sorted(found, key=str) == expected
    return found == expected and isinstance(found, bool) == isinstance(expected, bool)


def scored(folder):
    """A run passes if its answer.json has every key right. A missing or unreadable answer fails."""
    name, arm, _ = folder.name.split(".")
    try:
        answer = dict(json.loads((folder / "answer.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        answer = {}
    passed = all(is_right(answer.get(key), value) for key, value in TASKS[name]["answer"].items())
    return {"task": name, "arm": arm, "passed": passed, "answer": answer}


def wilson(passed, runs):
    """The 95% interval of a share. It takes the runs to be independent, so it holds for these tasks only."""
    middle, half = passed + Z**2 / 2, Z * math.sqrt(passed * (runs - passed) / runs + Z**2 / 4)
    return [round((middle + sign * half) / (runs + Z**2), 2) + 0.0 for sign in (-1, 1)]


def score(runs):
    results = [scored(folder) for folder in sorted(runs.glob("*.*.*"))]
    totals = {
        arm: {"passed": sum(passes), "runs": len(passes), "interval": wilson(sum(passes), len(passes))}
        for arm in ARMS
        if (passes := [each["passed"] for each in results if each["arm"] == arm])
    }
    print(json.dumps(totals | {"runs": results}, indent=1))


if __name__ == "__main__":
    {"stage": stage, "score": score}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
