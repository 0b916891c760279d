"""What release 9a4c151 saved opens whole, with the same values."""

import json
import re
import shutil
from pathlib import Path

import pytest

from gpulore import Comparison, Sweep
from gpulore.knowledge.library.loader import load
from tests.files import snapshot, write
from tests.released import bundle
from tests.released.test_saved import NOT_IN_COVERAGE, lost
from tests.released.tour import SAVED_LATER, Tour, workplace

FILES, KILLED = (
    bundle.unpack((SAVED_LATER / name).read_text("utf-8")) for name in ("base.txt", "killed.txt")
)


def saved(name):
    return json.loads((SAVED_LATER / name).read_text(encoding="utf-8"))


def lost_but_for_wording(old, new):
    """A reason is worded anew when a record is judged again."""
    return [at for at in lost(old, new) if not re.search(r"\.reasons\[\d+\]\.(message|guide)$", at)]


@pytest.fixture
def run(tmp_path):
    with workplace(write(tmp_path, FILES)):
        yield Tour()


@pytest.mark.parametrize(
    "name", ["plain", "invalid", "simulated", "workers", "revision", "commands", "figure", "ranks"]
)
def test_a_comparison_keeps_every_value(tmp_path, name):
    old, result = saved(f"comparison-{name}.json"), Comparison.load(SAVED_LATER / f"comparison-{name}.json")
    assert lost_but_for_wording(old, result.record) == []
    assert all(
        old["verdict"] in text.lower() for text in (str(result), result.to_markdown(), result.to_html())
    )
    result.save(tmp_path / "again.json")
    assert Comparison.load(tmp_path / "again.json").record == result.record


def test_a_sweep_keeps_its_cells_duel_and_failures(tmp_path):
    result = Sweep.load(SAVED_LATER / "sweep.json")
    assert lost_but_for_wording(saved("sweep.json"), result.record) == []
    assert [cell["verdict"] for cell in result.cells] == ["faster", "faster", "invalid", "error"]
    assert all("broken" in text for text in (str(result), result.to_markdown(), result.to_html()))
    result.save(tmp_path / "again.json")
    assert Sweep.load(tmp_path / "again.json").record == result.record


def test_shards_join():
    names = ["sweep-shard-1.json", "sweep-shard-2.json"]
    joined = Tour()("sweep --from", *(SAVED_LATER / name for name in names))
    assert (
        lost_but_for_wording([cell for name in names for cell in saved(name)["cells"]], joined["cells"]) == []
    )


def test_a_probe_record_keeps_its_samples_and_verdicts():
    assert lost(saved("probe.json"), Tour()("probe --from", SAVED_LATER / "probe.json")) == []


def test_a_generation_record_of_chunks_gives_the_figures_that_it_was_saved_with():
    (result,) = Tour()("audit", SAVED_LATER / "generation.json")["results"]
    for name in ("decode_tokens_per_s", "ttft_ms"):
        assert result["metrics"][name] == pytest.approx(saved("generation.json")["metrics"][name]["median"])
    assert result["dimensions"]["output_tokens"] == "50"


def test_a_page_is_replaced_by_the_next_run(tmp_path):
    page = shutil.copy(SAVED_LATER / "page.html", tmp_path)
    Tour()("compare --from", SAVED_LATER / "comparison-invalid.json", "--html", page)
    assert "invalid" in Path(page).read_text("utf-8").lower()


def test_the_base_with_a_lock_of_format_2_passes_as_it_is(run):
    assert "format: 2" in FILES["base/knowledge/citations.lock"]
    assert [each["severity"] for each in run("check --strict")["findings"]] == ["note"]
    verified = run("verify")
    assert [verified[key] for key in ("findings", "compared", "passages", "unpinned")] == [[], 3, 4, 1]
    assert [claim["confirmed"] for claim in run("cite --all --show")["claims"]] == [True] * 8


def test_its_lock_and_its_decision_still_notice_an_edit(run):
    guide = "skills/timing/references/stopwatch.md"
    write(Path(), {guide: FILES[f"base/{guide}"].replace("Alternate the", "Never alternate the")})
    rules = {each["rule"] for each in run("check", status=1)["findings"]}
    assert rules >= {"claim-reworded", "changed-after-decision"}


def test_its_coverage_and_its_decision_are_kept(run):
    coverage = run("generate")["coverage"]
    assert lost(json.loads(FILES["base/knowledge/coverage.json"]), coverage) == NOT_IN_COVERAGE
    (skill,) = run("install . --to ../installed")["skills"]
    assert skill["edited"] == []
    assert "one GPU" in Path("../installed/timing/PROVENANCE.md").read_text("utf-8")


@pytest.mark.parametrize("first", ["check --fix --strict", "generate", "cite alternate"])
def test_migration_keeps_every_hash_and_holds_the_decision_to_its_evidence(run, first):
    def stored():
        library = load(Path())
        decision = library.references[0].decision
        return (
            [entry[:-1] for _, entry in sorted(library.lock.items())],
            decision.content_sha256,
            decision.link,
        )

    before = stored()
    run(first)
    assert (stored(), run("check --fix --strict")["findings"]) == (before, [])
    run("cite repeats --advice 'I think so'")
    assert [each["rule"] for each in run("check --fix", status=1)["findings"]][-1] == "changed-after-decision"


def test_the_site_manifest_lets_its_own_files_be_replaced(run):
    pytest.importorskip("material")
    listed = json.loads(FILES["site/.gpulore-site.json"])["files"]
    write(Path("../site"), {file: "old" for file in listed if file != ".gpulore-site.json"})
    run("site --out ../site")
    assert "Stopwatch" in Path("../site/llms.txt").read_text("utf-8")


def test_the_journal_of_a_killed_command_is_undone(run):
    def guidance():
        texts = {path: data for path, data in snapshot(Path("skills")).items() if path.endswith(".md")}
        return [each.id for each in load(Path()).references], texts

    before = guidance()
    write(Path(".."), KILLED)
    run("check --fix")
    assert guidance() == before
