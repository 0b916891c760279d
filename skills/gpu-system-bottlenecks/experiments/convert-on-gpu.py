"""Is it faster to copy images as bytes, and convert them on the GPU?"""

import torch

NEEDS = ["gpu"]
SIZE = 32  # images in the batch


def make():
    return torch.randint(256, (SIZE, 3, 224, 224), dtype=torch.uint8)


def baseline(images):
    return (images / 255).to("cuda")


def candidate(images):
    return images.to("cuda") / 255
