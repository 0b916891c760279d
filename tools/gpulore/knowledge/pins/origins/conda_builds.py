"""Lists a conda package's builds. A channel has no page for each package, only one large index."""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec
import zstandard

from gpulore.knowledge.pins import limits
from gpulore.knowledge.pins.archives import decompressed
from gpulore.knowledge.pins.errors import Missing, Unreachable
from gpulore.knowledge.pins.http import Client
from gpulore.support import process

_CHUNK = 2**22
_LONGEST_ENTRY = 2**16


class Build(msgspec.Struct, frozen=True):
    """One entry of `conda search --json`."""

    version: str
    build: str
    build_number: int
    subdir: str
    file_name: str = msgspec.field(name="fn")

    @property
    def type(self) -> str:
        return "conda" if self.file_name.endswith(".conda") else "tar.bz2"


class _IndexEntry(msgspec.Struct, frozen=True):
    build_number: int = 0


def from_client(channel: str, subdir: str, name: str) -> list[Build] | None:
    """Ask the user's conda client, which caches the channel's index. None if there is no client."""
    client = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if client is None:
        return None
    try:
        done = process.run(
            [client, "search", "--json", "--override-channels", "--channel", channel, name],
            env={**os.environ, "CONDA_SUBDIR": subdir},
            limit_s=5 * limits.SILENCE_SECONDS,
        )
        answer = json.loads(done.stdout)
        if answer.get("exception_name") == "PackagesNotFoundError":
            return []
        return msgspec.convert(answer["result"]["pkgs"] if "result" in answer else answer[name], list[Build])
    except (process.TimeoutExpired, ValueError, LookupError, msgspec.ValidationError):
        raise Unreachable(
            f"`{Path(client).name} search {name}` failed",
            hint="Run it to see why, or name the build: pkg:conda/NAME@VERSION?build=BUILD.",
        ) from None


def from_index(client: Client, channel_url: str, subdir: str, name: str) -> list[Build]:
    """Scan the channel's index for the package's entries: parsed whole, it would take gigabytes."""
    for index in ("repodata.json.zst", "repodata.json"):
        with tempfile.TemporaryFile() as file:
            try:
                client.download(f"{channel_url}/{subdir}/{index}", file, limits.DOWNLOAD_BYTES)
                return _scan(decompressed(file), subdir, name)
            except Missing:
                continue
            except (zstandard.ZstdError, msgspec.ValidationError):
                raise Unreachable(f"the channel's {index} is damaged", hint="Try again.") from None
    return []


def _scan(stream: IO[bytes], subdir: str, name: str) -> list[Build]:
    key = re.compile(rf'"({re.escape(name)}-([\w.+!]+)-([\w.+]+)\.(?:conda|tar\.bz2))"\s*:\s*'.encode())
    found: dict[str, Build] = {}
    window, size = b"", 0
    while chunk := stream.read(_CHUNK):
        size += len(chunk)
        if size > limits.UNPACKED_BYTES:
            raise limits.too_large("the channel's index", limits.UNPACKED_BYTES)
        window = window[-_LONGEST_ENTRY:] + chunk
        for match in key.finditer(window):
            file, version, build = (part.decode() for part in match.groups())
            rest = window[match.end() : match.end() + _LONGEST_ENTRY].decode(errors="replace")
            with suppress(json.JSONDecodeError):  # an entry that the chunk cuts off is read with the next
                entry = msgspec.convert(json.JSONDecoder().raw_decode(rest)[0], _IndexEntry)
                found[file] = Build(version, build, entry.build_number, subdir, file)
    return list(found.values())
