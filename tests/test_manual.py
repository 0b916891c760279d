"""Each page of the manual opens with a sentence and then an example, which runs as it is printed.

The opening is all that stands above the first `##` heading. Its `sh` and `console` blocks run in a copy of
the checkout, with no GPU, and must print what is shown; `...` stands for any text. A command that fails ends
in `# exits 1`. A Python block whose first line is `# NAME.py` is saved under that name, and one that imports
gpulore is run.
"""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from tests.files import git

GENERATED = ROOT / "docs/skill-coverage.md"
PAGES = {
    page.name: page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if page != GENERATED
}
NOT_RUN = {
    "architecture.md": "its commands are the Makefile's, which CI runs",
    "pins.md": "it downloads a source",
    "ranks.md": "it needs two GPUs",
    "site.md": "tests/knowledge/publish builds this site",
    "tutorial.md": "tests/knowledge/pins/test_tutorial.py runs the whole page",
}
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.S | re.M)
LINE = r"(?:.*\\\n)*.+"  # with those that continue it


def opening(page):
    return page.read_text("utf-8").partition("\n## ")[0]


def commands(page):
    """Each shell command of the page's opening, with the output that is shown for it."""
    for language, body in BLOCK.findall(opening(page)):
        if language == "console":
            yield from re.findall(rf"^\$ ({LINE})\n((?:(?!\$ ).*\n)*)", body, re.M)
        elif language == "sh" and not body.startswith(("pip install", "make ")):  # CI does these itself
            yield from ((command, "") for command in ([body] if "<<" in body else re.findall(LINE, body)))
        elif language == "python" and (name := re.match(r"# (\w+\.py)\n", body)):
            yield f"cat > {name[1]} <<'END'\n{body}END", ""
        elif language == "python" and "import gpulore" in body:
            yield shlex.join([sys.executable, "-c", body]), ""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    copy = tmp_path_factory.mktemp("manual") / "checkout"
    for folder in ("docs", "examples", "knowledge", "skills"):
        shutil.copytree(ROOT / folder, copy / folder)
    for command in ("init", "add .", "commit --message Start"):
        git(copy, *command.split())
    return copy


@pytest.fixture
def run(cli, checkout, monkeypatch):
    """Run a command, and return its exit status and output. gpulore runs in this process, to save time."""
    monkeypatch.chdir(checkout)
    for name in ("HOME", "CLAUDE_CONFIG_DIR", "TMPDIR", "GPULORE_CACHE"):
        monkeypatch.setenv(name, str(checkout.parent))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    for name in ("AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"):
        monkeypatch.setenv(f"GIT_{name}", "reader")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")

    def run(command):
        if ours := re.fullmatch(r"(?:time )?gpulore ([^>]*)", command.replace("\\\n", "")):
            result = cli(*shlex.split(ours[1], comments=True))
            return result.exit_code, result.output
        if command.startswith("cd "):
            monkeypatch.chdir(subprocess.getoutput(f"{command} && pwd"))
            return 0, ""
        return subprocess.getstatusoutput(re.sub("^gpulore", f"{sys.executable} -m gpulore", command))

    return run


@pytest.mark.parametrize("name", PAGES)
def test_it_says_what_it_is_for_and_then_gives_an_example(name):
    first_paragraph = opening(PAGES[name]).split("\n\n")[1]
    assert re.match(r"(?!```)[`\[]*\w", first_paragraph)
    assert BLOCK.search(opening(PAGES[name]))


@pytest.mark.parametrize("name", PAGES)
def test_its_first_example_runs_and_prints_what_is_shown(name, run):
    if name in NOT_RUN:
        pytest.skip(NOT_RUN[name])
    example = list(commands(PAGES[name]))
    assert any("gpulore" in command for command, _ in example)
    for command, shown in example:
        status, output = run(command)
        assert status == (1 if command.endswith("# exits 1") else 0), output
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("..."))
        assert re.search(pattern, " ".join(output.split())), output
