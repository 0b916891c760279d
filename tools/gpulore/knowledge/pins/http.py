"""Downloads over HTTP, with time-outs, retries and a size limit.

It uses requests' adapter and not a ``Session``, because every request, redirects included, must pass
``guard`` and then connect to the very IP address that was checked.
"""

from __future__ import annotations

import functools
import hashlib
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any, Concatenate, ParamSpec, TypeVar
from urllib.parse import urljoin, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.utils import get_auth_from_url, get_environ_proxies, get_netrc_auth, requote_uri, select_proxy

from gpulore.knowledge.pins import guard, limits
from gpulore.knowledge.pins.address import Options
from gpulore.knowledge.pins.errors import Missing, Refused, Unreachable
from gpulore.knowledge.pins.responses import (
    NoRanges,
    Transient,
    body,
    check_status,
    content_length,
    failure_reason,
)
from gpulore.support.redaction import redact

_P = ParamSpec("_P")
_T = TypeVar("_T")


@dataclass(frozen=True)
class RegistryAccess:
    """The registry, proxies and certificates from the user's pip or conda configuration."""

    registry: str | None = None
    """If set, the guard is skipped: the user chose this address, and the source list did not."""
    proxies: Mapping[str, str] = field(default_factory=dict)
    certificates: str | None = None
    client_certificate: str | None = None


class _Adapter(HTTPAdapter):
    """Connects to a given IP address, and still checks the certificate against the host's name."""

    address: str | None = None

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        where, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        if self.address is None:
            return where, pool
        name = where["host"]
        return {**where, "host": self.address}, {**pool, "server_hostname": name, "assert_hostname": name}


def _retried(
    method: Callable[Concatenate[Client, str, _P], _T],
) -> Callable[Concatenate[Client, str, _P], _T]:
    """Call a method of ``Client`` again after a network fault, and raise ``Unreachable`` after the last."""

    @functools.wraps(method)
    def retry(client: Client, url: str, /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        pauses = iter(limits.RETRY_PAUSES)
        while True:
            try:
                return method(client, url, *args, **kwargs)
            except (Transient, requests.RequestException, urllib3.exceptions.HTTPError) as error:
                pause = next(pauses, None)
                if pause is None or isinstance(error, requests.exceptions.SSLError):
                    raise Unreachable(
                        f"could not download {redact(url)}: {failure_reason(error)}",
                        hint="Check the network, proxy and certificate settings, and try again.",
                    ) from None
                time.sleep(max(pause, error.wait) if isinstance(error, Transient) else pause)

    return retry


class Client:
    def __init__(self, options: Options, access: RegistryAccess | None = None) -> None:
        self.options = options
        self._access = access or RegistryAccess()
        self._adapter = _Adapter()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self._adapter.close()

    @_retried
    def page(self, url: str, accept: str) -> tuple[bytes, str]:
        """Return a small document, and its address after redirects."""
        with self._get(url, {"Accept": accept, "Accept-Encoding": "gzip"}) as response:
            return b"".join(body(response, limits.FILE_BYTES)), response.url

    @_retried
    def download(self, url: str, file: IO[bytes], limit: int) -> str:
        """Write all of ``url`` to ``file`` and return its sha256."""
        file.seek(0)
        file.truncate()
        digest = hashlib.sha256()
        name = urlsplit(url).path.rpartition("/")[2] or redact(url)
        with self._get(url) as response, self.options.progress(name, content_length(response)) as advance:
            for chunk in body(response, limit):
                file.write(chunk)
                digest.update(chunk)
                advance(len(chunk))
        if file.tell() == 0:
            raise Transient("the download is empty")
        file.seek(0)
        return digest.hexdigest()

    @_retried
    def part(self, url: str, start: int, count: int) -> tuple[bytes, int]:
        """Return up to ``count`` bytes from ``start``, and the size of the whole file."""
        with self._get(url, {"Range": f"bytes={start}-{start + count - 1}"}) as response:
            span = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
            if not span or int(span[1]) != start:
                raise NoRanges
            return b"".join(body(response, count)), int(span[2])

    @_retried
    def exists(self, url: str) -> bool:
        try:
            with self._get(url):
                return True
        except Missing:
            return False

    @contextmanager
    def _get(self, url: str, headers: Mapping[str, str] | None = None) -> Iterator[requests.Response]:
        # Redirects are followed here, so that each step passes the guard.
        for _ in range(limits.REDIRECTS + 1):
            with self._send(url, headers or {}) as response:
                if not response.is_redirect:
                    check_status(response, ranged="Range" in (headers or {}))
                    yield response
                    return
                location = response.headers["Location"]
            try:
                url = urljoin(url, requote_uri(location))
            except ValueError:
                url = location  # the guard says what is wrong with it
        raise Unreachable(f"{redact(url)} redirects in a loop", hint="Check the address.")

    def _send(self, url: str, headers: Mapping[str, str]) -> requests.Response:
        parts = guard.split_url(url)
        if parts.scheme not in ("http", "https"):
            raise Refused(f"{redact(url)} is not a web address", hint="Name an https address.")
        proxies = {**get_environ_proxies(url), **self._access.proxies}
        proxied = bool(select_proxy(url, proxies))
        trusted = self.options.allow_private or self._access.registry is not None
        checked = [] if trusted else guard.public_addresses(url, proxied=proxied)
        request = requests.Request(
            "GET",
            url,
            headers={
                "Host": parts.netloc.rpartition("@")[2],
                "User-Agent": "gpulore",
                "Accept": "*/*",
                "Accept-Encoding": "identity",
                **headers,
            },
            auth=self._credentials(url) if trusted else None,
        ).prepare()

        def send(address: str | None) -> requests.Response:
            self._adapter.address = address
            return self._adapter.send(
                request,
                stream=True,
                timeout=(limits.CONNECT_SECONDS, limits.SILENCE_SECONDS),
                verify=self._access.certificates or _certificates(),
                cert=self._access.client_certificate,
                proxies=proxies,
            )

        if proxied or not checked:
            return send(None)
        for address in checked[:-1][:3]:
            try:
                return send(address)
            except requests.ConnectionError:
                continue
        return send(checked[-1])

    def _credentials(self, url: str) -> tuple[str, str] | None:
        registry = self._access.registry
        if registry and "@" in urlsplit(registry).netloc and _site(registry) == _site(url):
            return get_auth_from_url(registry)
        return get_netrc_auth(url)


def _site(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port


def _certificates() -> str | bool:
    names = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
    return next(filter(None, map(os.environ.get, names)), True)
