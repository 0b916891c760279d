"""The site in a real Chromium, served from a sub-folder as on a project's pages."""

import re
import shutil
import threading
from contextlib import closing
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gpulore.knowledge.library.loader import load
from gpulore.support.render import to_html
from gpulore.support.report import (
    Axis,
    Bars,
    Heading,
    Lane,
    Plot,
    Report,
    Series,
    Stretch,
    Table,
    Text,
    Timeline,
)
from tests.files import write
from tests.knowledge.publish.team import GUIDE_PAGE, SHA256

REAL_GUIDE = "gpu-measurement-validity.md"
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
pytestmark = pytest.mark.browser

PATIENCE_MS = 60_000  # a loaded machine must not fail a test
PHONE = (360, 740)
INDEX = "**/search_index.json"
EMPTY_INDEX = {"docs": []}
FIRST_HITS = {
    "clock": "gpu-measurement-validity.html#clocks-power-and-temperature",
    "side stream": "gpu-measurement-validity.html#timers",
    "dataloader": "data-and-storage.html#loader-workers-and-prefetch",
    "utilization": "gpu-system-bottlenecks/SKILL.html#low-gpu-utilization",
    "GPU at 30%": "gpu-system-bottlenecks/SKILL.html#low-gpu-utilization",
    "synchronization": "host.html#hidden-synchronisation",
    "p99": "serving-under-load.html#percentiles-and-goodput",
    "warmup": "gpu-measurement-validity.html#warm-up",
    "noisy timings": "gpu-measurement-validity.html#timing-traps",
    "record_stream": "data-and-storage.html#copies-to-the-gpu",
    "garbage coll": "host.html#garbage-collection",
    "tokens per second": "inference-benchmark-method.html#what-to-report",
    "candidate-as-gate": "rules/candidate-as-gate.html",
}
# The theme shows each page's title above its best section, so the first hit is the link that Enter opens.
FIRST_HIT = """() => [...document.querySelectorAll(".md-search-result__item:first-child > a")]
  .sort((a, b) => b.firstChild.dataset.mdScore - a.firstChild.dataset.mdScore)[0]?.href"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        options = ["--disable-background-networking", "--disable-gpu"]
        with closing(driver.chromium.launch(executable_path=path, args=options)) as chromium:
            yield chromium


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """The address at which the folder of all the sites is served."""
    folder = tmp_path_factory.getbasetemp()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def tabs(browser, origin):
    """A tab for each set of options, with its list of faults. Tests share them, since a new one is slow."""

    @cache
    def tab(**options):
        page, faults = browser.new_page(has_touch=True, reduced_motion="reduce", **options), []
        page.set_default_timeout(PATIENCE_MS)

        def refuse(route):
            faults.append(route.request.url)
            route.abort()

        page.route(re.compile(f"^(?!file:|{re.escape(origin)})"), refuse)
        page.on("pageerror", lambda error: faults.append(error.message))
        # The content policy stops a request before it can be routed, and says so here; so does a 404.
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        return page, faults

    return tab


@pytest.fixture
def visit(tabs, origin, tmp_path_factory):
    """Open a page. The test fails on an outside request (which is never sent), a 404 or a script's error."""
    opened = []

    def open_page(site, path, *, size=(1400, 900), searches=False, from_disk=False, **options):
        page, faults = tabs(**options)
        opened.append((page, faults))
        page.set_viewport_size({"width": size[0], "height": size[1]})
        if not searches:  # each page would index the whole site as it opens
            page.route(INDEX, lambda route: route.fulfill(json=EMPTY_INDEX))
        served = f"{origin}{site.relative_to(tmp_path_factory.getbasetemp()).as_posix()}"
        page.goto(f"{site.as_uri() if from_disk else served}/{path}")
        return page

    yield open_page
    for page, faults in opened:
        page.goto("about:blank")
        page.unroute(INDEX)
        found, faults[:] = faults[:], []
        assert found == []


@pytest.fixture(scope="module")
def real_guide(root):
    return next(reference for reference in load(root).references if reference.file.endswith(REAL_GUIDE))


def card_of(page):
    return page.locator("[role=dialog][aria-label='What stands behind this claim']")


def marker_of(page, claim):
    """A claim's marker, once the page's script has made the card that it opens."""
    card_of(page).wait_for(state="attached")
    return page.locator(f"[data-claim={claim}]")


