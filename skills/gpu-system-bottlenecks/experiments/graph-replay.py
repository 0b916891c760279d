"""Does a CUDA graph speed up 20 layers, with the copies of its input and output counted?"""

import torch

NEEDS = ["gpu"]
SIZE = 8  # rows in the batch
layers = (torch.nn.Linear(1024, 1024, bias=False) for _ in range(20))
baseline = torch.nn.Sequential(*layers).to("cuda", torch.bfloat16).requires_grad_(False)


def make():
    return torch.randn(SIZE, 1024, device="cuda", dtype=torch.bfloat16)


graph, side, static_input = torch.cuda.CUDAGraph(), torch.cuda.Stream(), make()
side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    baseline(static_input)
with torch.cuda.graph(graph, stream=side):
    static_output = baseline(static_input)


def candidate(x):
    static_input.copy_(x)
    graph.replay()
    return static_output.clone()
