"""The tutorial's commands, run as they are printed, against a stand-in for Triton on a loopback index."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

TESTING = """def do_bench(fn):
    for _ in range(3):
        # we clear the L2 cache before each run
        cache.zero_()
        fn()
"""


def test_the_tutorial_leads_from_nothing_to_a_measured_and_a_pinned_claim_on_a_site(root, server, tmp_path):
    pytest.importorskip("material")
    later = TESTING.replace("cache.zero_()", "runtime.driver.active.clear_cache(cache)")
    server.add_wheel("triton", "3.2.0", {"triton/testing.py": TESTING})
    server.add_wheel("triton", "3.5.1", {"triton/testing.py": later})
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (root / "docs" / "tutorial.md").read_text(), re.S | re.M)
    script = "".join(body for language, body in blocks if language == "bash")
    script = re.sub(r"^(.*)  # exits 1$", r"\1 && exit 9 || test $? = 1", script, flags=re.M)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=tmp_path,
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
        check=False,
    )

    assert done.returncode == 0, done.stdout + done.stderr
    guide = (tmp_path / "our-skills/skills/gpu-timing/references/samples.md").read_text()
    for shown in (body for language, body in blocks if language == "text"):
        assert shown.rstrip() in done.stdout + guide
    assert "claim-reworded" in done.stdout
    (page,) = (
        page
        for page in (tmp_path / "our-skills" / "site").rglob("*.html")
        if "references/samples" in str(page)
    )
    assert "every timed run" in page.read_text()
    assert all(words in page.read_text() for words in ("Triton 3.2.0", "reproduced on a CPU", "<svg"))
