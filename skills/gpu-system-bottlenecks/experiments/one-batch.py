"""Is one batch of eight requests faster than eight calls?"""

import torch

NEEDS = ["gpu"]
SIZE = 1  # tokens in each request
weight = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)


def make():
    return torch.randn(8, SIZE, 4096, device="cuda", dtype=torch.bfloat16)


def baseline(requests):
    return [request @ weight for request in requests]


def candidate(requests):
    return list(requests @ weight)
