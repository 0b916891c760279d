import json
import re
import socket
import subprocess
import sys
import time
from html.parser import HTMLParser
from http.client import HTTPConnection
from urllib.parse import unquote, urlsplit
from urllib.request import urlopen

import jsonschema
import pytest

from gpulore.cli import main
from gpulore.knowledge.library.loader import load
from gpulore.knowledge.markdown.parse import read_document
from gpulore.knowledge.yaml.schema import read_schema
from gpulore.support.rules import all_rules
from tests.files import snapshot, write
from tests.knowledge.publish.team import GUIDE, GUIDE_PAGE, add_record, add_to_guide, commit, edit, settle

pytest.importorskip("material")

from gpulore.knowledge.publish.site import build as builder
from gpulore.knowledge.publish.site import contents
from gpulore.knowledge.publish.site.settings import read_settings


class Html(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text("utf-8"))
        self.ids = {attributes["id"] for _, attributes in self.tags if "id" in attributes}

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def addresses(self):
        return [(tag, found[key]) for tag, found in self.tags for key in ("href", "src") if key in found]


def pages_of(site):
    return {path: Html(path) for path in site.rglob("*.html") if path != site / "404.html"}


@pytest.mark.parametrize("which", ["real_site", "team_site", "hostile_site"])
def test_every_link_and_anchor_resolves_and_only_links_leave_the_site(request, which):
    pages = pages_of(request.getfixturevalue(which))
    links = {(path.parent, path, *found) for path, page in pages.items() for found in page.addresses()}
    for folder, path, tag, address in links:
        scheme, host, file, _, anchor = urlsplit(address)
        if scheme or host:
            assert (tag, scheme) in {("a", "https"), ("a", "http"), ("a", "mailto"), ("img", "data")}, path
            continue
        target = (folder / unquote(file)).resolve() if file else path
        assert target in pages or target.is_file(), (path, address)
        assert not anchor or unquote(anchor) in pages[target].ids, (path, address)


def test_this_repositorys_site_is_complete(real_site, root):
    library = load(root)
    for reference in library.references:
        page = Html(real_site / reference.file.replace(".md", ".html"))
        assert reference.document.anchors <= page.ids
        assert {f"claim:{marker.id}" for marker in reference.document.markers} <= page.ids
        assert (real_site / reference.file).read_text("utf-8") == reference.document.text
    assert {f"source:{id}" for id in library.sources} <= Html(real_site / "knowledge/sources.html").ids
    assert all((real_site / evidence.path).with_suffix(".html").exists() for evidence in library.evidence)
    rules = {"index", *(rule.name for rule in all_rules())}
    assert {path.stem for path in real_site.glob("gpulore/rules/*.html")} == rules
    commands = Html(real_site / "gpulore/commands.html")
    assert {f"gpulore-{name}" for name in main.list_commands(None)} <= commands.ids
    assert "--source-revision REV" in commands.text
    assert json.loads((real_site / "schemas/metadata.schema.json").read_bytes()) == read_schema("metadata")
    jsonschema.validate(json.loads((real_site / builder.MANIFEST).read_bytes()), read_schema("site"))


def test_every_pinned_claim_here_shows_its_lines_a_link_and_its_command(real_site):
    pages = "".join(path.read_text("utf-8") for path in real_site.glob("skills/**/*.html"))
    notes = re.findall(r'<li id="claim:([^"]+)" class="gl-pinned"(.*?)</li>', pages, re.DOTALL)
    assert len(notes) > 100
    for claim, note in notes:
        assert re.search(rf'\b(lines?|pages?) \d.*gpulore cite {claim} --show.*href="https', note, re.DOTALL)


def test_this_repositorys_menu_names_only_pages_that_exist(root):
    assert [
        path for path in contents.paths_in(read_settings(root).manual) if not (root / path).exists()
    ] == []


