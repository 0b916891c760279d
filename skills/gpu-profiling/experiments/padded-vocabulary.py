"""Does it pay to pad GPT-2's vocabulary from 50257 to 50304?"""

import torch

NEEDS = ["gpu"]
SIZE = 2048  # tokens
weight = torch.randn(50257, 768, device="cuda", dtype=torch.bfloat16)
padded = torch.nn.functional.pad(weight, (0, 0, 0, 50304 - 50257))


def make():
    return torch.randn(SIZE, 768, device="cuda", dtype=torch.bfloat16)


def baseline(x):
    return (x @ weight.T).amax(-1)


def candidate(x):
    return (x @ padded.T)[:, :50257].amax(-1)
