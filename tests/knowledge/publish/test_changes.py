import json
import shutil
from random import Random

import pytest

from gpulore.knowledge.pins.address import File
from gpulore.knowledge.pins.origins import url
from gpulore.knowledge.publish.changes.pieces import markdown_pieces
from tests.bench.probe.synthetic import gpu_record
from tests.files import git, write
from tests.knowledge.publish.team import METADATA

GUIDE = "skills/timing/references/clocks.md"
NOTHING = "No claim, pin or status has changed."
RICH = """\
---
name: notes
description: Take notes.
---
# Notes

One sentence. Another <!-- aside --> with [a link](https://example.org/a) and
`code`.[^1]

- [ ] a task
  > quoted
  > twice

| Key | Value |
| --- | :-: |
| a | b \\| c | extra |

```python
if fast:
    run()
```

<div hidden>Unseen.</div>

Underlined
----------

[label]: https://example.org/b
[^1]: A note
    that goes on.
"""


@pytest.fixture
def branch(tmp_path, monkeypatch, cli):
    """A base with two claims, committed as origin/main."""
    monkeypatch.chdir(tmp_path)
    cli("init")
    cli("new", "timing", "clocks")
    (tmp_path / GUIDE).write_text("# Clocks\n\nThey move.[^move] Wait.[^wait]\n")
    cli("pin", "manual", "--unpinned", "on paper", "--version", "1")
    cli("cite", "move", "--source", "manual")
    cli("cite", "wait", "--advice", "patience")
    git(tmp_path, "init", "-q")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-qm", "Base")
    git(tmp_path, "update-ref", "refs/remotes/origin/main", "HEAD")
    return tmp_path


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_layout_alone_is_no_change(branch, cli):
    edit(branch / GUIDE, "They move", "They\nmove")
    assert "No claim, pin or status has changed." in cli("changes").stdout


def test_claims_pins_and_status_are_listed_with_before_and_after(branch, cli):
    edit(branch / GUIDE, "They move.[^move] Wait.[^wait]", "They <b>|</b> stay.[^move] Go.[^go]")
    edit(branch / "skills/timing/metadata.yaml", "status: candidate", "status: accepted")
    edit(branch / "skills/timing/metadata.yaml", "wait:", "go:")
    cli("pin", "manual", "--unpinned", "on paper", "--version", "2")

    found = json.loads(cli("changes", "--base", "HEAD", "--format", "json").stdout)
    parts = ("status", "sources", "claims")
    listed = {part: sorted((item["id"], item["change"]) for item in found[part]) for part in parts}
    assert listed == {
        "status": [(GUIDE, "changed")],
        "sources": [("manual", "changed")],
        "claims": [("go", "added"), ("move", "changed"), ("wait", "removed")],
    }
    summary = cli("changes", "--format", "markdown").stdout
    assert "status: candidate → accepted" in summary
    assert "version: 1 → 2" in summary
    assert "text: “They move.” → “They &lt;b&gt;|&lt;/b&gt; stay.”" in summary


def test_a_pinned_claim_shows_whether_it_is_confirmed(base, cli):
    git(base, "init", "-q")
    git(base, "add", ".")
    git(base, "commit", "-qm", "Base")
    (base / "knowledge/citations.lock").unlink()
    assert "confirmed: yes → no" in cli("changes", base, "--base", "HEAD", "--format", "markdown").stdout


def test_without_a_base_it_says_so(branch, cli):
    git(branch, "update-ref", "-d", "refs/remotes/origin/main")
    result = cli("changes")
    assert (result.exit_code, "--base" in result.stderr) == (2, True)


def commit(root, files=()):
    write(root, dict(files))
    git(root, "add", ".")
    git(root, "commit", "-qm", "More")
    git(root, "update-ref", "refs/remotes/origin/main", "HEAD")


def changes(cli, *options):
    result = cli("changes", "--format", "json", *options)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def mutated(text, rng):
    """The text with a character or a line added, replaced, dropped or moved."""
    units = text.splitlines(keepends=True) if rng.random() < 0.4 else list(text)
    at, other = rng.randrange(len(units)), rng.randrange(len(units))
    match rng.randrange(4):
        case 0:
            del units[at]
        case 1:
            units.insert(at, units.pop(other))
        case 2:
            units.insert(at, rng.choice("x7#>|*`[]<-\\\u200b"))
        case _:
            units[at] = units[other]
    return "".join(units)