def test_a_rules_page_names_the_file_to_edit_and_gives_the_fix_before_the_details(real_site):
    page = (real_site / "gpulore/rules/candidate-as-gate.html").read_text("utf-8")
    assert re.search(r'id="example".*class="filename">\S+\.md<.*id="instead".*these phrases', page, re.DOTALL)


def test_runs_of_one_card_have_different_names_and_link_their_check(build, team):
    add_record(team, "again")
    add_record(team, "limited", power_limit_w=200)
    site = build(settle(team))
    guide = (site / GUIDE_PAGE).read_text("utf-8")
    names = dict(re.findall(r'evidence/(\w+)\.html#run-order">([^<]+)', guide))
    assert len(set(names.values())) == 3
    assert names["limited"].startswith("H100, 200 W limit")
    assert list(names) == ["again", "limited", "h100"]
    assert "gpulore cite flush --show" in guide


def test_a_record_links_the_guides_sections(real_site):
    record = Html(real_site / "knowledge/evidence/h100-1.html")
    assert any(address.endswith("validity.html#order-and-pairing") for _, address in record.addresses())


def test_a_sitemap_needs_the_sites_address(build, team, team_site):
    assert list(team_site.glob("sitemap*")) == []
    write(team, {"mkdocs.yml": "site_url: https://example.com/guides\n"})
    assert "<loc>https://example.com/guides/index.html</loc>" in (build(team) / "sitemap.xml").read_text()


def test_a_pages_size_does_not_follow_the_number_of_skills(build, tmp_path):
    def size_among(skills):
        for number in range(skills):
            text = f"---\nname: s{number}\ndescription: Tidy up.\n---\n# Tidy\n"
            write(tmp_path, {f"skills/s{number}/SKILL.md": text})
        return (build(tmp_path) / "skills/s0/SKILL.html").stat().st_size

    assert size_among(30) * 1.1 > size_among(100)


def test_many_references_fold_and_leave_the_front_page_to_their_skills(build, cli, tmp_path):
    skill = {"skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidy up.\n---\n# Tidy\n"}
    write(tmp_path, skill | {f"skills/tidy/references/{name}.md": "# Shelf\n" for name in "abcdefghijklmnop"})
    cli("adopt", tmp_path)
    site = build(tmp_path)
    front = Html(site / "index.html")
    assert sum(found.get("class") == "gl-card" for _, found in front.tags) == 1
    assert "No claims" in front.text
    for page in ("skills/tidy/SKILL.html", "docs/skill-coverage.html"):
        assert "<summary>16 references</summary>" in (site / page).read_text("utf-8")


def test_llms_txt_links_the_raw_markdown(team_site):
    text = (team_site / "llms.txt").read_text("utf-8")
    assert text.startswith("# team\n")
    assert f"- [Flushing caches]({GUIDE}): Status: candidate. Use when: A kernel is timed.\n" in text
    assert all((team_site / link.path).is_file() for link in read_document("llms.txt", text).links)


def test_the_guide_shows_its_status_and_the_plots(team_site):
    page = Html(team_site / GUIDE_PAGE)
    record = json.loads((team_site / "knowledge/evidence/h100.json").read_bytes())
    for expected in (
        "candidate",
        "not_run",
        "owner: kernels",
        *(check["summary"] for check in record["checks"]),
    ):
        assert expected in page.text
    assert "1 reproduced on H100" in page.text
    assert "4 unverified Pair" in page.text  # an author's figure gets no badge, whatever its check found
    assert {"probe:cache-state", "probe:run-order"} <= page.ids
    assert sum(found.get("role") == "img" for _, found in page.tags) >= 2


def test_coverage_is_a_picture_with_its_gaps(team_site):
    for name in ("docs/skill-coverage.html", "knowledge/searchspace-matrix.html"):
        cells = [found.get("class") for tag, found in Html(team_site / name).tags if tag == "td"]
        assert (cells.count("gl-covered"), cells.count("gl-gap")) == (2, 28)


