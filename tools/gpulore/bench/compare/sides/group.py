"""The same function on every rank of a ``torch.distributed`` job, as one side.

Rank 0 runs the engine, and the others do each thing that it asks of its own side. So all make the same calls
in the same order, as collectives need. Messages go through the process group's store and use no collective,
so none can pair with one of the user's.
"""

from __future__ import annotations

import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from time import perf_counter, sleep
from typing import Any, TypeVar

from gpulore.bench.compare.sides import portable
from gpulore.bench.compare.sides.side import Effect, Inventory, Reading, Remote, Side, Value
from gpulore.support.errors import GpuloreError

_T = TypeVar("_T")
MEETING_S = 15.0
"""How long a rank waits for the others to call ``compare``, before it goes on alone."""
STUCK_S = 10.0
"""How long a rank has to return from its call after another has failed in it."""
_MOST_ELEMENTS = 2**22  # of each output that a rank sends
_CHUNK_BYTES = 2**22  # the store refuses a value of 8 MB
_POLL_S = 0.1
_IDLE = timedelta(hours=1)


def meet(timeout_s: float) -> Group | None:
    """Wait for every rank. None in a single process, and where only some ranks compare."""
    dist = sys.modules.get("torch.distributed")
    if not (dist and dist.is_available() and dist.is_initialized() and dist.get_world_size() > 1):
        return None
    try:
        if dist.get_backend() in ("mpi", "fake"):
            raise RuntimeError
        store = dist.PrefixStore("gpulore", dist.distributed_c10d._get_default_store())
        number = store.compare_set("meeting", "", "0").decode()
    except (RuntimeError, TypeError, ValueError):
        cause = (
            f"the process group's backend, {dist.get_backend()}, has no store through which the ranks "
            "can agree"
        )
        raise GpuloreError(cause, hint="Start the job with torchrun, on gloo or NCCL.") from None
    room = dist.PrefixStore(number, store)
    is_last = room.add("arrived", 1) == dist.get_world_size()
    deadline = perf_counter() + MEETING_S
    while not (is_last or room.check(["outcome"]) or perf_counter() > deadline):
        sleep(0.005)
    store.compare_set("meeting", number, str(int(number) + 1))
    if room.compare_set("outcome", "", "all" if is_last else "alone") == b"all":
        return Group(dist, room, timeout_s)
    print(
        f"gpulore: not every rank called compare within {MEETING_S:g} s, so rank {dist.get_rank()} measures "
        "alone. If the functions use collectives, call `torch.distributed.barrier()` first.",
        file=sys.stderr,
    )
    return None


def is_first_rank() -> bool:
    """True in a single process too."""
    dist = sys.modules.get("torch.distributed")
    if dist and dist.is_available() and dist.is_initialized():
        return bool(dist.get_rank() == 0)
    return os.environ.get("RANK", "0") == "0" or "TORCHELASTIC_RUN_ID" not in os.environ


