"""Turns Markdown text into a ``Document``."""

from __future__ import annotations

import marshal
import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from gpulore.knowledge.markdown.blocks import FRONT_MATTER_OPENING, Block, body_start, read_blocks
from gpulore.knowledge.markdown.document import Document
from gpulore.knowledge.markdown.elements import Footnote, FrontMatter, Link, Marker, composed
from gpulore.knowledge.markdown.outline import headings_of
from gpulore.knowledge.markdown.prose import column_markers, split_block
from gpulore.knowledge.markdown.silences import yaml_silences
from gpulore.knowledge.markdown.spans import Span, link_targets, read_spans, unescape_entities
from gpulore.knowledge.yaml.parse import MergeMarkerError, find_merge_marker, parse_yaml
from gpulore.support.errors import GpuloreError
from gpulore.support.silences import Silence, read_silence

_PlainLink = tuple[int, str, str | None, str, bool]
"""The fields of a ``Link``, as ``marshal`` can store them."""

_ADDRESS = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//")
_ATTRIBUTE = re.compile(r"""\s([\w:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'>]+))""")
_CUSTOM_ID = re.compile(r"\{:? *#([\w-]+) *\}$")


def read_document(path: str, text: str) -> Document:
    return parse_document(path, text)[0]


def parse_document(path: str, text: str) -> tuple[Document, list[GpuloreError]]:
    """The document and the errors in it. Only a file past a limit raises."""
    errors: list[GpuloreError] = []
    front_matter = _front_matter(path, text, errors)
    blocks = read_blocks(text, skip_plain=True)
    anchors = {heading.anchor for heading in headings_of(blocks)}
    links: list[_PlainLink] = []
    markers: list[Marker] = []
    silences = list(yaml_silences(text[: body_start(text)], path))
    run_ends = _run_ends(text) if "gpulore:" in text else []
    for block in blocks:
        if block.kind == "heading" and "{" in block.text and (custom := _CUSTOM_ID.search(block.text)):
            anchors.add(custom[1].lower())
        if "[" in block.text or "<" in block.text:
            spans = read_spans(block) if "<" in block.text or "[^" in block.text else []
            links += _links(path, block, spans, anchors)
            if "[^" in block.text and block.kind != "footnote":
                markers += _markers(block, spans)
            if "gpulore:" in block.text:
                silences += _silences(path, block, spans, run_ends)
            if line := find_merge_marker(block.text):
                errors.append(MergeMarkerError(path, block.line + line - 1, block.text))
    if any(block.kind == "header" and "[^" in block.text for block in blocks):
        markers += column_markers(text)
    footnotes = tuple(_footnotes(blocks)) if "[^" in text else ()
    packed = marshal.dumps(links)
    facts = (frozenset(anchors), _targets(links), packed, tuple(markers), footnotes, tuple(silences))
    return Document(path, text, front_matter, *facts), errors


def resolve_link(source: str, line: int, target: str, *, image: bool = False) -> Link:
    """Work out the file and anchor that ``target`` names, when it is linked from the file ``source``."""
    return Link(line, target, *_file_and_anchor(source, target), image)


@lru_cache(maxsize=256)  # a file often links to one place many times
def _file_and_anchor(source: str, target: str) -> tuple[str | None, str]:
    if _ADDRESS.match(target):
        return None, ""
    file, _, anchor = target.partition("#")
    file = file.partition("?")[0]
    if "%" in target:
        from urllib.parse import unquote

        file, anchor = unquote(file), unquote(anchor)
    folder = "" if file.startswith("/") else source.rpartition("/")[0]
    return posixpath.normpath(f"./{folder}/{file}") if file else source, anchor


