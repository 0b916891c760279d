"""Does it pay to keep a running total on the GPU, and read it once?"""

import torch

NEEDS = ["gpu"]
SIZE = 256  # side of each step's product


def make():
    return torch.randn(10, SIZE, SIZE, device="cuda")


def baseline(batches):
    return sum((x @ x).norm().item() for x in batches)


def candidate(batches):
    return sum((x @ x).norm() for x in batches).item()