def search(page, words):
    page.get_by_role("textbox", name="Search").click()
    page.get_by_role("textbox", name="Search").fill(words)
    page.keyboard.press("End")  # the theme searches when a key comes up
    return page.locator(".md-search-result__link")


def test_the_first_hit_for_a_word_or_a_symptom_is_its_section(visit, real_site):
    page = visit(real_site, "index.html", searches=True)
    found = {}
    for words, expected in FIRST_HITS.items():
        expect(search(page, "")).to_have_count(0)
        expect(search(page, words).first).to_be_visible()
        found[words] = page.evaluate(FIRST_HIT)[-len(expected) :]
    assert found == FIRST_HITS


def test_the_front_page_leads_from_a_symptom_to_its_guide(visit, real_site):
    page = visit(real_site, "index.html", size=(1280, 720))
    row = page.get_by_role("row", name="GPU utilization is low")
    expect(row).to_be_in_viewport()
    row.get_by_role("link").click()
    expect(page.locator("h2:target")).to_contain_text("Low GPU utilization")


def test_a_hit_marks_the_word_and_opens_its_section(visit, real_site, real_guide):
    page = visit(real_site, "index.html", searches=True)
    address = real_guide.file.replace(".md", ".html#")
    hit = search(page, "do_bench").and_(page.locator(f"[href*='{address}']:visible")).first
    expect(hit.locator("mark").first).to_have_text("do_bench")
    hit.click()
    expect(page.locator("h1")).to_contain_text(real_guide.title)
    expect(page.locator(":target")).to_be_in_viewport()


def test_search_finds_a_word_in_a_script_without_spaces(visit, team_site):
    expect(search(visit(team_site, "index.html", searches=True), "重要").first).to_contain_text("Usage")


def test_links_lead_from_the_manual_to_the_guide_to_a_source_and_back(visit, team_site):
    page = visit(team_site, "docs/usage.html")
    page.get_by_role("link", name="the cache").click()
    expect(page.locator("h2:target")).to_contain_text("Cache state")
    marker_of(page, "flush").click()
    card_of(page).get_by_role("link", name="About this source").click()
    source = page.locator("section:has(h2:target)")
    expect(source).to_contain_text(SHA256)
    source.get_by_role("link", name="flush").click()
    expect(page.locator("[data-claim=flush]:target")).to_be_in_viewport()
    page.wait_for_timeout(300)
    expect(card_of(page)).to_be_hidden()


def test_pointing_at_a_claim_shows_its_source_and_plot(visit, team_site):
    page = visit(team_site, GUIDE_PAGE)
    card = card_of(page)
    expect(card).to_be_hidden()
    page.locator("[data-claim=flush]").hover()
    expect(card).to_contain_text("Pinned: Timer 1.2.0, src/timer/testing.py, bench.")
    expect(card.get_by_role("img")).to_be_visible()
    page.keyboard.press("Escape")
    expect(card).to_be_hidden()
    page.locator("[data-claim=nine]").click()
    expect(card).to_contain_text("never a threshold")
    expect(card.get_by_role("img")).to_have_count(0)
    page.locator("h1").click()
    expect(card).to_be_hidden()


@pytest.mark.parametrize("options", [{}, {"java_script_enabled": False}])
def test_the_keyboard_reaches_a_claims_note_with_or_without_scripts(visit, team_site, options):
    page = visit(team_site, GUIDE_PAGE, **options)
    page.locator("[data-claim=clocks]").press("Enter")
    expect(page.locator("li:target")).to_contain_text("Unverified, source not pinned")