def test_coverage_counts_the_sentences_without_a_label(team_site):
    assert "1 of 6" in Html(team_site / "docs/skill-coverage.html").text


def test_a_source_lists_the_claims_that_rest_on_it(team_site):
    text = " ".join(Html(team_site / "knowledge/sources.html").text.split())
    assert re.search(
        r"Timer 1\.2\.0 pinned .* The timer flushes by writing\..* The manual 550 unpinned", text
    )


def test_a_source_shows_only_a_claims_own_sentence_of_a_shared_cell(real_site):
    text = " ".join(Html(real_site / "knowledge/sources.html").text.split())
    assert "These are the bytes transferred between L2 and device memory. dram-bytes" in text
    assert "Cache hits are not in them" not in text


def test_a_claims_command_works_outside_a_checkout(cli, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    ours = cli("cite", "bytes-left-in-l2", "--show")
    assert ours.exit_code == 0
    assert re.search(r"validity\.md:\d+: Cache hits are not in them", ours.stdout)
    theirs = cli("cite", "flush", "--show")
    assert (theirs.exit_code, "run this in a checkout" in theirs.stderr) == (2, True)


def test_anchors_are_githubs(team_site):
    page = Html(team_site / "docs/usage.html")
    assert {"étape-1--do_bench", "étape-1--do_bench-1", "測定", "kept"} <= page.ids
    assert ("a", "../skills/timing/references/flushing.html#cache-state") in page.addresses()


def test_a_linked_file_gets_a_page_and_its_neighbours_do_not(team_site):
    assert "print('linked')" in Html(team_site / "files/tools/run.py.html").text
    assert "other.py" in Html(team_site / "files/tools.html").text
    assert not any(b"not linked" in data for data in snapshot(team_site).values())


def test_text_stays_text(hostile_site, hostile_base, team_site):
    def scripts(page):
        return sum(tag in ("script", "iframe", "link", "style", "object") for tag, _ in page.tags)

    most = max(map(scripts, pages_of(team_site).values()))
    for path, page in pages_of(hostile_site).items():
        assert not [key for _, found in page.tags for key in found if key.startswith("on")], path
        assert scripts(page) <= most, path
        assert sum(found.get("id") == "__config" for _, found in page.tags) == 1, path
    page = Html(hostile_site / "docs/hostile.html")
    for typed in ("<script>window.injected=1</script>", '--8<-- "secret.txt"', "{{ config.site_dir }}"):
        assert typed in page.text
    files = snapshot(hostile_site)
    assert not any(b"swordfish" in data for data in files.values())
    assert [name for name in files if name.endswith(".svg")] == ["assets/favicon.svg"]
    assert not (hostile_base / "ran").exists()


@pytest.mark.usefixtures("without_rule_pages")
def test_a_plain_skills_repository_gets_a_site_and_the_same_one_twice(cli, tmp_path):
    write(tmp_path, {".curated/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidy up.\n---\nNo title.\n"})
    assert cli("site", tmp_path).exit_code == 0
    first = snapshot(tmp_path)
    assert "Tidy up." in Html(tmp_path / "site/index.html").text
    assert "site/dot-curated/tidy/SKILL.html" in first
    assert json.loads(cli("site", tmp_path, "--format", "json").stdout)["out"] == str(tmp_path / "site")
    assert snapshot(tmp_path) == first


def test_a_broken_link_in_the_manual_stops_the_build(cli, team, tmp_path):
    write(tmp_path, {"outside.md": "private"})
    write(team, {".gitignore": ".env\n", ".env": "private"})
    commit(team, "Start")
    (team / "config.txt").symlink_to(".git/config")
    targets = [
        "gone.md",
        f"../{GUIDE}#gone",
        "../../outside.md",
        "../.env",
        "../.git/config",
        "../config.txt",
    ]
    write(team, {"docs/usage.md": "".join(f"[a]({target})\n" for target in targets)})
    result = cli("site", team, "--format", "json")
    found = [(finding["path"], finding["line"]) for finding in json.loads(result.stdout)["findings"]]
    assert (result.exit_code, found) == (1, [("docs/usage.md", line) for line in range(1, 7)])
    assert not (team / "site").exists()


@pytest.mark.usefixtures("without_rule_pages")
def test_a_rebuild_replaces_the_site_and_a_failure_leaves_it(cli, team, monkeypatch):
    write(team, {"docs/old.md": "# Old\n"})
    cli("site", team)
    (team / "docs/old.md").rename(team / "docs/new.md")
    before = snapshot(team)

    def fail(out, *_):
        write(out, {"index.html": "half"})
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(builder, "write_themed", fail)
        assert (cli("site", team).exit_code, snapshot(team)) == (2, before)
    assert cli("site", team).exit_code == 0
    assert [path.name for path in team.glob("site/docs/[on]*.html")] == ["new.html"]

    write(team, {"site/CNAME": "docs.example.com"})
    assert "CNAME was added" in cli("site", team).stderr
    add_to_guide(team, "An error.[^nothing]")
    before = snapshot(team)
    assert (cli("site", team).exit_code, snapshot(team)) == (1, before)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (".", "would replace"),
        ("..", "would replace"),
        ("docs", "among the files"),
        ("skills/timing/site", "among the files"),
        ("../theirs", "in use"),
        ("../link", "in use"),
        ("../theirs/index.html", "not a folder"),
    ],
)
def test_no_other_folder_is_ever_replaced(cli, team, tmp_path, out, message):
    write(tmp_path, {"theirs/index.html": "Theirs."})
    (tmp_path / "link").symlink_to("theirs")
    before = snapshot(tmp_path)
    result = cli("site", team, "--out", team / out)
    assert (result.exit_code, message in result.stderr, snapshot(tmp_path)) == (2, True, before)


