"""gpulore init and gpulore new."""

import html
import json
import unicodedata

import pyromark
import pytest

from gpulore.knowledge.library.loader import load_sound
from tests.files import snapshot, write

SKILL = "---\nname: timing\ndescription: Time things.\n---\n# Timing\n\nSee [clocks](reference/clocks.md).\n"
PLAIN = {
    ".agents/skills/timing/SKILL.md": SKILL.replace("\n", "\r\n"),
    ".agents/skills/timing/reference/clocks.md": "# Clocks [and] power\n\n[Heat](deep/Heat%20notes.md)\n",
    ".agents/skills/timing/reference/deep/Heat notes.md": "No heading.\n",
    ".agents/skills/other/SKILL.md": "---\nname: other\ndescription: Other.\n---\nIt takes 5 ms.\n",
}


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def passes(cli, *args):
    """Run a command, and require a strict check to find nothing afterwards."""
    result = cli(*args)
    assert result.exit_code == 0, result.output
    assert json.loads(cli("check", "--strict", "--format", "json").stdout)["findings"] == []


def test_each_step_from_an_empty_folder_passes_the_check(here, cli):
    passes(cli, "init", "--owner", "Performance: core")
    passes(cli, "new", "gpu-timing", "--description", "Timing: do it #1", "--human-only")
    passes(
        cli, "new", "gpu-timing", "warm-up", "--title", "Warm | *up*", "--stage", "verify", "--layer", "os"
    )
    passes(cli, "new", "gpu-timing", "clocks", "--use-when", "Clocks | move.")
    filed = cli("new", "no", "clocks", "--section", "Task-specific choices")
    assert (filed.exit_code, "clocks is filed as task-specific" in filed.stderr) == (0, True)
    library = load_sound(here)
    assert [(each.title, each.section, each.scope) for each in library.references] == [
        ("Warm | *up*", "GPU timing", "general"),
        ("Clocks", "GPU timing", "general"),
        ("Clocks", "Task-specific choices", "task"),
    ]
    assert library.skills[0].metadata.owner == "Performance: core"
    assert library.skills[0].metadata.authorship == (True, False)
    assert library.skills[0].document.front_matter.data["description"] == "Timing: do it #1"


def test_a_plain_repository_is_adopted_one_skill_at_a_time(here, cli):
    write(here, PLAIN)
    before = snapshot(here)
    passes(cli, "init")
    assert before.items() < snapshot(here).items()
    passes(cli, "new", "timing")
    passes(cli, "new", "timing", "power")
    passes(cli, "new", "third")
    skill = here / ".agents/skills/timing"
    assert (skill / "reference/power.md").exists()
    assert (skill.parent / "third/SKILL.md").exists()
    text = (skill / "SKILL.md").read_bytes().decode()
    assert text.startswith(SKILL.replace("\n", "\r\n"))
    assert text.endswith("has not accepted it.\r\n")
    assert (skill / "reference/clocks.md").read_text() == PLAIN[".agents/skills/timing/reference/clocks.md"]


def test_a_pointer_goes_above_the_footnotes(here, cli):
    cli("init")
    cli("new", "timing")
    page = here / "skills/timing/SKILL.md"
    page.write_text(f"{page.read_text()}\nWait.[^wait]\n")
    cli("cite", "wait", "--advice", "patience")
    passes(cli, "new", "timing", "clocks")
    assert page.read_text().splitlines()[-1].startswith("[^wait]: Advice")


def test_init_keeps_what_is_there(here, cli):
    write(here, {"knowledge/owners.yaml": "format: 1\nowners: {us: {}}\n"})
    assert "knowledge/owners.yaml" not in json.loads(cli("init", "--format", "json").stdout)["written"]
    before = snapshot(here)
    assert "already" in cli("init").stdout
    assert "inside the knowledge base" in cli("init", "knowledge/inner").stderr
    assert snapshot(here) == before


