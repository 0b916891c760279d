"""Each rule finds its fault in a copy of the real knowledge base, at the right place, with little else."""

import json
import re
import shutil
from contextlib import contextmanager

import pytest
import yaml

from gpulore.knowledge.library.layout import (
    COVERAGE,
    COVERAGE_PAGE,
    LOCK,
    REFERENCE_MATRIX,
    SEARCHSPACE_MATRIX,
    SOURCES,
)
from gpulore.knowledge.library.loader import load
from gpulore.knowledge.pins import cache as pin_cache
from gpulore.knowledge.pins.address import address_of
from gpulore.knowledge.rules.registry import RULES
from gpulore.knowledge.yaml.edit import remove_key, set_key
from gpulore.support.records import dump_json
from tests.bench.probe.synthetic import experiment_record, gpu_record
from tests.files import write
from tests.knowledge.rules.trees import append, findings, publish_as_main, read, replace

FOLDER = "skills/inference-benchmark-design"
NAME = "gpu-measurement-validity"
SKILL, METADATA, GUIDE = f"{FOLDER}/SKILL.md", f"{FOLDER}/metadata.yaml", f"{FOLDER}/references/{NAME}.md"
LINK = f"[The guide](../{GUIDE})"
TASK = "Task-specific benchmark selection"
RECORD = "knowledge/evidence/planted.json"
DECISION = {
    "owner": "maintainers",
    "date": "2026-01-02",
    "link": "x",
    "scope": "timing",
    "conditions": "none",
}

PLANTS = []


class Base:
    """The copy, with what the real one says before anything is planted."""

    def __init__(self, root, library):
        self.root, self.library = root, library
        claims = [claim for claim in library.claims.values() if claim.skill == FOLDER]
        self.pinned = next(claim for claim in claims if claim.kind == "pinned")
        self.reported = next(claim for claim in claims if claim.kind == "reported")
        self.advice = next(claim for claim in claims if claim.kind == "advice")
        self.source = library.sources[self.pinned.source]
        self.section = next(each.section for each in library.references if each.file == GUIDE)

    def set(self, keys, value, path=METADATA):
        keys = ("references", NAME, *keys[1:]) if keys[0] == "guide" else keys
        text = read(self.root, path)
        write(self.root, {path: remove_key(text, keys) if value is None else set_key(text, keys, value)})
        return path

    def set_source(self, key, value):
        return self.set(("sources", self.source.id, key), value, SOURCES)

    def add(self, text, path=GUIDE):
        return path, append(self.root, path, text)

    def sub(self, path, pattern, new):
        text, count = re.subn(pattern, new, read(self.root, path), flags=re.MULTILINE)
        assert count
        write(self.root, {path: text})
        return path

    def retitle(self, matrix, title, scope):
        return self.sub(matrix, rf"^## {self.section}\n+Scope: \w+", f"## {title}\n\nScope: {scope}")

    @contextmanager
    def record(self):
        record = gpu_record("run-order")
        yield record
        write(self.root, {RECORD: dump_json(record)})


def plant(rule, change, *also):
    """``change`` returns the finding's path, or path and line. ``also`` are the rules that may join in."""
    PLANTS.append(pytest.param(rule, change, also, id=rule))


def plants(rule, *also):
    return lambda change: plant(rule, change, *also)


def new_file(path, text, reported=None):
    return lambda base: write(base.root, {path: text}) and (reported or path)


plant("invalid-syntax", lambda base: base.add("owner: maintainers", METADATA))
plant("invalid-syntax", lambda base: base.add("\tbroken: true", SOURCES)[0])
plant("invalid-syntax", lambda base: base.add("<<<<<<< HEAD\na: 1\n=======\na: 2\n>>>>>>> other", LOCK))
plant("invalid-field", lambda base: base.set(("guide", "status"), "draft"))
plant("invalid-field", lambda base: base.set(("owner",), ["a", "b"]))


