"""``pkg:conda/NAME@VERSION?build=...&channel=...&subdir=...&type=...``: a .conda or .tar.bz2 package."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path

import msgspec
import yaml

from gpulore.knowledge.pins.address import Address, Options
from gpulore.knowledge.pins.archives import Members
from gpulore.knowledge.pins.errors import Missing
from gpulore.knowledge.pins.http import Client, RegistryAccess
from gpulore.knowledge.pins.origins import conda_builds
from gpulore.knowledge.pins.origins.packages import (
    Package,
    newest_versions_hint,
    parse_package,
    pick_version,
    read_whole,
    standard_server,
)
from gpulore.support.errors import GpuloreError
from gpulore.support.files import read_text

_QUALIFIERS = ("build", "channel", "subdir", "type")
_SUBDIRS = ("linux-64", "noarch")


class _Condarc(msgspec.Struct, frozen=True):
    """The settings that gpulore reads from conda's configuration."""

    channel_alias: str | None = None
    custom_channels: dict[str, str | None] = {}
    mirrored_channels: dict[str, list[str] | None] = {}
    proxy_servers: dict[str, str | None] = {}
    ssl_verify: object = True
    client_ssl_cert: str | None = None


def resolve(address: Address, options: Options) -> Address:
    package = _parse(address)
    if all(key in package.qualifiers for key in _QUALIFIERS):
        return address
    package.qualifiers.setdefault("channel", "conda-forge")
    given = package.qualifiers
    if "build" not in given:
        return _newest_build(package, options).address()
    channel, access = _channel(package)
    with Client(options, access) as client:
        for subdir in _subdirs(package):
            for kind in [given["type"]] if "type" in given else ["conda", "tar.bz2"]:
                exact = package._replace(qualifiers={**given, "subdir": subdir, "type": kind})
                if client.exists(_url(channel, exact)):
                    return exact.address()
    raise Missing(
        f"{given['channel']} has no {package.name} {package.version} with the build {given['build']}",
        hint="Check them, or leave the build out to have it looked up.",
    )


def read(address: Address, paths: Collection[str | None], options: Options) -> Members:
    package = _parse(address)
    channel, access = _channel(package)
    with Client(options, access) as client:
        return read_whole(client, _url(channel, package), package.address(), paths)


def at_version(address: Address, old: str | None, new: str, options: Options) -> Address:
    package = _parse(address)
    kept = {key: value for key, value in package.qualifiers.items() if key not in ("build", "type")}
    if kept.get("subdir") in _SUBDIRS:  # many packages have moved from the one to the other
        del kept["subdir"]
    return package._replace(version=new, qualifiers=kept).address()


def _parse(address: Address) -> Package:
    return parse_package(address, _QUALIFIERS)


def _url(channel: str, package: Package) -> str:
    given = package.qualifiers
    return f"{channel}/{given['subdir']}/{package.name}-{package.version}-{given['build']}.{given['type']}"


def _subdirs(package: Package) -> list[str]:
    return [package.qualifiers["subdir"]] if "subdir" in package.qualifiers else [*_SUBDIRS]


def _newest_build(package: Package, options: Options) -> Package:
    given, (channel, access) = package.qualifiers, _channel(package)
    with Client(options, access) as client, options.progress(f"Looking up {package.name}", None):
        builds = conda_builds.list_builds(client, channel, _subdirs(package), package.name, package.version)
    builds = [build for build in builds if given.get("type", build.type) == build.type]
    versions = [build.version for build in builds]
    version = pick_version(package.version, versions)
    if version is None:
        raise Missing(
            f"{given['channel']} has no {package.name} {package.version}", hint=newest_versions_hint(versions)
        )
    best = max(
        (build for build in builds if build.version == version),
        key=lambda build: (build.subdir != "noarch", build.build_number, build.type == "conda", build.build),
    )
    exact = {**given, "build": best.build, "subdir": best.subdir, "type": best.type}
    return package._replace(version=version, qualifiers=exact)


def _channel(package: Package) -> tuple[str, RegistryAccess]:
    """The channel's address, and how to reach it."""
    name = package.qualifiers["channel"]
    if named := package.qualifiers.get("repository_url"):
        return f"{named.rstrip('/')}/{name}", RegistryAccess()  # from the source list, so the guard checks it
    conda = _read_condarc()
    if mirrors := conda.mirrored_channels.get(name):
        url = mirrors[0]
    else:
        server = conda.custom_channels.get(name) or conda.channel_alias or standard_server("conda")
        url = f"{server.rstrip('/')}/{name}"
    url = os.path.expandvars(url).rstrip("/")
    verify = conda.ssl_verify
    certificates = verify if isinstance(verify, str) and Path(verify).exists() else None
    proxies = {scheme: proxy or "" for scheme, proxy in conda.proxy_servers.items()}
    return url, RegistryAccess(url, proxies, certificates, conda.client_ssl_cert)


def _read_condarc() -> _Condarc:
    """conda's and mamba's configuration: later files win, and the environment wins over all."""
    home = Path.home()
    roots = [os.environ.get(name) for name in ("CONDA_ROOT", "MAMBA_ROOT_PREFIX", "CONDA_PREFIX")]
    folders = ["/etc/conda", *roots[:2], home / ".config" / "conda", home / ".conda", home, roots[2]]
    files = [Path(folder, name) for folder in folders if folder for name in (".condarc", ".mambarc")]
    files += [Path(chosen) for name in ("CONDARC", "MAMBARC") if (chosen := os.environ.get(name))]
    settings: dict[str, object] = {}
    for file in filter(Path.is_file, files):
        try:
            settings |= {key: each for key, each in (yaml.safe_load(read_text(file)) or {}).items() if each}
            msgspec.convert(settings, _Condarc)  # after each file, so that an error names the right one
        except (yaml.YAMLError, AttributeError, msgspec.ValidationError) as error:
            why = f": {error}" if isinstance(error, msgspec.ValidationError) else " YAML"
            raise GpuloreError(
                f"conda's settings are not valid{why}", path=file, hint="Repair the file."
            ) from None
    for key in ("channel_alias", "ssl_verify"):
        if value := os.environ.get(f"CONDA_{key.upper()}") or os.environ.get(f"MAMBA_{key.upper()}"):
            settings[key] = value
    return msgspec.convert(settings, _Condarc)
