"""Every page of the site, as HTML: the base's own, and each file that a page links."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

from markupsafe import Markup

from gpulore.knowledge.derived import probes
from gpulore.knowledge.derived.coverage import Coverage
from gpulore.knowledge.derived.footnotes import distinct_names
from gpulore.knowledge.library.layout import COVERAGE_PAGE, SEARCHSPACE_MATRIX, SOURCES
from gpulore.knowledge.library.model import Library, Skill
from gpulore.knowledge.markdown.document import Document
from gpulore.knowledge.markdown.elements import Heading
from gpulore.knowledge.markdown.parse import read_document, resolve_link
from gpulore.knowledge.pins.marked import claims_in
from gpulore.knowledge.publish.site import markdown
from gpulore.knowledge.publish.site.addresses import HOME, Addresses
from gpulore.knowledge.publish.site.markdown import Block
from gpulore.knowledge.publish.site.passages import is_web_link
from gpulore.knowledge.publish.site.rules import SITE_LINK
from gpulore.knowledge.publish.site.views import run_names, view
from gpulore.support.errors import GpuloreError
from gpulore.support.files import read_text
from gpulore.support.findings import Finding
from gpulore.support.render import html_block, style_sheet
from gpulore.support.report import Detail

_LARGEST_SHOWN = 1_000_000  # bytes; a browser crawls on more highlighted text than this
_RAW = (".md", ".json", ".yaml")  # a browser runs none of these


class Page(NamedTuple):
    path: str
    title: str
    html: str
    headings: Sequence[Heading] = ()
    raw: str | None = None
    """The file's own text, to serve beside the page."""
    weight: float = 1
    """The page's weight in search results; 0 leaves it out."""


