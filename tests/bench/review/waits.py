"""Measures which calls wait for the GPU. It needs only the library that is measured.

    python tests/bench/review/waits.py LIBRARY [PART PARTS]

It prints the rows of waits.tsv. Each call is made behind some 25 ms of queued work, and waits if that work is
done when it returns, twice out of twice.
"""

import contextlib
import io
import os
import sys
import tempfile
from pathlib import Path

_TORCH = """
import copy, io, logging, math, pickle, numpy as np, torch, torch.nn.functional as F
x = torch.eye(8, device="cuda") + 0.125
v, s = torch.rand(8, device="cuda"), torch.ones((), device="cuda")
i, k = torch.arange(8, device="cuda"), torch.ones((), dtype=torch.long, device="cuda")
mask, y = v > 0.5, torch.ones(8, 8, device="cuda")
host, pinned, array = torch.ones(8, 8), torch.ones(8, 8, pin_memory=True), np.ones((8, 8))
large = np.ones(2**21)
main, side, event = torch.cuda.current_stream(), torch.cuda.Stream(), torch.cuda.Event()
"""
SETUPS = {
    "torch": _TORCH
    + """
model = torch.nn.Linear(8, 8).cuda()
optimizer, scaler = torch.optim.Adam(model.parameters()), torch.amp.GradScaler()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    y + 1
""",
    "torch.distributed": _TORCH
    + """
import torch.distributed as dist
dist.init_process_group("nccl", init_method=f"file://{folder}/store", rank=0, world_size=1)
""",
    "torchvision": _TORCH
    + """
import torchvision
boxes = torch.cat([x[:, :2], x[:, :2] + 1], 1)
image = torch.rand(1, 3, 64, 64, device="cuda")
resnet = torchvision.models.resnet18().cuda().eval()
detector = torchvision.models.detection.ssdlite320_mobilenet_v3_large(weights_backbone=None).cuda().eval()
""",
    "transformers": _TORCH
    + """
import transformers
config = transformers.LlamaConfig(
    vocab_size=16, hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2
)
model = transformers.AutoModelForCausalLM.from_config(config).cuda().eval()
""",
    "cupy": """
import cupy, cupyx, numpy as np
x = cupy.eye(8) + 0.125
v, s, i = cupy.linspace(0, 1, 8), cupy.ones(()), cupy.arange(8)
mask, y, array = v > 0.5, cupy.ones((8, 8)), np.ones((8, 8))
large = np.ones(2**21)
side, blocking, event = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(), cupy.cuda.Event()
""",
    "jax": """
import jax, jax.numpy as jnp, numpy as np
x, y, array = jnp.eye(8) + 0.125, jnp.ones((8, 8)), np.ones((8, 8))
double = jax.jit(lambda a: a + a)
""",
    "numba": """
import numpy as np
np.row_stack = np.vstack  # numba-cuda 0.30 needs it, and NumPy 2.5 has dropped it
from numba import cuda
@cuda.jit
def kernel(a):
    a[0] = 1
array = np.ones(8)
x, event = cuda.to_device(array), cuda.event()
""",
}
# Each defines `queue()`, which queues long work and returns a test of whether that is done, and `drain()`.
_QUEUES = {
    "torch": """
drain = torch.cuda.synchronize
def queue():
    torch.cuda._sleep(45_000_000)
    return main.record_event().query
""",
    "cupy": """
import cupy
code = 'extern "C" __global__ void spin() { long long t = clock64(); while (clock64() - t < 45000000); }'
spin, drain = cupy.RawKernel(code, "spin"), cupy.cuda.runtime.deviceSynchronize
def queue():
    spin((1,), (1,), ())
    marker = cupy.cuda.Stream.null.record()
    return lambda: marker.done
""",
    "jax": """
large = jnp.zeros((8192, 8192))
@jax.jit
def slowly(a, large):
    for _ in range(8):
        large = large @ large
    return a + large[:8, :8]
def drain():
    x.block_until_ready()
def queue():
    global x
    x = slowly(x, large)
    return x.is_ready
""",
}
_QUEUES["numba"] = _QUEUES["cupy"]


def rows():
    """The library, the call and the result of each row of waits.tsv."""
    lines = Path(__file__).with_name("waits.tsv").read_text().splitlines()
    return [tuple(line.split("\t")) for line in lines if not line.startswith("#")]


def measure(library, calls):
    """For each call: `waits`, `returns`, `varies`, or the error that it raised."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
    with tempfile.TemporaryDirectory() as folder:
        names = {"folder": folder}
        exec(SETUPS[library] + _QUEUES.get(library, _QUEUES["torch"]), names)
        for call in calls:
            try:
                with contextlib.redirect_stdout(io.StringIO()):
                    exec(call, names)  # a first call compiles and allocates
                    done = [_is_done_after(call, names) for _ in range(3)][1:]
                result = "waits" if all(done) else "varies" if any(done) else "returns"
            except Exception as error:
                result = repr(error)[:200]
            yield call, result


def _is_done_after(call, names):
    code = compile(call, call, "exec")
    names["drain"]()
    is_done = names["queue"]()
    exec(code, names)
    return is_done()


if __name__ == "__main__":
    name, part, parts = [*sys.argv[1:], 0, 1][:3]
    calls = [call for library, call, *_ in rows() if library == name]
    for call, result in measure(name, calls[int(part) :: int(parts)]):
        print(name, call, result, sep="\t", flush=True)
