"""What does an odd matrix size cost?"""

import torch
from torch.nn.functional import pad


def make():
    return [torch.randn(4095, 4095, device="cuda", dtype=torch.float16) for _ in "ab"]


def baseline(a, b):
    product = pad(a, (0, 1, 0, 1)) @ pad(b, (0, 1, 0, 1))
    return product[:-1, :-1].contiguous()


def candidate(a, b):
    return a @ b
