"""The FLOPs and bytes of one call of a PyTorch operator, from its arguments' shapes and types.

Both are the least that the call needs. Each input is read once and each output written once. A multiply-add
is two FLOPs, and only products, convolutions and attention have their FLOPs counted.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import zip_longest
from math import prod
from typing import Any, NamedTuple

ITEM_BYTES = {
    **dict.fromkeys(("bool", "int8", "uint8"), 1),
    **dict.fromkeys(("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"), 1),
    **dict.fromkeys(("int16", "float16", "bfloat16"), 2),
    **dict.fromkeys(("int32", "float32"), 4),
    **dict.fromkeys(("int64", "float64"), 8),
}


class Operand(NamedTuple):
    """A tensor argument. ``dtype`` is torch's name for its type, such as ``bfloat16``."""

    shape: tuple[int, ...]
    dtype: str
    strides: tuple[int, ...] | None = None

    @property
    def bytes(self) -> int:
        """An expanded dimension, whose stride is 0, is stored once."""
        sizes = zip_longest(self.shape, self.strides or ())
        return prod(min(size, 1) if step == 0 else size for size, step in sizes) * ITEM_BYTES[self.dtype]


class Cost(NamedTuple):
    """None where it is unknown. ``dtype`` is that of the factors, which decides the peak rate."""

    flops: int | None = None
    bytes: int | None = None
    dtype: str | None = None


def operator_cost(name: str, args: Sequence[object], kwargs: Mapping[str, object] | None = None) -> Cost:
    """The cost of a call of ``aten::mm``, or ``aten.mm.default``, with these arguments.

    Give a tensor as an ``Operand``, any other argument as it is, and ``...`` for one that was not recorded.
    """
    namespace, short, *_ = *name.replace("::", ".").split("."), ""
    if namespace != "aten" or not (known := _OPERATORS.get(short)):
        return Cost()
    formula, parameters = known
    named = dict(zip(parameters.split(), args, strict=False)) | dict(kwargs or {})
    try:
        return formula(**{key: value for key, value in named.items() if value is not None})
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return Cost()  # an argument that the formula needs is missing, or of a form that it does not cover


def _bytes(values: Iterable[object]) -> int:
    return sum(value.bytes for value in values if isinstance(value, Operand))


def _broadcast(*shapes: Sequence[int]) -> int:
    """How many elements these shapes have once they are broadcast together."""
    columns = zip_longest(*map(reversed, shapes), fillvalue=1)
    return prod(max(sizes) if all(sizes) else 0 for sizes in columns)


def _flag(value: object) -> bool:
    if value is ...:
        raise ValueError("not recorded")
    return bool(value)


def _product(a: Operand, b: Operand, bias: object = None, out_dtype: object = None, **_: Any) -> Cost:
    *a_batch, m, k = a.shape if len(a.shape) > 1 else (1, *a.shape)
    *b_batch, inner, n = b.shape if len(b.shape) > 1 else (*b.shape, 1)
    if k != inner:  # a packed type, with several values in an element
        return Cost()
    outputs = _broadcast(a_batch, b_batch) * m * n
    written = ITEM_BYTES.get(str(out_dtype).removeprefix("torch.")) or ITEM_BYTES[a.dtype]
    return Cost(2 * outputs * k, _bytes((a, b, bias)) + outputs * written, a.dtype)


def _linear(a: Operand, weight: Operand, bias: object = None, **_: Any) -> Cost:
    return _product(a, Operand(weight.shape[::-1], weight.dtype), bias)


def _each(value: Any, dimensions: int) -> list[int]:
    """A convolution's setting for each dimension. One number stands for all."""
    values = [value] if isinstance(value, int) else list(value)
    return values * dimensions if len(values) == 1 else values


