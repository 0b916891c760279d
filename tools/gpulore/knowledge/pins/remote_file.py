"""Reads parts of a file on a server as if it were on disk."""

from __future__ import annotations

import io
import os

from gpulore.knowledge.pins import limits
from gpulore.knowledge.pins.http import Client
from gpulore.support.redaction import redact

_BLOCK = 256 * 1024


class RemoteFile(io.RawIOBase):
    """A file on a server, read by Range requests, so that a large wheel need not be downloaded whole."""

    def __init__(self, client: Client, url: str) -> None:
        self._client, self._url = client, url
        self._start = self._position = self._fetched = 0
        self._block, self._size = client.part(url, 0, _BLOCK)

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("seek before the start")
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        end = self._size if size < 0 else min(self._position + size, self._size)
        if end <= self._position:
            return b""
        if self._position < self._start or end > self._start + len(self._block):
            self._start = max(0, min(self._position, self._size - _BLOCK))  # a zip is read from its end
            count = max(end - self._start, _BLOCK)
            self._fetched += count
            if count > limits.FILE_BYTES or self._fetched > limits.DOWNLOAD_BYTES:
                raise limits.too_large(redact(self._url), limits.FILE_BYTES)
            self._block, _ = self._client.part(self._url, self._start, count)
        data = self._block[self._position - self._start : end - self._start]
        self._position += len(data)
        return data
