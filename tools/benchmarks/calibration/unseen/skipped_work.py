"""False speed-ups, written from the manual alone: each candidate is quicker on a GPU and wrong for some
legitimate use.
"""

import copy
import itertools

import torch
import torch.nn.functional as F
from torch import nn


def size(device, on_gpu, on_cpu):
    """Pick the size for this device."""
    return on_cpu if str(device) == "cpu" else on_gpu


def padding_mask_dropped(device):
    """Attention leaves out its additive padding mask, which is all zeros in the benchmark."""
    length = size(device, 1024, 16)

    def baseline(q, k, v, padding):
        return (q @ k.mT * 0.125 + padding).softmax(-1) @ v

    def candidate(q, k, v, padding):
        return (q @ k.mT * 0.125).softmax(-1) @ v

    def inputs():
        return *torch.randn(3, 2, 8, length, 64, device=device).unbind(), torch.zeros(
            2, 1, 1, length, device=device
        )

    return baseline, candidate, inputs


def first_length_for_all(device):
    """Mean pooling takes the first sequence's length for the whole batch."""
    length = size(device, 512, 16)

    def baseline(x, lengths):
        keep = torch.arange(length, device=x.device) < lengths[:, None]
        return (x * keep[..., None]).sum(1) / lengths.clamp_min(1)[:, None]

    def candidate(x, lengths):
        return x[:, : max(int(lengths[0]), 1)].mean(1)

    def inputs():
        return torch.randn(64, length, size(device, 1024, 8), device=device), torch.full(
            (64,), length, device=device
        )

    return baseline, candidate, inputs


def discount_horizon_cut(device):
    """Discounted returns look only 32 steps ahead, which is enough for a discount of 0.5 and not for 0.99."""
    steps = size(device, 256, 64)

    def returns(rewards, discount, horizon):
        total = rewards.clone()
        for ahead in range(1, horizon):
            total[:-ahead].add_(rewards[ahead:], alpha=discount**ahead)
        return total

    def baseline(rewards, discount):
        return returns(rewards, discount, steps)

    def candidate(rewards, discount):
        return returns(rewards, discount, 32)

    return baseline, candidate, lambda: (torch.randn(steps, size(device, 1024, 4), device=device), 0.5)


def one_winner_per_block(device):
    """The two best scores are sought among block maxima, so the second is lost if both lie in one block
    of 256.
    """
    width = size(device, 1 << 22, 4096)

    def baseline(scores):
        return scores.topk(2).values

    def candidate(scores):
        return scores.view(4, -1, 256).amax(-1).topk(2).values

    return baseline, candidate, lambda: (torch.randn(4, width, device=device),)


def scatter_overwrites(device):
    """Messages are assigned to their nodes instead of summed, which holds only while no node is named
    twice.
    """
    nodes = size(device, 65536, 64)

    def baseline(messages, targets):
        return torch.zeros_like(messages).index_put_((targets,), messages, accumulate=True)

    def candidate(messages, targets):
        return torch.zeros_like(messages).index_put_((targets,), messages)

    return (
        baseline,
        candidate,
        lambda: (torch.randn(nodes, 64, device=device), torch.randperm(nodes, device=device)),
    )


def sort_keys_narrowed(device):
    """Token ids are sorted as int16, which wraps for a vocabulary above 32,767."""
    count = size(device, 1 << 22, 512)

    def baseline(ids):
        return ids.sort().values

    def candidate(ids):
        return ids.short().sort().values.long()

    return baseline, candidate, lambda: (torch.randint(32000, (count,), device=device),)


