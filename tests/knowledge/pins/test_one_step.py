"""`cite` pins and binds in one step, and reads what stands around a name."""

import json

import pytest

from gpulore.knowledge.library.loader import load_sound
from tests.files import snapshot, write
from tests.knowledge.pins.base import GUIDE, verified

CODE = '''import os

# Calls that warm up.
WARMUP = 25
"""They are not timed."""
'''


@pytest.fixture
def cite(kb, cli, server):
    server.add_wheel("other", "1.0", {"other/a.py": CODE, "other/b.py": CODE, "other/more/b.py": CODE})
    write(kb, {GUIDE: (kb / GUIDE).read_text() + "\nIt warms up.[^one] Calls warm it up.[^two]\n"})
    return lambda line: cli("cite", *line.split())


@pytest.mark.parametrize("second", ["pkg:pypi/other@1.0 --path", "other-1.0-a --path"])
def test_a_second_file_of_a_package_needs_no_title_or_licence(kb, cli, cite, second):
    assert (
        cite("one --source pkg:pypi/other@1.0#a.py --title Other --licence MIT --find Calls").exit_code == 0
    )
    assert cite(f"two --source {second} other/b.py --lines 3").exit_code == 0
    assert cite(f"two --source {second} more/b.py --lines 3").exit_code == 0
    sources = load_sound(kb).sources
    assert sources.keys() == {"tool", "other-1.0-a", "other-1.0-b", "other-1.0-more-b"}
    assert {(each.title, each.licence) for each in sources.values() if each.id != "tool"} == {
        ("Other", "MIT")
    }
    assert verified(cli) == ([], 4)


def test_a_listed_file_is_not_pinned_or_downloaded_again(kb, cli, cite, server):
    assert cite("one --source pkg:pypi/tool@1.0 --path timing.py --lines 6").exit_code == 0
    assert verified(cli, "--changed", "--cached") == ([], 1)
    assert (load_sound(kb).claims["one"].source, server.requests) == ("tool", [])


@pytest.mark.parametrize(("passage", "words"), [("--find warm", "--lines 4"), ("--symbol none", "no symbol")])
def test_a_passage_that_is_not_found_pins_nothing(kb, cite, passage, words):
    before = snapshot(kb)
    result = cite(f"one --source pkg:pypi/other@1.0 --path a.py {passage}")
    assert (result.exit_code, words in result.stderr, snapshot(kb)) == (2, True, before)


def test_an_assigned_name_comes_with_its_comment_and_docstring(kb, cli, cite):
    result = cite("one --source pkg:pypi/other@1.0 --path a.py --symbol WARMUP --format json")
    assert json.loads(result.stdout)["claims"][0]["passage"] == CODE.partition("\n\n")[2].strip()
    assert verified(cli) == ([], 2)
