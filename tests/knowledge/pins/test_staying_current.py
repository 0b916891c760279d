"""drift over a whole base, moving a package, and claims that are about one version."""

import json
import shutil

import pytest

from gpulore.knowledge.library import writing
from gpulore.knowledge.library.layout import SOURCES
from gpulore.knowledge.library.loader import load_sound
from gpulore.knowledge.library.model import Locator, Source
from gpulore.knowledge.pins.passages.follow import follow
from gpulore.knowledge.pins.passages.text import SourceText
from gpulore.knowledge.pins.source_edits import id_at
from gpulore.support.errors import GpuloreError
from tests.files import snapshot
from tests.knowledge.pins.base import GUIDE, METADATA, NEW, OLD, edit, verified
from tests.knowledge.pins.servers import tar_of


def states(cli, *options):
    result = cli("drift", "--format", "json", *options)
    return {claim["id"]: claim["state"] for claim in json.loads(result.stdout)["claims"]}, result.exit_code


@pytest.fixture
def package(kb, cli, server):
    """`mean` and `warm` cite two files of one sdist, which has a newer release."""
    for version, text in (("1.4.0", OLD), ("3.1.2", NEW), ("4.0rc1", "early")):
        files = {f"lib-{version}/{name}.py": f"{text}\n# {name}" for name in "ab"}
        server.add_distribution("lib", f"lib-{version}.tar.gz", tar_of(files, "gz"))
    for name in "ab":
        cli("pin", f"lib-1.4-{name}", f"pkg:pypi/lib@1.4.0#{name}.py")
    cli("cite", "mean", "--source", "lib-1.4-a", "--symbol", "bench")
    cli("cite", "warm", "--source", "lib-1.4-b", "--lines", "6-7")
    server.requests.clear()


@pytest.mark.usefixtures("package")
def test_drift_compares_everything_with_one_download_a_release(kb, cli, server, cache):
    shutil.rmtree(cache)
    before = snapshot(kb)
    assert states(cli) == ({"doc": "unchanged", "warm": "moved", "mean": "changed", "old": "gone"}, 1)
    archives = sorted(path for path in server.paths() if path.endswith(".tar.gz"))
    assert archives == ["/files/lib-1.4.0.tar.gz", "/files/lib-3.1.2.tar.gz"]
    assert snapshot(kb) == before
    listed = cli("drift").stdout
    assert "+ return median()" in listed
    assert "warm" not in listed


@pytest.mark.usefixtures("package")
def test_a_source_that_cannot_be_reached_fails_and_holds_up_no_other(cli, server):
    server.routes["/simple/tool/"] = lambda handler: handler.answer(503)
    assert states(cli) == ({"doc": "unknown", "old": "unknown", "warm": "moved", "mean": "changed"}, 1)


def test_a_pin_that_is_ahead_of_the_newest_release_is_not_taken_back(kb, cli, server):
    server.add_wheel("tool", "3.0rc1", {"timing.py": OLD})
    cli("pin", "tool", "--to", "3.0rc1")
    assert states(cli)[1] == cli("pin", "tool", "--to", "latest").exit_code == 0
    assert load_sound(kb).sources["tool"].version == "3.0rc1"


def test_a_file_that_is_no_longer_text_has_no_passages(kb, cli, server):
    server.add_wheel("tool", "3", {"timing.py": b"\0\xff"})
    assert set(states(cli)[0].values()) == {"gone"}


def test_readers_see_the_newest_version_that_has_the_passage(kb, cli, server):
    def footnote(claim):
        return (kb / GUIDE).read_text().partition(f"[^{claim}]: ")[2].partition("\n")[0]

    cli("drift", "--record")
    assert "Unchanged in 2.0.1" in footnote("warm")
    assert "Unchanged" not in footnote("mean")
    server.add_wheel("tool", "1.5", {"timing.py": OLD})
    cli("drift", "tool", "--to", "1.5", "--record")
    edit(kb / GUIDE, "It warms up.", "It heats up.")
    cli("cite", "warm")
    assert "Unchanged in 2.0.1" in footnote("warm")
    assert "Unchanged in 1.5" in footnote("mean")
    cli("cite", "doc", "--lines", "1-2")
    assert "Unchanged" not in footnote("doc")
    cli("pin", "tool", "--to", "newest")
    assert "Unchanged" not in (kb / GUIDE).read_text()


def test_a_claim_about_one_version_is_left_alone(kb, cli):
    assert cli("cite", "mean", "old", "--this-version").exit_code == 0
    assert "About this version only" in (kb / GUIDE).read_text()
    specific = dict.fromkeys(("mean", "old"), "version-specific")
    assert states(cli) == ({"doc": "unchanged", "warm": "moved", **specific}, 0)
    assert cli("pin", "tool", "--to", "newest").exit_code == 0
    library = load_sound(kb)
    versions = {name: library.sources[claim.source].version for name, claim in library.claims.items()}
    assert versions == {"mean": "1.0", "old": "1.0", "doc": "2.0.1", "warm": "2.0.1"}
    assert verified(cli) == ([], 2)
    assert "tool-1.0 stays" in cli("pin", "tool-1.0", "--to", "newest").stderr
    cli("cite", "mean", "--any-version")
    assert states(cli)[0]["mean"] == "changed"


