"""Writes the lines that correct a fault, a wait or a warm-up, and says whether they are certain to run."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from gpulore.bench.review.rules.rule import Insertion, seen_from
from gpulore.bench.review.sources import Source
from gpulore.bench.review.timeline import SOME_DEVICE, Place, Region, Step

_SIMPLE = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr)
_CONDITIONAL = (ast.IfExp, ast.BoolOp, ast.Lambda, ast.comprehension)
_NAMES_OTHER_GPUS = r"cuda:[^0]|device_map|rank|\.cuda\(\w"


class _Outline:
    """What the text of a file shows for certain, whichever way its conditions go."""

    def __init__(self, source: Source) -> None:
        self.ancestry = source.ancestry
        self.bindings: dict[str, list[ast.AST]] = defaultdict(list)
        self.deleted: set[str] = set()
        for node in ast.walk(source.tree):
            if name := _name_bound(node):
                self.bindings[name].append(node)
                self.deleted.update([name] if isinstance(getattr(node, "ctx", None), ast.Del) else [])
        self.imports: dict[str, tuple[str, int]] = {}
        """For each library that is imported at the top level under a name that nothing else takes: that
        name, and the line."""
        top: dict[ast.AST, str] = {
            alias: _imported(alias)
            for each in source.tree.body
            if isinstance(each, ast.Import)
            for alias in each.names
        }
        for node, library in top.items():
            if all(top.get(each) == library for each in self.bindings[_name_bound(node)]):
                self.imports.setdefault(library, (_name_bound(node), getattr(node, "lineno", 0)))
        self.first_use: dict[tuple[ast.AST, str, str], int] = {}
        """For each block and device, the index of the first statement that fails without that device."""
        cupy = self.imports.get("cupy", ("", 0))[0]
        for each, (parent, block, at) in source.positions.items():
            for device in _devices_needed(each, cupy) if isinstance(each, _SIMPLE) else ():
                self.first_use.setdefault((parent, block, device), at)

    def name_of(self, library: str, place: Place) -> str | None:
        name, line = self.imports.get(library, ("", place.line))
        return name if line < place.line else None

    def has_used(self, device: str, place: Place) -> bool:
        """Whether every run that gets to ``place`` has used ``device`` before."""
        return any(
            self.first_use.get((parent, block, device), at) < at
            for parent, block, at in self.ancestry(place.statement)
        )

    def has_run(self, statement: ast.stmt, place: Place) -> bool:
        """Whether every run that gets to ``place`` has run ``statement``, if each `for` has a pass."""
        around = {(parent, block): at for parent, block, at in self.ancestry(place.statement)}
        for parent, block, at in self.ancestry(statement):
            if (parent, block) in around:
                return at < around[parent, block]
            if not isinstance(parent, ast.With | ast.For):
                break
        return False

    def is_traced(self, place: Place) -> bool:
        """Whether it lies in a function that a compiler traces, where a wait may not be allowed."""
        parents = (parent for parent, _, _ in self.ancestry(place.statement))
        decorators = (each for parent in parents for each in getattr(parent, "decorator_list", ()))
        return any(re.search("jit|compile", ast.unparse(each)) for each in decorators)


_outline = lru_cache(maxsize=4)(_Outline)


def _name_bound(node: ast.AST) -> str:
    match node:
        case ast.Name(ctx=ast.Store() | ast.Del()):
            return node.id
        case ast.alias():
            return node.asname or node.name.partition(".")[0]
        case ast.arg():
            return node.arg
    return str(getattr(node, "name", None) or "")


def _imported(alias: ast.alias) -> str:
    return alias.name if alias.asname else alias.name.partition(".")[0]


def _devices_needed(statement: ast.stmt, cupy: str) -> Iterator[str]:
    nodes = list(ast.walk(statement))
    for node in () if any(isinstance(each, _CONDITIONAL) for each in nodes) else nodes:
        match node:
            case ast.Call(func=ast.Attribute(attr="cuda"), args=[], keywords=[]):
                yield "cuda"
            case ast.Call(func=ast.Attribute(attr="to"), args=[ast.Constant(value=str(device)), *_]):
                yield device.removesuffix(":0")
            case ast.Call(func=ast.Attribute(attr=function), keywords=keywords):
                root = ast.unparse(node.func).partition(".")[0]
                if root == cupy and re.match("rand|zeros|ones|full|a?s?array|arange|normal|eye", function):
                    yield "cuda"
                for each in keywords if root == "torch" else ():
                    if each.arg == "device" and isinstance(each.value, ast.Constant):
                        yield str(each.value.value).removesuffix(":0")


def _device(launch: Step) -> tuple[str, str]:
    """The kind of device, and its index unless it is the current one."""
    kind, _, index = launch.device.partition(":")
    return "cuda" if kind == SOME_DEVICE else kind, index if index not in ("0", SOME_DEVICE) else ""


def synchronisation(launch: Step, source: Source) -> str:
    """The call that waits for the device of ``launch``, with the library named as ``source`` names it."""
    kind, index = _device(launch)
    name = _outline(source).imports.get(launch.library, (launch.library,))[0]
    if launch.library == "numba":
        return "cuda.synchronize()"
    if launch.library == "cupy":
        return f"{name}.cuda.Device({index}).synchronize()"
    return f"{name}.{kind}.synchronize({index})"


def wait_before(launch: Step, read: Step) -> list[Insertion]:
    """The wait to put before a clock read. It is guarded unless the script cannot get there without a GPU."""
    place = read.place
    text = place.source.rows[place.line - 1][1].strip()
    if any(each.statement is place.statement for each in launch.stack) or text[:1] in "%":
        return []  # there is no line between the two, as with timeit and its magics
    outline = _outline(place.source)
    name = outline.name_of(launch.library, place)
    lines, doubt = (
        _block(launch, read, name or "jax") if launch.library == "jax" else _synchronise(launch, place)
    )
    if not name:
        doubt = f"`{launch.library}` is not imported at the top of the file, under a name that stays its own"
    elif outline.is_traced(place):
        doubt = "the clock is read in compiled code"
    return [Insertion(place, lines, doubt)] if lines else []


def _synchronise(launch: Step, place: Place) -> tuple[list[str], str]:
    outline, (kind, index) = _outline(place.source), _device(launch)
    call = synchronisation(launch, place.source)
    if SOME_DEVICE in launch.device and place.source.mentions(_NAMES_OTHER_GPUS):
        return [call], "the source does not say which GPU to wait for"
    if launch.library != "numba" and outline.has_used(f"{kind}:{index}" if index else kind, place):
        return [call], ""
    if launch.library != "torch" or index or kind not in ("cuda", "mps"):
        return [call], "the script may also run without that device"
    backend = f"{call.partition('.')[0]}.{'backends.mps' if kind == 'mps' else kind}"
    return [f"if {backend}.is_available():", f"    {call}"], ""


def _block(launch: Step, read: Step, jax: str) -> tuple[list[str], str]:
    """JAX waits for a value, so the result must have a name where the clock is read."""
    depth, outline = len(read.stack) - 1, _outline(read.place.source)
    beside = launch.stack[depth : depth + 1] if launch.stack[:depth] == read.stack[:depth] else ()
    for _, statement, _ in beside:
        if isinstance(statement, ast.Assign):
            target = statement.targets[0]
            parts = target.elts if isinstance(target, ast.Tuple) else [target]
            is_kept = all(isinstance(each, ast.Name) and each.id not in outline.deleted for each in parts)
            has_passes = all(loop.count for loop in launch.loops if loop not in read.loops)
            is_bound = has_passes and launch.arms == read.arms and outline.has_run(statement, read.place)
            doubt = "" if is_kept and is_bound else "the result to wait for may not have that name there"
            return [f"{jax}.block_until_ready({ast.unparse(target)})"], doubt
    return [], ""


def warm_up(first: Step, region: Region) -> list[Insertion]:
    """A loop over the call of ``first``, if the clock starts in the same code. It is only ever shown."""
    statement = seen_from(first, region).statement
    call, start = getattr(statement, "value", None), region.start
    is_beside = first.stack[: len(start.stack) - 1] == start.stack[:-1]
    if not call or not is_beside or statement is start.place.statement:
        return []
    if first.library == "jax":
        lines = [f"jax.block_until_ready({ast.unparse(call)})"]
    else:
        lines = ["for _ in range(3):", f"    {ast.unparse(call)}", synchronisation(first, start.place.source)]
    return [Insertion(start.place, lines, "one more call may change what the script computes")]
