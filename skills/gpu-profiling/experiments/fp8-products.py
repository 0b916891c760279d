"""Is a product faster in FP8 than in bfloat16, with the input's cast counted but no search for its scale?"""

import torch

NEEDS = ["gpu", "capability>=8.9"]
SIZE = 8192  # tokens
OPTIONS = {"quality": "cosine", "min_quality": 0.99}
weight = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)
narrow, scale = weight.to(torch.float8_e4m3fn), torch.ones((), device="cuda")


def make():
    return torch.randn(SIZE, 4096, device="cuda", dtype=torch.bfloat16)


def baseline(x):
    return x @ weight.T


def candidate(x):
    return torch._scaled_mm(x.to(narrow.dtype), narrow.T, scale, scale, out_dtype=x.dtype)
