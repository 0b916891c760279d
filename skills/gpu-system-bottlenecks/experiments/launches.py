"""How much of the time of tiny kernels is launching them?"""

import torch


def make():
    return torch.randn(256, device="cuda")


def candidate(x):
    for _ in range(200):
        x = x + 1
    return x


static, graph = make(), torch.cuda.CUDAGraph()
candidate(static)  # a kernel cannot be loaded during a capture
with torch.cuda.graph(graph):
    result = candidate(static)


def baseline(x):
    static.copy_(x)
    graph.replay()
    return result.clone()
