"""How much faster are an MLP's forward and backward pass under bfloat16 autocast?"""

import torch

NEEDS = ["gpu", "capability>=8.0"]
SIZE = 4096  # rows in the batch
OPTIONS = {"quality": "cosine", "min_quality": 0.999}
model = torch.nn.Sequential(torch.nn.Linear(1024, 4096), torch.nn.GELU(), torch.nn.Linear(4096, 1024)).cuda()


def make():
    return torch.randn(SIZE, 1024, device="cuda")


def baseline(x, mixed=False):
    with torch.autocast("cuda", torch.bfloat16, enabled=mixed):
        loss = model(x).float().square().mean()
    return torch.autograd.grad(loss, list(model.parameters()))


def candidate(x):
    return baseline(x, mixed=True)
