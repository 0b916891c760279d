"""Opening a Chrome trace, plain or gzipped, and telling PyTorch's from JAX's."""

from __future__ import annotations

import gzip
import zlib
from itertools import chain
from pathlib import Path

from gpulore.bench.analysis.file_kinds import GZIP, HEAD_BYTES, refuse_known_kind
from gpulore.bench.analysis.other_output import explained
from gpulore.bench.analysis.traces.events import MOST_OPERATIONS, Events, NotATrace, too_large
from gpulore.bench.analysis.traces.jax import JaxCollector, is_jax
from gpulore.bench.analysis.traces.json_stream import TraceStream
from gpulore.bench.analysis.traces.kineto import KinetoCollector
from gpulore.support.errors import GpuloreError
from gpulore.support.files import decode_text, open_text


def read_chrome(path: Path, head: bytes) -> Events:
    try:
        with gzip.open(path) if head.startswith(GZIP) else path.open("rb") as file:
            refuse_known_kind(head := file.read(HEAD_BYTES), path, "a profiler trace")
            text = open_text(file, path, "replace")  # type: ignore[arg-type]  # a GzipFile is binary too
            text.reconfigure(newline="\n")  # translating line ends would slow the reading
            return _collect(TraceStream(text, path), path)
    except NotATrace as error:
        raise explained(error, decode_text(head, path, "replace"), "explain") from None
    except EOFError:
        raise GpuloreError("the gzip data is cut short", path=path, hint="Copy the file again.") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise GpuloreError(f"the gzip data is damaged ({error})", path=path, hint="Copy it again.") from None


def _collect(stream: TraceStream, path: Path) -> Events:
    batches = stream.batches()
    first = next(filter(None, batches), [])
    if first and not any(event.ph for event in first):
        raise stream.foreign("its list does not hold events")
    collector = JaxCollector() if is_jax(first) else KinetoCollector(path)
    for batch in chain([first], batches):
        collector.add(batch)
        if len(collector.events.activities) > MOST_OPERATIONS:
            raise too_large(path)
    events = collector.finish()
    events.mended, events.skipped = stream.mended, events.skipped + stream.skipped
    if isinstance(devices := stream.header("deviceProperties"), list):
        events.gpus = sorted({str(d["name"]) for d in devices if isinstance(d, dict) and d.get("name")})
    if isinstance(job := stream.header("distributedInfo"), dict) and type(job.get("rank")) is int:
        events.rank = job["rank"]
    return events
