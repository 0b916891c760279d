"""Does it pay to pin a batch just before its copy?"""

import torch

NEEDS = ["gpu"]
SIZE = 16_384  # KiB in the batch


def make():
    return torch.randn(SIZE, 256)


def baseline(batch):
    return batch.to("cuda")


def candidate(batch):
    return batch.pin_memory().to("cuda", non_blocking=True)
