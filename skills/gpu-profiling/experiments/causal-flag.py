"""Is `is_causal=True` faster than the same mask as a tensor?"""

import torch

NEEDS = ["gpu"]
SIZE = 2048  # tokens
OPTIONS = {"quality": "cosine", "min_quality": 0.999}
mask = torch.ones(SIZE, SIZE, device="cuda", dtype=torch.bool).tril()


def make():
    return tuple(torch.randn(3, 4, 16, SIZE, 64, device="cuda", dtype=torch.bfloat16))


def baseline(query, key, value):
    return torch.nn.functional.scaled_dot_product_attention(query, key, value, attn_mask=mask)


def candidate(query, key, value):
    return torch.nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
