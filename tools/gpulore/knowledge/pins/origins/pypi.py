"""``pkg:pypi/NAME@VERSION?file_name=...``: a wheel or sdist, found through the simple API."""

from __future__ import annotations

import configparser
import os
import re
import sys
from collections.abc import Collection
from contextlib import suppress
from html.parser import HTMLParser
from pathlib import Path
from typing import IO, NamedTuple, cast
from urllib.parse import unquote, urldefrag, urljoin

import msgspec
import platformdirs
from packaging.utils import canonicalize_name, canonicalize_version, parse_wheel_filename

from gpulore.knowledge.pins import cache
from gpulore.knowledge.pins.address import Address, Options
from gpulore.knowledge.pins.archives import Members, read_members
from gpulore.knowledge.pins.errors import Missing, Unreachable
from gpulore.knowledge.pins.http import Client, RegistryAccess
from gpulore.knowledge.pins.origins.packages import (
    Package,
    newest_versions_hint,
    parse_package,
    pick_version,
    read_whole,
    standard_server,
)
from gpulore.knowledge.pins.remote_file import RemoteFile
from gpulore.knowledge.pins.responses import NoRanges
from gpulore.support.errors import GpuloreError
from gpulore.support.files import decode_text, read_text
from gpulore.support.redaction import redact

_ANY_SDIST = "sdist"  # as a file_name, it means the source archive, whatever that is called
_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.5"
# packaging's parser refuses .tar.bz2 files and versions older than PEP 440, which may still be pinned.
_SDIST = re.compile(r".+-(\d[^-]*)\.(?:tar\.gz|tar\.bz2|zip)")


class _ListedFile(msgspec.Struct, frozen=True):
    url: str
    hashes: dict[str, str | None]
    filename: str = ""
    yanked: bool | str | None = False
    """True, or the reason."""


class _ProjectPage(msgspec.Struct, frozen=True):
    files: list[_ListedFile]


class _Link(NamedTuple):
    rank: int
    """The lowest is chosen, on any machine: a pure wheel, one for Linux on x86-64, any wheel, the sdist."""
    name: str
    version: str
    url: str
    sha256: str | None
    yanked: bool


def resolve(address: Address, options: Options) -> Address:
    package = _parse(address)
    if package.qualifiers.get("file_name") not in (None, _ANY_SDIST):
        return address
    return _exact(package, options)


def _exact(package: Package, options: Options, like: str = "") -> Address:
    link, _ = _find(package, options, like)
    qualifiers = {**package.qualifiers, "file_name": link.name}
    return package._replace(version=link.version, qualifiers=qualifiers).address()


def read(address: Address, paths: Collection[str | None], options: Options) -> Members:
    link, access = _find(_parse(address), options)
    kept = options.reuse_archives and cache.archive_path(address.location).exists()
    with Client(options, access) as client:
        if link.name.endswith((".whl", ".zip")) and not kept:
            with suppress(NoRanges), options.progress(link.name, None):
                return read_members(cast("IO[bytes]", RemoteFile(client, link.url)), paths, link.name)
        return read_whole(client, link.url, address, paths, link.sha256)


def at_version(address: Address, old: str | None, new: str, options: Options) -> Address:
    """The same kind of file in another release: the sdist, or a wheel for the same platform."""
    package = _parse(address)
    qualifiers = dict(package.qualifiers)
    name = qualifiers.pop("file_name", ".whl")
    if not name.endswith(".whl"):
        qualifiers["file_name"] = _ANY_SDIST
    return _exact(package._replace(version=new, qualifiers=qualifiers), options, like=name)


def _platform(file_name: str) -> tuple[str, ...]:
    """A wheel's system and processor, without their versions: macosx and arm64."""
    words = re.findall("[a-z]+", file_name.removesuffix(".whl").rpartition("-")[2])
    return (*words[:1], *words[-1:])


def _parse(address: Address) -> Package:
    return parse_package(address, ["file_name"])


def _find(package: Package, options: Options, like: str = "") -> tuple[_Link, RegistryAccess]:
    """The package's file in the first index that has it, and how to reach that index.

    A yanked release is taken only if its exact version is asked for (PEP 592).
    """
    asked = _normal(package.version)
    wanted = package.qualifiers.get("file_name")
    seen: list[_Link] = []
    version = asked

    def preference(link: _Link) -> tuple[bool, bool, int, str]:
        return link.yanked, _platform(link.name) != _platform(like), link.rank, link.name

    for index, access in _indexes(package):
        with Client(options, access) as client:
            links = _links(client, index, package.name)
        seen += links
        offered = (link.version for link in links if link.version == asked or not link.yanked)
        version = pick_version(asked, offered) or version
        files = [link for link in links if link.version == version]
        if wanted == _ANY_SDIST:
            files = [link for link in files if not link.name.endswith(".whl")]
        elif wanted:
            files = [link for link in files if link.name == wanted]
        if files:
            return min(files, key=preference), access
    if siblings := [link.name for link in seen if link.version == version]:
        raise Missing(
            f"{package.name} {version} has no file {wanted}",
            hint=f"It has {', '.join(siblings[:8])}.",
        )
    raise Missing(
        f"the package index has no {package.name} {package.version}",
        hint=newest_versions_hint(link.version for link in seen if not link.yanked),
    )