class Pages:
    """Renders pages. ``written`` is the Markdown, by path, of pages that have no file, such as the rules'.
    ``downloads`` are files without a page of their own, to which those pages may link."""

    def __init__(
        self, library: Library, coverage: Coverage, written: Mapping[str, str], downloads: frozenset[str]
    ) -> None:
        self.library = library
        self.addresses = Addresses(library)
        self._written, self._downloads = written, downloads
        self._documents = {path: read_document(path, text) for path, text in written.items()}
        self._skills = {document.path: skill for skill in library.skills for document in skill.documents}
        self._references = {reference.file: reference for reference in library.references}
        self._guides = {posixpath.basename(r.file): r.document for r in library.references if r.document}
        self._coverage = coverage

    def build(self, paths: Sequence[str]) -> dict[str, Page]:
        """The pages for ``paths``, and for whatever they link."""
        for path in paths:
            self.addresses.of(path)
        pages: dict[str, Page] = {}
        while waiting := [path for path in self.addresses.assigned if path not in pages]:
            pages |= {path: self._page(path) for path in waiting}
        return pages

    def broken_links(self, path: str) -> list[Finding]:
        document = self.document(path)
        found = []
        for link in document.links if document else ():
            if link.path is None:
                continue
            if not self._exists(link.path):
                message, fix = (
                    f"{link.target} is not in the repository.",
                    "Correct the link, or add the file.",
                )
            elif link.anchor and (target := self.document(link.path)) and not target.has_anchor(link.anchor):
                message, fix = f"{link.path} has no anchor #{link.anchor}.", "Link one of its headings."
            else:
                continue
            found.append(Finding(path, link.line, SITE_LINK.name, SITE_LINK.severity, message, fix))
        return found

    def document(self, path: str) -> Document | None:
        """The document at ``path``, or None if that is not a Markdown file."""
        if path not in self._documents:
            if known := self.library.documents.get(path):
                return known
            if not path.lower().endswith(".md") or not (self.library.root / path).is_file():
                return None
            self._documents[path] = read_document(path, read_text(self.library.root / path))
        return self._documents[path]

    def _exists(self, path: str) -> bool:
        return path in self._written or path in self._skills or self.addresses.is_public(path)

    def _view(self, name: str, page: str, **values: Any) -> str:
        return view(name, self.library, self.addresses, page, **values)

    def _page(self, path: str) -> Page:
        if document := self.document(path):
            return self._markdown_page(document)
        if path == SOURCES:
            return self._sources_page()
        if path in probes.runs(self.library):
            return self._record_page(path)
        return self._file_page(path)

    def _record_page(self, path: str) -> Page:
        def link(file: str, anchor: str) -> str | None:
            guide = self._guides.get(file)
            return self.addresses.url(guide.path, path, anchor) if guide and anchor in guide.anchors else None

        run = probes.runs(self.library)[path]
        report = probes.report(run)
        body = Markup("\n".join(html_block(block, link) for block in report.blocks))
        style = Markup(style_sheet("blocks"))
        html = self._view("record", path, title=report.title, run=run, body=body, style=style)
        headings = [
            Heading(0, 2, each.title, each.anchor) for each in report.blocks if isinstance(each, Detail)
        ]
        return Page(path, run_names(self.library)[path], html, headings, self.library.texts[path])

    def _sources_page(self) -> Page:
        names = distinct_names(self.library.sources.values())
        claims = {entry.id: entry.claims for entry in self._coverage.sources}
        readers = defaultdict(list)
        for reference in self.library.references:
            for id in reference.sources if reference.document else ():
                readers[id].append(reference)
        rows = [
            (names[id], source, [self.library.claims[claim] for claim in claims[id]], readers[id])
            for id, source in self.library.sources.items()
        ]
        rows.sort(key=lambda row: (bool(row[1].unpinned), row[0].casefold()))
        headings = [Heading(0, 2, name, f"source:{source.id}") for name, source, *_ in rows]
        html = self._view("sources", SOURCES, sources=rows)
        return Page(SOURCES, "Sources", html, headings, self.library.texts.get(SOURCES), weight=0.5)

    def _file_page(self, path: str) -> Page:
        """Show a file or a folder. A folder lists names without links, so as not to publish its tree."""
        file, text = self.library.root / path, None
        if file.is_dir():
            inside = (posixpath.split(other) for other in sorted(self.addresses.public))
            text = "".join(f"{name}\n" for folder, name in inside if folder == path)
        elif file.is_file() and file.stat().st_size <= _LARGEST_SHOWN:
            try:
                text = read_text(file)
            except GpuloreError:
                text = None
        language = posixpath.splitext(path)[1][1:] or posixpath.basename(path).lower()
        code = None if text is None or "\0" in text else Markup(markdown.highlight(text, language))
        raw = text if file.is_file() and path.endswith(_RAW) else None
        return Page(path, path, self._view("file", path, code=code), raw=raw, weight=0)

    def _markdown_page(self, document: Document) -> Page:
        path, skill = document.path, self._skills.get(document.path)
        claims = skill.claims_by_id if skill else {}
        resolver = markdown.Resolver(
            link=lambda target: self._link(target, path),
            image=lambda target: self.addresses.image(resolve_link(path, 1, target).path or ""),
            marker=lambda id, number, first: self._view(
                "marker", path, id=id, number=number, first=first, claim=claims.get(id)
            ).strip(),
        )
        blocks, notes = markdown.render(document, resolver)
        headings = [heading for heading in document.headings if heading.anchor]
        title = next((h.text for h in document.headings[:1] if h.level == 1), None)
        if title is None:
            title = skill.name if skill and skill.path == path else posixpath.basename(path)[:-3]
            blocks.insert(0, Block("h1", Markup("<h1>{}</h1>").format(title)))
        if skill:
            blocks = self._with_evidence(blocks, skill, path)
        self._insert_coverage(blocks, path)
        notes_html = {id: Markup(html) for id, html in notes.items()}
        body = Markup("".join(block.html for block in blocks))
        html = self._view("document", path, body=body, notes=notes_html, claims=claims)
        if claims.keys() & notes.keys():
            headings.append(Heading(document.line_count, 2, "What stands behind each claim", "gpulore:notes"))
        return Page(path, title, html, headings, document.text, weight=3 if skill else 1)

    def _link(self, target: str, page: str) -> str | None:
        _, _, path, anchor, _ = resolve_link(page, 1, target)
        if path is None:
            return target if is_web_link(target) else None
        if page in self._written and path in self._downloads:
            return self.addresses.raw_url(path, page)
        if not self._exists(path):
            return None
        document = self.document(path)
        anchor = anchor.lower().removeprefix("user-content-")
        return self.addresses.url(
            path, page, quote(anchor) if document and anchor in document.anchors else ""
        )

    def _with_evidence(self, blocks: list[Block], skill: Skill, path: str) -> list[Block]:
        """Insert the status under the title, and each check's plot under the first text that cites it."""
        status = self._view("status", path, skill=skill, reference=self._references.get(path))
        # A plot beside an author's figure would seem to confirm it.
        claims = claims_in(self.library, path)
        checks = {claim.id: claim.check for claim in claims if claim.check and claim.kind != "reported"}
        shown: set[str] = set()
        result = []
        for block in blocks:
            result.append(block)
            if block.tag == "h1" and status:
                result.append(Block("div", status))
                status = ""
            for check in dict.fromkeys(checks[id] for id in block.markers if id in checks):
                if check not in shown:
                    shown.add(check)
                    result.append(Block("aside", self._view("probe", path, check=check)))
        return result

    def _insert_coverage(self, blocks: list[Block], path: str) -> None:
        tags = [block.tag for block in blocks]
        after_lead = tags.index("h2") if "h2" in tags else len(tags)
        if path == HOME:
            overview = self._view("overview", path, coverage=self._coverage, runs=probes.runs(self.library))
            blocks.insert(after_lead, Block("div", overview))
        elif path == SEARCHSPACE_MATRIX:
            blocks.insert(after_lead, Block("div", self._view("coverage", path, coverage=self._coverage)))
        elif path == COVERAGE_PAGE and self.library.adopted:
            grid, kinds = [index for index, tag in enumerate(tags) if tag == "table"][:2]
            blocks[grid] = Block("div", self._view("coverage", path, coverage=self._coverage))
            blocks.insert(kinds, Block("div", self._view("kinds", path, claims=self.library.claims.values())))
