"""Every rule's page is true: on the sample base its example fires, and its "instead" is quiet.

A block titled with a file acts on that file. YAML is merged into it. Markdown is appended to it, unless
it has front matter or the file is new. A diff replaces text, and a console block runs. An "instead" with
a diff or a console block goes on from the example; any other starts from the clean base.
"""

import json
import re
import shlex
import subprocess

import pytest
import yaml

from gpulore.knowledge.publish.site import rules as docs
from gpulore.knowledge.rules.registry import FAMILIES, RULES
from tests.files import git, write
from tests.knowledge.rules.trees import add_experiment, append, findings, publish_as_main, read, replace

BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def merge(into, changes):
    if not (isinstance(into, dict) and isinstance(changes, dict)):
        return changes
    merged = into | {key: merge(into.get(key), value) for key, value in changes.items()}
    return {key: value for key, value in merged.items() if value is not None}


def apply(blocks, root, cli):
    for language, title, text in blocks:
        path = title if title.startswith(("skills/", "knowledge/", "docs/")) else f"skills/timing/{title}"
        if language == "console":
            for line in text.splitlines():
                run(line.removeprefix("$ "), root, cli)
        elif language == "diff":
            old, new = (
                "\n".join(line[1:] for line in text.splitlines() if not line.startswith(sign))
                for sign in "+-"
            )
            replace(root, path, old, new)
        elif not (root / path).exists() or text.startswith("---"):
            write(root, {path: text})
        elif language == "yaml":
            merged = merge(yaml.safe_load(read(root, path)), yaml.safe_load(text))
            write(root, {path: yaml.safe_dump(merged, sort_keys=False)})
        else:
            append(root, path, text)


def run(command, root, cli):
    if command.startswith("gpulore "):
        result = cli(*shlex.split(command)[1:])
        assert result.exit_code in (0, 1), result.output
    else:
        subprocess.run(command, shell=True, cwd=root, check=True)


@pytest.mark.parametrize("name", RULES)
def test_the_example_fires_and_the_instead_is_quiet(name, sample, cli):
    example, instead = (
        BLOCK.findall(part) for part in re.split("## Example|## Instead", RULES[name].markdown())[1:]
    )
    assert example
    assert instead

    if RULES[name].family == "experiments":
        add_experiment(cli, sample)
        publish_as_main(sample)
    apply(example, sample, cli)
    fired = [finding for finding in findings(cli, sample) if finding["rule"] == name]
    assert fired
    assert all(finding["line"] >= 1 and finding["message"] and finding["fix"] for finding in fired)

    if not {"console", "diff"} & {language for language, _, _ in instead}:
        git(sample, "stash", "--include-untracked")
    apply(instead, sample, cli)
    after = findings(cli, sample)
    assert not [
        finding for finding in after if finding["rule"] == name or RULES[finding["rule"]].family == "files"
    ]


def test_the_sample_is_clean(sample, cli):
    assert findings(cli, sample) == []


@pytest.mark.parametrize("name", RULES)
def test_a_page_has_the_fixed_headings(name):
    prose = BLOCK.sub("", RULES[name].markdown())
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    assert headings == [name, "What it does", "Why", "Example", "Instead"]
    assert RULES[name].summary.endswith(".")


def test_every_family_is_registered_and_no_name_is_taken_twice(root):
    files = list((root / "tools/gpulore/knowledge/rules/families").glob("[a-z]*.py"))
    assert {file.stem for file in files} == set(FAMILIES)
    decorated = [
        name for file in files for name in re.findall(r"^@\w+_rule\(.*\ndef (\w+)", file.read_text(), re.M)
    ]
    assert sorted(name.replace("_", "-") for name in decorated) == sorted(RULES)
    assert not set(RULES) & set(FAMILIES)


def test_the_index_links_every_page():
    assert re.findall(r"\]\(([\w-]+)\.md\)", docs.index()) == list(docs.pages())


def test_the_rule_command_lists_and_explains(cli):
    assert all(name in cli("rule").stdout for name in RULES)
    assert cli("rule", "claim-reworded").stdout == RULES["claim-reworded"].markdown()
    listed = json.loads(cli("rule", "links", "--format", "json").stdout)["rules"]
    assert {rule["family"] for rule in listed} == {"links"}
    unknown = cli("rule", "broken-links")
    assert unknown.exit_code == 2
    assert "Did you mean `broken-link`?" in unknown.stderr
