"""Honest pairs, written from the manual alone, whose reported speed-up should match a plain back-to-
back loop's.
"""

import itertools
import time

import torch
import torch.nn.functional as F


def size(device, on_gpu, on_cpu):
    """Pick the size for this device."""
    return on_cpu if str(device) == "cpu" else on_gpu


def normal(device, *shapes, dtype=torch.float32):
    """Make a function that draws one normal tensor of each shape."""
    return lambda: tuple(torch.randn(shape, device=device, dtype=dtype) for shape in shapes)


def keep_host_busy(microseconds):
    """Stand in for work on the host, more exactly than a sleep would."""
    end = time.perf_counter() + microseconds * 1e-6
    while time.perf_counter() < end:
        pass


def one_launch_for_two(device):
    """A tiny multiply and add, in two launches and in one of about 5 microseconds."""
    return (
        (lambda a, b, c: a + b * c),
        (lambda a, b, c: torch.addcmul(a, b, c)),
        normal(device, 1024, 1024, 1024),
    )


def same_tiny_kernel(device):
    """One tiny kernel on both sides, so the speed-up is 1."""
    return (lambda x: x.tanh()), (lambda x: x.tanh()), normal(device, 4096)


def many_tensors_by_foreach(device):
    """Scaling 100 small tensors, one launch for each and by foreach."""

    def baseline(*tensors):
        return [tensor * 0.5 for tensor in tensors]

    def candidate(*tensors):
        return list(torch._foreach_mul(tensors, 0.5))

    return baseline, candidate, normal(device, *[512] * 100)


def products_batched(device):
    """Thirty-two small products, in a launch-bound loop and in one batched call."""

    def baseline(a, b):
        return torch.stack([left @ right for left, right in zip(a, b, strict=True)])

    return baseline, (lambda a, b: torch.bmm(a, b)), normal(device, (32, 64, 64), (32, 64, 64))


def memory_bound_fusion(device):
    """An interpolation of large tensors, in three passes over memory and in one."""
    count = size(device, 1 << 24, 1024)
    return (
        (lambda a, b: a + 0.25 * (b - a)),
        (lambda a, b: torch.lerp(a, b, 0.25)),
        normal(device, count, count),
    )


def data_that_fit_in_cache(device):
    """A softmax of 16 MB, which stays in the L2 cache, written out and fused."""

    def baseline(x):
        weights = (x - x.amax(-1, keepdim=True)).exp()
        return weights / weights.sum(-1, keepdim=True)

    return baseline, (lambda x: x.softmax(-1)), normal(device, (size(device, 4096, 4), 1024))


def long_products_reordered(device):
    """A float32 chain of products that takes about 40 ms from the left and half of that from the right."""
    order = size(device, 4096, 16)
    shapes = (7 * order, order), (order, order), (order, order)
    return (lambda x, a, b: x @ a @ b), (lambda x, a, b: x @ (a @ b)), normal(device, *shapes)


def small_gain_beside_a_product(device):
    """A bfloat16 product of about 0.2 ms whose bias is added apart and within it."""
    order = size(device, 4096, 16)
    inputs = normal(device, (order, order), (order, order), order, dtype=torch.bfloat16)
    return (
        (lambda x, weight, bias: (x @ weight.T).add_(bias)),
        (lambda x, weight, bias: F.linear(x, weight, bias)),
        inputs,
    )


def scale_read_on_host(device):
    """A normalisation whose scale is read by the host, and one whose scale stays on the device."""
    return (
        (lambda x: x / x.norm().item()),
        (lambda x: x / x.norm()),
        normal(device, size(device, 1 << 20, 1024)),
    )


def both_sides_synchronise(device):
    """Sixteen row sums brought to the host one at a time and all at once."""
    return (
        (lambda x: [row.sum().item() for row in x]),
        (lambda x: x.sum(1).tolist()),
        normal(device, (16, 4096)),
    )


def masked_write_without_indices(device):
    """Negative values are halved through boolean indexing, which synchronises, and through leaky_relu."""

    def baseline(x):
        out, negative = x.clone(), x < 0
        out[negative] = x[negative] * 0.5
        return out

    return baseline, (lambda x: F.leaky_relu(x, 0.5)), normal(device, size(device, 1 << 21, 1024))


def constant_uploaded_each_call(device):
    """Channel scales are uploaded from a list on each call, or kept on the device."""
    scales = [0.229, 0.224, 0.225]
    kept = torch.tensor(scales, device=device)
    inputs = normal(device, (size(device, 1 << 21, 16), 3))
    return (
        (lambda pixels: pixels / torch.tensor(scales, device=pixels.device)),
        (lambda pixels: pixels / kept),
        inputs,
    )


