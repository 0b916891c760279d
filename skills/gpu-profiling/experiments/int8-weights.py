"""Do int8 weights speed up a product, if a separate kernel converts them back first?"""

import torch

NEEDS = ["gpu"]
SIZE = 1  # tokens
OPTIONS = {"quality": "cosine", "min_quality": 0.999}
weight = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
scale = weight.abs().amax(0) / 127
narrow = (weight.float() / scale).round().clamp(-127, 127).to(torch.int8)


def make():
    return torch.randn(SIZE, 8192, device="cuda", dtype=torch.bfloat16)


def baseline(x):
    return x @ weight


def candidate(x):
    return x @ narrow.to(x.dtype) * scale
