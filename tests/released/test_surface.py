"""Programs that follow the manual of release 9a4c151 keep working.

surface.txt holds what its pages showed. A word leaves it only with an upgrade step in CHANGELOG.md.
"""

from pathlib import Path

import pytest

from tests.released import surface

RELEASED = surface.parse(Path(__file__).with_name("surface.txt").read_text(encoding="utf-8"))


def test_nothing_that_the_manual_showed_is_gone(tmp_path):
    pytest.importorskip("material")
    promised = {(subject, word) for subject, word in RELEASED if not subject.startswith("needed by")}
    gone = promised - surface.facts(tmp_path, [word for subject, word in RELEASED if subject == "reasons"])
    assert not gone, surface.dump(gone)


def test_no_function_or_command_needs_more_than_it_did():
    known = {f"needed by {subject}" for subject, _ in RELEASED}
    assert {pair for pair in surface.required_arguments() if pair[0] in known} <= RELEASED
