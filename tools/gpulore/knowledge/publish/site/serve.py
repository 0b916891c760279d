"""A preview on this machine that reloads when a file changes."""

from __future__ import annotations

import mimetypes
from collections.abc import Callable
from pathlib import Path

from mkdocs.livereload import LiveReloadServer

from gpulore.knowledge.library.model import Library
from gpulore.knowledge.publish.site.settings import MKDOCS_FILE
from gpulore.support.errors import GpuloreError

HOST = "127.0.0.1"


def declare_charsets() -> None:
    """Have this process serve the raw text files as UTF-8. A browser would otherwise guess."""
    for suffix, kind in {".md": "markdown", ".txt": "plain", ".yaml": "plain"}.items():
        mimetypes.add_type(f"text/{kind}; charset=utf-8", suffix)


def serve(library: Library, out: Path, port: int, rebuild: Callable[[], None]) -> None:
    """Serve until interrupted. ``rebuild`` reports its own failures, and the last good site stays up."""
    declare_charsets()
    server = LiveReloadServer(builder=rebuild, host=HOST, port=port, root=str(out.resolve()))
    server.error_handler = lambda code: (out / "404.html").read_bytes() if code == 404 else None
    # Not the root itself: the watcher polls, and would walk the site, .git and any virtual environment.
    tops = {skill.path_of(file).partition("/")[0] for skill in library.skills for file in skill.files}
    for name in sorted(tops | {"docs", "knowledge", MKDOCS_FILE}):
        if (library.root / name).exists():
            server.watch(str(library.root / name))
    try:
        server.serve()  # type: ignore[no-untyped-call]
    except OSError as error:
        raise GpuloreError(
            f"cannot listen on port {port}: {error.strerror}", hint="Pass another --port."
        ) from None
    finally:
        server.shutdown()
