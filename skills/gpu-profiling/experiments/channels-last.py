"""Are bfloat16 convolutions faster in `channels_last`, with the input's conversion counted?"""

import torch

NEEDS = ["gpu"]
SIZE = 64  # images in the batch


def network(layout):
    torch.manual_seed(0)
    layers = [torch.nn.Conv2d(128, 128, 3, padding=1, bias=False) for _ in range(4)]
    model = torch.nn.Sequential(*layers).to("cuda", torch.bfloat16, memory_format=layout)
    return torch.no_grad()(lambda x: model(x.contiguous(memory_format=layout)).mean((2, 3)))


def make():
    return torch.randn(SIZE, 128, 56, 56, device="cuda", dtype=torch.bfloat16)


baseline, candidate = network(torch.contiguous_format), network(torch.channels_last)
