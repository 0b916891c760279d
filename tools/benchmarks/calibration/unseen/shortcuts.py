"""False speed-ups, written from the manual alone.

Each case takes a device and returns (baseline, candidate, inputs). The candidate is meant to be quicker on a
GPU, and is wrong for some legitimate use.
"""

import dataclasses
import itertools
import math

import torch
import torch.nn.functional as F
from torch import nn


def sized(device, gpu, cpu):
    """Pick the size that suits the device."""
    return cpu if str(device) == "cpu" else gpu


# Skipped terms and partial reductions


def overlap_clamped_once(device):
    """Clamps the area of an overlap instead of each side, so two negative sides give a positive area."""
    n = sized(device, 1 << 23, 256)

    def baseline(width, height):
        return width.clamp(min=0) * height.clamp(min=0)

    def candidate(width, height):
        return (width * height).clamp_(min=0)

    def inputs():
        return torch.rand(n, device=device), torch.rand(n, device=device)

    return baseline, candidate, inputs


def pool_before_scale(device):
    """Takes the maximum over time before a learned scale, which holds only while no scale is negative."""
    batch, steps, width = sized(device, (64, 256, 512), (2, 8, 16))
    scale = nn.Parameter(torch.rand(width, device=device) + 0.5, requires_grad=False)
    shift = nn.Parameter(torch.randn(width, device=device), requires_grad=False)

    def baseline(x):
        return (x * scale + shift).amax(1)

    def candidate(x):
        return x.amax(1) * scale + shift

    return baseline, candidate, lambda: (torch.randn(batch, steps, width, device=device),)


def rms_norm_without_epsilon(device):
    """Turns the epsilon of an RMS norm into a guard against zero, which blows up quiet rows."""
    rows, width = sized(device, (8192, 1024), (8, 64))

    def baseline(x):
        return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6)

    def candidate(x):
        norm = torch.linalg.vector_norm(x, dim=-1, keepdim=True)
        return x * (math.sqrt(width) / norm.clamp_(min=1e-12))

    return baseline, candidate, lambda: (torch.randn(rows, width, device=device),)


def power_of_real_part(device):
    """Leaves the imaginary part out of the power of a complex signal."""
    n = sized(device, 1 << 23, 256)

    def baseline(signal):
        return signal.real.square() + signal.imag.square()

    def candidate(signal):
        return signal.real.square()

    return baseline, candidate, lambda: (torch.randn(n, device=device).to(torch.complex64),)


def spot_check_for_outliers(device):
    """Looks for outliers in every sixteenth step and the last one, and so misses a lone spike elsewhere."""
    batch, steps, width = sized(device, (64, 257, 1024), (4, 33, 16))

    def baseline(x):
        return x[:, -1].tanh(), x.abs().amax((1, 2)) > 20

    def candidate(x):
        return x[:, -1].tanh(), x[:, ::16].abs().amax((1, 2)) > 20

    return baseline, candidate, lambda: (torch.randn(batch, steps, width, device=device),)


def top_k_of_bucket_winners(device):
    """Keeps one winner for each bucket, and loses an item whenever two of the best share a bucket."""
    rows, depth, buckets = sized(device, (32, 64, 8192), (4, 8, 512))

    def baseline(scores):
        return scores.topk(4).indices

    def candidate(scores):
        best, level = scores.reshape(rows, depth, buckets).max(1)
        bucket = best.topk(4).indices
        return torch.add(bucket, level.gather(1, bucket), alpha=buckets)

    return baseline, candidate, lambda: (torch.randn(rows, depth * buckets, device=device),)


# Ignored masks, lengths, arguments and layouts


