import codecs
import json
import os
import shutil
import subprocess
import sys

import jsonschema
import pytest

from gpulore.knowledge.derived import coverage, generated
from gpulore.knowledge.library.layout import COVERAGE, COVERAGE_PAGE, SOURCES
from gpulore.knowledge.library.loader import load
from gpulore.knowledge.yaml.schema import read_schema
from tests.files import git, snapshot, write
from tests.knowledge.publish.team import GUIDE, METADATA, SHA256, add_to_guide, commit, edit, recorded


def stale(root):
    return sorted(generated.stale(load(root)))


def test_the_record_describes_the_base(team):
    record = recorded(team)
    (reference,) = record["references"]
    assert len(reference.pop("inputs_sha256")) == 64
    assert reference == {
        "id": "flushing",
        "skill": "timing",
        "path": GUIDE,
        "source_revision": None,
        "version": "1.0.0",
        "owner": "kernels",
        "status": "candidate",
        "empirical": "not_run",
        "open_conditions": [],
        "scope": "general",
        "section": "Timing",
        "cells": ["accelerator/observe", "accelerator/verify"],
        "sources": ["manual", "timer"],
        "checks": {"cache-state": {"reproduced": ["H100"]}, "run-order": {"reproduced": ["H100"]}},
        "claims": {"pinned": 1, "unpinned": 1, "probed": 1, "recorded": 0, "reported": 1, "advice": 1},
    }
    assert [each["cell"] for each in record["search_space"] if not each["gap"]] == reference["cells"]
    assert record["skills"][0]["files"] == ["PROVENANCE.md", "SKILL.md", "references/flushing.md"]
    assert (team / COVERAGE_PAGE).read_text("utf-8").count("\ngap\n") == 28


def test_generate_prints_the_totals_that_the_records_leave_out(cli, team):
    assert "5 claims and 2 sources (1 pinned). 28 of the 30 cells are gaps." in cli("generate", team).stdout
    found = json.loads(cli("generate", team, "--check", "--format", "json").stdout)["coverage"]
    assert (len(found["gaps"]), found["claims"]["pinned"]) == (28, 1)
    assert found["sources"] == [
        {"id": "manual", "pinned": False, "claims": ["clocks"]},
        {"id": "timer", "pinned": True, "claims": ["flush"]},
    ]
    assert found["checks"][0] == {
        "id": "cache-state",
        "claims": ["flush", "nine"],
        "outcomes": {"reproduced": ["H100"]},
    }


def test_records_satisfy_the_schema(team, root):
    for base in (team, root):
        jsonschema.validate(recorded(base), read_schema("coverage"))


def test_a_deprecated_reference_fills_no_gap(team):
    edit(team, METADATA, "status: candidate", "status: deprecated")
    assert len(coverage.coverage(load(team)).gaps) == 30


def test_another_process_in_another_folder_writes_the_same_bytes(team, tmp_path):
    copy = shutil.copytree(team, tmp_path / "élsewhere")
    (copy / COVERAGE).unlink()
    shutil.rmtree(copy / "docs")
    environment = os.environ | {"PYTHONHASHSEED": "7", "LC_ALL": "C"}
    subprocess.run([sys.executable, "-m", "gpulore", "generate"], cwd=copy, env=environment, check=True)
    assert snapshot(copy) == snapshot(team)


@pytest.mark.parametrize(
    "save",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: codecs.BOM_UTF8 + data,
        lambda data: data.decode().encode("utf-16"),
    ],
    ids=["crlf", "bom", "utf-16"],
)
def test_how_files_are_saved_leaves_the_records_fresh(team, save):
    for path, data in snapshot(team).items():
        (team / path).write_bytes(save(data))
    assert stale(team) == []


def test_how_yaml_is_spelled_leaves_the_records_fresh(team):
    edit(team, SOURCES, SHA256, SHA256.upper())
    edit(team, METADATA, "version: 1.0.0", "# a comment\n    version: '1.0.0'")
    assert stale(team) == []


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (GUIDE, "Candidate guidance.", "Candidate advice."),
        (METADATA, "A GPU.", "Two GPUs."),
        (METADATA, "neither side", "both sides"),
    ],
)
def test_a_references_text_metadata_and_claims_are_in_its_digest(team, path, old, new):
    edit(team, path, old, new)
    assert stale(team) == [COVERAGE]


def test_a_rebase_and_a_squash_leave_the_records_fresh(cli, team):
    commit(team, "Start")
    git(team, "switch", "--create", "topic")
    add_to_guide(team, "One more sentence.")
    sources = commit(team, "Change the sources")
    assert cli("generate", team, "--source-revision", "HEAD").exit_code == 0
    assert recorded(team)["references"][0]["source_revision"] == sources
    commit(team, "Generate")
    git(team, "switch", "main")
    write(team, {"README.md": "Unrelated.\n"})
    commit(team, "Move on")
    git(team, "rebase", "main", "topic")
    assert cli("generate", team, "--check").exit_code == 0
    git(team, "switch", "main")
    git(team, "merge", "--squash", "topic")
    commit(team, "Squash")
    assert cli("generate", team).output.count("fresh") == 2
    assert git(team, "status", "--short") == ""


def test_a_source_revision_must_hold_the_same_inputs(cli, team):
    commit(team, "Start")
    cli("generate", team, "--source-revision", "HEAD")
    add_to_guide(team, "Not committed.")
    before = recorded(team)
    for revision, why in [
        ("HEAD", "differ from those of HEAD"),
        ("nowhere", "no commit"),
        ("--all", "no commit"),
    ]:
        result = cli("generate", team, f"--source-revision={revision}")
        assert (result.exit_code, why in result.stderr, recorded(team)) == (2, True, before)
    cli("generate", team)
    assert recorded(team)["references"][0]["source_revision"] is None


def test_check_reports_a_hand_edit_and_generate_undoes_it(cli, team):
    before = snapshot(team)
    edit(team, COVERAGE, '"candidate"', '"accepted"')
    result = cli("generate", team, "--check", "--format", "json")
    assert result.exit_code == 1
    assert [record["state"] for record in json.loads(result.stdout)["records"]] == ["stale", "fresh"]
    assert snapshot(team) != before
    assert cli("generate", team).exit_code == 0
    assert snapshot(team) == before


def test_nothing_is_written_while_there_are_errors(cli, team):
    add_to_guide(team, "A marker without a claim.[^nothing]")
    before = snapshot(team)
    result = cli("generate", team)
    assert (result.exit_code, f"{GUIDE}:5" in result.stdout) == (1, True)
    assert snapshot(team) == before


def test_no_record_is_written_through_a_link_that_leaves_the_tree(cli, team, tmp_path):
    shutil.rmtree(team / "docs")
    (tmp_path / "elsewhere").mkdir()
    (team / "docs").symlink_to(tmp_path / "elsewhere")
    assert cli("generate", team).exit_code != 0
    assert snapshot(tmp_path / "elsewhere") == {}


def test_a_folder_that_is_no_base_gets_no_records(cli, tmp_path):
    result = cli("generate", tmp_path)
    assert (result.exit_code, "gpulore init" in result.stderr, snapshot(tmp_path)) == (2, True, {})
