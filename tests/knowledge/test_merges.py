"""Independent contributions merge with `check --fix` alone, and a real disagreement is left and named."""

import json
import random
import subprocess
from contextlib import suppress

import pytest

from gpulore.knowledge.library.layout import LOCK, REFERENCE_MATRIX, SOURCES
from gpulore.knowledge.library.loader import load_sound
from gpulore.knowledge.library.merging.markdown_files import merge_markdown
from gpulore.knowledge.library.merging.versions import Versions
from gpulore.knowledge.library.merging.yaml_files import merge_yaml
from gpulore.knowledge.yaml.parse import DISAGREEMENT
from tests.files import git, snapshot, write
from tests.knowledge.pins.conftest import names, server  # noqa: F401
from tests.knowledge.publish.team import commit, edit

WORDS = ["clocks", "power", "heat", "cache", "order", "streams", "graphs", "copies", "noise", "warm-up"]
GUIDE = "skills/timing/references/start.md"
METADATA = "skills/timing/metadata.yaml"


@pytest.fixture
def run(cli):
    def passes(*args):
        result = cli(*args)
        assert result.exit_code == 0, result.output

    return passes


@pytest.fixture
def repo(tmp_path, monkeypatch, run):
    run("init", tmp_path / "repo")
    monkeypatch.chdir(tmp_path / "repo")
    run("new", "timing", "start")
    commit(tmp_path / "repo", "Start")
    git(tmp_path / "repo", "tag", "start")
    return tmp_path / "repo"


def join(repo, how, branch):
    """Begin to merge the branch into main, or to rebase it on main. Return the files in conflict."""
    git(repo, "checkout", "main" if how == "merge" else branch)
    with suppress(subprocess.CalledProcessError):
        git(repo, how, branch if how == "merge" else "main")
    return git(repo, "diff", "--name-only", "--diff-filter=U").split()


def test_ten_branches_merge_and_rebase_in_any_order(repo, run, server):  # noqa: F811
    chance = random.Random(17)
    server.add_wheel("tool", "1.0", {f"{word}.py": f"# Mind the {word}.\n" for word in WORDS})
    for word in WORDS:
        git(repo, "checkout", "-b", word, "start")
        skill, section = (
            chance.choice(["timing", "timing", "serving"]),
            chance.choice(["Timing", "New", word]),
        )
        place = (
            "--layer",
            chance.choice(["accelerator", "os"]),
            "--stage",
            chance.choice(["observe", "verify"]),
        )
        run("new", skill, word, "--section", section, *place)
        text = f"# On {word}\n\nMind the {word}.[^{word}] Note it down.[^{word}-note]\n"
        write(repo, {f"skills/{skill}/references/{word}.md": text})
        run("pin", word, "pkg:pypi/tool@1.0", "--path", f"{word}.py", "--title", "Tool", "--licence", "MIT")
        run("cite", word, "--source", word, "--lines", "1")
        run("cite", f"{word}-note", "--advice", "It is soon forgotten.")
        run("generate")
        commit(repo, word)
    conflicts = set()
    for word, how in zip(chance.sample(WORDS, 10), ["merge", "rebase"] * 5, strict=True):
        conflicts.update(files := join(repo, how, word))
        run("check", "--fix", "--strict")
        if files:
            git(repo, "add", "--all")
            git(repo, "-c", "core.editor=true", how, "--continue")
        git(repo, "checkout", "-B", "main")
    run("check", "--strict")
    library = load_sound(repo)
    assert library.claims.keys() == library.lock.keys() == {*WORDS, *(f"{word}-note" for word in WORDS)}
    assert {each.id for each in library.references} - {"start"} == library.sources.keys() == set(WORDS)
    assert [each.title for each in library.reference_matrix.sections].count("New") == 1
    assert conflicts >= {LOCK, SOURCES, METADATA, REFERENCE_MATRIX, "skills/timing/SKILL.md"}