@plants("unreadable-file")
def _(base):
    (base.root / GUIDE).write_bytes(b"# Caf\xe9\n")
    return GUIDE


plant("missing-front-matter", lambda base: base.sub(SKILL, r"\A---\n(.*\n)+?---\n", ""))
plant("invalid-name", lambda base: (base.sub(SKILL, "^name: .*", "name: Inference--Design"), 2))
plant("invalid-name", lambda base: base.sub(SKILL, "^name: .*", f"name: {'a' * 65}"), "name-mismatch")
plant("invalid-name", lambda base: base.sub(SKILL, "^name: .*\n", ""))
plant("name-mismatch", lambda base: (base.sub(SKILL, "^name: .*", "name: another"), 2))
plant("invalid-description", lambda base: base.sub(SKILL, "^description: .*", f"description: {'a' * 1025}"))
plant("invalid-optional-field", lambda base: base.sub(SKILL, "^name:", f"compatibility: {'a' * 501}\nname:"))
plant("unknown-key", lambda base: (base.sub(SKILL, "^name:", "colour: red\nname:"), 2))
plant("long-skill", lambda base: base.add("Go on.\n" * 500, SKILL)[0])
plant("invalid-evals", new_file(f"{FOLDER}/evals/evals.json", '{"evals": [{"id": 1}]}'))
plant("broken-link", lambda base: base.add("See [more](missing.md)."))
plant("broken-anchor", lambda base: base.add(f"See [more](references/{NAME}.md#missing).", SKILL))
plant("unlinked-reference", lambda base: base.sub(SKILL, rf"\(references/{NAME}\.md.*?\)", "") and GUIDE)

plant("unknown-claim", lambda base: base.add("It is so.[^planted]"))
plant("unused-claim", lambda base: base.set(("claims", "planted"), {"advice": "why not"}))
plant("unknown-source", lambda base: base.set(("claims", base.pinned.id, "source"), "nowhere"))
plant("unknown-source", lambda base: base.set(("guide", "sources"), ["nowhere"]))
plant("stale-footnote", lambda base: base.sub(GUIDE, rf"^(\[\^{base.reported.id}\]:).*", r"\1 Measured."))
plant("stale-footnote", lambda base: base.sub(GUIDE, rf"^\[\^{base.pinned.id}\]:.*\n", ""))


@plants("duplicate-claim", "stale-footnote")
def _(base):
    metadata = yaml.safe_load(read(base.root, METADATA))
    metadata |= {"references": {}, "claims": {base.advice.id: {"advice": "why not"}}}
    skill = f"---\nname: z\ndescription: A skill.\n---\nDo so.[^{base.advice.id}]\n"
    write(base.root, {"skills/z/SKILL.md": skill, "skills/z/metadata.yaml": yaml.safe_dump(metadata)})
    return "skills/z/metadata.yaml"


plant("malformed-hash", lambda base: base.set_source("sha256", base.source.sha256[:-1]))
plant("malformed-hash", lambda base: base.set_source("sha256", pin_cache.sha256(b"")))
plant("malformed-hash", lambda base: base.set_source("sha256", None))
plant("malformed-hash", lambda base: base.set_source("sha256", "0" * 64))
plant("malformed-hash", lambda base: base.sub(LOCK, base.library.lock[base.pinned.id].claim_sha256, "abc"))
plant("hash-mismatch", lambda base: base.set_source("sha256", "ab" * 32))


@plants("hash-mismatch")
def _the_lock_repeats_a_hash_that_the_address_never_served(base):
    pin_cache.store(b"other bytes", address_of(base.source).of(base.source.member))
    return SOURCES


@plants("passage-mismatch")
def _the_hashes_were_replaced_without_confirming_the_passages(base):
    pin_cache.store(b"other bytes", address_of(base.source).of(base.source.member))
    for path in (SOURCES, LOCK):
        base.sub(path, base.source.sha256, pin_cache.sha256(b"other bytes"))
    return METADATA