class Group:
    """The ranks of one comparison."""

    def __init__(self, dist: Any, store: Any, timeout_s: float) -> None:
        self.rank: int = dist.get_rank()
        self.size: int = dist.get_world_size()
        self._dist, self._store, self._patience = dist, store, timedelta(seconds=timeout_s + STUCK_S)
        self._turn, self._calling = 0, -1
        self._sides: Sequence[Side] = ()
        self._request: object = None

    def run(
        self,
        request: object,
        sides: Sequence[Side],
        engine: Callable[[Sequence[Side]], _T],
        step: Callable[[str], object],
    ) -> _T:
        """Return on every rank what the engine returns on the first, or raise what it raises.

        ``request`` must be the same on all.
        """
        self._sides, self._request = sides, request
        with self._ending_if_stuck():
            outcome = self._lead(engine) if self.rank == 0 else self._follow(step)
            self._say_goodbye()
        if isinstance(outcome, BaseException):
            raise outcome
        result: _T = outcome
        return result

    def _lead(self, engine: Callable[[Sequence[Side]], Any]) -> Any:
        try:
            if any(each != self._request for each in self.ask(None, "request")):
                raise GpuloreError(
                    "the ranks were given different options", hint="Pass the same on every rank."
                )
            outcome = engine([GroupSide(self, index, side.role) for index, side in enumerate(self._sides)])
        except BaseException as error:
            outcome = error
        is_foreign = isinstance(outcome, BaseException) and not isinstance(outcome, GpuloreError)
        with suppress(RuntimeError):
            self._tell(("end", GpuloreError(f"rank 0 stopped with {outcome!r}") if is_foreign else outcome))
        return outcome

    def _follow(self, step: Callable[[str], object]) -> Any:
        while True:
            step("waiting for rank 0")
            self._turn += 1
            message = pickle.loads(self._get(f"{self._turn}/to {self.rank}", _IDLE))
            if message[0] == "end":
                return message[1]
            self._put(f"{self._turn}/from {self.rank}", portable.dumps(self._do(*message)))

    def _say_goodbye(self) -> None:
        """The store may live in rank 0's process, which must not end before the others have read from it."""
        with suppress(RuntimeError):
            self._store.set(f"bye {self.rank}", "")
            if self.rank == 0:
                self._store.wait([f"bye {rank}" for rank in range(self.size)], timedelta(seconds=1))

    def ask(self, side: int | None, method: str, *args: Any) -> list[Any]:
        """Every rank's answer. If any has failed, the first failure is raised."""
        self._tell((side, method, args))
        answers = [self._do(side, method, args)]
        for rank in range(1, self.size):
            if (
                not self._failed()
                or self._store.check([f"{self._turn}/from {rank}"])
                or self._has_answered_soon(rank)
            ):
                answers.append(portable.loads(self._get(f"{self._turn}/from {rank}", self._patience)))
        if failure := self._failed():
            own = answers[0].__cause__ if isinstance(answers[0], GpuloreError) else None
            failure.kind = failure.kind if len(answers) == self.size else "crash"
            raise failure from own
        return answers

    def _has_answered_soon(self, rank: int) -> bool:
        with suppress(RuntimeError):
            self._store.wait([f"{self._turn}/from {rank}"], timedelta(seconds=STUCK_S / 2))
            return True
        return False

    def _tell(self, message: object) -> None:
        self._turn += 1
        data = pickle.dumps(message)
        for rank in range(1, self.size):
            self._put(f"{self._turn}/to {rank}", data)

    def _do(self, side: int | None, method: str, args: tuple[Any, ...]) -> Any:
        self._calling = self._turn
        try:
            if side is None:
                return self._request
            if method in ("time", "trace"):  # so that no rank's delay carries over into a sample
                is_nccl = self._dist.get_backend() == "nccl"
                self._dist.barrier(
                    device_ids=[sys.modules["torch"].cuda.current_device()] if is_nccl else None
                )
            return getattr(self._sides[side], method)(*args)
        except Exception as error:
            own = error if isinstance(error, GpuloreError) else GpuloreError(repr(error), kind="crash")
            own.cause = f"on rank {self.rank}, {own.cause}"
            with suppress(RuntimeError):  # the store has ended with the rank that held it
                self._store.compare_set(f"{self._turn}/failure", "", pickle.dumps(own))
            return own
        finally:
            self._calling = -1

    def _failed(self, turn: int | None = None) -> GpuloreError | None:
        key = f"{turn or self._turn}/failure"
        failure: GpuloreError | None = (
            pickle.loads(self._store.get(key)) if self._store.check([key]) else None
        )
        return failure

    def _put(self, key: str, data: bytes) -> None:
        chunks = [data[start : start + _CHUNK_BYTES] for start in range(0, len(data), _CHUNK_BYTES)]
        for number, chunk in enumerate(chunks[1:], start=1):
            self._store.set(f"{key}/{number}", chunk)
        self._store.set(key, len(chunks).to_bytes(4) + chunks[0])

    def _get(self, key: str, patience: timedelta) -> bytes:
        """Each message has one reader, which removes it."""
        try:
            self._store.wait([key], patience)
            first = self._store.get(key)
            others = [f"{key}/{number}" for number in range(1, int.from_bytes(first[:4]))]
            data = b"".join([first[4:], *map(self._store.get, others)])
            for each in (key, *others):
                self._store.delete_key(each)
        except RuntimeError as error:
            cause = "another rank does not answer"
            raise GpuloreError(cause, hint="Look in its log for why.", kind="crash") from error
        return data

    @contextmanager
    def _ending_if_stuck(self) -> Iterator[None]:
        """End this process if it waits in a collective for a rank that failed. Nothing can interrupt that."""
        done = threading.Event()

        def watch() -> None:
            with suppress(RuntimeError):
                while not done.wait(_POLL_S):
                    turn = self._calling
                    if turn > 0 and (failure := self._failed(turn)) and self._stays_in(turn, done):
                        ending = f"Rank {self.rank} is still in a call that waits for it, and exits."
                        print(f"gpulore: {failure} {ending}", file=sys.stderr, flush=True)
                        os._exit(1)

        (watcher := threading.Thread(target=watch, daemon=True)).start()
        try:
            yield
        finally:
            done.set()
            watcher.join()

    def _stays_in(self, turn: int, done: threading.Event) -> bool:
        deadline = perf_counter() + STUCK_S
        while self._calling == turn and perf_counter() < deadline:
            done.wait(_POLL_S)
        return self._calling == turn


