"""The skills that ship agree with the tools that they describe."""

import json
import re
import shlex
from itertools import takewhile

import pytest

from gpulore.bench.probe.registry import CHECK_IDS
from gpulore.cli import main
from gpulore.knowledge.library.loader import load_sound
from gpulore.support.guide import GuideClaim


@pytest.fixture(scope="module")
def library(root):
    return load_sound(root)


@pytest.mark.parametrize("section", sorted({claim.section for claim in GuideClaim}))
def test_every_section_that_a_warning_names_is_in_a_guide(library, section):
    file, _, anchor = section.partition("#")
    [guide] = [reference.document for reference in library.references if reference.file.endswith(f"/{file}")]
    assert guide.has_anchor(anchor)


def test_every_probe_check_is_bound_to_a_claim(library):
    assert {claim.check for claim in library.claims.values()} - {None} == {*CHECK_IDS, *library.experiments}


def test_every_skill_has_tasks_and_questions_that_should_and_should_not_trigger_it(library, root):
    for skill in library.skills:
        evals = json.loads((root / skill.path_of("evals/evals.json")).read_bytes())["evals"]
        assert any(task.get("answer") and task["files"] for task in evals)
        assert {task.get("should_trigger") for task in evals} >= {True, False}


def test_every_command_and_flag_that_is_shown_exists(root):
    pages = [root / "README.md", *root.glob("docs/*.md"), *root.glob("skills/**/*.md")]
    shown = [
        (page.name, shlex.split(command, comments=True))
        for page in pages
        for command in re.findall(
            r"(?m)(?:`|^\$ |^(?=gpulore \S+ +-))gpulore ([a-z]+[^`\n\\]*)", page.read_text("utf-8")
        )
    ]
    assert shown
    for page, (name, *words) in shown:
        ours = takewhile(lambda word: word != "--", words)  # the rest are the user's script's
        command = main.get_command(None, name)
        assert command, f"{page}: no command {name}"
        flags = {
            "--help",
            *(flag for option in command.params for flag in option.opts + option.secondary_opts),
        }
        assert {word.partition("=")[0] for word in ours if word.startswith("--")} <= flags, f"{page}: {name}"