plant("floating-version", lambda base: base.set_source("version", "latest"), "stale-footnote")
plant("floating-version", lambda base: base.set_source("package", "pkg:pypi/triton"))
plant("floating-version", lambda base: base.set_source("version", "0.0.1"), "stale-footnote")
for floating in (
    {"git": "https://example.org/a.git", "commit": "main", "path": "a.py"},
    {"git": "https://example.org/a.git", "commit": "9641643", "path": "a.py"},
    {"url": "https://example.org/en/stable/a.html", "version": "2"},
    {"url": "https://example.org/team/a/blob/main/a.py", "version": "2"},
    {"url": "https://github.com/team/a/raw/release/a.py", "version": "2"},
    {"url": "https://example.org/a.html"},
    {"url": "https://example.org/a.html", "version": "2.1 or later"},
):
    entry = {"title": "Planted", "sha256": "ab" * 32, **floating}
    plant("floating-version", lambda base, entry=entry: base.set(("sources", "planted"), entry, SOURCES))
plant("unconfirmed-claim", lambda base: base.set(("claims", base.pinned.id), None, LOCK) and METADATA)
plant(
    "unconfirmed-claim",
    lambda base: base.set(("claims", base.pinned.id, "at"), {"lines": "1"}),
    "stale-footnote",
)
plant("claim-reworded", lambda base: base.sub(GUIDE, rf"\.(\[\^{base.pinned.id}\])(?!:)", r", or not.\1"))


@plants("orphaned-lock-entry", "unknown-claim")
def _(base):
    base.set(("claims", base.pinned.id), None)
    return LOCK


plant("unheld-figure", lambda base: base.set(("claims", "event-resolution", "figures"), None, LOCK) and GUIDE)
plant(
    "unrelated-passage", lambda base: base.set(("claims", base.pinned.id, "unrelated"), True, LOCK) and GUIDE
)
plant(
    "unheld-name", lambda base: base.set(("claims", base.pinned.id, "missing_names"), ["xyz"], LOCK) and GUIDE
)
plant("old-lock", lambda base: (base.root / LOCK).unlink() or LOCK)


@plants("unrecorded-card", "unconfirmed-claim", "stale-footnote")
def _(base):
    base.set(("claims", "planted"), {"check": "run-order"})
    return base.add("The order matters on a B200.[^planted]")


@plants("changed-file", "unconfirmed-claim", "stale-footnote")
def _(base):
    return base.set(("claims", base.advice.id), {"file": "results/gone.log"})


@plants("open-condition", "stale-pointer")
def _(base):
    base.set(("guide", "decision"), DECISION | {"conditions": ["cover Hopper"]})
    return base.set(("guide", "status"), "accepted")


plant(
    "stale-row", lambda base: base.set(("guide", "applicability", "use_when"), "Ever.") and REFERENCE_MATRIX
)
plant("unsupported-figure", lambda base: base.add("A flush costs 40 µs."))
plant("unsupported-figure", lambda base: base.add("Expect 2× from fusion.", SKILL))
plant("unsupported-tool-statement", lambda base: base.add(f"`{base.library.tools[0]}` hides the truth."))
plant(
    "unlabelled-report",
    lambda base: base.sub(GUIDE, r"(?i)\bunverified\b", "known"),
    "stale-footnote",
    "claim-reworded",
)
plant(
    "report-as-threshold",
    lambda base: base.add(f"Unverified: reject gains below 9%.[^{base.reported.id}]"),
    "claim-reworded",
    "candidate-as-gate",  # the order to reject is a gate too
)

plant(
    "status-without-evidence", lambda base: base.set(("guide", "empirical"), "ran"), "status-without-decision"
)
for file in ("knowledge/evidence/none.json", "knowledge/evidence", GUIDE):
    plant("status-without-evidence", lambda base, file=file: base.set(("guide", "evidence"), [file]))