def _normal(version: str) -> str:
    return canonicalize_version(version, strip_trailing_zero=False)


def _links(client: Client, index: str, name: str) -> list[_Link]:
    try:
        page, base = client.page(f"{index.rstrip('/')}/{canonicalize_name(name)}/", _ACCEPT)
    except Missing:
        return []
    try:
        text = decode_text(page, redact(base), "replace")
        is_json = text.lstrip().startswith("{")
        files = (msgspec.json.decode(text, type=_ProjectPage) if is_json else _HtmlPage(text)).files
        return [link for file in files if (link := _link(file, base))]
    except (ValueError, msgspec.DecodeError, AssertionError, RecursionError, GpuloreError):
        raise Unreachable(
            f"{redact(base)} is not a page of a package index", hint="Check pip's index-url."
        ) from None


def _link(file: _ListedFile, base: str) -> _Link | None:
    """None for a file that is neither a wheel nor an sdist."""
    url, sha256 = urldefrag(urljoin(base, file.url)).url, file.hashes.get("sha256")
    name = file.filename or unquote(url.partition("?")[0].rpartition("/")[2])
    try:
        _, version, _, tags = parse_wheel_filename(name)
    except ValueError:
        sdist = _SDIST.fullmatch(name)
        return _Link(3, name, _normal(sdist[1]), url, sha256, bool(file.yanked)) if sdist else None
    pure = any((tag.abi, tag.platform) == ("none", "any") for tag in tags)
    linux = any(re.fullmatch("manylinux.*x86_64", tag.platform) for tag in tags)
    return _Link(0 if pure else 1 if linux else 2, name, str(version), url, sha256, bool(file.yanked))


class _HtmlPage(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.files: list[_ListedFile] = []
        self._in_link = False
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        if tag == "a" and (href := given.get("href")):
            hashes: dict[str, str | None] = {"sha256": href.partition("#sha256=")[2]}
            self.files.append(_ListedFile(href, hashes, yanked="data-yanked" in given))
            self._in_link = True

    def handle_endtag(self, tag: str) -> None:
        self._in_link = False

    def handle_data(self, data: str) -> None:
        """Take a link's text as its file's name (PEP 503), if it looks like one."""
        name = data.strip()
        if self._in_link and (name.endswith(".whl") or _SDIST.fullmatch(name)):
            self.files[-1] = msgspec.structs.replace(self.files[-1], filename=name)


def _indexes(package: Package) -> list[tuple[str, RegistryAccess]]:
    if named := package.qualifiers.get("repository_url"):
        return [(named, RegistryAccess())]  # it comes from the source list, so the guard checks it
    pip = _pip_settings()
    proxies = dict.fromkeys(("http", "https"), pip["proxy"]) if pip.get("proxy") else {}
    extras = [url for url in pip.get("extra-index-url", "").split() if url.startswith("http")]
    return [
        (index, RegistryAccess(index, proxies, pip.get("cert"), pip.get("client-cert")))
        for index in (pip.get("index-url") or f"{standard_server('pypi')}/simple", *extras)
    ]


def _pip_settings() -> dict[str, str]:
    """pip's configuration, read in pip's order: later files win, and the environment wins over all."""
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    shared = platformdirs.site_config_dir("pip", appauthor=False, multipath=True).split(os.pathsep)
    own = platformdirs.user_config_dir("pip", appauthor=False, roaming=True)
    folders = [*shared, "/etc", "~/.pip", "~/.config/pip", own, sys.prefix]
    files = [Path(folder, name).expanduser() for folder in folders]
    if chosen := os.environ.get("PIP_CONFIG_FILE"):
        files = [] if chosen == os.devnull else [*files, Path(chosen)]
    parser = configparser.RawConfigParser(strict=False)
    for file in filter(Path.is_file, files):
        try:
            parser.read_string(read_text(file))
        except configparser.Error:
            raise GpuloreError(
                "pip's settings are not valid INI", path=file, hint="Repair the file."
            ) from None
    pairs = [pair for part in ("global", "install") if part in parser for pair in parser.items(part)]
    pairs += [(key.removeprefix("PIP_"), text) for key, text in os.environ.items() if key.startswith("PIP_")]
    return {key.lower().replace("_", "-"): value for key, value in pairs}
