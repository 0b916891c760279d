"""Code that PyPI and conda sources share: package URLs, versions and cached downloads."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from packageurl import PackageURL
from packageurl.contrib import purl2url
from packaging.version import Version

from gpulore.knowledge.pins import cache, limits
from gpulore.knowledge.pins.address import NEWEST, Address
from gpulore.knowledge.pins.archives import Members, read_members
from gpulore.knowledge.pins.errors import Refused, Unreachable
from gpulore.knowledge.pins.http import Client
from gpulore.support.files import exclusive

# These go into URLs: no slash, and no leading dash or dot.
_WORD = re.compile(r"\w[\w.+!-]*", re.ASCII)


class Package(NamedTuple):
    type: str
    name: str
    version: str
    qualifiers: dict[str, str]

    def address(self) -> Address:
        purl = PackageURL(self.type, None, self.name, self.version, self.qualifiers)
        return Address("package", purl.to_string())


def standard_server(kind: str) -> str:
    """The public registry for this type of package, taken from the packageurl library."""
    any_package = PackageURL(kind, None, "any", "1", {"channel": "conda-forge"}).to_string()
    to_url: Callable[[str], str] = purl2url.get_download_url if kind == "conda" else purl2url.get_repo_url
    return f"https://{urlsplit(to_url(any_package)).hostname}"


def parse_package(address: Address, qualifiers: Collection[str]) -> Package:
    example = f"Write it as {address.location.partition('/')[0]}/NAME@VERSION."
    try:
        purl = PackageURL.from_string(address.location)
    except ValueError:
        raise Refused(f"{address} is not a package URL", hint=example) from None
    if not purl.version:
        raise Refused(f"{address} names no version", hint=example)
    given = dict(purl.qualifiers) if isinstance(purl.qualifiers, dict) else {}
    if purl.namespace:
        if "channel" not in qualifiers:
            raise Refused(f"{address} has a slash in its name", hint=example)
        given.setdefault("channel", purl.namespace)
    if unknown := sorted(given.keys() - {*qualifiers, "repository_url"}):
        known = ", ".join([*qualifiers, "repository_url"])
        raise Refused(f"{address} has the unknown qualifier {unknown[0]}", hint=f"Known: {known}.")
    for word in (purl.name, purl.version, *(given[key] for key in qualifiers if key in given)):
        if not _WORD.fullmatch(word):
            raise Refused(f"{word!r} cannot be part of a package's name", hint=example)
    return Package(purl.type, purl.name, purl.version, given)


def pick_version(wanted: str, available: Iterable[str]) -> str | None:
    """``wanted`` itself, or else the newest final release that begins with it: 2026.1 finds 2026.1.0.9."""
    versions = set(available)
    if wanted == NEWEST:
        return max(versions, key=lambda each: (_is_final(each), version_order(each)), default=None)
    if wanted in versions:
        return wanted
    longer = [each for each in versions if re.fullmatch(rf"{re.escape(wanted)}(\.[0-9]+)+", each)]
    return max(longer, key=version_order, default=None)


def _is_final(version: str) -> bool:
    return not version_order(version)[0].is_prerelease


def version_order(version: str) -> tuple[Version, str]:
    try:
        return Version(version), version
    except ValueError:  # conda also allows versions such as 1.1.1w, which are ordered by their numbers
        return Version(".".join(re.findall("[0-9]{1,18}", version)) or "0"), version


def newest_versions_hint(available: Iterable[str]) -> str:
    newest = sorted(set(available), key=version_order)[-8:]
    return f"The newest are {', '.join(newest)}." if newest else "Check the name and the version."


def read_whole(
    client: Client, url: str, address: Address, paths: Collection[str | None], sha256: str | None = None
) -> Members:
    """Download a package into the cache, unless it is there undamaged, and take ``paths`` from it."""
    path = cache.archive_path(address.location)
    name = url.rpartition("/")[2]
    with exclusive(path):  # a second run waits for this download and does not repeat it
        if not (client.options.reuse_archives and _is_intact(path)):
            download_to(client, url, path, sha256)
        try:
            with path.open("rb") as archive, client.options.progress(f"Reading {name}", None):
                return read_members(archive, paths, name)
        except (Unreachable, Refused):
            path.unlink()
            raise


def download_to(client: Client, url: str, path: Path, sha256: str | None = None) -> None:
    """Save ``url`` at ``path``, and its hash beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".part")
    try:
        with draft.open("w+b") as file:
            digest = client.download(url, file, limits.DOWNLOAD_BYTES)
        if sha256 and digest != sha256.lower():
            name = url.rpartition("/")[2]
            raise Unreachable(f"{name} does not match the hash in its index", hint="Try again.")
        path.with_suffix(".sha256").write_bytes(digest.encode())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _is_intact(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return digest.encode() == path.with_suffix(".sha256").read_bytes()
    except OSError:
        return False