plant("status-without-decision", lambda base: base.set(("guide", "status"), "accepted"))
for flaw in ({"owner": "a-contributor"}, {"date": "soon"}, {"link": "TBD"}):

    @plants("status-without-decision", "stale-pointer")
    def _(base, flaw=flaw):
        base.set(("guide", "decision"), DECISION | flaw)
        return base.set(("guide", "status"), "deprecated")


@plants("status-without-decision")
def _accepting_the_skill_does_not_promote_its_reference(base):
    base.set(("acceptance",), {"state": "accepted", "owner": "maintainers", "decision": DECISION})
    return base.set(("guide", "status"), "accepted")


plant("candidate-called-verified", lambda base: base.add("This guide has been verified."))
plant("candidate-as-gate", lambda base: base.add("These checks must pass before merge."))
plant("unlabelled-pointer", lambda base: base.sub(SKILL, r"\| candidate \|", "| |"))

plant("missing-metadata", new_file("skills/z/SKILL.md", "---\nname: z\ndescription: A skill.\n---\n"))
plant("missing-owner", lambda base: base.set(("owner",), None))
plant("missing-owner", lambda base: base.set(("owner",), "TBD"))
plant("missing-owner", lambda base: base.set(("owner",), "to be decided"))
plant("missing-owner", lambda base: base.set(("acceptance",), None))
plant(
    "missing-owner",
    lambda base: base.set(("acceptance",), {"state": "accepted", "owner": "TBD"}),
    "accepted-without-decision",
)
plant("unknown-owner", lambda base: base.set(("owner",), "nobody"))
plant("unknown-owner", lambda base: base.set(("acceptance", "owner"), "nobody"))
plant("accepted-without-decision", lambda base: base.set(("acceptance", "state"), "accepted"))


@plants("changed-after-decision", "stale-pointer")
def _(base):
    base.set(("guide", "status"), "accepted")
    return base.set(("guide", "decision"), DECISION | {"content_sha256": "0" * 64})


@plants("stale-pointer")
def _(base):
    base.set(("guide", "status"), "deprecated")
    base.set(("guide", "decision"), DECISION | {"content_sha256": "0" * 64})
    return SKILL


plant("missing-authorship", lambda base: base.set(("authorship",), None))
plant("missing-authorship", lambda base: base.set(("authorship",), {"human_only": True, "ai_assisted": True}))
plant("undeclared-reference", new_file(f"{FOLDER}/references/new.md", "# New\n"), "stale-file-list")
plant("incomplete-reference", lambda base: base.set(("guide", "version"), None))


@plants("rule-claim-missing", "unknown-claim", "stale-footnote", "orphaned-lock-entry")
def _(base):
    listing = "tools/gpulore/support/guide.py"
    write(base.root, {listing: ""})
    base.set(("claims", "several-readings"), None)
    return listing


@plants("version-not-raised")
def _(base):
    publish_as_main(base.root)
    base.add("One more sentence.")
    return METADATA