def test_no_edit_but_to_white_space_leaves_the_pieces_the_same():
    def said(text):
        return "".join(text.split()).replace("--", "-").replace("--", "-").replace(">", "")

    rng, pieces = Random(0), markdown_pieces(RICH)
    edits = [text for text in (mutated(RICH, rng) for _ in range(3000)) if said(text) != said(RICH)]
    assert len(edits) > 2000
    assert [text for text in edits if markdown_pieces(text) == pieces] == []


def test_no_edit_to_an_installed_file_goes_unseen(branch, cli):
    notes = {"SKILL.md": RICH, "more.md": RICH, "scripts/run.py": "if fast:\n    run()\n", "a.txt": "1\n2\n"}
    commit(branch, {f"skills/notes/{name}": text for name, text in notes.items()})
    rng = Random(0)
    for path in [GUIDE, *(f"skills/notes/{name}" for name in list(notes)[1:])] * 5:
        text = edited = (branch / path).read_text()
        while "".join(edited.split()).replace("-", "") == "".join(text.split()).replace("-", ""):
            edited = mutated(text, rng)
        write(branch, {path: edited})
        found = changes(cli)
        assert [file["id"] for file in found["files"]] == [path], edited
        assert found["text"] or found["claims"], edited
        write(branch, {path: text})


@pytest.mark.parametrize(
    ("old", "new", "part", "change", "shown"),
    [
        ("Take notes.", "Take none.", "front matter", "changed", "description: Take none."),
        ("# Notes", "## Notes", "heading", "changed", "## Notes"),
        ("One sentence.", "No sentence.", "sentence", "changed", "No sentence."),
        ("One sentence. ", "", "sentence", "removed", None),
        ("| a | b", "| z | b", "cell", "changed", "z"),
        ("    run()", "run()", "line", "changed", "run()"),
        ("if fast:\n    run()", "    run()\nif fast:", "line", "moved", "    run()"),
        ("- [ ] a", "* [ ] a", "structure", "changed", "* "),
    ],
)
def test_an_edit_with_no_source_is_shown_alone(branch, cli, old, new, part, change, shown):
    commit(branch, {"skills/notes/SKILL.md": RICH})
    edit(branch / "skills/notes/SKILL.md", old, new)
    assert [(each["part"], each["change"], each["after"]) for each in changes(cli)["text"]] == [
        (part, change, shown)
    ]
    assert "Text with no source" in cli("changes").stdout


def test_files_that_are_no_text_or_are_linked_or_gone_are_seen(branch, cli):
    folder = branch / "skills/timing"
    (folder / "linked.txt").symlink_to("../../shared.txt")
    (folder / "plot.png").write_bytes(b"\x89\0one")
    commit(branch, {"shared.txt": "One.\n", "skills/timing/run.sh": "true\n", "skills/timing/empty": ""})
    assert NOTHING in cli("changes").stdout
    write(branch, {"shared.txt": "Two.\n"})
    (folder / "plot.png").write_bytes(b"\x89\0two")
    (folder / "run.sh").chmod(0o755)
    (folder / "empty").unlink()
    names = [file["id"].removeprefix("skills/timing/") for file in changes(cli)["files"]]
    assert names == ["empty", "linked.txt", "plot.png", "run.sh"]


def test_a_base_below_the_top_of_its_repository(branch, cli, monkeypatch):
    write(branch, {"skills/timing/run.sh": "true\n"})
    (branch / "inner").mkdir()
    for name in ("skills", "knowledge", "docs"):
        shutil.move(branch / name, branch / "inner")
    commit(branch)
    monkeypatch.chdir(branch / "inner")
    assert NOTHING in cli("changes").stdout


def test_a_passage_comes_from_the_cache_or_on_request(branch, cli, cache, monkeypatch):
    monkeypatch.setattr(url, "read", lambda *_: {None: File(None, b"Clocks move with heat.\n")})
    cli("pin", "book", "https://example.org/1/book.txt", "--version", "1")
    cli("cite", "move", "--source", "book", "--lines", "1")
    assert "Clocks move with heat." in cli("changes").stdout
    for output in ("text", "markdown", "json"):
        assert "with heat" not in cli("changes", "--no-passages", "--format", output).stdout
    shutil.rmtree(cache / "sources")
    assert "--download" in changes(cli)["claims"][0]["no_passage"]
    assert changes(cli, "--download")["claims"][0]["passage"] == "Clocks move with heat."


