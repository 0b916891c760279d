"""Shows a report in a terminal, as Markdown or as a self-contained HTML page, always redacted."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from html import escape
from importlib.resources import files
from typing import TYPE_CHECKING

from gpulore.support.excerpts import SECTION, Excerpts
from gpulore.support.redaction import redact
from gpulore.support.report import (
    Block,
    Bullets,
    Code,
    Detail,
    Heading,
    Report,
    Table,
    Text,
    as_typed,
    code_span,
)
from gpulore.support.svg import NARROW, to_svg

if TYPE_CHECKING:
    import rich.console
    import rich.text

Linker = Callable[[str, str], str | None]
"""Gives the address of a guide's section, from the guide's file name and the section's anchor."""

_CODE = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)", re.DOTALL)
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # characters that a terminal would take as commands
_NUMBER = re.compile(r"[-+−±<>≤≥~≈ ]*\d[\d.,]*(?: ?\S{1,9})?")
_PLAIN_WIDTH = 120
_PHONE_WIDTH = 42  # in letters, with two between columns: a wider table becomes a list on a phone
_SHORT_CELL = 20  # a page does not wrap a column whose cells are at most this long
_BLANKS = ("", "-", "–", "missing")
_STYLES = {"plain": "", "good": "green", "warn": "yellow", "bad": "red", "muted": "dim"}


def to_terminal(report: Report) -> None:
    from rich.console import Console

    console = Console()
    if not console.is_terminal:
        console.width = max(console.width, _PLAIN_WIDTH)
    console.file.write(_laid_out(report, console))


def to_text(report: Report) -> str:
    """The report as a terminal shows it, without colour."""
    from rich.console import Console

    return _laid_out(report, Console(width=_PLAIN_WIDTH, color_system=None, force_jupyter=False))


def _laid_out(report: Report, console: rich.console.Console) -> str:
    report = redact(report)
    with console.capture() as captured:
        console.print(_rich_text(report.title, "bold"))
        for block in report.blocks:
            if (shown := _rich(block)) is not None:
                console.line()
                console.print(shown, soft_wrap=isinstance(block, Code))
    # Tables pad their cells, which leaves trailing blanks in logs and pasted text.
    return "".join(f"{line.rstrip()}\n" for line in captured.get().splitlines())


def _rich(block: Block) -> rich.console.RenderableType | None:
    import rich.box
    import rich.table

    if isinstance(block, Heading):
        return _rich_text(block.text, "bold")
    if isinstance(block, Text):
        return _rich_text(block)
    if isinstance(block, Code):
        return _rich_text(block.text)
    if isinstance(block, Bullets):
        block = Table((), [("-", item) for item in block.items])
    if not isinstance(block, Table) or not block.rows:
        return None
    table = rich.table.Table(
        box=rich.box.SIMPLE_HEAD if block.columns else None,
        show_header=bool(block.columns),
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for index, numeric in enumerate(_numeric_columns(block)):
        cells = [_plain(row[index]) for row in block.rows]
        table.add_column(
            _rich_text(block.columns[index] if block.columns else ""),
            justify="right" if numeric else "left",
            overflow="fold",
            no_wrap=not block.columns and index == 0 and max(map(len, cells)) <= 24,
        )
    for row in block.rows:
        table.add_row(*map(_rich_text, row))
    return table


def _rich_text(cell: str | Text, style: str = "") -> rich.text.Text:
    import rich.text

    return rich.text.Text(_plain(cell), style or _STYLES[_cleaned(cell).tone])


def to_markdown(report: Report) -> str:
    report = redact(report)
    parts = [f"### {markdown_text(report.title)}", *map(markdown_block, report.blocks)]
    return "\n\n".join(part for part in parts if part) + "\n"


def markdown_block(block: Block) -> str:
    """One block as Markdown; nothing for a chart or a detail."""
    if isinstance(block, Heading):
        return f"#### {markdown_text(block.text)}"
    if isinstance(block, Text):
        return markdown_text(block.text)
    if isinstance(block, Code):
        fence = max(re.findall("`+", block.text + "\n``"), key=len) + "`"
        return f"{fence}\n{block.text}\n{fence}"
    if isinstance(block, Bullets):
        return "\n".join(f"- {markdown_text(item)}" for item in block.items)
    if not isinstance(block, Table) or not block.rows:
        return ""
    rule = ["--:" if numeric else "---" for numeric in _numeric_columns(block)]
    head, *rows = (
        [markdown_text(_cleaned(cell)).replace("|", "\\|") for cell in row]
        for row in (block.columns or [""] * len(rule), *block.rows)
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows))


def markdown_text(text: str | Text) -> str:
    """Plain text on one line, escaped so that Markdown shows it as it is. Code spans stay code."""
    text = text if isinstance(text, Text) else Text(text)
    tildes = "~" * (text.text.count("~") > 1)  # it takes two to strike words out
    special = rf"[\\`*\[\]{tildes}]|(?<![^\W_])_|_(?![^\W_])|^#"

    def prose(part: str) -> str:
        return re.sub(special, r"\\\g<0>", escape(part, quote=False))

    return _inline(replace(text, text=" ".join(text.text.split())), prose, code_span)


