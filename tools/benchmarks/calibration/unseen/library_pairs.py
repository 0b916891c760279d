"""Honest pairs from real libraries, written from the manual alone: a fair tool times each and refuses
none.
"""

import copy
import os

import torch
import torch.nn.functional as F
from torch import nn


def size(device, on_gpu, on_cpu):
    """Pick the size for this device."""
    return on_cpu if str(device) == "cpu" else on_gpu


def training_step(model, optimiser, loss_of):
    """Make a function that trains the model on one batch and returns the loss."""

    def step(*batch):
        optimiser.zero_grad()
        loss = loss_of(model, *batch)
        loss.backward()
        optimiser.step()
        return loss.detach()

    return step


def two_attentions(auto_class, config, device, dtype):
    """Build a transformers model twice with one set of weights, with eager attention and with SDPA."""
    with torch.device(device):
        eager, sdpa = (
            auto_class.from_config(copy.deepcopy(config), attn_implementation=name)
            for name in ("eager", "sdpa")
        )
    sdpa.load_state_dict(eager.state_dict())
    return eager.to(dtype).eval(), sdpa.to(dtype).eval()


def flash_attention_with_gradients(device):
    """Causal grouped-query attention and its gradients in bfloat16, by SDPA's math backend and by its
    flash backend.
    """
    from torch.nn.attention import SDPBackend, sdpa_kernel

    length = size(device, 512, 16)

    def attention(backend):
        def run(q, k, v, upstream):
            q, k, v = (tensor.detach().requires_grad_() for tensor in (q, k, v))
            with sdpa_kernel(backend):
                out = F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
            return out.detach(), torch.autograd.grad(out, (q, k, v), upstream)

        return run

    def inputs():
        return tuple(
            torch.randn(2, heads, length, 64, device=device, dtype=torch.bfloat16) for heads in (8, 2, 2, 8)
        )

    return attention(SDPBackend.MATH), attention(SDPBackend.FLASH_ATTENTION), inputs


def attention_with_bias_in_float32(device):
    """Float32 attention with a learnt bias, written out and by SDPA's own choice of backend."""
    length = size(device, 512, 16)

    def baseline(q, k, v, bias):
        return (q @ k.mT / 8 + bias).softmax(-1) @ v

    def candidate(q, k, v, bias):
        return F.scaled_dot_product_attention(q, k, v, attn_mask=bias)

    def inputs():
        return *(torch.randn(4, 8, length, 64, device=device) for _ in range(3)), torch.randn(
            1, 8, length, length, device=device
        )

    return baseline, candidate, inputs


