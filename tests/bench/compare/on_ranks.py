"""Runs cases on several ranks.

As a program, its arguments are a folder, the number of ranks, and the cases.
"""

import json
import os
import sys
import threading
from itertools import count
from pathlib import Path

import torch
import torch.distributed as dist

import gpulore
from gpulore.bench.compare.jobs import run_job
from gpulore.bench.compare.sides import group
from gpulore.support.process import supervised
from tests.bench.compare import rows
from tests.bench.compare.simulation import SimulatedGpu
from tests.clock import CLOCK

LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"


def run_on_ranks(folder, size, *cases):
    """For each case, what every rank returned or raised."""
    command = [sys.executable, "-m", __name__, folder, str(size), *cases]
    with supervised(
        command, cwd=Path(__file__).parents[3], env=os.environ | {"GLOO_SOCKET_IFNAME": LOOPBACK}
    ) as process:
        process.wait(timeout=300)
    return {
        case: [json.loads((folder / f"{case}-{rank}.json").read_text()) for rank in range(size)]
        for case in cases
    }


def is_last():
    return dist.get_rank() == dist.get_world_size() - 1


def summed(x):
    total = x.clone()
    dist.all_reduce(total)
    clock.spend(4000)
    return total


def compare(baseline, candidate, inputs=lambda: torch.randn(64), **options):
    return clock.compare(baseline, candidate, inputs, device="cpu", **{"budget": 0.05} | options).record


def straggler():
    return compare(summed, lambda x: (summed(x), clock.spend(30_000 * is_last()))[0])


def wrong():
    def candidate(x):
        if is_last():  # a guard would want another call, on this rank alone
            threading.Thread(target=threading.Event().wait, daemon=True).start()
        return summed(x) + is_last()

    return compare(summed, candidate)


def positive_only():
    return compare(lambda x: summed(x.abs()), summed, lambda: torch.rand(64))


def pipeline():
    return compare(*[lambda x: x + 1 if is_last() else None] * 2)


def options():
    return compare(summed, summed, budget=1 + dist.get_rank())


def failure():
    calls = count(1)

    def failing(x):
        if is_last() and next(calls) == 2:
            raise ValueError("no such layer")
        return x * 2

    return compare(lambda x: x * 2, failing)


def alone():
    """Only the first rank compares, while the others wait."""
    patience, group.MEETING_S = group.MEETING_S, 0.05
    record = compare(torch.sin, torch.sin) if dist.get_rank() == 0 else None
    group.MEETING_S = patience
    dist.barrier()
    return record


def sharded():
    """A training step whose weights and optimizer state are spread over the ranks, and freed between uses."""
    from torch.distributed.fsdp import fully_shard

    model = fully_shard(torch.nn.Linear(64, 8), mesh=mesh())
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)

    def step(x):
        optimizer.zero_grad()
        loss = model(x).square().mean()
        loss.backward()
        optimizer.step()
        clock.spend(4000)
        return loss.detach()

    step(torch.randn(64))
    return [compare(step, each) for each in (step, lambda x: step(x) * 1.01)]


def distributed_output():
    from torch.distributed.tensor import DTensor, Shard

    def spread(function, grid=mesh()):  # noqa: B008
        return lambda x: (clock.spend(4000), DTensor.from_local(function(x), grid, [Shard(0)]))[1]

    return [
        compare(spread(torch.abs), spread(each), lambda: torch.rand(64)) for each in (torch.abs, torch.clone)
    ]


def mesh():
    from torch.distributed.device_mesh import init_device_mesh

    return init_device_mesh("cpu", (dist.get_world_size(),))


def outcome(case):
    try:
        if case.startswith("row "):
            return run_job(rows.job(case.removeprefix("row "), clock=CLOCK), lambda _: None).record.to_json()
        return globals()[case]()
    except gpulore.GpuloreError as error:
        return str(error)


if __name__ == "__main__":
    folder, size, cases = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
    if "sharded" in cases:
        import torch.distributed.fsdp
    rank = next(
        (child for child in range(size) if not os.fork()), None
    )  # so that torch is imported only once
    if rank is None:
        for _ in range(size):
            os.wait()
        os._exit(0)
    clock = SimulatedGpu(noise=0)
    group.MEETING_S = group.STUCK_S = 120  # a busy machine must not make a rank give up
    torch.set_num_threads(1)
    torch.manual_seed(rank)
    port = folder / "port"
    if rank == 0:
        store = dist.TCPStore("127.0.0.1", 0, size, is_master=True, wait_for_workers=False)
        port.with_suffix(".new").write_text(str(store.port))
        port.with_suffix(".new").rename(port)
    else:
        while not port.exists():
            threading.Event().wait(0.01)
        store = dist.TCPStore("127.0.0.1", int(port.read_text()), size)
    dist.init_process_group("gloo", store=store, rank=rank, world_size=size)
    for case in cases:
        (folder / f"{case}-{rank}.json").write_text(json.dumps(outcome(case)))
    dist.barrier()
    os._exit(0)
