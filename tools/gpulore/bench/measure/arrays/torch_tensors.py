"""torch's tensors."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any

from gpulore.bench.measure.arrays.base import Library, Memory


class Torch(Library):
    module, array_type = "torch", "Tensor"

    def copy(self, array: Any) -> Any:
        if self.is_writable(array):
            return sys.modules["torch"].Tensor.detach(array).clone()  # the instance may override its methods
        if not (array.is_meta or _is_freed(array)):
            with suppress(RuntimeError, TypeError, ValueError):
                dense = array.dequantize() if array.is_quantized else array.detach().to_dense()
                plain = sys.modules["torch"].empty(dense.shape, dtype=dense.dtype, device=dense.device)
                return plain.copy_(dense)
        return None

    def is_writable(self, array: Any) -> bool:
        is_dense = array.layout is sys.modules["torch"].strided and not (
            array.is_nested or array.is_quantized
        )
        return is_dense and not (array.is_meta or is_subclass(array) or _is_freed(array))

    def vary(self, array: Any, copy: Any) -> Any:
        """The address and the version counter stay, so a cache that is keyed by them is exposed."""
        torch = sys.modules["torch"]
        repeats = tuple(slice(0, 1) if stride == 0 else slice(None) for stride in array.stride())
        with torch.inference_mode(array.is_inference()):
            array.data[repeats].copy_(copy[repeats])
        torch.clear_autocast_cache()  # it keeps the casts of old values
        return array

    def widen(self, array: Any) -> Any:
        return array.double() if array.is_floating_point() and array.element_size() > 1 else array

    def memory(self, array: Any) -> Memory | None:
        if self.is_writable(array):
            with suppress(RuntimeError):  # it is an output of a CUDA graph that has run again
                size = array.element_size()
                return Memory(
                    array.data_ptr(), tuple(array.shape), tuple(size * n for n in array.stride()), size
                )
        return None

    def dense_copy(self, array: Any, order: tuple[int, ...]) -> Any:
        return array.permute(order).clone(memory_format=sys.modules["torch"].contiguous_format)

    def device(self, array: Any) -> str:
        return str(array.device)


def _is_freed(tensor: Any) -> bool:
    """FSDP frees a parameter's memory between uses and keeps its shape. Reading it then is a crash."""
    with suppress(RuntimeError):  # a sparse tensor has no storage
        return bool(tensor.numel()) and not tensor.untyped_storage().nbytes()
    return False


def local_part(value: Any) -> Any:
    """This rank's shard of a distributed tensor. Any other value stays as it is."""
    return getattr(value, "_local_tensor", value) if is_subclass(value) else value


def whole(value: Any) -> Any:
    """A distributed tensor gathered from all ranks. Any other value stays as it is."""
    return value.full_tensor() if local_part(value) is not value else value


def cuda_torch() -> Any:
    """torch, if it is in use on a GPU. It then holds the copies of other libraries' arrays there."""
    torch = sys.modules.get("torch")
    return torch if torch and torch.cuda.is_initialized() else None


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_parameter(value: Any) -> bool:
    return is_tensor(value) and isinstance(value, sys.modules["torch"].nn.Parameter)


def is_subclass(value: Any) -> bool:
    """Whether it is a subclass of tensor, whose own code could put work off until it is read."""
    torch = sys.modules.get("torch")
    return torch is not None and is_tensor(value) and type(value) not in (torch.Tensor, torch.nn.Parameter)
