"""How much faster is `scaled_dot_product_attention` than attention written out?"""

import torch

NEEDS = ["gpu"]
SIZE = 2048  # tokens
OPTIONS = {"quality": "cosine", "min_quality": 0.999}


def make():
    return tuple(torch.randn(3, 4, 16, SIZE, 64, device="cuda", dtype=torch.bfloat16))


def baseline(query, key, value):
    return (query / 8 @ key.mT).softmax(-1) @ value


def candidate(query, key, value):
    return torch.nn.functional.scaled_dot_product_attention(query, key, value)
