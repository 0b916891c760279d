"""Train a small transformer on synthetic images under the profiler, with one planted fault or none.

    python tools/benchmarks/planted_training.py FAULT OUT.json.gz [--device cpu]
    python tools/benchmarks/planted_training.py all FOLDER [--device cpu]

`gpulore explain` should name first the function that ``FAULTS`` gives. The faults were planted without sight
of its code.
"""

import argparse
import gzip
import json
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import nn
from torch.profiler import ProfilerActivity, profile, schedule

WAIT_STEPS, WARM_UP_STEPS, ACTIVE_STEPS = 1, 2, 3
FAULTS = {
    "slow_loader": "verify_shard",
    "tiny_launches": "augment",
    "float32_product": "feed_forward",
    "hidden_syncs": "count_hits",
    "pageable_copy": "log_features",
    "allocator_churn": "release_memory",
}


@dataclass(frozen=True)
class Settings:
    """The sizes of a run, and its fault."""

    fault: str
    device: str
    batch: int = 128
    side: int = 128
    patch: int = 8
    width: int = 1024
    depth: int = 2
    classes: int = 1024

    @property
    def on_gpu(self):
        """Whether the run uses a GPU."""
        return self.device != "cpu"


# Data


class Shards:
    """Ready-made batches of synthetic images and labels, in pinned memory."""

    def __init__(self, settings):
        self.settings = settings
        shape = (settings.batch, 3, settings.side, settings.side)
        self.batches = [
            (torch.randint(256, shape, dtype=torch.uint8), torch.randint(settings.classes, (settings.batch,)))
            for _ in range(2)
        ]
        if settings.on_gpu:
            self.batches = [(images.pin_memory(), labels.pin_memory()) for images, labels in self.batches]

    def __iter__(self):
        while True:
            for images, labels in self.batches:
                verify_shard(images, self.settings)
                yield images, labels


