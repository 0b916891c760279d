"""The script that stages and scores the skills' tasks."""

import json
import runpy
from pathlib import Path

import pytest

from tests.files import write

EVALS = runpy.run_path(str(Path(__file__).parents[2] / "tools/benchmarks/skill_evals.py"))


def test_a_staged_run_has_the_files_and_no_answer(tmp_path, capsys):
    EVALS["stage"](tmp_path, 1)
    assert len(capsys.readouterr().out.splitlines()) == 2 * len(EVALS["TASKS"])
    assert [file.name for file in (tmp_path / "norm.without.1").iterdir()] == ["kernels.py"]
    assert (tmp_path / "norm.with.1/inference-benchmark-design/SKILL.md").is_file()
    assert list(tmp_path.rglob("evals*")) == []


@pytest.mark.parametrize(
    ("task", "answer", "passed"),
    [
        ("norm", '{"choice": "e", "reject": ["f", "a", "d", "c"]}', True),
        ("norm", '{"choice": "e", "reject": ["a", "c", "f"]}', False),
        ("capacity", '{"met": false, "p95_ms": 290}', True),
        ("capacity", '{"met": false, "p95_ms": 2.3}', False),
        ("capacity", '{"met": false}', False),
        ("resample", '{"speedup": true}', False),
        ("resample", "[1]", False),
        ("resample", "about 1", False),
    ],
)
def test_a_run_passes_only_with_every_key_right(tmp_path, capsys, task, answer, passed):
    write(tmp_path, {f"{task}.with.1/answer.json": answer, f"{task}.without.1/notes": ""})
    EVALS["score"](tmp_path)
    scores = json.loads(capsys.readouterr().out)
    assert (scores["with"]["passed"], scores["without"]["passed"]) == (passed, 0)


def test_the_interval_is_wilsons():
    assert [EVALS["wilson"](passed, 10) for passed in (0, 5, 10)] == [[0, 0.28], [0.24, 0.76], [0.72, 1]]
