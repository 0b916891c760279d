"""Is `torch.where` faster than indexing by a mask, which waits for the GPU?"""

import torch

NEEDS = ["gpu"]
SIZE = 4096  # elements


def make():
    return torch.randn(SIZE, device="cuda")


def baseline(x):
    return x[x > 0].sum()


def candidate(x):
    return torch.where(x > 0, x, 0).sum()
