"""pin, cite, verify and drift, as an author and a reviewer use them."""

import hashlib
import json
import shutil
import subprocess
import sys

import pytest

from gpulore.knowledge.library.cache import Cache
from gpulore.knowledge.library.layout import LOCK, SOURCES
from gpulore.knowledge.library.loader import load_sound
from gpulore.knowledge.library.model import Locator
from gpulore.knowledge.pins.facts import cached_facts
from tests.files import git, snapshot
from tests.knowledge.pins.base import GUIDE, METADATA, NEW, OLD, edit, verified


def test_pin_and_cite_write_the_list_the_metadata_the_lock_and_the_footnote(kb):
    library = load_sound(kb)
    source, entry = library.sources["tool"], library.lock["warm"]
    assert source.package == "pkg:pypi/tool@1.0?file_name=tool-1.0-py3-none-any.whl"
    assert (source.version, source.member) == ("1.0", "tool-1.0/timing.py")
    assert source.sha256 == entry.source_sha256 == hashlib.sha256(OLD.encode()).hexdigest()
    assert entry.passage_sha256 == hashlib.sha256(b"WARMUP = 25 REPEATS = 100").hexdigest()
    assert entry.claim_sha256 == hashlib.sha256(b"It warms up.").hexdigest()
    assert "[^warm]: Pinned: Tool 1.0" in (kb / GUIDE).read_text()
    assert "# Kept by hand." in (kb / SOURCES).read_text()
    assert "# the team" in (kb / METADATA).read_text()


def test_an_author_finds_a_passage_and_a_reviewer_reads_it(kb, cli):
    before = snapshot(kb)
    assert "     7  REPEATS = 100" in cli("pin", "tool", "--show").stdout
    assert "--symbol bench" in cli("pin", "tool", "--find", "return MEAN").stdout
    assert cli("pin", "tool", "--find", "absent").exit_code == 1
    shown = cli("cite", "mean", "--show").stdout
    assert f"{GUIDE}:3: It returns the mean." in shown
    assert "     4      return mean()" in shown
    assert snapshot(kb) == before


def test_a_reworded_claim_is_confirmed_again_without_a_download(kb, cli, server, cache):
    edit(kb / GUIDE, "the mean.[^mean] It warms", "a mean.[^mean] It heats")
    assert verified(cli) == (["claim-reworded"] * 2, 1)
    shutil.rmtree(cache)
    server.requests.clear()
    assert cli("cite", "mean").exit_code == cli("cite", "--all").exit_code == 0
    assert server.requests == []
    assert verified(cli) == ([], 1)


def test_the_lock_keeps_the_lines_of_a_named_passage(kb, cli, server, cache):
    def lines():
        return {claim: entry.lines for claim, entry in load_sound(kb).lock.items() if entry.lines}

    shutil.rmtree(cache)
    cli("cite", "mean")
    assert lines() == {"mean": "2-4", "old": "9-10"}
    edit(kb / LOCK, "    lines: 2-4\n", "")
    edit(kb / LOCK, "lines: 9-10", "lines: 9")
    assert verified(cli) == (["passage-mismatch"], 1)
    cli("cite", "old")
    assert lines() == {"mean": "2-4", "old": "9-10"}
    server.add_wheel("tool", "3", {"timing.py": f"import os\n{OLD}"})
    cli("pin", "tool", "--to", "3")
    assert (lines(), verified(cli)) == ({"mean": "3-5", "old": "10-11"}, ([], 1))


def test_one_bad_locator_does_not_hold_up_the_other_claims(kb, cli):
    (kb / LOCK).unlink()
    edit(kb / METADATA, "legacy", "legasy")
    result = cli("cite", "--all")
    assert result.exit_code == 2
    assert "Nearest: 'legacy'" in result.stderr
    assert sorted(load_sound(kb).lock) == ["doc", "mean", "warm"]


