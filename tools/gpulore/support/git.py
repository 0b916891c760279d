"""Runs git. No other module does.

It sees only the repository around the given folder, takes no optional lock and never prompts.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from gpulore.support import process
from gpulore.support.errors import GpuloreError

_LIMIT_S = 600


class GitError(GpuloreError):
    """git failed, or could not be run."""


def run_git(
    folder: Path, *arguments: str, stdin: bytes = b"", index: Path | None = None, limit_s: float = _LIMIT_S
) -> bytes:
    """Return git's output. ``index`` stands in for the repository's own index file."""
    try:
        done = process.run(**_invocation(folder, arguments, index), input=stdin, limit_s=limit_s)
    except (OSError, ValueError) as error:
        raise GitError(f"cannot run git: {error}", path=folder, hint="See that git is installed.") from None
    except process.TimeoutExpired:
        raise GitError(f"git took over {limit_s:g} s", path=folder, hint="Run it again.") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise GitError(f"git failed: {cause}", path=folder, hint="Fix that and run it again.")
    return done.stdout


def ask_git(folder: Path, *arguments: str, stdin: bytes = b"", limit_s: float = _LIMIT_S) -> bytes | None:
    """Return git's output, or None if it fails, as it does outside a repository or when it is missing."""
    try:
        return run_git(folder, *arguments, stdin=stdin, limit_s=limit_s)
    except GitError:
        return None


def supervised_git(folder: Path, *arguments: str, **streams: Any) -> AbstractContextManager[process.Process]:
    """A running git, for a caller that watches it."""
    return process.supervised(**_invocation(folder, arguments), stdin=process.DEVNULL, **streams)


def _invocation(folder: Path, arguments: Sequence[str], index: Path | None = None) -> dict[str, Any]:
    env = os.environ | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    return {
        "command": ["git", "-c", "core.fsmonitor=false", "--no-optional-locks", *arguments],
        "cwd": folder,
        "env": env | ({"GIT_INDEX_FILE": str(index)} if index else {}),
    }


def find_commit(folder: Path, revision: str) -> str | None:
    """Return the commit's full hash, or None. A revision that looks like an option is not taken for one."""
    found = ask_git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return found.decode().strip() if found and not found.startswith(b"^") else None


def require_commit(folder: Path, revision: str) -> str:
    if commit := find_commit(folder, revision):
        return commit
    hint = "Check its name. A clone in CI may need `git fetch origin main`, and then `origin/main`."
    raise GpuloreError(f"git knows no commit `{revision}` here", path=folder, hint=hint)
