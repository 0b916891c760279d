"""A source's text, and the passage that a locator names in it."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import unquote

from gpulore.knowledge.library.model import Locator
from gpulore.knowledge.pins.cache import sha256
from gpulore.knowledge.pins.errors import NoPassage
from gpulore.knowledge.pins.passages import pdf
from gpulore.knowledge.pins.passages.html import read_html
from gpulore.knowledge.pins.passages.markup import read_markdown, read_rst
from gpulore.knowledge.pins.passages.outline import Line, Outline, Section, letters, normalise, plain_lines
from gpulore.knowledge.pins.passages.python import read_python
from gpulore.support.errors import GpuloreError
from gpulore.support.files import decode_text
from gpulore.support.spelling import nearest

_READERS = {
    (".html", ".htm", ".xhtml"): read_html,
    (".md", ".markdown", ".mdx"): read_markdown,
    (".rst", ".rst.txt"): read_rst,
    (".py", ".pyi"): read_python,
}
_PAGE = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<!--[^>]*>\s*)*<(!doctype html|html)", re.IGNORECASE)
_PIN_TEXT = "Pin an HTML or text version of it."
_NUMBERING = re.compile(r"^\d+(\.\d+)*\.?\s+")


class Passage(NamedTuple):
    lines: Sequence[Line]
    within: Sequence[str] = ()
    """The names of the sections and functions that it lies in."""

    @property
    def text(self) -> str:
        return normalise(" ".join(line.text for line in self.lines))

    @property
    def sha256(self) -> str:
        return sha256(pdf.hashed_form(self.text) if self.lines and self.lines[0].page else self.text)

    @property
    def at(self) -> Locator:
        """The locator that names this passage by its place: its lines, or its span in a PDF."""
        if self.lines[0].page:
            return Locator("page", pdf.span_of(self.lines))
        first, last = self.lines[0].number, self.lines[-1].number
        return Locator("lines", f"{first}-{last}" if last > first else str(first))


class SourceText:
    """A downloaded source. ``name`` is its path or address: it decides the format and appears in errors."""

    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        self.is_pdf = pdf.is_pdf(data)
        self._data = data

    @cached_property
    def _text(self) -> str:
        try:
            text = decode_text(self._data, self.name)
        except GpuloreError as error:
            if b"\0" in self._data:
                raise NoPassage(f"{self.name} is not text: {error.cause}", hint=_PIN_TEXT) from None
            # The lock's format hashes a source that is not UTF-8 as Windows-1252: users cannot resave it.
            text = decode_text(self._data.decode("cp1252", "replace").encode(), self.name)
        if "\0" in text:
            raise NoPassage(f"{self.name} is not text", hint=_PIN_TEXT)
        return text

    @cached_property
    def outline(self) -> Outline:
        if self.is_pdf:
            return Outline(pdf.read_pdf(self._data, self.name), ())
        if _PAGE.match(self._text):
            return read_html(self._text)
        for endings, reader in _READERS.items():
            if re.split("[?#]", self.name)[0].lower().endswith(endings):
                return reader(self._text)
        return Outline(plain_lines(self._text), ())

    def locate(self, at: Locator) -> Passage:
        if self.is_pdf != (at.kind == "page"):
            raise NoPassage(
                f"{self.name} {'is' if self.is_pdf else 'is not'} a PDF, so it has no {at}",
                hint="Use --page with a span that --find prints." if self.is_pdf else "Use --lines.",
            )
        if self.is_pdf:
            return Passage(pdf.lines_in(self.outline.lines, at.value, self.name))
        passage = self._between(at.value) if at.kind == "lines" else self.passage_of(self._only(at))
        if not passage.text:
            raise NoPassage(f"{self.name} has no text at {at}", hint="Cite lines that say something.")
        lines, first = self.outline.lines, passage.lines[0].number
        around = (each for each in self.outline.sections if each.end > each.start)
        return passage._replace(
            within=[
                each.name
                for each in around
                if lines[each.start].number <= first <= lines[each.end - 1].number
            ]
        )

    def passage_at(self, at: Locator) -> Passage | None:
        """Like ``locate``, but None in place of an error."""
        try:
            return self.locate(at)
        except NoPassage:
            return None

    def passage_of(self, section: Section) -> Passage:
        return Passage(self.outline.lines[section.start : section.end])

    def find(self, words: str) -> list[range]:
        """The indexes in ``outline.lines`` of each place with ``words``, ignoring case and line breaks."""
        form = letters if self.is_pdf else lambda text: f"{normalise(text)} ".lstrip()
        texts = [form(line.text).casefold() for line in self.outline.lines]
        ends = list(accumulate(map(len, texts)))
        found = re.finditer(re.escape(form(words).casefold().rstrip() or "\n"), "".join(texts))
        spans = {bisect_right(ends, match.start()): bisect_left(ends, match.end()) for match in found}
        return [range(first, last + 1) for first, last in spans.items()]

    def locators(self, found: range) -> list[Locator]:
        """Locators for lines that were found: the sections around them, narrowest first, or their span."""
        if self.is_pdf:
            return [Passage(self.outline.lines[found.start : found.stop]).at]
        around = [each for each in self.outline.sections if each.start <= found.start < each.end]
        named = (self.locator_of(each) for each in sorted(around, key=lambda each: each.end - each.start))
        return [at for at in named if at]

    def documented(self, at: Locator) -> Locator:
        """For the symbol of an assigned name, the locator that also takes in its comment and docstring."""
        wider = Locator("assignment", at.value)
        return (
            wider
            if at.kind == "symbol" and len(self._matches(at)) == 1 and len(self._matches(wider)) == 1
            else at
        )

    def locator_of(self, section: Section) -> Locator | None:
        """The shortest locator that names this section alone."""
        kind = "anchor" if section.kind == "entry" else section.kind
        parents = [
            each
            for each in self.outline.sections
            if _contains(each, section) and each.kind not in ("symbol", "assignment")
        ]
        parents.sort(key=lambda each: (each.kind != kind, each.end - each.start))
        for name in (section.name, *(f"{parent.name} > {section.name}" for parent in parents)):
            if section.name and self._matches(Locator(kind, name)) == [section]:
                return Locator(kind, name)
        return None

    def _between(self, value: str) -> Passage:
        match = re.fullmatch(r"\s*([0-9]{1,9})(?:\s*[-–]\s*([0-9]{1,9}))?\s*", value)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= first <= last:
            raise NoPassage(f"{value!r} is not a range of lines", hint="Write it as 95-158, or one number.")
        count = self._text.removesuffix("\n").count("\n") + 1
        if last > count:
            raise NoPassage(f"{self.name} ends at line {count}, before line {last}", hint="Check the range.")
        return Passage([line for line in self.outline.lines if first <= line.number <= last])

    def _only(self, at: Locator) -> Section:
        matches = self._matches(at)
        if len(matches) == 1:
            return matches[0]
        if matches:
            choices = (self.locator_of(each) or self.passage_of(each).at for each in matches[:8])
            raise NoPassage(
                f"{self.name} has the {at.kind} {at.value!r} {len(matches)} times",
                hint=f"Choose one: {', '.join(f'--{kind} {value!r}' for kind, value in choices)}.",
            )
        names = [each.name for each in self.outline.sections if each.kind in _kinds(at)]
        close = [name for name in names if name.endswith(f".{at.value}")]
        close = close or nearest(at.value, names, 5)
        hint = f"Nearest: {', '.join(map(repr, close[:8]))}." if close else "Check the name, or use --lines."
        raise NoPassage(
            f"{self.name} has no {at.kind} {at.value!r}",
            hint=hint if names else f"No {at.kind} could be read from it; use --lines.",
        )

    def _matches(self, at: Locator) -> list[Section]:
        """The sections that ``at`` names. ``Parent > Name`` chooses among sections with the same name."""
        for kind in _kinds(at):
            sections = [each for each in self.outline.sections if each.kind == kind and each.end > each.start]
            if matches := _named(sections, at.value):
                return matches
        parent, _, name = at.value.rpartition(" > ")
        if not parent:
            # An anchor may be copied from a browser's address bar: `#gr%C3%B6%C3%9Fe`.
            decoded = at.value.removeprefix("#") if at.value.startswith("#") else unquote(at.value)
            again = at.kind == "anchor" and decoded != at.value
            return self._matches(at._replace(value=decoded)) if again else []
        parents = _named(self.outline.sections, parent)
        children = _named([each for each in self.outline.sections if each.kind in _kinds(at)], name)
        return [child for child in children if any(_contains(each, child) for each in parents)]


def _kinds(at: Locator) -> tuple[str, ...]:
    return ("anchor", "entry") if at.kind == "anchor" else (at.kind,)


def _named(sections: Sequence[Section], name: str) -> list[Section]:
    name = normalise(name)
    exact = [each for each in sections if each.name == name]
    return exact or [each for each in sections if each.kind == "heading" and _bare(each.name) == _bare(name)]


def _bare(heading: str) -> str:
    """A heading without its number, backticks or capitals, which authors often leave out."""
    return _NUMBERING.sub("", heading).replace("`", "").casefold()


def _contains(outer: Section, inner: Section) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end and outer[2:] != inner[2:]
