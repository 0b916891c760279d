"""Does a second stream hide copies of 8 MiB behind the products that use them?"""

import torch

NEEDS = ["gpu"]
SIZE = 16_384  # columns of the weight, which set the work for each copy
weight, copies = torch.randn(2048, SIZE, device="cuda").bfloat16(), torch.cuda.Stream()


def make():
    return torch.randn(4, 2048, 2048, dtype=torch.bfloat16).pin_memory()


def baseline(batches):
    return [batch.to("cuda", non_blocking=True) @ weight for batch in batches]


def candidate(batches):
    compute, results = torch.cuda.current_stream(), []
    for batch in batches:
        with torch.cuda.stream(copies):
            on_gpu = batch.to("cuda", non_blocking=True)
        compute.wait_stream(copies)
        on_gpu.record_stream(compute)
        results.append(on_gpu @ weight)
    return results