def test_new_fits_into_the_real_knowledge_base(base, cli, monkeypatch):
    monkeypatch.chdir(base)
    cli("new", "inference-benchmark-design", "queueing", "--layer", "network")
    skill = next(each for each in load_sound(base).skills if each.name == "inference-benchmark-design")
    sections = {reference.id: reference.section for reference in skill.references}
    assert sections.pop("queueing") == next(iter(sections.values()))
    result = cli("check", "--select", "matrices,references,owners,status", "--format", "json")
    assert json.loads(result.stdout)["findings"] == []


def test_records_wait_until_an_adopted_skills_figures_are_settled(here, cli):
    write(here, PLAIN)
    cli("init")
    assert "records were not written" in cli("new", "other").stderr
    assert "unsupported-figure" in cli("check").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("Timing", "not a name"),
        ("../outside", "not a name"),
        ("timing ../outside", "not a name"),
        ("timing", "that skill exists"),
        ("timing clocks", "already declares"),
        ("timing power --scope task", "is for general guidance"),
        ("timing power --description Other", "--description changes nothing"),
        ("other --title Power", "describe a reference, and there is none"),
        ("other --owner nobody", "not a listed owner"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(here, cli, words, message):
    cli("init")
    cli("new", "timing", "clocks")
    before = snapshot(here)
    result = cli("new", *words.split())
    assert (result.exit_code, snapshot(here)) == (2, before)
    assert message in result.stderr


def test_new_leaves_another_tools_metadata_alone(here, cli):
    write(here, PLAIN | {".agents/skills/other/metadata.yaml": "icon: clock\n"})
    cli("init")
    before = snapshot(here)
    assert "belongs to another tool" in cli("new", "other").stderr
    assert snapshot(here) == before


def test_new_needs_a_base_and_overwrites_no_page(here, cli):
    assert "gpulore init" in cli("new", "timing").stderr
    write(here, {"docs/skill-coverage.md": "# Ours\n"})
    cli("init")
    assert "Move yours first" in cli("new", "timing").stderr


def test_nothing_is_written_through_a_link_that_leaves_the_tree(here, cli):
    (here / "outside").mkdir()
    (here / "base").mkdir()
    (here / "base" / "knowledge").symlink_to(here / "outside")
    assert cli("init", "base").exit_code == 2
    assert list((here / "outside").iterdir()) == []


def test_accents_that_another_system_decomposed_name_the_same_skill(here, cli):
    passes(cli, "init")
    passes(cli, "new", "café", "créneaux", "--title", "Créneaux")
    for path in sorted((here / "skills").rglob("*"), reverse=True):
        if path.suffix == ".md" and path.name != "SKILL.md":
            path.write_text(unicodedata.normalize("NFD", path.read_text()))
        path.rename(path.with_name(unicodedata.normalize("NFD", path.name)))
    passes(cli, "generate", "--check")
    assert "already declares" in cli("new", "café", "créneaux").stderr
    passes(cli, "new", "café", "autre")
    assert [len(skill.references) for skill in load_sound(here).skills] == [2]


@pytest.mark.parametrize(
    "section", ["`do_bench` use", "*a* and **b**", "~~old~~ ~5", "_x_ [y](z) <b> &amp; C #", "a\\*b | `"]
)
def test_a_section_is_shown_as_it_was_typed(here, cli, section):
    passes(cli, "init")
    for name in ("clocks", "power"):
        passes(cli, "new", "timing", name, "--section", section)
    for page in (
        "knowledge/reference-matrix.md",
        "knowledge/searchspace-matrix.md",
        "docs/skill-coverage.md",
    ):
        options = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH
        shown = pyromark.html((here / page).read_text("utf-8"), options=options)
        assert f">{html.escape(section, quote=False)}" in shown


def test_a_title_and_a_use_are_shown_as_they_were_typed(here, cli):
    title, use = "`do_bench` *and* ~~more~~ #", "It has 2*m*n steps | `a` _or_ ~~b~~."
    passes(cli, "init")
    passes(cli, "new", "timing", "clocks", "--title", title, "--use-when", use)
    for page in (
        "skills/timing/references/clocks.md",
        "skills/timing/SKILL.md",
        "knowledge/reference-matrix.md",
    ):
        options = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH
        shown = pyromark.html((here / page).read_text("utf-8"), options=options)
        assert f">{title}<" in shown
    assert f"<td>{use}</td>" in shown
