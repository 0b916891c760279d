"""Child processes and git."""

import signal
import subprocess
import sys

import pytest

from gpulore.support import process
from gpulore.support.git import GitError, ask_git, require_commit, run_git
from tests.files import git, write


def test_a_hooks_variables_reach_neither_git_nor_any_other_child(tmp_path, monkeypatch):
    commits = {}
    for name in ("hooked", "asked"):
        git(write(tmp_path / name, {name: ""}), "init")
        git(tmp_path / name, "add", ".")
        git(tmp_path / name, "commit", "--message", name)
        commits[name] = git(tmp_path / name, "rev-parse", "HEAD")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "hooked/.git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / "hooked/.git/index"))
    asked = tmp_path / "asked"
    assert require_commit(asked, "HEAD") == commits["asked"]
    assert process.run("git ls-files", shell=True, cwd=asked, limit_s=60).stdout == b"asked\n"
    assert run_git(asked, "ls-files", index=tmp_path / "empty-index") == b""


def test_a_missing_git_is_an_error_or_no_answer(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert ask_git(tmp_path, "--version") is None
    with pytest.raises(GitError, match="git is installed"):
        run_git(tmp_path, "--version")


def sleep_for_ever():
    process.run("echo started; sleep 600 & sleep 600", shell=True, stdout=None, limit_s=None)


def test_terminating_the_parent_ends_what_it_runs():
    with process.supervised(process.python_command(sleep_for_ever), stdout=process.PIPE) as parent:
        assert parent.stdout.readline() == b"started\n"
        parent.terminate()
        assert parent.communicate(timeout=60)[0] == b""  # the pipe closes only when both sleepers are gone


def test_a_signal_while_the_child_starts_ends_it_too(monkeypatch):
    children, start = [], subprocess.Popen

    def interrupted(*args, **options):
        children.append(start(*args, **options))
        signal.getsignal(signal.SIGTERM)(signal.SIGTERM, None)
        return children[0]

    monkeypatch.setattr(subprocess, "Popen", interrupted)
    with pytest.raises(SystemExit):
        process.run(["sleep", "5"], limit_s=None)
    assert children[0].poll() == -signal.SIGKILL


def test_review_stops_a_script_that_does_not_end(cli, tmp_path):
    script = write(tmp_path, {"hangs.py": "import time\ntime.sleep(600)\n"}) / "hangs.py"
    result = cli("review", "--run", "--timeout", "0.2", script)
    assert (result.exit_code, "did not end within 0.2 s" in result.stderr) == (2, True)


def test_it_needs_only_the_standard_library(root):
    code = "import sys; sys.path.append(sys.argv[1]); import gpulore.support.git"
    assert not process.run([sys.executable, "-I", "-S", "-c", code, root / "tools"], limit_s=60).stderr
