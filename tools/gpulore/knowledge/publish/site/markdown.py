"""Renders untrusted Markdown as HTML that runs no code and loads nothing.

markdown-it reads a page as GitHub does, which MkDocs' own parser does not, and has no extension that
sets attributes or includes files. Raw HTML is shown as text, and every link goes through a ``Resolver``.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from html import escape, unescape
from typing import Any, NamedTuple
from urllib.parse import quote

import pygments
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from gpulore.knowledge.markdown.document import Document

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_NAMED = re.compile(r"""<[a-z][^<>]*?\s(?:id|name)\s*=\s*["']?([^"'\s<>]+)""", re.IGNORECASE)
_BARE_ANCHOR = re.compile(r"""<a\s+(?:id|name)\s*=\s*["']?[^"'\s<>]+["']?\s*/?>|</a>""", re.IGNORECASE)
_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_TITLE = re.compile(r'\btitle="([^"]*)"')
_FORMATTER = HtmlFormatter(nowrap=True)
_THEME_IDS = re.compile(r"__(config|search|drawer|toc|consent|nav.*|palette.*)")


@dataclass(frozen=True)
class Resolver:
    """How a page resolves its links, images and markers. A link or image that gives None stays text."""

    link: Callable[[str], str | None]
    image: Callable[[str], str | None]
    marker: Callable[[str, int, bool], str]
    """The HTML for a footnote marker, from its id, its number and whether it is the first with that id."""


class Block(NamedTuple):
    """One top-level element, so that a page can put things between them."""

    tag: str
    html: str
    markers: Sequence[str] = ()


class Rendered(NamedTuple):
    blocks: list[Block]
    footnotes: dict[str, str]
    """The HTML of each footnote that the text marks, in the order of their numbers."""


@dataclass
class _State:
    resolver: Resolver
    anchors: dict[int, str]
    """Each heading's anchor by line, the same ones that `check` tests links against."""
    numbers: dict[str, int] = field(default_factory=dict)
    markers: list[str] = field(default_factory=list)
    closers: list[str] = field(default_factory=list)


def render(document: Document, resolver: Resolver) -> Rendered:
    skipped = document.front_matter.last_line if document.front_matter else 0
    text = "\n".join([""] * skipped + document.text.split("\n")[skipped:])
    state = _State(resolver, {heading.line: heading.anchor for heading in document.headings})
    env = {"state": state}
    body, notes = _split_footnotes(_MARKDOWN.parse(text, env))
    blocks = []
    for tokens in _top_level(body):
        state.markers = []
        html = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, env)
        blocks.append(Block(tokens[0].tag, html, state.markers))
    footnotes: dict[str, str] = {}
    while waiting := [id for id in state.numbers if id not in footnotes]:  # a footnote may mark another
        footnotes |= {id: _MARKDOWN.renderer.render(notes[id], _MARKDOWN.options, env) for id in waiting}
    return Rendered(blocks, footnotes)


def render_sentence(text: str) -> str:
    """Render one sentence for use on another page, with its links as plain text."""
    state = _State(Resolver(lambda _: None, lambda _: None, lambda *_: ""), {})
    return str(_MARKDOWN.renderInline(text, {"state": state}))


def highlight(code: str, language: str, title: str = "") -> str:
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
        html = pygments.highlight(code, lexer, _FORMATTER)
    except ClassNotFound:
        html = escape(code)
    caption = title and f'<span class="filename">{escape(title)}</span>'
    return f'<div class="highlight">{caption}<pre><code>{html}</code></pre></div>\n'


def _split_footnotes(tokens: list[Token]) -> tuple[list[Token], dict[str, list[Token]]]:
    notes: dict[str, list[Token]] = {}
    open_lists: list[list[Token]] = [[]]
    for token in tokens:
        if token.type == "footnote_reference_open":
            open_lists.append([])
            notes.setdefault(token.meta["label"], open_lists[-1])
        elif token.type == "footnote_reference_close":
            open_lists.pop()
        else:
            open_lists[-1].append(token)
    return open_lists[0], notes


def _top_level(tokens: list[Token]) -> Iterator[list[Token]]:
    start = depth = 0
    for index, token in enumerate(tokens):
        depth += token.nesting
        if depth == 0:
            yield tokens[start : index + 1]
            start = index + 1


def _id(anchor: str) -> str:
    """The ``id`` attribute for an anchor. Empty if the theme's script uses that id."""
    return f' id="{escape(anchor)}"' if anchor and not _THEME_IDS.fullmatch(anchor) else ""


def _as_text(html: str) -> str:
    """Comments vanish, anchors and line breaks stay, and every other tag is shown as it was typed."""
    html = _COMMENT.sub("", html)
    anchors = "".join(f"<span{_id(unescape(name).lower())}></span>" for name in _NAMED.findall(html))
    if not _BARE_ANCHOR.sub("", html).strip():
        return anchors
    return anchors + "<br>".join(map(escape, _BREAK.split(html)))


def _heading_open(token: Token, state: _State) -> str:
    anchor = state.anchors.get(token.map[0] + 1, "") if token.map else ""
    link = f'href="#{quote(anchor)}" title="Link to this section"'
    mark = f'<a class="headerlink" {link} data-search-exclude>#</a>'
    state.closers.append(f"{mark if _id(anchor) else ''}</{token.tag}>\n")
    return f"<{token.tag}{_id(anchor)}>"


def _link_open(token: Token, state: _State) -> str:
    url = state.resolver.link(str(token.attrs["href"]))
    state.closers.append("" if url is None else "</a>")
    title = f' title="{escape(str(token.attrs["title"]))}"' if "title" in token.attrs else ""
    return "" if url is None else f'<a href="{escape(url)}"{title}>'


def _image(token: Token, state: _State) -> str:
    """An image from elsewhere becomes a link to it: showing it would be an outside request."""
    target, label = str(token.attrs["src"]), escape(token.content)
    if data := state.resolver.image(target):
        return f'<img src="{data}" alt="{label}">'
    url = None if "</a>" in state.closers else state.resolver.link(target)
    return label if url is None else f'<a href="{escape(url)}">{label or "image"}</a>'


def _marker(token: Token, state: _State) -> str:
    id = token.meta["label"]
    state.markers.append(id)
    first = id not in state.numbers
    return state.resolver.marker(id, state.numbers.setdefault(id, len(state.numbers) + 1), first)


def _code(token: Token, state: _State) -> str:
    title = _TITLE.search(token.info)
    return highlight(token.content, next(iter(token.info.split()), "text"), title[1] if title else "")


def _html_block(token: Token, state: _State) -> str:
    return f"<p>{text}</p>\n" if (text := _as_text(token.content)) else ""


def _close(token: Token, state: _State) -> str:
    return state.closers.pop()


def _parser() -> MarkdownIt:
    rules: dict[str, Callable[[Token, _State], str]] = {
        "heading_open": _heading_open,
        "heading_close": _close,
        "link_open": _link_open,
        "link_close": _close,
        "image": _image,
        "footnote_ref": _marker,
        "fence": _code,
        "code_block": _code,
        "html_block": _html_block,
        "html_inline": lambda token, state: _as_text(token.content),
    }

    def apply(_: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
        return rules[tokens[index].type](tokens[index], env["state"])

    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    for name in rules:
        parser.add_render_rule(name, apply)
    return parser


_MARKDOWN = _parser()
