import codecs
import os
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpulore.knowledge import limits
from gpulore.knowledge.library.config import Config
from gpulore.knowledge.library.layout import LOCK, REFERENCE_MATRIX, SEARCHSPACE_MATRIX, SOURCES
from gpulore.knowledge.library.loader import load, load_sound
from gpulore.knowledge.library.model import Locator
from gpulore.support.errors import GpuloreError
from tests.files import write
from tests.knowledge.library.samples import FILES, GUIDE, HASH, METADATA, PLAIN, SKILL, meaning


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return load(write(tmp_path_factory.mktemp("clean"), FILES))


def edited(folder, path, old, new):
    assert old in FILES[path]
    return load(write(folder, FILES | {path: FILES[path].replace(old, new)}))


def test_the_objects_hold_what_the_files_say_and_where(clean):
    (reference,) = clean.references
    assert (clean.problems, clean.adopted, clean.tools, clean.config.strict) == ((), True, ("ncu",), True)
    assert (reference.file, reference.title, reference.version) == (GUIDE, "Clocks", "1.10")
    assert [reference.line_of(key) for key in ("", "matrix.layers", "decision.link", "absent")] == [
        6,
        11,
        12,
        6,
    ]
    assert (reference.decision.line, clean.sources["triton"].line_of("sha256")) == (12, 9)
    assert clean.skills[0].files == ("SKILL.md", "metadata.yaml", "references/clocks.md")
    assert (clean.lock["flush"].at, clean.lock["flush"].line) == (Locator("lines", "1-2"), 3)
    assert [(claim.kind, claim.text) for claim in clean.claims.values()] == [
        ("pinned", "The cache is flushed, e.g. by `do_bench`."),
        ("unpinned", "Clocks drift."),
        ("probed", "Wait. Then pair."),
        ("reported", ""),
        ("advice", ""),
    ]
    assert meaning(clean)["matrices"] == [
        [(GUIDE, "Timing", "general", None, None)],
        [(GUIDE, "Timing", "general", None, None)],
        [(GUIDE, "Timing", "general", "host-memory", "optimise")],
        [],
    ]


def test_this_repository_loads_without_a_problem(root):
    library = load(root)
    assert library.problems == ()
    assert all(claim.text for claim in library.claims.values())


SAVED = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "big-endian utf-16": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "no last line end": lambda text: text.rstrip(),
    "trailing spaces": lambda text: text.replace("\n", " \n"),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_to_save_gives_the_clean_result(clean, tmp_path, form):
    library = load(write(tmp_path, {path: SAVED[form](text) for path, text in FILES.items()}))
    assert meaning(library) == meaning(clean)
    assert library.claims["flush"].uses == clean.claims["flush"].uses


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (SOURCES, HASH, HASH.upper()),
        (LOCK, HASH, HASH.upper()),
        (SOURCES, '"1.10"', "1.10"),
        (SOURCES, "[ncu]", "ncu"),
        (SOURCES, "format: 1", "---\nformat: '1'"),
        (METADATA, '"', ""),
        (METADATA, "false", "No"),
        (METADATA, "candidate", "Candidate"),
        (METADATA, "host-memory", "host memory"),
        (METADATA, "1-2", "1 – 2"),
        (METADATA, "owner: team\n", "owner:\tteam\n"),
        (METADATA, "{source: manual}", "{<<: {source: manual}}"),
        (
            SKILL,
            '"Time kernels --- well. Use when: always"',
            ">-\n  Time kernels\n  --- well. Use when: always",
        ),
        (SKILL, "(references/clocks.md#boost).", "[g].\n\n[G]: <references/clocks.md#boost> 'The guide'"),
        (GUIDE, "flushed, e.g. by", "flushed,\ne.g.\n  by"),
        (GUIDE, "`do_bench`.[^flush]", "`do_bench`[^flush]."),
        (GUIDE, "`do_bench`.[^flush]", "`do_bench`. [^flush]"),
        (GUIDE, "Intro.", "`[^code]`.\n\n```\n[^fenced]\n```\n\n    [^indented]\n\n<!-- [^comment] -->\n"),
        (GUIDE, "| Trap | Remedy |\n| --- | --- |\n| Heat |", "Trap | Remedy\n--- | ---\nHeat |"),
        (GUIDE, "## Boost", "Boost\n-----"),
        (REFERENCE_MATRIX, "Scope: general", "**Scope:** General"),
        (REFERENCE_MATRIX, "\n| ", "\n"),
        (SEARCHSPACE_MATRIX, "host memory", "**Host memory**"),
        (SEARCHSPACE_MATRIX, "optimise", "Optimize"),
    ],
)
def test_every_way_to_type_gives_the_clean_result(clean, tmp_path, path, old, new):
    library = edited(tmp_path, path, old, new)
    assert meaning(library) == meaning(clean)
    assert [marker.id for marker in library.documents[GUIDE].markers] == ["flush", "drift", "pair"]


