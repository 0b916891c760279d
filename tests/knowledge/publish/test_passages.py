import pytest

from gpulore.knowledge.library.model import Locator, Source
from gpulore.knowledge.publish.site.passages import passage_link, source_links

GITHUB = {"git": "https://github.com/o/r.git", "commit": "abc", "member": "a b.py"}
GITLAB = GITHUB | {"git": "https://gitlab.com/o/g/r"}
BLOB = "https://github.com/o/r/blob/abc/a%20b.py"
LAB_BLOB = "https://gitlab.com/o/g/r/-/blob/abc/a%20b.py"
PAGE = "https://example.com/a"
CONDA = "pkg:conda/timer@1.2?build=h0&channel=ours&subdir=noarch&type=conda"


@pytest.mark.parametrize(
    ("source", "at", "lines", "expected"),
    [
        (GITHUB, ("lines", "3 – 9"), None, f"{BLOB}?plain=1#L3-L9"),
        (GITHUB | {"link": PAGE}, ("symbol", "Timer.run"), "3-9", f"{BLOB}?plain=1#L3-L9"),
        (GITLAB, ("anchor", "b"), "3-9", f"{LAB_BLOB}?plain=1#L3-9"),
        (
            {"url": "https://raw.githubusercontent.com/o/r/abc/a%20b.py"},
            ("lines", "3"),
            None,
            f"{BLOB}?plain=1#L3",
        ),
        ({"url": LAB_BLOB.replace("blob", "raw")}, ("heading", "B"), "3", f"{LAB_BLOB}?plain=1#L3"),
        ({"url": f"{PAGE}#top"}, ("anchor", "#gr%C3%B6"), "3", f"{PAGE}#gr%C3%B6"),
        ({"url": PAGE}, ("page", "12:340-13:20"), None, f"{PAGE}#page=12"),
        # Each of these would open other text than the passage.
        (GITHUB, ("symbol", "run"), None, None),
        (GITHUB, ("page", "2"), None, None),
        ({"package": "pkg:pypi/timer@1.2", "link": BLOB}, ("lines", "3"), None, None),
        ({"url": BLOB}, ("lines", "3"), None, None),
        ({"url": PAGE, "member": "b.html"}, ("anchor", "b"), "3", None),
        ({"url": PAGE}, ("anchor", "a > b"), "3", None),
        ({"url": PAGE}, ("heading", "B"), "3", None),
    ],
)
def test_a_link_opens_the_pinned_passage_or_is_left_out(source, at, lines, expected):
    link = passage_link(Source(id="s", **source), Locator(*at), lines and Locator("lines", lines))
    assert (link and link.url) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (GITHUB | {"link": PAGE}, {"Read the source": BLOB, "Its web page": PAGE}),
        ({"url": PAGE, "member": "b.html"}, {"Download its archive": PAGE}),
        ({"package": "pkg:pypi/timer@1.2?file_name=t.whl"}, {"Its package": "/project/timer/1.2/"}),
        ({"package": CONDA}, {"Download its package": "/ours/noarch/timer-1.2-h0.conda"}),
        ({"package": "pkg:conda/timer@1.2"}, {}),
        ({"package": f"pkg:pypi/timer@1.2?repository_url={PAGE}"}, {}),
        ({"link": "javascript:x", "package": "not a package"}, {}),
        ({"git": "ssh://example.com/r", "commit": "abc"}, {}),
    ],
)
def test_a_source_links_its_file_or_what_holds_it(source, expected):
    links = dict(source_links(Source(id="s", **source)))
    assert links.keys() == expected.keys()
    assert all(links[label].endswith(ending) for label, ending in expected.items())
