"""A host whose arguments and parameters are mirrored in another process, which runs the checks."""

from __future__ import annotations

import platform
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

from gpulore.bench.measure import values
from gpulore.bench.measure.arrays.torch_tensors import cuda_torch
from gpulore.bench.measure.device import Device
from gpulore.bench.measure.holdings import Holdings, counters
from gpulore.bench.measure.hosting.host import Host, Work
from gpulore.bench.measure.hosting.mirror import Mirror, pack_copy
from gpulore.bench.measure.hosting.start import Files, watch_files
from gpulore.bench.measure.optimizers import OptimizerState
from gpulore.bench.measure.outcome import Outcome, Through, call_once
from gpulore.bench.measure.state import patched_timers
from gpulore.bench.measure.tracing import Call
from gpulore.bench.measure.user_code import make_arguments, named_arguments

_MOST_HELD_BYTES = 2**28  # the smallest parameters are mirrored, up to this size in all


class Loaded(NamedTuple):
    """What a host found when it had loaded its function."""

    state: Any
    """The arguments by position, those by name and the held arrays, packed."""
    registered: set[str]
    left_out: int
    ids: dict[str, int]
    """Of the held arrays, by which a watched call names those that it reads."""
    device: Device


class Status(NamedTuple):
    """The state of a host's process."""

    python: str
    torch: str | None
    cuda: str | None
    threads: int | None
    patched_timers: list[str]
    host_bytes: int
    """The most memory that it has used."""
    gpu_share: float | None
    """How much of the GPU's memory all processes use together."""


class CheckedHost(Host):
    def __init__(self, work: Work) -> None:
        self._files = watch_files()
        super().__init__(work)
        self._mirror = Mirror(keeps_buffers=True)
        holdings = self._walk()
        writable = holdings.writable(self._parts())
        room, self._slots = _MOST_HELD_BYTES, {}
        for path, slot in sorted(writable.items(), key=lambda item: item[1].array.nbytes):
            if (room := room - slot.array.nbytes) >= 0:
                self._slots[path] = slot
        self._left_out = len(writable) - len(self._slots)
        self._counters = {path: list(counters(slot.owner)) for path, slot in self._slots.items()}
        self._optimizers = list(map(OptimizerState, holdings.optimizers))
        self._returned: values.Leaves = {}

    def loaded(self) -> Loaded:
        registered = {path for path, slot in self._slots.items() if slot.is_registered}
        device = Device(**asdict(self.device))
        ids = {path: id(slot.array) for path, slot in self._slots.items()}
        return Loaded(self._pack(), registered, self._left_out, ids, device)

    def has_more(self) -> bool:
        """Whether it holds arrays that are not mirrored, such as packed weights that its first call made."""
        return self._walk().has_more_than([*self._held().values(), *self._parts().values()])

    def draw(self, state: Any) -> Any:
        """New values from the inputs' function, which may hand out the very arrays that ``state`` fills."""
        self._unpack(state)
        return Mirror().pack(make_arguments(self.make))

    def check(
        self, state: Any, touched: Sequence[str], seed: int, spoils: bool, through: Through
    ) -> tuple[Outcome, Any, Through]:
        """Make one checked call. Returns also the state after it, and ``through`` with what it has seen.

        ``touched`` names the held arrays that calls change, whose owners' counters go with them.
        """
        self._unpack(state)
        for owner, first in (each for path in touched for each in self._counters[path]):
            vars(owner).update(first)
        for optimizer in self._optimizers:
            optimizer.load()
        call, like = partial(through, self.call()), self._returned if spoils else None
        outcome = call_once(self.side, call, self.device, seed, lambda: self._parts() | self._held(), like)
        self.is_awaited |= outcome.needs_waiting
        self._returned = outcome.returned
        returned = {path: pack_copy(each) for path, each in outcome.returned.items()}
        return outcome._replace(returned=returned), self._pack(), through

    def read(self, state: Any, reader: Callable[[Device, Sequence[Call]], Sequence[Any]]) -> Any:
        """What a timer or the tracer reads for one call."""
        self._unpack(state)
        return reader(self.device, [self.call()])[0]

    def addresses(self, state: Any) -> tuple[int, ...]:
        """Where a call's output lies. It is kept until the next, which therefore cannot reuse its memory."""
        self._unpack(state)
        self._kept = self.call()()
        parts = values.leaves(self._kept, "").values()
        return tuple(values.address(part) for part in parts if part is not None)

    def files(self) -> Files:
        return self._files()

    def status(self) -> Status:
        torch, share = sys.modules.get("torch"), None
        if cuda_torch() and self.device.is_gpu:
            free, total = cuda_torch().cuda.mem_get_info(self.device.index)
            share = 1 - free / total
        import resource  # Windows lacks it, and must still be able to import this module

        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Status(
            python=platform.python_version(),
            torch=str(torch.__version__) if torch else None,
            cuda=torch.version.cuda if torch and self.device.is_gpu else None,
            threads=torch.get_num_threads() if torch else None,
            patched_timers=patched_timers(),
            host_bytes=peak,
            gpu_share=share,
        )

    def _walk(self) -> Holdings:
        return Holdings({"": self.function, **named_arguments(self.args, self.kwargs)})

    def _parts(self) -> values.Leaves:
        return values.named_leaves(named_arguments(self.args, self.kwargs))

    def _held(self) -> values.Leaves:
        return {path: slot.current() for path, slot in self._slots.items()}

    def _pack(self) -> Any:
        return self._mirror.pack((self.args, self.kwargs, self._held()))

    def _unpack(self, state: Any) -> None:
        for slot in self._slots.values():
            slot.put_back()
        self.args, self.kwargs, _ = self._mirror.unpack(state, (self.args, self.kwargs, self._held()))