plant("missing-row", lambda base: base.sub(REFERENCE_MATRIX, rf"^\|.*{NAME}\.md.*\n", "") and METADATA)
plant("missing-row", lambda base: base.set(("guide", "matrix", "layers"), ["accelerator", "storage"]))
plant("missing-row", lambda base: base.set(("guide", "matrix"), None))
plant("missing-row", lambda base: (base.root / SEARCHSPACE_MATRIX).unlink() or METADATA)
plant("duplicate-row", lambda base: base.sub(REFERENCE_MATRIX, rf"^\|.*{NAME}\.md.*\n", r"\g<0>\g<0>"))
plant("duplicate-row", lambda base: base.sub(SEARCHSPACE_MATRIX, r"^\| accelerator.*\n", r"\g<0>\g<0>"))
plant("orphaned-row", lambda base: base.add(f"| A |\n|---|\n| [A](../{SKILL}) |", REFERENCE_MATRIX)[0])
plant("orphaned-row", lambda base: base.sub(REFERENCE_MATRIX, rf"^\|.*{NAME}\.md.*\n", r"\g<0>| Lost | |\n"))
plant("misplaced-row", lambda base: base.sub(SEARCHSPACE_MATRIX, r"^\| accelerator", "| network"))
for each in (REFERENCE_MATRIX, SEARCHSPACE_MATRIX):
    plant("misplaced-row", lambda base, path=each: base.retitle(path, "Other", "general"), "misplaced-note")
    plant("misplaced-note", lambda base, path=each: base.add(f"## Other\nScope: general\n\n{LINK}.", path)[0])
    plant("misplaced-note", lambda base, path=each: base.add(f"## Other\n\nSee `{NAME}.md`.", path)[0])
    plant("invalid-section", lambda base, path=each: base.retitle(path, base.section, "wide"))
    plant(
        "scope-mismatch",
        lambda base, path=each: base.retitle(path, TASK, "task"),
        "misplaced-row",
        "misplaced-note",
    )
    plant(
        "scope-mismatch",
        lambda base, path=each: base.sub(path, rf"^## {TASK}\n+Scope: task", rf"\g<0>\n\n- {LINK} helps."),
        "misplaced-note",
    )

    @plants("scope-mismatch")
    def _the_metadata_repeats_the_mistake(base, path=each):
        base.set(("guide", "matrix", "section"), TASK)
        for matrix in (REFERENCE_MATRIX, SEARCHSPACE_MATRIX):
            base.retitle(matrix, TASK, "task")
        return path


plant("invalid-evidence", new_file(RECORD, '{"kind": "probe", "format": 1}'))
plant(
    "unknown-check",
    lambda base: base.set(("claims", base.advice.id, "check"), "nothing"),
    "stale-footnote",
    "unconfirmed-claim",
)


REAL_RECORD = "knowledge/evidence/h100-1.json"
plant("copied-evidence", lambda base: new_file(RECORD, read(base.root, REAL_RECORD))(base), "stale-footnote")
plant("misnamed-card", lambda base: base.sub(REAL_RECORD, "H100 80GB HBM3", "B200"), "stale-footnote")


@plants("edited-evidence", "stale-footnote")
def _(base):
    with base.record() as record:
        record["checks"][0]["verdict"] = "not_reproduced"
    return RECORD


@plants("unjudged-evidence", "stale-footnote")
def _(base):
    with base.record() as record:
        record["checks"][0]["judge"] += 1
    return RECORD


HOST = "skills/gpu-system-bottlenecks"
LAUNCHES, HOST_GUIDE = f"{HOST}/experiments/launches.py", f"{HOST}/references/host.md"
AFTER_AN_EDIT = ("stale-code", "stale-evidence", "stale-footnote", "unheld-figure", "unrecorded-card")
plant("invalid-experiment", lambda base: base.sub(LAUNCHES, "^def make", "def inputs"), *AFTER_AN_EDIT)
plant("stale-code", lambda base: base.sub(HOST_GUIDE, r"graph\.replay\(\)", "pass"))


@plants("stale-evidence", *AFTER_AN_EDIT)
def _(base):
    return base.sub(LAUNCHES, "200", "20")


@plants("refuted-claim", "stale-footnote", "unheld-figure", "stale-evidence", "unprobed-claim")
def _(base):
    for file in base.root.glob("knowledge/evidence/*.json"):
        record = json.loads(file.read_bytes())
        record["checks"] = [each for each in record["checks"] if each["id"] != "launches"]
        file.write_text(dump_json(record))
    refuting = experiment_record("launches", read(base.root, LAUNCHES))
    refuting["environment"] |= {"model": "NVIDIA H200", "memory_bytes": 140 * 2**30}
    write(base.root, {RECORD: dump_json(refuting)})
    return HOST_GUIDE


