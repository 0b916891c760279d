import pytest

from gpulore.bench.analysis import operators
from gpulore.bench.analysis.operators import Cost, Operand, operator_cost


def half(*shape):
    return Operand(shape, "bfloat16")


def test_a_product_reads_its_factors_and_writes_its_result():
    assert operator_cost("aten::mm", [half(2, 3), half(3, 5)]) == Cost(60, 2 * (6 + 15 + 10), "bfloat16")
    assert operator_cost("aten.addmm.default", [half(5), half(2, 3), half(3, 5)]).bytes == 2 * 36
    assert operator_cost("aten::linear", [half(7, 2, 3), half(5, 3)]).flops == 7 * 60


def test_elementwise_work_has_bytes_and_no_flops():
    wide = Operand((4, 8), "float32", (0, 1))
    assert operator_cost("aten::add", [half(4, 8), wide, 1]) == Cost(None, 64 + 32 + 128)
    assert operator_cost("aten::add_", [half(4, 8), wide, 1]) == Cost(None, 64 + 32 + 64)
    assert operator_cost("aten::lt", [half(4, 8), 0.5]).bytes == 64 + 32


@pytest.mark.parametrize(
    ("name", "queries", "keys", "pairs"),
    [("sdpa", 4, 4, 10), ("sdpa", 2, 4, 3), ("sdpa", 4, 2, 7), ("flash", 2, 4, 7), ("flash", 4, 2, 3)],
)
def test_causal_attention_counts_only_the_pairs_that_it_sees(name, queries, keys, pairs):
    if name == "sdpa":
        q, k = half(1, 3, queries, 8), half(1, 3, keys, 8)
        cost = operator_cost("aten::scaled_dot_product_attention", [q, k, k], {"is_causal": True})
    else:
        q, k = half(1, queries, 3, 8), half(1, keys, 3, 8)
        cost = operator_cost("aten::_flash_attention_forward", [q, k, k, None, None, 0, 0, 0.0, True])
    assert cost.flops == 4 * 3 * pairs * 8


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("mine::mm", [half(2, 3), half(3, 5)]),
        ("aten::sort", [half(9)]),
        ("aten::mm", []),
        ("aten::mm", [half(2, 3), half(6, 5)]),
        ("aten::mm", [Operand((2, 2), "complex64")] * 2),
        ("aten::cudnn_convolution", [half(1, 3, 8, 8), half(4, 3, 3, 3), ..., ..., ..., ...]),
        ("aten::scaled_dot_product_attention", [half(1, 2, 4, 8)] * 3 + [None, ..., ...]),
        ("aten::_flash_attention_forward", [half(9, 2, 8)] * 3 + [Operand((3,), "int32")]),
    ],
)
def test_what_the_arguments_do_not_settle_is_unknown(name, args):
    assert operator_cost(name, args) == Cost()


def test_each_formula_takes_its_arguments_from_the_places_that_torch_gives_them():
    torch = pytest.importorskip("torch")
    same = {"stride", "padding", "dilation", "groups", "transposed", "output_padding", "output_mask"}
    spelt = {name: {name} for name in (*same, "is_causal", "window_size", "window_size_left", "out_dtype")}
    spelt |= {"q": {"query"}, "v": {"value"}, "mask_type": {"custom_mask_type"}}
    spelt |= {"offsets": {"cum_seq_q", "cu_seqlens_q"}, "mask": {"attn_mask", "attn_bias", "bias"}}
    checked = 0
    for name, (_, words) in operators._OPERATORS.items():
        if schema := getattr(getattr(torch.ops.aten, name, None), "default", None):
            for word, argument in zip(words.split(), schema._schema.arguments, strict=False):
                assert argument.name in spelt.get(word, {argument.name}), name
                checked += word in spelt
    assert checked > 100


def test_flops_agree_with_torchs_counter_forward_and_backward():
    torch = pytest.importorskip("torch")
    from torch.nn import functional
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch.utils.flop_counter import flop_registry

    aten, compared = torch.ops.aten, []

    def operand(value):
        is_tensor = isinstance(value, torch.Tensor)
        return Operand(tuple(value.shape), str(value.dtype)[6:]) if is_tensor else value

    class Compare(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            result = func(*args, **(kwargs or {}))
            if count := flop_registry.get(func.overloadpacket):
                cost = operator_cost(str(func), list(map(operand, args)), kwargs)
                compared.append(str(func))
                assert cost.flops == count(*args, **(kwargs or {}), out_val=result), func
                if func is aten.convolution.default:
                    assert cost.bytes == args[0].nbytes + args[1].nbytes + result.nbytes
            return result

    def x(*shape):
        return torch.empty(shape, device="meta", requires_grad=True)

    with Compare():
        for y in (
            functional.linear(x(7, 3), x(5, 3), x(5)),
            x(2, 7, 3) @ x(2, 3, 4),
            functional.conv2d(x(2, 3, 17, 11), x(4, 3, 3, 2), stride=2, padding=1, dilation=(2, 1)),
            functional.conv_transpose1d(x(2, 3, 9), x(3, 5, 4), stride=3, padding=1, output_padding=2),
            aten._scaled_dot_product_flash_attention(x(2, 3, 5, 8), x(2, 3, 7, 8), x(2, 3, 7, 8))[0],
        ):
            y.sum().backward()
    assert len(set(compared)) == 7
