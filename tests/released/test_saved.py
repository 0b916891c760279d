"""What release a9992be saved opens whole, with the same values."""

import json
from pathlib import Path

import pytest

from gpulore import Comparison
from gpulore.knowledge.library.layout import LOCK
from gpulore.knowledge.library.loader import load
from tests.files import snapshot, write
from tests.knowledge.publish.team import commit
from tests.released import bundle
from tests.released.tour import SAVED, Tour, workplace

FILES = bundle.unpack((SAVED / "base.txt").read_text(encoding="utf-8"))
GUIDE = Path("skills/timing/references/stopwatch.md")
NOT_IN_COVERAGE = [".format", ".kind", ".inputs_sha256", ".source_revision"]
LOCK_RULES = ("claim-reworded", "unconfirmed-claim")


def saved(name):
    return json.loads((SAVED / name).read_text(encoding="utf-8"))


def lost(old, new, path=""):
    """The paths of the values in ``old`` that ``new`` lacks or changes. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        changed = [at for key in old if key in new for at in lost(old[key], new[key], f"{path}.{key}")]
        return changed + [f"{path}.{key}" for key in old if key not in new]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [at for index, item in enumerate(old) for at in lost(item, new[index], f"{path}[{index}]")]
    return [] if new == (pytest.approx(old, rel=1e-12) if isinstance(old, float) else old) else [path]


@pytest.fixture
def run(tmp_path):
    """Runs commands in the saved knowledge base."""
    with workplace(write(tmp_path, FILES)):
        yield Tour()


def test_the_base_passes_every_rule_once_it_is_migrated(run):
    assert [each["rule"] for each in run("check", status=1)["findings"]] == ["old-lock"]
    assert run("check --fix --strict")["findings"] == []
    assert len(run("generate --check")["records"]) == 2


def test_its_pins_still_match_their_sources(run):
    verified = run("verify")
    assert [verified[key] for key in ("findings", "compared", "passages", "unpinned")] == [[], 3, 4, 1]


def test_its_claims_keep_their_kind_and_text(run):
    assert {claim["id"]: (claim["kind"], claim["text"]) for claim in run("cite --all --show")["claims"]} == {
        "repeats": ("pinned", "Stopwatch repeats a call 25 times."),
        "warm-up": ("pinned", "`Timer.run` warms up once, e.g. to *compile* a kernel."),
        "clock": ("pinned", "It reads the [host's](#settings) clock."),
        "cache": ("pinned", "It is not flushed, so a café-sized input stays warm."),
        "paid": ("unpinned", "The paid edition locks the clocks."),
        "queued": ("probed", "A host timer misses queued work."),
        "night": ("reported", "An unverified report has night runs 3% steadier."),
        "alternate": ("advice", "Alternate the two sides."),
    }


def test_migration_keeps_every_hash_and_confirming_again_changes_none(run):
    old = {claim: entry[:6] for claim, entry in load(Path()).lock.items()}
    for command in ("check --fix --strict", "cite repeats warm-up clock cache", "check --fix --strict"):
        run(command)
        library = load(Path())
        assert (library.lock_format, library.lock.keys()) == (2, library.claims.keys())
        assert {claim: library.lock[claim][:6] for claim in old} == old
    before = snapshot(Path())
    run("cite repeats warm-up clock cache queued alternate")
    run("check --fix")
    assert snapshot(Path()) == before


def blamed(result):
    about_claims = (each for each in result["findings"] if each["rule"] in LOCK_RULES)
    return {each["message"].split("`")[1] for each in about_claims if "`" in each["message"]}


def reword(old, new):
    assert old in GUIDE.read_text(encoding="utf-8")
    write(Path(), {GUIDE: GUIDE.read_text(encoding="utf-8").replace(old, new)})


@pytest.mark.parametrize("history", ["none", "uncommitted", "committed"])
@pytest.mark.parametrize("command", ["check --fix", "cite clock"])
def test_migration_confirms_no_reworded_claim(run, history, command):
    if history != "none":
        commit(Path(), "Save")
    reword("misses queued", "sees queued")
    reword("repeats a call", "never repeats a call")
    if history == "committed":
        commit(Path(), "Reword")
    run(command, status=int(command == "check --fix"))
    doubted = {"paid", "night", "alternate"} if history == "none" else set()
    assert blamed(run("check --fix", status=1)) == {"queued", "repeats", *doubted}
    run("cite --all")
    run("decide timing stopwatch --link https://example.org/decisions/2")
    run("check --fix --strict")


@pytest.mark.parametrize("old_lock", [True, False])
def test_going_back_to_an_old_lock_or_none_hides_nothing(run, old_lock):
    run("check --fix")
    commit(Path(), "Migrate")
    reword("misses queued", "sees queued")
    Path(LOCK).unlink()
    write(Path(), {LOCK: FILES[f"base/{LOCK}"]} if old_lock else {})
    assert LOCK in {each["path"] for each in run("check", status=1)["findings"]}
    assert blamed(run("check --fix", status=1)) == {"queued"}


def test_the_format_cannot_just_be_lowered(run):
    run("check --fix")
    write(Path(), {LOCK: Path(LOCK).read_text(encoding="utf-8").replace("format: 2", "format: 1")})
    assert "is of format 2, but the lock is not" in str(run("check --fix", status=1))


def test_its_reference_keeps_its_status_decision_and_evidence(run):
    run("check --fix")
    run("install . --to ../again")
    coverage = run("generate --check")["coverage"]
    assert lost(json.loads(FILES["base/knowledge/coverage.json"]), coverage) == NOT_IN_COVERAGE
    assert coverage["references"][0]["status"] == "accepted"
    provenance = Path("../again/timing/PROVENANCE.md").read_text(encoding="utf-8")
    assert "by maintainers on 2026-12-25, https://example.org/decisions/1" in provenance


@pytest.mark.parametrize(("edit", "state", "status"), [("", "updated", 0), ("Mine.\n", "kept", 1)])
def test_the_install_receipt_tells_an_upgrade_from_an_edit(run, edit, state, status):
    write(Path(".."), {"installed/timing/SKILL.md": FILES["installed/timing/SKILL.md"] + edit})
    write(Path(), {"skills/timing/SKILL.md": FILES["base/skills/timing/SKILL.md"] + "\nRead it first.\n"})
    run("cite --all")
    run("check --fix")
    (skill,) = run("install . --to ../installed", status=status)["skills"]
    assert (skill["state"], skill["edited"]) == (state, ["SKILL.md"] if edit else [])


def test_the_site_manifest_lets_its_own_files_be_replaced(run):
    pytest.importorskip("material")
    listed = json.loads(FILES["site/.gpulore-site.json"])["files"]
    write(Path("../site"), {file: "old" for file in listed if file != ".gpulore-site.json"})
    run("check --fix")
    run("site --out ../site")
    assert "Stopwatch" in Path("../site/llms.txt").read_text(encoding="utf-8")


def test_a_probe_record_keeps_its_samples_and_verdicts():
    shown = Tour()("probe --from", SAVED / "probe.json")
    # The second judge of cache-state words its summary anew. Its verdict and figures stay.
    assert lost(saved("probe.json"), shown) == [".checks[5].summary", ".checks[5].judge"]
    assert (shown["environment"]["model"], len(shown["checks"])) == ("NVIDIA H100 80GB HBM3", 15)
    assert shown["checks"][0]["figures"]["first_call_us"] == 280640


@pytest.mark.parametrize(
    ("name", "verdict"),
    [("plain", "faster"), ("invalid", "invalid"), ("observers", "faster"), ("simulated", "faster")],
)
def test_a_comparison_keeps_every_value(tmp_path, name, verdict):
    old, result = saved(f"comparison-{name}.json"), Comparison.load(SAVED / f"comparison-{name}.json")
    assert lost(old, result.record) == []
    assert (result.verdict, result.speedup) == (verdict, pytest.approx(old["speedup"]))
    assert result.interval == (old["interval"] and pytest.approx(tuple(old["interval"])))
    assert [reason["code"] for reason in result.reasons] == [reason["code"] for reason in old["reasons"]]
    assert all(verdict in text.lower() for text in (str(result), result.to_markdown(), result.to_html()))
    result.save(tmp_path / "again.json")
    assert Comparison.load(tmp_path / "again.json").record == result.record


def test_a_comparison_keeps_what_its_observers_saw():
    assert Comparison.load(SAVED / "comparison-observers.json").record["observations"]["calls"] == {
        "baseline": {"side": "baseline", "arguments": 1},
        "candidate": {"side": "candidate", "arguments": 1},
        "timing": [1, 2.5, None, "µs"],
    }


def test_a_generation_record_gives_the_figures_that_it_was_saved_with():
    metrics = saved("generation.json")["metrics"]
    audit = Tour()("audit --ignore noisy-runs", SAVED / "generation.json")
    (result,) = audit["results"]
    expected = {
        "metrics": {
            "decode_tokens_per_s": metrics["decode_tokens_per_s"]["median"],
            "decode_spread": metrics["decode_tokens_per_s"]["spread"],
            "ttft_ms": metrics["ttft_ms"]["median"],
            "model_bytes": 1000,
        },
        "dimensions": {"dtype": "F16", "prompt_tokens": "8", "kv_sharing": "false", "output_tokens": "50"},
        "build": {"sleep": "1"},
    }
    assert lost(expected, result) == []
    kept = [practice["rule"] for practice in audit["practices"] if practice["status"] == "kept"]
    assert kept == ["warm-up", "record-build", "first-token", "output-length"]


@pytest.mark.parametrize("edited_first", [False, True])
def test_migration_holds_an_accepted_reference_to_the_text_that_was_saved(run, edited_first):
    if edited_first:
        commit(Path(), "Save")
    else:
        run("check --fix --strict")
        assert "is accepted guidance" in Path("skills/timing/SKILL.md").read_text(encoding="utf-8")
    reword("## Settings", "## Settings\n\nChange none.")
    assert "changed-after-decision" in [each["rule"] for each in run("check --fix", status=1)["findings"]]
