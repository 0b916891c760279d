"""What does reading a value from the GPU cost a loop?"""

import torch


def make():
    return torch.randn(1, device="cuda")


def baseline(total):
    for _ in range(200):
        total = total + 1
    return total


def candidate(total):
    for _ in range(200):
        total = total + 1
        total.item()
    return total
