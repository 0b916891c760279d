"""Two ways to normalise rows, for the command line. Without a GPU, add `--device cpu`.

gpulore compare examples/compare_bench.py:old examples/compare_bench.py:new \\
    --inputs examples/compare_bench.py:make

`hasty` in place of `new` is refused: it computes in half the precision.
"""

import torch

DEVICE, ROWS = ("cuda", 8192) if torch.cuda.is_available() else ("cpu", 512)


def make():
    return torch.randn(ROWS, 4096, device=DEVICE)


def old(x):
    centred = x - x.mean(-1, keepdim=True)
    return centred / torch.sqrt((centred * centred).mean(-1, keepdim=True) + 1e-5)


def new(x):
    return torch.nn.functional.layer_norm(x, x.shape[-1:])


def hasty(x):
    return new(x.bfloat16()).float()
