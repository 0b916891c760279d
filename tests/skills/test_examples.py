"""Every block of code in a skill is run, on the GPU where it needs one, but for those in NOT_RUN."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from markdown_it import MarkdownIt

import gpulore

SKILLS = Path(__file__).parents[2] / "skills"
# A shell block that starts one of these programs is only parsed.
NOT_RUN = {
    "nsys": "our GPU machines do not have Nsight Systems",
    "sudo": "a test may not change a GPU's clocks",
    "vllm": "it needs a running server and a model's weights",
}


class Block(NamedTuple):
    page: str
    line: int
    language: str
    file: str | None  # from title="...": the name under which the reader saves it
    code: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def is_run(self):
        return not (self.language == "sh" and NOT_RUN.keys() & set(re.findall(r"(?m)^\S+", self.code)))

    @property
    def needs_gpu(self):
        return self.language != "python" or re.search(r'"cuda"|\.cuda\(\)|cupy', self.code) is not None


def _blocks():
    for page in sorted(SKILLS.rglob("*.md")):
        for token in MarkdownIt().parse(page.read_text("utf-8")):
            if token.type in ("fence", "code_block") and token.info != "text":
                language, file = re.fullmatch(r'(\w*)(?: title="(.+)")?', token.info).groups()
                if not (file or "").startswith("experiments/"):  # the probe runs those
                    line = token.map[0] + 1
                    yield Block(page.relative_to(SKILLS).as_posix(), line, language, file, token.content)


BLOCKS = list(_blocks())


def _is_named_by_a_command(block):
    commands = (other.code for other in BLOCKS if other.page == block.page and other.language == "sh")
    return block.file is not None and any(block.file in code for code in commands)


def _run(block):
    """Save a block in the current folder and run it, unless a command on its page does that."""
    if block.language == "sh":
        prelude = f'gpulore() {{ "{sys.executable}" -m gpulore "$@"; }}\n'
        subprocess.run(["bash", "-euc", prelude + block.code], check=True, timeout=300)
        return
    file = Path(block.file or f"line_{block.line}.py")
    file.write_text(block.code, "utf-8")
    if not _is_named_by_a_command(block):
        runpy.run_path(str(file.resolve()), run_name="__main__")  # in this process, to import torch once


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(gpulore.__file__).parents[1]), prepend=os.pathsep)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.mark.skipif(sys.platform != "linux", reason="the guides' commands are for Linux")
@pytest.mark.parametrize("block", [block for block in BLOCKS if not block.needs_gpu], ids=str)
def test_a_block_runs_without_a_gpu(block):
    for library in re.findall(r"(?m)^import (torch|jax)$", block.code):
        pytest.importorskip(library)
    _run(block)


@pytest.mark.gpu
@pytest.mark.parametrize("page", sorted({block.page for block in BLOCKS if block.needs_gpu and block.is_run}))
def test_the_other_blocks_of_a_page_run_in_order_on_a_gpu(page):
    for block in BLOCKS:
        if block.page == page and block.needs_gpu and block.is_run:
            _run(block)


@pytest.mark.parametrize("block", [block for block in BLOCKS if block.needs_gpu], ids=str)
def test_a_block_that_needs_a_gpu_or_is_not_run_is_well_formed(block):
    if block.language == "python":
        compile(block.code, str(block), "exec")
    elif block.language == "sh":
        subprocess.run(["bash", "-n"], input=block.code, text=True, check=True)
    else:
        assert _is_named_by_a_command(block), "no command builds this block"


def test_the_open_loop_reports_a_run_in_which_every_request_fails(capsys):
    block = next(block for block in BLOCKS if block.file == "open_loop.py")
    _run(block._replace(code=block.code.replace("await asyncio.sleep(0.01)", "raise ConnectionError")))
    assert capsys.readouterr().out.count("failed 200 of 200") == 2


def test_review_has_no_warning_for_any_block(cli, tmp_path):
    for number, block in enumerate(block for block in BLOCKS if block.language == "python"):
        (tmp_path / f"block_{number}.py").write_text(block.code, "utf-8")
    result = cli("review", tmp_path, "--strict")
    assert result.exit_code == 0, result.output


def test_ncu_is_always_told_to_leave_the_clocks_alone():
    commands = [line for block in BLOCKS for line in re.findall(r"(?m)^ncu (?!--import).*", block.code)]
    assert commands
    assert [command for command in commands if "--clock-control none" not in command] == []


def test_every_skill_has_a_whole_example():
    assert {
        block.page for block in BLOCKS if block.page.endswith("SKILL.md") and block.language == "python"
    } == {f"{skill.name}/SKILL.md" for skill in SKILLS.iterdir()}


def test_the_measured_tables_are_those_of_the_records():
    tables = runpy.run_path(str(SKILLS.parent / "tools/benchmarks/guide_tables.py"))
    assert [file.name for file, _ in tables["stale"]()] == []