def _front_matter(path: str, text: str, errors: list[GpuloreError]) -> FrontMatter | None:
    if not FRONT_MATTER_OPENING.match(text):
        return None
    head = text[: body_start(text)]
    last_line = head.count("\n") + 1
    try:
        if not head:
            raise GpuloreError("the front matter is never closed", line=1, hint="End it with a line `---`.")
        data, lines = parse_yaml(head[head.index("\n") : head.rindex("\n") + 1], path)
        if not isinstance(data, dict | None):
            raise GpuloreError(
                "the front matter is not a mapping", line=2, hint="Write a `key: value` on each line."
            )
    except GpuloreError as error:
        # Only a SKILL.md must have valid front matter: other files may be templates, or open with a rule.
        if posixpath.basename(path).lower() == "skill.md" or isinstance(error, MergeMarkerError):
            errors.append(error)
        return FrontMatter({}, {}, last_line, readable=False)
    dotted = {".".join(map(str, keys)): line for keys, line in lines.items() if keys}
    return FrontMatter(data or {}, dotted, last_line, readable=True)


def _with_lines(block: Block, spans: list[Span]) -> Iterator[tuple[int, Span]]:
    line, at = block.line, 0
    for span in spans:
        line, at = line + block.text.count("\n", at, span.start), span.start
        yield line, span


def _links(path: str, block: Block, spans: list[Span], anchors: set[str]) -> Iterator[_PlainLink]:
    """The block's links, in Markdown or HTML. The ids of its HTML tags are added to ``anchors``."""
    found = link_targets(block)
    for span in spans:
        if span.kind == "tag":
            tag = span.value[1:].split(maxsplit=1)[0].lower()
            for key, *values in _ATTRIBUTE.findall(span.value):
                value = unescape_entities("".join(values))
                if key.lower() == "id" or (tag, key.lower()) == ("a", "name"):
                    anchors.add(composed(value).lower())
                elif (tag, key.lower()) in (("a", "href"), ("img", "src")):
                    found.append((span.start, value, tag == "img"))
    line, at = block.line, 0
    for start, target, image in sorted(found):
        line, at = line + block.text.count("\n", at, start), start
        yield line, target, *_file_and_anchor(path, target), image


def _targets(links: list[_PlainLink]) -> dict[str, frozenset[str]]:
    anchors: dict[str, set[str]] = {}
    for _, _, path, anchor, _ in links:
        if path:
            anchors.setdefault(path, set()).add(anchor)
    return {path: frozenset(each - {""}) for path, each in anchors.items()}


def _markers(block: Block, spans: list[Span]) -> Iterator[Marker]:
    lines = (line for line, span in _with_lines(block, spans) if span.kind == "marker")
    for sentence in split_block(block, spans):
        for claim in sentence.markers:
            yield Marker(next(lines), claim, sentence.text)


def _footnotes(blocks: list[Block]) -> list[Footnote]:
    found: list[Footnote] = []
    for block in blocks:
        if block.kind == "footnote":
            text = composed(" ".join(block.text.split()))
            if block.label:
                found.append(Footnote(block.line, block.last_line, block.label, text))
            else:  # a paragraph of the footnote that began last
                text = f"{found[-1].text} {text}".strip()
                found[-1] = found[-1]._replace(last_line=block.last_line, text=text)
    return found


def _run_ends(text: str) -> list[int]:
    """The last line of each run of lines that are not blank."""
    lines = [*text.split("\n"), ""]
    return [at for at, (line, after) in enumerate(pairwise(lines), 1) if line.strip() and not after.strip()]


def _silences(path: str, block: Block, spans: list[Span], run_ends: list[int]) -> Iterator[Silence]:
    """The block's ``gpulore: ignore`` comments.

    One covers its own paragraph or row. If it stands alone, it covers what follows, up to a blank line.
    """
    last = block.last_line
    if block.kind == "html" and block.text.endswith("-->") and last < run_ends[-1]:
        last = run_ends[bisect_right(run_ends, last)]
    for line, span in _with_lines(block, spans):
        if span.kind == "comment" and (silence := read_silence(span.value, path, line, block.line, last)):
            yield silence