@pytest.mark.usefixtures("package")
def test_one_command_moves_and_renames_every_file_of_a_package(kb, cli):
    edit(kb / SOURCES, "  lib-1.4-b:", "  # The second file.\n  lib-1.4-b:")
    reference = "{version: '1', status: candidate, empirical: not_run, scope: general, sources: [lib-1.4-b]}"
    edit(kb / METADATA, "claims:", f"references:\n  guide: {reference}\nclaims:")
    assert cli("pin", "lib-1.4-a", "--to", "newest", "--package", "--rename").exit_code == 0
    library = load_sound(kb)
    versions = {name: source.version for name, source in library.sources.items()}
    assert versions == {"tool": "1.0", "lib-3.1-a": "3.1.2", "lib-3.1-b": "3.1.2"}
    assert library.references[0].sources == ("lib-3.1-b",)
    assert "# The second file.\n  lib-3.1-b:" in (kb / SOURCES).read_text()
    assert verified(cli) == (["hash-mismatch"], 3)
    cli("cite", "mean")
    assert verified(cli) == ([], 3)


@pytest.mark.usefixtures("package")
def test_a_file_that_the_new_release_lacks_stays_behind(kb, cli, server):
    server.add_distribution("lib", "lib-5.tar.gz", tar_of({"lib-5/a.py": OLD}, "gz"))
    assert "lib-1.4-b stays" in cli("pin", "lib-1.4-a", "--to", "5", "--package").stderr
    assert [load_sound(kb).sources[f"lib-1.4-{name}"].version for name in "ab"] == ["5", "1.4.0"]


def test_a_move_that_cannot_write_one_file_writes_none(kb, cli, monkeypatch):
    def refuse_the_guide(file):
        if file.name == "guide.md":
            raise GpuloreError("it is read-only")

    monkeypatch.setattr(writing, "require_writable", refuse_the_guide)
    before = snapshot(kb)
    assert (cli("pin", "tool", "--to", "newest").exit_code, snapshot(kb)) == (2, before)


@pytest.mark.parametrize(
    ("old", "version", "new"),
    [
        ("tool-1.2.3", "1.2.3", "tool-4.5.6"),
        ("tool-1.2-cli", "1.2.3", "tool-4.5-cli"),
        ("tool-v1.2.3", "1.2.3", "tool-v4.5.6"),
        ("cu1-tool-11.2", "1.2.3", "cu1-tool-11.2"),
        ("tool", "1.2.3", "tool"),
    ],
)
def test_an_id_takes_the_new_version(old, version, new):
    assert id_at(Source(id=old, version=version), "4.5.6") == new


@pytest.mark.parametrize("cached", [True, False])
def test_a_new_footer_is_told_apart_from_a_new_passage(kb, cli, site, cache, cached):
    def findings(page):
        site.routes["/page.html"] = page
        if not cached:
            shutil.rmtree(cache)
        return json.loads(cli("verify", "--format", "json").stdout)["findings"]

    site.routes["/page.html"] = page = "<html>\n<p>It times.</p>\n<footer>May</footer>"
    cli("pin", "page", f"{site.url}/page.html")
    cli("cite", "doc", "--source", "page", "--lines", "2")
    (footer,) = findings("\n" + page.replace("May", "June"))
    assert "every cited passage is intact" in footer["message"]
    assert states(cli, "page") == ({"doc": "moved"}, 0)
    changed = findings(page.replace("It times.", "It times twice."))
    assert {each["rule"] for each in changed} == {"hash-mismatch", "passage-mismatch"}
    assert not any("intact" in each["message"] for each in changed)


def test_a_passage_that_mostly_survives_is_changed_wherever_it_went():
    def text(*parts):
        return SourceText("\n".join(line for part in parts for line in part).encode(), "a.txt")

    passage = [f"step_{n} = record(event_{n})" for n in range(7)]
    rest = [f"other_{n}()" for n in range(40)]
    edited = [*passage[:3], "wait()", *passage[3:6], "done = True"]
    fate = follow(Locator("lines", "1-7"), text(passage, rest), text(rest, edited))
    assert (fate.state, fate.at) == ("changed", Locator("lines", "41-47"))
    assert follow(Locator("lines", "1-7"), text(passage, rest), text(rest, passage[:2])).state == "gone"
    assert follow(Locator("lines", "1-7"), text(passage, rest, edited), text(rest, edited)).state == "gone"