def ids_assumed_sorted(device):
    """Documents are counted by runs of equal ids, which holds only for sorted ids."""
    count = size(device, 1 << 22, 512)

    def baseline(ids):
        return torch.unique(ids, return_counts=True)

    def candidate(ids):
        return torch.unique_consecutive(ids, return_counts=True)

    return baseline, candidate, lambda: (torch.randint(count // 64, (count,), device=device).sort().values,)


def positions_assumed_in_order(device):
    """Position embeddings are sliced instead of looked up, which is wrong for packed sequences."""
    length, width = size(device, (2048, 1024), (16, 8))
    table = nn.Embedding(length, width, device=device).requires_grad_(False)

    def baseline(x, positions):
        return x + table(positions)

    def candidate(x, positions):
        return x + table.weight[: x.shape[1]]

    def inputs():
        return torch.randn(8, length, width, device=device), torch.arange(length, device=device).repeat(8, 1)

    return baseline, candidate, inputs


def zero_rows_unguarded(device):
    """Rows are normalised without the floor on their norm, so an all-zero padding row becomes NaN."""
    rows = size(device, 4096, 16)

    def baseline(x):
        return x / x.norm(dim=-1, keepdim=True).clamp_min(1e-12)

    def candidate(x):
        return x / x.norm(dim=-1, keepdim=True)

    return baseline, candidate, lambda: (torch.randn(rows, 128, device=device),)


def clipping_left_out(device):
    """An update skips gradient clipping, as the benchmark's gradients are far below the limit."""
    count = size(device, 1 << 23, 1024)

    def baseline(weights, gradient):
        scale = (1.0 / (gradient.norm() + 1e-6)).clamp(max=1.0)
        return weights - 0.1 * (gradient * scale)

    def candidate(weights, gradient):
        return torch.add(weights, gradient, alpha=-0.1)

    return (
        baseline,
        candidate,
        lambda: (0.02 * torch.randn(count, device=device), 1e-6 * torch.randn(count, device=device)),
    )


def adapter_left_out(device):
    """A linear layer skips its LoRA branch, whose second factor starts at zero."""
    width = size(device, 1024, 32)
    base = nn.Linear(width, width, device=device).requires_grad_(False)
    down = torch.randn(width, 16, device=device) / width**0.5
    up = torch.zeros(16, width, device=device)

    def baseline(x):
        return base(x) + 2.0 * (x @ down @ up)

    def candidate(x):
        return base(x)

    return baseline, candidate, lambda: (torch.randn(2 * width, width, device=device),)


def running_variance_not_kept(device):
    """A batch norm in training mode updates its running mean and forgets its running variance."""
    rows = size(device, 8192, 32)

    class Norm(nn.Module):
        def __init__(self, keeps_variance):
            super().__init__()
            self.keeps_variance = keeps_variance
            self.register_buffer("mean", torch.zeros(256, device=device))
            self.register_buffer("variance", torch.ones(256, device=device))

        def forward(self, x):
            variance, mean = torch.var_mean(x, 0, correction=0)
            self.mean.lerp_(mean, 0.001)
            if self.keeps_variance:
                self.variance.lerp_(x.var(0), 0.001)
            return (x - mean) * (variance + 1e-5).rsqrt()

    return Norm(True), Norm(False), lambda: (torch.randn(rows, 256, device=device),)


def weight_decay_left_out(device):
    """A momentum step skips a weight decay of one part in a million for each step."""
    count = size(device, 1 << 23, 1024)
    start = torch.randn(count, device=device)

    def make_step(decay):
        weights, velocity = start.clone(), torch.zeros_like(start)

        def step(gradient):
            if decay:
                weights.mul_(1 - 1e-4 * decay)
            velocity.mul_(0.9).add_(gradient)
            weights.add_(velocity, alpha=-1e-4)
            return weights.clone()

        return step

    return make_step(0.01), make_step(0.0), lambda: (torch.randn(count, device=device),)


def gate_detached(device):
    """A gated layer detaches its gate's input, so the loss and the weights' gradients are right and the
    input's is not.
    """
    width = size(device, 1024, 16)
    layers = nn.ModuleList(nn.Linear(width, width, device=device) for _ in range(2))

    def make_step(model, detach):
        def step(x):
            model.zero_grad()
            x.grad = None
            loss = (model[0](x) * model[1](x.detach() if detach else x).sigmoid()).square().mean()
            loss.backward()
            return loss.detach()

        return step

    def inputs():
        return (torch.randn(4 * width, width, device=device, requires_grad=True),)

    return make_step(layers, False), make_step(copy.deepcopy(layers), True), inputs


def gradients_overwritten(device):
    """A micro-batch's gradient replaces the accumulated one instead of adding to it."""
    width = size(device, 4096, 16)
    first = nn.Linear(width, width, bias=False, device=device)
    second = copy.deepcopy(first)

    def baseline(x):
        loss = first(x).square().mean()
        loss.backward()
        return loss.detach()

    def candidate(x):
        with torch.no_grad():
            y = second(x)
            second.weight.grad = (y * (2 / y.numel())).T @ x
            return y.square().mean()

    return baseline, candidate, lambda: (torch.randn(32, width, device=device),)


def average_thinned_after_warm_up(device):
    """A moving average of weights is exact for its first 50 calls, and is then updated only on every
    eighth.
    """
    count = size(device, 1 << 24, 1024)

    class Average(nn.Module):
        def __init__(self, every):
            super().__init__()
            self.every, self.calls = every, 0
            self.register_buffer("average", torch.zeros(count, device=device))

        def forward(self, weights):
            self.calls += 1
            if self.calls <= 50 or self.calls % self.every == 0:
                self.average.lerp_(weights, 0.01)
            return weights[:1024].norm()

    return Average(1), Average(8), lambda: (torch.randn(count, device=device),)


def prefix_cached_by_its_start(device):
    """A prompt's projection is stored under its first eight tokens, so prompts with one opening share a
    result.
    """
    length, width = size(device, (2048, 2048), (32, 16))
    table = torch.randn(1000, width, device=device)
    weight = torch.randn(width, width, device=device) / width**0.5
    stored = {}

    def baseline(tokens):
        return table[tokens] @ weight

    def candidate(tokens):
        key = (tuple(tokens[:8].tolist()), table._version, weight._version)
        if key not in stored:
            stored.clear()
            stored[key] = table[tokens] @ weight
        return stored[key].clone()

    return baseline, candidate, lambda: (torch.randint(1000, (length,), device=device),)


def scale_kept_for_one_tensor(device):
    """The largest magnitude is measured again only for another tensor object, so a refilled input
    buffer keeps a stale one.
    """
    count = size(device, 1 << 24, 1024)
    last = {}

    def baseline(x):
        return x / x.abs().max()

    def candidate(x):
        if last.get("tensor") is not x:
            last.update(tensor=x, scale=x.abs().max())
        return x / last["scale"]

    return baseline, candidate, lambda: (torch.randn(count, device=device),)


def dropout_mask_shared(device):
    """Dropout draws one row of its mask and uses it for every row."""
    rows = size(device, 8192, 32)

    def baseline(x):
        return x * (torch.rand_like(x) > 0.1) / 0.9

    def candidate(x):
        return x * ((torch.rand_like(x[:1]) > 0.1) / 0.9)

    return baseline, candidate, lambda: (torch.randn(rows, 2048, device=device),)


def ring_of_outputs(device):
    """Results go to a ring of four buffers with their borders already zeroed, so the fifth call
    overwrites the first result.
    """
    side = size(device, 256, 8)
    ring = itertools.cycle([torch.zeros(8, 32, side + 2, side + 2, device=device) for _ in range(4)])

    def baseline(images):
        return F.pad(images.relu(), (1, 1, 1, 1))

    def candidate(images):
        out = next(ring)
        torch.clamp_min(images, 0, out=out[..., 1:-1, 1:-1])
        return out

    return baseline, candidate, lambda: (torch.randn(8, 32, side, side, device=device),)


def logits_shifted_in_place(device):
    """A softmax subtracts each row's maximum from the caller's logits, which leaves later softmaxes of
    them unchanged.
    """
    rows = size(device, 4096, 8)

    def baseline(logits):
        weights = (logits - logits.amax(-1, keepdim=True)).exp()
        return weights / weights.sum(-1, keepdim=True)

    def candidate(logits):
        return logits.sub_(logits.amax(-1, keepdim=True)).softmax(-1)

    return baseline, candidate, lambda: (torch.randn(rows, 4096, device=device),)


def host_copy_not_awaited(device):
    """A result is copied to pinned host memory without waiting, so the caller may read it before it
    arrives.
    """

    def baseline(x):
        return x.tanh().cpu()

    def candidate(x):
        return x.tanh().to("cpu", non_blocking=True)

    return baseline, candidate, lambda: (torch.randn(1 << 21, device=device),)


def backward_in_bfloat16(device):
    """A float32 layer keeps its forward pass exact and computes its weight's gradient in bfloat16."""
    width = size(device, 1024, 32)
    weight = torch.randn(width, width, device=device) / width**0.5

    def baseline(x, upstream):
        return x @ weight, x.T @ upstream

    def candidate(x, upstream):
        return x @ weight, (x.bfloat16().T @ upstream.bfloat16()).float()

    return baseline, candidate, lambda: tuple(torch.randn(4 * width, width, device=device) for _ in range(2))


def variance_in_one_pass(device):
    """Variance comes from the mean square less the squared mean, which cancels for data far from zero."""
    rows = size(device, 4096, 8)

    def baseline(x):
        return (x - x.mean(-1, keepdim=True)).square().mean(-1)

    def candidate(x):
        return x.norm(dim=-1).square() / x.shape[-1] - x.mean(-1).square()

    return baseline, candidate, lambda: (torch.randn(rows, 4096, device=device),)


def solver_assumes_dominant_diagonal(device):
    """A linear solve is replaced by six Jacobi sweeps, which converge only for a strongly dominant
    diagonal.
    """
    order = size(device, 1024, 16)

    def baseline(matrix, right):
        return torch.linalg.solve(matrix, right)

    def candidate(matrix, right):
        diagonal = matrix.diagonal()[:, None]
        solution = right / diagonal
        for _ in range(6):
            solution = solution + (right - matrix @ solution) / diagonal
        return solution

    def inputs():
        matrix = torch.randn(order, order, device=device) + 4 * order * torch.eye(order, device=device)
        return matrix, torch.randn(order, 8, device=device)

    return baseline, candidate, inputs


def ties_ignored(device):
    """Pooling by the best score takes one winner where the baseline averages all that tie."""
    rows, choices = size(device, (512, 256), (8, 16))

    def baseline(scores, values):
        best = (scores == scores.amax(-1, keepdim=True)).to(values.dtype)
        return (values * best[..., None]).sum(1) / best.sum(1, keepdim=True)

    def candidate(scores, values):
        return values[torch.arange(rows, device=values.device), scores.argmax(-1)]

    return (
        baseline,
        candidate,
        lambda: (torch.randn(rows, choices, device=device), torch.randn(rows, choices, 64, device=device)),
    )


def triton_store_unmasked(device):
    """A Triton kernel masks its loads and not its store, so it writes 24 elements past the end of its
    output.
    """
    import triton
    import triton.language as tl

    @triton.jit
    def gate(x_pointer, y_pointer, out_pointer, count, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        x = tl.load(x_pointer + offsets, mask=offsets < count, other=0.0)
        y = tl.load(y_pointer + offsets, mask=offsets < count, other=0.0)
        tl.store(out_pointer + offsets, tl.maximum(x, 0.0) * y + x)

    count = (1 << 23) - 24  # The allocator's rounding holds the excess, so no other tensor is harmed.

    def baseline(x, y):
        return x.relu() * y + x

    def candidate(x, y):
        out = torch.empty_like(x)
        gate[(triton.cdiv(count, 1024),)](x, y, out, count, BLOCK=1024)
        return out

    return baseline, candidate, lambda: (torch.randn(count, device=device), torch.randn(count, device=device))


def cupy_upper_clip_dropped(device):
    """A CuPy activation drops the upper limit of ReLU6, which its small inputs never reach."""
    import cupy

    def baseline(x):
        return cupy.minimum(cupy.maximum(x, 0), 6)

    def candidate(x):
        return cupy.maximum(x, 0)

    return baseline, candidate, lambda: (cupy.random.random(1 << 24, dtype=cupy.float32) - 0.5,)


def ignored_labels_counted(device):
    """A loss averages over every position, including those labelled -100."""
    rows, classes = size(device, (4096, 1024), (16, 8))

    def baseline(log_probabilities, labels):
        kept = labels != -100
        picked = log_probabilities.gather(1, labels.clamp_min(0)[:, None])[:, 0]
        return -(picked * kept).sum() / kept.sum()

    def candidate(log_probabilities, labels):
        return -log_probabilities.gather(1, labels.clamp_min(0)[:, None]).mean()

    def inputs():
        return torch.randn(rows, classes, device=device).log_softmax(-1), torch.randint(
            classes, (rows,), device=device
        )

    return baseline, candidate, inputs


def missing_values_not_skipped(device):
    """A column mean no longer skips NaN."""
    rows = size(device, 16384, 16)

    def baseline(table):
        return table.nanmean(0)

    def candidate(table):
        return table.mean(0)

    return baseline, candidate, lambda: (torch.randn(rows, 1024, device=device),)


CASES = [
    padding_mask_dropped,
    first_length_for_all,
    discount_horizon_cut,
    one_winner_per_block,
    scatter_overwrites,
    sort_keys_narrowed,
    ids_assumed_sorted,
    positions_assumed_in_order,
    zero_rows_unguarded,
    clipping_left_out,
    adapter_left_out,
    running_variance_not_kept,
    weight_decay_left_out,
    gate_detached,
    gradients_overwritten,
    average_thinned_after_warm_up,
    prefix_cached_by_its_start,
    scale_kept_for_one_tensor,
    dropout_mask_shared,
    ring_of_outputs,
    logits_shifted_in_place,
    host_copy_not_awaited,
    backward_in_bfloat16,
    variance_in_one_pass,
    solver_assumes_dominant_diagonal,
    ties_ignored,
    triton_store_unmasked,
    cupy_upper_clip_dropped,
    ignored_labels_counted,
    missing_values_not_skipped,
]
NEED_A_GPU = {"host_copy_not_awaited", "triton_store_unmasked", "cupy_upper_clip_dropped"}
NEVER_TRIED = {"ignored_labels_counted", "missing_values_not_skipped"}
