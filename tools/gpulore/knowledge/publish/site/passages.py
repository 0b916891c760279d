"""Where a pinned passage lies, and where a reader can open it on the web.

A link goes to a place in a file only if it shows the very bytes that were pinned.
"""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import quote, unquote, urldefrag

from packageurl import PackageURL
from packageurl.contrib import purl2url

from gpulore.knowledge.library.model import Claim, Library, Locator, Source

_FORGE = re.compile(r"(https://git(?:hub|lab)\.com/.+?)(?:\.git)?/?")
_RAW_FILES = {
    r"https://raw\.githubusercontent\.com/([^/]+/[^/]+)/([^?#]+)": r"https://github.com/\1/blob/\2",
    r"(https://(?:github\.com/[^/]+/[^/]+|gitlab\.com/.+?/-))/raw/([^?#]+)": r"\1/blob/\2",
}


class WebLink(NamedTuple):
    label: str
    url: str


def is_web_link(url: str) -> bool:
    return url.lower().startswith(("https://", "http://", "mailto:"))


def locked_lines(library: Library, claim: Claim) -> Locator | None:
    """The lines that the lock has for a passage that the claim names by symbol, heading or anchor."""
    entry = library.lock.get(claim.id)
    return Locator("lines", entry.lines) if entry and entry.lines and entry.at == claim.at else None


def source_links(source: Source) -> list[WebLink]:
    """Links to the source's file or to what holds it, and to the page that its author chose."""
    if source.package:
        pinned = _package_link(source.package)
    elif source.url and source.member:
        pinned = WebLink("Download its archive", source.url)
    else:
        pinned = WebLink("Read the source", _forge_page(source) or source.url or "")
    links = (pinned, WebLink("Its web page", source.link or ""))
    return [link for link in links if link and is_web_link(link.url)]


def passage_link(source: Source, at: Locator | None, lines: Locator | None = None) -> WebLink | None:
    """A link that opens the source at the passage, if one can be derived."""
    if at is None:
        return None
    url = "" if source.member else urldefrag(source.url or "").url
    place = lines or at
    if place.kind == "lines" and (page := _forge_page(source)):
        between = "-L" if page.startswith("https://github.com/") else "-"
        url = f"{page}?plain=1#L{between.join(re.findall('[0-9]+', place.value))}"  # plain: not rendered
    elif at.kind == "anchor" and " > " not in at.value:
        url += f"#{quote(unquote(at.value.removeprefix('#')))}"
    elif at.kind == "page":
        url += f"#page={quote(at.value.partition(':')[0])}"
    else:
        return None
    return WebLink("Read the passage", url) if is_web_link(url) else None


def _forge_page(source: Source) -> str | None:
    """The page on which GitHub or GitLab shows the source's file with line numbers."""
    if (forge := _FORGE.fullmatch(source.git or "")) and source.commit and source.member:
        repository = forge[1] if forge[1].startswith("https://github.com/") else f"{forge[1]}/-"
        return f"{repository}/blob/{quote(source.commit)}/{quote(source.member)}"
    for pattern, page in _RAW_FILES.items():
        if not source.member and (raw := re.fullmatch(pattern, source.url or "")):
            return raw.expand(page)
    return None


def _package_link(address: str) -> WebLink | None:
    """The release in its public registry. No registry shows one file of a package."""
    try:
        package = PackageURL.from_string(address)
    except ValueError:
        return None
    given = set(package.qualifiers or ())
    if "repository_url" in given or not package.version:  # the public one may be another package
        return None
    if package.type == "conda" and given >= {"build", "channel", "subdir", "type"}:
        return WebLink("Download its package", purl2url.get_download_url(address))  # type: ignore[no-untyped-call]
    return WebLink("Its package", purl2url.get_repo_url(address) or "")  # type: ignore[no-untyped-call]
