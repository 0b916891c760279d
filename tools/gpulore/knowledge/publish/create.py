"""Writes the files of a new knowledge base, skill or reference. ``scaffold`` makes their text."""

from __future__ import annotations

from pathlib import Path

from gpulore.knowledge.library.cache import Cache
from gpulore.knowledge.library.journal import transaction
from gpulore.knowledge.library.layout import OWNERS
from gpulore.knowledge.library.loader import load
from gpulore.knowledge.library.model import Library, Reference
from gpulore.knowledge.library.tree import find_root
from gpulore.knowledge.library.writing import write_files
from gpulore.knowledge.publish.scaffold import Request, base_files, new_files
from gpulore.knowledge.rules.registry import RULES
from gpulore.knowledge.rules.repairs import editing, repair
from gpulore.support.errors import GpuloreError


def start_base(path: Path, owner: str) -> tuple[Library, list[str]]:
    """Make ``path`` a knowledge base. Return what it held before, and the paths written."""
    root = own_root(path)
    with transaction(root):
        library = load(root)
        texts = base_files(library, owner)
        write_files(root, texts)
    return library, list(texts)


def own_root(path: Path) -> Path:
    """``path`` as the root of a knowledge base, which must not lie inside another."""
    root = path.resolve()
    outer = find_root(next(folder for folder in (root, *root.parents) if folder.exists()))
    if outer != root and (outer / OWNERS).exists() and not (root / ".git").exists():
        raise GpuloreError(f"it lies inside the knowledge base {outer}", path=path, hint="Use `gpulore new`.")
    root.mkdir(parents=True, exist_ok=True)
    return root


def add_skill_or_reference(root: Path, request: Request) -> tuple[list[str], list[Reference]]:
    """Write what was requested. Return the paths written, and the references that were declared."""
    with editing(root) as library:
        require_base(library)
        texts = new_files(library, request)
        write_files(root, texts)
        known = {reference.file for reference in library.references}
        declared = [reference for reference in load(root).references if reference.file not in known]
        return sorted({*texts, *refresh_records(root)}), declared


def refresh_records(root: Path, cache: Cache | None = None) -> list[str]:
    """Lay out the shared files, and write the records if the base has no errors. Return the changed paths."""
    return repair(root, [rule for rule in RULES.values() if rule.family == "records"], cache or Cache(None))


def require_base(library: Library) -> None:
    if not library.adopted:
        raise GpuloreError(
            "there is no knowledge base here", path=library.root, hint="Run `gpulore init` first."
        )