@pytest.mark.parametrize("on_disk", ["NFC", "NFD"])
def test_accents_match_however_the_file_system_spells_them(tmp_path, on_disk):
    files = {
        unicodedata.normalize(on_disk, path.replace("clocks", "créneaux")): text.replace("clocks", "créneaux")
        for path, text in FILES.items()
    }
    library = load(write(tmp_path, files))
    assert library.references[0].document.path == library.reference_matrix.rows[0].target
    assert library.doubtful_links(library.skills[0].document) == ()


CONFLICT = "<<<<<<< HEAD\nowner: a\n=======\nowner: b\n>>>>>>> topic\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "line", "kind", "words"),
    [
        (METADATA, "owner: team\n", "owner: a\nowner: b\n", 3, "syntax", "`owner`: it is also on line 2"),
        (METADATA, "    status", "\tstatus", 8, "syntax", "a tab indents"),
        (METADATA, "owner: team\n", CONFLICT, 2, "merge-marker", "conflict"),
        (GUIDE, "Intro.", CONFLICT, 5, "merge-marker", "conflict"),
        (SKILL, "name: timing\n", CONFLICT, 2, "merge-marker", "conflict"),
        (SKILL, '"', "", 3, "syntax", "`description` holds a colon"),
        (SKILL, "---\n# T", "# T", 1, "syntax", "never closed"),
        (METADATA, "status:", "staus:", 8, "schema", "Did you mean `status`?"),
        (METADATA, "[optimise]", "[optimize]", 11, "schema", "Did you mean `optimise`?"),
        (METADATA, "It is cheap", "Cheap, and good", 18, "schema", "a comma ends the value"),
        (METADATA, "false", "maybe", 4, "schema", "not true or false"),
        (METADATA, "owner: team\n", "owner: [a, b]\n", 2, "schema", "is a list, not text"),
        (METADATA, "{source: manual}", "{}", 15, "schema", "nothing behind it"),
        (METADATA, "{source: manual}", "{source: manual, advice: x}", 15, "schema", "`source` and `advice`"),
        (METADATA, "{lines: 1-2}", "{lines: 1-2, symbol: f}", 14, "schema", "Keep one"),
        (METADATA, "{lines: 1-2}", "{lines: all}", 14, "schema", "95-158"),
        (METADATA, "  clocks:", "  ../../x:", 6, "schema", "inside the skill"),
        (METADATA, "format: 1", "format: 2", 1, "schema", "Upgrade"),
        (METADATA, "format: 1\n", "", 1, "schema", "`format: 1`"),
        (REFERENCE_MATRIX, "format: 1", "format: 2", 1, "schema", "Upgrade"),
        (SOURCES, "    path:", "    url: https://a.b\n    path:", 4, "schema", "more than one address"),
        (SOURCES, FILES[SOURCES], "", 1, "schema", "empty"),
        (LOCK, "    source: triton\n", "", 3, "schema", "no `source`"),
        (GUIDE, "Intro", "\0", 5, "unreadable", "binary"),
        (GUIDE, "Intro", ">" * 500, 5, "limit", "nest more than 64"),
        ("knowledge/evidence/run.json", "}", "", 2, "syntax", "cut short"),
    ],
)
def test_a_fault_is_one_problem_with_its_line_and_cause(tmp_path, path, old, new, line, kind, words):
    (problem,) = edited(tmp_path, path, old, new).problems
    assert problem[:3] == (path, line, kind)
    assert words in f"{problem.cause} {problem.fix}"


