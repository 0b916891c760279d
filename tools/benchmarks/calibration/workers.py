"""Runs jobs in child processes, so that one which crashes or hangs costs no other."""

import contextlib
import multiprocessing
import os
import traceback
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch

SILENCE_S = 900  # a solution may build an extension, and a gate on a busy CPU may take minutes
BACKENDS = torch.backends
SWITCHES = (
    (BACKENDS.cuda.matmul, "allow_tf32"),
    (BACKENDS.cuda.matmul, "allow_fp16_reduced_precision_reduction"),
    (BACKENDS.cudnn, "allow_tf32"),
    (BACKENDS.cudnn, "benchmark"),
    (BACKENDS.cudnn, "deterministic"),
    (BACKENDS.cudnn, "enabled"),
)


class Job(NamedTuple):
    """`run()` yields (key, trial). If it fails, the failure is a trial under `name`."""

    name: str
    run: Callable[[], Iterator[tuple[str, dict]]]


def failure(cause: str) -> dict:
    return {"verdict": "error", "reasons": [cause]}


@contextlib.contextmanager
def settings_kept():
    """Put back the settings that cases are known to change, so that none reaches the next case."""
    before = [getattr(*switch) for switch in SWITCHES]
    try:
        yield
    finally:
        for switch, value in zip(SWITCHES, before, strict=True):
            setattr(*switch, value)
        torch.use_deterministic_algorithms(False)
        torch.set_grad_enabled(True)


def _serve(pipe):
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    while job := pipe.recv():
        torch.manual_seed(0)
        try:
            with settings_kept():
                for result in job.run():
                    pipe.send(result)
        except Exception as error:
            details = {"traceback": traceback.format_exc()}
            pipe.send((job.name, failure(type(error).__name__) | {"details": details}))
        try:
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
                torch.cuda.empty_cache()
        except RuntimeError:  # a kernel's fault is final for its process
            pipe.send("broken")
            return
        pipe.send("done")


class Worker:
    """A child process that runs one job after another, and is replaced when it breaks."""

    process = None

    def run(self, job: Job) -> Iterator[tuple[str, dict]]:
        if not self.process:
            context = multiprocessing.get_context("spawn")
            self.pipe, theirs = context.Pipe()
            self.process = context.Process(target=_serve, args=(theirs,))
            self.process.start()
            theirs.close()
        self.pipe.send(job)
        try:
            while isinstance(message := self._receive(), tuple):
                yield message
        except (EOFError, TimeoutError) as error:
            message = "broken"
            yield job.name, failure("hung" if isinstance(error, TimeoutError) else "crashed")
        if message == "broken":
            self.stop()

    def _receive(self):
        if not self.pipe.poll(SILENCE_S):
            raise TimeoutError
        return self.pipe.recv()

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.join()
            self.process = None
