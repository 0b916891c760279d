"""Writes the search index: the words of each section, which static/assets/search.js ranks."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import quote, urljoin

from gpulore.knowledge.publish.site.addresses import Addresses
from gpulore.knowledge.publish.site.pages import Page

INDEX = "search/search_index.json"

_HEADINGS = {"h2", "h3", "h4", "h5", "h6"}
_LINES = {"p", "li", "tr", "pre", "dd"}
_WITHOUT_END = {"br", "hr", "img"}


@dataclass
class _Section:
    anchor: str
    title: str = ""
    text: str = ""


@dataclass
class _Row:
    text: str = ""
    links: list[str] = field(default_factory=list)


def index(pages: Iterable[Page], at: Addresses) -> str:
    """The index as JSON. A section is also found by the words of each table row that links to it, since
    that is where a guide names the symptoms and questions that the section answers."""
    entries, rows_to = [], defaultdict(list)
    for page in (page for page in pages if page.weight):
        address, read = quote(at.of(page.path)), _Reader(page)
        for section in read.sections:
            location = f"{address}#{quote(section.anchor, safe=':')}" if section.anchor else address
            lines = (" ".join(line.split()) for line in section.text.split("\0"))
            text = "\n".join(filter(None, lines))
            entries.append((location, section.title.strip() or page.title, text, page.weight))
        for row in read.rows:
            for link in dict.fromkeys(row.links):
                rows_to[urljoin(address, link)].append(" ".join(row.text.split()))
    docs = [
        {"location": at, "title": title, "text": text, "rows": "\n".join(rows_to[at]), "boost": weight}
        for at, title, text, weight in entries
    ]
    return json.dumps({"docs": docs}, separators=(",", ":"))


class _Reader(HTMLParser):
    """Reads a page's sections and table rows, without the elements marked ``data-search-exclude``."""

    def __init__(self, page: Page) -> None:
        super().__init__()
        self.sections = [_Section("", page.title)]
        self.rows: list[_Row] = []
        self._open: list[str] = []
        self._excluded_from: int | None = None
        self.feed(page.html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _WITHOUT_END:
            return self.handle_data(" ")
        given = dict(attrs)
        if self._excluded_from is None and (tag == "h1" or "data-search-exclude" in given):
            self._excluded_from = len(self._open)
        self._open.append(tag)
        if self._excluded_from is not None:
            return None
        if tag in _HEADINGS and (anchor := given.get("id")):
            self.sections.append(_Section(anchor))
        elif tag == "tr":
            self.rows.append(_Row())
        elif tag == "a" and "tr" in self._open:
            self.rows[-1].links.append(given.get("href") or "")
        return None

    def handle_endtag(self, tag: str) -> None:
        if tag not in self._open:
            return
        while self._open.pop() != tag:
            pass
        if self._excluded_from is None and tag in _LINES:
            self.sections[-1].text += "\0"
        elif self._excluded_from is not None and len(self._open) <= self._excluded_from:
            self._excluded_from = None

    def handle_data(self, data: str) -> None:
        if self._excluded_from is not None:
            return
        if _HEADINGS.intersection(self._open):
            self.sections[-1].title += data
        else:
            self.sections[-1].text += data
        if "tr" in self._open:
            self.rows[-1].text += data