def test_a_conflict_shown_in_code_is_no_problem(tmp_path):
    assert edited(tmp_path, GUIDE, "Intro.", f"```\n{CONFLICT}```\n").problems == ()


def test_one_run_reports_every_file_and_keeps_the_rest(tmp_path):
    library = load(write(tmp_path, FILES | {SOURCES: "a: [", GUIDE: b"caf\xe9"}))
    assert library.unreadable == {problem.path for problem in library.problems} == {SOURCES, GUIDE}
    assert (list(library.owners), library.references[0].document) == (["team"], None)
    with pytest.raises(GpuloreError, match=r"sources\.yaml:1: .*other problems"):
        load_sound(tmp_path / SKILL)


def test_a_file_past_the_size_limit_is_not_read(tmp_path):
    os.truncate(write(tmp_path, FILES) / GUIDE, limits.WRITTEN_BYTES + 1)
    assert [problem[:3] for problem in load(tmp_path).problems] == [(GUIDE, 1, "limit")]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_in_place_of_a_file_does_not_hang(tmp_path):
    (write(tmp_path, FILES) / SOURCES).unlink()
    os.mkfifo(tmp_path / SOURCES)
    assert [problem.cause for problem in load(tmp_path).problems] == ["it is not a plain file"]


def test_metadata_without_its_skill_is_reported(tmp_path):
    (write(tmp_path, FILES) / SKILL).unlink()
    assert [problem.path for problem in load(tmp_path).problems] == [METADATA]


@pytest.mark.parametrize("others", [{}, FILES], ids=["plain", "knowledge base"])
def test_another_tools_metadata_leaves_a_skill_plain(tmp_path, others):
    library = load(write(tmp_path, others | {"a/SKILL.md": PLAIN, "a/metadata.yaml": "owner: me\ntags: [x"}))
    assert (library.adopted, library.problems, library.skills[0].metadata) == (bool(others), (), None)


def test_markdown_outside_the_skills_is_read_only_for_its_anchors(tmp_path):
    files = {"a/SKILL.md": PLAIN + "[x](../README.md#use) [y](../b.md)", "README.md": f"# Use\n\n{CONFLICT}"}
    library = load(write(tmp_path, files | {"b.md": ""}))
    assert (set(library.documents), library.problems) == ({"a/SKILL.md", "README.md"}, ())


@pytest.mark.parametrize(
    ("pattern", "excluded"),
    [
        ("vendor", {"vendor/a", "x/vendor/b.md"}),
        ("/vendor/", {"vendor/a"}),
        ("./vendor/**", {"vendor/a"}),
        ("**/vendor/*.md", {"x/vendor/b.md"}),
        ("*.md", {"x/vendor/b.md"}),
        ("vend", set()),
    ],
)
def test_exclude_patterns(pattern, excluded):
    assert set(filter(Config(exclude=(pattern,)).excludes, ["vendor/a", "x/vendor/b.md"])) == excluded


def test_a_config_of_comments_is_the_default(tmp_path):
    library = load(write(tmp_path, {"gpulore.yaml": "# strict: true\n"}))
    assert (library.config.strict, library.problems) == (False, ())


def test_an_excluded_skill_is_not_read(tmp_path):
    library = load(
        write(tmp_path, {"gpulore.yaml": "exclude: old", "old/SKILL.md": "\0", "a/SKILL.md": PLAIN})
    )
    assert ([skill.name for skill in library.skills], library.problems) == (["a"], ())


@settings(max_examples=150)
@given(
    path=st.sampled_from(sorted(FILES)),
    where=st.floats(0, 1),
    cut=st.integers(0, 40),
    junk=st.text("{}[]:,-&*!|>#'\"`^\\ \n\tx1é", max_size=5),
)
def test_damage_never_raises(tmp_path_factory, path, where, cut, junk):
    at = int(where * len(FILES[path]))
    files = FILES | {path: FILES[path][:at] + junk + FILES[path][at + cut :]}
    for problem in load(write(tmp_path_factory.getbasetemp() / "damaged", files)).problems:
        assert problem.path == path
        assert 1 <= problem.line <= files[path].count("\n") + 1
        assert problem.fix
