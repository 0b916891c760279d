"""An experiment is a file with ``baseline``, ``candidate`` and ``make``. This only reads it."""

from __future__ import annotations

import ast
import hashlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, ValidationError, convert

from gpulore.bench.compare.checks.quality import METRICS
from gpulore.bench.compare.options import Options
from gpulore.bench.probe.checks import pairs
from gpulore.bench.probe.registry import CHECK_IDS, EXPERIMENT_IDS
from gpulore.support.errors import GpuloreError
from gpulore.support.expectation import EXPECTED, Expectation
from gpulore.support.files import read_text
from gpulore.support.guide import skill_files
from gpulore.support.records import load_record
from gpulore.support.spelling import did_you_mean

FUNCTIONS = ("baseline", "candidate", "make")
_OPTIONS = (
    *("allow", "fixed", "tolerance", "quality", "min_quality", "max_quality"),
    *("clock", "cache", "regime", "budget"),
)
_CAPABILITY = re.compile(r"capability *>= *(\d{1,3})\.(\d)")
_NEEDS = (
    'Write a list such as ["gpu", "capability>=8.0", "triton"], with the names that packages are imported by.'
)


class Expected(Struct, frozen=True, kw_only=True):
    """What an installed skill's claims expect of its experiments."""

    format: int = 1
    kind: str = "experiments"
    expect: Mapping[str, Expectation]
    """By the experiment's name: `faster` or `slower` and a factor, or `within` and a share."""


class Experiment(NamedTuple):
    name: str
    path: str
    code: str
    expect: Expectation
    question: str
    needs_gpu: bool
    capability: tuple[int, int]
    packages: tuple[str, ...]
    options: Options


def code_sha256(code: str) -> str:
    return hashlib.sha256(code.encode()).hexdigest()


def read_experiment(path: str, code: str, expect: Expectation) -> Experiment:
    name = Path(path).stem
    if not re.fullmatch(r"[a-z0-9]+([-_][a-z0-9]+)*", name) or name in set(CHECK_IDS) - set(EXPERIMENT_IDS):
        hint = "Use lower-case letters, digits and dashes, and not the name of a built-in check."
        raise GpuloreError(f"an experiment cannot be called `{name}`", path=path, hint=hint)
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        cause, line = f"not valid Python: {getattr(error, 'msg', error)}", getattr(error, "lineno", None)
        raise GpuloreError(cause, path=path, line=line, hint="Fix the file.") from None
    if missing := [each for each in FUNCTIONS if each not in set(_bound_names(tree))]:
        hint = "An experiment has `baseline`, `candidate`, and `make`, which returns their arguments."
        raise GpuloreError(f"it defines no `{missing[0]}`", path=path, hint=hint)
    needs, line = _literal(tree, "NEEDS", list[str], path) or ([], None)
    capabilities = [(int(found[1]), int(found[2])) for found in map(_CAPABILITY.fullmatch, needs) if found]
    packages = tuple(each for each in needs if each != "gpu" and not _CAPABILITY.fullmatch(each))
    for need in (each for each in packages if not each.isidentifier()):
        raise GpuloreError(f"NEEDS cannot hold {need!r}", path=path, line=line, hint=_NEEDS)
    return Experiment(
        name=name,
        path=path,
        code=code,
        expect=expect,
        question=" ".join((ast.get_docstring(tree) or "").partition("\n\n")[0].split()),
        # Timed as a CPU's, a GPU's work would not be waited for.
        needs_gpu="gpu" in needs or bool(capabilities) or re.search(r"\b(cuda|cupy)\b", code) is not None,
        capability=max(capabilities, default=(0, 0)),
        packages=packages,
        options=_options(tree, path),
    )


def built_in_experiment(name: str) -> Experiment:
    """One of ``EXPERIMENT_IDS``, from the skills that come with gpulore."""
    (file,) = skill_files(f"experiments/{name}.py")
    return read_experiment(str(file), read_text(file), pairs.EXPECTED[name])


def installed_experiments(folder: Path) -> Iterator[Experiment]:
    """Those of an installed skill, or of each skill in a folder of them."""
    for listing in sorted([*folder.glob(EXPECTED), *folder.glob(f"*/{EXPECTED}")]):
        for name, expect in load_record(listing, Expected, "experiments", 1).expect.items():
            if not expect.is_sound or Path(name).name != name:
                raise GpuloreError(f"`{name}` is damaged", path=listing, hint="Install the skill again.")
            file = listing.with_name(f"{name}.py")
            yield read_experiment(str(file), read_text(file), expect)


def _bound_names(node: ast.AST) -> Iterator[str]:
    """The names that a module binds, also under ``if`` and ``with``."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.ClassDef):
            yield child.name
        elif isinstance(child, ast.alias):
            yield child.asname or child.name
        elif isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
            yield child.id
        elif not isinstance(child, ast.expr) or isinstance(child, ast.Tuple):
            yield from _bound_names(child)


def _literal(tree: ast.Module, name: str, shape: Any, path: str) -> tuple[Any, int] | None:
    """The value that the file last gives to ``name``, and its line."""
    for node in reversed(tree.body):
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value and name in _bound_names(node):
            try:
                return convert(ast.literal_eval(node.value), shape), node.lineno
            except (ValidationError, ValueError, TypeError):
                hint = _NEEDS if name == "NEEDS" else 'Write a dict such as {"clock": "device"}.'
                cause = f"{name} cannot be read without running the file"
                raise GpuloreError(cause, path=path, line=node.lineno, hint=hint) from None
    return None


def _options(tree: ast.Module, path: str) -> Options:
    given, line = _literal(tree, "OPTIONS", dict[str, Any], path) or ({}, None)
    for key in (each for each in given if each not in _OPTIONS):
        hint = did_you_mean(key, _OPTIONS) or f"Choose from {', '.join(_OPTIONS)}."
        raise GpuloreError(f"OPTIONS cannot hold {key!r}", path=path, line=line, hint=hint)
    for key in given.keys() & {"allow", "fixed"}:
        given[key] = list(map(str, given[key] if isinstance(given[key], list | tuple) else [given[key]]))
    try:
        options = convert(given, Options)
    except (ValidationError, GpuloreError) as error:
        cause = getattr(error, "cause", str(error).replace("`$.", "`"))
        hint = getattr(error, "hint", None) or "These are the arguments of `gpulore.compare`."
        raise GpuloreError(f"in OPTIONS, {cause}", path=path, line=line, hint=hint) from None
    if options.quality not in (None, *METRICS):
        hint = f"Choose from {', '.join(METRICS)}."
        raise GpuloreError(
            f"in OPTIONS, quality cannot be {options.quality!r}", path=path, line=line, hint=hint
        )
    return options