def markdown_name(name: str) -> str:
    """A title or a name, escaped so that Markdown shows it as it was typed, backticks included."""
    return markdown_text(as_typed(name))


def to_html(report: Report, command: str = "") -> str:
    """A page that needs no other file. It ends with the sections of the guides that it refers to."""
    report, excerpts = redact(report), Excerpts()
    generator = f"gpulore {command}".rstrip()
    body = "\n".join(html_block(block, excerpts.link) for block in report.blocks)
    style = style_sheet("report") + style_sheet("blocks")
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta name="generator" content="{generator}">\n'
        f"<title>{escape(_plain(report.title))}</title>\n<style>\n{style}</style>\n"
        f"<h1>{html_text(report.title)}</h1>\n{body}\n{excerpts.html()}</html>\n"
    )


def style_sheet(name: str) -> str:
    return files(__package__).joinpath(f"{name}.css").read_text("utf-8")


def html_block(block: Block, link: Linker) -> str:
    if isinstance(block, Heading):
        return f"<h2>{html_text(block.text)}</h2>"
    if isinstance(block, Text):
        return f"<p>{html_text(block, link)}</p>"
    if isinstance(block, Code):
        return f"<pre>{escape(block.text)}</pre>"
    if isinstance(block, Bullets):
        return f"<ul>{''.join(f'<li>{html_text(item, link)}</li>' for item in block.items)}</ul>"
    if isinstance(block, Detail):
        body = "".join(html_block(inner, link) for inner in block.blocks)
        return f'<section><h2 id="{escape(block.anchor)}">{html_text(block.title)}</h2>{body}</section>'
    if isinstance(block, Table):
        return _html_table(block, link)
    # The style sheet shows whichever drawing fits.
    return f'<figure class="chart">{to_svg(block)}{to_svg(block, NARROW)}</figure>'


def _html_table(table: Table, link: Linker) -> str:
    """A table that is too wide for a phone has its headers on its cells too, where blocks.css finds them."""
    header = [table.columns] if table.columns and table.rows else []
    widths = [max(len(_plain(cell)) for cell in cells) for cells in zip(*header, *table.rows, strict=True)]
    is_wide = bool(header) and sum(widths) + 2 * len(widths) > _PHONE_WIDTH
    attributes = []
    for index, numeric in enumerate(_numeric_columns(table)):
        kind = "number" if numeric else "short" if is_wide and widths[index] <= _SHORT_CELL else ""
        label = table.columns[index] if is_wide else ""
        attributes.append((kind and f' class="{kind}"') + (label and f' data-label="{escape(label)}"'))

    def row(tag: str, cells: Sequence[str | Text]) -> str:
        pairs = zip(attributes, cells, strict=True)
        return f"<tr>{''.join(f'<{tag}{more}>{html_text(cell, link)}</{tag}>' for more, cell in pairs)}</tr>"

    body = "".join([*(row("th", cells) for cells in header), *(row("td", cells) for cells in table.rows)])
    return f'<div class="table"><table class="{"wide" if is_wide else "narrow"}">{body}</table></div>'


def html_text(cell: str | Text, link: Linker = lambda *_: None) -> str:
    """Plain text as HTML, with what is in backticks as code, and a guide's section as a link."""

    def linked(section: re.Match[str]) -> str:
        url = link(section["file"], section["anchor"])
        return f'<a href="{escape(url)}">{section[0]}</a>' if url else section[0]

    def prose(part: str) -> str:
        return SECTION.sub(linked, escape(part))

    cell = _cleaned(cell)
    html = _inline(cell, prose, lambda code: f"<code>{prose(code)}</code>")
    section = SECTION.fullmatch(cell.anchor)
    if url := link(section["file"], section["anchor"]) if section else cell.anchor and f"#{cell.anchor}":
        html = f'<a href="{escape(url)}">{html}</a>'
    return html if cell.tone == "plain" else f'<span class="{cell.tone}">{html}</span>'


def _inline(text: Text, prose: Callable[[str], str], code: Callable[[str], str]) -> str:
    first, *rest = [text.text] if text.literal else _CODE.split(text.text)
    spans = zip(rest[1::3], rest[2::3], strict=True)  # each is a fence, its code, and the prose after it
    return prose(first) + "".join(code(words.strip() or words) + prose(after) for words, after in spans)


def _cleaned(cell: str | Text) -> Text:
    return replace(cell, text=_plain(cell)) if isinstance(cell, Text) else Text(_plain(cell))


def _plain(cell: str | Text) -> str:
    return CONTROL.sub("\ufffd", cell.text if isinstance(cell, Text) else cell)


def _numeric_columns(table: Table) -> list[bool]:
    """For each column, whether it holds numbers and so aligns right. Never so in a table without a header."""
    columns = [
        [text for text in map(_plain, cells) if text not in _BLANKS]
        for cells in zip(*table.rows, strict=True)
    ]
    return [bool(table.columns and column) and all(map(_NUMBER.fullmatch, column)) for column in columns]
