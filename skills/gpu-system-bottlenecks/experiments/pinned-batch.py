"""Does a batch reach the GPU sooner from pinned memory?"""

import torch

NEEDS = ["gpu"]
SIZE = 16_384  # KiB in the batch
OPTIONS = {"fixed": ["pageable", "pinned"]}


def make():
    batch = torch.randn(SIZE, 256)
    return batch, batch.pin_memory()


def baseline(pageable, pinned):
    return pageable.to("cuda")


def candidate(pageable, pinned):
    return pinned.to("cuda", non_blocking=True)
