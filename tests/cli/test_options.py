"""What holds for the options of every command."""

import click
import pytest

from gpulore.cli import main

OUTPUTS = {"--out", "--html", "--to"}
REPEATABLE = {("sweep", "--from"), ("ncu", "--run")}
INPUTS = [
    (name, option.opts[0])
    for name in main.list_commands(None)
    for option in main.get_command(None, name).params
    if isinstance(option, click.Option)
    and option.metavar in ("FILE", "FILE:FUNC", "PATH", "DIR")
    and option.opts[0] not in OUTPUTS
    and (name, option.opts[0]) not in REPEATABLE
]


@pytest.mark.parametrize(("command", "flag"), INPUTS)
def test_a_second_input_is_refused_and_never_dropped(cli, command, flag):
    result = cli(command, flag, "first", flag, "second")
    assert result.exit_code == 2
    assert result.stderr.startswith(f"error: {flag} ")
    assert "once for each" in result.stderr


def test_the_same_input_twice_counts_once(cli):
    assert (
        "absent.json: cannot read it" in cli("probe", "--from", "absent.json", "--from", "absent.json").stderr
    )
