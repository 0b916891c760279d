"""The sections of gpulore's own guides that a report refers to.

A report's page carries them, so that its links work offline and wherever the file is sent.
"""

from __future__ import annotations

import re

from gpulore.support.guide import sections

SECTION = re.compile(r"(?<![\w/.-])(?P<file>[\w-]+\.md)#(?P<anchor>[\w-]+)")
"""How a report refers to a section: ``gpu-measurement-validity.md#timers``."""

_FOOTNOTE = re.compile(r"\[\^[^\]]+\]")
_LINK = re.compile(r"\[([^\]]+)\]\([^)\s]+\)")
_LEAD = (
    "<h2>From the guides</h2><p>The guides themselves give their status, and what stands behind each claim. "
    "<code>gpulore install</code> copies them.</p>"
)


class Excerpts:
    """Collects the sections that a page links."""

    def __init__(self) -> None:
        self._linked: dict[str, str] = {}

    def link(self, file: str, anchor: str) -> str | None:
        if (text := sections().get(f"{file}#{anchor}")) is None:
            return None
        self._linked[f"{file}:{anchor}"] = "### " + _LINK.sub(r"\1", _FOOTNOTE.sub("", text))
        return f"#{file}:{anchor}"

    def html(self) -> str:
        if not self._linked:
            return ""
        from markdown_it import MarkdownIt

        markdown = MarkdownIt("js-default")
        shown = (f'<div id="{id}">{markdown.render(text)}</div>' for id, text in self._linked.items())
        return f'<aside class="excerpts">{_LEAD}{"".join(shown)}</aside>\n'
