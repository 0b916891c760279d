"""`gpulore review` as its users run it."""

import json
import subprocess
import sys

import pytest

FAULTY = """\
import time
import torch
x = torch.randn(64, 64, device="cuda")
(x @ x).cpu()
start = time.time()
y = x @ x
print({"took": time.time() - start})
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bench.py").write_text(FAULTY)
    return tmp_path


@pytest.fixture
def found(cli):
    def found(*arguments):
        findings = json.loads(cli("review", "--format", "json", *arguments).stdout)["findings"]
        return [(each["path"], each["line"], each["rule"]) for each in findings if each["severity"] != "note"]

    return found


def test_a_finding_shows_the_region_the_correction_and_the_claim(cli):
    result = cli("review", "bench.py", "--ignore", "single-sample")
    assert result.exit_code == 1
    assert result.stdout.startswith(
        "bench.py:7: error[stop-without-wait] the clock stops while the work of line 6"
    )
    assert "  6 | y = x @ x\n  + | torch.cuda.synchronize()\n  7 | print(" in result.stdout
    assert "claim: host-clock" in result.stdout
    assert result.stdout.endswith("Reviewed 1 file with 1 timed region. Found 1 error.\n")


def test_a_region_that_cannot_be_judged_is_listed_and_fails_strict(cli, folder):
    (folder / "bench.py").write_text(FAULTY.replace("y = x @ x", "elsewhere(x)"))
    result = cli("review")
    assert result.exit_code == 0
    assert result.stdout.startswith("bench.py:7: note[not-judged] line 6 calls code that could not be read")
    assert result.stdout.endswith("Could not judge 1 of them. Found 1 note.\n")
    assert cli("review", "--strict").exit_code == 1
    assert cli("review", "--strict", "--ignore", "not-judged").exit_code == 0


def test_every_reading_of_a_clock_gets_a_verdict(cli, folder):
    more = """\
print("started at", time.time(), y)
try:
    start = time.time()
    (x @ x).cpu()
    print(time.time() - start)
except OSError:
    print(time.time() - start)
if not torch.cuda.is_available():
    print(time.time() - start)
send(time.time())
if False:
    print(time.time() - start)
