"""Which of the user's functions a thread was in at each moment, from the call stacks of a PyTorch trace."""

from __future__ import annotations

import re
import sys
from collections import Counter
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from gpulore.bench.analysis.intervals import Labels
from gpulore.bench.analysis.traces.attribution import by_thread
from gpulore.bench.analysis.traces.events import Events, Source, Span, Thread

# PyTorch cuts the import path from a file's name, so an installed package can be known only by its name.
_PLUMBING = (sys.stdlib_module_names - {"code", "profile", "test", "trace"}) | {
    *("torch", "triton", "functorch", "typing_extensions", "wrapt", "decorator", "debugpy", "pydevd"),
    *("IPython", "ipykernel", "ipykernel_launcher", "tornado", "traitlets", "_pytest", "pluggy"),
}
_LIBRARIES = {
    *("transformers", "diffusers", "accelerate", "peft", "trl", "timm", "datasets", "tokenizers", "einops"),
    *("safetensors", "huggingface_hub", "sentence_transformers", "bitsandbytes", "liger_kernel", "unsloth"),
    *("torchvision", "torchaudio", "torchmetrics", "torchao", "torchrec", "torchdata", "torch_geometric"),
    *("lightning", "pytorch_lightning", "lightning_fabric", "lightning_utilities", "ignite", "composer"),
    *("deepspeed", "megatron", "apex", "transformer_engine", "fairscale", "nemo", "ray", "keras", "monai"),
    *("vllm", "sglang", "sgl_kernel", "tensorrt_llm", "flash_attn", "flashinfer", "xformers", "aiter"),
    *("numpy", "scipy", "pandas", "sklearn", "skimage", "PIL", "cv2", "albumentations", "kornia", "librosa"),
    *("pyarrow", "h5py", "webdataset", "fsspec", "cupy", "numba", "sympy", "networkx", "matplotlib", "yaml"),
    *("tqdm", "rich", "wandb", "mlflow", "tensorboard", "tensorboardX", "hydra", "omegaconf", "click"),
    *("pydantic", "psutil", "zmq", "requests", "urllib3", "google", "packaging", "filelock", "loguru"),
    *("triton_kernels", "deep_gemm", "deep_ep", "fbgemm_gpu"),
}
_FRAME = re.compile(r"(.+)\((\d{1,9})\): (.+)")
_INSTALLED = re.compile(r".*/(?:site-packages|dist-packages|[Ll]ib/python3[\d.]*|Lib)/")
_GENERATED = re.compile(r"^<(?!ipython|stdin)|torchinductor|torch_compile_cache|^\w\w/c[a-z2-7]{51}\.py$")
_COMPREHENSIONS = ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")


class Frame(NamedTuple):
    place: str
    """As in ``train.py:14 in log_norms``."""
    name: str
    """As in ``log_norms (train.py)``, which an edit of the file does not change."""
    is_own: bool


@lru_cache(maxsize=1 << 16)
def frame_of(event_name: str) -> Frame | None:
    """None for what is never the place to change: Python itself, PyTorch, and generated code."""
    if not (found := _FRAME.fullmatch(event_name[:1000])):
        return None
    path, line, function = found.groups()
    file, installed = _INSTALLED.subn("", path.replace("\\", "/"))
    # A package that runs from a checkout keeps its whole path, as in vllm/vllm or sglang/python/sglang.
    folders = file.removesuffix(".py").split("/")
    packages = {
        folders[0],
        *(name for outer, name in pairwise(folders[:-1]) if outer in (name, "python", "pytorch")),
    }
    if packages & _PLUMBING or function in _COMPREHENSIONS or _GENERATED.search(file):
        return None
    is_library = bool(packages & _LIBRARIES)
    return Frame(
        f"{file}:{line} in {function}",
        f"{function} ({file.rpartition('/')[2]})",
        not (installed or is_library),
    )


class Stacks(dict[Thread, Labels[Source]]):
    """The source of each thread's work at each moment.

    The backward pass belongs to the code that ran the forward operator. An autograd thread's other work
    belongs to the caller of ``backward()``.
    """

    def __init__(self, events: Events) -> None:
        self._events = events
        self._frames = by_thread(events.frames)
        self._launches = Counter(call.thread for call in events.calls) if events.frames else Counter[Thread]()
        self._forward: dict[Thread, Labels[Source]] = {}

    def at(self, call: Span) -> Source | None:
        return self[call.thread].at(call.start)

    def __missing__(self, thread: Thread) -> Labels[Source]:
        spans: list[tuple[Span, Source | None]] = [(span, None) for span in self._frames.get(thread, ())]
        helpers = self._events.helper_threads
        if thread in helpers:
            callers = (each for each in self._frames if each[0] == thread[0] and each not in helpers)
            if caller := max(callers, key=self._launches.__getitem__, default=None):
                spans += [(span, None) for span in self._frames[caller]]
        for backward, forward in self._events.backward:
            if backward.thread == thread and (source := self._at_forward(forward)):
                spans.append((backward, source))
        labels = self[thread] = _sources(spans)
        return labels

    def _at_forward(self, call: Span) -> Source | None:
        if call.thread not in self._forward:
            self._forward[call.thread] = _sources([(s, None) for s in self._frames.get(call.thread, ())])
        return self._forward[call.thread].at(call.start)


def _sources(spans: list[tuple[Span, Source | None]]) -> Labels[Source]:
    """Give each frame its source: itself, or the user's frame around it. A span that has one keeps it."""
    found: list[tuple[float, float, Source]] = []
    owners: list[tuple[float, str]] = []
    for span, known in sorted(spans, key=lambda each: (each[0].start, -each[0].end)):
        while owners and owners[-1][0] <= span.start:
            owners.pop()
        if known:
            owners.append((span.end, known.function))
            found.append((span.start, span.end, known))
        elif frame := frame_of(span.name):
            if frame.is_own:
                owners.append((span.end, frame.place))
            is_inside = owners and not frame.is_own
            source = Source(owners[-1][1], frame.place) if is_inside else Source(frame.place)
            found.append((span.start, span.end, source))
    return Labels(found[::-1])
