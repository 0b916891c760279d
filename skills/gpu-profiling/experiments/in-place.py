"""Are in-place operators faster than those that allocate their result?"""

import torch

NEEDS = ["gpu"]
SIZE = 65_536  # KiB in the tensor


def make():
    return torch.randn(SIZE, 256, device="cuda")


def baseline(x):
    return (x * 2).add(1).relu()


def candidate(x):
    return (x * 2).add_(1).relu_()
