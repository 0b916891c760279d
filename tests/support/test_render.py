import math
import re
from html import unescape
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gpulore.support import render, units
from gpulore.support.guide import GuideClaim
from gpulore.support.report import (
    Axis,
    Bars,
    Bullets,
    Code,
    Plot,
    Report,
    Series,
    Table,
    Text,
    as_typed,
    code_span,
)
from gpulore.support.svg import WIDE, to_svg

NAME = "gemm<float> | [bold]*x*\x1b[2J"
REPORT = Report(
    "Title",
    [
        Table(["kernel", "time"], [[NAME, "1.50 ms"], [Text("copy", "good"), "missing"]]),
        Bullets(["Run `ncu <file>`."]),
        Bars("Chart", "µs", [NAME], [("time", [3.0])]),
    ],
)


def test_names_stay_text_in_every_form(capsys):
    render.to_terminal(REPORT)
    printed = capsys.readouterr().out
    assert "gemm<float> | [bold]*x*" in printed
    assert "\x1b" not in printed
    for page in (render.to_html(REPORT), MarkdownIt().enable("table").render(render.to_markdown(REPORT))):
        assert "<td>gemm&lt;float&gt; | [bold]*x*" in page
        assert "<code>ncu &lt;file&gt;</code>" in page


def test_numbers_align_right_and_charts_appear_on_the_page_alone():
    assert "| --- | --: |" in render.to_markdown(REPORT)
    assert "Chart" in render.to_html(REPORT)
    assert "Chart" not in render.to_markdown(REPORT)


def test_a_long_command_stays_on_one_line():
    command = "ncu --metrics " + ",".join(["dram__bytes_read.sum"] * 20)
    report = Report("Title", [Code(command)])
    assert command in render.to_text(report).splitlines()
    assert f"```\n{command}\n```" in render.to_markdown(report)


@given(st.text("ab_*[]()<>&\\!", min_size=1))
def test_escaped_markdown_shows_the_same_text(text):
    assert unescape(MarkdownIt().renderInline(render.markdown_text(text))) == text


@given(st.text("ab_*[]<>&\\!`~", min_size=1))
def test_a_name_is_shown_as_typed(name):
    assert unescape(MarkdownIt().enable("strikethrough").renderInline(render.markdown_name(name))) == name


@given(st.text("ab*<` ", min_size=1).map(lambda name: " ".join(name.split())).filter(bool))
def test_any_name_can_be_a_title_or_code(name):
    report = Report(as_typed(name), [Text(f"in {code_span(name)} and `x`")])
    for page in (render.to_html(report), MarkdownIt().render(render.to_markdown(report))):
        assert f">{name}</h" in unescape(page)
        assert f"<p>in <code>{name}</code> and <code>x</code></p>" in unescape(page)


def test_a_page_links_and_carries_a_guides_sections_and_subsections():
    sections = sorted({claim.section for claim in GuideClaim} - {GuideClaim.GEN_IDLE_GPU.section})
    cell = Text("idle", anchor="inference-benchmark-method.md#use-an-idle-gpu")
    page = render.to_html(
        Report(
            "Title",
            [Table([], [[cell, f"See {' '.join(sections)} host.md#gone."]])],
        )
    )
    links = re.findall(r'href="#([^"]+)"', page.partition("<aside")[0])
    assert len(links) == len(sections) + 1
    assert re.findall(r'<div id="([^"]+)" class="open"', page) == links


@given(st.lists(st.tuples(*[st.floats(-1e15, 1e15, width=64).map(lambda v: round(v, 9))] * 2)), st.booleans())
def test_any_points_give_a_well_formed_chart(points, log):
    svg = to_svg(Plot("a < b", Axis("x", log=log), Axis("y", zero=True), [Series("s", points, "line+dots")]))
    assert ElementTree.fromstring(svg).get("aria-label") == "a < b"
    assert "nan" not in svg


def test_bar_lengths_follow_their_values():
    svg = ElementTree.fromstring(to_svg(Bars("t", "µs", ["a", "b", "c"], [("s", [1.0, 3.0, None])])))
    short, long = (float(bar.get("width")) for bar in svg.findall("{*}rect"))
    assert long / short == pytest.approx(3, rel=0.01)


def test_a_whisker_spans_its_interval_and_an_open_one_ends_at_the_edge():
    def whiskers(chart):
        return [
            [*map(float, ends)]
            for ends in re.findall(r"M(\S+) ([\d.]+)m[^L>]+L(\S+) ([\d.]+)m", to_svg(chart))
        ]

    bars = Bars("t", "×", "abc", [("s", [2.0, 2.0, 1.0])], [[(1.0, 4.0), (0.0, math.inf), None]])
    (low, _, high, _), (zero, _, edge, _) = whiskers(bars)
    assert (high - zero) / (low - zero) == pytest.approx(4, rel=0.01)
    assert (high < edge < WIDE, to_svg(bars).count("dasharray")) == (True, 1)
    series = Series("s", [(1, 2), (2, 2)], "dots", [(1.0, 4.0), (0.0, 2.0)])
    (_, low, _, high), (_, edge, _, middle) = whiskers(Plot("t", Axis("x"), Axis("y", log=True), [series]))
    assert (middle, low < edge) == (pytest.approx((low + high) / 2, abs=0.1), True)


def test_units():
    assert [units.duration(us) for us in (2.5, 999.7, 1392, 6e6)] == [
        "2.50 µs",
        "1.00 ms",
        "1.39 ms",
        "6.00 s",
    ]
    assert [units.scaled(size, "B") for size in (40, 41_943_040)] == ["40 B", "41.9 MB"]
    assert [units.percent(share, signed=True) for share in (0.0002, -0.144)] == ["+0.02%", "-14.4%"]