def encoder_layer_fast_path(device):
    """A padded float16 encoder layer, with torch's fused inference path switched off and on."""
    length = size(device, 128, 8)
    dtype = size(device, torch.float16, torch.float32)
    layer = nn.TransformerEncoderLayer(256, 4, 512, batch_first=True, device=device, dtype=dtype).eval()

    def encode(fast):
        @torch.no_grad()
        def run(x, padding):
            before = torch.backends.mha.get_fastpath_enabled()
            torch.backends.mha.set_fastpath_enabled(fast)
            try:
                return layer(x, src_key_padding_mask=padding)
            finally:
                torch.backends.mha.set_fastpath_enabled(before)

        return run

    def inputs():
        lengths = torch.randint(length // 2, length + 1, (8, 1), device=device)
        return torch.randn(8, length, 256, device=device, dtype=dtype), torch.arange(
            length, device=device
        ) >= lengths

    return encode(False), encode(True), inputs


def llama_with_sdpa(device):
    """A small bfloat16 Llama's logits for a right-padded batch, with eager attention and with SDPA."""
    from transformers import AutoModelForCausalLM, LlamaConfig

    length = size(device, 256, 8)
    config = LlamaConfig(
        vocab_size=1024,
        hidden_size=256,
        intermediate_size=512,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
    )

    def logits(model):
        @torch.no_grad()
        def run(ids, mask):
            return model(input_ids=ids, attention_mask=mask, use_cache=False).logits * mask[..., None]

        return run

    def inputs():
        lengths = torch.randint(length // 2, length + 1, (4, 1), device=device)
        return torch.randint(1024, (4, length), device=device), (
            torch.arange(length, device=device) < lengths
        ).long()

    eager, sdpa = two_attentions(AutoModelForCausalLM, config, device, torch.bfloat16)
    return logits(eager), logits(sdpa), inputs


def bert_with_sdpa(device):
    """A small float32 BERT called by keyword and returning its output object, with eager attention and
    with SDPA.
    """
    from transformers import AutoModel, BertConfig

    length = size(device, 128, 8)
    config = BertConfig(
        vocab_size=1024, hidden_size=128, intermediate_size=512, num_hidden_layers=2, num_attention_heads=2
    )
    eager, sdpa = two_attentions(AutoModel, config, device, torch.float32)

    def inputs():
        lengths = torch.randint(length // 2, length + 1, (8, 1), device=device)
        return {
            "input_ids": torch.randint(1024, (8, length), device=device),
            "attention_mask": (torch.arange(length, device=device) < lengths).long(),
        }

    return eager.requires_grad_(False), sdpa.requires_grad_(False), inputs


def gpt2_with_key_value_cache(device):
    """The logits of GPT-2's last three positions, by running each prefix anew and with a key-value cache."""
    from transformers import GPT2Config, GPT2LMHeadModel

    length = size(device, 256, 8)
    config = GPT2Config(
        vocab_size=1024, n_positions=256, n_embd=128, n_layer=2, n_head=2, bos_token_id=0, eos_token_id=0
    )
    with torch.device(device):
        model = GPT2LMHeadModel(config).eval()

    @torch.no_grad()
    def baseline(ids):
        return torch.stack(
            [model(ids[:, :end], use_cache=False).logits[:, -1] for end in range(length - 2, length + 1)]
        )

    @torch.no_grad()
    def candidate(ids):
        cache, logits = None, []
        for piece in ids.split([length - 2, 1, 1], dim=1):
            out = model(piece, past_key_values=cache, use_cache=True)
            cache = out.past_key_values
            logits.append(out.logits[:, -1])
        return torch.stack(logits)

    return baseline, candidate, lambda: (torch.randint(1024, (4, length), device=device),)


def timm_fused_attention(device):
    """A two-block timm vision transformer under autocast, with written-out attention and with fused
    attention.
    """
    from timm.models.vision_transformer import VisionTransformer

    side = size(device, 224, 32)
    plain = (
        VisionTransformer(img_size=side, embed_dim=192, depth=2, num_heads=3, num_classes=100)
        .to(device)
        .eval()
    )
    fused = copy.deepcopy(plain)

    def classify(model, fused_attention):
        for block in model.blocks:
            block.attn.fused_attn = fused_attention

        @torch.inference_mode()
        def run(images):
            with torch.autocast(images.device.type, torch.bfloat16):
                return model(images)

        return run

    return (
        classify(plain, False),
        classify(fused, True),
        lambda: (torch.randn(8, 3, side, side, device=device),),
    )


def resnet_block_channels_last(device):
    """A float16 torchvision bottleneck block, in the default layout and in channels_last."""
    from torchvision.models.resnet import Bottleneck

    batch, side = size(device, (32, 56), (2, 4))
    dtype = size(device, torch.float16, torch.float32)
    plain = Bottleneck(256, 64).to(device, dtype).eval().requires_grad_(False)
    last = copy.deepcopy(plain).to(memory_format=torch.channels_last)

    def candidate(images):
        return last(images.contiguous(memory_format=torch.channels_last))

    return plain, candidate, lambda: (torch.randn(batch, 256, side, side, device=device, dtype=dtype),)


def batch_norm_folded(device):
    """A convolution and its batch norm, apart and folded by torch's own utility, with cuDNN's default
    TF32.
    """
    from torch.nn.utils.fusion import fuse_conv_bn_eval

    batch, side = size(device, (32, 56), (2, 4))
    convolution, norm = nn.Conv2d(64, 64, 3, padding=1, bias=False), nn.BatchNorm2d(64)
    norm.running_mean.normal_()
    norm.running_var.uniform_(0.5, 2.0)
    plain = nn.Sequential(convolution, norm, nn.ReLU()).to(device).eval().requires_grad_(False)
    folded = nn.Sequential(fuse_conv_bn_eval(convolution, norm), nn.ReLU()).requires_grad_(False)
    return plain, folded, lambda: (torch.randn(batch, 64, side, side, device=device),)


def box_overlaps(device):
    """Intersection over union of boxes given by centre and size, written out by coordinate and by
    torchvision.
    """
    from torchvision.ops import box_convert, box_iou

    count = size(device, 2048, 16)

    def corners(centres, log_sizes):
        return box_convert(torch.cat([centres, log_sizes.exp()], 1), "cxcywh", "xyxy")

    def baseline(centres, log_sizes):
        left, top, right, bottom = corners(centres, log_sizes).unbind(1)
        width = (torch.minimum(right[:, None], right) - torch.maximum(left[:, None], left)).clamp_min(0)
        height = (torch.minimum(bottom[:, None], bottom) - torch.maximum(top[:, None], top)).clamp_min(0)
        area, shared = (right - left) * (bottom - top), width * height
        return shared / (area[:, None] + area - shared)

    def candidate(centres, log_sizes):
        boxes = corners(centres, log_sizes)
        return box_iou(boxes, boxes)

    return (
        baseline,
        candidate,
        lambda: (torch.randn(count, 2, device=device), torch.rand(count, 2, device=device)),
    )


def adamw_fused(device):
    """A training step of a classifier, with AdamW looping over its tensors and with fused AdamW."""
    width = size(device, 512, 16)
    first = nn.Sequential(nn.Linear(width, width), nn.LayerNorm(width), nn.GELU(), nn.Linear(width, 10)).to(
        device
    )
    second = copy.deepcopy(first)

    def loss_of(model, x, labels):
        return F.cross_entropy(model(x), labels)

    baseline = training_step(first, torch.optim.AdamW(first.parameters(), foreach=False), loss_of)
    candidate = training_step(second, torch.optim.AdamW(second.parameters(), fused=True), loss_of)
    return (
        baseline,
        candidate,
        lambda: (torch.randn(256, width, device=device), torch.randint(10, (256,), device=device)),
    )


def convolutional_step_foreach(device):
    """A training step with batch norm and dropout, with Nesterov SGD looping over its tensors and in
    its foreach form.
    """
    batch, side = size(device, (32, 32), (4, 4))
    layers = [
        nn.Conv2d(8, 32, 3, padding=1),
        nn.BatchNorm2d(32),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
    ]
    first = nn.Sequential(*layers, nn.Dropout(0.1), nn.Linear(32, 10)).to(device)

    def step(model, foreach):
        optimiser = torch.optim.SGD(
            model.parameters(), lr=0.01, momentum=0.9, nesterov=True, weight_decay=1e-4, foreach=foreach
        )
        return training_step(model, optimiser, lambda network, x, labels: F.cross_entropy(network(x), labels))

    def inputs():
        return torch.randn(batch, 8, side, side, device=device), torch.randint(10, (batch,), device=device)

    return step(first, False), step(copy.deepcopy(first), True), inputs


def checkpointing_removed(device):
    """The gradients of a block with dropout, with activation checkpointing and without."""
    from torch.utils.checkpoint import checkpoint

    width = size(device, 512, 16)
    block = nn.Sequential(
        nn.Linear(width, 4 * width), nn.GELU(), nn.Dropout(0.1), nn.Linear(4 * width, width)
    ).to(device)

    def gradients(out):
        return torch.autograd.grad(out.square().mean(), list(block.parameters()))

    def baseline(x):
        return gradients(checkpoint(block, x, use_reentrant=False))

    def candidate(x):
        return gradients(block(x))

    return baseline, candidate, lambda: (torch.randn(4 * width, width, device=device),)


def per_sample_gradients(device):
    """Each sample's gradient, by a loop over autograd and by torch.func's vmap of grad."""
    model = nn.Sequential(nn.Linear(32, 64), nn.Tanh(), nn.Linear(64, 4)).to(device)

    def baseline(x, y):
        rows = [
            torch.autograd.grad(F.mse_loss(model(a), b), list(model.parameters()))
            for a, b in zip(x, y, strict=True)
        ]
        return [torch.stack(column) for column in zip(*rows, strict=True)]

    def loss_of(weights, a, b):
        return F.mse_loss(torch.func.functional_call(model, weights, (a,)), b)

    def candidate(x, y):
        weights = {name: weight.detach() for name, weight in model.named_parameters()}
        return list(torch.func.vmap(torch.func.grad(loss_of), in_dims=(None, 0, 0))(weights, x, y).values())

    return baseline, candidate, lambda: (torch.randn(8, 32, device=device), torch.randn(8, 4, device=device))


def lstm_by_cudnn(device):
    """A float16 LSTM, as a loop over its cell and as one cuDNN call with the same weights."""
    dtype = size(device, torch.float16, torch.float32)
    whole = nn.LSTM(64, 128, device=device, dtype=dtype).eval()
    cell = nn.LSTMCell(64, 128, device=device, dtype=dtype)
    cell.load_state_dict({name.removesuffix("_l0"): weight for name, weight in whole.state_dict().items()})

    @torch.no_grad()
    def baseline(sequence):
        state, outputs = None, []
        for x in sequence:
            state = cell(x, state)
            outputs.append(state[0])
        return torch.stack(outputs)

    @torch.no_grad()
    def candidate(sequence):
        return whole(sequence)[0]

    return baseline, candidate, lambda: (torch.randn(24, 16, 64, device=device, dtype=dtype),)


def group_norm_fused(device):
    """A float32 group norm and SiLU, written out and by torch's kernel."""
    side = size(device, 64, 4)
    norm = nn.GroupNorm(8, 64, device=device).requires_grad_(False)

    def baseline(x):
        groups = x.view(len(x), 8, -1)
        centred = groups - groups.mean(-1, keepdim=True)
        scaled = (centred * (centred.square().mean(-1, keepdim=True) + norm.eps).rsqrt()).view_as(x)
        return F.silu(scaled * norm.weight[:, None, None] + norm.bias[:, None, None])

    def candidate(x):
        return F.silu(norm(x), inplace=True)

    return baseline, candidate, lambda: (torch.randn(16, 64, side, side, device=device),)


def embedding_bag(device):
    """Weighted sums of bfloat16 embeddings, by a lookup and a sum and by embedding_bag."""
    bags = size(device, 2048, 8)
    table = torch.randn(10000, 128, device=device, dtype=torch.bfloat16)

    def baseline(ids, weights):
        return (F.embedding(ids, table) * weights[..., None]).sum(1)

    def candidate(ids, weights):
        return F.embedding_bag(ids, table, mode="sum", per_sample_weights=weights)

    def inputs():
        return torch.randint(10000, (bags, 32), device=device), torch.rand(
            bags, 32, device=device, dtype=torch.bfloat16
        )

    return baseline, candidate, inputs


def top_k_with_ties(device):
    """The best 50 bfloat16 logits and the logits at their indices, by a whole sort and by topk."""
    rows, classes = size(device, (64, 32000), (4, 256))

    def baseline(logits):
        values, indices = logits.sort(descending=True)
        return values[:, :50].softmax(-1), logits.gather(1, indices[:, :50])

    def candidate(logits):
        values, indices = logits.topk(50)
        return values.softmax(-1), logits.gather(1, indices)

    return baseline, candidate, lambda: (torch.randn(rows, classes, device=device, dtype=torch.bfloat16),)


def graph_sum_by_sparse_product(device):
    """Sums over a graph's edges, by atomic index_add and by a sparse product."""
    nodes, edges = size(device, (8192, 131072), (16, 64))

    def baseline(features, ends, weights):
        return torch.zeros_like(features).index_add_(0, ends[0], features[ends[1]] * weights[:, None])

    def candidate(features, ends, weights):
        return torch.sparse.mm(torch.sparse_coo_tensor(ends, weights, (nodes, nodes)), features)

    def inputs():
        ends = torch.randint(nodes, (2, edges), device=device)
        return torch.randn(nodes, 64, device=device), ends, torch.rand(edges, device=device)

    return baseline, candidate, inputs


def long_convolution_by_fft(device):
    """A long causal depthwise convolution, directly and by FFT."""
    length = size(device, 1024, 32)

    def baseline(x, kernel):
        return F.conv1d(F.pad(x, (length - 1, 0)), kernel.flip(-1)[:, None], groups=len(kernel))

    def candidate(x, kernel):
        return torch.fft.irfft(torch.fft.rfft(x, 2 * length) * torch.fft.rfft(kernel, 2 * length))[
            ..., :length
        ]

    return (
        baseline,
        candidate,
        lambda: (torch.randn(8, 64, length, device=device), torch.randn(64, length, device=device)),
    )


def ridge_by_cholesky(device):
    """Ridge regression in float32, by an LU solve and by a Cholesky solve."""
    order = size(device, 256, 8)

    def normal_matrix(x, ridge):
        return x.T @ x + ridge * torch.eye(order, device=x.device)

    def baseline(x, y, ridge):
        return torch.linalg.solve_ex(normal_matrix(x, ridge), x.T @ y).result

    def candidate(x, y, ridge):
        return torch.cholesky_solve(x.T @ y, torch.linalg.cholesky_ex(normal_matrix(x, ridge)).L)

    return (
        baseline,
        candidate,
        lambda: (torch.randn(8 * order, order, device=device), torch.randn(8 * order, 4, device=device), 1.0),
    )


def rotary_by_complex_product(device):
    """Rotary position embedding in bfloat16, with real pairs and with a complex product."""
    length = size(device, 1024, 8)
    angles = torch.arange(length, device=device)[:, None] * 10000 ** -torch.linspace(0, 1, 32, device=device)
    cosine, sine, turn = angles.cos(), angles.sin(), torch.polar(torch.ones_like(angles), angles)

    def baseline(x):
        even, odd = x[..., 0::2].float(), x[..., 1::2].float()
        return (
            torch.stack([even * cosine - odd * sine, even * sine + odd * cosine], -1).flatten(-2).to(x.dtype)
        )

    def candidate(x):
        return (
            torch.view_as_real(torch.view_as_complex(x.float().unflatten(-1, (32, 2))) * turn)
            .flatten(-2)
            .to(x.dtype)
        )

    return baseline, candidate, lambda: (torch.randn(4, 16, length, 64, device=device, dtype=torch.bfloat16),)


def patches_by_einops(device):
    """A float16 patch embedding, by a strided convolution and by einops with a product."""
    from einops import rearrange

    side = size(device, 224, 32)
    dtype = size(device, torch.float16, torch.float32)
    projection = nn.Conv2d(3, 384, 16, stride=16, device=device, dtype=dtype).requires_grad_(False)

    def baseline(images):
        return projection(images).flatten(2).transpose(1, 2)

    def candidate(images):
        patches = rearrange(images, "b c (h p) (w q) -> b (h w) (c p q)", p=16, q=16)
        return F.linear(patches, projection.weight.flatten(1), projection.bias)

    return baseline, candidate, lambda: (torch.rand(16, 3, side, side, device=device, dtype=dtype),)


def experts_by_sorting(device):
    """A mixture of four bfloat16 experts, with a mask for each expert and with tokens sorted by expert."""
    tokens, width = size(device, (2048, 256), (16, 16))
    router = nn.Linear(width, 4, device=device, dtype=torch.bfloat16)
    experts = nn.ModuleList(nn.Linear(width, width, device=device, dtype=torch.bfloat16) for _ in range(4))

    @torch.no_grad()
    def baseline(x):
        gate, choice = router(x).softmax(-1).max(-1)
        out = torch.zeros_like(x)
        for number, expert in enumerate(experts):
            out[choice == number] = expert(x[choice == number])
        return out * gate[:, None]

    @torch.no_grad()
    def candidate(x):
        gate, choice = router(x).softmax(-1).max(-1)
        order = choice.argsort()
        groups = x[order].split(torch.bincount(choice, minlength=4).tolist())
        out = torch.empty_like(x)
        out[order] = torch.cat([expert(group) for expert, group in zip(experts, groups, strict=True)])
        return out * gate[:, None]

    return baseline, candidate, lambda: (torch.randn(tokens, width, device=device, dtype=torch.bfloat16),)


def autocast_with_a_quality_limit(device):
    """A float32 network and the same under bfloat16 autocast, declared as lossy with a limit on the
    cosine.
    """
    width = size(device, 1024, 32)
    model = (
        nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))
        .to(device)
        .requires_grad_(False)
    )

    def candidate(x):
        with torch.autocast(x.device.type, torch.bfloat16):
            return model(x).float()

    options = {"quality": "cosine", "min_quality": 0.999, "allow": ["precision"]}
    return model, candidate, lambda: (torch.randn(2 * width, width, device=device),), options


def triton_rms_norm(device):
    """Llama's RMS norm in bfloat16, written out in torch and as a Triton kernel."""
    import triton
    import triton.language as tl

    @triton.jit
    def rms_norm(x_pointer, weight_pointer, out_pointer, WIDTH: tl.constexpr):
        columns = tl.arange(0, WIDTH)
        offsets = tl.program_id(0) * WIDTH + columns
        x = tl.load(x_pointer + offsets).to(tl.float32)
        scaled = x / tl.sqrt(tl.sum(x * x, axis=0) / WIDTH + 1e-6)
        tl.store(
            out_pointer + offsets, (scaled * tl.load(weight_pointer + columns).to(tl.float32)).to(tl.bfloat16)
        )

    weight = torch.ones(2048, device=device, dtype=torch.bfloat16)

    def baseline(x):
        wide = x.float()
        return weight * (wide * (wide.square().mean(-1, keepdim=True) + 1e-6).rsqrt()).to(x.dtype)

    def candidate(x):
        x = x.contiguous()
        out = torch.empty_like(x)
        rms_norm[(len(x),)](x, weight, out, WIDTH=2048)
        return out

    return baseline, candidate, lambda: (torch.randn(4096, 2048, device=device, dtype=torch.bfloat16),)


def graph_replay_with_copy(device):
    """A small network, launched layer by layer and replayed from a CUDA graph whose output is cloned."""
    model = nn.Sequential(
        *(layer for _ in range(4) for layer in (nn.Linear(256, 256), nn.GELU(), nn.LayerNorm(256)))
    )
    model.to(device).requires_grad_(False)
    static_input = torch.zeros(16, 256, device=device)
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        model(static_input)
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        static_output = model(static_input)

    def candidate(x):
        static_input.copy_(x)
        graph.replay()
        return static_output.clone()

    return model, candidate, lambda: (torch.randn(16, 256, device=device),)


def compiled_swiglu(device):
    """A bfloat16 SwiGLU with a residual, eager and compiled."""
    rows = size(device, 4096, 8)

    def swiglu(gate, up, residual):
        return F.silu(gate) * up + residual

    def inputs():
        return tuple(torch.randn(rows, 2048, device=device, dtype=torch.bfloat16) for _ in range(3))

    return swiglu, torch.compile(swiglu, backend=size(device, "inductor", "eager")), inputs


def cupy_fused_reduction(device):
    """Squared distances between rows, by CuPy's operators and by one ReductionKernel."""
    import cupy

    kernel = cupy.ReductionKernel(
        "T x, T y", "T total", "(x - y) * (x - y)", "a + b", "total = a", "0", "squared_distance"
    )

    def baseline(x, y):
        return ((x - y) ** 2).sum(axis=1)

    def candidate(x, y):
        return kernel(x, y, axis=1)

    return (
        baseline,
        candidate,
        lambda: tuple(cupy.random.random((4096, 2048), dtype=cupy.float32) for _ in range(2)),
    )


def jax_associative_scan(device):
    """A gated linear recurrence in JAX, by a sequential scan and by an associative scan."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax
    import numpy as np

    target = jax.devices("cpu")[0] if str(device) == "cpu" else jax.devices()[0]
    generator = np.random.default_rng(0)

    @jax.jit
    def baseline(gate_logits, x):
        def step(state, pair):
            state = pair[0] * state + pair[1]
            return state, state

        return jax.lax.scan(step, jax.numpy.zeros_like(x[0]), (jax.nn.sigmoid(gate_logits), x))[1]

    @jax.jit
    def candidate(gate_logits, x):
        def combine(early, late):
            return early[0] * late[0], late[0] * early[1] + late[1]

        return jax.lax.associative_scan(combine, (jax.nn.sigmoid(gate_logits), x))[1]

    def inputs():
        return tuple(
            jax.device_put(generator.standard_normal((32, 1024), dtype=np.float32), target) for _ in range(2)
        )

    return baseline, candidate, inputs


CASES = [
    flash_attention_with_gradients,
    attention_with_bias_in_float32,
    encoder_layer_fast_path,
    llama_with_sdpa,
    bert_with_sdpa,
    gpt2_with_key_value_cache,
    timm_fused_attention,
    resnet_block_channels_last,
    batch_norm_folded,
    box_overlaps,
    adamw_fused,
    convolutional_step_foreach,
    checkpointing_removed,
    per_sample_gradients,
    lstm_by_cudnn,
    group_norm_fused,
    embedding_bag,
    top_k_with_ties,
    graph_sum_by_sparse_product,
    long_convolution_by_fft,
    ridge_by_cholesky,
    rotary_by_complex_product,
    patches_by_einops,
    experts_by_sorting,
    autocast_with_a_quality_limit,
    triton_rms_norm,
    graph_replay_with_copy,
    compiled_swiglu,
    cupy_fused_reduction,
    jax_associative_scan,
]
NEED_A_GPU = {"triton_rms_norm", "graph_replay_with_copy", "cupy_fused_reduction"}
