"""Finished pages in the Material theme, with its navigation and search.

MkDocs gets a configuration made here and no Markdown. Its templates escape nothing, so each title is
escaped on the way in.
"""

from __future__ import annotations

import io
import json
import math
import re
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import Abort
from mkdocs.plugins import BasePlugin, event_priority
from mkdocs.structure import pages as mkdocs_pages
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.toc import AnchorLink, TableOfContents

from gpulore.knowledge.publish.site.addresses import HOME, Addresses
from gpulore.knowledge.publish.site.pages import Page
from gpulore.knowledge.publish.site.settings import Nav, SiteSettings
from gpulore.support.errors import GpuloreError

_HERE = Path(__file__).parent
_FEATURES = [
    "navigation.tabs",
    "navigation.footer",
    "navigation.top",
    "navigation.prune",
    "content.code.copy",
]
# Every page carries its menu, so a menu that grew with the site would make the site grow as its square.
_FEW_PAGES = 80  # with more of the base's own, sections fold
_LONGEST_LIST, _GROUP = 25, 12  # a longer list is cut into at most this many groups
_HYPHENATED = re.compile(r"\b[^\W\d]+(?:-[^\W\d]+)+")
_UNSPACED = r"[\u3001-\u9fff\uff01-\uff5e]"
# Split at dots, so that "synchronize" finds torch.cuda.synchronize; do_bench stays one word.
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_SEPARATOR = rf"[\s\-.,:;=!?\[\]()\"`/]+|&[lg]t;|(?!^)(?={_UNSPACED})|(?<={_UNSPACED})(?=\w)"


def write_themed(
    out: Path, settings: SiteSettings, nav: Nav, pages: Mapping[str, Page], at: Addresses
) -> None:
    # MkDocs gives some file names a meaning, so only the home page keeps one.
    names = {path: f"{number}.md" for number, path in enumerate(pages)} | {HOME: "index.md"}
    options = {
        "site_name": escape(settings.name),
        "site_description": escape(settings.description),
        "site_url": settings.url or None,
        "site_dir": str(out.resolve()),
        "docs_dir": str(_HERE / "static"),
        "strict": True,
        "use_directory_urls": False,  # so that the pages also open from a disk
        "nav": _nav(nav, pages, names),
        "theme": _theme(unfolded=sum(not path.startswith("gpulore/") for path in pages) <= _FEW_PAGES),
        "plugins": [{"search": {"separator": _SEPARATOR}}],
        "extra_css": ["assets/gpulore.css"],
        "extra_javascript": ["assets/gpulore.js"],
    }
    config = load_config(io.StringIO(json.dumps(options)))
    config.plugins["gpulore"] = _Prerendered({names[path]: page for path, page in pages.items()}, at)
    try:
        build(config)
    except Abort as error:
        raise GpuloreError(f"MkDocs stopped: {error.message}", hint="Its messages are above.") from None
    if not settings.url:  # a sitemap holds full addresses
        for sitemap in out.glob("sitemap.xml*"):
            sitemap.unlink()
    _index_closed_spellings(out / "search/search_index.json")


def _index_closed_spellings(path: Path) -> None:
    """Let a search for "warmup" find "warm-up", through a field of the index that results do not show."""
    index = json.loads(path.read_bytes())
    for field in ("title", "text"):
        index["config"]["fields"][f"closed_{field}"] = index["config"]["fields"][field]
        for entry in index["docs"]:
            if words := dict.fromkeys(_HYPHENATED.findall(entry[field])):
                entry[f"closed_{field}"] = " ".join(words).replace("-", "")
    path.write_text(json.dumps(index, separators=(",", ":")), "utf-8")


def _theme(*, unfolded: bool) -> dict[str, Any]:
    def palette(scheme: str, shade: str, icon: str, following: str) -> dict[str, Any]:
        toggle = {"icon": f"material/{icon}", "name": f"Switch to {following} colours"}
        media = f"(prefers-color-scheme{shade})"
        return {"scheme": scheme, "media": media, "primary": "custom", "accent": "custom", "toggle": toggle}

    return {
        "name": "material",
        "custom_dir": str(_HERE / "overrides"),
        "font": False,
        "favicon": "assets/favicon.svg",
        "icon": {"logo": "material/timer-check-outline"},
        "features": [*_FEATURES, "navigation.sections"] if unfolded else _FEATURES,
        "palette": [
            # The first follows the system. Without it, the theme keeps the colours of the first visit.
            palette("default", "", "brightness-auto", "light"),
            palette("default", ": light", "weather-sunny", "dark"),
            palette("slate", ": dark", "weather-night", "the system's"),
        ],
    }


def _nav(nav: Nav, pages: Mapping[str, Page], names: Mapping[str, str]) -> list[dict[str, Any]]:
    entries: list[dict[str, Any]] = [
        {escape(title or pages[target].title): names[target]}
        if isinstance(target, str)
        else {escape(title or ""): _nav(target, pages, names)}
        for title, target in nav
    ]
    return _grouped(entries)


def _grouped(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Cut a long list into groups, each named for its first and last entries."""
    if len(entries) <= _LONGEST_LIST:
        return entries
    size = max(_GROUP, math.ceil(len(entries) / _GROUP))
    groups = (entries[start : start + size] for start in range(0, len(entries), size))
    return [{" to ".join(dict.fromkeys([*group[0], *group[-1]])): _grouped(group)} for group in groups]


class _Prerendered(BasePlugin):  # type: ignore[type-arg, no-untyped-call]
    """A plugin that gives MkDocs an empty page for each of ours, then fills in our HTML."""

    def __init__(self, pages: Mapping[str, Page], addresses: Addresses) -> None:
        self._pages, self._addresses = pages, addresses

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> Files:
        for name, page in self._pages.items():
            file = File.generated(config, name, content="", inclusion=InclusionLevel.NOT_IN_NAV)
            file.dest_uri = self._addresses.of(page.path)
            files.append(file)
        return files

    @event_priority(100)
    def on_page_content(self, html: str, /, *, page: mkdocs_pages.Page, **_: Any) -> str:
        ours = self._pages[page.file.src_uri]
        page.toc = _contents(ours)
        page.meta = {"search": {"exclude": not ours.weight, "boost": ours.weight}}
        if ours.path == HOME:
            page.meta["hide"] = ["navigation", "toc"]
        else:
            page.meta["title"] = escape(ours.title)
            page.title = page.title if page.parent else escape(ours.title)
        return ours.html


def _contents(page: Page) -> TableOfContents:
    top: list[AnchorLink] = []
    above: list[AnchorLink] = []
    for heading in (heading for heading in page.headings if heading.level <= 3):
        link = AnchorLink(escape(heading.text), quote(heading.anchor, safe=":"), heading.level)
        above = [other for other in above if other.level < heading.level]
        (above[-1].children if above else top).append(link)
        above.append(link)
    return TableOfContents(top)
