"""A base that names its own layers and stages."""

import json

import pytest

from gpulore.knowledge.library.layout import CONFIG, COVERAGE, SEARCHSPACE_MATRIX

AXES = "format: 1\nlayers: [Front end, db2]\nstages: [reproduce, optimize]\n"


@pytest.fixture
def own(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    assert cli("init").exit_code == 0
    (tmp_path / CONFIG).write_text(AXES)
    assert cli("new", "debugging", "--description", "Find a bug. Use when a test fails.").exit_code == 0
    assert cli("new", "debugging", "bisect").exit_code == 0
    return tmp_path


def cell_findings(cli):
    findings = json.loads(cli("check", "--format", "json").stdout)["findings"]
    return [
        each["message"]
        for each in findings
        if not each["path"].endswith(("SKILL.md", "logs.md", "bisect.md"))
    ]


def test_the_matrix_and_the_coverage_use_them(own, cli):
    assert cli("new", "debugging", "logs", "--layer", "db2", "--stage", "optimize").exit_code == 0
    assert "| Layer | reproduce | optimize |" in (own / SEARCHSPACE_MATRIX).read_text()
    cells = json.loads((own / COVERAGE).read_text())["search_space"]
    assert [each["cell"] for each in cells if each["gap"]] == ["Front end/optimize", "db2/reproduce"]
    assert cell_findings(cli) == []


def test_a_new_stage_gets_its_column(own, cli):
    (own / CONFIG).write_text(AXES.replace("optimize", "optimize, mend"))
    assert cli("new", "debugging", "logs", "--stage", "mend").exit_code == 0
    assert "| Front end | [bisect] | | [logs] |" in (own / SEARCHSPACE_MATRIX).read_text()
    assert cell_findings(cli) == []


def test_a_name_that_the_base_lacks_is_refused(own, cli):
    assert "Use one of Front end, db2" in cli("new", "debugging", "logs", "--layer", "accelerator").stderr
    (own / CONFIG).write_text(AXES.replace("reproduce", "isolate"))
    assert "`reproduce` is not one of this base's stages" in cell_findings(cli)
