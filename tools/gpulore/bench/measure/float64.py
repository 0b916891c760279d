"""Runs a call with every torch operation widened to float64."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map

from gpulore.bench.measure import values

_NARROW = (torch.float32, torch.float16, torch.bfloat16)
_CASTS = ("float", "half", "bfloat16")
_GETTERS_OF_VALUES = ("data", "T", "mT", "H", "mH")
_ON_THE_ORIGINAL = ("backward", "grad", "requires_grad_", "retain_grad", "register_hook", "__set__")


class Widening(TorchFunctionMode):  # type: ignore[misc]
    """Gives each operation float64 twins of its arguments. Gradients flow back to the originals."""

    def __init__(self) -> None:
        super().__init__()
        self._twins: dict[int, tuple[Any, Any]] = {}

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name in ("data_ptr", "__dlpack__") or _is_custom(func):
            raise TypeError("it runs a kernel of its own")
        if name in _ON_THE_ORIGINAL or (
            name == "__get__" and func.__self__.__name__ not in _GETTERS_OF_VALUES
        ):
            return func(*args, **kwargs)
        args, kwargs = tree_map(self._widen, (args, kwargs))
        return args[0].double() if name in _CASTS else func(*args, **kwargs)

    def _widen(self, value: Any) -> Any:
        if isinstance(value, torch.dtype):
            return torch.float64 if value in _NARROW else value
        if not isinstance(value, torch.Tensor) or value.dtype not in _NARROW:
            return value
        if id(value) not in self._twins:
            with torch.enable_grad():
                self._twins[id(value)] = value, value.double()
        return self._twins[id(value)][1]

    def write_back(self) -> None:
        """Pass on to the originals what was written to their twins."""
        for original, twin in self._twins.values():
            if not values.same(original, narrow := twin.detach().to(original.dtype)):
                values.write(original, narrow)
        self._twins.clear()


def _is_custom(func: Any) -> bool:
    module = getattr(func, "__module__", None) or ""
    return module.startswith("torch._ops.") and module != "torch._ops.aten"


@contextmanager
def intercepting(mode: Any) -> Iterator[None]:
    """Compiled code runs eagerly meanwhile, or the mode would make it compile again."""
    with ExitStack() as stack:
        if "torch._dynamo" in sys.modules:
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        stack.enter_context(mode)
        yield


def call_widened(call: Callable[[], Any]) -> Any:
    mode = Widening()
    with intercepting(mode):
        output = call()
    mode.write_back()
    return output
