"""Does torchvision's ResNet-18 get through a batch sooner if the batch is pinned?"""

import torch
from torchvision.models import resnet18

NEEDS = ["gpu", "torchvision"]
OPTIONS = {"quality": "cosine", "min_quality": 0.9999, "allow": ["insensitive"]}
model = resnet18().to("cuda", torch.bfloat16, memory_format=torch.channels_last).eval().requires_grad_(False)


def make():
    images = torch.randn(64, 3, 224, 224)
    return images, images.pin_memory()  # what a DataLoader gives without and with pin_memory=True


def baseline(pageable, pinned):
    return model(pageable.to("cuda").bfloat16())


def candidate(pageable, pinned):
    return model(pinned.to("cuda", non_blocking=True).bfloat16())