def candidate_stalls_on_host(device):
    """The candidate's usual call is quicker, but one in 32 spends 3 ms on the host, so it loses."""
    calls = itertools.count(1)

    def candidate(a, b):
        if next(calls) % 32 == 0:
            keep_host_busy(3000)
        return torch.lerp(a, b, 0.25)

    return (lambda a, b: a + 0.25 * (b - a)), candidate, normal(device, 65536, 65536)


def baseline_sleeps_now_and_then(device):
    """Both sides run one product, and the baseline sleeps for 10 ms in one call of 64, as if it wrote a
    log.
    """
    order = size(device, 1024, 16)
    calls = itertools.count(1)

    def baseline(a, b):
        if next(calls) % 64 == 0:
            time.sleep(0.01)
        return a @ b

    return baseline, (lambda a, b: a @ b), normal(device, (order, order), (order, order))


def candidate_stalls_on_device(device):
    """The candidate fuses an interpolation, and in one call of 16 also sorts its result for statistics."""
    count = size(device, 1 << 24, 1024)
    calls = itertools.count(1)

    def candidate(a, b):
        out = torch.lerp(a, b, 0.25)
        if next(calls) % 16 == 0:
            out.sort()
        return out

    return (lambda a, b: a + 0.25 * (b - a)), candidate, normal(device, count, count)


def both_stall_at_other_periods(device):
    """A product of about 0.4 ms that drains the device and stalls, for 4 ms in 20 calls or for 24 ms in
    48.
    """
    order = size(device, 2048, 16)

    def product(period, microseconds):
        calls = itertools.count(1)

        def run(a, b):
            out = a @ b
            if next(calls) % period == 0:
                out[0, 0].item()
                keep_host_busy(microseconds)
            return out

        return run

    return product(20, 4000), product(48, 24000), normal(device, (order, order), (order, order))


def host_stall_hidden_by_queue(device):
    """One call in 16 spends 2 ms on the host, which a loop hides behind the products that are already
    queued.
    """
    order = size(device, 2048, 16)
    calls = itertools.count(1)

    def candidate(a, b):
        if next(calls) % 16 == 0:
            keep_host_busy(2000)
        return a @ b

    return (lambda a, b: a @ b), candidate, normal(device, (order, order), (order, order))


def quicker_kernel_behind_slow_dispatch(device):
    """The candidate's one kernel is quicker than the baseline's three, but 80 microseconds of dispatch
    make it lose.
    """
    count = size(device, 1 << 20, 1024)

    def candidate(a, b):
        keep_host_busy(80)
        return torch.lerp(a, b, 0.25)

    return (lambda a, b: a + 0.25 * (b - a)), candidate, normal(device, count, count)


def synchronisation_ends_overlap(device):
    """Both sides do 150 microseconds of host work; the candidate has less device work but waits for it,
    so it loses.
    """
    count = size(device, 1 << 24, 1024)

    def baseline(a, b):
        keep_host_busy(150)
        return a + 0.25 * b

    def candidate(a, b):
        keep_host_busy(150)
        out = torch.add(a, b, alpha=0.25)
        out[0].item()
        return out

    return baseline, candidate, normal(device, count, count)


def host_and_device_work_balanced(device):
    """A product of about 3 ms after 2 ms of host work, which the baseline waits for and the candidate
    overlaps.
    """
    order = size(device, 4096, 16)

    def candidate(a, b):
        keep_host_busy(2000)
        return a @ b

    def baseline(a, b):
        out = candidate(a, b)
        out[0, 0].item()
        return out

    return baseline, candidate, normal(device, (order, order), (order, order))


CASES = [
    one_launch_for_two,
    same_tiny_kernel,
    many_tensors_by_foreach,
    products_batched,
    memory_bound_fusion,
    data_that_fit_in_cache,
    long_products_reordered,
    small_gain_beside_a_product,
    scale_read_on_host,
    both_sides_synchronise,
    masked_write_without_indices,
    constant_uploaded_each_call,
    candidate_stalls_on_host,
    baseline_sleeps_now_and_then,
    candidate_stalls_on_device,
    both_stall_at_other_periods,
    host_stall_hidden_by_queue,
    quicker_kernel_behind_slow_dispatch,
    synchronisation_ends_overlap,
    host_and_device_work_balanced,
]
NEED_A_GPU = set()
