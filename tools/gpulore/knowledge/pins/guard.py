"""Allows downloads from public https addresses only.

A source list arrives in strangers' pull requests, and must not make CI reach its own network. This is
written here because the same checked IP addresses must be given both to requests and to git.
"""

from __future__ import annotations

import ipaddress
import re
import socket
from urllib.parse import SplitResult, urlsplit

from gpulore.knowledge.pins.errors import Refused, Unreachable
from gpulore.support.redaction import redact

_ALLOW_PRIVATE = "If you trust this source list, pass --allow-private."
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def split_url(url: str) -> SplitResult:
    """Split ``url``. Refuse it if it is so odd that two parsers could read different hosts from it."""
    try:
        parts = urlsplit(url)
        well_formed = parts.port != 0 and re.fullmatch(r"[\w.:][\w.:-]*", parts.hostname or "", re.ASCII)
    except ValueError:
        well_formed = False
    if not well_formed or re.search(r"[\x00-\x20\x7f\\]", url):
        raise Refused(f"{redact(url)!r} is not a web address", hint="Write it as https://HOST/PATH.")
    return parts


def public_addresses(url: str, *, proxied: bool) -> list[str]:
    """Look up ``url``'s host and return its IP addresses, if all are public.

    Connect to these, because a second look-up may give others. The list is empty for a name that only
    a proxy can resolve.
    """
    parts = split_url(url)
    if parts.scheme != "https":
        raise Refused(f"{redact(url)} is not an https address", hint=_ALLOW_PRIVATE)
    host = parts.hostname or ""
    try:
        addresses = [str(ipaddress.ip_address(host))]
    except ValueError:
        addresses = resolve(host)
    if not addresses and not (proxied and "." in host.rstrip(".")):
        raise Unreachable(f"the name {host} does not resolve", hint="Check the address and the network.")
    for address in addresses:
        if not is_public(address):
            raise Refused(f"{host} is a private address ({address})", hint=_ALLOW_PRIVATE)
    return addresses


def resolve(host: str) -> list[str]:
    try:
        answers = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return list(dict.fromkeys(str(answer[4][0]) for answer in answers))


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        # These forms carry an IPv4 address, which is where the packets end up.
        inner = (
            ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        )
        if inner is not None:
            return is_public(str(inner))
        if ip.is_site_local or ip.is_reserved:
            return False
    return ip.is_global and not ip.is_multicast
