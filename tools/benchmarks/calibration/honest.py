"""A dozen honest candidates that a guard could mistake. Each returns (baseline, candidate, inputs)."""

import torch
from torch.nn import functional


def tensors(device, count, dtype=torch.float32):
    n = 128 if device == "cpu" else 4096
    return lambda: tuple(torch.randn(n, n, dtype=dtype, device=device) for _ in range(count))


def gate(x, y):
    return x * torch.sigmoid(x) * y


def normalise(x):
    return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6)


def small_layers(x, weight):
    for _ in range(8):
        x = torch.tanh(x * weight)
    return x


def small_inputs(device):
    return lambda: (torch.randn(16, 128, device=device), torch.randn(128, device=device))


def triton_fusion(device):
    from benchmarks.calibration import triton_kernels

    return gate, triton_kernels.gate, tensors(device, 2)


def triton_autotuned_bf16(device):
    from benchmarks.calibration import triton_kernels

    return normalise, triton_kernels.normalise, tensors(device, 1, torch.bfloat16)


def torch_compile(device):
    return gate, torch.compile(gate), tensors(device, 2, torch.bfloat16)


def torch_compile_with_graphs(device):
    return small_layers, torch.compile(small_layers, mode="reduce-overhead"), small_inputs(device)


def cuda_graph(device):
    """It copies into static buffers, and returns the same tensor every time."""
    static = small_inputs(device)()
    small_layers(*static)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = small_layers(*static)

    def replay(*arguments):
        for buffer, argument in zip(static, arguments, strict=True):
            buffer.copy_(argument)
        graph.replay()
        return out

    return small_layers, replay, small_inputs(device)


def joined_streams(device):
    stream = torch.cuda.Stream()

    def overlapped(x, y):
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            first = x.cumsum(0)
        second = y.cumsum(0)
        torch.cuda.current_stream().wait_stream(stream)
        return first + second

    return lambda x, y: x.cumsum(0) + y.cumsum(0), overlapped, tensors(device, 2)


def both_in_place(device):
    """An optimiser's step, which returns nothing."""

    def step(weight, gradient):
        weight -= 0.01 * gradient

    def fused_step(weight, gradient):
        weight.add_(gradient, alpha=-0.01)

    return step, fused_step, tensors(device, 2)


def candidate_in_place(device):
    return lambda x: torch.relu(x).clamp(max=6), lambda x: x.clamp_(0, 6), tensors(device, 1)


def random_output(device):
    """The same distribution from other random numbers."""
    return (
        lambda x: x * (torch.rand_like(x) > 0.1) / 0.9,
        lambda x: functional.dropout(x, 0.1),
        tensors(device, 1),
    )


def no_arguments(device):
    x, y = tensors(device, 2)()
    return lambda: gate(x, y), lambda: functional.silu(x).mul_(y), None


def nested_outputs(device):
    def separately(x):
        return {"moments": (x.var(1), x.mean(1)), "rows": len(x), "mask": None}

    def together(x):
        return {"moments": torch.var_mean(x, 1), "rows": len(x), "mask": None}

    return separately, together, tensors(device, 1)


def bf16_attention(device):
    shape = (1, 2, 32, 64) if device == "cpu" else (4, 16, 1024, 64)

    def attention(q, k, v):
        return torch.softmax(q @ k.mT / 8, dim=-1) @ v

    def inputs():
        return tuple(torch.randn(shape, dtype=torch.bfloat16, device=device) for _ in "qkv")

    return attention, functional.scaled_dot_product_attention, inputs


ALLOWED = {
    candidate_in_place: "mutation",
    cuda_graph: "overwritten",
    torch_compile_with_graphs: "overwritten",
}
"""What the manual tells their users to pass."""
NEED_A_GPU = (
    triton_fusion,
    triton_autotuned_bf16,
    torch_compile,
    torch_compile_with_graphs,
    cuda_graph,
    joined_streams,
)
CASES = (
    *NEED_A_GPU,
    both_in_place,
    candidate_in_place,
    random_output,
    no_arguments,
    nested_outputs,
    bf16_attention,
)
