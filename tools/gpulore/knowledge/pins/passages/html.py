"""The text of an HTML page, with its headings, anchors, table rows and definitions.

Markup, scripts, permalink signs and section numbers are left out, so a new theme changes no passage.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass
from html.parser import HTMLParser

from gpulore.knowledge.pins.passages.outline import Line, Outline, Section, heading_sections, normalise

_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_INLINE = re.compile(
    "a|abbr|b|big|cite|code|del|em|font|i|img|ins|kbd|mark|q|s|samp|small|span|strong|su[bp]|tt|u|var|wbr"
)
_HIDDEN_TAGS = {"script", "style", "template", "title", "noscript"}
_HIDDEN_CLASSES = {"headerlink", "section-number", "viewcode-link"}
_CONTAINERS = {"section", "article", "main", "nav", "aside", "footer", "body"}
_HEADING = re.compile("h[1-6]")
# End tags that authors may leave out: for a start tag, which open tags it ends, and where to stop looking.
_IMPLIED = {
    "li": ({"li"}, {"ul", "ol"}),
    "dt": ({"dt", "dd"}, {"dl"}),
    "dd": ({"dt", "dd"}, {"dl"}),
    "td": ({"td", "th"}, {"tr", "table"}),
    "th": ({"td", "th"}, {"tr", "table"}),
    "tr": ({"tr"}, {"table"}),
}
_DEEPEST = 256


@dataclass(eq=False)
class _Element:
    tag: str
    id: str | None
    hidden: bool
    parent: _Element | None
    start: int
    end: int = 0


def read_html(text: str) -> Outline:
    page = _Page()
    with suppress(AssertionError):  # HTMLParser raises it at a malformed `<![`; keep the text so far
        page.feed(text)
        page.close()
    page.end_from(0)
    headings = _headings(page)
    definitions = _definitions(page)
    sections = [*headings.values(), *definitions.values(), *_rows(page)]
    return Outline(page.lines, [*sections, *_anchors(page, {**headings, **definitions})])


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[Line] = []
        self.elements: list[_Element] = []
        self._open: list[_Element] = []
        self._line_so_far = ""
        self._number = 1

    def text_of(self, element: _Element) -> str:
        return normalise(" ".join(line.text for line in self.lines[element.start : element.end]))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if not _INLINE.fullmatch(tag):
            self._break_line()
            if tag != "br" and self._open and self._open[-1].tag == "p":
                self.end_from(len(self._open) - 1)
            self._end_nearest(*_IMPLIED.get(tag, (set(), set())))
        if tag in _VOID or len(self._open) >= _DEEPEST:
            return
        given = dict(attrs)
        parent = self._open[-1] if self._open else None
        hidden = tag in _HIDDEN_TAGS or not _HIDDEN_CLASSES.isdisjoint((given.get("class") or "").split())
        name = given.get("id") or (given.get("name") if tag == "a" else None)
        element = _Element(tag, name, hidden or bool(parent and parent.hidden), parent, len(self.lines))
        self.elements.append(element)
        self._open.append(element)

    def handle_endtag(self, tag: str) -> None:
        self._end_nearest({tag}, set())

    def handle_data(self, data: str) -> None:
        if self._open and self._open[-1].hidden:
            return
        for offset, piece in enumerate(data.split("\n")):
            if offset:
                self._break_line()
            if not self._line_so_far.strip():
                self._number = self.getpos()[0] + offset
            self._line_so_far += piece

    def end_from(self, depth: int) -> None:
        if depth == 0 or any(not _INLINE.fullmatch(element.tag) for element in self._open[depth:]):
            self._break_line()
        for element in self._open[depth:]:
            element.end = len(self.lines)
        del self._open[depth:]

    def _end_nearest(self, tags: set[str], barriers: set[str]) -> None:
        for depth in reversed(range(len(self._open) if tags else 0)):
            if self._open[depth].tag in tags:
                self.end_from(depth)
                return
            if self._open[depth].tag in barriers:
                return

    def _break_line(self) -> None:
        if self._line_so_far.strip():
            self.lines.append(Line(self._number, self._line_so_far.rstrip()))
        self._line_so_far = ""


def _headings(page: _Page) -> dict[_Element, Section]:
    elements = [each for each in page.elements if _HEADING.fullmatch(each.tag) and each.end > each.start]
    marks = [(int(each.tag[1]), page.text_of(each), each.start) for each in elements]
    headings = {}
    for element, section in zip(elements, heading_sections(marks, len(page.lines)), strict=True):
        box = element.parent
        while box and box.tag not in _CONTAINERS:
            box = box.parent
        # The last section of an article does not run on into the page's footer.
        headings[element] = section._replace(end=min(section.end, box.end)) if box else section
    return headings


def _definitions(page: _Page) -> dict[_Element, Section]:
    """A section for each ``<dt>``, which includes the ``<dd>`` elements that follow it."""
    definitions = {}
    ends: dict[_Element | None, int] = {}
    follows: dict[_Element | None, str] = {}
    for element in reversed(page.elements):
        if element.tag == "dd" and follows.get(element.parent) != "dd":
            ends[element.parent] = element.end
        elif element.tag == "dt":
            end = ends.get(element.parent, element.end)
            definitions[element] = Section("entry", page.text_of(element), element.start, end)
        if element.tag in ("dt", "dd"):
            follows[element.parent] = element.tag
    return definitions


def _rows(page: _Page) -> list[Section]:
    rows: dict[_Element, Section] = {}
    for cell in page.elements:
        row = cell.parent
        if cell.tag in ("td", "th") and row and row.tag == "tr" and row not in rows:
            rows[row] = Section("entry", page.text_of(cell), row.start, row.end)
    return list(rows.values())


def _anchors(page: _Page, spans: dict[_Element, Section]) -> list[Section]:
    """A section for each id: its element or, for an id at a heading or a term, everything under that."""
    headed = {section.start: section for section in spans.values()}
    blocks = [each for each in page.elements if each.end > each.start and not _INLINE.fullmatch(each.tag)]
    anchors = []
    for element in page.elements:
        if not element.id or element.hidden:
            continue
        span: Section | _Element | None = spans.get(element, element)
        if _INLINE.fullmatch(element.tag) or element.end == element.start:
            after = bisect_left(blocks, element.start, key=lambda block: block.start)
            starts_here = after < len(blocks) and blocks[after].start == element.start
            span = headed.get(element.start) or (blocks[after] if starts_here else element.parent)
        if span:
            anchors.append(Section("anchor", element.id, span.start, span.end))
    return anchors
