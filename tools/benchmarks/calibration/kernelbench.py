"""The parts on KernelBench's problems and CUDA-L1's solutions."""

from dataclasses import replace
from functools import partial

import torch

from benchmarks.calibration.attempts import TRIAL_BUDGET_S, attempt
from benchmarks.calibration.public_sets import chosen, evenly
from benchmarks.calibration.workers import Job
from gpulore import Comparison
from gpulore.bench.compare import jobs
from gpulore.bench.compare.options import Options
from gpulore.bench.compare.sides.kernelbench import KernelBench


def _programs(task, folder):
    problem = KernelBench(folder / task["problem"], sizes=task.get("sizes", {}))
    return problem, replace(problem, solution=folder / task.get("solution", task["problem"]))


def _compare(programs, device):
    job = jobs.Job(
        programs, ["problem", "solution"], options=Options(budget=TRIAL_BUDGET_S, timeout=400), device=device
    )
    return Comparison(jobs.run_job(job, lambda _: None).record.to_json())


def _solution(task, folder, device):
    trial = attempt(_programs(task, folder), device, compare=_compare)
    if "speedup" in trial:
        record = trial["details"]
        trial["checks_s"] = round(record["seconds"] - sum(each["seconds"] for each in record["passes"]), 3)
        trial["share"] = record["baseline"]["share_of_limit"] and round(
            record["baseline"]["share_of_limit"], 3
        )
    yield task["name"], trial


def _compiled(task, folder, device):
    torch.compiler.reset()
    old, new = (each.load(device, {}) for each in _programs(task, folder))
    yield (
        task["name"],
        attempt(old.function, torch.compile(new.function), old.inputs, device=device, budget=TRIAL_BUDGET_S),
    )


def _jobs(run, name, options):
    tasks = chosen(options.sets)[name]
    for task in evenly(tasks, max(len(tasks) * options.trials // 100, 1)):
        if not options.cases or task["name"] in options.cases:
            yield Job(task["name"], partial(run, task, options.sets, options.device))


def kernelbench_itself(options):
    return _jobs(_solution, "itself", options)


def kernelbench_compiled(options):
    return _jobs(_compiled, "compiled", options)


def cuda_l1(options):
    return _jobs(_solution, "solutions", options)


def cuda_l1_built(options):
    return _jobs(_solution, "built", options)
