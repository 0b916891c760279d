"""What holds for the options and the failures of every command."""

import json
import pickle

import click
import pytest
from click.testing import CliRunner

from gpulore import GpuloreError
from gpulore.bench.measure.child import ChildError
from gpulore.cli import main
from gpulore.cli._output import print_json

COMMANDS = {name: main.get_command(None, name) for name in main.list_commands(None)}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_second_value_is_refused_and_never_dropped(cli, name):
    for option in COMMANDS[name].params:
        if isinstance(option, click.Option) and not (option.multiple or option.is_flag):
            flag = option.opts[0]
            result = cli(name, flag, *["first"] * option.nargs, flag, *["second"] * option.nargs)
            assert result.exit_code == 2
            assert result.stderr.startswith(f"error: {flag} takes one value")


@pytest.mark.parametrize("flag", ["--set", "--candidate-env"])
def test_a_second_value_for_a_name_is_refused(cli, flag):
    assert f"{flag} n takes one value" in cli("compare", flag, "n=1", flag, "m=1", f"{flag}=n=2").stderr


def test_the_same_value_twice_counts_once(cli):
    assert "a.json: cannot read it" in cli("probe", "--from", "a.json", "--from", "a.json").stderr


@pytest.mark.parametrize("name", [*COMMANDS, "no-such-command"])
def test_bad_usage_is_json_when_json_was_asked_for(cli, name):
    result = cli(name, "--no-such-option", "--format=json")
    error = json.loads(result.stdout)["error"]
    assert (result.exit_code, error["kind"], error["side"], error["traceback"]) == (2, "usage", None, None)
    assert "no-such" in error["message"]
    assert not cli(name, "--no-such-option").stdout


def test_a_scripts_own_options_are_not_ours(cli):
    assert not cli("review", "--run", "absent.py", "--", "--format", "json", "--format", "csv").stdout


@pytest.mark.parametrize(
    ("failure", "status", "kind", "traceback"),
    [
        (GpuloreError("no", kind="raised", side="candidate", traceback="theirs"), 2, "raised", "theirs"),
        (GpuloreError("no"), 2, "input", ""),
        (OSError(28, "no"), 2, "system", "in fail"),
        (KeyError("no"), 2, "internal", "in fail"),
        (KeyboardInterrupt(), 130, "interrupted", ""),
    ],
)
def test_a_failure_joins_the_result_in_one_document(monkeypatch, failure, status, kind, traceback):
    def fail(**_):
        print_json({"rules": []})
        raise failure

    monkeypatch.setattr(COMMANDS["rule"], "callback", fail)
    result = CliRunner().invoke(main, ["rule", "--format", "json"])
    document = json.loads(result.stdout)
    assert (result.exit_code, list(document), document["error"]["kind"]) == (status, ["rules", "error"], kind)
    assert document["error"]["side"] == getattr(failure, "side", None)
    assert traceback in (document["error"]["traceback"] or "")


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
@pytest.mark.parametrize(
    "error", [GpuloreError("no", path="a", kind="k", side="s", traceback="t"), ChildError("no", "hung", "t")]
)
def test_an_error_survives_pickling(error, protocol):
    copy = pickle.loads(pickle.dumps(error, protocol))
    assert (type(copy), copy.args, vars(copy)) == (type(error), error.args, vars(error))