def _convolution(
    x: Operand,
    weight: Operand,
    *,
    bias: object = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    transposed: object = False,
    output_padding: Any = 0,
    groups: int = 1,
    **_: Any,
) -> Cost:
    window = weight.shape[2:]
    n = len(window)
    batch, sizes = prod(x.shape[: -n - 1]), x.shape[-n:]
    settings = (_each(value, n) for value in (stride, padding, dilation, output_padding))
    axes = list(zip(sizes, window, *settings, strict=True))
    if _flag(transposed):  # the weights are applied once for each place of the input
        made = prod((size - 1) * s - 2 * p + d * (k - 1) + extra + 1 for size, k, s, p, d, extra in axes)
        places, channels = prod(sizes), weight.shape[1] * groups
    else:
        made = prod((size + 2 * p - d * (k - 1) - 1) // s + 1 for size, k, s, p, d, _ in axes)
        places, channels = made, weight.shape[0]
    written = batch * channels * made * ITEM_BYTES[x.dtype]
    return Cost(2 * batch * places * prod(weight.shape), _bytes((x, weight, bias)) + written, x.dtype)


def _transposed_convolution(**arguments: Any) -> Cost:
    return _convolution(**arguments, transposed=True)


def _convolution_backward(
    gradient: Operand, x: Operand, weight: Operand, transposed: object, output_mask: Any, **_: Any
) -> Cost:
    """The gradient of the input and that of the weights each cost as much as the forward pass."""
    places = x if _flag(transposed) else gradient
    forward = 2 * prod(places.shape) // places.shape[1] * prod(weight.shape)
    passes = sum(map(bool, output_mask[:2]))
    return Cost(passes * forward, gradient.bytes + passes * _bytes((x, weight)), x.dtype)


def _attention(
    q: Operand,
    k: Operand,
    v: Operand,
    *,
    gradient: Operand | None = None,
    is_causal: object = False,
    mask: object = None,
    sequence_axis: int = -2,
    from_the_end: bool = False,
    **rest: Any,
) -> Cost:
    """Two products forward, and five backward, where the scores are worked out again."""
    ragged = [rest.get(key) for key in ("offsets", "used")]
    windows = [rest.get(key, -1) for key in ("window_size", "window_size_left")]
    if any(isinstance(each, Operand) for each in ragged) or windows != [-1, -1]:
        return Cost()  # the work depends on values
    queries, keys = q.shape[sequence_axis], k.shape[sequence_axis]
    pairs = queries * keys
    if _flag(is_causal):  # a triangle, which starts at the first query and key, or ends at the last
        side = min(queries, keys)
        whole_rows = (keys if from_the_end else queries) - side
        pairs = side * (side + 1) // 2 + whole_rows * side
    heads = prod(q.shape[:-1]) // queries
    output = heads * queries * v.shape[-1] * ITEM_BYTES[q.dtype]
    scores, values, passes = (3, 2, 2) if gradient else (1, 1, 1)
    flops = 2 * heads * pairs * (scores * q.shape[-1] + values * v.shape[-1])
    return Cost(flops, passes * (_bytes((q, k, v)) + output) + _bytes([mask]), q.dtype)


def _flash_attention(**arguments: Any) -> Cost:
    return _attention(**arguments, sequence_axis=-3, from_the_end=True)


def _efficient_attention(mask_type: object = 0, **arguments: Any) -> Cost:
    return _attention(**arguments, is_causal=mask_type, sequence_axis=-3, from_the_end=mask_type == 2)


def _elementwise(result: str | None = None, *, in_place: bool = False) -> Callable[..., Cost]:
    """``result`` is the output's type, where that is not the widest of the inputs'."""

    def formula(**arguments: Any) -> Cost:
        tensors = [value for key, value in arguments.items() if isinstance(value, Operand) and key != "out"]
        widest = max(tensors, key=lambda t: (bool(t.shape), "float" in t.dtype, ITEM_BYTES[t.dtype]))
        size = ITEM_BYTES[tensors[0].dtype if in_place else result or widest.dtype]
        return Cost(None, _bytes(tensors) + _broadcast(*(tensor.shape for tensor in tensors)) * size)

    return formula


def _touched_once(**arguments: Any) -> Cost:
    """A copy, a fill or a reduction. The last one's small result is left out."""
    return Cost(None, _bytes(arguments.values()) or None)


def _normalisation(x: Operand, to_float: object = False, gradient: object = None, **_: Any) -> Cost:
    written = prod(x.shape) * (4 if _flag(to_float) else ITEM_BYTES[x.dtype])
    return Cost(None, _bytes((x, gradient)) + written)


_POINTWISE = (
    "abs add addcdiv addcmul clamp clamp_max clamp_min cos div erf exp gelu gelu_backward hardswish hardtanh "
    "leaky_relu lerp log masked_fill maximum minimum mul native_dropout_backward neg pow reciprocal relu "
    "rsqrt rsub sigmoid sigmoid_backward silu silu_backward sin sqrt sub tanh tanh_backward "
    "threshold_backward where _softmax_backward_data _log_softmax_backward_data"
)
_CONVOLUTION = "x weight bias stride padding dilation"
_FORMULAS: Sequence[tuple[str, Callable[..., Cost], str]] = (
    # The operators, their formula, and its names for their arguments in order; "-" is one that it ignores.
    ("mm bmm mv dot matmul _int_mm", _product, "a b"),
    ("addmm baddbmm addmv _addmm_activation", _product, "bias a b"),
    ("_scaled_mm", _product, "a b - - bias - out_dtype"),
    ("linear", _linear, "a weight bias"),
    ("convolution _convolution", _convolution, f"{_CONVOLUTION} transposed output_padding groups"),
    ("conv1d conv2d conv3d cudnn_convolution_relu", _convolution, f"{_CONVOLUTION} groups"),
    ("cudnn_convolution", _convolution, "x weight padding stride dilation groups"),
    (
        "miopen_convolution miopen_depthwise_convolution",
        _convolution,
        "x weight bias padding stride dilation groups",
    ),
    ("_conv_depthwise2d conv_depthwise3d", _convolution, "x weight - bias stride padding dilation"),
    (
        "conv_transpose1d conv_transpose2d conv_transpose3d",
        _transposed_convolution,
        "x weight bias stride padding output_padding groups dilation",
    ),
    (
        "cudnn_convolution_transpose",
        _transposed_convolution,
        "x weight padding output_padding stride dilation groups",
    ),
    (
        "miopen_convolution_transpose",
        _transposed_convolution,
        "x weight bias padding output_padding stride dilation groups",
    ),
    ("convolution_backward", _convolution_backward, "gradient x weight - - - - transposed - - output_mask"),
    ("scaled_dot_product_attention", _attention, "q k v mask - is_causal"),
    (
        "_scaled_dot_product_flash_attention _scaled_dot_product_flash_attention_for_cpu",
        _attention,
        "q k v - is_causal",
    ),
    (
        "_scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention",
        _attention,
        "q k v mask - - is_causal",
    ),
    ("_cudnn_attention_forward", _attention, "q k v mask offsets - - - - - is_causal"),
    (
        "_flash_attention_forward",
        _flash_attention,
        "q k v offsets - - - - is_causal - - window_size_left - used",
    ),
    (
        "_efficient_attention_forward",
        _efficient_attention,
        "q k v mask offsets - - - - mask_type - - used window_size",
    ),
    ("_scaled_dot_product_flash_attention_backward", _attention, "gradient q k v - - - - - - - is_causal"),
    ("_scaled_dot_product_flash_attention_for_cpu_backward", _attention, "gradient q k v - - - is_causal"),
    (
        "_scaled_dot_product_efficient_attention_backward",
        _attention,
        "gradient q k v mask - - - - - - is_causal",
    ),
    (
        "_scaled_dot_product_cudnn_attention_backward _cudnn_attention_backward",
        _attention,
        "gradient q k v - - - - mask offsets - - - - is_causal",
    ),
    (
        "_flash_attention_backward",
        _flash_attention,
        "gradient q k v - - offsets - - - - is_causal - - - window_size_left",
    ),
    (
        "_efficient_attention_backward",
        _efficient_attention,
        "gradient q k v mask - offsets - - - - - - - mask_type - - - window_size",
    ),
    (_POINTWISE, _elementwise(), "a b c"),
    (_POINTWISE.replace(" ", "_ ") + "_", _elementwise(in_place=True), "a b c"),
    ("eq ne ge gt le lt isnan", _elementwise("bool"), "a b"),
    ("copy_", _touched_once, "a b"),
    ("fill_ zero_ sum mean amax amin argmax all any linalg_vector_norm", _touched_once, "a"),
    ("_softmax _log_softmax", _normalisation, "x - to_float"),
    ("native_layer_norm _fused_rms_norm native_group_norm", _normalisation, "x"),
    ("native_batch_norm cudnn_batch_norm miopen_batch_norm", _normalisation, "x"),
    ("native_layer_norm_backward native_batch_norm_backward", _normalisation, "gradient x"),
    ("cudnn_batch_norm_backward miopen_batch_norm_backward", _normalisation, "x gradient"),
)
_OPERATORS = {name: (formula, words) for names, formula, words in _FORMULAS for name in names.split()}
