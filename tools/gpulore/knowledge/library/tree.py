"""Finds the root of a knowledge base and lists its files. Nothing outside the root is ever read."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from gpulore.knowledge import limits
from gpulore.knowledge.library import layout
from gpulore.knowledge.library.model import Problem
from gpulore.knowledge.markdown.elements import composed
from gpulore.support.commands import command_line
from gpulore.support.errors import GpuloreError
from gpulore.support.files import read_text
from gpulore.support.git import ask_git
from gpulore.support.records import parse_json

SKILL_FILES = ("SKILL.md", "skill.md", "Skill.md", "SKILL.MD")
KNOWLEDGE_FILES = (
    layout.OWNERS,
    layout.SOURCES,
    layout.LOCK,
    layout.REFERENCE_MATRIX,
    layout.SEARCHSPACE_MATRIX,
)

_SKIPPED = frozenset(
    (".git", ".hg", ".svn", ".jj", "node_modules", "site-packages", "__pycache__", ".DS_Store", "Thumbs.db")
)
# What a killed write, vim, Emacs and macOS leave beside a file.
_LEFT_OVER = re.compile(r"\..+\.(?:[0-9a-f]{8}\.tmp|sw[m-p])|\.[_#].+|#.+#|.+~")
_SKIPPED_IF_INSIDE = frozenset(("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", ".gpulore-site.json"))
_INSTALLED = ".gpulore-install.json"


def find_root(path: Path) -> Path:
    """Return the nearest knowledge base or git repository above ``path``; else its skill or its folder."""
    if not path.exists():
        raise GpuloreError("no such file or folder", path=path, hint="Name a skills repository or a skill.")
    start = path.resolve() if path.is_dir() else path.parent.resolve()
    skill = None
    for folder in (start, *start.parents):
        is_base = any(os.path.lexists(folder / name) for name in (layout.CONFIG, *KNOWLEDGE_FILES))
        if is_base or os.path.lexists(folder / ".git"):
            if folder == start or Tree(folder).leads_to(start.relative_to(folder).as_posix()):
                return folder
            break  # a walk from here would skip `path` (git may ignore it, say) and check nothing
        if skill is None and (folder / "SKILL.md").is_file():
            skill = folder
    return skill or start


class Tree:
    """The files and skills under a root. Paths are from the root, with ``/``; the root itself is ``""``."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.prefix = os.path.join(root, "")  # noqa: PTH118
        self.paths = {"."}
        self.files: dict[str, list[str]] = {}
        """For each skill's folder, the paths of its files, relative to that folder."""
        self.skills: dict[str, str] = {}
        """The name of the SKILL.md in each skill's folder."""
        self.problems: list[Problem] = []

    def walk(self) -> Tree:
        self._walk("", None, linked=False)
        if os.path.lexists(self.prefix + layout.JOURNAL):
            from gpulore.knowledge.library.journal import is_open  # slow to import, and rarely needed

            if not is_open(self.root):
                cause = "another gpulore command is writing here, or was cut short"
                fix = "Run `gpulore check --fix`, which undoes what an unfinished command wrote."
                self.problems.append(Problem(layout.JOURNAL, 1, "unreadable", cause, fix))
        return self

    def leads_to(self, folder: str) -> bool:
        """Whether a walk would find the skills in this folder."""
        above = ""
        entries = self._entries(above)
        for name in folder.split("/"):
            if not entries or name not in entries or name in _SKIPPED or above + name in self._ignored:
                return False
            entries = self._entries(above + name)
            above += f"{name}/"
        return entries is not None and _INSTALLED not in entries

    def spelling(self, path: str) -> str | None:
        """Return ``path`` as the disk spells it, since macOS splits off accents. None if it is absent."""
        if path in self.paths:
            return path
        return None if path.isascii() else self._composed.get(composed(path))

    @cached_property
    def _composed(self) -> dict[str, str]:
        return {composed(path): path for path in self.paths if not path.isascii()}

    def holds(self, path: str) -> bool:
        """Whether ``path`` is inside the tree, and out of git's own files, once links are followed."""
        real = Path(os.path.realpath(self.prefix + path))
        return real.is_relative_to(self.root) and ".git" not in real.relative_to(self.root).parts

    def _entries(self, folder: str) -> dict[str, os.DirEntry[str]] | None:
        """List a folder. None if it is skipped, as environments, caches and gpulore's own output are."""
        try:
            with os.scandir(self.prefix + folder) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError as error:
            cause = f"cannot list this folder: {error.strerror}"
            self.problems.append(Problem(folder or ".", 1, "unreadable", cause, "Fix its permissions."))
            return None
        if folder and not _SKIPPED_IF_INSIDE.isdisjoint(entries):
            return None
        if folder and _INSTALLED in entries:
            copies = self._installed(f"{folder}/{_INSTALLED}")
            entries = {name: entry for name, entry in entries.items() if name not in copies}
        if folder and "knowledge" in entries and self._is_base(f"{folder}/"):
            if not self._is_base(""):  # inside another knowledge base, it is a copy or an example
                cause = "this folder is a knowledge base of its own, and was not checked"
                fix = f"Run `{command_line('check', folder)}`, or list it under `exclude` in gpulore.yaml."
                self.problems.append(Problem(folder, 1, "unreadable", cause, fix))
            return None
        return entries

    def _installed(self, receipt: str) -> set[str]:
        """The folders that `gpulore install` copied here. The team's own skills may lie beside them."""
        file = self.root / receipt
        with suppress(OSError, GpuloreError, TypeError, KeyError):
            if self.holds(receipt) and file.is_file() and file.stat().st_size <= limits.GENERATED_BYTES:
                return set(parse_json(read_text(file), receipt)["skills"])
        return set()

    def _is_base(self, prefix: str) -> bool:
        return any(os.path.lexists(self.prefix + prefix + name) for name in KNOWLEDGE_FILES)

    @cached_property
    def _ignored(self) -> frozenset[str]:
        """The paths that git ignores. Global patterns do not count, so that everyone gets the same result."""
        if not any(os.path.lexists(folder / ".git") for folder in (self.root, *self.root.parents)):
            return frozenset()
        options = ("--others", "--ignored", "--directory", "--exclude-standard", "-z")
        output = ask_git(self.root, "-c", f"core.excludesFile={os.devnull}", "ls-files", *options)
        listed = os.fsdecode(output or b"").split("\0")
        return frozenset() if "./" in listed else frozenset(path.rstrip("/") for path in listed)

    def _walk(self, folder: str, skill: str | None, *, linked: bool) -> None:
        """``skill`` is the folder of the enclosing skill; ``linked``, whether a symbolic link led here."""
        if folder.count("/") >= limits.NESTING:
            cause = f"folders nest more than {limits.NESTING} deep"
            self.problems.append(Problem(folder, 1, "limit", cause, "Flatten them."))
            return
        entries = self._entries(folder) or {}
        prefix = f"{folder}/" if folder else ""
        if not linked and (name := self._skill_file(prefix, entries)):
            skill = folder
            self.skills[skill], self.files[skill] = name, []
        for name, entry in entries.items():
            path = prefix + name
            if name in _SKIPPED or path in self._ignored or name == layout.JOURNAL:
                continue
            if (name[0] in ".#" or name[-1] == "~") and _LEFT_OVER.fullmatch(name):
                continue
            is_link = entry.is_symlink()
            if not (name.isascii() or self._has_utf8_name(path, skill)):
                continue
            if is_link and not self._may_follow(path, skill, linked=linked):
                continue
            self.paths.add(path)
            if entry.is_dir():
                # Any other link leads to a folder of this tree, which is walked under its real name.
                if skill is not None or not is_link or path == "knowledge":
                    self._walk(path, skill, linked=linked or is_link)
            elif skill is not None and entry.is_file():
                self.files[skill].append(path[len(skill) + 1 :] if skill else path)

    def _skill_file(self, prefix: str, entries: dict[str, os.DirEntry[str]]) -> str | None:
        for name in SKILL_FILES:
            if name in entries and prefix + name not in self._ignored:
                # A `skill.md` may be only a page about skills, so it counts only in skills/NAME/.
                return name if name == "SKILL.md" or prefix.split("/")[-3:-2] == ["skills"] else None
        return None

    def _may_follow(self, path: str, skill: str | None, *, linked: bool) -> bool:
        link = self.root / path
        if not self.holds(path):
            cause = "this symbolic link leaves the tree"
        elif not os.path.exists(link):  # noqa: PTH110 - Path.exists raises on some errors
            cause = "this symbolic link leads nowhere, or loops"
        elif link.is_dir() and link.parent.resolve().is_relative_to(link.resolve()):
            cause = "this symbolic link loops back to a folder that holds it"
        elif link.is_dir() and linked:
            cause = "this symbolic link to a folder is inside another, and could loop"
        else:
            return True
        self._report(skill, Problem(path, 1, "symlink", cause, "Replace it with a copy, or delete it."))
        return False

    def _has_utf8_name(self, path: str, skill: str | None) -> bool:
        """Report a name that is not UTF-8, as a foreign archive can leave. No record could hold it."""
        shown = os.fsencode(path).decode(errors="backslashreplace")
        if "\\x" not in shown:
            return True
        self._report(skill, Problem(shown, 1, "unreadable", "this name is not UTF-8", "Rename it."))
        return False

    def _report(self, skill: str | None, problem: Problem) -> None:
        """Record the problem if it is among skills or knowledge files. Other files are not checked."""
        parts = [self.root.name, *problem.path.split("/")]
        if skill is not None or "skills" in parts[-2:] or parts[1] in ("knowledge", layout.CONFIG):
            self.problems.append(problem)
