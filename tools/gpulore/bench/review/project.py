"""Finds the files to review, and the modules of the same project that they import."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gpulore.bench.review.sources import OTHER_LANGUAGES, SUFFIXES, Source, parse_source, read_source_text
from gpulore.support.errors import GpuloreError

_CLOCK_WORDS = (
    *(
        "timeit",
        "%time",
        ".time(",
        "time_ns(",
        "perf_counter",
        "process_time",
        "monotonic(",
        "now()",
        "from time ",
    ),
    *("elapsed_time", "do_bench", "Timer(", "TicToc", "topwatch(", "profiler.benchmark", "import benchmark"),
)
_CLOCK_IN_OTHER_LANGUAGES = re.compile(r"ElapsedTime|chrono|gettimeofday|clock|date \+%s|\$SECONDS|\btime ")
_GPU_WORDS = (
    "torch",
    "jax",
    "cupy",
    "triton",
    "transformers",
    "cuda",
    "vllm",
    "sglang",
    "tensorrt",
    "tensorflow",
    "onnxruntime",
)
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+(\.*)([\w.]*)[ \t]+import|import[ \t]+([\w.]+))", re.M)
_LARGEST_HELPER = 80_000  # bytes
_NOT_OURS = frozenset({"node_modules", "site-packages", "__pycache__"})


def files_under(path: Path) -> Iterator[Path]:
    """``path`` itself, or the files in it. Hidden folders and installed packages are passed over."""
    if not path.exists():
        raise GpuloreError("no such file or folder", path=path, hint="Name a script, a notebook or a folder.")
    if not path.is_dir():
        yield path
    for folder, folders, files in os.walk(path):
        if "pyvenv.cfg" in files and Path(folder) != path:
            folders.clear()
            continue
        folders[:] = sorted(each for each in folders if each[0] != "." and each not in _NOT_OURS)
        found = (
            Path(folder, each)
            for each in sorted(files)
            if each.lower().endswith((*SUFFIXES, *OTHER_LANGUAGES))
        )
        yield from filter(Path.is_file, found)


def other_language(path: Path) -> str | None:
    return OTHER_LANGUAGES.get(path.suffix.lower())


def may_time_in_other_language(text: str) -> bool:
    return bool(_CLOCK_IN_OTHER_LANGUAGES.search(text))


def _mentions_gpu(text: str) -> bool:
    return any(word in text for word in _GPU_WORDS)


def mentions_clock(text: str) -> bool:
    return any(word in text for word in _CLOCK_WORDS)


class Project:
    """Reads each imported module once."""

    def __init__(self) -> None:
        self._sources: dict[Path, Source | None] = {}
        self._found: dict[tuple[Path, str, int], Path | None] = {}

    def may_time_a_gpu(self, path: Path, text: str) -> bool:
        """A quick test, before parsing. A script may leave its clock or its GPU to a module beside it."""
        clock, gpu = mentions_clock(text), _mentions_gpu(text)
        if clock == gpu:
            return clock
        if "__main__" not in text and (path.parent / "__init__.py").exists():
            return False
        imported = (self.find(path, name or plain, len(dots)) for dots, name, plain in _IMPORT.findall(text))
        texts = (each.read_text("latin-1") for each in imported if each and each.is_file())
        return any(map(_mentions_gpu if clock else mentions_clock, texts))

    def find(self, importer: Path, name: str, level: int) -> Path | None:
        """The file or folder of a module: beside the importer, or above it within its repository."""
        key = importer, name, level
        if key not in self._found:
            self._found[key] = self._search(*key)
        return self._found[key]

    @staticmethod
    def _search(importer: Path, name: str, level: int) -> Path | None:
        folders = importer.absolute().parents
        for folder in folders[level - 1 : level] if level else folders[:4]:
            base = folder.joinpath(*name.split("."))
            bases = [base] if level else [base, folder.joinpath("src", *name.split("."))]
            for path in (
                file for each in bases for file in (each / "__init__.py", each.parent / f"{each.name}.py")
            ):
                if os.path.isfile(path) and path != importer.absolute():  # noqa: PTH113
                    return path
            if os.path.isdir(base) and (level or folder == folders[0]):  # noqa: PTH112
                return base
            if (folder / ".git").exists():
                break
        return None

    def source(self, path: Path) -> Source | None:
        """An imported module, or None if it cannot be read or is too large to be a benchmark's helper."""
        if path not in self._sources:
            self._sources[path] = None
            with suppress(GpuloreError):
                if path.is_dir():
                    self._sources[path] = Source(path, "", [], ast.Module([], []))
                elif path.stat().st_size <= _LARGEST_HELPER:
                    self._sources[path] = parse_source(path, read_source_text(path))
        return self._sources[path]
