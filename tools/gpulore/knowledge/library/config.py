"""The settings of a knowledge base."""

from __future__ import annotations

import fnmatch
import re
from functools import cached_property

from gpulore.knowledge.library.axes import LAYERS, STAGES
from gpulore.knowledge.library.entry import Entry, frozen


@frozen
class Config(Entry):
    """gpulore.yaml, or the defaults."""

    select: tuple[str, ...] = ()
    """Rules or families to run; empty means all."""
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    """Patterns of paths that are not read as skills or documents."""
    strict: bool = False
    """Whether warnings fail the check."""
    front_matter_keys: tuple[str, ...] = ()
    """More keys that a SKILL.md may have."""
    layers: tuple[str, ...] = tuple(LAYERS)
    """The rows of the search-space matrix. ``stages`` are its columns."""
    stages: tuple[str, ...] = STAGES

    def excludes(self, path: str) -> bool:
        """Whether a pattern matches ``path`` or a folder above it. Without ``/``, it matches at any depth."""
        return bool(self.exclude) and self._excluded.match(path) is not None

    @cached_property
    def _excluded(self) -> re.Pattern[str]:
        patterns = []
        for written in self.exclude:
            pattern = written.replace("\\", "/").removesuffix("/**").rstrip("/")
            bare = pattern.removeprefix("./").lstrip("/").removeprefix("**/")
            starts = ("", "*/") if "/" not in pattern or pattern.startswith("**/") else ("",)
            forms = {bare, bare.replace("/**/", "/")}
            patterns += [start + form + end for start in starts for form in forms for end in ("", "/*")]
        return re.compile("|".join(map(fnmatch.translate, patterns)))
