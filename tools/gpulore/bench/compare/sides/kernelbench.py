"""A KernelBench problem's model, or a solution's, built from the files as they are."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from gpulore.bench.compare.sides.programs import Loaded, Point, Program
from gpulore.bench.measure.device import open_device, require_torch
from gpulore.bench.measure.loading import load_afresh, parse_file
from gpulore.bench.measure.state import seeded
from gpulore.bench.measure.user_code import users_code
from gpulore.support.errors import GpuloreError
from gpulore.support.spelling import did_you_mean

PRECISIONS = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16"}
_SEED = 42
_PROBLEM_HINT = (
    "A KernelBench problem defines Model, get_inputs and get_init_inputs. For two functions, write FILE:FUNC."
)


@dataclass(frozen=True)
class KernelBench(Program):
    """Without a solution, it is the problem's own model. A point's values are further sizes."""

    problem: Path
    solution: Path | None = None
    sizes: Mapping[str, Any] = field(default_factory=dict)
    grad: bool = False
    precision: str = "fp32"
    copies_weights: bool = False
    """Whether the problem's weights replace those of the same name and shape that the solution drew."""

    @property
    def file(self) -> Path:
        return self.solution or self.problem

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys((self.problem, self.file)))

    @property
    def name(self) -> str:
        return "ModelNew" if self.solution else "Model"

    def moved(self, twin: Callable[[Path], Path]) -> Self:
        return replace(self, problem=twin(self.problem), solution=self.solution and twin(self.solution))

    def load(self, device: str, point: Point) -> Loaded:
        """Build it as KernelBench does: on the CPU, under one seed, and then cast to the precision."""
        torch, opened, sizes = require_torch(), open_device(device), {**self.sizes, **point}
        dtype, posed = getattr(torch, PRECISIONS[self.precision]), _load_problem(self.problem, sizes)

        def placed(values: Any) -> tuple[Any, ...]:
            """Integers stay integers, since a loss needs its labels so."""
            return tuple(
                each.to(opened.name, dtype if each.is_floating_point() else None)
                if torch.is_tensor(each)
                else each
                for each in values
            )

        def build(kind: Any) -> Any:
            with users_code(f"building {kind.__name__}"):
                with seeded(opened, _SEED):
                    arguments = placed(posed.get_init_inputs())
                with seeded(opened, _SEED):
                    return kind(*arguments).to(opened.name, dtype)

        def inputs() -> tuple[Any, ...]:
            with torch.device(opened.name):  # drawing gigabytes on the CPU would take longer than the timing
                return placed(posed.get_inputs())

        kind = posed.Model
        if self.solution:  # KernelBench runs a solution among the problem's names, and many rely on that
            solved = load_afresh(self.solution, _with_sizes(parse_file(self.solution), sizes), among=posed)
            kind = _solution_class(solved, posed, self.solution)
        model = build(kind)
        torch.set_grad_enabled(self.grad)
        if self.copies_weights:
            own = model.state_dict()
            theirs = build(posed.Model).state_dict().items()
            model.load_state_dict(
                {name: each for name, each in theirs if name in own and own[name].shape == each.shape},
                strict=False,
            )
        return Loaded(with_backward(model) if self.grad else model, inputs)


def _load_problem(path: Path, sizes: Mapping[str, Any]) -> ModuleType:
    source = parse_file(path)
    _require_names(sizes, source, path)
    posed = load_afresh(path, _with_sizes(source, sizes))
    for name in ("Model", "get_inputs", "get_init_inputs"):
        if not callable(getattr(posed, name, None)):
            raise GpuloreError(f"it defines no {name!r}", path=path, hint=_PROBLEM_HINT)
    return posed


def with_backward(model: Any) -> Callable[..., Any]:
    """A call that runs forward and backward, and leaves the parameters' gradients in place of the last ones.

    It returns the output and the inputs' gradients.
    """
    torch = sys.modules["torch"]
    weights: dict[Any, Any] = {}

    def weight_for(output: Any) -> Any:
        """Uneven, because the plain sum of a softmax or a norm has no gradient."""
        if output.shape not in weights:
            steps = torch.arange(output.numel(), device=output.device) % 1009
            weights[output.shape] = steps.cos().reshape(output.shape).to(output.dtype)
        return weights[output.shape]

    def is_float(value: Any) -> bool:
        return bool(torch.is_tensor(value) and value.is_floating_point())

    def step(*arguments: Any) -> Any:
        model.zero_grad()
        arguments = tuple(each.detach().requires_grad_() if is_float(each) else each for each in arguments)
        output = model(*arguments)
        parts = output if isinstance(output, tuple | list) else [output]
        if tracked := [part for part in parts if is_float(part) and part.requires_grad]:
            torch.autograd.backward(tracked, [weight_for(part) for part in tracked])
        return {"value": output, "gradients": [each.grad for each in arguments if is_float(each)]}

    return step


def _solution_class(solved: ModuleType, posed: ModuleType, path: Path) -> Any:
    """``ModelNew``, or else a ``Model`` of the solution's own, as in an edited copy of the problem."""
    for name in ("ModelNew", "Model"):
        if callable(kind := getattr(solved, name, None)) and kind is not getattr(posed, name, None):
            return kind
    raise GpuloreError(
        "it defines no 'ModelNew'", path=path, hint="Name the problem first, then the solution."
    )


def _assigned(statement: ast.stmt) -> set[str]:
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return set()
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _require_names(sizes: Mapping[str, Any], source: ast.Module, path: Path) -> None:
    known = sorted(set().union(*map(_assigned, source.body)))
    for name in sizes:
        if name not in known:
            hint = did_you_mean(name, known, quote=repr) or f"It sets: {', '.join(known) or 'nothing'}."
            raise GpuloreError(f"it sets no {name!r} at its top level", path=path, hint=hint)


def _with_sizes(source: ast.Module, sizes: Mapping[str, Any]) -> ast.Module:
    """The source with each size set again right after the file sets it, so that derived sizes follow."""
    body = []
    for statement in source.body:
        body.append(statement)
        for name in _assigned(statement) & sizes.keys():
            try:
                ast.literal_eval(text := repr(sizes[name]))
            except (ValueError, SyntaxError):
                hint = "Give a number, a string, or a tuple or list of those."
                raise GpuloreError(f"{name} cannot be {text}", hint=hint) from None
            body += ast.increment_lineno(ast.parse(f"{name} = {text}"), statement.lineno - 1).body
    return ast.Module(body, [])
