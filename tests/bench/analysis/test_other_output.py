"""Each command that reads a tool's output names the output of the other tools."""

import pytest

COMMANDS = ("explain", "ncu", "audit")
CUT_SHORT = {
    "explain": '{"traceEvents": [{"ph": "X", ',
    "ncu": "==PROF== Connected to process 1\n",
    "audit": '{"mean_ttft_ms": 3, ',
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("command", COMMANDS)
def test_output_that_no_command_reads_is_named(cli, tmp_path, command, encoding):
    (path := tmp_path / "out.txt").write_text("MLPerf Results Summary\n", encoding=encoding)
    result = cli(command, path)
    assert result.exit_code == 2
    assert result.stderr.startswith(f"error: {path}: not ")
    assert "it is an MLPerf log" in result.stderr


@pytest.mark.parametrize("reader", COMMANDS)
@pytest.mark.parametrize("command", COMMANDS)
def test_the_hint_names_the_right_command_and_never_the_one_that_failed(cli, tmp_path, command, reader):
    (path := tmp_path / "out.txt").write_text(CUT_SHORT[reader], encoding="utf-8")
    result = cli(command, path)
    assert result.exit_code == 2
    assert (f"`gpulore {reader}` reads it" in result.stderr) == (command != reader)