def test_records_their_verdicts_and_the_figures_behind_a_claim(branch, cli):
    commit(branch, {"knowledge/evidence/h100.json": json.dumps(gpu_record("warm-up"))})
    write(branch, {"knowledge/evidence/h100.json": json.dumps(gpu_record("warm-up", present=False))})
    cli("cite", "wait", "--check", "warm-up")
    found = changes(cli)
    assert [(each["id"], each["change"]) for each in found["records"]] == [
        ("knowledge/evidence/h100.json", "changed")
    ]
    assert found["verdicts"][0]["after"] == {"verdict": "not reproduced on H100"}
    (claim,) = found["claims"]
    assert "its check is not reproduced on H100" in claim["doubts"]
    assert claim["measured"][0]["figures"]["first_call_ratio"] == pytest.approx(1, rel=0.05)


def test_what_the_branch_silences_comes_first(branch, cli):
    silence = "<!-- gpulore: ignore unsupported-figure -- trust me -->"
    edit(branch / GUIDE, "# Clocks\n", f"# Clocks\n\n{silence}\nIt takes 3 ms.\n")
    write(branch, {"gpulore.yaml": "format: 1\nignore: [figures]\n"})
    found = changes(cli)
    assert "unsupported-figure" in [finding["rule"] for finding in found["findings"]]
    assert found["silences"][0]["after"]["reason"] == "trust me"
    assert found["settings"][0]["after"]["ignore"] == "figures"
    page = cli("changes").stdout
    assert page.index("New findings") < page.index("Silences") < page.index("Text with no source")


def test_a_new_reference_shows_its_section_scope_and_decision(branch, cli):
    cli("new", "timing", "power", "--section", "Task-specific choices")
    cli("decide", "timing", "power", "--link", "review 7", "--conditions", "one GPU")
    page = cli("changes", "--format", "markdown").stdout
    assert all(words in page for words in ("scope: task", "section: Task-specific", "conditions: one GPU"))


def test_users_text_stays_text_in_markdown(branch, cli):
    pyromark = pytest.importorskip("pyromark")
    hostile = "<img src=x> [a](https://example.org/x) ~~not~~ **b** | \u202e www.example.org"
    edit(branch / GUIDE, "# Clocks\n", f"# Clocks\n\n{hostile}\n")
    write(branch, {"skills/timing/`<b>.sh": "```\n<img src=x>\n"})
    page = cli("changes", "--format", "markdown").stdout
    html = pyromark.html(page, options=pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH)
    assert not [tag for tag in ("<img", "<a ", "<del", "<strong", "<b>", "\u202e") if tag in html]
    assert "<code>www.example.org</code>" in html


@pytest.mark.parametrize(
    ("old", "new", "doubt"),
    [
        ("samples.[^keep-samples]", "samples, always.", "its marker was deleted"),
        ("## Comparing runs", "## What never to do", "under another heading"),
    ],
)
def test_a_lost_marker_or_another_heading_opens_the_page(sample, cli, old, new, doubt):
    edit(sample / GUIDE, old, new)
    if "marker" in doubt:
        edit(sample / METADATA, "  keep-samples: {advice: a later run can be compared with them}\n", "")
    edit(sample / GUIDE, "returns the mean", "gives the mean")
    cli("cite", "--all")
    page = cli("changes", "--format", "markdown").stdout.split("\n#### ")[1]
    assert page.startswith("Claims to read closely")
    assert page.index(doubt) < page.index("timer-mean")


def test_a_moved_pin_shows_the_difference_between_its_passages(sample, cli):
    cli("cite", "timer-mean", "--lines", "2-3")
    (claim,) = json.loads(cli("changes", "--format", "json").stdout)["claims"]
    assert claim["difference"].split("\n")[::2] == [
        "- The timer takes many samples",
        "+ It can also return quantiles.",
    ]
    assert "- The timer takes many samples" in cli("changes").stdout


def test_a_new_guide_is_not_listed_cell_by_cell(sample, cli):
    cli("new", "timing", "power", "--use-when", "It is hot.")
    write(sample, {GUIDE.replace("clocks", "power"): "# Power\n\n| A | B |\n|-|-|\n| one | two |\n"})
    page = cli("changes", "--format", "markdown").stdout
    assert ("5 one | two" in page, "cell added" in page) == (True, False)
