"""One kind of rule explains the codes of every command, and names the claim behind it in one way."""

import json
import subprocess
import sys

import pytest

from gpulore.bench.probe.results import read_run
from gpulore.support.guide import MEASURED, GuideClaim
from gpulore.support.rules import COMMANDS, all_rules


def test_no_name_means_two_things():
    names = [rule.name for rule in all_rules()]
    assert len(names) == len(set(names))
    assert not set(names) & {*COMMANDS, *(rule.family for rule in all_rules())}


@pytest.mark.parametrize("name", ["wrong-unit", "idle-gpu", "launches", "source-missing", "site-link"])
def test_the_codes_of_every_command_are_explained(cli, name):
    assert cli("rule", name).stdout.startswith(f"# {name}\n\nFamily: ")


def test_a_measuring_commands_code_is_explained_on_a_bare_host():
    command = [sys.executable, "-X", "importtime", "-m", "gpulore", "rule", "launches"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not [name for name in ("torch", "gpulore.knowledge", "markdown_it") if f" {name}" in imports]


def test_a_claim_leads_to_its_innermost_section():
    assert GuideClaim.GEN_IDLE_GPU.section == "inference-benchmark-method.md#use-an-idle-gpu"


def test_the_probe_is_quoted_rightly(root):
    path = root / "knowledge/evidence/h100-1.json"
    results = read_run(json.loads(path.read_text()), str(path)).results
    said = {each.id: each.summary.lower() for each in results}
    assert all(measured in said[check] for check, measured in MEASURED.values())


def test_check_misses_a_claim_that_the_code_names_only_in_our_own_repository(cli, base):
    def missing():
        report = json.loads(cli("check", base, "--select", "rule-claim-missing", "--format", "json").stdout)
        return [each["message"] for each in report["findings"]]

    listing = base / "tools/gpulore/support/guide.py"
    listing.parent.mkdir(parents=True)
    listing.touch()
    assert missing() == []
    for metadata in base.glob("skills/*/metadata.yaml"):
        metadata.write_text(metadata.read_text().replace("  gen-idle-gpu:", "  renamed:"))
    assert missing() == ["`GuideClaim.GEN_IDLE_GPU` names the claim `gen-idle-gpu`, which no skill declares"]
    listing.unlink()
    assert missing() == []
