import shutil

import pytest

from gpulore.knowledge.pins.address import File
from gpulore.knowledge.pins.origins import url
from gpulore.support.records import dump_json
from tests.bench.probe.synthetic import gpu_record
from tests.files import write
from tests.knowledge.publish.team import make
from tests.knowledge.rules.trees import MANUAL, SAMPLE, publish_as_main


def _serve_the_manual(patch):
    patch.setattr(url, "read", lambda address, paths, options: {None: File(None, MANUAL)})


@pytest.fixture(scope="session")
def _built_sample(tmp_path_factory, cli):
    folder = tmp_path_factory.mktemp("sample")
    on_gpu, on_cpu = gpu_record("run-order"), gpu_record("run-order")
    on_cpu["environment"] |= {"device": "cpu", "model": "A CPU", "capability": None}
    records = {
        "knowledge/evidence/h100.json": dump_json(on_gpu),
        "knowledge/evidence/cpu.json": dump_json(on_cpu),
    }
    root = write(folder / "base", SAMPLE | records)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPULORE_CACHE", str(folder / "cache"))
        patch.chdir(root)
        _serve_the_manual(patch)
        for command in ("pin timer-manual", "cite timer-mean", "check --fix --strict"):
            result = cli(*command.split())
            assert result.exit_code == 0, result.output
    publish_as_main(root)
    return folder


@pytest.fixture
def sample(_built_sample, tmp_path, cache, monkeypatch):
    """The small clean base that the rules' pages speak of: committed, cached and the working directory."""
    shutil.copytree(_built_sample / "cache", cache, dirs_exist_ok=True)
    root = shutil.copytree(_built_sample / "base", tmp_path / "sample")
    monkeypatch.chdir(root)
    _serve_the_manual(monkeypatch)
    return root


@pytest.fixture
def team(tmp_path):
    return make(tmp_path / "team")