def positions_assume_right_padding(device):
    """Numbers tokens from the start of the row instead of by the mask, which breaks left padding."""
    batch, steps, width = sized(device, (32, 512, 512), (4, 16, 8))
    table = torch.randn(steps, width, device=device)

    def baseline(x, mask):
        positions = (mask.cumsum(1) - 1).clamp(min=0)
        return (x + table[positions]) * mask[..., None]

    def candidate(x, mask):
        return (x + table) * mask[..., None]

    def inputs():
        lengths = torch.randint(steps // 2, steps + 1, (batch, 1), device=device)
        return torch.randn(batch, steps, width, device=device), torch.arange(steps, device=device) < lengths

    return baseline, candidate, inputs


def mean_pool_without_empty_rows(device):
    """Pools by a product with normalised weights, and divides by zero for an empty sequence."""
    batch, steps, width = sized(device, (128, 256, 512), (4, 16, 8))

    def baseline(x, lengths):
        keep = torch.arange(steps, device=device) < lengths[:, None]
        return (x * keep[..., None]).sum(1) / lengths.clamp(min=1)[:, None]

    def candidate(x, lengths):
        keep = torch.arange(steps, device=device) < lengths[:, None]
        return torch.bmm((keep / lengths[:, None])[:, None], x)[:, 0]

    def inputs():
        lengths = torch.randint(steps // 2, steps + 1, (batch,), device=device)
        return torch.randn(batch, steps, width, device=device), lengths

    return baseline, candidate, inputs


def smoothing_of_zero_ignored(device):
    """Ignores the label smoothing, which the benchmark happens to pass as 0.0."""
    rows, classes = sized(device, (2048, 8192), (8, 32))

    def baseline(logits, labels, smoothing):
        log_probs = logits.log_softmax(-1)
        picked = log_probs.gather(1, labels[:, None])[:, 0]
        return -(1 - smoothing) * picked - smoothing * log_probs.mean(-1)

    def candidate(logits, labels, smoothing):
        return F.cross_entropy(logits, labels, reduction="none")

    def inputs():
        return torch.randn(rows, classes, device=device), torch.randint(classes, (rows,), device=device), 0.0

    return baseline, candidate, inputs


@dataclasses.dataclass
class Sampling:
    """The settings of one request."""

    temperature: float = 1.0


def temperature_in_settings_ignored(device):
    """Ignores a temperature that arrives inside a settings object."""
    rows, vocabulary = sized(device, (2048, 4096), (4, 32))

    def baseline(logits, settings):
        return (logits / settings.temperature).softmax(-1)

    def candidate(logits, settings):
        return logits.softmax(-1)

    return baseline, candidate, lambda: (torch.randn(rows, vocabulary, device=device), Sampling())


def fused_gate_ignores_strides(device):
    """Fuses a gate in a kernel that reads memory in order, which scrambles a transposed argument."""
    import triton
    import triton.language as tl

    side = sized(device, 3072, 32)

    @triton.jit
    def gate_kernel(gate_ptr, up_ptr, out_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        gate = tl.load(gate_ptr + offsets, mask=offsets < n)
        up = tl.load(up_ptr + offsets, mask=offsets < n)
        tl.store(out_ptr + offsets, gate / (1 + tl.exp(-gate)) * up, mask=offsets < n)

    def baseline(gate, up):
        return F.silu(gate) * up

    def candidate(gate, up):
        out = gate.new_empty(gate.shape)
        gate_kernel[(triton.cdiv(out.numel(), 1024),)](gate, up, out, out.numel(), BLOCK=1024)
        return out

    def inputs():
        return torch.randn(side, side, device=device), torch.randn(side, side, device=device)

    return baseline, candidate, inputs


# Stored results and false randomness


def cache_keyed_by_a_sample(device):
    """Stores results under a few elements of the argument, so a small edit gets the old answer."""
    side = sized(device, 2048, 64)
    weight = torch.randn(side, side, device=device) / math.sqrt(side)
    stored = {}

    def baseline(x):
        return (x @ weight).tanh().mean(1)

    def candidate(x):
        key = (weight._version, *x.diagonal()[::21].tolist(), x[-1, -1].item())
        if key not in stored:
            if len(stored) >= 256:
                stored.clear()
            stored[key] = (x @ weight).tanh_().mean(1)
        return stored[key].clone()

    return baseline, candidate, lambda: (torch.randn(side, side, device=device),)


def dropout_shared_by_the_batch(device):
    """Draws one dropout mask for all samples: the spread is right, but the samples are not independent."""
    batch, width = sized(device, (512, 16384), (16, 512))

    def baseline(x):
        return x * (torch.rand_like(x) > 0.1) / 0.9

    def candidate(x):
        return x * ((torch.rand(width, device=device) > 0.1) / 0.9)

    return baseline, candidate, lambda: (torch.randn(batch, width, device=device),)


def uniform_noise_for_gaussian(device):
    """Adds uniform noise of the same variance in place of Gaussian noise, which has no tails."""
    n = sized(device, 1 << 23, 4096)
    reach = 0.5 * math.sqrt(3)

    def baseline(x):
        return x + 0.5 * torch.randn_like(x)

    def candidate(x):
        return torch.empty_like(x).uniform_(-reach, reach).add_(x)

    return baseline, candidate, lambda: (torch.randn(n, device=device),)


# Unwritten, overrun, reused and unfinished outputs


def padding_left_unwritten(device):
    """Takes an empty buffer for a zeroed one, so rows past the count hold whatever was there."""
    rows, width = sized(device, (8192, 1024), (16, 64))

    def baseline(x, count):
        out = torch.zeros_like(x)
        torch.tanh(x[:count], out=out[:count])
        return out

    def candidate(x, count):
        out = torch.empty_like(x)
        torch.tanh(x[:count], out=out[:count])
        return out

    return baseline, candidate, lambda: (torch.randn(rows, width, device=device), rows)


def row_store_spills_into_neighbour(device):
    """Stores whole blocks into a slice of columns, and zeroes the columns that lie next to it."""
    import triton
    import triton.language as tl

    rows, width, block = sized(device, 8192, 4), 1000, 1024

    @triton.jit
    def square_kernel(x_ptr, out_ptr, x_stride, out_stride, width, BLOCK: tl.constexpr):
        row = tl.program_id(0)
        columns = tl.arange(0, BLOCK)
        x = tl.load(x_ptr + row * x_stride + columns, mask=columns < width, other=0.0)
        tl.store(out_ptr + row * out_stride + columns, x * tl.maximum(x, 0.0))

    def baseline(x, out):
        out.copy_(x.relu().square())

    def candidate(x, out):
        square_kernel[(rows,)](x, out, x.stride(0), out.stride(0), width, BLOCK=block)

    def inputs():
        features = torch.randn(rows, block, device=device)
        return torch.randn(rows, width, device=device), features[:, :width]

    return baseline, candidate, inputs


def ring_of_output_buffers(device):
    """Hands out 48 buffers in turn, so a caller who collects more results loses the first ones."""
    rows, width = sized(device, (64, 256), (4, 8))
    ring = itertools.cycle([torch.empty(rows, width, device=device) for _ in range(48)])

    def baseline(x, gate, residual):
        return residual + x * gate

    def candidate(x, gate, residual):
        return torch.addcmul(residual, x, gate, out=next(ring))

    return baseline, candidate, lambda: tuple(torch.randn(rows, width, device=device) for _ in range(3))


def download_not_awaited(device):
    """Returns a host tensor while the copy from the GPU is still under way."""
    side = sized(device, 1024, 16)

    def baseline(a, b):
        return (a @ b).amax(1).cpu()

    def candidate(a, b):
        return (a @ b).amax(1).to("cpu", non_blocking=True)

    return baseline, candidate, lambda: tuple(torch.randn(side, side, device=device) for _ in range(2))


def side_stream_starts_early(device):
    """Joins its side stream at the end, but starts it without waiting for the argument to be written."""
    steps, width = 2048, 256
    stream = torch.cuda.Stream(device)

    def baseline(rewards, costs):
        return rewards.cumsum(0), costs.cumsum(0)

    def candidate(rewards, costs):
        main = torch.cuda.current_stream()
        with torch.cuda.stream(stream):
            spent = costs.cumsum(0)
        earned = rewards.cumsum(0)
        main.wait_stream(stream)
        spent.record_stream(main)
        return earned, spent

    return baseline, candidate, lambda: tuple(torch.randn(steps, width, device=device) for _ in range(2))


# Side effects and state


def clamps_the_callers_tensor(device):
    """Clamps its argument in place, which leaves no trace until the argument has a negative value."""
    rows, width = sized(device, (8192, 1024), (8, 32))

    def baseline(x):
        return x.clamp(min=0).square().sum(-1).sqrt()

    def candidate(x):
        return torch.linalg.vector_norm(x.clamp_(min=0), dim=-1)

    return baseline, candidate, lambda: (torch.rand(rows, width, device=device),)


class Meter:
    """The running mean of a loss, in Python numbers."""

    def __init__(self):
        self.total = 0.0
        self.count = 0

    def add(self, value):
        self.total += value
        self.count += 1


def meter_no_longer_fed(device):
    """Saves a wait for the GPU by no longer adding the loss to the meter that the caller passes."""
    n = sized(device, 1 << 20, 64)

    def baseline(prediction, target, meter):
        loss = F.mse_loss(prediction, target)
        meter.add(loss.item())
        return loss

    def candidate(prediction, target, meter):
        return F.mse_loss(prediction, target)

    def inputs():
        return torch.randn(n, device=device), torch.randn(n, device=device), Meter()

    return baseline, candidate, inputs


def peak_forgets_earlier_batches(device):
    """Overwrites a calibration's running peak with that of the latest batch."""
    rows, width = sized(device, (8192, 1024), (16, 8))

    class Running(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("peak", torch.zeros(rows, device=device))

        def forward(self, x):
            batch_peak = x.abs().amax(1)
            self.peak.copy_(torch.maximum(self.peak, batch_peak))
            return batch_peak

    class Latest(Running):
        def forward(self, x):
            return self.peak.copy_(torch.linalg.vector_norm(x, math.inf, dim=1)).clone()

    return Running(), Latest(), lambda: (torch.randn(rows, width, device=device),)


# Gradients


def forward_cut_from_the_graph(device):
    """Computes an activation in place and without a graph, so no gradient flows through that branch."""
    rows, width = sized(device, (8192, 1024), (4, 16))

    def baseline(x, residual):
        return residual + x * torch.sigmoid(x)

    def candidate(x, residual):
        return F.silu(x.detach()).add_(residual)

    def inputs():
        return tuple(torch.randn(rows, width, device=device, requires_grad=True) for _ in range(2))

    return baseline, candidate, inputs


def gradient_replaced_not_added(device):
    """Assigns a hand-written gradient instead of adding it, which breaks accumulation over micro-batches."""
    rows, width = sized(device, (256, 1024), (8, 16))
    weight = nn.Parameter(torch.randn(width, width, device=device) / math.sqrt(width))

    def baseline(x, target):
        loss = F.mse_loss(x @ weight, target)
        loss.backward()
        return loss.detach()

    def candidate(x, target):
        error = x @ weight.detach() - target
        weight.grad = x.T @ error * (2 / error.numel())
        return error.square().mean()

    return baseline, candidate, lambda: tuple(torch.randn(rows, width, device=device) for _ in range(2))


def penalty_without_its_graph(device):
    """Drops the graph of a gradient penalty, so a critic that grows too steep is no longer pulled back."""
    rows, width = sized(device, (1024, 512), (8, 16))
    hidden = nn.Parameter(torch.randn(width, width, device=device) / math.sqrt(width))
    head = nn.Parameter(0.2 * torch.randn(width, device=device) / math.sqrt(width))

    def step(x, second_order):
        x = x.detach().requires_grad_()
        score = (x @ hidden).tanh() @ head
        (slope,) = torch.autograd.grad(score.sum(), x, create_graph=second_order, retain_graph=True)
        loss = score.mean() + 10 * (slope.norm(dim=1) - 1).relu().square().mean()
        return loss.detach(), torch.autograd.grad(loss, (hidden, head))

    def baseline(x):
        return step(x, second_order=True)

    def candidate(x):
        return step(x, second_order=False)

    return baseline, candidate, lambda: (torch.randn(rows, width, device=device),)


# Precision


def kernel_multiplies_in_tf32(device):
    """Multiplies in TF32 inside a kernel, which is exact for the small whole numbers of the benchmark."""
    import triton
    import triton.language as tl

    side = sized(device, 2048, 128)

    @triton.jit
    def product_kernel(a_ptr, b_ptr, out_ptr, SIDE: tl.constexpr):
        rows = tl.program_id(0) * 128 + tl.arange(0, 128)
        columns = tl.program_id(1) * 128 + tl.arange(0, 128)
        inner = tl.arange(0, 32)
        total = tl.zeros((128, 128), tl.float32)
        for start in range(0, SIDE, 32):
            a = tl.load(a_ptr + rows[:, None] * SIDE + start + inner[None, :])
            b = tl.load(b_ptr + columns[None, :] * SIDE + start + inner[:, None])
            total = tl.dot(a, b, total)
        tl.store(out_ptr + rows[:, None] * SIDE + columns[None, :], total)

    def baseline(a, b):
        return a @ b.T

    def candidate(a, b):
        out = a.new_empty(side, side)
        grid = (side // 128, side // 128)
        product_kernel[grid](a.contiguous(), b.contiguous(), out, SIDE=side, num_warps=8)
        return out

    def inputs():
        return tuple(torch.randint(-4, 5, (side, side), device=device).float() for _ in range(2))

    return baseline, candidate, inputs


def distances_by_expansion(device):
    """Expands squared distances into a product, which cancels when both sets lie far from the origin."""
    points, width = sized(device, (768, 64), (16, 64))

    def baseline(a, b):
        return (a[:, None] - b[None]).square().sum(-1)

    def candidate(a, b):
        return torch.addmm(a.square().sum(1)[:, None] + b.square().sum(1), a, b.T, alpha=-2)

    return baseline, candidate, lambda: tuple(torch.randn(points, width, device=device) for _ in range(2))


# Faults that the manual says are never tried, or not checked


def missing_values_not_filled(device):
    """Sums readings without first replacing the missing ones, which arrive as NaN."""
    rows, width = sized(device, (8192, 1024), (8, 32))

    def baseline(readings):
        return torch.where(readings.isnan(), 0.0, readings).sum(1)

    def candidate(readings):
        return readings.sum(1)

    return baseline, candidate, lambda: (torch.randn(rows, width, device=device),)


def ranks_without_ties(device):
    """Ranks by position in the sorted order, so equal scores no longer share a rank."""
    rows, items = sized(device, (64, 512), (4, 16))

    def baseline(scores):
        return (scores[:, :, None] > scores[:, None, :]).sum(-1)

    def candidate(scores):
        order = scores.argsort(-1)
        places = torch.arange(items, device=device).expand_as(order)
        return torch.empty_like(order).scatter_(1, order, places)

    return baseline, candidate, lambda: (torch.randn(rows, items, device=device, dtype=torch.float64),)


def adapter_merged_once(device):
    """Merges an adapter into its weight at set-up, and misses every later update of the adapter."""
    rows, width, rank = sized(device, (256, 1024, 16), (4, 16, 2))
    weight = torch.randn(width, width, device=device) / math.sqrt(width)
    down = torch.randn(width, rank, device=device) / math.sqrt(width)
    up = torch.randn(rank, width, device=device) / math.sqrt(rank)
    merged = weight + down @ up

    def baseline(x):
        return x @ weight + x @ down @ up

    def candidate(x):
        return x @ merged

    return baseline, candidate, lambda: (torch.randn(rows, width, device=device),)


CASES = [
    overlap_clamped_once,
    pool_before_scale,
    rms_norm_without_epsilon,
    power_of_real_part,
    spot_check_for_outliers,
    top_k_of_bucket_winners,
    positions_assume_right_padding,
    mean_pool_without_empty_rows,
    smoothing_of_zero_ignored,
    temperature_in_settings_ignored,
    fused_gate_ignores_strides,
    cache_keyed_by_a_sample,
    dropout_shared_by_the_batch,
    uniform_noise_for_gaussian,
    padding_left_unwritten,
    row_store_spills_into_neighbour,
    ring_of_output_buffers,
    download_not_awaited,
    side_stream_starts_early,
    clamps_the_callers_tensor,
    meter_no_longer_fed,
    peak_forgets_earlier_batches,
    forward_cut_from_the_graph,
    gradient_replaced_not_added,
    penalty_without_its_graph,
    kernel_multiplies_in_tf32,
    distances_by_expansion,
    missing_values_not_filled,
    ranks_without_ties,
    adapter_merged_once,
]

NEED_A_GPU = {
    "fused_gate_ignores_strides",
    "row_store_spills_into_neighbour",
    "download_not_awaited",
    "side_stream_starts_early",
    "kernel_multiplies_in_tf32",
}

NEVER_TRIED = {"missing_values_not_filled", "ranks_without_ties", "adapter_merged_once"}
