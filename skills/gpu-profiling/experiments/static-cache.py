"""Is a static KV cache of 2048 slots, masked, faster in a decode step than one that grows by `cat`?"""

import torch
from torch.nn.functional import scaled_dot_product_attention as attend

NEEDS = ["gpu"]
SIZE = 2000  # tokens in the cache
OPTIONS = {"allow": ["mutation"], "fixed": ["past", "cache"]}
filled = torch.arange(2048, device="cuda").view(1, -1) <= SIZE


def make():
    cache = torch.randn(2, 8, 16, 2048, 128, device="cuda", dtype=torch.bfloat16)
    query, new = (torch.randn_like(each[..., :1, :]) for each in (cache[0], cache))
    return query, new, cache[..., :SIZE, :].clone(), cache


def baseline(query, new, past, cache):
    return attend(query, *torch.cat([past, new], -2))


def candidate(query, new, past, cache):
    cache[..., SIZE : SIZE + 1, :] = new
    return attend(query, *cache, attn_mask=filled)
