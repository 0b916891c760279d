"""Reads the answer to an HTTP request: its status, its body within the limits, or why there is none."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator

import requests
import urllib3

from gpulore.knowledge.pins import limits
from gpulore.knowledge.pins.errors import Missing, Unreachable
from gpulore.support.redaction import redact

_BUSY = {408, 429, 500, 502, 503, 504}
_BLOCK = 256 * 1024


class NoRanges(Exception):
    """The server does not answer Range requests for this file."""


class Transient(Exception):
    """A failure that may not happen on the next try."""

    def __init__(self, reason: str, wait: float = 0) -> None:
        super().__init__(reason)
        self.wait = wait


def failure_reason(error: BaseException) -> str:
    if isinstance(error, Transient):
        return str(error)
    if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
        return "it timed out"
    while cause := error.__cause__ or error.__context__:
        error = cause
    if isinstance(error, urllib3.exceptions.IncompleteRead):
        return "the download was cut short"
    return redact(getattr(error, "strerror", None) or str(error))


def check_status(response: requests.Response, *, ranged: bool) -> None:
    status, url = response.status_code, redact(response.url)
    answer = f"HTTP {status}"
    if status in (404, 410):
        raise Missing(f"{url} is not there ({answer})", hint="Check the address.")
    if status in _BUSY:
        wait = _retry_after(response)
        if wait > limits.RETRY_AFTER_SECONDS:
            raise Unreachable(f"{url} is busy ({answer})", hint=f"It asks you to try again in {wait:.0f} s.")
        raise Transient(answer, wait)
    if ranged and status != 206:
        raise NoRanges
    if not ranged and status != 200:
        raise Unreachable(f"{url} answered {answer}", hint="Check that you have access to it.")


def _retry_after(response: requests.Response) -> float:
    """The seconds that the server asks us to wait, which it gives as a number or a date."""
    try:
        return urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except (urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
        return 0


def content_length(response: requests.Response) -> int | None:
    length = response.headers.get("Content-Length", "")
    return int(length) if re.fullmatch("[0-9]{1,18}", length) else None


def body(response: requests.Response, limit: int) -> Iterator[bytes]:
    url = redact(response.url)
    if (content_length(response) or 0) > limit:
        raise limits.too_large(url, limit)
    size, deadline = 0, time.monotonic() + limits.DOWNLOAD_SECONDS
    # read1 returns what has arrived, so a server that drips bytes cannot outlast the deadline.
    while chunk := response.raw.read1(_BLOCK, decode_content=True):
        size += len(chunk)
        if size > limit:
            raise limits.too_large(url, limit)
        if time.monotonic() > deadline:
            raise Unreachable(f"{url} took over {limits.DOWNLOAD_SECONDS} s", hint="Try again later.")
        yield chunk
