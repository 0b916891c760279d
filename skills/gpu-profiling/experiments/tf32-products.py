"""How much faster is a float32 product in TF32?"""

import torch

NEEDS = ["gpu", "capability>=8.0"]
SIZE = 4096  # side of the matrices
OPTIONS = {"quality": "cosine", "min_quality": 0.9999}


def make():
    return tuple(torch.randn(2, SIZE, SIZE, device="cuda"))


def baseline(a, b):
    torch.set_float32_matmul_precision("highest")
    return a @ b


def candidate(a, b):
    torch.set_float32_matmul_precision("high")
    return a @ b