def test_ten_contributions_to_different_references_merge_with_no_fix(repo, run, server):  # noqa: F811
    chance = random.Random(1)
    server.add_wheel("tool", "1.0", {f"{word}.py": f"# Mind the {word}.\n" for word in [*WORDS, "rest"]})
    homes = {word: chance.choice(["timing", "serving"]) for word in WORDS[2:]}
    for word, skill in homes.items():
        run("new", skill, word)
    commit(repo, "Outline")
    git(repo, "update-ref", "refs/remotes/origin/main", "HEAD")
    for word, skill in (homes | {"clocks": "timing", "power": "serving"}).items():
        git(repo, "checkout", "-b", word, "origin/main")
        if word not in homes:
            run(
                "new",
                skill,
                word,
                "--use-when",
                "It matters.",
                "--stage",
                chance.choice(["profile", "diagnose"]),
            )
        file = word if WORDS.index(word) % 3 else "rest"  # several pin the same file
        text = f"# On {word}\n\nMind the {file}.[^x-{word}] Note it down.[^y-{word}]\n"
        write(repo, {f"skills/{skill}/references/{word}.md": text})
        run(
            "cite", f"x-{word}", "--source", "pkg:pypi/tool@1.0", "--path", f"{file}.py", "--find", "mind the"
        )
        run("cite", f"y-{word}", "--advice", "It is soon forgotten.")
        run("check", "--fix", "--strict")
        if word in homes and chance.random() < 0.3:
            run("decide", skill, word, "--link", "https://example.org/1", "--conditions", "say more")
        commit(repo, word)
    for word in chance.sample(WORDS, 10):
        assert join(repo, "merge", word) == []
    run("check", "--strict")
    run("verify", "--cached")
    library = load_sound(repo)
    assert len(library.claims) == len(library.lock) == 20
    assert {each.version for each in library.references if each.id in homes} == {"0.1.1"}
    run("check", "--fix", "--strict")
    assert (repo / SOURCES).read_text().count("path: rest.py") == 1
    assert git(repo, "diff", "--name-only").split() in ([], [SOURCES])


@pytest.fixture
def branches(repo, run):
    """Merge two branches that each add a reference. One rewords a claim, and the other may too."""

    def make(confirmed):
        write(repo, {GUIDE: "# Start\n\nRest first.[^rest]\n"})
        run("cite", "rest", "--advice", "It is calm.")
        fork = commit(repo, "Rest")
        for branch, wording in (("other", "Rest often."), ("main", "Rest once.")):
            git(repo, "checkout", "-B", branch, fork)
            run("new", "timing", f"by-{branch}")
            if branch in confirmed or branch == "other":
                edit(repo, GUIDE, "Rest first.", wording)
            if branch in confirmed:
                run("cite", "rest")
            commit(repo, branch)
        assert METADATA in join(repo, "merge", "other")

    return make


def test_a_claim_that_was_reworded_twice_is_left_and_named(repo, cli, branches):
    branches(confirmed=("main", "other"))
    result = cli("check", "--fix")
    assert (result.exit_code, "both sides changed `claims.rest`" in result.stdout) == (1, True)
    left = {path: data for path, data in snapshot(repo).items() if b"<<<<<<<" in data}
    assert left.keys() == {LOCK, GUIDE}
    assert (b"Rest often." in left[GUIDE], b"Rest once." in left[GUIDE]) == (True, True)
    before = snapshot(repo)
    assert (cli("check", "--fix").exit_code, snapshot(repo)) == (1, before)


def test_merging_confirms_nothing(cli, branches):
    branches(confirmed=())
    result = cli("check", "--fix")
    assert (result.exit_code, "claim-reworded" in result.stdout, "conflict" in result.stdout) == (
        1,
        True,
        False,
    )