def test_a_claim_changes_its_kind_and_keeps_its_check(kb, cli):
    cli("cite", "mean", "--check", "timers")
    cli("cite", "mean", "--lines", "4")
    claim = load_sound(kb).claims["mean"]
    assert (claim.source, claim.at, claim.check) == ("tool", Locator("lines", "4"), "timers")
    cli("cite", "mean", "--advice", "no: it is #1")
    cli("cite", "old", "--reported-by", "A forum")
    library = load_sound(kb)
    assert (library.claims["mean"].advice, library.claims["mean"].check) == ("no: it is #1", "timers")
    assert library.claims["old"].kind == "reported"
    kinds = {claim: entry.kind for claim, entry in library.lock.items()}
    assert kinds == {"doc": "pinned", "mean": "advice", "old": "reported", "warm": "pinned"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("cite nowhere --advice why", "no sentence is marked"),
        ("cite meen", "Did you mean mean"),
        ("cite mean --source other --lines 1", "there is no source"),
        ("cite mean --source tool", "names no passage"),
        ("cite mean --lines 99", "ends at line 10"),
        ("cite mean --lines 1 --symbol bench", "Give one of"),
        ("cite mean --source tool --advice why", "rests on one of"),
        ("cite mean warm --lines 1", "one claim at a time"),
        ("cite", "--all"),
        ("pin other", "there is no source"),
        ("pin a:b pkg:pypi/tool@1.0", "not an id"),
        ("pin tool --to 3", "The newest are 1.0, 2.0.1"),
        ("pin other pkg:pypi/tool@1.0 --path nothing", "holds no nothing"),
        ("pin other https://me:secret@docs.example.test/", "password"),
        ("pin other https://docs.example.test/a.git", "not a commit"),
        ("drift tool --to 3", "has no tool 3"),
        ("verify --base nowhere", "no commit"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(kb, cli, words, message):
    before = snapshot(kb)
    result = cli(*words.split())
    assert (result.exit_code, snapshot(kb)) == (2, before)
    assert message in result.stderr


def test_accents_typed_under_an_ascii_locale_are_kept(kb, cli):
    cli("pin", "tool", "--title", "Tritón".encode().decode("ascii", "surrogateescape"))
    assert load_sound(kb).sources["tool"].title == "Tritón"


def test_a_link_left_behind_by_a_new_version_is_pointed_out(kb, cli):
    cli("pin", "tool", "--link", "https://docs.example.test/1.0/")
    assert "link is still" in cli("pin", "tool", "--to", "2.0").stderr


def test_drift_gives_each_state_and_the_difference(kb, cli):
    before = snapshot(kb)
    result = cli("drift", "tool", "--to", "2.0", "--format", "json")
    claims = {claim["id"]: claim for claim in json.loads(result.stdout)["claims"]}
    states = {name: claim["state"] for name, claim in claims.items()}
    assert states == {"doc": "unchanged", "warm": "moved", "mean": "changed", "old": "gone"}
    assert claims["warm"]["new_at"] == {"lines": "8-9"}
    assert "- return mean()\n+ return median()" in claims["mean"]["difference"]
    assert (result.exit_code, snapshot(kb)) == (1, before)
    assert cli("drift", "tool", "--to", "pkg:pypi/tool@1.0").exit_code == 0


def test_every_passage_of_a_removed_file_is_gone(kb, cli, server):
    server.add_wheel("tool", "3", {"tool/timers.py": OLD})
    assert "4 gone" in cli("drift", "tool", "--to", "3").stdout
    assert "4 unchanged" in cli("drift", "tool", "--to", "3", "--path", "timers.py").stdout


def test_a_new_version_keeps_only_the_claims_whose_passage_survives(kb, cli):
    edit(kb / GUIDE, "It times.", "It times well.")
    advice = cli("pin", "tool", "--to", "2.0").stdout
    assert "then run `gpulore cite mean`" in advice
    assert "old: Find the passage" in advice
    assert load_sound(kb).claims["warm"].at == Locator("lines", "8-9")
    assert "[^warm]: Pinned: Tool 2.0.1" in (kb / GUIDE).read_text()
    assert verified(cli) == (["claim-reworded", "hash-mismatch", "passage-mismatch"], 1)
    assert "the source changed: read `gpulore cite mean old --show`" in cli("cite", "--all").stderr
    assert verified(cli) == (["hash-mismatch", "passage-mismatch"], 1)
    cli("cite", "mean")
    cli("cite", "old", "--advice", "history")
    assert verified(cli) == ([], 1)


@pytest.mark.parametrize("cached", [True, False])
def test_lines_whose_passage_is_gone_are_confirmed_only_when_named_again(kb, cli, server, cache, cached):
    server.add_wheel("tool", "3.0", {"timing.py": "".join(f"other_{n} = {n}\n" for n in range(20))})
    cli("pin", "tool", "--to", "3.0")
    if not cached:
        shutil.rmtree(cache)
    before = snapshot(kb)
    refused = cli("cite", "warm")
    assert refused.exit_code == 2
    assert ("is gone from tool" if cached else "may be other text") in refused.stderr
    assert "warning: warm:" in cli("cite", "warm", "--show").stderr
    assert snapshot(kb) == before
    assert cli("cite", "warm", "--lines", "6-7").exit_code == 0


def test_confirming_shows_each_sentence_beside_its_passage(kb, cli):
    edit(kb / GUIDE, "It warms up.", "It warms up first.")
    shown = cli("cite", "--all").stdout
    assert "It warms up first." in shown
    assert "6  WARMUP = 25" in shown


def test_the_lock_remembers_the_numbers_that_a_passage_holds(kb, cli, server, cache):
    def unheld(old, new):
        edit(kb / GUIDE, old, new)
        shutil.rmtree(cache)
        server.requests.clear()
        assert cli("cite", "warm").exit_code == 0
        shutil.rmtree(cache, ignore_errors=True)
        return cli("check", "--select", "unheld-figure").exit_code, bool(server.requests)

    assert unheld("warms up", "warms up for 25 ms") == (0, True)
    assert unheld("warms up", "heats up") == (0, False)
    assert unheld("25 ms", "26 ms") == (1, True)
    edit(kb / LOCK, "lines: 6-7}", "lines: 6-7}\n    figures: [26 ms]")
    assert verified(cli) == (["unheld-figure"], 1)
    cli("cite", "warm", "--derived", "26 ms is the warm-up and one call")
    assert cli("check", "--select", "unheld-figure").exit_code == 0
    assert "Derived: 26 ms is the warm-up and one call." in (kb / GUIDE).read_text()
    assert unheld("26 ms", "27 ms") == (1, True)


def test_an_unpinned_source_is_pinned_when_it_can_be_reached(kb, cli, site):
    cli("pin", "page", f"{site.url}/page.md", "--unpinned", "no network", "--version", "1")
    cli("cite", "doc", "--source", "page", "--heading", "Timing")
    assert load_sound(kb).claims["doc"].kind == "unpinned"
    assert "1 unpinned source not compared" in cli("verify").stdout
    site.routes["/page.md"] = "# Timing\nIt times.\n"
    assert cli("pin", "page").exit_code == cli("cite", "doc").exit_code == 0
    assert load_sound(kb).claims["doc"].kind == "pinned"
    assert verified(cli) == ([], 2)


def test_a_page_rewritten_in_place_is_judged_by_the_lock(kb, cli, site, cache):
    site.routes["/page.md"] = "# One\nsame\n# Two\nold\n"
    cli("pin", "page", f"{site.url}/page.md")
    cli("cite", "doc", "--source", "page", "--heading", "One")
    cli("cite", "old", "--source", "page", "--heading", "Two")
    site.routes["/page.md"] = "# One\nsame\n# Two\nnew\n"
    shutil.rmtree(cache)
    assert "has changed since it was pinned" in cli("cite", "doc", "--show").stderr
    assert "1 unchanged, 1 changed" in cli("pin", "page").stdout


def test_changed_missing_and_unreachable_differ_and_none_passes(kb, cli, server):
    wheel = "/files/tool-1.0-py3-none-any.whl"
    server.add_wheel("tool", "1.0", {"tool-1.0/timing.py": NEW})
    assert verified(cli) == (["hash-mismatch"], 1)
    del server.routes[wheel]
    assert verified(cli) == (["source-missing"], 0)
    server.routes[wheel] = lambda handler: handler.answer(503)
    assert verified(cli) == (["source-unreachable"], 0)
    assert "OFFLINE=1" in cli("verify", "--changed").stdout
    assert verified(cli, "--cached") == ([], 1)


def test_cached_bytes_do_not_vouch_for_another_address(kb, cli):
    edit(kb / SOURCES, "path: tool-1.0/timing.py", "path: tool-1.0/invented.py")
    assert verified(cli, "--cached") == (["source-missing"], 0)


def test_changed_downloads_only_what_differs_from_the_base(kb, cli, server):
    git(kb, "init", "-q")
    git(kb, "add", ".")
    git(kb, "commit", "-qm", "Base")
    assert verified(cli, "--changed") == ([], 1)
    git(kb, "update-ref", "refs/remotes/origin/main", "HEAD")
    server.requests.clear()
    assert (verified(cli, "--changed"), server.requests) == (([], 0), [])
    cli("pin", "next", "pkg:pypi/tool@2.0.1#timing.py")
    assert verified(cli, "--base", "HEAD") == ([], 1)
    edit(kb / LOCK, load_sound(kb).lock["mean"].passage_sha256, "a" * 64)
    assert verified(cli, "--changed") == (["passage-mismatch"], 2)


def test_the_cache_gives_check_its_facts(kb, cache):
    def facts():
        with Cache(kb) as memo:
            return cached_facts(load_sound(kb), memo)

    library = load_sound(kb)
    digest = library.sources["tool"].sha256
    assert facts()[:2] == ({}, {name: entry.passage_sha256 for name, entry in library.lock.items()})
    edit(kb / METADATA, "legacy", "legasy")
    assert facts().passages["old"] is None
    (cache / "sources" / digest).write_text("damaged")
    assert facts() == ({}, {}, {}, None)
    edit(kb / SOURCES, digest, "a" * 64)
    assert facts().sources == {"tool": digest}


def test_the_facts_need_no_heavy_imports():
    heavy = "{'requests', 'packageurl', 'zstandard', 'packaging', 'filelock'}"
    code = f"import sys, gpulore.knowledge.pins.facts; sys.exit(sorted({heavy} & set(sys.modules)) or None)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_two_runs_at_once_lose_nothing(kb):
    (kb / LOCK).unlink()
    command = [sys.executable, "-m", "gpulore", "cite"]
    runs = [subprocess.Popen([*command, claim], stdout=subprocess.DEVNULL) for claim in ("mean", "warm")]
    assert [run.wait() for run in runs] == [0, 0]
    assert sorted(load_sound(kb).lock) == ["mean", "warm"]


def test_a_cache_that_cannot_be_written_only_costs_the_download(kb, cli, monkeypatch):
    monkeypatch.setenv("GPULORE_CACHE", str(kb / GUIDE / "cache"))
    assert cli("verify").exit_code == 0


def test_pin_says_when_the_check_will_refuse_its_version(kb, cli):
    result = cli(
        "pin", "other", "pkg:pypi/tool@1.0", "--path", "timing.py", "--title", "T", "--version", "latest"
    )
    assert "floating version `latest`" in result.stderr
