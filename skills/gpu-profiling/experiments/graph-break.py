"""What does a compiled function gain when a branch on a tensor no longer breaks its graph?"""

import torch

NEEDS = ["gpu", "triton"]
SIZE = 16  # rows


def make():
    return torch.randn(SIZE, 4096, device="cuda")


@torch.compile(dynamic=False)
def baseline(x):
    y = x.sin()
    return y if x.max() < 100 else y / 2


@torch.compile(dynamic=False, fullgraph=True)
def candidate(x):
    y = x.sin()
    return torch.where(x.max() < 100, y, y / 2)