def test_a_phone_never_scrolls_sideways_and_can_tap_a_claim(visit, real_site, real_guide):
    page = visit(real_site, "index.html", size=PHONE)
    home = page.url.removesuffix("index.html")
    records = [path.relative_to(real_site).as_posix() for path in real_site.glob("knowledge/evidence/*.html")]
    guide = real_guide.file.replace(".md", ".html")
    for path in ("index.html", "docs/skill-coverage.html", "knowledge/sources.html", *records[:1], guide):
        page.goto(home + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE[0], path
    page.locator("[data-claim]").first.tap()
    expect(card_of(page)).to_be_in_viewport(ratio=0.99)


PLOT_FAULTS = """() =>
[...document.querySelectorAll("figure svg")].filter(svg => svg.clientWidth).map(svg => {
  const { width } = svg.viewBox.baseVal, edge = svg.getBoundingClientRect();
  const faulty = [...svg.querySelectorAll("text")].filter(text => {
    const box = text.getBoundingClientRect();
    const size = parseFloat(getComputedStyle(text).fontSize) * edge.width / width;
    return size < 11 || box.width && (box.left < edge.left - 1 || box.right > edge.right + 1);
  });
  return faulty.map(text => text.textContent);
})"""
# Opens the tallest pop-ups, those of probed claims, with their markers at various heights in the window.
POPUP_FAULTS = """() => [...document.querySelectorAll(".gl-probed > a[id]")].flatMap((marker, index) => {
  marker.scrollIntoView({ block: ["center", "start", "center", "end"][index % 4], inline: "center" });
  marker.dispatchEvent(new MouseEvent("click", { detail: 1, cancelable: true }));
  const card = document.querySelector(".gl-popover"), box = card.getBoundingClientRect();
  const inside = box.top >= 0 && box.left >= 0 && box.bottom <= innerHeight && box.right <= innerWidth;
  return inside && box.height && card.scrollHeight <= card.clientHeight + 1 ? [] : [marker.dataset.claim];
})"""
# Closes the open pop-up, opens it by keyboard, scrolls its marker to the window's foot, and clicks that.
STAYS_IN_AFTER_A_SCROLL = """() => {
  const click = marker => marker.dispatchEvent(new MouseEvent("click", { detail: 1, cancelable: true }));
  const marker = document.querySelector("[data-claim=placement]");
  click(marker);
  marker.scrollIntoView({ block: "start" });
  marker.dispatchEvent(new KeyboardEvent("keyup", { key: "Tab" }));
  marker.scrollIntoView({ block: "end" });
  click(marker);
  const box = document.querySelector(".gl-popover").getBoundingClientRect();
  return box.height > 0 && box.top >= 0 && box.bottom <= innerHeight;
}"""
SCREENS = pytest.mark.parametrize("size", [(390, 844), (1280, 720)])


def assert_plots_are_legible(page):
    plots = page.evaluate(PLOT_FAULTS)
    assert plots
    assert [text for plot in plots for text in plot] == []


def in_both_schemes(page):
    """Switch the system's colours, and wait for the page to follow."""
    for scheme, theme in (("dark", "slate"), ("light", "default")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_attribute("data-md-color-scheme", theme)
        yield scheme


@SCREENS
def test_plots_are_legible_and_popups_whole(visit, real_site, real_guide, size):
    page = visit(real_site, real_guide.file.replace(".md", ".html"), size=size)
    assert page.locator(".gl-probed > a[id]").count() >= 10
    for _ in in_both_schemes(page):
        assert page.evaluate(POPUP_FAULTS) == []
        page.keyboard.press("Escape")
        page.locator("[data-claim=placement]").first.click()
        assert_plots_are_legible(page)
    assert page.evaluate(STAYS_IN_AFTER_A_SCROLL)
    card_of(page).get_by_role("link", name="H200 record").first.click()
    expect(page.locator("#placement:target ~ figure svg:visible").first).to_be_in_viewport()
    for _ in in_both_schemes(page):
        assert_plots_are_legible(page)


@SCREENS
def test_a_reports_plots_are_legible_and_it_carries_the_sections_that_it_links(
    cli, visit, root, tmp_path, size
):
    cli("probe", "--from", root / "knowledge/evidence/h200-2.json", "--html", tmp_path / "report.html")
    page = visit(tmp_path, "report.html", size=size, from_disk=True)
    page.evaluate("document.body.style.background = 'Canvas'")  # what shows through it, as a colour to read
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert_plots_are_legible(page)
        assert_is_readable(page, scheme, "p, td, figure text")
    page.locator("a", has_text="#order-and-pairing").first.click()
    expect(page.locator(":target h3").first).to_have_text("Order and pairing")


def test_a_reports_excerpts_keep_their_labels_and_links(visit, tmp_path):
    report = Report("A", [Text(f"See {REAL_GUIDE}#false-speed-ups and {REAL_GUIDE}#timing-traps.")])
    write(tmp_path, {"report.html": to_html(report)})
    page = visit(tmp_path, "report.html", from_disk=True)
    page.get_by_role("link", name="unverified", exact=True).click()
    expect(page.locator(":target")).to_contain_text("source not pinned: robust-kbench")
    expect(page.locator(":target")).to_be_in_viewport()
    expect(page.get_by_role("heading", name="Cache state")).to_be_hidden()
    page.get_by_role("link", name="cache state", exact=True).click()
    expect(page.get_by_role("heading", name="Cache state")).to_be_in_viewport()
    targets = "[...document.links].filter(link => !document.getElementById(link.hash.slice(1))).map(String)"
    assert page.evaluate(targets) == []


@pytest.mark.parametrize(
    "command", ["ncu unfused.csv fused.csv", "explain baseline.json.gz candidate.json.gz"]
)
def test_a_report_cuts_no_column_on_a_phone_or_a_tablet(cli, visit, root, tmp_path, command):
    name, *files = command.split()
    cli(name, *(root / "examples/recorded" / file for file in files), "--html", tmp_path / "report.html")
    page = visit(tmp_path, "report.html", from_disk=True)
    hidden = "[...document.querySelectorAll('.table')].map(each => each.scrollWidth - each.clientWidth)"
    for width in (360, 390, 540, 768):
        page.set_viewport_size({"width": width, "height": 800})
        assert set(page.evaluate(hidden)) == {0}, width


@SCREENS
def test_long_names_and_figures_stay_within_a_report(visit, tmp_path, size):
    names, huge = ["W" * 44, "m@" * 30, "b" * 80, "核" * 40, "<=>" * 20], 123_456_789_012
    series = [Series(name, [(-huge, 1e-9), (huge, huge)], "dots") for name in names]
    marks = [(name, huge) for name in names[:2]]
    blocks = [
        Heading("/a" * 60),
        Table(["Kernel", "Time", "Verdict"], [[name, "1.50 ms", "faster"] for name in names]),
        Table([], [["Commit", "0123456789" * 4]]),
        Bars(names[0], "tokens/s", names, [("s", [huge, -huge, 1, None, 0.5])]),
        Plot(names[1], Axis(names[2]), Axis(names[3]), series, marks, marks),
        Timeline(names[2], "µs", huge, [Lane(name, [Stretch(0, huge, name, name)]) for name in names], names),
    ]
    write(tmp_path, {"report.html": to_html(Report(names[1], blocks))})
    page = visit(tmp_path, "report.html", size=size, from_disk=True)
    assert_plots_are_legible(page)
    widths = page.evaluate("[...document.querySelectorAll('html, .table')].map(each => each.scrollWidth)")
    assert max(widths) <= size[0]


def test_the_site_opens_from_a_disk(visit, team_site):
    page = visit(team_site, "index.html", from_disk=True)
    page.locator(".gl-card").get_by_role("link", name="Flushing caches").click()
    page.wait_for_url(f"**/{GUIDE_PAGE}")
    marker_of(page, "flush").click()
    expect(card_of(page)).to_have_css("position", "absolute")


def test_the_page_for_a_wrong_address_needs_no_other_file(visit, team_site):
    page = visit(team_site, "404.html")
    expect(page.locator("header")).to_have_css("background-color", "rgb(17, 32, 46)")


CONTRAST = """selector => {
  const canvas = document.createElement("canvas").getContext("2d");
  const light = (...layers) => {
    for (const colour of layers) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(v => (v / 255) ** 2.2);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const page = getComputedStyle(document.body).backgroundColor;
  const ratios = [...document.querySelectorAll(selector)].map(element => {
    const style = getComputedStyle(element);
    const [back, text] = [light(page, style.backgroundColor), light(style.color)];
    return Math.max(back, text) / Math.min(back, text);
  });
  return [light(page), ratios];
}"""


def assert_is_readable(page, scheme, selector):
    lightness, ratios = page.evaluate(CONTRAST, selector)
    assert (lightness < 0.2) == (scheme == "dark")
    assert min(ratios) >= 4.5


def test_the_page_follows_the_system_and_stays_readable(visit, team_site):
    page = visit(team_site, GUIDE_PAGE)
    for scheme in in_both_schemes(page):
        assert_is_readable(page, scheme, "article > p, .gl-badge, .gl-number, figure text")


def test_nothing_in_a_hostile_base_runs_or_asks_another_host(visit, hostile_site):
    page = visit(hostile_site, "index.html", searches=True)
    home = page.url.removesuffix("index.html")
    assert page.evaluate("window.injected") is None
    for path in ("docs/hostile.html", "knowledge/sources.html", "knowledge/evidence/h100.html", GUIDE_PAGE):
        page.goto(home + path)
        assert page.evaluate("window.injected") is None, path
    page.locator("[data-claim=clocks]").click()
    expect(card_of(page)).to_contain_text("<script>window.injected=1</script>")
    expect(search(page, "injected").first).to_be_visible()
    assert page.evaluate("window.injected") is None