class GroupSide(Remote):
    """Its time is the slowest rank's, and its effect holds every rank's parts."""

    def __init__(self, group: Group, index: int, role: str) -> None:
        self.role, self._group, self._index = role, group, index

    def ask(self, method: str, *args: Any) -> Any:
        if method == "run" and args[0].most is None:
            args = (replace(args[0], most=_MOST_ELEMENTS),)
        answers = self._group.ask(self._index, method, *args)
        if method == "repeat":
            return _merged_effect([effect for effect, _ in answers]), answers[0][1]
        merge: Callable[[list[Any]], Any] = _MERGES.get(method, lambda each: each[0])
        return merge(answers)


def _slowest(readings: list[Reading]) -> Reading:
    return max(readings, key=lambda reading: reading.us)


def _merged_values(tables: list[dict[str, Value]]) -> dict[str, Value]:
    """A value is varied only in ways that suit it on every rank."""
    merged = {}
    for name in dict.fromkeys(name for table in tables for name in table):
        found = [table[name] for table in tables if name in table]
        is_alike = len({(each.pattern, len(each.shape)) for each in found}) == 1
        merged[name] = replace(
            found[0],
            pattern=found[0].pattern if is_alike else "other",
            fingerprint=hash(tuple(each.fingerprint for each in found)),
            place=tuple(each.place for each in found),
        )
    return merged


def _merged_inventory(inventories: list[Inventory]) -> Inventory:
    return replace(
        inventories[0],
        weights=_merged_values([each.weights for each in inventories]),
        is_sealed=any(each.is_sealed for each in inventories),
        cannot={check: reason for each in inventories for check, reason in each.cannot.items()},
    )


def _merged_effect(effects: list[Effect]) -> Effect:
    first, seen = effects[0], [each.operators for each in effects if each.operators]
    return Effect(
        parts={
            f"{path} on rank {rank}": part
            for rank, each in enumerate(effects)
            for path, part in each.parts.items()
        },
        seconds=max(each.seconds for each in effects),
        kept_changing=any(each.kept_changing for each in effects),
        left_a_thread=any(each.left_a_thread for each in effects),
        patched=tuple(name for each in effects for name in each.patched),
        peak_bytes=max((each.peak_bytes for each in effects if each.peak_bytes is not None), default=None),
        operators=first.operators
        and replace(
            first.operators,
            types=frozenset().union(*(each.types for each in seen)),
            asserting=max(each.asserting for each in seen),
            scatters=any(each.scatters for each in seen),
            overruns=tuple(name for each in seen for name in each.overruns),
        ),
        outputs=tuple(output for each in effects for output in each.outputs),
    )


_MERGES: dict[str, Callable[[list[Any]], Any]] = {
    "time": _slowest,
    "trace": _slowest,
    "draw": _merged_values,
    "inventory": _merged_inventory,
    "run": _merged_effect,
    "prepare": any,
}
