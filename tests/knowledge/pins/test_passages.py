from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpulore.knowledge.library.model import Locator
from gpulore.knowledge.pins.errors import NoPassage
from gpulore.knowledge.pins.passages.follow import follow
from gpulore.knowledge.pins.passages.text import SourceText

PAGE = """<!DOCTYPE html><html><head><title>Manual</title><style>p {}</style></head><body><main>
<section id="clocks"><span id="old-name"></span>
<h2><span class="section-number">2.1. </span>Clocks<a class="headerlink" href="#clocks">¶</a></h2>
<p>Clocks are <em>lock</em>ed
to base &amp; held.<script>count()</script>
<h3 id="limits">Limits</h3><p>Heat wins.
</section>
<section id="options"><h2>Options</h2>
<table><tr><td>mode<td>How to run.<td>fast
<tr><td><p>repeat</p></td><td>How often.</td></tr></table>
<h3>Limits</h3>
<dl><dt id="flag">--flush<dt>-f<dd>Empty it.<dd>Always.<dt>--keep<dd>Keep it.</dl>
<p><a name="note">Mind</a> the <b id="word">gap</b>.</p>
</section><h2>Last</h2>The end.</main><footer>Built today</footer></body></html>
"""
MARKDOWN = "---\ntitle: x\n---\n# Top\n## 3. The `fast` path\none\n```\n# code\n```\n"
MARKDOWN += "### Sub\ntwo\n\nÜber\n----\nthree\n"
RST = "=====\n Top\n=====\n\nFirst\n-----\none\n\n----\n\nDeep\n~~~~\ntwo\n\n"
RST += "Second\n------\nThird\n-----\nthree\n"
PYTHON = """LIMIT: int = 3
class Timer:
    @staticmethod
    def run():
        local = 1
\x0c
if LIMIT:
    async def wait(): ...
"""
FILES = {"a": PAGE, "a.md": MARKDOWN, "a.rst": RST, "a.py": PYTHON}


def source(text, name="a.txt"):
    return SourceText(text.encode(), name)


@pytest.mark.parametrize(
    ("name", "kind", "value", "text"),
    [
        ("a", "anchor", "clocks", "Clocks Clocks are locked to base & held. Limits Heat wins."),
        ("a", "anchor", "old-name", "Clocks Clocks are locked to base & held. Limits Heat wins."),
        ("a", "heading", "2.1. clocks", "Clocks Clocks are locked to base & held. Limits Heat wins."),
        ("a", "anchor", "limits", "Limits Heat wins."),
        ("a", "heading", "Clocks > Limits", "Limits Heat wins."),
        ("a", "anchor", "mode", "mode How to run. fast"),
        ("a", "anchor", "options > repeat", "repeat How often."),
        ("a", "anchor", "flag", "--flush -f Empty it. Always."),
        ("a", "anchor", "--keep", "--keep Keep it."),
        ("a", "anchor", "note", "Mind the gap."),
        ("a", "anchor", "word", "Mind the gap."),
        ("a", "heading", "Last", "Last The end."),
        ("a", "lines", "5", "to base & held."),
        ("a.md", "heading", "The fast path", "## 3. The `fast` path one ``` # code ``` ### Sub two"),
        ("a.md", "heading", "über", "Über ---- three"),
        ("a.rst", "heading", "First", "First ----- one ---- Deep ~~~~ two"),
        ("a.rst", "heading", "Top > Second", "Second ------"),
        ("a.rst", "heading", "Third", "Third ----- three"),
        ("a.py", "symbol", "Timer.run", "@staticmethod def run(): local = 1"),
        ("a.py", "symbol", "LIMIT", "LIMIT: int = 3"),
        ("a.py", "symbol", "wait", "async def wait(): ..."),
        ("a.py", "lines", "7 – 8", "if LIMIT: async def wait(): ..."),
    ],
)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("utf-16-le", "\n"), ("cp1252", "\r\n")]
)
def test_a_locator_names_its_text(name, kind, value, text, encoding, newline):
    data = FILES[name].replace("\n", newline).encode(encoding)
    assert SourceText(data, name).locate(Locator(kind, value)).text == text


@pytest.mark.parametrize(
    ("name", "kind", "value", "words"),
    [
        (
            "a",
            "heading",
            "Limits",
            "2 times. Choose one: --heading 'Clocks > Limits', --heading 'Options > Limits'",
        ),
        ("a", "anchor", "clock", "Nearest: 'clocks'"),
        ("a", "lines", "2", "no text"),
        ("a.md", "heading", "code", "no heading"),
        ("a.md", "heading", "title: x", "no heading"),
        ("a.md", "symbol", "x", "use --lines"),
        ("a.py", "symbol", "run", "Nearest: 'Timer.run'"),
        ("a.py", "symbol", "Timer.run.local", "no symbol"),
        ("a.py", "lines", "8-9", "ends at line 8"),
        ("a.py", "lines", "3-2", "not a range"),
        ("a.py", "lines", "0", "not a range"),
    ],
)
def test_a_wrong_locator_says_what_would_work(name, kind, value, words):
    with pytest.raises(NoPassage, match=words):
        source(FILES[name], name).locate(Locator(kind, value))


