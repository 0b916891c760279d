import sys
from pathlib import Path

import pytest

from gpulore.bench.measure.device import Device


@pytest.fixture
def runs(tmp_path_factory, monkeypatch):
    """Installs the fake ncu and a device for it. Returns a function that lists the runs so far."""
    pytest.importorskip("torch")
    folder = tmp_path_factory.mktemp("ncu")
    program, log = folder / "ncu", folder / "runs"
    program.write_text(
        f'#!/bin/sh\nexec "{sys.executable}" "{Path(__file__).with_name("fake_ncu.py")}" "$@"\n'
    )
    program.chmod(0o755)
    log.touch()
    monkeypatch.setenv("GPULORE_NCU", str(program))
    monkeypatch.setenv("FAKE_NCU_RUNS", str(log))
    monkeypatch.setattr(
        "gpulore.bench.measure.counters.collect.open_device", lambda name: Device("cpu", "fake")
    )
    # Once another test has loaded torch's compiler, each run would spend seconds on loading it too.
    monkeypatch.setattr("gpulore.bench.measure.counters.torch_settings._COMPILER", ())
    return lambda: log.read_text().splitlines()


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A folder for the user's files. What is imported from it is forgotten afterwards."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
