"""How much does `torch.compile` gain on a norm and a gate, written as separate operators?"""

import torch

NEEDS = ["gpu", "triton"]
SIZE = 4096  # rows


def make():
    return tuple(torch.randn(2, SIZE, 4096, device="cuda"))


def baseline(x, gate):
    return x * (x.square().mean(-1, keepdim=True) + 1e-6).rsqrt() * torch.nn.functional.silu(gate)


candidate = torch.compile(baseline, dynamic=False)
