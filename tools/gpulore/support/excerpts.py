"""The sections of gpulore's own guides that a report refers to.

A report's page carries them, so that its links work offline and wherever the file is sent.
"""

from __future__ import annotations

import re
from functools import partial

from gpulore.support.guide import footnotes, sections

SECTION = re.compile(r"(?<![\w/.-])(?P<file>[\w-]+\.md)#(?P<anchor>[\w-]+)")
"""How a report refers to a section: ``gpu-measurement-validity.md#timers``."""

_MARKER = re.compile(r"\[\^([^\]]+)\]")
_LINK = re.compile(r"\[([^\]^]+)\]\((?:\.\./)*([^)#\s]*)#?([^)\s]*)\)")
_LEAD = (
    "<h2>From the guides</h2><p>Follow a sentence's label to see what stands behind it. "
    "The whole guides give their status, and <code>gpulore install</code> copies them.</p>"
)


class Excerpts:
    """Collects the sections that a page links, and those that they link in turn."""

    def __init__(self) -> None:
        self._linked: list[str] = []

    def link(self, file: str, anchor: str) -> str | None:
        """The address on the page of a guide's section, or of its first one if there is no anchor."""
        names = (name for name in sections() if name.startswith(f"{file}#"))
        name = f"{file}#{anchor}" if anchor else next(names, "")
        if name not in sections():
            return None
        if name not in self._linked:
            self._linked.append(name)
        return f"#{_id(name)}"

    def html(self) -> str:
        if not (asked := set(self._linked)):
            return ""
        # Rendering a section appends those that it links, so the list grows as it is read.
        shown = "".join(self._section(name, folded=name not in asked) for name in self._linked)
        return f'<aside class="excerpts">{_LEAD}{shown}</aside>\n'

    def _section(self, name: str, *, folded: bool) -> str:
        """One section with its claims' notes. report.css shows what is folded when a link leads to it."""
        from markdown_it import MarkdownIt

        markdown, notes, id = MarkdownIt("js-default"), footnotes(), _id(name)
        text = _LINK.sub(partial(self._relinked, name.partition("#")[0]), sections()[name])
        labelled = _MARKER.sub(lambda found: f" [{_label(notes[found[1]])}](#{id}:claim:{found[1]})", text)
        html = markdown.render(f"### {labelled}")
        for claim in dict.fromkeys(_MARKER.findall(text)):
            html += f'<p id="{id}:claim:{claim}" class="folded">{markdown.renderInline(notes[claim])}</p>'
        return f'<div id="{id}" class="{"folded" if folded else "open"}">{html}</div>'

    def _relinked(self, file: str, link: re.Match[str]) -> str:
        """A guide's link as a link within the page. What the page cannot carry is named instead."""
        words, target, anchor = link.groups()
        url = self.link(target or file, anchor)
        return f"[{words}]({url})" if url else f"{words} (in {target})"


def _id(name: str) -> str:
    return name.replace("#", ":")


def _label(note: str) -> str:
    """A note's first word: pinned, probed, advice or unverified."""
    return re.split(r"\W", note)[0].lower()
