"""Is AdamW's step faster with `fused=True` than by default?"""

import torch

NEEDS = ["gpu"]
SIZE = 1_048_576  # elements in each of 16 weights


def stepper(**options):
    weights = [torch.ones(SIZE, device="cuda", requires_grad=True) for _ in range(16)]
    optimizer = torch.optim.AdamW(weights, **options)

    def step(gradients):
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.grad = gradient
        optimizer.step()
        optimizer.zero_grad()

    return step


def make():
    return torch.randn(16, SIZE, device="cuda")


baseline, candidate = stepper(), stepper(fused=True)
