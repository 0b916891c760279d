"""Lists a conda package's builds. A channel has no page for each package, only one large index."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, NamedTuple

import msgspec
import zstandard

from gpulore.knowledge.pins import cache, limits
from gpulore.knowledge.pins.archives import decompressed
from gpulore.knowledge.pins.errors import Missing, Unreachable
from gpulore.knowledge.pins.http import Client
from gpulore.knowledge.pins.origins.packages import download_to
from gpulore.support.files import exclusive

_CHUNK = 2**22
_LONGEST_ENTRY = 2**16


class Build(NamedTuple):
    version: str
    build: str
    build_number: int
    subdir: str
    type: str


class _IndexEntry(msgspec.Struct, frozen=True):
    build_number: int = 0


def list_builds(client: Client, channel: str, subdirs: Sequence[str], name: str, version: str) -> list[Build]:
    """The package's builds in every subdir. Indexes from an earlier run will do if they have ``version``."""
    builds: list[Build] = []
    for fresh in (False, True) if version[0].isdigit() else (True,):
        builds = [
            build for each in subdirs for build in _from_index(client, channel, each, name, fresh=fresh)
        ]
        if any(build.version == version for build in builds):
            break
    return builds


def _from_index(client: Client, channel: str, subdir: str, name: str, *, fresh: bool) -> list[Build]:
    """Scan an index for the package's entries: parsed whole, it would take gigabytes."""
    path, downloaded = cache.archive_path(f"{channel}/{subdir}"), client.options.indexes
    with exclusive(path):
        if path not in downloaded and (fresh or not path.exists()):
            for index in ("repodata.json.zst", "repodata.json"):
                with suppress(Missing):
                    download_to(client, f"{channel}/{subdir}/{index}", path)
                    break
            else:
                return []
            downloaded.add(path)
        try:
            with path.open("rb") as file:
                return _scan(decompressed(file), subdir, name)
        except (zstandard.ZstdError, msgspec.ValidationError):
            path.unlink()
            raise Unreachable(f"the channel's index of {subdir} is damaged", hint="Try again.") from None


def _scan(stream: IO[bytes], subdir: str, name: str) -> list[Build]:
    key = re.compile(rf'"({re.escape(name)}-([\w.+!]+)-([\w.+]+)\.(conda|tar\.bz2))"\s*:\s*'.encode())
    found: dict[str, Build] = {}
    window, size = b"", 0
    while chunk := stream.read(_CHUNK):
        size += len(chunk)
        if size > limits.UNPACKED_BYTES:
            raise limits.too_large("the channel's index", limits.UNPACKED_BYTES)
        window = window[-_LONGEST_ENTRY:] + chunk
        for match in key.finditer(window):
            file, version, build, kind = (part.decode() for part in match.groups())
            rest = window[match.end() : match.end() + _LONGEST_ENTRY].decode(errors="replace")
            with suppress(json.JSONDecodeError):  # an entry that the chunk cuts off is read with the next
                entry = msgspec.convert(json.JSONDecoder().raw_decode(rest)[0], _IndexEntry)
                found[file] = Build(version, build, entry.build_number, subdir, kind)
    return list(found.values())
