"""Reading a file that was dropped from the page cache, and reading it again.

The control drops another file instead. Only the check's own two temporary files are ever dropped.
"""

from __future__ import annotations

import os
from functools import partial
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING

from gpulore.bench.measure.device import Unsupported
from gpulore.bench.probe.check import Check
from gpulore.bench.probe.contrast import Contrast, Samples, sample, timed
from gpulore.support.guide import GuideClaim

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig

SIZE_BYTES = 32 * 10**6


def _drop(file: IO[bytes]) -> None:
    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(rig: Rig) -> Samples:
    if not hasattr(os, "posix_fadvise"):
        raise Unsupported("this system cannot drop one file from its page cache")
    buffer = bytearray(os.urandom(SIZE_BYTES))
    with TemporaryFile(buffering=0) as file, TemporaryFile(buffering=0) as other:
        for each in (file, other):
            each.write(buffer)
            os.fsync(each.fileno())  # pages that are not on the disk yet cannot be dropped
        read = timed(rig, lambda: os.preadv(file.fileno(), [buffer], 0))

        def read_after_dropping(dropped: IO[bytes]) -> float:
            _drop(dropped)
            return read()

        effect = partial(read_after_dropping, file), read
        return sample(rig, effect, (partial(read_after_dropping, other), read), rig.effort(20, 10))


_CONTRAST = Contrast(
    "Reading a file of 32 MB",
    effect=("after it left the page cache", "while it is cached"),
    control=("after another file left it", "while it is cached"),
    least_effect=0.2,
    control_within=0.15,
)
CHECK = Check(
    question="How much faster is the second read of a file?",
    claim="Reading a temporary file takes at least 20% longer once it is dropped from the page cache.",
    advice="Say whether a load was cold or warm. For a cold one, drop that file from the page cache first.",
    basis=GuideClaim.DATA_PAGE_CACHE,
    samples_type=Samples,
    measure=measure,
    judge=_CONTRAST.judge,
    charts=_CONTRAST.charts,
    on_cpu=True,
)
