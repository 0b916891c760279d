"""Reads what a record says about the device and the software."""

from __future__ import annotations

import os
import platform
import sys
from pathlib import Path

from msgspec.structs import asdict

from gpulore.bench.analysis.machine import Environment, HostEnvironment
from gpulore.bench.measure.device import Device
from gpulore.bench.measure.nvml import open_nvml
from gpulore.support.git import ask_git
from gpulore.support.version import __version__


def read_environment(device: Device, seed: int | None = None) -> Environment:
    nvml = open_nvml(device)
    torch = sys.modules.get("torch")
    gpu = device.is_gpu
    return Environment(
        device="cuda" if gpu else "cpu",
        model=device.model,
        capability="{}.{}".format(*device.capability) if gpu else None,
        multiprocessors=device.multiprocessors or None,
        memory_bytes=device.memory_bytes or None,
        l2_bytes=device.l2_bytes or None,
        power_limit_w=nvml.power_limit_w() if nvml else None,
        max_sm_mhz=nvml.max_sm_mhz() if nvml else None,
        mig=(gpu and "MIG" in device.model) or (nvml.mig() if nvml else None),
        neighbours=nvml.neighbours() if nvml else None,
        driver=nvml.driver() if nvml else None,
        cuda=torch.version.cuda if torch and gpu else None,
        torch=str(torch.__version__) if torch else None,
        python=platform.python_version(),
        system=f"{platform.system()} {platform.machine()}",
        gpulore=__version__,
        seed=seed,
    )


def read_host_environment(device: Device, seed: int | None, code_folder: Path) -> HostEnvironment:
    """The environment with the host's state, and the commit of the repository around ``code_folder``."""
    torch, threads = sys.modules.get("torch"), os.environ.get("OMP_NUM_THREADS", "")
    return HostEnvironment(
        **asdict(read_environment(device, seed)),
        threads=torch.get_num_threads() if torch else int(threads) if threads.isdecimal() else None,
        cores=count_cores(),
        load=round(os.getloadavg()[0], 2) if hasattr(os, "getloadavg") else None,
        commit=read_commit(code_folder),
    )


def count_cores() -> int | None:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def read_commit(folder: Path) -> str | None:
    """None outside a repository, without git, or if git is slow to answer. The index is not touched."""
    status = ask_git(folder, "status", "--porcelain=v2", "--branch", "--untracked-files=no", limit_s=2)
    if status is None:
        return None
    lines = status.splitlines()
    commit = lines[0].removeprefix(b"# branch.oid ").decode()
    is_dirty = any(not line.startswith(b"#") for line in lines)
    return None if commit == "(initial)" else commit + "-dirty" * is_dirty
