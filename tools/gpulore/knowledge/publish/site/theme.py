"""Wraps finished pages in the Material theme, with its menu and search box.

MkDocs runs no build and reads no Markdown: it lends the theme's templates and the objects that they
read. Those templates escape nothing, so each title is escaped on the way in.
"""

from __future__ import annotations

import io
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mkdocs.commands.build import get_context
from mkdocs.config import load_config
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure import StructureItem
from mkdocs.structure.files import File, get_files
from mkdocs.structure.nav import Navigation, Section
from mkdocs.structure.pages import Page as ThemedPage
from mkdocs.structure.toc import AnchorLink, TableOfContents

from gpulore.knowledge.publish.folders import write_file
from gpulore.knowledge.publish.site.addresses import HOME, Addresses
from gpulore.knowledge.publish.site.contents import paths_in
from gpulore.knowledge.publish.site.pages import Page
from gpulore.knowledge.publish.site.settings import Nav, SiteSettings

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


def write_themed(
    out: Path, settings: SiteSettings, nav: Nav, pages: Mapping[str, Page], at: Addresses
) -> None:
    """Write every page, the page for a wrong address, the sitemap and the theme's assets into ``out``."""
    config = _config(
        out, settings, unfolded=sum(not path.startswith("gpulore/") for path in pages) <= _FEW_PAGES
    )
    themed = {path: _themed_page(page, at.of(path), config) for path, page in pages.items()}
    in_order = [themed[path] for path in paths_in(nav)]
    for before, after in pairwise(in_order):
        before.next_page, after.previous_page = after, before
    menu = Navigation(_grouped(list(_menu(nav, themed))), in_order)

    templates = config.theme.get_env()
    assets = get_files(config)
    assets.add_files_from_theme(templates, config)
    assets.copy_static_files()
    write_file(
        out / "assets/lunr.js",
        files("mkdocs.contrib.search").joinpath("templates/search/lunr.js").read_text("utf-8"),
    )
    templates.globals["theme_worker"] = next(
        file.url for file in assets if file.is_javascript() and "/workers/search" in file.url
    )

    def write(address: str, template: str, page: ThemedPage | None = None) -> None:
        context = get_context(menu, everything, config, page)
        write_file(out / address, templates.get_template(template).render(context))

    everything = [page.file for page in themed.values()]
    for page in themed.values():
        page.active = True
        write(page.file.dest_uri, "main.html", page)
        page.active = False
    write("404.html", "404.html")
    if settings.url:  # a sitemap holds full addresses
        write("sitemap.xml", "sitemap.xml")


def _config(out: Path, settings: SiteSettings, *, unfolded: bool) -> MkDocsConfig:
    options = {
        "site_name": escape(settings.name),
        "site_description": escape(settings.description),
        "site_url": settings.url or None,
        "site_dir": str(out.resolve()),
        "docs_dir": str(_HERE / "static"),
        "theme": _theme(unfolded=unfolded),
        "plugins": ["search"],  # never run: the theme shows its search box only if this is listed
        "extra_css": ["assets/gpulore.css"],
        "extra_javascript": ["assets/gpulore.js"],
    }
    return load_config(io.StringIO(json.dumps(options)))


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


def _themed_page(page: Page, address: str, config: MkDocsConfig) -> ThemedPage:
    file = File(address, None, config.site_dir, use_directory_urls=False)  # so that pages open from a disk
    themed = ThemedPage(escape(page.title), file, config)
    themed.content, themed.toc = page.html, _contents(page)
    themed.meta = {"hide": ["navigation", "toc"]} if page.path == HOME else {"title": escape(page.title)}
    return themed


def _menu(nav: Nav, themed: Mapping[str, ThemedPage]) -> Iterator[StructureItem]:
    for title, target in nav:
        if isinstance(target, str):
            themed[target].title = escape(title) if title else themed[target].title
            yield themed[target]
        else:
            yield _section(escape(title or ""), list(_menu(target, themed)))


def _section(title: str, entries: Sequence[StructureItem]) -> Section:
    section = Section(title, _grouped(entries))
    for child in section.children:
        child.parent = section
    return section


def _grouped(entries: Sequence[StructureItem]) -> list[StructureItem]:
    """Cut a long list into groups, each named for its first and last entries."""
    if len(entries) <= _LONGEST_LIST:
        return list(entries)
    size = max(_GROUP, math.ceil(len(entries) / _GROUP))
    groups = (entries[start : start + size] for start in range(0, len(entries), size))
    return [
        _section(" to ".join(dict.fromkeys([str(group[0].title), str(group[-1].title)])), group)
        for group in groups
    ]


def _contents(page: Page) -> TableOfContents:
    top: list[AnchorLink] = []
    above: list[AnchorLink] = []
    for heading in (heading for heading in page.headings if heading.level <= 3):
        link = AnchorLink(escape(heading.text), quote(heading.anchor, safe=":"), heading.level)
        above = [other for other in above if other.level < heading.level]
        (above[-1].children if above else top).append(link)
        above.append(link)
    return TableOfContents(top)