plant(
    "wrong-direction",
    lambda base: base.sub(HOST_GUIDE, "× as long", "× as fast"),
    "claim-reworded",
    "stale-footnote",
)


@plants("cpu-evidence")
def _(base):
    with base.record() as record:
        record["environment"]["device"] = "cpu"
    return base.set(("guide", "evidence"), [RECORD])


@plants("unprobed-claim", "stale-footnote", "cpu-evidence", "unconfirmed-claim")
def _only_cpus_ran_the_checks(base):
    for file in base.root.glob("knowledge/evidence/*.json"):
        record = json.loads(file.read_bytes())
        record["environment"]["device"] = "cpu"
        file.write_text(json.dumps(record))
    return base.set(("claims", base.advice.id), {"check": "run-order"})


plant("stale-record", lambda base: base.add("One more sentence.") and COVERAGE)
plant("stale-record", lambda base: (base.root / COVERAGE_PAGE).unlink() or COVERAGE_PAGE)
plant("edited-record", lambda base: base.sub(COVERAGE, '"candidate"', '"accepted"'))
plant("edited-record", lambda base: base.add("All is covered.", COVERAGE_PAGE)[0])
plant("stale-file-list", new_file(f"{FOLDER}/scripts/stray.py", ""))
plant("stale-file-list", lambda base: base.sub(COVERAGE, '"SKILL.md"', '"SKILL.md", "a.md"'), "edited-record")
plant("invalid-silence", lambda base: base.add("<!-- gpulore: ignore broken-link -->"))
plant("unused-silence", lambda base: base.add("It is so. <!-- gpulore: ignore broken-link -- no need -->"))


@pytest.fixture(scope="session")
def real(root):
    return load(root)


@pytest.fixture(scope="module")
def _checked_once(root, tmp_path_factory, cli):
    """A folder with a copy of the real base, and the cache that a check of it leaves."""
    folder = tmp_path_factory.mktemp("planted")
    for name in ("skills", "knowledge", "docs"):
        shutil.copytree(root / name, folder / "base" / name)
    for config in root.glob("gpulore.yaml"):
        shutil.copy(config, folder / "base")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPULORE_CACHE", str(folder / "cache"))
        assert findings(cli, folder / "base") == []
    (folder / "base").rename(folder / "clean")
    return folder


@pytest.fixture
def base(_checked_once, cache):
    """A clean copy with a warm cache. It is always at the same path, since the cache goes by the path."""
    shutil.copytree(_checked_once / "cache", cache, dirs_exist_ok=True)
    yield shutil.copytree(_checked_once / "clean", _checked_once / "base")
    shutil.rmtree(_checked_once / "base")


@pytest.mark.parametrize(("rule", "change", "also"), PLANTS)
def test_a_planted_fault_is_found(rule, change, also, base, real, cli):
    place = change(Base(base, real))
    path, line = place if isinstance(place, tuple) else (place, None)
    found = findings(cli, base)
    assert [
        each
        for each in found
        if (each["rule"], each["path"]) == (rule, path) and line in (None, each["line"])
    ]
    assert {each["rule"] for each in found} <= {rule, *also, "stale-record"}


def test_every_rule_has_a_planted_fault():
    assert {case.values[0] for case in PLANTS} == set(RULES)


def test_the_real_base_is_clean(base, cli):
    assert findings(cli, base) == []


def test_one_run_reports_every_fault(base, real, cli):
    planted = Base(base, real)
    planted.add("It takes 5 ms.[^planted] See [more](missing.md). It takes 6 ms.")
    planted.set(("owner",), "TBD")
    planted.set_source("sha256", "abc")
    replace(base, SKILL, "description: ", "description: Use when: ")
    expected = {"unknown-claim", "broken-link", "unsupported-figure", "missing-owner", "malformed-hash"}
    assert {each["rule"] for each in findings(cli, base)} == {*expected, "invalid-syntax"}
