import json

import pytest

from tests.files import snapshot, write
from tests.knowledge.rules.trees import findings

EVALS = "skills/timing/evals/evals.json"
PLAIN = {"skills/timing/SKILL.md": "---\nname: timing\ndescription: Time kernels. Use when asked.\n---\n"}
TASK = {"id": 1, "prompt": "Time my kernel."}


@pytest.fixture
def found(cli):
    def check(root, content):
        write(root, {EVALS: content if isinstance(content, str) else json.dumps(content)})
        every = findings(cli, root, "--select", "evals")
        return [(finding["severity"], finding["message"]) for finding in every]

    return check


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ('{"evals": [', "cut short"),
        ({"evals": []}, "empty"),
        ({"evals": {"1": TASK}}, "$.evals"),
        ({"evals": ["Time it."]}, "$.evals[0]"),
        ({"evals": [{"id": 1, "prompt": " "}]}, "`evals[0]` has no `prompt`"),
        ({"evals": [TASK, TASK]}, "2 tasks have the id `1`"),
        ({"evals": [TASK | {"assertions": "It waits"}]}, "$.evals[0].assertions"),
        ({"evals": [TASK | {"should_trigger": "no"}]}, "$.evals[0].should_trigger"),
        ({"evals": [TASK | {"files": ["evals/files/gone.py"]}]}, "`evals/files/gone.py`"),
        ({"skill_name": "another", "evals": [TASK]}, "`another`"),
    ],
)
def test_a_broken_file_is_an_error_that_names_the_cause(sample, found, content, cause):
    [(severity, message)] = found(sample, content)
    assert severity == "error"
    assert cause in message


@pytest.mark.parametrize(
    "task",
    [
        {"id": "waits", "prompt": "Time it.", "expectations": ["It waits"], "name": "Waiting"},
        {"query": "What time is it?", "should_trigger": False},
        TASK | {"assertions": [{"text": "It waits", "type": "contains"}], "files": None},
        TASK | {"files": ["evals/files/a.py", "./files/a.py", "evals/files/", {"path": "b", "content": ""}]},
    ],
)
def test_what_runners_add_to_the_convention_passes(sample, found, task):
    write(sample, {"skills/timing/evals/files/a.py": ""})
    assert found(sample, {"version": 2, "evals": [task]}) == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_passes(sample, cli, encoding):
    text = json.dumps({"evals": [TASK]}, indent=2).replace("\n", "\r\n")
    write(sample, {EVALS: ""})
    (sample / EVALS).write_bytes(text.encode(encoding))
    assert findings(cli, sample, "--select", "evals") == []


def test_another_layout_is_never_an_error(sample, tmp_path, found):
    assert [severity for severity, _ in found(sample, [TASK])] == ["warning"]
    assert found(write(tmp_path / "plain", PLAIN), [TASK]) == []


def test_a_plain_repository_only_gets_warnings(tmp_path, found):
    assert found(write(tmp_path, PLAIN), {"evals": [{}]}) == [("warning", "`evals[0]` has no `prompt`")]


def test_installing_leaves_out_the_evals_and_links_to_them(tmp_path, cli):
    skill = {path: f"{text}See [the tests](evals/evals.json).\n" for path, text in PLAIN.items()}
    evals = {EVALS: json.dumps({"evals": [TASK]}), "skills/timing/evals/files/a.py": ""}
    assert cli("install", write(tmp_path / "plain", skill | evals), "--to", tmp_path / "to").exit_code == 0
    assert list(snapshot(tmp_path / "to/timing")) == ["SKILL.md"]
    assert "See the tests." in (tmp_path / "to/timing/SKILL.md").read_text("utf-8")