def test_the_tree_cannot_choose_where_its_site_goes(cli, team, tmp_path):
    (team / "site").symlink_to(tmp_path / "elsewhere")
    assert (cli("site", team).exit_code, (tmp_path / "elsewhere").exists()) == (2, False)


def test_a_folder_without_skills_gets_no_site(cli, tmp_path):
    assert "no SKILL.md" in cli("site", tmp_path).stderr
    assert snapshot(tmp_path) == {}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("site_name: a\nsite_url: javascript:x\n", "mkdocs.yml:2: site_url is not an http"),
        ("site_name: [a]\n", "mkdocs.yml:1: site_name is not text"),
        ("nav: a.md\n", "mkdocs.yml:1: nav is not a list"),
        ("- a\n", "not a mapping"),
        ("site_name: a\nsite_name: b\n", "mkdocs.yml:2"),
    ],
)
def test_a_fault_in_the_settings_is_named(cli, team, text, message):
    write(team, {"mkdocs.yml": text})
    result = cli("site", team)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_the_preview_follows_edits_and_survives_an_error(team, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = tmp_path / "log"

    def page(path=GUIDE_PAGE):
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        try:
            connection.request("GET", f"/{path}")
            return connection.getresponse().read().decode()
        except ConnectionError:
            return ""
        finally:
            connection.close()

    def wait_for(text, read):
        deadline = time.monotonic() + 120
        while text not in read():
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)

    command = [sys.executable, "-m", "gpulore", "site", team, "--serve", "--port", str(port)]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            wait_for("Flushing caches", page)
            with urlopen(f"http://127.0.0.1:{port}/{GUIDE}") as raw:
                assert raw.headers["Content-Type"] == "text/markdown; charset=utf-8"
            assert "There is no page" in page("gone.html")
            add_to_guide(team, "A mistake.[^nothing]")
            wait_for("The last good site stays up", log.read_text)
            assert "Flushing caches" in page()
            edit(team, GUIDE, "A mistake.[^nothing]", "Mended.")
            settle(team)
            wait_for("Mended.", page)
        finally:
            server.terminate()