def test_binary_files_have_no_passages():
    with pytest.raises(NoPassage, match="not text"):
        SourceText(b"\x89PNG\0\0", "a.png").locate(Locator("lines", "1"))


def test_find_crosses_lines_and_offers_the_narrowest_locator():
    page = source(PAGE)
    assert [page.outline.lines[found.start].number for found in page.find("LOCKED to  base")] == [4]
    assert page.locators(page.find("how to run")[0])[0] == Locator("anchor", "mode")


BODY = "alpha beta\ngamma delta\nepsilon zeta\neta theta\n"
TWICE = "first()\nsame\nend first\nsecond()\nsame\nend second\n"


@pytest.mark.parametrize(
    ("old", "lines", "new", "state", "at"),
    [
        (BODY, "2-3", BODY.replace("gamma", "    gamma"), "unchanged", "2-3"),
        (BODY, "2-3", f"new\n\n{BODY}", "moved", "4-5"),
        (BODY, "2-3", BODY.replace("delta\n", "delta "), "moved", "2"),
        (BODY, "2-3", "new\n" + BODY.replace("zeta", "omega"), "changed", "3-4"),
        (BODY, "2-3", BODY.replace("delta\n", "delta\nunless\n"), "changed", "2-4"),
        (BODY, "2-3", BODY.replace("gamma", "not gamma"), "changed", "2-3"),
        (BODY, "2-3", "alpha beta\neta theta\n", "gone", None),
        (BODY, "2-3", "", "gone", None),
        (TWICE, "5", f"new\n{TWICE}", "moved", "6"),
        (TWICE, "5", TWICE.replace("second()\nsame\n", "second()\n"), "gone", None),
    ],
)
def test_lines_are_followed(old, lines, new, state, at):
    fate = follow(Locator("lines", lines), source(old), source(new))
    assert (fate.state, fate.at) == (state, at and Locator("lines", at))


@pytest.mark.parametrize(
    ("old", "new", "state", "at"),
    [
        ("2.1. ", "\n\n7.4. ", "unchanged", "limits"),
        ('id="limits"', 'id="bounds"', "moved", "bounds"),
        ("Heat wins.", "Heat wins. Not always.", "changed", "limits"),
        ('<h3 id="limits">Limits</h3><p>Heat wins.', "", "gone", None),
    ],
)
def test_named_passages_are_followed(old, new, state, at):
    fate = follow(Locator("anchor", "limits"), source(PAGE), source(PAGE.replace(old, new)))
    assert (fate.state, fate.at) == (state, at and Locator("anchor", at))


def soup(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=30).map("".join)


_TAGS = [
    f"<{end}{tag}>" for tag in ("p", "h1", "h2", "tr", "td", "dt", "dd", "section", "b") for end in ("", "/")
]
SOUPS = st.one_of(
    st.tuples(
        soup(*_TAGS, '<a id="x">', '<div id="y">', "<![", "<!--", "&#", "a", "b c", "\n"), st.just("a.html")
    ),
    st.tuples(soup("# ", "## ", "a", "b", "\n", "---", "```", "> ", "\x0c"), st.just("a.md")),
    st.tuples(soup("a", "bb", " ", "\n", "====\n", "----\n"), st.just("a.rst")),
    st.tuples(soup("def f():", "class C:", "x = 1", "\n", "  ", "@", "("), st.just("a.py")),
)


@given(SOUPS)
def test_every_locator_offered_names_the_line_it_was_offered_for(file):
    text = source(*file)
    for index, line in enumerate(text.outline.lines):
        for at in text.locators(range(index, index + 1)):
            assert line in text.locate(at).lines


@given(SOUPS, SOUPS, st.integers(1, 4), st.integers(0, 3))
def test_a_passage_that_is_kept_has_the_same_hash_at_its_new_place(one, other, first, more):
    old, at = source(*one), Locator("lines", f"{first}-{first + more}")
    with suppress(NoPassage):
        before = old.locate(at)
        for text in (other[0], f"{other[0]}\n{one[0]}", one[0] + other[0]):
            new = source(text, one[1])
            fate = follow(at, old, new)
            kept = fate.at is not None and new.locate(fate.at).sha256 == before.sha256
            assert kept == (fate.state in ("unchanged", "moved"))
