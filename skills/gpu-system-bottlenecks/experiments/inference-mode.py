"""Is `inference_mode` faster than `no_grad`?"""

import torch

NEEDS = ["gpu"]
SIZE = 8  # rows in the batch
model = torch.nn.Sequential(*(torch.nn.Linear(1024, 1024, bias=False) for _ in range(8))).to(
    "cuda", torch.bfloat16
)


def make():
    return torch.randn(SIZE, 1024, device="cuda", dtype=torch.bfloat16)


@torch.no_grad()
def baseline(x):
    return model(x)


@torch.inference_mode()
def candidate(x):
    return model(x)
