"""The sections of gpulore's own guides that a report refers to.

A report's page carries them, so that its links work offline and wherever the file is sent.
"""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

SECTION = re.compile(r"(?<![\w/.-])(?P<file>[\w-]+\.md)#(?P<anchor>[\w-]+)")
"""How a report refers to a section: ``gpu-measurement-validity.md#timers``."""

_PACKAGE = Path(__file__).resolve().parents[1]
_SKILLS = (_PACKAGE / "bundled/skills", _PACKAGE.parents[1] / "skills")  # in a wheel, and in a checkout
_FOOTNOTE = re.compile(r"^\[\^[^\]]+\]:.*|\[\^[^\]]+\]", re.MULTILINE)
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
        if anchor not in _sections(file):
            return None
        self._linked[f"{file}:{anchor}"] = _sections(file)[anchor]
        return f"#{file}:{anchor}"

    def html(self) -> str:
        if not self._linked:
            return ""
        from markdown_it import MarkdownIt

        markdown = MarkdownIt("js-default")
        sections = (f'<div id="{id}">{markdown.render(text)}</div>' for id, text in self._linked.items())
        return f'<aside class="excerpts">{_LEAD}{"".join(sections)}</aside>\n'


@cache
def _sections(file: str) -> dict[str, str]:
    """The Markdown of each section of a guide, by anchor, without its footnotes and links."""
    guide = next((path for skills in _SKILLS for path in skills.glob(f"*/references/{file}")), None)
    text = _LINK.sub(r"\1", _FOOTNOTE.sub("", guide.read_text("utf-8"))) if guide else ""
    sections = text.removeprefix("# ").split("\n## ")  # the first is the title, with what stands under it
    subsections = [each for section in sections for each in section.split("\n### ")[1:]]
    return {_anchor(section): f"### {section}" for section in (*subsections, *sections)}


def _anchor(section: str) -> str:
    return re.sub(r"[^\w -]", "", section.partition("\n")[0].lower()).replace(" ", "-")
