"""A file in a git commit. Only that commit's trees and that file are fetched, and nothing is checked out."""

from __future__ import annotations

import os
import re
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from packaging.version import Version
from requests.utils import get_environ_proxies, select_proxy

from gpulore.knowledge.pins import guard, limits
from gpulore.knowledge.pins.address import NEWEST, Address, Options
from gpulore.knowledge.pins.archives import Members, pick_members
from gpulore.knowledge.pins.errors import Missing, Refused, Unreachable
from gpulore.support.git import ask_git, supervised_git
from gpulore.support.process import Process, TimeoutExpired

_COMMIT = re.compile("[0-9a-fA-F]{40}")
_NOT_THERE = re.compile("not our ref|unadvertised object|couldn't find remote ref|not found", re.IGNORECASE)


def resolve(address: Address, options: Options) -> Address:
    """A tag or branch becomes the commit that it names today."""
    ref = _ref(address)
    if _COMMIT.fullmatch(ref):
        return address._replace(commit=ref.lower())
    with _fetched(address, options) as remote:
        return address._replace(commit=remote.git("rev-parse", "FETCH_HEAD^{commit}").decode().strip())


def read(address: Address, paths: Collection[str | None], options: Options) -> Members:
    with _fetched(address, options) as remote:
        listing = remote.git("ls-tree", "-r", "-z", "FETCH_HEAD").decode(errors="replace")
        files = re.findall(r"(?:^|\0)100\d+ blob (\w+)\t([^\0]*)", listing)
        blobs = {name: blob for blob, name in files}
        return pick_members(
            list(blobs), paths, str(address), lambda name: remote.git("cat-file", "blob", blobs[name])
        )


def at_version(address: Address, old: str | None, new: str, options: Options) -> Address:
    return address._replace(commit=_newest_tag(address, options) if new == NEWEST else new)


def _newest_tag(address: Address, options: Options) -> str:
    """The highest tag that is a release's number, or the default branch if there is none."""
    with _remote(address, options) as remote:
        listing = remote.git("ls-remote", "--tags", "--refs", "origin").decode(errors="replace")
    tags = re.findall(r"\trefs/tags/(v?[0-9]{1,18}(?:\.[0-9]{1,18})+)$", listing, re.MULTILINE)
    return max(tags, key=Version, default="HEAD")


def _ref(address: Address) -> str:
    if not address.commit or not re.fullmatch(r"\w[\w./+-]*", address.commit, re.ASCII):
        raise Refused(
            f"{address.commit or ''!r} is not a commit, tag or branch",
            hint="Give the full commit id or a tag.",
        )
    return address.commit


@contextmanager
def _remote(address: Address, options: Options) -> Iterator[_Remote]:
    config = _config(address.location, options)
    with tempfile.TemporaryDirectory() as folder, options.progress(address.location, None):
        remote = _Remote(Path(folder), address, config)
        remote.git("init", "--quiet", "--bare", "--template=")
        remote.git("remote", "add", "--", "origin", address.location)
        yield remote


@contextmanager
def _fetched(address: Address, options: Options) -> Iterator[_Remote]:
    ref = _ref(address)
    with _remote(address, options) as remote:
        for pause in (*limits.RETRY_PAUSES, None):
            try:
                remote.git("fetch", "-q", "--depth=1", "--filter=blob:none", "--no-tags", "--", "origin", ref)
                break
            except Unreachable:
                if pause is None:
                    raise
                time.sleep(pause)
        yield remote


def _config(url: str, options: Options) -> list[str]:
    parts = guard.split_url(url)
    config = [
        "protocol.allow=never",
        "protocol.https.allow=always",
        "protocol.ssh.allow=always",  # the user's own `insteadOf` may turn https into ssh
        "protocol.http.allow=" + ("always" if options.allow_private else "never"),
        "http.lowSpeedLimit=1",
        f"http.lowSpeedTime={limits.SILENCE_SECONDS}",
        "gc.auto=0",
        "maintenance.auto=false",
    ]
    if options.allow_private:
        if parts.scheme not in ("https", "http", "ssh"):
            raise Refused(f"{url} is not an https, http or ssh address", hint="Name the repository's server.")
        return config
    # git cannot ask the guard about a redirect, so it follows none.
    config.append("http.followRedirects=false")
    checked = guard.public_addresses(url, proxied=bool(select_proxy(url, get_environ_proxies(url))))
    if checked and parts.hostname not in checked:
        listed = ",".join(f"[{ip}]" if ":" in ip else ip for ip in checked)
        config.append(f"http.curloptResolve={parts.hostname}:{parts.port or 443}:{listed}")
        _require_recent_git()
    return config


def _require_recent_git() -> None:
    """Refuse a git before 2.37: it silently ignores ``http.curloptResolve`` and looks the name up again."""
    said = (ask_git(Path(), "--version") or b"").decode()  # a missing git is reported when it is first needed
    if said and [int(number) for number in re.findall(r"\d+", said)[:2]] < [2, 37]:
        raise Refused(
            f"{said.strip()} cannot be held to a checked address",
            hint="Install git 2.37 or newer, or pass --allow-private if you trust this source list.",
        )


class _Remote:
    """A temporary bare repository whose one remote is the source."""

    def __init__(self, folder: Path, address: Address, config: list[str]) -> None:
        self._folder, self._address = folder, address
        self._options = [f"--git-dir={folder}", *(word for pair in config for word in ("-c", pair))]

    def git(self, *arguments: str) -> bytes:
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            try:
                with supervised_git(
                    self._folder, *self._options, *arguments, stdout=out, stderr=err
                ) as process:
                    self._watch(process, out.fileno())
            except FileNotFoundError:
                raise Unreachable(f"{self._address} needs git", hint="Install git.") from None
            out.seek(0)
            err.seek(0)
            if process.returncode == 0:
                return out.read()
            said = err.read(4096).decode(errors="replace").strip().rpartition("\n")[2]
        if "dumb http" in said:
            raise Refused(
                f"the server of {self._address} only serves files, and cannot send one commit alone",
                hint="Name a git server that has it, or pin the file by its own web address.",
            )
        if _NOT_THERE.search(said):
            raise Missing(
                f"{self._address} is not there ({said})", hint="Check the address and the full commit."
            )
        raise Unreachable(
            f"could not fetch {self._address} ({said})",
            hint="Check the network; if the repository has moved, name its new address.",
        )

    def _watch(self, process: Process, output: int) -> None:
        """Wait for git to end, and raise as soon as it passes a limit on size or time."""
        deadline = time.monotonic() + limits.DOWNLOAD_SECONDS
        while process.returncode is None:
            with suppress(TimeoutExpired):
                process.wait(0.2)
            if os.fstat(output).st_size > limits.FILE_BYTES:
                raise limits.too_large(f"a file in {self._address}", limits.FILE_BYTES)
            with suppress(FileNotFoundError):  # git renames its files as it goes
                if sum(file.stat().st_size for file in self._folder.rglob("*")) > limits.DOWNLOAD_BYTES:
                    raise limits.too_large(str(self._address), limits.DOWNLOAD_BYTES)
            if time.monotonic() > deadline:
                raise Unreachable(f"{self._address} took over {limits.DOWNLOAD_SECONDS} s", hint="Try again.")