def test_a_file_that_someone_began_to_settle_is_kept(repo, cli, branches):
    branches(confirmed=())
    edit(repo, METADATA, "=======\n", "=======\n# Ask first.\n")
    before = (repo / METADATA).read_bytes()
    assert (cli("check", "--fix").exit_code, (repo / METADATA).read_bytes()) == (1, before)


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        (
            "tools: [a, b]  # ours",
            "tools: [a, b, c]  # ours",
            "tools: [b, d]  # ours",
            "tools: [b, c, d]  # ours",
        ),
        (
            "claims: {}",
            "claims:\n  a: {x: 1}",
            "claims:\n  # Why.\n  b: {x: 2}",
            "claims:\n  a: {x: 1}\n  # Why.\n  b: {x: 2}",
        ),
        ("a:\n  b: 1", "a:  # Ours.\n  b: 1", "a:  # Theirs.\n  b: 1", "# Theirs.\na:  # Ours.\n  b: 1"),
        ("a: 1", "a: 1  # Ours.", "a: 2", "# Ours.\na: 2"),
        ("a: [x]", "a: [x, y]  # Ours.", "# Theirs.\na: [x, z]", "# Theirs.\na: [x, y, z]  # Ours."),
        ("r:\n  # Z", "r:\n  # A\n\n  # Z", "r:\n  # B\n\n  # Z", "r:\n  # A\n\n  # Z\n  # B\n"),
        ("r:\n  a: 1\n  b: 1", "r:\n  a: 2\n  b: 1", "r:\n  a: 1\n  b: 2", "r:\n  a: 2\n  b: 2"),
        ("r:\n  a: {x: p}", "r:\n  a: {x: q}", "r:\n  a: {x: p, z: r}", "r:\n  a: {x: q, z: r}"),
        (
            "r:\n  a: 1\n  b: 1",
            "r:\n  b: 1",
            "r:\n  a: 1\n  b: 1\n  c: 1\n# End.",
            "r:\n  b: 1\n  c: 1\n# End.",
        ),
    ],
)
def test_yaml_merges_key_by_key(base, ours, theirs, merged):
    assert merge_yaml(Versions(f"{base}\n", f"{ours}\n", f"{theirs}\n")) == f"{merged}\n"


@pytest.mark.parametrize("ours", ["  a: {source: new, at: here}\n", ""])
def test_a_claim_is_never_made_of_both_sides(ours):
    sides = ("  a: {source: old, at: here}\n", ours, "  a: {source: old, at: there}\n")
    merged = merge_yaml(Versions(*(f"claims:\n{side}  b: {{advice: x}}\n" for side in sides)))
    assert DISAGREEMENT.findall(merged) == ["`claims.a`"]


@pytest.mark.parametrize("note", ["lines: 3-9", "unchanged_in: 2.0"])
def test_a_note_on_a_passage_gives_way_to_a_new_confirmation(note):
    base, noted, new = (f"claims:\n  a:\n    {entry}\n" for entry in ("at: x", f"at: x\n    {note}", "at: y"))
    assert merge_yaml(Versions(base, noted, new)) == merge_yaml(Versions(base, new, noted)) == new


def test_a_row_keeps_a_table_that_the_other_side_emptied():
    start, head = "## A\n\nScope: general\n", "\n| Reference | Use when |\n| --- | --- |\n"
    old, new = "| [Old](old.md) | |\n", "| [New](new.md) | |\n"
    versions = Versions(start + head + old, start, start + head + old + new)
    assert merge_markdown(REFERENCE_MATRIX, versions, ()) == start + head + new


@pytest.mark.parametrize("sides", [("Go.", "Go on.", "Stop."), ("Go.", "See [a](a.md).", "See [b](b.md).")])
def test_prose_that_both_sides_changed_is_left(sides):
    merged = merge_markdown("a/SKILL.md", Versions(*(f"# A\n\n{side}\n" for side in sides)), ())
    assert DISAGREEMENT.findall(merged) == ["the text"]


def test_new_entries_in_different_places_do_not_conflict(repo, run):
    for name in ("a", "m", "z"):
        run("new", "timing", name)
    fork = commit(repo, "Three")
    for branch, name in (("other", "b"), ("main", "t")):
        git(repo, "checkout", "-B", branch, fork)
        run("new", "timing", name)
        commit(repo, name)
    assert {METADATA, REFERENCE_MATRIX, "skills/timing/SKILL.md"}.isdisjoint(join(repo, "merge", "other"))


def test_a_row_that_both_sides_changed_is_the_only_finding(repo, run, cli):
    for branch in ("other", "main"):
        git(repo, "checkout", "-B", branch, "start")
        run("new", "timing", f"with-{branch}")
        edit(repo, REFERENCE_MATRIX, "start.md) | |", f"start.md) | For {branch}. |")
        commit(repo, branch)
    join(repo, "merge", "other")
    [finding] = json.loads(cli("check", "--fix", "--format", "json").stdout)["findings"]
    assert finding["message"].endswith(f"both sides changed the row of ../{GUIDE}")
