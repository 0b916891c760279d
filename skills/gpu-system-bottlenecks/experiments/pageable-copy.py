"""How much slower is a copy from pageable memory?"""

import torch

OPTIONS = {"fixed": ["pageable", "pinned"]}  # they must stay equal


def make():
    pageable = torch.rand(16_000_000)
    return pageable, pageable.pin_memory()


def baseline(pageable, pinned):
    return pinned.to("cuda")


def candidate(pageable, pinned):
    return pageable.to("cuda")