def verify_shard(images, settings):
    """Fingerprint a shard, to notice a damaged one."""
    data = images.numpy().reshape(-1)
    if settings.fault == "slow_loader":
        return len(zlib.compress(data[: len(data) // 4], 1))
    return zlib.crc32(data[:4096])


def to_device(images, labels, settings):
    """Upload a batch."""
    return images.to(settings.device, non_blocking=True), labels.to(settings.device, non_blocking=True)


def augment(images, settings):
    """Scale the images, and give each a random contrast and brightness."""
    images = images.float() / 127.5 - 1
    contrast = 0.8 + 0.4 * torch.rand(len(images), 3, 1, 1, device=images.device)
    brightness = 0.1 * torch.randn(len(images), 3, 1, 1, device=images.device)
    if settings.fault == "tiny_launches":
        for image, gains, shifts in zip(images, contrast, brightness, strict=True):
            for channel, gain, shift in zip(image.unbind(), gains.unbind(), shifts.unbind(), strict=True):
                channel.mul_(gain).add_(shift).clamp_(-1, 1).sub_(0.05).mul_(2.0)
        return images
    return ((images * contrast + brightness).clamp(-1, 1) - 0.05) * 2.0


# Model


class Block(nn.Module):
    """A pre-norm transformer block."""

    def __init__(self, settings):
        super().__init__()
        self.settings = settings
        width = settings.width
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def attend(self, x):
        """Mix the patches."""
        q, k, v = self.qkv(x).unflatten(-1, (3, -1, 64)).permute(2, 0, 3, 1, 4)
        return self.out(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))

    def feed_forward(self, x):
        """Mix the channels."""
        if self.settings.fault == "float32_product":
            with torch.autocast(x.device.type, enabled=False):
                hidden = self.up(x.float())
        else:
            hidden = self.up(x)
        return self.down(F.gelu(hidden))

    def forward(self, x):
        """Apply both residual branches."""
        x = x + self.attend(self.norm1(x))
        return x + self.feed_forward(self.norm2(x))


class Classifier(nn.Module):
    """A patch transformer with mean pooling."""

    def __init__(self, settings):
        super().__init__()
        self.patch = settings.patch
        self.embedding = nn.Linear(3 * settings.patch**2, settings.width)
        self.positions = nn.Parameter(
            0.02 * torch.randn((settings.side // settings.patch) ** 2, settings.width)
        )
        self.blocks = nn.Sequential(*(Block(settings) for _ in range(settings.depth)))
        self.norm, self.head = nn.LayerNorm(settings.width), nn.Linear(settings.width, settings.classes)

    def embed(self, images):
        """Cut the images into patches and project them."""
        patches = images.unfold(2, self.patch, self.patch).unfold(3, self.patch, self.patch)
        tokens = self.embedding(patches.permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(1, 2))
        return tokens + self.positions.to(tokens.dtype)

    def forward(self, images):
        """Return the logits and the patches' features."""
        features = self.blocks(self.embed(images))
        return self.head(self.norm(features.mean(1))), features


# Loss, metrics and logging


def classification_loss(logits, labels):
    """Cross entropy with label smoothing."""
    return F.cross_entropy(logits.float(), labels, label_smoothing=0.1)


def count_hits(logits, labels, hits, settings):
    """Add to the counts of samples whose label is among the best 1 to 5 guesses."""
    found = (logits.topk(5).indices == labels[:, None]).cumsum(1)
    if settings.fault == "hidden_syncs":
        counts = [0] * 5
        for sample in found:
            for rank, hit in enumerate(sample.unbind()):
                if hit > 0:
                    counts[rank] += 1
        hits += torch.tensor(counts, device=hits.device)
    else:
        hits += found.sum(0)


def log_features(features, log, settings):
    """Keep a few features for a later histogram."""
    if settings.fault == "pageable_copy":
        log["features"] = features.cpu()[:4, 0].clone()
    else:
        log["features"] = features[:4, 0].clone()


def summarise(log):
    """Describe the run, once it is over."""
    return {"loss": round(torch.stack(log["losses"]).mean().item(), 3), "hits": log["hits"].tolist()}


# Training


def update_weights(model, optimiser):
    """Clip the gradients and take a step."""
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimiser.step()


def release_memory(optimiser, settings):
    """Drop what the next step does not need."""
    optimiser.zero_grad()
    if settings.fault == "allocator_churn" and settings.on_gpu:
        torch.cuda.empty_cache()


def train_step(model, optimiser, batch, log, settings):
    """Train on one batch."""
    images, labels = to_device(*batch, settings)
    images = augment(images, settings)
    with torch.autocast(images.device.type, torch.bfloat16, enabled=settings.on_gpu):
        logits, features = model(images)
    loss = classification_loss(logits, labels)
    loss.backward()
    update_weights(model, optimiser)
    count_hits(logits.detach(), labels, log["hits"], settings)
    log_features(features.detach(), log, settings)
    log["losses"].append(loss.detach())
    release_memory(optimiser, settings)


def write_trace(profiler, path):
    """Export a Chrome trace, gzipped."""
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder) / "trace.json"
        profiler.export_chrome_trace(str(plain))
        path.write_bytes(gzip.compress(plain.read_bytes(), compresslevel=6))


def record(fault, path, device):
    """Train for a few steps under the profiler, and write the trace."""
    torch.manual_seed(0)
    small = {"batch": 4, "side": 16, "width": 64, "classes": 16} if device == "cpu" else {}
    settings = Settings(fault, device, **small)
    with torch.device(device):
        model = Classifier(settings)
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=settings.on_gpu)
    batches = iter(Shards(settings))
    log = {"losses": [], "hits": torch.zeros(5, dtype=torch.long, device=device)}
    train_step(model, optimiser, next(batches), log, settings)
    summarise(log)  # Waits for the first step, which loads the kernels.
    with profile(
        activities=[ProfilerActivity.CPU, *([ProfilerActivity.CUDA] if settings.on_gpu else [])],
        schedule=schedule(wait=WAIT_STEPS, warmup=WARM_UP_STEPS, active=ACTIVE_STEPS, repeat=1),
        on_trace_ready=lambda profiler: write_trace(profiler, path),
        with_stack=True,
        record_shapes=True,
    ) as prof:
        for _ in range(WAIT_STEPS + WARM_UP_STEPS + ACTIVE_STEPS):
            train_step(model, optimiser, next(batches), log, settings)
            prof.step()
    print(json.dumps({"trace": str(path), **summarise(log)}))


def main():
    """Write the trace of one run, or of all seven."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("fault", choices=["none", "all", *FAULTS])
    parser.add_argument("out", type=Path)
    parser.add_argument("--device", default="cuda")
    arguments = parser.parse_args()
    if arguments.fault == "all":
        paths = {fault: arguments.out / f"{fault}.json.gz" for fault in ["none", *FAULTS]}
    else:
        paths = {arguments.fault: arguments.out}
    for fault, path in paths.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        record(fault, path, arguments.device)


if __name__ == "__main__":
    main()
