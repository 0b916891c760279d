"""The process under ncu: it unpacks a call, warms it up, and makes it once more with the profiler on."""

from __future__ import annotations

import os
import pickle
import sys
from pathlib import Path
from typing import Any

from gpulore.bench.measure.device import open_device, require_torch
from gpulore.bench.measure.state import seeded
from gpulore.bench.measure.target import load_target
from gpulore.bench.measure.user_code import user_error
from gpulore.support.errors import GpuloreError
from gpulore.support.process import python_command

PARCEL, OUTCOME = "call.pt", "outcome.pickle"
INSIDE = "GPULORE_UNDER_NCU"
# ncu would attach to each of the compiler's worker processes, and wait for them at the end.
ENVIRONMENT = {INSIDE: "1", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
_WARM_UP_CALLS = 3  # torch.compile records a CUDA graph on the second call and replays it from the third


def command(folder: Path) -> list[str]:
    return python_command(main, str(folder))


def main(folder: str) -> None:
    """Profile the parcel in the folder, and leave beside it the files that the call used, or its error."""
    outcome: list[str] | GpuloreError
    try:
        outcome = sorted(_profile(Path(folder, PARCEL)))
    except (Exception, SystemExit) as raised:
        error = raised if isinstance(raised, GpuloreError) else user_error("under ncu, the function", raised)
        # The base class, because the caller may be unable to import a subclass.
        outcome = GpuloreError(error.cause, path=error.path, line=error.line, hint=error.hint)
    Path(folder, OUTCOME).write_bytes(pickle.dumps(outcome))


def _profile(parcel: Path) -> set[str]:
    torch = require_torch()
    from gpulore.bench.measure.counters.parcel import unpack
    from gpulore.bench.measure.counters.torch_settings import applied

    device_name, settings, function, args, kwargs = unpack(parcel)
    device = open_device(device_name)
    opened = _watch_files()
    with seeded(device, 0), applied(settings):
        if isinstance(function, str):
            function = load_target(function)
        for _ in range(_WARM_UP_CALLS):
            function(*args, **kwargs)
        device.synchronize()
        torch.cuda.profiler.start()
        function(*args, **kwargs)
        device.synchronize()
        torch.cuda.profiler.stop()
    return {*opened, *_loaded_code()}


def _watch_files() -> set[str]:
    """Return a set that collects every file and folder that Python code opens from here on."""
    opened: set[str] = set()

    def record(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "os.listdir", "os.scandir") and isinstance(
            arguments[0], str | bytes | os.PathLike
        ):
            opened.add(str(Path(os.fsdecode(arguments[0])).absolute()))

    sys.addaudithook(record)
    return opened


def _loaded_code() -> set[str]:
    """The files of all modules and, on Linux, all mapped files: libraries, the driver, mapped weights."""
    files = [getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())]
    if (maps := Path("/proc/self/maps")).exists():
        files += [line.split(maxsplit=5)[-1] for line in os.fsdecode(maps.read_bytes()).splitlines()]
    return {file for file in files if isinstance(file, str) and Path(file).is_absolute()}
