"""The ranks of test_ranks.py. Arguments: a folder, the number of ranks, and the cases to run."""

import json
import os
import sys
import threading
from itertools import count
from pathlib import Path

import torch
import torch.distributed as dist

import gpulore
from gpulore.bench.compare.ranks import group
from tests import clock

folder, size, cases = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
if "sharded" in cases:
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

# Forked, so that torch is imported only once.
rank = next((child for child in range(size) if not os.fork()), None)
if rank is None:
    for _ in range(size):
        os.wait()
    os._exit(0)
is_last = rank == size - 1
calls, kept = count(1), {}


def summed(x):
    total = x.clone()
    dist.all_reduce(total)
    return total


def straggling(x):
    total = summed(x)
    clock.spend(0.03 * is_last)
    return total


def wrong_on_one_rank(x):
    """Its thread makes a guard want another call, on this rank alone."""
    if is_last:
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    return summed(x) + is_last


def a_view_on_one_rank(x):
    return x.view(-1) if is_last else x.clone()


def remembering(x):
    if (key := tuple(x.tolist())) not in kept:
        clock.spend(0.05)
        kept[key] = summed(x)
    return kept[key].clone()


def failing(x):
    if is_last and next(calls) == 6:
        raise ValueError("no such layer")
    return summed(x)


def compare(baseline, candidate, **options):
    options = {"device": "cpu", "budget": 1} | options
    return gpulore.compare(baseline, candidate, lambda: torch.randn(64), **options).record


def alone():
    """Only the first rank compares, while the others wait."""
    patience, group.MEETING_S = group.MEETING_S, 0.05
    record = compare(torch.sin, torch.sin, budget=0.02) if rank == 0 else None
    group.MEETING_S = patience
    dist.barrier()
    return record


def sharded():
    """A training step whose weights and optimizer state are spread over the ranks, and freed between uses."""
    model = fully_shard(torch.nn.Linear(64, 8), mesh=init_device_mesh("cpu", (size,)))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)

    def step(x):
        optimizer.zero_grad()
        loss = model(x).square().mean()
        loss.backward()
        optimizer.step()
        return loss.detach()

    step(torch.randn(64))
    return [compare(step, each, budget=0.02) for each in (step, lambda x: step(x) * 1.01)]


CASES = {
    "sharded": sharded,
    "alone": alone,
    "straggler": lambda: compare(summed, straggling),
    "wrong": lambda: compare(summed, wrong_on_one_rank),
    "pipeline": lambda: compare(*[lambda x: x + 1 if is_last else None] * 2, budget=0.02),
    "alias": lambda: compare(torch.clone, a_view_on_one_rank),
    "cached": lambda: compare(summed, remembering, budget=0.02),
    "options": lambda: compare(summed, summed, budget=1 + rank),
    "failure": lambda: compare(summed, failing),
}

clock.install()
group.MEETING_S = group.STUCK_S = 120  # a busy machine must not make a rank give up
torch.set_num_threads(1)
torch.manual_seed(rank)
dist.init_process_group("gloo", init_method=(folder / "store").as_uri(), rank=rank, world_size=size)
for case in cases:
    try:
        outcome = CASES[case]()
    except gpulore.GpuloreError as error:
        outcome = str(error)
    (folder / f"{case}-{rank}.json").write_text(json.dumps(outcome))
os._exit(0)  # at once, since that frees the ranks that still wait for this one in a collective
