"""One comparison, as the trial that the results keep."""

import time
import traceback
from importlib import metadata

import torch

import gpulore
from benchmarks.calibration.workers import failure

TRIAL_BUDGET_S = 0.3  # short enough for hundreds of trials
PACKAGES = ("triton", "transformers", "torchvision", "timm", "liger-kernel", "jax", "cupy-cuda13x")


def attempt(*arguments, compare=gpulore.compare, **options) -> dict:
    """Compare, and sum up. The whole record or traceback is under `details`, which the results leave out."""
    start = time.perf_counter()
    try:
        record = compare(*arguments, **options).record
    except gpulore.GpuloreError as error:
        return failure(error.cause[:200]) | {"details": {"traceback": traceback.format_exc()}}
    trial = {"verdict": record["verdict"], "seconds": round(time.perf_counter() - start, 3)}
    if guards := [reason["code"] for reason in record["reasons"] if reason["severity"] == "error"]:
        trial["guards"] = guards
    else:
        trial["speedup"] = round(record["speedup"], 5)
    return trial | {"details": record}


def warm_up(device):
    """Pay for the process's first comparison, and say what it runs on."""
    x = torch.rand(2**22, device=device)
    environment = gpulore.compare(torch.sin, torch.sin, x, device=device, budget=0.1).record["environment"]
    installed = {package.name.replace("_", "-"): package.version for package in metadata.distributions()}
    yield (
        "run",
        {
            "environment": environment,
            "packages": {name: installed[name] for name in PACKAGES if name in installed},
        },
    )
