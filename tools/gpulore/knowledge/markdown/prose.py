"""Splits Markdown into sentences, and reduces it to the text that a reader sees."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

from gpulore.knowledge.markdown.blocks import Block, read_blocks
from gpulore.knowledge.markdown.elements import MASK, Marker, Sentence, composed
from gpulore.knowledge.markdown.figures import figures
from gpulore.knowledge.markdown.spans import Span, read_spans, unescape_entities

_MARKED_UP = re.compile(r"[\\`<\[*_~&\n]")
# A literal "*" or "_", as in code, is swapped for a private-use character while emphasis marks are removed.
_HIDE = str.maketrans("*_~&", "\uf8f0\uf8f1\uf8f2\uf8f3")
_SHOW = {hidden: shown for shown, hidden in _HIDE.items()}
_EMPHASIS = re.compile(  # matches only the innermost emphasis, which keeps the search linear
    r"(\*{1,3}|~~)(?!\s)((?:[^*~]|(?<=\s)\*(?=\s)|~(?!~))++)(?<!\s)\1"
    r"|(?<![^\W_])(_{1,3})(?!\s)((?:[^_]|(?<=[^\W_])_(?=[^\W_]))++)(?<!\s)\3(?![^\W_])"
)

# These are matched against the result of _blank_spans, in which "\1" stands for a marker or a comment.
_CLOSERS = r"""[)\]"'”’»」*_]*+"""
_END = re.compile(
    rf"(?P<stop>(?<![.!?])[.!?]++){_CLOSERS}(?P<marker>(?:\s*+\x01++)++{_CLOSERS})?(?:\s++|$)"
    rf"|[。！？]++{_CLOSERS}(?:\s*+\x01++)*+\s*+"  # noqa: RUF001
)
# Abbreviations whose full stop does not end a sentence: never, seldom, or not before a number.
_NEVER_LAST = re.compile(r"(?<![\w.])(?:e\.g|i\.e|vs|cf|viz|approx|ca|incl|excl|resp|Dr|Mr|Mrs|Prof)$", re.I)
_SELDOM_LAST = re.compile(r"(?<!\w)(?:etc|al|inc|ltd|corp|max|min|avg|[a-z]\.[a-z])$", re.I)
_BEFORE_NUMBER = re.compile(r"(?<!\w)(?:no|figs?|eq|sec|ch|vol|pp?|ver|v|rev|ref|max|min)$", re.I)


def _replace(text: str, spans: Iterable[Span], start: int, end: int, by: Callable[[Span], str]) -> str:
    """``text[start:end]`` with each span replaced by ``by(span)``, and no space left before a marker."""
    parts = []
    for span in spans:
        before = text[start : span.start]
        parts += [before.rstrip() if span.kind == "marker" else before, by(span)]
        start = span.end
    return "".join(parts) + text[start:end]


def _without_emphasis(text: str) -> str:
    for _ in range(3):  # emphasis inside emphasis
        text, count = _EMPHASIS.subn(lambda match: match[2] or match[4], text)
        if not count:
            break
    return unescape_entities(text).translate(_SHOW)


def _shown(span: Span) -> str:
    return span.value.translate(_HIDE) if span.kind in ("code", "escape", "autolink") else ""


def _masked(span: Span) -> str:
    if span.kind == "tag" and span.value.lower().startswith("<br"):
        return " "
    return MASK if span.kind in ("code", "autolink") else _shown(span)


def shown_text(block: Block) -> str:
    """What a browser shows of a block: the words of links and code, but nothing of images."""
    text = block.text
    if not _MARKED_UP.search(text):
        return text
    kept: list[Span] = []
    opened: list[int] = []
    for span in read_spans(block):
        if span.kind in ("link", "image"):
            opened.append(len(kept))
        elif span.kind == "link-end" and kept[index := opened.pop()].kind == "image":
            kept[index:] = [kept[index]._replace(end=span.end)]
            continue
        kept.append(span)
    return re.sub(r"(?<! ) *+\n\s*+", "\n", _without_emphasis(_replace(text, kept, 0, len(text), _shown)))