"""
    (folder / "bench.py").write_text(FAULTY + more)
    readings = json.loads(cli("review", "--format", "json").stdout)["readings"]
    assert {each["line"]: each["verdict"] for each in readings if each["reason"]} == {
        **dict.fromkeys((5, 7), "finding"),
        **dict.fromkeys((8, 10, 12, 14, 16), "sound"),
        **dict.fromkeys((17, 19), "not-judged"),
    }


def test_other_languages_are_counted_as_not_read(cli, folder):
    (folder / "bench.py").unlink()
    (folder / "install.sh").write_text("pip install torch\n")
    assert cli("review", "--strict").exit_code == 0
    assert cli("review", "--strict", "install.sh").exit_code == 1
    (folder / "bench.cu").write_text("cudaEventElapsedTime(&ms, start, stop);\n")
    result = cli("review")
    assert result.exit_code == 0
    assert "bench.cu:1: note[not-judged] it is CUDA C++" in result.stdout
    assert "2 files not read." in result.stdout
    assert cli("review", "--strict").exit_code == 1


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("bench.py", "if a: pass\n" + "elif a: pass\n" * 700 + FAULTY),
        ("a.ipynb", json.dumps({"cells": [{"cell_type": "code", "source": FAULTY + "print 1"}]})),
    ],
    ids=["nested too deeply", "a cell that does not parse"],
)
def test_code_that_could_not_be_read_fails_strict(cli, folder, name, code):
    (folder / name).write_text(code)
    result = cli("review", "--strict", name)
    assert (result.exit_code, "warning[unreadable-file]" in result.stdout) == (1, True)


def test_a_file_that_python_cannot_decode_is_named(cli, folder):
    (folder / "bench.py").write_text(FAULTY, "utf-16")
    assert "error[unreadable-file] Python cannot decode it" in cli("review").stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1"])
def test_fix_inserts_both_waits_once_and_keeps_the_files_form(cli, folder, encoding):
    wait = "torch.cuda.synchronize()\n"
    code = FAULTY.replace("y =", "durée =").replace(".cpu()", "")
    code = f"# coding: {encoding.removesuffix('-sig')}\n{code}"
    fixed = code.replace("start =", f"{wait}start =").replace("print", f"{wait}print")
    (folder / "bench.py").write_text(code, encoding, newline="\r\n")
    for _ in range(2):
        assert cli("review", "--fix").exit_code == 0
        assert (folder / "bench.py").read_bytes() == fixed.replace("\n", "\r\n").encode(encoding)


@pytest.mark.parametrize(
    "placing",
    [
        'x = torch.ones(4, device="cuda" if torch.cuda.is_available() else "cpu")',
        "x = torch.ones(4)\nif args.cuda:\n    x = x.cuda()",
        "x = torch.ones(4)\ntry:\n    x = x.cuda()\nexcept Exception:\n    pass",
        'def make(device="cuda"):\n    return torch.ones(4, device=device)\nx = make()',
    ],
)
def test_fix_keeps_a_script_running_without_a_gpu(cli, folder, placing):
    code = FAULTY.replace('x = torch.randn(64, 64, device="cuda")', placing)
    (folder / "bench.py").write_text(code)
    assert "inserted 2 waits" in cli("review", "--fix").stderr
    wait = "if torch.cuda.is_available():\n    torch.cuda.synchronize()\n"
    fixed = code.replace("start =", f"{wait}start =").replace("print", f"{wait}print")
    assert (folder / "bench.py").read_text() == fixed


JAX = """\
import time, jax
x = jax.numpy.ones(4)
(x @ x).block_until_ready()
t = time.time()
{}
print(time.time() - t)
"""


@pytest.mark.parametrize("work", ["y = x @ x", "for _ in range(5):\n    y = x @ x"])
def test_fix_waits_for_the_result_in_jax(cli, folder, work):
    (folder / "bench.py").write_text(JAX.format(work))
    assert cli("review", "--fix").exit_code == 0
    assert (folder / "bench.py").read_text() == JAX.format(f"{work}\njax.block_until_ready(y)")


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (FAULTY.replace("x @ x\nprint", "x @ x; print"), "begins its own line"),
        (FAULTY.replace("print", "if len(__name__) > 3: \\\n    print"), "begins its own line"),
        (
            FAULTY.replace("print", "@print\ndef f(took=print").replace("})", "})): pass"),
            "begins its own line",
        ),
        (FAULTY.replace("import torch", "from torch import randn").replace("torch.", ""), "not imported"),
        (FAULTY + "def f():\n    import torch\n", "not imported"),
        (FAULTY.replace('"cuda"', '"cuda:1" if args.gpu else "cpu"'), "without that device"),
        (JAX.format("while i < 5:\n    out[i] = x @ x\n    i += 1"), "may not have that name"),
        (JAX.format("y = x @ x\ndel y"), "may not have that name"),
        (JAX.format("for _ in range(n):\n    y = x @ x"), "may not have that name"),
        (JAX.format("if args.more:\n    y = x @ x"), "may not have that name"),
        (JAX.format("x @ x"), "no line for a wait"),
    ],
)
def test_fix_leaves_what_is_not_certain_and_says_why(cli, folder, code, reason):
    (folder / "bench.py").write_text(code)
    assert reason in cli("review", "--fix").stderr
    assert (folder / "bench.py").read_text() == code


def test_fix_reads_its_result_before_it_writes(cli, folder, monkeypatch):
    monkeypatch.setattr("gpulore.bench.review.fixing._doubt", lambda *_: "")
    code = FAULTY.replace("print", "if len(__name__) > 3: \\\n    print")
    (folder / "bench.py").write_text(code)
    assert "Left stop-without-wait on line 8" in cli("review", "--fix").stderr
    assert (folder / "bench.py").read_text() == code


def test_a_file_that_does_not_parse_is_reported_and_the_rest_go_on(found, folder):
    (folder / "a.py").write_text(FAULTY + "print 1\n")
    (folder / "a.ipynb").write_text('{"cells": "torch, %timeit"')
    assert found() == [
        ("a.ipynb", 1, "unreadable-file"),
        ("a.py", 8, "unreadable-file"),
        ("bench.py", 7, "stop-without-wait"),
    ]


def test_a_notebook_is_read_with_its_magics_and_placed_in_its_json(found, folder):
    cells = [
        "!pip install torch\n%matplotlib inline\nimport torch",
        "x = torch.ones(9, 9).cuda()\nx @ x",
        "%%bash\nls -l $HOME",
        "%timeit -n 10 -r 3 x @ x",
        "%timeit x @ x; torch.cuda.synchronize()",
        "%%time\ny = x @ x\ny = y @ y",
        "torch.cuda.synchronize()",
        "%%timeit\ny = x @ x\ntorch.cuda.synchronize()",
    ]
    text = json.dumps(
        {"cells": [{"cell_type": "code", "source": each.splitlines(True)} for each in cells]}, indent=1
    )
    (folder / "a.ipynb").write_text(text)
    lines = [
        text.split("\n")[line - 1].strip()
        for _, line, rule in found("a.ipynb")
        if rule == "stop-without-wait"
    ]
    assert lines == ['"%timeit -n 10 -r 3 x @ x"', '"%%time\\n",']


def test_the_blocks_of_a_page_are_one_program(found, folder):
    first, second = FAULTY.split("start =")
    (folder / "a.md").write_text(
        f"# A\n\n```python\n{first}```\n\n```py\nif ...\n```\n~~~python\nstart ={second}~~~\n"
    )
    assert found("a.md") == [("a.md", 16, "stop-without-wait")]


def test_helpers_in_the_projects_modules_are_followed_and_never_run(found, folder):
    helper = "import time\nopen('ran', 'w')\n"
    helper += "def timed(f):\n    t = time.time()\n    f()\n    {}\n    return time.time() - t\n"
    (folder / "tools").mkdir()
    (folder / "bench.py").write_text(
        "import torch\nfrom tools.clock import timed\n"
        "x = torch.ones(9).cuda()\n(x + x).cpu()\nprint(timed(lambda: x + x))"
    )
    (folder / "tools/clock.py").write_text(helper.format("pass"))
    assert found() == [("bench.py", 5, "stop-without-wait")]
    (folder / "tools/clock.py").write_text(helper.format("import torch; torch.cuda.synchronize()"))
    assert found() == []
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(
    ("comment", "rules"),
    [
        ("# gpulore: ignore stop-without-wait -- the launch is what is timed", []),
        ("# gpulore: ignore stop-without-wait", ["invalid-silence", "stop-without-wait"]),
        ("# gpulore: ignore wrong-unit, stop-without-wait -- as before", ["unused-silence"]),
        ("'# gpulore: ignore-file stop-without-wait -- only a string'", ["stop-without-wait"]),
    ],
)
def test_silences(found, folder, comment, rules):
    (folder / "bench.py").write_text(FAULTY.replace("print", f"{comment}\nprint"))
    assert [rule for _, _, rule in found()] == rules


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("ignore: [links]", 1),
        ("ignore: [stop-without-wait]", 0),
        ("exclude: [bench.py]", 0),
        ("ignor: [a]", 2),
    ],
)
def test_the_config_is_shared_with_check(cli, folder, setting, expected):
    (folder / "gpulore.yaml").write_text(f"format: 1\n{setting}\n")
    assert cli("review", "bench.py").exit_code == expected


def test_check_accepts_the_rules_of_review_in_the_config(cli, folder):
    (folder / "gpulore.yaml").write_text("format: 1\nignore: [single-sample]\n")
    (folder / "a").mkdir()
    (folder / "a/SKILL.md").write_text("---\nname: a\ndescription: Use it to time a kernel.\n---\n# A\n")
    assert cli("check").exit_code == 0


def test_sarif_doubles_braces(cli):
    results = json.loads(cli("review", "--format", "sarif").stdout)["runs"][0]["results"]
    assert 'print({{"took": time.time() - start}})' in results[-1]["message"]["text"]


@pytest.mark.parametrize("arguments", [["missing.py"], ["--select", "no-warmup"], ["--run"], ["--run", "."]])
def test_bad_usage_is_refused(cli, arguments):
    assert cli("review", *arguments).exit_code == 2


def test_it_starts_without_torch_or_the_documentation_tools():
    command = [sys.executable, "-X", "importtime", "-m", "gpulore", "review", "bench.py"]
    imports = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert "gpulore.bench.review.engine" in imports
    assert not [name for name in ("torch", "gpulore.knowledge", "msgspec", "markdown_it") if name in imports]
