"""What does activation checkpointing cost in time, on six blocks?"""

import torch
from torch.nn import GELU, Linear, Sequential
from torch.utils.checkpoint import checkpoint

NEEDS = ["gpu"]
SIZE = 16_384  # tokens
OPTIONS = {"quality": "cosine", "min_quality": 0.9999}
model = Sequential(*(Sequential(Linear(512, 2048), GELU(), Linear(2048, 512)) for _ in range(6)))
model.to("cuda", torch.bfloat16)


def make():
    return torch.randn(SIZE, 512, device="cuda", dtype=torch.bfloat16)


def baseline(x, recompute=False):
    for block in model:
        x = x + (checkpoint(block, x, use_reentrant=False) if recompute else block(x))
    return torch.autograd.grad(x.square().mean(), list(model.parameters()))


def candidate(x):
    return baseline(x, recompute=True)