def _blank_spans(text: str, spans: Sequence[Span]) -> str:
    """Overwrite spans and the words of links, since punctuation in them ends no sentence."""
    parts, at, depth = [], 0, 0
    for span in spans:
        between = text[at : span.start]
        filler = "\1" if span.kind in ("marker", "comment") and not depth else "X"
        parts += ["X" * len(between) if depth else between, filler * (span.end - span.start)]
        depth += (span.kind in ("link", "image")) - (span.kind == "link-end")
        at = span.end
    return "".join(parts) + text[at:]


def _ends_sentence(match: re.Match[str]) -> bool:
    if match["stop"] is None:
        return True
    before = match.string[max(0, match.start() - 8) : match.start()]
    after = match.string[match.end() : match.end() + 1]
    if match["stop"] != ".":
        bare = match[0].rstrip() in ("?", "!")  # not an ellipsis, and not inside quotes or brackets
        return bare or bool(match["marker"]) or not after.islower()
    if _NEVER_LAST.search(before) or (after.isdigit() and _BEFORE_NUMBER.search(before)):
        return False
    # Names such as "ncu" begin sentences, so a lower-case letter alone does not show that one goes on.
    return bool(match["marker"]) or not ((after.islower() or after == "(") and _SELDOM_LAST.search(before))


def sentence_ends(block: Block, spans: Sequence[Span]) -> list[int]:
    size = len(block.text)
    if block.kind in ("heading", "header", "cell"):
        return [size]
    stops = _END.finditer(_blank_spans(block.text, spans))
    return [match.end() for match in stops if match.end() < size and _ends_sentence(match)] + [size]


def read_sentences(text: str) -> tuple[Sentence, ...]:
    """Every sentence. A cell with a figure and no marker has the markers of its column's header."""
    return tuple(sentence for sentence, _ in _with_columns(text))


def column_markers(text: str) -> Iterator[Marker]:
    """The markers that cells have from their headers. Their text begins with the first cell of the row."""
    for sentence, row in _with_columns(text):
        if row is not None:
            words = f"{row}: {sentence.text}" if row else sentence.text
            yield from (Marker(sentence.line, claim, words) for claim in sentence.markers)


def _with_columns(text: str) -> Iterator[tuple[Sentence, str | None]]:
    """Each sentence, with the name of its row if its markers come from its header."""
    headers: list[tuple[str, ...]] = []
    prose = (block for block in read_blocks(text) if block.kind not in ("footnote", "html"))
    for (kind, _), run in groupby(prose, lambda block: (block.kind, block.line)):
        row = [[*split_block(block, read_spans(block))] for block in run]
        if kind == "header":
            headers = [cell[0].markers if cell else () for cell in row]
        for column, cell in enumerate(row):
            for each in cell:
                if kind == "cell" and headers[column] and not each.markers and figures(each.own_words):
                    yield each._replace(markers=headers[column]), row[0][0].text if column and row[0] else ""
                else:
                    yield each, None


def _links_as_code(spans: Sequence[Span]) -> list[Span]:
    kept: list[Span] = []
    opened: list[int] = []
    for span in spans:
        if span.kind in ("link", "image"):
            opened.append(len(kept))
        if span.kind == "link-end" and opened:
            index = opened.pop()
            kept[index:] = [kept[index]._replace(end=span.end, kind="code")]
        else:
            kept.append(span)
    return kept


def split_block(block: Block, spans: Sequence[Span]) -> Iterator[Sentence]:
    text, start, first, line = block.text, 0, 0, block.line

    def written(span: Span) -> str:
        return "" if span.kind in ("marker", "comment") else text[span.start : span.end]

    def read(inside: Sequence[Span], start: int, end: int) -> str:
        return " ".join(_without_emphasis(_replace(text, inside, start, end, _masked)).split())

    for end in sentence_ends(block, spans):
        last = first
        while last < len(spans) and spans[last].start < end:
            last += 1
        inside, whole = spans[first:last], text[start:end]
        words = " ".join(_replace(text, inside, start, end, written).split())
        markers = tuple(span.value for span in inside if span.kind == "marker")
        if words or markers:
            prose = read(inside, start, end)
            yield Sentence(
                line=line,
                last_line=line + whole.rstrip().count("\n"),
                text=composed(words.replace("\\|", "|") if block.is_cell else words),
                prose=prose,
                markers=markers,
                kind=block.kind,
                quoted=block.quoted,
                block=block.line,
                own_words=read(_links_as_code(inside), start, end) if "]" in whole else prose,
            )
        start, first, line = end, last, line + whole.count("\n")
