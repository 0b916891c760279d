"""What does emptying the memory cache cost?"""

import torch


def make():
    return torch.randn(1, device="cuda")


def baseline(value):
    buffer = torch.empty(2**27, device="cuda").fill_(value[0])
    return buffer[-8:].clone()


def candidate(value):
    torch.cuda.empty_cache()
    return baseline(value)
